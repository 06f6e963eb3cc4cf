"""The official MCP client, and the conformance suite, against the real server."""

import asyncio
import json
import os
import re
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from urllib.request import urlopen

import pytest

from mcp import Client, StdioServerParameters
from support.commands import DOCS
from support.daemon import OPENLORE, Daemon
from support.http import fetch
from support.programs import missing

# Each of the other scenarios wants prompts, logging, or tools and resources with made-up names.
SCENARIOS = [
    "server-initialize",
    "ping",
    "tools-list",
    "resources-list",
    "server-sse-multiple-streams",
    "dns-rebinding-protection",
]


@pytest.fixture(scope="module")
def daemon(tmp_path_factory):
    with Daemon(tmp_path_factory.mktemp("mcp"), DOCS) as running:
        yield running


def shell_call(command, id=1):
    params = {"name": "shell", "arguments": {"command": command}}
    return {"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": params}


def cancel(id):
    return {"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": id}}


def stdio(messages, *arguments, cwd):
    lines = "".join(json.dumps(message) + "\n" for message in messages)
    command = [*OPENLORE, "mcp", *map(str, arguments)]
    return subprocess.run(command, input=lines, capture_output=True, text=True, cwd=cwd, timeout=25)


async def explore(server, mode):
    async with Client(server, mode=mode) as client:
        assert client.protocol_version == ("2025-11-25" if mode == "legacy" else "2026-07-28")
        if mode != "2026-07-28":
            assert client.server_info.name == "openlore"
            assert "guides/" in client.instructions
            assert len(client.instructions.encode()) <= 2048
            for line in re.search(r"```sh\n(.*?)\n```", client.instructions, re.S)[1].split("\n"):
                taught = (await client.call_tool("shell", {"command": line})).structured_content
                assert taught["stdout"] and not taught["exit_code"], line

        tools = {tool.name: tool for tool in (await client.list_tools()).tools}
        assert list(tools) == ["shell", "list_commands", "search", "fetch"]
        assert tools["shell"].annotations.read_only_hint

        found = await client.call_tool("shell", {"command": "cat /docs/i18n/ja/intro.md"})
        assert found.content[0].text == (DOCS / "i18n/ja/intro.md").read_text()

        failed = await client.call_tool("shell", {"command": "echo a; echo b >&2; cat; exit 3"})
        assert (failed.content[0].text, failed.is_error) == ("a\n\nb\n\nexit code: 3", False)
        assert failed.structured_content == {"stdout": "a\n", "stderr": "b\n", "exit_code": 3}
        assert (await client.call_tool("shell", {"command": ""})).is_error

        listed = (await client.call_tool("list_commands", {})).content[0].text
        assert listed.startswith("Available commands:\n")
        assert "\n  grep\n" in listed

        piped = await client.call_tool("shell", {"command": "wc -l", "stdin": "it's\n$(two)\n"})
        assert piped.content[0].text == "2\n"
        await search_and_fetch(client, tools, server if isinstance(server, str) else None)


async def search_and_fetch(client, tools, url):
    assert tools["search"].annotations.read_only_hint and tools["fetch"].annotations.read_only_hint
    found = await client.call_tool("search", {"query": "webhooks"})
    [block] = found.content
    assert json.loads(block.text) == found.structured_content
    hit = found.structured_content["results"][0]
    document = (await client.call_tool("fetch", {"id": hit["id"]})).structured_content
    text = (DOCS / "api/webhooks.md").read_text()
    assert document["text"] == text
    assert all(document[key] == hit[key] for key in ("id", "title", "url"))
    assert hit["url"].startswith(url.removesuffix("mcp") if url else "file:///")
    with urlopen(hit["url"]) as opened:
        assert hit["title"] in opened.read().decode()
    for bad in ("/docs/nothing.md", "/etc/passwd", "", "/dev/null"):
        assert (await client.call_tool("fetch", {"id": bad})).is_error == bool(bad)

    uris = [str(each.uri) for each in (await client.list_resources()).resources]
    assert "openlore:///docs/guides/Team%20Setup%20Notes.md" in uris
    assert (await client.read_resource("openlore:///docs/api/webhooks.md")).contents[0].text == text
    with pytest.raises(Exception, match="Resource not found"):
        await client.read_resource("openlore:///docs/nothing.md")


