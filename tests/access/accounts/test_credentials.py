"""Tokens, login codes and sessions: what ends them, and what their holders are then told."""

import subprocess
from urllib.parse import parse_qsl, urlsplit

import pytest
from sqlalchemy import select, update

from openlore.access.accounts import accounts
from openlore.access.credentials import logins
from openlore.access.principal import Principal
from openlore.base.errors import Expired, Forbidden
from openlore.db import account_schema as schema
from support.daemon import Daemon, public_key
from support.http import fetch


def expire(connection, table, key):
    (column,) = table.primary_key
    connection.execute(update(table).where(column == key).values(expires=1))


def ask(place, path, who=None, **fields):
    fields = {"publicKey": public_key(place.keys["owner"]), **fields}
    return fetch(place, f"/api/{path}", fields, headers=place.bearer(who))


def refusal(response):
    return response.status, response.json["error"]


def begin(place, **fields):
    fields = {"callbackUrl": f"{place.url}/callback", "state": "s", **fields}
    return ask(place, "cli-login/requests", **fields)


def approve(connection, request_id, credential="browser:1"):
    owner = accounts.ensure_owner(connection)
    url = logins.approve(connection, request_id, Principal(owner.id, owner.login, credential))
    return dict(parse_qsl(urlsplit(url).query))


def test_a_code_works_once(place):
    request = begin(place, ttlSeconds=10**9, scopes=["project:read"]).json["id"]

    def exchange(code):
        return ask(place, "cli-login/exchange", request=request, code=code)

    assert refusal(exchange("early")) == (409, "this login request has not been approved yet")
    answer = place.store(approve, request)
    assert (answer["state"], answer["request"]) == ("s", request)
    assert refusal(exchange("wrong")) == (401, "the code is not valid")
    session = exchange(answer["code"]).json["session"]
    assert session["scopes"] == ["project:read"]
    assert session["expiresAt"][10:] == session["createdAt"][10:] != session["expiresAt"]
    assert refusal(exchange(answer["code"])) == (410, "this login request was already used")
    assert ask(place, "cli-login/exchange", request="\0", code="\ud800").status == 404
    with pytest.raises(Expired, match="already used"):
        place.store(approve, request)


def test_a_code_expires(place):
    request = begin(place).json["id"]
    code = place.store(approve, request)["code"]
    place.store(expire, schema.login_requests, request)
    status, reason = refusal(ask(place, "cli-login/exchange", request=request, code=code))
    assert (status, "has expired" in reason) == (410, True)


@pytest.mark.parametrize("credential", ["token:1", "ssh-session:1"])
def test_an_agent_cannot_approve_a_login(place, credential):
    with pytest.raises(Forbidden, match="sign in with a browser"):
        place.store(approve, begin(place).json["id"], credential)


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"callbackUrl": "http://example.invalid/"}, "loopback"),
        ({"callbackUrl": "http://127.0.0.1@example.invalid/"}, "loopback"),
        ({"callbackUrl": "http://localhost.example.invalid/"}, "loopback"),
        ({"callbackUrl": "javascript:1"}, "loopback"),
        ({"state": ""}, "state is empty"),
        ({"state": "a\0"}, "printable"),
        ({"publicKey": "ssh-ed25519 AAAA"}, "not usable"),
        ({"publicKey": "\ud800 \0"}, "not usable"),
        ({"publicKey": None}, "publicKey is missing"),
        ({"ttlSeconds": 0}, "at least one second"),
        ({"ttlSeconds": "60"}, "whole number"),
        ({"scopes": ["admin"]}, "a login cannot have"),
        ({"scopes": [1]}, "list of strings"),
        ({"project": "../x"}, "cannot name a project"),
        ({"agent": "a/b"}, "name of an agent"),
    ],
)
def test_a_bad_login_request_is_refused(place, fields, cause):
    status, reason = refusal(begin(place, **fields))
    assert (status, cause in reason) == (400, True), reason


def test_a_token_makes_only_the_sessions_that_it_may(place):
    made = place.add_token("bot", "--project default --ttl 10m")
    assert ask(place, "ssh-sessions", "bot").json["session"]["expiresAt"] == made["expiresAt"]
    assert ask(place, "ssh-sessions", "bot", project="other").status == 403
    assert ask(place, "ssh-sessions", "bot", scopes=["project:write"]).status == 400
    place.add_token("plain", "--project default --scopes project:read")
    assert refusal(ask(place, "ssh-sessions", "plain"))[1].endswith("scope ssh-session:create")
    place.tokens["forged"] = made["token"][:-1]
    assert refusal(ask(place, "ssh-sessions", "forged")) == (401, "the token is not valid")
    assert ask(place, "ssh-sessions").status == 401
    stored = str(place.store(lambda connection: connection.execute(select(schema.tokens)).all()))
    assert (made["id"] in stored, made["token"] in stored) == (True, False)


@pytest.mark.parametrize("fate", ["revoked", "expired"])
def test_a_token_ends_with_its_sessions(place, fate):
    who = f"{fate}-token"
    token = place.add_token(who, "--project default")["id"]
    place.ok(who, "ls /projects/default")
    if fate == "revoked":
        place.admin(f"token revoke {token}")
    else:
        place.store(expire, schema.tokens, token)
    assert refusal(ask(place, "ssh-sessions", who)) == (401, f"the token is {fate}")
    response = fetch(place, "/api/shell", {"command": "ls"}, headers=place.bearer(who))
    assert (response.status, f"the token is {fate}" in response.text) == (401, True)
    said = place.over_ssh(who, "ls")
    assert (said.out, f"the session is {fate}" in said.err) == ("", True)


def test_a_session_needs_its_own_key(place):
    place.add_session("keyed")
    place.new_key("thief")
    place.users["thief"] = place.users["keyed"]
    assert place.over_ssh("thief", "ls /home").status != 0


def test_whatever_ends_a_credential_closes_its_connections(place):
    place.add_session("cut")
    place.add_session("timed")
    token = place.add_token("cut-bot", "--project default")["id"]
    key = place.add_key("cut-key")["fingerprint"]
    place.admin("auth add-user leaver")
    place.add_key("leaver", "--user leaver")
    reasons = {
        "cut": "the session is revoked",
        "timed": "the session is expired",
        "cut-bot": "the session is revoked",
        "cut-key": "no longer belongs",
        "leaver": "no longer belongs",
    }
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    shells = {
        who: subprocess.Popen(place.ssh_command(**place.login(who)), **pipes) for who in reasons
    }
    try:
        for shell in shells.values():
            shell.stdin.write(b"echo open\n")
            shell.stdin.flush()
            assert shell.stdout.readline() == b"open\n"
        place.admin(f"auth revoke-ssh-session {place.users['cut']}")
        place.store(expire, schema.ssh_sessions, place.users["timed"])
        place.admin(f"token revoke {token}")
        place.admin(f"auth remove-ssh-key {key}")
        place.admin("auth remove-user leaver")
        for who, shell in shells.items():
            assert shell.wait(30) != 0
            assert reasons[who] in shell.stderr.read().decode()
    finally:
        for shell in shells.values():
            shell.kill()
            shell.communicate()


def test_guessing_tokens_is_slowed_down(tmp_path):
    with Daemon(tmp_path, None, "--workspaces", config="limits: {login_attempts: 2}") as daemon:
        guess = {"Authorization": "Bearer dssh_guess"}
        replies = [fetch(daemon, "/api/ssh-sessions", {}, headers=guess) for _ in range(3)]
    assert [reply.status for reply in replies] == [401, 401, 429]
    assert int(replies[-1].headers["Retry-After"]) > 0
