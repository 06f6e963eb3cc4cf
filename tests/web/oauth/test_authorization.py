"""The code flow: discovery, registration, consent, tokens and their end."""

import base64
import json
import time

import pytest

from openlore.access.credentials import oauth, oauth_clients, stored
from openlore.db.account_schema import oauth_tokens
from support.daemon import Daemon
from support.http import fetch
from support.oauth import CALLBACK, OAuthClient, post_form, redirected, run_as
from support.office import expire
from support.people import Person, field, words


@pytest.fixture
def client(office):
    return OAuthClient(office)


def error_of(response):
    return response.status, response.json["error"]


def test_a_401_leads_to_both_metadata_documents(office):
    issuer = f"http://localhost:{office.http_port}"
    refused = fetch(office, "/mcp/signin", {"jsonrpc": "2.0", "id": 1, "method": "ping"})
    path = "/.well-known/oauth-protected-resource/mcp/signin"
    challenge = f'Bearer resource_metadata="{office.url}{path}", scope="full"'
    assert (refused.status, refused.headers["WWW-Authenticate"]) == (401, challenge)
    resource = fetch(office, path).json
    assert resource["resource"] == f"{office.url}/mcp/signin"
    assert resource["authorization_servers"] == [issuer]
    assert fetch(office, path.removesuffix("/mcp/signin")).json["resource"] == office.url
    assert fetch(office, f"{path}/other").status == 404

    foreign = {"Origin": "https://inspector.example"}
    answer = fetch(office, "/.well-known/oauth-authorization-server", headers=foreign)
    assert answer.headers["Access-Control-Allow-Origin"] == "*"
    server = answer.json
    assert (server["issuer"], server["token_endpoint"]) == (issuer, f"{issuer}/oauth/token")
    assert server["code_challenge_methods_supported"] == ["S256"]
    assert "none" in server["token_endpoint_auth_methods_supported"]
    assert server["client_id_metadata_document_supported"]


def test_a_person_consents_and_the_client_acts_as_them(office, mia, client):
    stranger = Person(office).get(client.request())
    assert stranger.headers["Location"].startswith("/passkey/login?redirect=%2Fauthorize%3F")
    page = words(mia.get(client.request()))
    assert "Connect Notebook?" in page and "Access goes to client.example" in page
    back = client.consent(mia, client.request(scope="full offline_access", resource=office.url))
    assert (back["state"], back["iss"]) == ("the state", f"http://localhost:{office.http_port}")
    answer = client.exchange(back["code"], resource=f"{office.url.upper()}/mcp")
    tokens = answer.json
    assert (answer.headers["Cache-Control"], tokens["scope"]) == ("no-store", "full")
    done = run_as(office, tokens["access_token"], "whoami; echo x > /home/by-client.md").json
    assert (done["stdout"], done["exit_code"]) == ("mia\n", 0)

    log = office.cli("audit", "--json", "--last=1000").out
    last = json.loads(log.splitlines()[-1])
    assert (last["event"], last["identity"], last["client"]) == ("command", "mia", "Notebook")
    on_disk = b"".join(file.read_bytes() for file in office.home.glob(".openlore/openlore.db*"))
    for secret in (back["code"], tokens["access_token"], tokens["refresh_token"]):
        assert secret not in log and secret.encode() not in on_disk


def test_denying_tells_the_client(mia, client):
    back = client.consent(mia, decision="deny")
    assert (back["error"], back["state"], "iss" in back) == ("access_denied", "the state", True)


WRITE = "echo x > /projects/web/tasks/by-client.md"


@pytest.mark.parametrize(
    "who, asked, choices, works, fails",
    [
        ("owner", None, {"scope": "read"}, "ls /home /projects/vault", WRITE),
        ("owner", "read", {"scope": "full"}, "ls /projects/web", WRITE),
        ("owner", None, {"project": "web"}, WRITE, "ls /projects/vault || ls /home"),
        ("owner", None, {"project": "web", "scope": "read"}, "ls /projects/web", WRITE),
        ("owner", None, {}, WRITE, "passkey register"),
        ("bob", None, {"scope": "read"}, "ls /docs/ops", "echo x > /docs/ops/x.md"),
        ("ada", None, {}, "echo x > /docs/ops/y.md", "type spawn"),
        ("ada", None, {"capabilities": "yes"}, "type spawn", "passkey register"),
        ("ada", "read", {"capabilities": "yes"}, "ls /docs/ops", "type spawn"),
    ],
)
def test_a_grant_is_narrowed_as_asked_and_chosen(office, client, who, asked, choices, works, fails):
    back = client.consent(office.person(who), client.request(scope=asked), **choices)
    token = client.exchange(back["code"]).json["access_token"]
    assert run_as(office, token, works).json["exit_code"] == 0
    assert run_as(office, token, fails).json["exit_code"] != 0


