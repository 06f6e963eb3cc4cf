"""The `passkey` command, the ceremonies' refusals, and passkeys without workspaces."""

import json
import re
from types import SimpleNamespace
from urllib.parse import urlsplit

import pytest

from openlore.access.credentials.passkey_import import read_passkeys
from openlore.base.config.settings import PasskeySettings, Settings
from openlore.base.errors import ConfigError
from openlore.db.account_schema import tickets
from openlore.web.signin.addresses import passkey_site
from support.authenticator import Authenticator
from support.office import expire
from support.people import Person, field, invitation, words
from support.team import Team
from support.workspace import run_cli

FINISH = "/passkey/login/finish"


def link(office, who, flags=""):
    return office.ok(who, f"passkey register {flags}").split()[-1]


def registered(office, who, label):
    device, person = Authenticator(office), Person(office)
    assert device.register(person, link(office, who, f"--name {label}")).json["identity"] == who
    return device, person


def refusal(response):
    return response.status, response.json["error"]


@pytest.fixture(scope="module")
def device(office):
    return registered(office, "mia", "shared")[0]


def test_register_list_and_revoke(office):
    url, device, person = (
        link(office, "eve", "--identity eve"),
        Authenticator(office),
        Person(office),
    )
    assert url.startswith(f"http://localhost:{office.http_port}/passkey/r/")
    path = urlsplit(url).path
    assert person.get(f"{path}/info").json == {"identity": "eve", "name": "default"}
    assert device.register(person, url).status == 200
    assert [person.get(path).status, person.get(f"{path}/info").status] == [404, 404]
    assert refusal(person.post(f"{path}/begin")) == (404, "This link was used already.")
    assert person.get("/passkey/login/status").json["has_passkeys"] is True
    listing = r"DEVICE +IDENTITY +REGISTERED\ndefault +eve +\d{4}\S+\n"
    assert re.fullmatch(listing, office.ok("eve", "passkey list"))

    office.ok("eve", "passkey revoke default")
    ended = person.get(person.get("/account").headers["Location"])
    assert "The passkey of this browser session was revoked." in words(ended)
    assert refusal(device.sign_in(person)) == (401, "This passkey was revoked.")


def test_a_registration_link_opens_no_session_by_itself(office):
    secret = link(office, "bob").rpartition("/")[2]
    assert Person(office).get(f"/invite/{secret}").status == 404


def test_only_an_admin_manages_the_passkeys_of_others(office):
    registered(office, "bob", "phone")
    for who, command in (
        ("eve", "passkey register --identity bob"),
        ("eve", "passkey revoke phone"),
        ("owner", "passkey register --identity bob"),
        ("mia", "passkey register --identity owner"),
        ("rival", "passkey register --identity mia"),
        ("ada", "passkey register --identity nobody"),
        (None, "passkey list"),
        ("bob", "passkey revoke"),
    ):
        said = office.over_ssh(who, command)
        assert (said.status, said.out, said.err[:9]) == (1, "", "passkey: "), (who, command)
    assert "phone" not in office.ok("eve", "passkey list")
    assert "/passkey/r/" in link(office, "owner", "--identity mia")
    assert office.ok("ada", "passkey revoke phone") == "Revoked the passkey phone of bob\n"


def test_what_an_agent_holds_cannot_make_a_passkey(office):
    office.add_session("temporary")
    office.tokens["bob"] = office.admin("token create --identity bob")["token"]
    for said in (
        office.over_ssh("temporary", "passkey register"),
        office.over_api("bob", "passkey register"),
    ):
        assert (said.status, "cannot manage passkeys" in said.err) == (1, True)


def test_a_link_dies_with_the_key_that_made_it(office):
    office.admin("auth add-user kim")
    fingerprint = office.add_key("kim", "--user kim")["fingerprint"]
    path = urlsplit(link(office, "kim")).path
    office.admin(f"auth remove-ssh-key {fingerprint}")
    assert "no longer belongs to 'kim'" in words(Person(office).get(path))


def test_an_answer_works_once_in_time_and_in_its_own_browser(office, device):
    person = Person(office)
    answer = device.assertion(person)
    assert person.send(f"{FINISH}?redirect=//a.invalid", answer).json["redirect"] == "/lore"
    assert refusal(person.send(FINISH, answer)) == (401, "This challenge was used already.")
    victim = Person(office)
    assert "another browser" in victim.send(FINISH, device.assertion(person)).json["error"]
    assert "openlore_session" not in victim.cookies
    answer = device.assertion(person)
    expire(office, tickets)
    assert refusal(person.send(FINISH, answer)) == (401, "This challenge has expired.")


def test_a_wrong_origin_key_or_counter_is_refused(office, device, monkeypatch):
    stranger = Authenticator(office)
    assert "not registered" in stranger.sign_in(Person(office)).json["error"]
    for name, value, reason in (
        ("origin", "http://localhost:1", "origin"),
        ("key", stranger.key, "signature"),
        ("count", 0, "sign count"),
    ):
        with monkeypatch.context() as patch:
            patch.setattr(device, name, value)
            status, error = refusal(device.sign_in(Person(office)))
        assert (status, reason in error) == (401, True)
    assert device.sign_in(Person(office)).status == 200


