"""The reader in Chromium."""

import re
import select
import socket

import pytest
from playwright.sync_api import expect

from support.axe import serious_findings
from support.http import fetch
from support.programs import missing

pytestmark = pytest.mark.browser
expect.set_options(timeout=30_000)

# What a hostile artifact would try. Each attempt is aimed at the daemon that the test started.
ATTEMPTS = """async (origin) => {
  const image = (src) => new Promise((onload, onerror) =>
    Object.assign(new Image(), { onload, onerror, src }));
  const attempts = {
    ownFolder: () => fetch("mark.js"),
    cookie: () => document.cookie,
    storage: () => localStorage.length,
    parent: () => parent.document.title,
    api: () => fetch(origin + "/api/shell", { method: "POST", mode: "no-cors", body: "{}" }),
    reader: () => fetch(origin + "/lore/docs/README.md?raw=1"),
    above: () => fetch("../README.md"),
    image: () => image(origin + "/lore/docs/site/img/dot.png?raw=1"),
    otherHost: () => fetch(origin.replace("127.0.0.1", "localhost"), { mode: "no-cors" }),
    popup: () => open(origin).closed,
    top: () => { top.location = origin; },
  };
  const worked = [];
  for (const [name, attempt] of Object.entries(attempts)) {
    try { await attempt(); worked.push(name); } catch {}
  }
  return worked;
}"""


@pytest.fixture
def page(browser, daemon):
    with browser.new_context(
        base_url=daemon.url, viewport={"width": 1400, "height": 900}
    ) as context:
        yield context.new_page()


def test_browsing_from_the_front_page(page):
    problems = []
    page.on("console", lambda message: message.type == "error" and problems.append(message.text))
    page.on("pageerror", problems.append)
    page.goto("/")
    page.get_by_role("link", name="Browse the docs").click()
    page.get_by_role("button", name="Entries of site").click()
    page.locator(".tree").get_by_role("link", name="The tour").click()

    expect(page).to_have_title("The tour · OpenLore")
    expect(page.locator(".facts")).to_contain_text("one, two")
    expect(page.locator(".hl-keyword").first).to_have_text("def")
    expect(page.get_by_alt_text("a dot")).to_have_js_property("naturalWidth", 1)
    page.locator(".outline").get_by_role("link", name="Second stop").click()
    expect(page.locator("h2:target")).to_have_text("Second stop")
    page.locator(".prose").get_by_role("link", name="notes").click()
    expect(page.locator(".tree [aria-current]")).to_have_attribute("title", "Team Setup Notes.md")
    page.locator(".crumbs").get_by_role("link", name="guides").click()
    expect(page.locator(".listing a").first).to_have_text("advanced")
    assert problems == []


def test_the_keyboard_alone_filters_and_opens(page):
    page.goto("/lore/docs/")
    page.keyboard.press("t")
    page.keyboard.type("plans")
    expect(page.locator(".matches a")).to_have_count(1)
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    expect(page.locator("table.sheet")).to_be_visible()


def test_search_leads_to_the_passage(page):
    page.goto("/lore/docs/")
    page.keyboard.press("/")
    page.keyboard.type("-second's \"stop; $(tour)")
    page.keyboard.press("Enter")
    page.locator(".results li a").first.click()
    expect(page).to_have_url(re.compile(r"/lore/docs/site/tour\.md\?.*#L\d+"))
    expect(page.locator(".prose mark").first).to_be_in_viewport()


def test_search_as_you_type_by_keyboard(page):
    page.goto("/lore/docs/")
    page.keyboard.press("/")
    page.keyboard.type("pomegranate")
    expect(page.locator(".suggestions mark").first).to_have_text("Pomegranate")
    assert serious_findings(page) == []
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    # The passage is in a tab that is closed at first.
    expect(page.locator(".prose mark")).to_be_in_viewport()


def test_more_results_a_folder_filter_and_a_phrase(page):
    page.goto("/search?q=walnut")
    expect(page.locator(".results li")).to_have_count(20)
    page.get_by_role("link", name="More results").click()
    expect(page.locator(".results li")).to_have_count(25)
    assert len(set(page.locator(".results li > a").all_inner_texts())) == 25
    page.get_by_role("link", name="/docs/nuts/odd", exact=True).click()
    expect(page.locator(".results li")).to_have_count(12)
    page.goto('/search?q="walnut grove"')
    expect(page.locator(".results li > a")).to_have_text(["Tree 7"])