def test_a_project_of_others_cannot_be_chosen(mia, client):
    path = client.request()
    answer = mia.post(path, csrf=field(mia.get(path), "csrf"), decision="allow", project="vault")
    assert (answer.status, "not a member" in words(answer)) == (400, True)


@pytest.mark.parametrize(
    "change, error",
    [
        ({"redirect_uri": "https://elsewhere.example/callback"}, "invalid_request"),
        ({"redirect_uri": CALLBACK + "/more"}, "invalid_request"),
        ({"redirect_uri": "https://client.example:444/callback"}, "invalid_request"),
        ({"redirect_uri": None}, "invalid_request"),
        ({"client_id": "olc_unknown"}, "invalid_client"),
        ({"client_id": "\0"}, "invalid_client"),
        ({"client_id": None}, "invalid_client"),
    ],
)
def test_a_bad_client_or_redirect_is_never_redirected_to(office, mia, client, change, error):
    path = client.request(**change)
    for answer in (Person(office).get(path), mia.get(path), mia.submit(path, decision="allow")):
        assert (answer.status, "Location" in answer.headers) == (400, False)
        assert error in words(answer)


@pytest.mark.parametrize(
    "change, error",
    [
        ({"code_challenge": None, "code_challenge_method": None}, "invalid_request"),
        ({"code_challenge_method": "plain"}, "invalid_request"),
        ({"code_challenge_method": None}, "invalid_request"),
        ({"response_type": "token"}, "unsupported_response_type"),
        ({"scope": "admin"}, "invalid_scope"),
        ({"resource": "https://other.example/mcp"}, "invalid_target"),
    ],
)
def test_other_errors_go_to_the_client_after_sign_in(office, mia, client, change, error):
    path = client.request(**change)
    assert Person(office).get(path).headers["Location"].startswith("/passkey/login")
    for answer in (mia.get(path), mia.submit(path, decision="allow")):
        back = redirected(answer)
        assert (back["error"], back["state"], "iss" in back) == (error, "the state", True)


def test_a_loopback_redirect_may_use_any_port(office, mia):
    client = OAuthClient(office, redirect_uris=["http://localhost/callback"])
    uri = "http://localhost:53124/callback"
    assert "a program on this computer" in words(mia.get(client.request(redirect_uri=uri)))
    code = client.consent(mia, client.request(redirect_uri=uri))["code"]
    assert client.exchange(code, redirect_uri=uri).status == 200


def test_a_code_works_once_for_its_client_redirect_verifier_and_resource(office, mia, client):
    code, other = client.consent(mia)["code"], OAuthClient(office)
    for change, error in (
        ({"client_id": other.id}, "invalid_grant"),
        ({"redirect_uri": "https://client.example/other"}, "invalid_grant"),
        ({"code_verifier": other.verifier}, "invalid_grant"),
        ({"code_verifier": None}, "invalid_request"),
        ({"resource": "https://other.example/mcp"}, "invalid_target"),
        ({"resource": f"{office.url}/other"}, "invalid_target"),
    ):
        assert error_of(client.exchange(code, **change)) == (400, error)
    assert run_as(office, code, "true").status == 401
    tokens = client.exchange(code).json
    assert run_as(office, tokens["access_token"], "true").status == 200
    assert error_of(client.exchange(code)) == (400, "invalid_grant")
    assert run_as(office, tokens["access_token"], "true").status == 401


def test_refresh_rotates_and_a_replay_ends_the_grant(office, mia, client):
    first = client.connect(mia)
    assert error_of(OAuthClient(office).refresh(first)) == (400, "invalid_grant")
    assert run_as(office, first["refresh_token"], "true").status == 401
    second = client.refresh(first, scope="read").json
    assert run_as(office, second["access_token"], WRITE).json["exit_code"] == 1
    third = client.refresh(second).json
    assert run_as(office, third["access_token"], WRITE).json["exit_code"] == 0
    assert error_of(client.refresh(first)) == (400, "invalid_grant")
    assert error_of(client.refresh(third)) == (400, "invalid_grant")
    assert run_as(office, third["access_token"], "true").status == 401
    reader = client.connect(mia, scope="read")
    assert error_of(client.refresh(reader, scope="full")) == (400, "invalid_scope")
    assert client.refresh(reader).json["scope"] == "read"


def test_codes_and_access_tokens_expire(office, mia, client):
    code, tokens = client.consent(mia)["code"], client.connect(mia)
    expire(office, oauth_tokens)
    assert error_of(client.exchange(code)) == (400, "invalid_grant")
    refused = run_as(office, tokens["access_token"], "true")
    assert refused.status == 401
    assert 'error="invalid_token", resource_metadata=' in refused.headers["WWW-Authenticate"]
    assert run_as(office, client.refresh(tokens).json["access_token"], "true").status == 200


