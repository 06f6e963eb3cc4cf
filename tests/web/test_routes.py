"""Every route of a real daemon, over plain HTTP."""

import contextlib
import html
import json
import re
import socket
import subprocess
from urllib.request import urlopen

import pytest

from support.daemon import OPENLORE, Daemon, wait_until
from support.http import fetch
from support.programs import require

PING = {"jsonrpc": "2.0", "id": 1, "method": "ping"}
CONTENT_ROUTES = [
    ("/lore/", None),
    ("/lore/docs/README.md", None),
    ("/lore/docs/README.md?raw=1", None),
    ("/lore/docs/missing.md", None),
    ("/lore/docs/README.md?markdown=1", None),
    ("/lore/docs/README.md?stamp=1", None),
    ("/search?q=auth&suggest=1", None),
    ("/tree?folder=/docs", None),
    ("/tree?q=auth", None),
    ("/search?q=auth", None),
    ("/llms.txt", None),
    ("/api/commands", None),
    ("/api/shell", {"command": "ls"}),
    ("/mcp", PING),
]


@pytest.fixture(scope="module")
def proxied(tmp_path_factory, docs):
    config = """
allow_keyless: false
public_url: https://docs.example.org
external_ssh_port: 22
api: {enabled: false}
limits: {connections: 8}
"""
    home = tmp_path_factory.mktemp("proxied")
    with Daemon(home, docs, "--mcp-path=/v1/agents", config=config) as running:
        yield running


def test_health(daemon):
    assert fetch(daemon, "/healthz").text == "ok\n"


def test_the_known_hosts_line_on_the_front_page_is_the_one_ssh_wants(daemon, tmp_path):
    page = html.unescape(fetch(daemon, "/").text)
    known_hosts = tmp_path / "known_hosts"
    known_hosts.write_text(re.search(r"<pre>(\[127.*?)</pre>", page)[1] + "\n")
    options = [f"UserKnownHostsFile={known_hosts}", "StrictHostKeyChecking=yes"]
    assert daemon.ssh("true", options=options).returncode == 0
    listed = subprocess.check_output([require("ssh-keygen"), "-lf", known_hosts], text=True)
    assert f"<pre>{listed.split()[1]}</pre>" in page

    key = fetch(daemon, "/host-key")
    assert known_hosts.read_text() == f"[127.0.0.1]:{daemon.port} {key.text}"
    assert key.headers["X-SSH-Port"] == str(daemon.port)
    assert "max-age=3600" in key.headers["Cache-Control"]


def test_the_api_runs_commands(daemon):
    assert fetch(daemon, "/api/shell", {"command": "echo é; echo err >&2; exit 3"}).json == {
        "output": "é\n\nerr\n\nexit code: 3",
        "is_error": False,
        "stdout": "é\n",
        "stderr": "err\n",
        "exit_code": 3,
    }
    assert "\n  grep\n" in fetch(daemon, "/api/commands").json["output"]


def test_the_api_takes_stdin_as_it_is(daemon):
    text = "it's $HOME `x` é\n"
    assert fetch(daemon, "/api/shell", {"command": "cat", "stdin": text}).json["stdout"] == text
    assert fetch(daemon, "/api/shell", {"command": "cat", "stdin": 1}).status == 400


def test_long_replies_are_streamed_within_a_cap_on_their_total(daemon):
    def run(megabytes):
        return fetch(
            daemon, "/api/shell", {"command": f"head -c {megabytes}M huge.png | tr '\\0' x"}
        )

    for _ in range(2):
        whole = run(5)
        assert whole.headers["Transfer-Encoding"] == "chunked"
        assert whole.json["stdout"] == whole.json["output"] == "x" * 5 * 2**20
    cut = run(9).json
    assert (cut["exit_code"], "limits.held_total" in cut["stderr"]) == (1, True)


def test_the_api_has_no_budget_unless_asked(daemon):
    def lines(command):
        return fetch(daemon, "/api/shell", {"command": command}).json["stdout"].count("\n")

    assert lines("seq 30000") == 30000
    assert 0 < lines("OPENLORE_BUDGET=1000 seq 30000") < 300