def test_tabs_maths_and_copying(page):
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.goto("/lore/docs/site/features.md")
    expect(page.locator("math").first).to_be_visible()
    expect(page.get_by_text("Pomegranate seeds")).to_be_hidden()
    page.get_by_role("tab", name="First").press("ArrowRight")
    expect(page.get_by_text("Pomegranate seeds")).to_be_visible()
    page.get_by_role("button", name="Copy").first.press("Enter")
    expect(page.get_by_role("button", name="Copied")).to_be_visible()
    assert page.evaluate("navigator.clipboard.readText()").strip() == "make docs"


def test_a_diagram_is_drawn_as_an_image(page, daemon):
    if fetch(daemon, "/static/mermaid.min.js", method="HEAD").status == 404:
        missing("this build has no Mermaid: setup.py fetches it")
    page.goto("/lore/docs/site/diagram.md")
    page.wait_for_function("() => document.querySelector('.diagram img')?.naturalWidth > 50")
    assert "Reader" in page.locator(".diagram img").get_attribute("src")
    expect(page.get_by_text("no such diagram")).to_be_visible()


def test_pages_read_without_scripts(browser, daemon):
    with browser.new_context(base_url=daemon.url, java_script_enabled=False) as context:
        page = context.new_page()
        page.goto("/lore/docs/site/features.md")
        expect(page.get_by_text("Pomegranate seeds")).to_be_visible()
        page.locator(".backlinks").get_by_role("link", name="Diagram").click()
        expect(page.get_by_text("Agent --> Reader")).to_be_visible()
        page.locator("a[rel=next]").click()
        expect(page).to_have_title("Features · OpenLore")


@pytest.mark.parametrize(("scheme", "width"), [("light", 1400), ("dark", 360)])
def test_axe_finds_nothing_serious(page, scheme, width):
    page.emulate_media(color_scheme=scheme)
    page.set_viewport_size({"width": width, "height": 800})
    pages = (
        "site/features.md",
        "site/",
        "data/plans.csv",
        "api/openapi.json",
        "config/quillfen.yml",
    )
    for path in ("/", "/search?q=tour", *(f"/lore/docs/{each}" for each in pages)):
        page.goto(path)
        assert serious_findings(page) == [], path
        assert page.evaluate("() => document.documentElement.scrollWidth") <= width, path


def test_an_open_page_and_folder_follow_changes(page, docs):
    (docs / "live").mkdir()
    paragraphs = [f"Paragraph {number}." for number in range(200)]
    (docs / "live/a.md").write_text("\n\n".join(paragraphs))
    folder = page.context.new_page()
    folder.goto("/lore/docs/live/")
    page.goto("/lore/docs/live/a.md")
    kept = page.get_by_text("Paragraph 100.")
    kept.scroll_into_view_if_needed()
    place = kept.bounding_box()["y"]
    (docs / "live/a.md").write_text("\n\n".join(["New."] * 30 + paragraphs))
    expect(page.get_by_text("New.")).to_have_count(30)
    assert abs(kept.bounding_box()["y"] - place) < 2
    (docs / "live/a.md").rename(docs / "live/b.md")
    expect(page.locator(".toast")).to_contain_text("removed or moved")
    expect(folder.locator(".listing a")).to_have_text(["b.md"])


def test_an_artifacts_link_to_a_document_opens_the_reader(page):
    page.goto("/lore/docs/site/links.html")
    page.frame_locator("iframe").get_by_role("link", name="tour").click()
    expect(page).to_have_title("The tour · OpenLore")
    page.go_back()
    expect(page).to_have_url(re.compile("links.html$"))


def test_a_phone_gets_a_drawer_and_no_sideways_scrolling(page):
    page.set_viewport_size({"width": 360, "height": 700})
    for path in ("/", "/lore/docs/api/endpoints.md", "/lore/docs/data/plans.csv", "/lore/docs/"):
        page.goto(path)
        assert page.evaluate("() => document.documentElement.scrollWidth") <= 360, path
    expect(page.locator(".side")).to_be_hidden()
    page.get_by_role("button", name="Files", exact=True).click()
    expect(page.locator(".side")).to_be_visible()


