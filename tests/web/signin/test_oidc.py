"""The code flow, against a provider that can be told to misbehave."""

import json
from urllib.parse import urlsplit

import pytest
from joserfc import jwt
from joserfc.jwk import OctKey
from webauthn.helpers import bytes_to_base64url

from openlore.base.config.settings import OidcSettings
from openlore.base.errors import ConfigError
from openlore.db.account_schema import tickets
from openlore.web.signin.issuers import Issuer
from openlore.web.signin.oidc import Provider
from support.office import Office, expire
from support.people import Person, field, invitation, words
from support.provider import Provider as FakeProvider
from support.provider import new_key


@pytest.fixture(scope="module", autouse=True)
def linked(office, provider):
    office.admin(f"auth add-web-identity --user mia --issuer {provider.url} --subject mia-1")


def start(person, query=""):
    return person.get(f"/auth/login{query}").headers["Location"]


def onward(response):
    return response.headers["Refresh"].partition("url=")[2]


def refused(person, callback):
    answer = person.get(callback)
    assert answer.status >= 400
    assert "openlore_session" not in person.cookies
    return words(answer)


def test_a_linked_identity_signs_in_once_for_each_state(office, provider):
    person = Person(office)
    callback = provider.authorize(start(person, "?redirect=/activity"), "mia-1")
    answer = person.get(callback)
    assert answer.headers["Location"] == "/activity"
    assert "Max-Age=43200" in answer.headers["Set-Cookie"]
    assert "Signed in as mia" in words(person.get("/activity"))
    del person.cookies["openlore_session"]
    assert "This sign-in was used already." in refused(person, callback)


def test_being_first_or_sharing_an_email_gives_no_account(office, provider):
    person = Person(office)
    callback = provider.authorize(start(person), "owner", email="owner", email_verified=True)
    assert "No account here is linked to 'owner'" in refused(person, callback)


def test_the_state_must_be_ours_in_time_and_from_this_browser(office, provider):
    person = Person(office)
    assert "is not valid" in refused(person, "/auth/callback?code=x&state=y")
    assert "another browser" in refused(Person(office), provider.authorize(start(person), "mia-1"))
    callback = provider.authorize(start(person), "mia-1")
    expire(office, tickets)
    assert "has expired" in refused(person, callback)


def test_a_code_from_another_sign_in_fails_pkce(office, provider):
    thief = Person(office)
    stolen = provider.authorize(start(Person(office)), "mia-1").partition("&")[0]
    state = provider.authorize(start(thief), "thief").partition("&")[2]
    assert "refused the code: invalid_grant" in refused(thief, f"{stolen}&{state}")


def unsigned(claims):
    parts = (json.dumps(part).encode() for part in ({"alg": "none"}, claims))
    return ".".join(map(bytes_to_base64url, parts)) + "."


@pytest.mark.parametrize(
    "fault",
    [
        {"nonce": "other"},
        {"nonce": None},
        {"aud": "other"},
        {"aud": ["lore", "other"], "azp": "other"},
        {"iss": "http://127.0.0.1:1"},
        {"exp": 1},
        {"exp": None},
        {"sub": None},
        {"sign": unsigned},
        {"sign": lambda claims: "not.a.token"},
        {"sign": lambda c: jwt.encode({"alg": "ES256", "kid": "first"}, c, new_key("first"))},
        {"sign": lambda c: jwt.encode({"alg": "HS256"}, c, OctKey.generate_key(256))},
    ],
)
def test_a_bad_id_token_is_refused(office, provider, fault):
    person = Person(office)
    assert "ID token" in refused(person, provider.authorize(start(person), "mia-1", **fault))


def test_the_provider_may_change_its_key_or_fail(office, provider, monkeypatch):
    for key in (provider.key, new_key("second")):
        monkeypatch.setattr(provider, "key", key)
        person = Person(office)
        assert person.get(provider.authorize(start(person), "mia-1")).status == 302
    person = Person(office)
    denial = provider.authorize(start(person), "mia-1").replace("code=", "error=access_denied&x=")
    assert "did not sign you in: access_denied" in refused(person, denial)
    monkeypatch.setattr(provider, "broken", True)
    assert "answered 500" in refused(person, provider.authorize(start(person), "mia-1"))


def test_an_invitation_links_an_identity_and_unlinking_ends_its_session(office, provider):
    office.admin("auth add-user noor")
    person, path = Person(office), urlsplit(invitation(office, "noor")).path
    csrf = field(person.get(path), "csrf")
    taken = provider.authorize(onward(person.post(f"{path}/oidc", csrf=csrf)), "mia-1")
    assert "already linked" in refused(person, taken)
    person.get(provider.authorize(onward(person.post(f"{path}/oidc", csrf=csrf)), "noor-1"))
    assert person.get(path).status == 404

    second = onward(person.submit("/account/identities/link"))
    assert person.get(provider.authorize(second, "noor-2")).headers["Location"] == "/account"
    assert "noor-1" in (page := words(person.get("/account"))) and "noor-2" in page
    office.admin(f"auth remove-web-identity --issuer {provider.url} --subject noor-1")
    assert "was unlinked" in words(person.get(person.get("/account").headers["Location"]))


@pytest.mark.parametrize(
    "settings, complaint",
    [
        (OidcSettings("https://id.example.org"), "both issuer and client_id"),
        (OidcSettings("http://id.example.org", "lore"), "not an https URL"),
        (OidcSettings("https://id.example.org", "lore", scope="email"), "must include openid"),
        (OidcSettings("https://login.microsoftonline.com/common/v2.0", "lore"), "tenant's ID"),
    ],
)
def test_unsafe_settings_stop_start_up(settings, complaint):
    with pytest.raises(ConfigError, match=complaint):
        Provider(settings, None)


def test_google_may_write_its_issuer_without_a_scheme():
    google, other = (Issuer(f"https://{host}", "", None) for host in ("accounts.google.com", "a.b"))
    assert google.is_named("accounts.google.com") and google.is_named("https://accounts.google.com")
    assert not other.is_named("a.b") and not other.is_named("accounts.google.com")


def test_the_secret_goes_in_the_form_if_the_settings_say_so(tmp_path):
    with FakeProvider() as provider:
        provider.secret_in_form = True
        both = ["client_secret_basic", "client_secret_post"]
        provider.metadata = {"token_endpoint_auth_methods_supported": both}
        config = provider.config.replace("}", ", token_auth_method: client_secret_post}")
        with Office(tmp_path, config) as office:
            office.admin(f"auth add-web-identity --user mia --issuer {provider.url} --subject m")
            person = Person(office)
            assert person.get(provider.authorize(start(person), "m")).status == 302
