"""Signing in, in Chromium, with a virtual authenticator and an OIDC provider."""

import json
import re
import sys
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from support.authenticator import plug_in_authenticator
from support.office import Office
from support.people import invitation, sign_in
from support.provider import Provider
from support.workspace import Laptop

pytestmark = pytest.mark.browser
expect.set_options(timeout=30_000)

URL = r"http\S+/cli-login/\w+"


@pytest.fixture(scope="module")
def office(tmp_path_factory):
    with Provider() as provider:
        config = provider.config.replace("}", ", provider: Acme}")
        with Office(tmp_path_factory.mktemp("office"), config) as running:
            yield running


@pytest.fixture
def page(browser, office):
    with browser.new_context(base_url=f"http://localhost:{office.http_port}") as context:
        page, errors = context.new_page(), []
        page.on("pageerror", errors.append)
        page.on("dialog", lambda dialog: dialog.accept())
        yield page
        assert errors == []


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def sign_out(page, name):
    page.get_by_label(f"Account of {name}").click()
    press(page, "Sign out")
    expect(page.get_by_role("link", name="Sign in")).to_be_visible()


def test_a_passkey_is_registered_used_and_revoked(page, office):
    plug_in_authenticator(page)
    page.goto(office.ok("bob", "passkey register --identity bob --name laptop").split()[-1])
    press(page, "Create a passkey")
    sign_out(page, "bob")

    page.goto("/lore/docs/ops/policy.md")
    press(page, "Sign in with a passkey")
    expect(page.get_by_role("heading", name="On call")).to_be_visible()

    page.goto("/account")
    press(page, "Add a passkey")
    expect(page.get_by_role("alert")).to_contain_text("already has a passkey")
    press(page, "Revoke laptop")
    expect(page.get_by_role("status")).to_contain_text("was revoked")
    press(page, "Sign in with a passkey")
    expect(page.get_by_role("alert")).to_have_text("This passkey was revoked.")


def test_a_passkey_is_added_later_at_the_origin_where_it_works(page, office):
    plug_in_authenticator(page)
    page.goto(office.url + urlsplit(invitation(office, "mia")).path)
    expect(page.get_by_role("button", name="Create a passkey")).to_be_hidden()
    page.get_by_role("link", name="http://localhost").click()
    press(page, "Sign in this once")
    page.get_by_label("Account of mia").click()
    page.get_by_role("link", name="Account", exact=True).click()
    page.get_by_label("Name of this device").fill("Phone")
    page.keyboard.press("Enter")
    expect(page.get_by_role("status")).to_have_text("Added the passkey Phone.")


def test_the_first_owner_links_an_oidc_identity_and_signs_in_with_it(page, office):
    def at_provider(subject):
        page.get_by_placeholder("sub").fill(subject)
        press(page, "Authorize")

    page.goto("/auth/login")
    at_provider("first@example.org")
    expect(page.get_by_text("No account here is linked")).to_be_visible()

    page.goto(invitation(office))
    press(page, "Continue with Acme")
    at_provider("olga@example.org")
    sign_out(page, "owner")

    page.goto("/projects/web/issues")
    page.get_by_role("link", name="Continue with Acme").click()
    at_provider("olga@example.org")
    page.get_by_label("Project: web").click()
    page.locator(".switcher").get_by_role("link", name="vault").click()
    expect(page.get_by_role("heading", name="Issues in vault")).to_be_visible()


def test_a_login_of_the_command_line_is_approved(page, office, tmp_path):
    laptop = Laptop(tmp_path, office.url)
    sign_in(page, office, "mia")
    with laptop.start(f"exec {sys.executable} -m openlore login --no-open --json") as login:
        try:
            page.goto(next(found[0] for line in login.stderr if (found := re.search(URL, line))))
            expect(page.get_by_text("SHA256:")).to_be_visible()
            press(page, "Approve")
            expect(page.get_by_role("heading", name="Login approved")).to_be_visible()
            session = json.loads(login.stdout.read())
        finally:
            login.kill()
    assert laptop.shell(f"{session['sshCommand']} whoami").out == "mia\n"
