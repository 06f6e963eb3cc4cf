"""Uploads over HTTP, their tokens and their signatures."""

import hmac
import json
import re
import secrets
import time

import pytest

from support.daemon import Daemon
from support.http import fetch
from support.oauth import OAuthClient, run_as
from support.people import Person
from support.team import write_tree
from support.workspace import as_json, run_cli

POLICY = {
    "docsets": {
        "kb": {
            "paths": ["/docs/kb"],
            "inbox": "new",
            "max_write_size": 1000,
            "requires_approval": [{"path": "/docs/kb/new/*held.md", "capability": "approve"}],
        },
        "ops": {"paths": ["/docs/ops"], "inbox": "new"},
        "plain": {"paths": ["/docs/plain"]},
    },
    "identities": [
        {"name": "hook", "docsets": {"kb": "publish", "ops": "ro", "plain": "rw"}},
        {"name": "mia", "docsets": {"kb": "rw", "ops": "rw"}},
        {"name": "eve", "docsets": {"plain": "ro"}},
    ],
}
CONFIG = """
auth_file: lore.json
readonly: false
passkeys: {enabled: true}
files: {denied: ["*secret.md"]}
limits: {login_attempts: 1000}
inbox:
  max_upload_size: 4KB
  allowed_types: [{extensions: [.md], mime: text/markdown}, {extensions: [.txt], mime: text/plain}]
"""
MARKDOWN = "text/markdown; charset=utf-8"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    home = tmp_path_factory.mktemp("inbox")
    files = {f"docs/{name}/a.md": "a\n" for name in POLICY["docsets"]}
    write_tree(home, {**files, "lore.json": json.dumps(POLICY)})
    with Daemon(home, home / "docs", config=CONFIG) as running:
        yield running
        assert "Traceback" not in running.log


def cli(server, *words):
    return run_cli(server.home, "inbox", "token", *words)


def new_token(server, identity="hook", *flags):
    return as_json(cli(server, "create", "--identity", identity, *flags, "--json"))["token"]


@pytest.fixture(scope="module")
def token(server):
    return new_token(server)


def upload(server, token, target="/inbox/kb?name=note.md", body=b"# Note\n", mime=MARKDOWN):
    headers = {"Authorization": f"Bearer {token}"} | ({"Content-Type": mime} if mime else {})
    return fetch(server, target, body, headers=headers)


def multipart(server, token, *parts):
    """Each part is its name, file name, type and content."""
    body = b""
    for name, filename, mime, content in parts:
        head = f'Content-Disposition: form-data; name="{name}"'
        head += f'; filename="{filename}"\r\nContent-Type: {mime}' if filename else ""
        body += f"--edge\r\n{head}\r\n\r\n".encode() + content + b"\r\n"
    kind = "multipart/form-data; boundary=edge"
    return upload(server, token, "/inbox/kb", body + b"--edge--\r\n", kind)


def landed(server):
    return sorted(server.home.glob("docs/*/new/*"))


def test_a_raw_upload_lands_under_a_new_name(server, token):
    answers = [upload(server, token, "/inbox/kb?name=Caf%C3%A9.MD") for _ in range(2)]
    (first,), (second,) = (answer.json["paths"] for answer in answers)
    assert [answer.status for answer in answers] == [201, 201] and first != second
    assert re.fullmatch(r"/docs/kb/new/\d{4}-\d\d-\d\dT\d{6}-[0-9a-f]{16}-Café\.MD", first)
    assert (server.home / first[1:]).read_text() == "# Note\n"


def test_multipart_files_land_with_their_metadata(server, token):
    metadata = ("metadata", None, None, b'{"ticket": 7, "identity": "forged"}')
    files = [("file", "a.md", MARKDOWN, b"one\r\n"), ("file", "b.txt", "text/plain", b"two")]
    first, second = multipart(server, token, metadata, *files).json["paths"]
    assert [(server.home / path[1:]).read_bytes() for path in (first, second)] == [
        b"one\r\n",
        b"two",
    ]
    described = json.loads((server.home / f"{second[1:]}.json").read_text())
    assert described.pop("received_at").endswith("Z")
    expected = {"ticket": 7, "identity": "hook", "original_filename": "b.txt", "mime": "text/plain"}
    assert described == expected


@pytest.mark.parametrize(
    "change, status",
    [
        ({"body": b""}, 400),
        ({"mime": None}, 400),
        ({"target": "/inbox/kb"}, 400),
        ({"target": "/inbox/kb?name=../a.md"}, 400),
        ({"target": "/inbox/kb?name=.a.md"}, 400),
        ({"target": "/inbox/kb?name=%FF%00.md"}, 400),
        ({"mime": "multipart/form-data; boundary=edge"}, 400),
        ({"target": "/inbox/ops?name=a.md"}, 403),
        ({"target": "/inbox/kb?name=secret.md"}, 403),
        ({"target": "/inbox/plain?name=a.md"}, 404),
        ({"target": "/inbox/none?name=a.md"}, 404),
        ({"body": b"x" * 1001}, 413),
        ({"body": b"x" * 4097}, 413),
        ({"mime": "text/plain"}, 415),
        ({"target": "/inbox/kb?name=a.html", "mime": "text/html"}, 415),
    ],
)
def test_a_bad_upload_is_refused_and_leaves_nothing(server, token, change, status):
    before, answer = landed(server), upload(server, token, **change)
    assert (answer.status, bool(answer.json["error"]), landed(server)) == (status, True, before)


