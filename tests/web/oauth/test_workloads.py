"""A CI job exchanges its issuer's token for ours."""

import json
import time

import pytest

from support.daemon import Daemon
from support.http import fetch
from support.oauth import post_form, run_as
from support.provider import Provider
from support.team import write_tree

AUDIENCE = "https://kb.invalid/mcp"
MAIN = {"sub": "repo:acme/kb:ref:main", "ref": "refs/heads/main"}


@pytest.fixture(scope="module")
def issuers():
    with Provider() as ci, Provider() as other, Provider() as unlisted:
        yield {"ci": ci, "other": other, "unlisted": unlisted}


@pytest.fixture(scope="module")
def server(tmp_path_factory, issuers):
    home, ci, other = tmp_path_factory.mktemp("workloads"), issuers["ci"], issuers["other"]
    on_main = {"sub_prefix": "repo:acme/kb:", "claims": {"ref": "refs/heads/main"}, "ttl": "5m"}
    matches = {
        "ci": [{"issuer": ci.url, **on_main, "scope": "full"}],
        "preview": [{"issuer": ci.url, "sub_prefix": "repo:acme/", "scope": "read"}],
        "release": [{"issuer": ci.url, "sub": "repo:acme/kb:release", "scope": "full"}],
        "partner": [{"issuer": other.url, "sub": "ci", "aud": "partner", "scope": "read"}],
    }
    policy = {
        "docsets": {"kb": {"paths": ["/docs"]}},
        "identities": [
            {"name": name, "docsets": {"kb": "rw"}, "match": rules}
            for name, rules in matches.items()
        ],
    }
    write_tree(home, {"docs/a.md": "a\n", "lore.json": json.dumps(policy)})
    config = f"""
auth_file: lore.json
readonly: false
tokens: {{issuer: "https://kb.invalid", audience: "{AUDIENCE}", access_ttl: 15m}}
oidc_issuers:
  - issuer_url: {ci.url}
  - {{issuer_url: "{other.url}/", jwks: {{mode: discovery}}}}
"""
    with Daemon(home, home / "docs", config=config) as running:
        yield running
        assert "Traceback" not in running.log


def exchange(server, assertion, **fields):
    grant_type = "urn:ietf:params:oauth:grant-type:jwt-bearer"
    return post_form(server, "/oauth/token", grant_type=grant_type, assertion=assertion, **fields)


@pytest.mark.parametrize(
    "issuer, claims, asked, name, scope",
    [
        ("ci", MAIN, None, "ci", "full"),
        ("ci", MAIN, "read", "ci", "read"),
        ("ci", MAIN | {"ref": "refs/heads/fork"}, "full", "preview", "read"),
        ("ci", MAIN | {"sub": "repo:acme/kb:release"}, None, "release", "full"),
        ("other", {"sub": "ci", "aud": [AUDIENCE, "partner"]}, None, "partner", "read"),
    ],
)
def test_the_first_rule_that_holds_names_the_identity(
    server, issuers, issuer, claims, asked, name, scope
):
    tokens = exchange(server, issuers[issuer].token(**{"aud": AUDIENCE} | claims), scope=asked).json
    assert (tokens["scope"], "refresh_token" in tokens) == (scope, False)
    done = run_as(server, tokens["access_token"], "whoami; echo x >> /docs/a.md").json
    assert (done["stdout"], done["exit_code"]) == (f"{name}\n", 0 if scope == "full" else 1)
    last = json.loads(server_log(server)[-1])
    assert last["client"] == claims["sub"]


def server_log(server):
    return (server.home / ".openlore/audit/audit.jsonl").read_text().splitlines()


@pytest.mark.parametrize(
    "claims, left, expected",
    [(MAIN, 3600, 300), (MAIN, 100, 200), (MAIN, 5, 60), ({"sub": "repo:acme/x"}, 3600, 900)],
)
def test_a_token_is_short_lived(server, issuers, claims, left, expected):
    assertion = issuers["ci"].token(aud=AUDIENCE, exp=time.time() + left, **claims)
    assert exchange(server, assertion).json["expires_in"] == pytest.approx(expected, abs=30)


@pytest.mark.parametrize(
    "issuer, change, status",
    [
        ("ci", {"aud": "https://other.invalid/mcp"}, 400),
        ("ci", {"aud": None}, 400),
        ("ci", {"exp": 1}, 400),
        ("ci", {"exp": None}, 400),
        ("ci", {"sub": 7}, 400),
        ("unlisted", {}, 400),
        ("ci", {"sub": "repo:other/kb:ref:main"}, 403),
        ("ci", {"sub": "release"}, 403),
        ("other", {}, 403),
        ("other", {"sub": "ci"}, 403),
    ],
)
def test_other_tokens_are_refused(server, issuers, issuer, change, status):
    answer = exchange(server, issuers[issuer].token(**{"aud": AUDIENCE} | MAIN | change))
    assert (answer.status, answer.json["error"]) == (status, "invalid_grant")


def test_an_issuer_cannot_sign_for_another(server, issuers):
    forged = issuers["other"].token(iss=issuers["ci"].url, aud=AUDIENCE, **MAIN)
    for assertion in (forged, "not.a.jwt", "é"):
        assert exchange(server, assertion).json["error"] == "invalid_grant"
    assert exchange(server, None).json["error"] == "invalid_request"


def test_without_sign_in_only_the_exchange_is_offered(server):
    metadata = fetch(server, "/.well-known/oauth-authorization-server").json
    assert metadata["grant_types_supported"] == ["urn:ietf:params:oauth:grant-type:jwt-bearer"]
    assert fetch(server, "/register", {}).status == fetch(server, "/authorize").status == 404
