"""The dashboard in Chromium."""

import pytest
from playwright.sync_api import expect

from support.axe import serious_findings
from support.browser import chromium
from support.knowledge import LOCK, dashboard, isolate

pytestmark = pytest.mark.browser
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def visit(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        project = isolate(patch, tmp_path_factory.mktemp("dashboard")).project(
            team={f"{key}.md": f"Team {key}." for key in ("keep", "merge", "dismiss", "tls")},
            org={"keep.md": "Org keep.", "tls.md": LOCK + "Org tls."},
        )
        with dashboard(project.synced()) as site, chromium() as browser:
            page = browser.new_page(base_url=site.url)
            page.goto(site.link)
            yield page, project


def press(scope, name):
    scope.get_by_role("button", name=name, exact=True).click()


def test_an_entry_is_created_edited_promoted_and_deleted(visit):
    page, project = visit
    page.get_by_role("link", name="New entry").click()
    page.get_by_label("Key").fill("not a key")
    page.get_by_label("Value").fill(
        "**Bold** <img src=x onerror=alert(1)><script>1</script> List<String> at <branch>"
    )
    page.get_by_label("Tags").fill("web, auth")
    press(page, "Save")
    expect(page.get_by_role("alert")).to_contain_text("is not a key")
    page.get_by_label("Key").fill("tip:web:bold")
    press(page, "Save")
    expect(page.locator(".prose strong")).to_have_text("Bold")
    expect(page.locator(".prose")).to_contain_text("<script>1</script> List<String> at <branch>")
    assert page.locator(".prose [onerror], .prose script").count() == 0

    page.get_by_role("link", name="Edit").click()
    page.get_by_label("Value").fill("Second\nversion")
    project.store("tip:web:bold", "An agent got there first.")
    press(page, "Save")
    expect(page.get_by_role("alert")).to_contain_text("An agent got there first.")
    press(page, "Save")
    expect(page.locator(".history")).to_contain_text("Before: An agent got there first.")
    assert project.winner("tip:web:bold") == ("individual", "Second\nversion")

    press(page, "Promote")
    expect(page.get_by_role("status")).to_contain_text("lore/tip-web-bold-")
    press(page, "Delete")
    expect(page.get_by_text("no longer has the entry")).to_be_visible()
    project["team"].merge(*project["team"].proposals)
    page.get_by_role("link", name="Sync").click()
    press(page, "Sync now")
    expect(page.get_by_role("status")).to_contain_text("1 created")
    expect(page.get_by_role("row", name="add tip:web:bold")).to_contain_text("merged")


def test_conflicts_are_settled(visit):
    page, project = visit
    for key in ("keep", "merge", "dismiss"):
        project.store(key, f"My {key}.")
    page.goto("/conflicts")

    def card(key):
        return page.locator(".conflict", has=page.get_by_role("heading", name=key))

    expect(card("keep").locator(".prose")).to_have_text(["My keep.", "Team keep.", "Org keep."])
    expect(card("tls").get_by_role("button")).to_have_text(["Dismiss", "Keep org"])
    project.store("keep", "Changed behind the page.")
    press(card("keep"), "Keep team")
    expect(page.get_by_role("alert")).to_contain_text("has changed")
    press(card("keep"), "Keep team")
    card("merge").get_by_text("Merge them").click()
    card("merge").get_by_label("Level of the merged value").select_option("team")
    press(card("merge"), "Save merged value")
    expect(page.get_by_role("status")).to_contain_text("only a proposal to team")
    expect(page.get_by_role("status")).to_contain_text("individual will still override it")
    assert page.locator(".notice.good").count() == 0
    card("merge").get_by_text("Merge them").click()
    card("merge").get_by_label("Merged value", exact=True).fill("Both.")
    press(card("merge"), "Save merged value")
    expect(page.get_by_role("status")).to_contain_text("Nothing changed at team")
    press(card("dismiss"), "Dismiss")
    expect(page.locator(".conflict h2")).to_have_text(["tls"])
    assert [project.winner(key)[1] for key in ("keep", "merge", "dismiss")] == [
        "Team keep.",
        "Both.",
        "My dismiss.",
    ]


def test_browsing_filters_and_pages(visit):
    page, project = visit
    for n in range(55):
        project.store(f"many:{n:02}", f"Number {n}", tags="many")
    page.goto("/entry?key=many:00")
    page.get_by_label("Reason to negate").fill("Too small.")
    press(page, "Negate")
    page.get_by_role("link", name="many", exact=True).click()
    page.get_by_role("link", name="Next").click()
    rows = page.locator(".entries tbody tr")
    expect(rows).to_have_count(4)
    page.get_by_label("Text").fill("00")
    page.get_by_label("Negated too").check()
    press(page, "Filter")
    expect(rows.filter(has_text="negated")).to_have_count(1)
    page.get_by_role("link", name="Overview").click()
    expect(page.get_by_role("link", name="1 Negated")).to_be_visible()
    page.get_by_role("link", name="org", exact=True).click()
    expect(rows).to_contain_text(["overridden", "locked"])


def test_a_failed_sync_names_the_repository(visit):
    page, project = visit
    moved = project["org"].path.rename(project.root / "moved")
    page.goto("/sync")
    press(page, "Sync now")
    moved.rename(project["org"].path)
    expect(page.get_by_role("alert")).to_contain_text(f"org ({project['org'].path}@main)")
    assert page.locator(".notice.good").count() == 0


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_pages_fit_a_phone_and_pass_axe(visit, scheme):
    page, _ = visit
    page.emulate_media(color_scheme=scheme)
    page.set_viewport_size({"width": 375, "height": 700})
    for path in ("/", "/browse?level=2", "/entry?key=tls&level=2", "/conflicts", "/new", "/sync"):
        page.goto(path)
        assert serious_findings(page) == [], path
        assert page.evaluate("document.documentElement.scrollWidth") <= 375, path