@pytest.mark.parametrize(
    "body",
    [b"", b"{", b"[]", {}, {"command": 1}, {"command": " "}, {"command": "echo \ud800"}],
)
def test_the_api_names_bad_input(daemon, body):
    response = fetch(daemon, "/api/shell", body)
    assert (response.status, list(response.json)) == (400, ["error"])


@pytest.mark.parametrize("chunked", [False, True])
def test_an_oversized_body_is_refused(daemon, chunked):
    def post(path):
        data = b" " * 2**21
        return fetch(daemon, path, iter([data]) if chunked else data)

    api, mcp = post("/api/shell"), post("/mcp")
    assert (api.status, mcp.status, mcp.json["error"]["code"]) == (413, 413, -32600)
    assert "limits.http_body" in api.json["error"]


def test_mcp_statuses(daemon):
    assert fetch(daemon, "/mcp", PING).json["result"] == {}
    assert fetch(daemon, "/mcp", {"jsonrpc": "2.0", "method": "notifications/x"}).status == 202
    assert fetch(daemon, "/mcp", b"{").json["error"]["code"] == -32700
    assert fetch(daemon, "/mcp", PING, headers={"MCP-Protocol-Version": "1"}).status == 400
    get = fetch(daemon, "/mcp")
    assert (get.status, get.headers["Allow"]) == (405, "POST")


@pytest.mark.parametrize(("path", "body"), [("/", None), *CONTENT_ROUTES])
def test_foreign_origins_hosts_and_bad_tokens_are_refused(daemon, path, body):
    for origin in ("https://example.org", "null", "http://127.0.0.1:1"):
        assert fetch(daemon, path, body, headers={"Origin": origin}).status == 403
    assert fetch(daemon, path, body, headers={"Host": "example.org"}).status == 403
    assert fetch(daemon, path, body, headers={"Host": "a; b"}).status == 400
    own = fetch(daemon, path, body, headers={"Origin": daemon.url})
    assert own.status == (404 if "missing" in path else 200)
    assert "Access-Control-Allow-Origin" not in own.headers
    if path != "/":
        assert fetch(daemon, path, body, headers={"Authorization": "Bearer no"}).status == 401


def test_with_keyless_off_nothing_is_served_to_an_anonymous_caller(proxied):
    for path, body in CONTENT_ROUTES:
        response = fetch(proxied, path.replace("/mcp", "/v1/agents"), body)
        assert response.status == (404 if path.startswith("/api") else 401), path
    assert fetch(proxied, "/lore/").headers["WWW-Authenticate"].startswith("Bearer")
    assert fetch(proxied, "/mcp", PING).status == 404


def test_behind_a_proxy_the_front_page_names_the_public_address(proxied):
    headers = {"Host": "docs.example.org", "Origin": "https://docs.example.org"}
    page = fetch(proxied, "/", headers=headers).text
    assert "<pre>ssh docs.example.org</pre>" in page
    assert "<pre>docs.example.org ssh-ed25519 " in page
    assert "openlore connect https://docs.example.org/v1/agents" in page
    for file in (".mcp.json", ".codex/config.toml", ".vscode/mcp.json", ".gemini/settings.json"):
        setup = re.search(rf"<code>{file}</code></summary>\s*<pre>(.*?)</pre>", page, re.S)[1]
        assert "https://docs.example.org/v1/agents" in setup
        assert "OPENLORE_TOKEN" in setup or "input:" in setup


@pytest.mark.parametrize(
    "path",
    [
        "site/.env.txt",
        "site/tool.py",
        "../../etc/passwd",
        "..%2f..%2fetc/passwd",
        "a%00",
        "../dev/null",
    ],
)
@pytest.mark.parametrize("query", ["", "?raw=1"])
def test_what_is_outside_the_view_is_missing(daemon, docs, path, query):
    response = fetch(daemon, f"/lore/docs/{path}{query}")
    assert response.status == 404
    assert str(docs) not in response.text