def test_the_theme_follows_the_system_until_it_is_switched(page):
    page.emulate_media(color_scheme="dark")
    page.goto("/")
    expect(page.locator("body")).to_have_css("background-color", "rgb(20, 23, 28)")
    page.locator(".theme").click()
    page.goto("/lore/")
    expect(page.locator("body")).to_have_css("background-color", "rgb(255, 255, 255)")


@pytest.mark.parametrize("query", ["", "?full=1"])
def test_an_artifact_runs_with_its_assets(page, query):
    page.goto(f"/lore/docs/site/app/index.html{query}")
    frame = page.frame_locator("iframe")
    expect(frame.locator("p")).to_have_text("fetched")
    frame.locator("button").click()
    expect(frame.locator("button")).to_have_text("1")
    expect(frame.locator("button")).to_have_css("color", "rgb(1, 2, 3)")
    expect(frame.locator("img")).to_have_js_property("naturalWidth", 1)


def test_an_artifact_reaches_nothing_but_its_folder(page, daemon):
    page.goto("/lore/docs/hostile/page.html")
    expect(page.frame_locator("iframe").locator("p")).to_have_text("loaded")
    assert page.frames[1].evaluate(ATTEMPTS, daemon.url) == ["ownFolder"]
    # The same attempts on our own origin work, so it is the sandbox that stopped them.
    harmless = ATTEMPTS.replace("popup:", "// ").replace("top:", "// ")
    page.goto("/lore/docs/hostile/")
    assert {"cookie", "storage", "api", "reader", "image"} <= set(
        page.evaluate(harmless, daemon.url)
    )


@pytest.mark.parametrize("nested", [False, True])
def test_an_artifact_cannot_use_webrtc(page, nested):
    page.goto("/lore/docs/hostile/page.html")
    expect(page.frame_locator("iframe").locator("p")).to_have_text("loaded")
    with socket.socket(type=socket.SOCK_DGRAM) as stun:
        stun.bind(("127.0.0.1", 0))
        script = f"""
          const urls = 'stun:127.0.0.1:{stun.getsockname()[1]}';
          window.peer = new RTCPeerConnection({{iceServers: [{{urls}}]}});
          peer.createDataChannel(''); peer.setLocalDescription(); 0"""
        in_a_frame = f"""document.body.append(Object.assign(document.createElement('iframe'),
          {{srcdoc: `<script>{script}</script>`}}))"""
        # Chromium may answer the attempt by ending the page's process.
        page.frames[1].evaluate(f"setTimeout(() => {{ {in_a_frame if nested else script} }})")
        assert not select.select([stun], [], [], 2)[0]
        # The same script works outside the sandbox.
        outside = page.context.new_page()
        outside.goto("/")
        outside.evaluate(script)
        assert select.select([stun], [], [], 30)[0]


def test_scripts_wait_for_a_click_in_a_browser_that_cannot_block_webrtc(browser, daemon):
    with browser.new_context(
        base_url=daemon.url, user_agent="Mozilla/5.0 Firefox/140.0"
    ) as context:
        page = context.new_page()
        page.goto("/lore/docs/site/app/index.html")
        frame = page.frame_locator("iframe")
        expect(frame.locator("button")).to_have_css("color", "rgb(1, 2, 3)")
        expect(frame.locator("p")).to_be_empty()
        page.get_by_role("button", name="run them").click()
        expect(frame.locator("p")).to_have_text("fetched")
        page.goto("/lore/docs/site/links.html")
        frame.get_by_role("link", name="tour").click()
        frame.get_by_role("link", name="in the reader").click()
        expect(page).to_have_title("The tour · OpenLore")


def test_hostile_files_never_run_on_our_origin(page):
    page.goto("/lore/docs/hostile/page.html")
    prefix = page.locator("iframe").get_attribute("src").removesuffix("page.html")
    for name in ("page.html", "picture.svg"):
        page.goto(prefix + name)
        page.goto(f"/lore/docs/hostile/{name}?raw=1")
    page.goto("/lore/docs/hostile/picture.svg")
    page.goto("/lore/docs/hostile/")
    page.locator(".listing a", has_text="<img src=x").click()
    expect(page.locator(".crumbs")).to_contain_text('"><img src=x')
    page.goto("/lore/docs/hostile/page.md")
    page.locator(".prose").get_by_text("one", exact=True).click()
    expect(page).to_have_url(re.compile("page.md$"))
    assert page.evaluate("() => localStorage.ran") is None
