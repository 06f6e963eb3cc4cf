"""One-time links, browser sessions, CSRF, redirects and the limit on attempts."""

import re
from urllib.parse import urlencode, urlsplit

import pytest
from twisted.internet.testing import MemoryReactorClock

from openlore.base.config.settings import OidcSettings, Settings, WorkspaceSettings
from openlore.daemon.services import Services
from openlore.db.account_schema import browser_sessions, tickets
from openlore.web import make_site
from openlore.web.console.site import SignedInSite
from openlore.web.signin.addresses import passkey_site
from support.daemon import Daemon, make_key, public_key
from support.office import expire
from support.people import Person, field, invitation, words
from support.workspace import run_cli


def ending(person):
    """What the sign-in page says to somebody whose session has just been refused."""
    refused = person.get("/account")
    assert refused.status == 302
    assert "openlore_session" not in person.cookies
    return words(person.get(refused.headers["Location"]))


def test_a_link_works_once_and_looking_does_not_spend_it(office):
    path, person = urlsplit(invitation(office)).path, Person(office)
    assert "Welcome, owner" in words(Person(office).get(path))
    csrf = field(person.get(path), "csrf")
    cookie = person.post(f"{path}/enter", csrf=csrf).headers["Set-Cookie"]
    assert re.match("openlore_session=.*Max-Age=86400.*HttpOnly.*SameSite=lax", cookie)
    assert person.get("/lore/projects/vault/README.md").status == 200
    for again in (person.get(path), person.post(f"{path}/enter", csrf=csrf)):
        assert (again.status, "This link was used already." in words(again)) == (404, True)


def test_an_expired_withdrawn_or_unknown_link_says_so(office):
    expired = urlsplit(invitation(office, "mia")).path
    expire(office, tickets)
    assert "This link has expired." in words(Person(office).get(expired))
    withdrawn = urlsplit(invitation(office, "mia")).path
    office.admin("signin sign-out mia")
    assert "This link was withdrawn." in words(Person(office).get(withdrawn))
    assert "This link is not valid." in words(Person(office).get("/invite/%00%ff"))


def test_no_secret_is_stored_or_logged(office):
    url = invitation(office)
    cookie = Person(office).accept(url).cookies["openlore_session"]
    kept = [path for path in (office.home / ".openlore").rglob("*") if path.is_file()]
    everything = b"".join(path.read_bytes() for path in kept) + office.log.encode()
    assert b"owner" in everything
    assert cookie.encode() not in everything
    assert url.rpartition("/")[2].encode() not in everything


def test_an_ended_session_is_refused_with_the_reason(office):
    person = office.person("mia")
    expire(office, browser_sessions)
    assert "The browser session has expired." in ending(person)

    person = office.person("mia")
    copied = dict(person.cookies)
    assert person.submit("/auth/logout").status == 303
    person.cookies = dict(copied)
    posted = person.post("/projects")
    assert (posted.status, "was revoked; sign in again" in words(posted)) == (401, True)
    person.cookies = copied
    assert "The browser session was revoked." in ending(person)

    person.cookies["openlore_session"] = "made-up"
    assert "The browser session is not valid." in ending(person)

    office.admin("auth add-user leaver")
    person = office.person("leaver")
    office.admin("auth remove-user leaver")
    assert "no longer exists" in ending(person)


def test_one_browser_ends_another_and_the_links_of_its_artifacts(office):
    office.admin("signin sign-out bob")
    first = office.person("bob")
    target = field(first.get("/account/sessions"), "id")
    frame = re.search('src="(/sandbox/[^"]*)', first.get("/lore/docs/ops/page.html").text)[1]
    assert office.person("eve").submit("/account/sessions/end-browser", id=target).status == 404
    assert Person(office).get(frame).text == "<p>an artifact</p>"
    assert office.person("bob").submit("/account/sessions/end-browser", id=target).status == 303
    assert "was revoked" in words(Person(office).get(frame))
    assert "was revoked" in ending(first)


def test_a_cookie_opens_neither_mcp_nor_the_shell(office):
    said = office.person("owner").send("/api/shell", {"command": "ls /projects/vault"}).json
    assert "No such file" in said["stderr"]


def test_a_stranger_is_asked_to_sign_in_whether_a_file_exists_or_not(office):
    stranger = Person(office)
    for path in ("/lore/docs/ops/policy.md", "/lore/docs/ops/none.md", "/members"):
        answer = stranger.get(path, Accept="text/html")
        assert answer.headers["Location"] == "/passkey/login?" + urlencode({"redirect": path})
    assert stranger.get("/lore/docs/public/welcome.md").status == 200
    assert office.person("eve").get("/lore/docs/ops/policy.md", Accept="text/html").status == 404