def test_every_link_of_llms_txt_and_of_the_listings_opens(daemon):
    listed = fetch(daemon, "/llms.txt").text
    assert "[The tour]" in listed
    assert "env.txt?" not in listed.partition("## /docs/site\n")[2]
    links = set(re.findall(rf"\({daemon.url}(\S+)\)", listed))
    for folder in ("site", "hostile", "notes", "data"):
        links |= set(
            re.findall(r'href="(/lore/[^"]*)"', fetch(daemon, f"/lore/docs/{folder}/").text)
        )
    assert len(links) > 60
    for link in links:
        response = fetch(daemon, link)
        assert (response.status, response.headers["X-Injected"]) == (200, None), link


def test_a_page_offers_its_markdown_and_a_text_form_its_bytes(daemon, docs):
    page = fetch(daemon, "/lore/docs/site/tour.md?markdown=1")
    assert page.text == (docs / "site/tour.md").read_text()
    form = fetch(daemon, "/lore/docs/site/links.html.md?raw=1").text
    assert (
        form == fetch(daemon, "/lore/docs/site/links.html?markdown=1").text == "[tour](tour.md)\n"
    )


def test_a_page_is_never_older_than_its_file_or_its_includes(daemon, docs):
    (docs / "fresh").mkdir()
    (docs / "fresh/b.md").write_text('--8<-- "a.md"\n')
    for word in ("apple", "melon"):
        (docs / "fresh/a.md").write_text(word)
        assert word in fetch(daemon, "/lore/docs/fresh/a.md").text
        assert word in fetch(daemon, "/lore/docs/fresh/b.md").text
    (docs / "fresh/c.md").write_text("# Newcomer\n[a](a.md)")
    assert fetch(daemon, "/lore/docs/fresh/a.md").text.count(">Newcomer<") == 2


def test_the_tree_follows_a_mkdocs_file_that_is_not_served(daemon):
    assert "Starting out" in fetch(daemon, "/tree?folder=/docs/guides").text
    assert fetch(daemon, "/lore/mkdocs.yml").status == 404


def test_a_search_in_a_missing_folder_says_so(daemon):
    assert "there is no folder /docs/nope" in fetch(daemon, "/search?q=auth&in=docs/nope/").text


def test_downloads(daemon, docs):
    data = (docs / "site/big.txt").read_bytes()
    url = "/lore/docs/site/big.txt?download=1"
    whole = fetch(daemon, url)
    assert whole.body == data
    assert whole.headers["Content-Disposition"].startswith('attachment; filename="big.txt"')
    assert fetch(daemon, url, method="HEAD").headers["Content-Length"] == str(len(data))
    assert fetch(daemon, url, headers={"Range": "bytes=3-20"}).body == data[3:21]
    assert fetch(daemon, url, headers={"Range": "bytes=-4"}).body == data[-4:]
    assert fetch(daemon, url, headers={"Range": f"bytes={len(data)}-"}).status == 416


def test_a_sandbox_prefix_reaches_only_its_folder(daemon):
    page = fetch(daemon, "/lore/docs/site/app/index.html").text
    prefix = re.search(r'src="(/sandbox/[^/]+/)index.html"', page)[1]
    assert fetch(daemon, prefix + "data.json", headers={"Origin": "null"}).status == 200
    for outside in ("../tour.md", "..%2ftour.md", "%2e%2e/tour.md", "/docs/README.md"):
        assert fetch(daemon, prefix + outside).status == 404
    forged = prefix[:20] + ("A" if prefix[20] != "A" else "B") + prefix[21:]
    assert fetch(daemon, forged + "data.json").status == 403


def test_a_sandbox_prefix_stops_at_its_own_docset(tmp_path):
    (tmp_path / "docs/hr").mkdir(parents=True)
    for name in ("index.html", "a.md", "hr/pay.md", "hr/index.html"):
        (tmp_path / "docs" / name).write_text(name)
    (tmp_path / "docs/link.md").symlink_to("hr/pay.md")
    (tmp_path / "docs/link.html").symlink_to("hr/index.html")
    policy = {
        "docsets": {"public": {"paths": ["/docs"]}, "hr": {"paths": ["/docs/hr"]}},
        "default": {"public": "ro", "hr": "ro"},
    }
    (tmp_path / "lore.json").write_text(json.dumps(policy))
    with Daemon(tmp_path, tmp_path / "docs", config="auth_file: lore.json") as daemon:

        def statuses(page, *names):
            prefix = re.search(r'src="(/sandbox/[^/]+/)', fetch(daemon, page).text)[1]
            return [fetch(daemon, prefix + name).status for name in names]

        outside = ("hr/pay.md", "hr", "hr/", "link.md", "link.html.md")
        assert statuses("/lore/docs/index.html", "a.md", *outside) == [200] + [404] * 5
        assert statuses("/lore/docs/hr/index.html", "pay.md") == [200]