@pytest.mark.parametrize("mode", ["auto", "legacy", "2026-07-28"])
def test_over_http(daemon, mode):
    asyncio.run(explore(f"{daemon.url}/mcp", mode))


@pytest.mark.parametrize("mode", ["auto", "legacy", "2026-07-28"])
def test_over_stdio(tmp_path, mode):
    arguments = [*OPENLORE[1:], "mcp", str(DOCS)]
    server = StdioServerParameters(
        command=OPENLORE[0], args=arguments, cwd=tmp_path, env=dict(os.environ)
    )
    asyncio.run(explore(server, mode))
    assert list(tmp_path.iterdir()) == []


def test_the_budget_cuts_final_output_at_a_line_and_says_so(daemon):
    def run(command):
        return fetch(daemon, "/mcp", shell_call(command)).json["result"]["structuredContent"]

    cut = run("seq 100000")
    kept = cut["stdout"].count("\n")
    assert cut["stdout"] == "".join(f"{n}\n" for n in range(1, kept + 1))
    assert 39_000 < len(cut["stdout"]) <= 40 * 1024
    assert "OPENLORE_BUDGET" in cut["stderr"]
    assert run("seq 100000 | tail -1") == {"stdout": "100000\n", "stderr": "", "exit_code": 0}
    assert run("OPENLORE_BUDGET=0 seq 100000")["stdout"].endswith("\n100000\n")


def test_a_notification_cancels_a_call_over_http(daemon):
    params = {"protocolVersion": "2025-11-25"}
    hello = fetch(
        daemon, "/mcp", {"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": params}
    )
    ours = {"Mcp-Session-Id": hello.headers["Mcp-Session-Id"]}
    with ThreadPoolExecutor() as pool:
        cancelled = pool.submit(fetch, daemon, "/mcp", shell_call("sleep 25"), headers=ours)
        spared = pool.submit(fetch, daemon, "/mcp", shell_call("sleep 1; echo done"))
        while not (cancelled.done() and spared.done()):
            fetch(daemon, "/mcp", cancel(1), headers=ours)
            fetch(daemon, "/mcp", cancel(1))
            time.sleep(0.05)
    assert cancelled.result().json["error"]["code"] == -32800
    assert spared.result().json["result"]["content"][0]["text"] == "done\n"


def test_stdio_cancels_filters_and_answers_all_before_it_ends(tmp_path):
    messages = [
        shell_call("sleep 29", id="slow"),
        cancel("slow"),
        shell_call("echo x > /docs/data/new.csv; find /docs -type f"),
    ]
    done = stdio(messages, "--allowed", "*.csv,*.yml", "--ignore", "config", DOCS, cwd=tmp_path)
    [reply] = map(json.loads, done.stdout.splitlines())
    result = reply["result"]["structuredContent"]
    assert result["stdout"] == "/docs/data/plans.csv\n/docs/data/regions.csv\n"
    assert "read-only" in result["stderr"].lower()
    assert done.returncode == 0
    assert done.stderr == "openlore: search: by words alone: search.model is off\n"


@pytest.mark.parametrize("arguments", [[], ["nowhere"]])
def test_stdio_without_docs_says_so(tmp_path, arguments):
    done = stdio([], *arguments, cwd=tmp_path)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (1, "", 1)


@pytest.mark.conformance
@pytest.mark.parametrize("scenario", SCENARIOS)
def test_conformance(daemon, tmp_path, scenario):
    program = os.environ.get("OPENLORE_TEST_CONFORMANCE")
    if not program:
        missing("OPENLORE_TEST_CONFORMANCE does not name the conformance program")
    command = [program, "server", "--url", f"{daemon.url}/mcp", "--scenario", scenario]
    done = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path, timeout=120)
    assert done.returncode == 0, done.stdout + done.stderr
    assert re.search(r"Passed: ([1-9]\d*)/\1, 0 failed", done.stdout), done.stdout


def test_stdio_sends_long_replies_whole_and_one_after_another(tmp_path):
    calls = [shell_call("OPENLORE_BUDGET=0; seq 300000", id=name) for name in "ab"]
    replies = map(json.loads, stdio(calls, DOCS, cwd=tmp_path).stdout.splitlines())
    texts = {each["id"]: each["result"]["content"][0]["text"] for each in replies}
    assert texts == dict.fromkeys("ab", "".join(f"{number}\n" for number in range(1, 300001)))