def posting_rules(folder):
    oidc = OidcSettings("http://127.0.0.1:1", "lore")
    settings = Settings(data_dir=folder, workspaces=WorkspaceSettings(True), oidc=oidc)
    core, site = (
        Services(settings, MemoryReactorClock()),
        passkey_site(settings, "http://localhost"),
    )
    rules = []

    class Listing(SignedInSite):
        def add_routes(self, app):
            super().add_routes(app)
            rules.extend(rule.rule for rule in app.url_map.iter_rules() if "POST" in rule.methods)

    make_site(settings, core.sessions, None, [lambda web: Listing(web, core.changes.writer, site)])
    core.sessions.access.audit.close()
    return rules


def test_every_form_needs_the_token_of_its_own_session(office, tmp_path):
    owner, secret = office.person("owner"), invitation(office).rpartition("/")[2]
    foreign = field(office.person("owner").get("/auth/logout"), "csrf")
    # A ceremony's token is its challenge, which test_passkeys covers.
    ceremony = re.compile(r".*/finish|/(passkey|invite)/.*/begin")
    forms = [rule for rule in posting_rules(tmp_path) if not ceremony.fullmatch(rule)]
    assert len(forms) > 25
    for rule in forms:
        path = re.sub("<[^>]*>", "web", rule.replace("<secret>", secret))
        for fields in ({}, {"csrf": foreign, "approveToken": foreign}, {"csrf": "é"}):
            answer = owner.post(path, **fields)
            assert (answer.status, "reload the page" in answer.text) == (403, True), rule


def test_a_form_from_another_origin_is_refused_even_with_its_token(office):
    owner = office.person("owner")
    form = urlencode({"csrf": field(owner.get("/auth/logout"), "csrf")}).encode()
    assert owner.send("/auth/logout", form, Origin="http://localhost:1").status == 403
    assert owner.get("/account").status == 200


def test_redirects_stay_on_our_origin(office):
    person = office.person("mia")

    def after(target):
        return person.get("/passkey/login?" + urlencode({"redirect": target})).headers["Location"]

    assert after("/lore/docs/a%20b.md?source=1") == "/lore/docs/a%20b.md?source=1"
    away = ("//a.invalid", "/\\a.invalid", "/\t/a.invalid", "http://a.invalid", "javascript:1")
    assert {after(target) for target in (*away, "/a\r\nX: 1", " //a.invalid", "")} == {"/lore"}


@pytest.mark.parametrize(
    "line, complaint",
    [
        ("nobody", "no account 'nobody'"),
        ("--ttl soon", "--ttl: expected"),
        ("--ttl 0", "more than"),
    ],
)
def test_the_command_line_explains_a_bad_link(office, line, complaint):
    said = office.cli("signin", "link", *line.split())
    assert (said.status, said.out, complaint in said.err) == (1, "", True)


def test_attempts_are_limited_and_all_state_holds_on_another_node(tmp_path, new_database):
    """On SQLite, the other node is this one, started again."""
    config = "limits: {login_attempts: 1}\npublic_url: https://lore.invalid\n"
    config += f"database: {database}" if (database := new_database()) else ""
    first = Daemon(tmp_path / "first", None, "--workspaces", config=config)
    second = Daemon(tmp_path / "second", None, "--workspaces", config=config) if database else first
    assert "start it first" in run_cli(first.home, "signin", "link").err
    with first:
        url, person, key = invitation(first), Person(first), make_key(tmp_path / "key")
        assert url.startswith("https://lore.invalid/invite/")
        assert "Secure" in Person(first).get(urlsplit(url).path).headers["Set-Cookie"]
        person.accept(url)
        assert person.submit("/account/keys/add", key=public_key(key)).status == 303
        first.ssh("echo kept > /home/a.html", keys=[key])
        frame = re.search('src="(/sandbox/[^"]*)', person.get("/lore/home/a.html").text)[1]
        csrf = field(person.get("/auth/logout"), "csrf")
        assert [Person(first).get("/invite/guess").status for _ in range(2)] == [404, 429]
    with second:
        refused = Person(second).post("/passkey/login/begin")
        assert (refused.status, "limits.login_attempts" in refused.json["error"]) == (429, True)
        assert 0 < int(refused.headers["Retry-After"]) <= 60
        assert Person(second).get(frame).text == "kept\n"
        person.daemon = second
        assert person.post("/auth/logout", csrf=csrf).status == 303