def open_sessions(daemon, door):
    with urlopen(daemon.metrics_url) as response:
        found = re.search(rf'openlore_sessions{{door="{door}"}} (\d+)', response.read().decode())
    return int(found[1]) if found else 0


def send(daemon, start, body=""):
    client = socket.create_connection(("127.0.0.1", daemon.http_port), timeout=30)
    head = f"{start} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(body)}"
    client.sendall(f"{head}\r\n\r\n{body}".encode())
    return client


def test_hanging_up_stops_the_command(daemon):
    with send(daemon, "POST /api/shell", '{"command": "sleep 29"}'):
        wait_until(lambda: open_sessions(daemon, "api") == 1)
    wait_until(lambda: open_sessions(daemon, "api") == 0, seconds=20)
    assert "Traceback" not in daemon.log


@pytest.mark.parametrize("leaves", [False, True])
def test_a_download_waits_for_its_client_but_not_for_ever(daemon, leaves):
    with send(daemon, "GET /lore/docs/huge.png?raw=1") as client:
        assert client.recv(12) == b"HTTP/1.1 200"
        assert open_sessions(daemon, "web") == 1
        if leaves:
            client.close()
        wait_until(lambda: open_sessions(daemon, "web") == 0)
    assert "Traceback" not in daemon.log


def test_connections_are_limited(proxied):
    with contextlib.ExitStack() as stack:
        for _ in range(9):
            last = stack.enter_context(socket.create_connection(("127.0.0.1", proxied.http_port)))
        assert b"limits.connections" in last.recv(1000)
    wait_until(lambda: fetch(proxied, "/healthz").status == 200)


def test_a_token_opens_its_own_view_and_revoking_it_ends_sandbox_grants(docs, tmp_path):
    policy = {
        "docsets": {"api": {"paths": ["/docs/api"]}, "site": {"paths": ["/docs/site"]}},
        "default": {"api": "ro"},
        "identities": [{"name": "ada", "docsets": {"site": "ro", "api": "ro"}}],
    }
    (tmp_path / "lore.json").write_text(json.dumps(policy))

    def tokens(*words):
        return subprocess.check_output([*OPENLORE, "token", *words], cwd=tmp_path, text=True)

    with Daemon(tmp_path, docs, config="auth_file: lore.json") as daemon:
        token = json.loads(tokens("create", "--identity", "ada", "--json"))
        ada = {"Authorization": f"Bearer {token['token']}"}
        for path, body in [
            ("/llms.txt", None),
            ("/tree?q=.md", None),
            ("/lore/docs/site/", None),
            ("/api/shell", {"command": "find /"}),
        ]:
            assert "tour.md" in fetch(daemon, path, body, headers=ada).text
            assert "tour.md" not in fetch(daemon, path, body).text
        suggest = "/search?q=tour&suggest=1"
        wait_until(lambda: "tour.md" in fetch(daemon, suggest, headers=ada).text, seconds=90)
        assert "tour.md" not in fetch(daemon, suggest).text
        # The cache keeps pages apart by view, with their trees and backlinks.
        assert "The tour" in fetch(daemon, "/lore/docs/api/auth.md", headers=ada).text
        assert "tour" not in fetch(daemon, "/lore/docs/api/auth.md").text
        page = fetch(daemon, "/lore/docs/site/app/index.html", headers=ada).text
        frame = re.search(r'src="(/sandbox/[^"]+)"', page)[1]
        assert fetch(daemon, frame).status == 200
        tokens("revoke", token["id"])
        assert fetch(daemon, frame).status == 403
        assert fetch(daemon, "/lore/", headers=ada).status == 401