@pytest.mark.parametrize(
    "second, status",
    [
        (("file", "b.md", MARKDOWN, b"x" * 1001), 413),
        (("file", "secret.md", MARKDOWN, b"x"), 403),
        (("file", None, None, b"x"), 400),
        (("other", None, None, b"x"), 400),
        (("metadata", None, None, b"[1]"), 400),
    ],
)
def test_a_batch_lands_whole_or_not_at_all(server, token, second, status):
    before = landed(server)
    answer = multipart(server, token, ("file", "a.md", MARKDOWN, b"fine"), second)
    assert (answer.status, landed(server)) == (status, before)


def test_an_upload_can_be_held_for_approval(server, token):
    before, answer = landed(server), upload(server, token, "/inbox/kb?name=held.md")
    assert (answer.status, answer.json["ref"][:4], landed(server)) == (202, "req_", before)


def test_a_token_only_uploads_and_only_while_it_lasts(server):
    token = new_token(server, "mia", "--docset", "kb", "--label", "CI", "--ttl", "1h")
    token_id = token.split("_")[1]
    assert re.search(rf"^{token_id}\tmia\tCI\t\d{{4}}-", cli(server, "list").out, re.M)
    assert upload(server, token).status == 201
    assert upload(server, token, "/inbox/ops?name=a.md").status == 403
    assert upload(server, new_token(server, "eve")).status == 404
    assert run_as(server, token, "ls").status == upload(server, token[:-1]).status == 401
    stored = b"".join(file.read_bytes() for file in server.home.glob(".openlore/openlore.db*"))
    assert token.split("_")[2].encode() not in stored
    assert cli(server, "revoke", token_id).status == 0
    assert (upload(server, token).status, token_id in cli(server, "list").out) == (401, False)
    assert cli(server, "revoke", "unknown").status == 1
    assert "no identity 'nobody'" in cli(server, "create", "--identity", "nobody").err
    assert "duration" in cli(server, "create", "--identity", "mia", "--ttl", "soon").err


def signed(token, version, target="/inbox/kb?name=signed.md", age=0):
    """The arguments of `fetch` for a new body."""
    _, token_id, secret = token.split("_")
    now, body = int(time.time()) - age, secrets.token_hex(8)
    message = f"v2\n{now}\n{target}\n{MARKDOWN}\n{body}" if version == 2 else f"{now}.{body}"
    signature = (
        f"t={now},v{version}={hmac.new(secret.encode(), message.encode(), 'sha256').hexdigest()}"
    )
    headers = {"X-OpenLore-Token-Id": token_id, "X-OpenLore-Signature": signature}
    return {"path": target, "body": body.encode(), "headers": headers | {"Content-Type": MARKDOWN}}


@pytest.mark.parametrize("version", [1, 2])
def test_a_signature_works_once_in_time_and_for_its_body(server, token, version):
    request = signed(token, version)
    assert fetch(server, **request | {"body": b"other"}).status == 401
    assert fetch(server, **request).status == 201
    assert "used already" in fetch(server, **request).json["error"]
    head, _, digest = request["headers"]["X-OpenLore-Signature"].rpartition("=")
    request["headers"]["X-OpenLore-Signature"] = f"{head}={digest.upper()}"
    assert fetch(server, **request).status == 401
    for age in (400, -400):
        assert fetch(server, **signed(token, version, age=age)).status == 401


def test_a_signed_upload_cannot_be_sent_elsewhere(server):
    token = new_token(server, "mia")
    request = signed(token, 2)
    for target in ("/inbox/ops?name=signed.md", "/inbox/kb?name=other.md"):
        assert fetch(server, **request | {"path": target}).status == 401
    assert fetch(server, **request).status == 201
    assert "sign with v2" in fetch(server, **signed(token, 1)).json["error"]
    assert fetch(server, **signed(new_token(server, "mia", "--docset", "kb"), 1)).status == 201


def test_a_signature_stays_used_after_a_restart(server, token):
    request = signed(token, 2)
    assert fetch(server, **request).status == 201
    server.stop()
    server.start()
    assert fetch(server, **request).status == 401


def test_a_full_oauth_token_manages_its_own_inbox_tokens(server, token):
    client, mia = OAuthClient(server), Person.invited(server, "mia")
    full, read = (client.connect(mia, scope=scope) for scope in ("full", "read"))

    def ask(tokens, path="", body=None, method=None):
        bearer = {"Authorization": f"Bearer {tokens['access_token']}"}
        return fetch(server, f"/inbox/tokens{path}", body, method=method, headers=bearer)

    assert fetch(server, "/inbox/tokens", {}).status == 401
    refused = ask(read, body={})
    assert (refused.status, "insufficient_scope" in refused.headers["WWW-Authenticate"]) == (
        403,
        True,
    )
    assert ask(full, body={"ttl": "soon"}).status == 400
    first, second = (ask(full, body={"label": "hook", "ttl": "1h"}).json for _ in range(2))
    assert (first["identity"], upload(server, first["token"]).status) == ("mia", 201)
    assert first["id"] in (listed := ask(full).text) and "olin_" not in listed
    assert first["id"] in mia.get("/account/tokens").text
    assert ask(full, f"/{token.split('_')[1]}", method="DELETE").status == 404
    assert ask(full, f"/{first['id']}", method="DELETE").status == 204
    assert upload(server, first["token"]).status == 401
    fields = f"client_id={client.id}&token={full['access_token']}"
    assert fetch(server, "/oauth/revoke", fields.encode()).status == 200
    assert upload(server, second["token"]).status == 401
