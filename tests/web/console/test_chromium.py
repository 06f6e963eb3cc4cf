"""The console in Chromium: accessibility, phone width, dark mode, the keyboard and live pages."""

from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from support.axe import serious_findings
from support.oauth import OAuthClient
from support.people import invitation, sign_in

pytestmark = pytest.mark.browser
expect.set_options(timeout=30_000)

PHONE = {"width": 360, "height": 700}


@pytest.fixture
def page(browser, office):
    with browser.new_context(base_url=office.url) as context:
        page, errors = context.new_page(), []
        page.on("pageerror", errors.append)
        page.on("dialog", lambda dialog: dialog.accept())
        yield page
        assert errors == []


@pytest.fixture(scope="module")
def paths(office):
    """Every page, each with something on it."""
    office.admin("projects create site")
    office.admin("projects add-member site ada --role admin")
    office.add_token("nightly", "--project site --label Nightly")
    client = OAuthClient(office)
    client.connect(office.person("ada"))
    issue = "/projects/site/issues/a-rather-long-name-for-an-issue-about-search.md"
    office.ok("ada", f"echo 'status: open' > {issue}; echo more >> {issue}; search zebra; ls")
    office.ok("ada", "spawn --writes /docs/ops/job.md -- echo done")
    request = office.propose("bob", "echo new > /docs/ops/policy-shown.md")
    account = ["/account" + rest for rest in ("", "/keys", "/tokens", "/clients", "/sessions")]
    tenant = ["/members", "/projects", "/projects/site", "/projects/site/issues"]
    review = ["/requests", f"/requests/{request}", "/jobs", "/activity", "/insights", "/sources"]
    history = [f"/history{issue}", "/history/projects/site"]
    return [*account, *tenant, *review, *history, client.request(), "/auth/logout"]


@pytest.mark.parametrize("scheme, size", [("light", None), ("dark", PHONE)], ids=["wide", "phone"])
def test_every_page_is_accessible_and_fits(page, office, paths, scheme, size):
    def faults(path):
        assert page.goto(path).status == 200
        overflow = page.evaluate("document.documentElement.scrollWidth - innerWidth")
        return [
            f"{path}: {each}" for each in serious_findings(page) + ["too wide"] * (overflow > 0)
        ]

    page.emulate_media(color_scheme=scheme)
    if size:
        page.set_viewport_size(size)
    found = faults("/login") + faults(urlsplit(invitation(office, "ada")).path)
    sign_in(page, office, "ada")
    assert found + [each for path in paths for each in faults(path)] == []


def test_a_form_is_corrected_and_sent_by_keyboard_alone(page, office):
    sign_in(page, office)
    page.goto("/members")
    page.get_by_label("Login").focus()
    page.keyboard.type("no good\tKim")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("cannot be a login")
    expect(page.get_by_label("Login")).to_be_focused()
    page.keyboard.press("Control+A")
    page.keyboard.type("kim\n")
    expect(page.get_by_role("status")).to_contain_text("Added kim.")

    page.get_by_label("Manage kim").focus()
    for key in ("Enter", "Tab"):
        page.keyboard.press(key)
    menu = page.get_by_role("button", name="Make an invitation")
    expect(menu).to_be_focused()
    page.keyboard.press("Escape")
    expect(menu).to_be_hidden()
    expect(page.get_by_label("Manage kim")).to_be_focused()


def test_a_double_click_makes_one_token(page, office):
    sign_in(page, office)
    page.goto("/account/tokens")
    page.get_by_label("Label").fill("clicked")
    page.get_by_role("button", name="Make token").dblclick()
    expect(page.get_by_role("status")).to_contain_text("dssh_")
    assert [each["label"] for each in office.admin("token list")].count("clicked") == 1


def test_open_pages_follow_requests_and_activity(page, office):
    sign_in(page, office, "ada")
    page.goto("/requests")
    request = office.propose("bob", "echo one > /docs/ops/policy-live.md")
    page.get_by_role("link", name="Write /docs/ops/policy-live.md").click()
    expect(page.get_by_role("button", name="Approve")).to_be_visible()
    (office.home / "docs/ops/policy-live.md").write_text("the operator's\n")
    expect(page.get_by_role("button", name="Approve")).to_be_hidden()
    assert request in page.url
    page.goto("/activity")
    office.ok("ada", "grep -r live-needle /docs || true")
    expect(page.get_by_text("live-needle")).to_be_visible()


def test_a_held_write_is_approved_on_a_phone(page, office):
    office.propose("bob", "sed -i s/ten/five/ /docs/ops/policy.md")
    page.set_viewport_size({"width": 375, "height": 700})
    sign_in(page, office, "ada")
    page.get_by_role("button", name="Files", exact=True).click()
    page.locator(".places").get_by_role("link", name="Requests").click()
    page.get_by_role("link", name="Write /docs/ops/policy.md").click()
    expect(page.locator(".removed")).to_contain_text("Wait ten minutes.")
    expect(page.locator(".added")).to_contain_text("Wait five minutes.")
    assert page.evaluate("document.documentElement.scrollWidth") <= 375
    page.get_by_role("button", name="Approve").click()
    expect(page.get_by_text("Approved, and committed")).to_be_visible()
    assert "five minutes" in (office.home / "docs/ops/policy.md").read_text()