def test_a_passkey_cannot_be_taken_over_and_a_failure_keeps_the_link(office, device):
    url, person, thief = link(office, "bob"), Person(office), Authenticator(office)
    thief.id = device.id
    assert refusal(thief.register(person, url)) == (409, "This passkey is already registered.")
    path, other = urlsplit(url).path, urlsplit(link(office, "eve")).path
    answer = Authenticator(office).create(person.post(f"{other}/begin").json["publicKey"])
    assert "somebody else" in person.send(f"{path}/finish", answer).json["error"]
    answer = Authenticator(office).create(person.post(f"{path}/begin").json["publicKey"])
    answer["response"]["attestationObject"] = "oWNmbXQB"
    assert person.send(f"{path}/finish", answer).status in (400, 401)
    assert person.get(path).status == 200


@pytest.mark.parametrize(
    "body", [b"", b"[]", b"\xff", b"{}", b'{"response": {"clientDataJSON": 1}}']
)
def test_a_malformed_answer_is_a_clear_error(office, body):
    status, error = refusal(Person(office).send(FINISH, body))
    assert (status, error[:8]) == (400, "The body")


def test_passkeys_without_workspaces_are_imported_and_forgotten(tmp_path, provider):
    identities = {"ada": {"docsets": {"all": "rw"}}}
    policy = {
        "allow_keyless": False,
        "docsets": {"all": {"paths": ["/"]}},
        "identities": identities,
    }
    config = provider.config + "passkeys: {enabled: true, lore_path: /read}"
    team = Team(tmp_path, {"a.md": "# Hello\n"}, policy, config=config)
    device, file = Authenticator(team), tmp_path / "config/passkeys.json"
    file.parent.mkdir()
    file.write_text(original := json.dumps({"credentials": [device.record("ada", "old laptop")]}))
    with team:
        person = Person(team)
        assert person.get("/read/docs/a.md?raw=1").headers["Location"] == "/lore/docs/a.md?raw=1"
        assert person.get("/lore/docs/a.md").headers["Location"].startswith("/passkey/login?")
        assert device.sign_in(person).json["identity"] == "ada"
        assert "Hello" in words(person.get("/lore/docs/a.md"))
        assert "old laptop" in words(person.get("/account"))
        for page in ("/account/keys", "/account/tokens", "/account/sessions", "/activity"):
            assert person.get(page).status == 200
        assert "2026-07-09T10:00:00Z" in team.over_ssh("ada", "passkey list").out

        assert "name an identity" in run_cli(tmp_path, "signin", "link").err
        other, path = Person(team), urlsplit(invitation(team, "ada")).path
        onward = other.post(f"{path}/oidc", csrf=field(other.get(path), "csrf")).headers["Refresh"]
        other.get(provider.authorize(onward.partition("url=")[2], "ada-1"))
        assert "Hello" in words(other.get("/lore/docs/a.md"))

        assert run_cli(tmp_path, "identity", "remove", "ada").status == 0
        team.set_policy(policy)
        team.stop()
        team.start()
        assert [each.get("/lore/docs/a.md").status for each in (person, other)] == [302, 302]
        assert refusal(device.sign_in(person)) == (401, "This passkey was revoked.")
    assert file.read_text() == original


def test_the_file_may_have_older_keys_and_must_be_whole(tmp_path):
    device, file = Authenticator(SimpleNamespace(http_port=1)), tmp_path / "passkeys.json"
    text = json.dumps({"credentials": [device.record("ada", "old")]})
    file.write_text("\ufeff" + text.replace('"id"', '"ID"').replace('"publicKey"', '"PublicKey"'))
    assert [each.public_key for each in read_passkeys(file)] == [device.public_key]
    file.write_text('{"credentials": null}')
    assert read_passkeys(file) == []
    for broken, complaint in (
        (text[:-5], "is not JSON"),
        ("{}", "'credentials' is missing"),
        (text.replace('"id": "', '"id": "!'), "credential 1: 'id' is not base64"),
        (text.replace("identity", "who"), "credential 1: 'identity' is missing"),
    ):
        file.write_text(broken)
        with pytest.raises(ConfigError, match=complaint):
            read_passkeys(file)


def test_the_relying_party_follows_from_the_settings():
    def site(url="http://localhost:8080", **chosen):
        found = passkey_site(Settings(passkeys=PasskeySettings(True, **chosen)), url)
        return found.id, str(found.origins[0])

    assert site("https://docs.example.org") == ("docs.example.org", "https://docs.example.org")
    assert site("http://10.0.0.1:8080") == ("localhost", "http://localhost:8080")
    assert site(rp_id="example.org", rp_origins=("https://a.example.org",))[0] == "example.org"
    with pytest.raises(ConfigError, match="neither the host"):
        site(rp_id="ample.org", rp_origins=("https://example.org",))
    with pytest.raises(ConfigError, match="need HTTPS"):
        site(rp_origins=("http://example.org",))