def test_pruning_drops_unused_clients_and_keeps_connected_ones(office, mia, client):
    tokens, unused = client.connect(mia), OAuthClient(office)

    def survivors(connection):
        with connection.begin_nested() as trial:
            stored.prune(connection, time.time() + 3 * 86400)
            found = [oauth_clients.find(connection, each.id) for each in (client, unused)]
            found.append(
                oauth.find_token(connection, oauth.TokenKind.REFRESH, tokens["refresh_token"])
            )
            trial.rollback()
        return [each is not None for each in found]

    assert office.store(survivors) == [True, False, True]


def test_a_confidential_client_must_show_its_secret(office, mia):
    client = OAuthClient(office, token_endpoint_auth_method="client_secret_basic")
    secret, code = client.registration["client_secret"], client.consent(mia)["code"]
    assert client.exchange(code).json["error"] == "invalid_client"
    assert client.exchange(code, client_secret="wrong").json["error"] == "invalid_client"
    basic = {
        "Authorization": "Basic " + base64.b64encode(f"{client.id}:{secret}".encode()).decode()
    }
    tokens = client.exchange(code, headers=basic).json
    assert client.refresh(tokens, client_secret=secret).status == 200


@pytest.mark.parametrize("by", ["client", "console", "operator", "removal", "leaving"])
def test_access_ends_at_once(office, client, by):
    office.admin(f"auth add-user by-{by} --project web")
    person = office.person(f"by-{by}")
    tokens, page = client.connect(person, project="web"), person.get("/account/clients")
    assert "Notebook read and write client.example · only web" in words(page)
    grant = field(page, "id")
    assert grant in office.person("owner").get("/account/clients").text
    for other in map(office.person, ("mia", "rival", "ada")):
        assert grant not in other.get("/account/clients").text
        assert other.submit("/account/clients/revoke", id=grant).status == 404
    if by == "client":
        fields = {"client_id": client.id, "token": tokens["refresh_token"]}
        assert post_form(office, "/oauth/revoke", **fields).status == 200
    elif by == "console":
        person.submit("/account/clients/revoke", id=grant)
        assert "No client is connected" in words(person.get("/account/clients"))
    elif by == "operator":
        assert grant in office.cli("signin", "list-clients").out
        office.admin(f"signin revoke-client {grant}")
    elif by == "removal":
        office.admin("auth remove-user by-removal")
    else:
        office.admin("projects remove-member web by-leaving")
    assert run_as(office, tokens["access_token"], "true").status == 401
    assert error_of(client.refresh(tokens)) == (400, "invalid_grant")


@pytest.mark.parametrize(
    "body, status, error",
    [
        ({"redirect_uris": ["http://client.example/"]}, 400, "invalid_redirect_uri"),
        ({}, 400, "invalid_redirect_uri"),
        ({"redirect_uris": [CALLBACK], "client_name": 1}, 400, "invalid_client_metadata"),
        (
            {"redirect_uris": [CALLBACK], "grant_types": ["implicit"]},
            400,
            "invalid_client_metadata",
        ),
        (b"not JSON", 400, "invalid_client_metadata"),
        ({"padding": "x" * 17_000}, 413, "invalid_request"),
    ],
)
def test_bad_metadata_is_not_registered(office, body, status, error):
    assert error_of(fetch(office, "/register", body)) == (status, error)


@pytest.mark.parametrize("grant_type", [None, "password", 'é"', "client_credentials"])
def test_other_grant_types_are_refused(client, grant_type):
    assert error_of(client.token(grant_type)) == (400, "unsupported_grant_type")


def test_each_step_may_reach_another_node_and_registration_is_limited(tmp_path, new_database):
    """On SQLite, the other node is this one, started again."""
    config = "limits: {login_attempts: 2}\npublic_url: https://lore.invalid\n"
    config += f"database: {database}" if (database := new_database()) else ""
    first = Daemon(tmp_path / "first", None, "--workspaces", config=config)
    second = Daemon(tmp_path / "second", None, "--workspaces", config=config) if database else first
    with first:
        client, _ = OAuthClient(first), OAuthClient(first)
        metadata = fetch(first, "/.well-known/oauth-protected-resource/mcp").json
        assert metadata["resource"] == "https://lore.invalid/mcp"
        back = client.consent(Person.invited(first), client.request(resource=metadata["resource"]))
        assert back["iss"] == "https://lore.invalid"
    with second:
        refused = fetch(second, "/register", {"redirect_uris": [CALLBACK]})
        assert (refused.status, int(refused.headers["Retry-After"]) > 0) == (429, True)
        client.daemon = second
        tokens = client.refresh(client.exchange(back["code"]).json).json
        assert run_as(second, tokens["access_token"], "whoami").json["stdout"] == "owner\n"
