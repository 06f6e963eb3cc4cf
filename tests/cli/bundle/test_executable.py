"""A bundle, used as its recipient would: in an empty folder, with an empty environment."""

import asyncio
import json
import os
import re
import subprocess
import zipfile
from pathlib import Path

import pytest

from mcp import Client, StdioServerParameters
from openlore.base.version import VERSION
from openlore.cli.bundle import extension
from support.action import COMMIT
from support.commands import DOCS
from support.daemon import Daemon
from support.http import fetch
from support.programs import require

needs_pyinstaller = [pytest.mark.bundle, pytest.mark.timeout(900)]


@pytest.fixture(scope="module")
def daemon(executable, tmp_path_factory):
    home = tmp_path_factory.mktemp("recipient")
    # Its one variable keeps the test out of the user's cache folder.
    env = {"XDG_CACHE_HOME": str(home / "cache")}
    with Daemon(home, None, launcher=executable.command, env=env) as running:
        yield running
    assert "Traceback" not in running.log


def output(daemon, command, **login):
    done = daemon.ssh(command, **login)
    assert (done.returncode, done.stderr) == (0, b""), daemon.log
    return done.stdout.decode()


def files_in(folder):
    paths = (path for path in folder.rglob("*") if path.is_file() and not path.is_symlink())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def over_mcp(server, command):
    async def call():
        async with Client(server) as client:
            tools = [tool.name for tool in (await client.list_tools()).tools]
            return tools, (await client.call_tool("shell", {"command": command})).structured_content

    tools, result = asyncio.run(call())
    assert (tools, result["stderr"]) == (["shell", "list_commands", "search", "fetch"], "")
    return result["stdout"]


def test_the_shell_is_whole(daemon):
    assert output(daemon, "pwd; cat start.md") == "/docs\n" + (DOCS / "README.md").read_text()
    assert output(daemon, "stat -c %Y README.md; ls -d empty") == "1000000000\nempty\n"
    assert output(daemon, """echo '[1,2]' | jq add | awk '{print $1 * 2}' | sed s/6/é/""") == "é\n"
    assert output(daemon, "TZ=Asia/Tokyo date -d @0 +%H; deploy") == "09\nShip on Tuesdays.\n"
    assert "_MEI" not in output(daemon, "jq -n env")


def test_both_indexes_are_ready_without_a_build(daemon):
    assert "api/webhooks.md" in output(daemon, "search 'webhook signature'")
    assert "api/webhooks.md" in output(daemon, "grep -rli webhook")
    assert "ready" in output(daemon, "lore status")
    shelves = (daemon.home / "cache/openlore/indexes").glob("*/root")
    assert not any("trees" in shelf.read_text() for shelf in shelves)
    # Only an index can still answer for a file that has been emptied behind the server's back.
    unpacked = Path(re.search(r"/docs +from (.*)", daemon.log)[1], "api/webhooks.md")
    original = unpacked.read_bytes()
    try:
        unpacked.write_bytes(b"")
        assert "api/webhooks.md" in output(daemon, "grep -rli webhook")
    finally:
        unpacked.write_bytes(original)


def test_the_other_protocols(daemon):
    assert daemon.sftp("get /docs/dot.png", user="guest").returncode == 0
    assert (daemon.home / "dot.png").read_bytes() == bytes(range(256))
    assert over_mcp(f"{daemon.url}/mcp", "ls api/auth.md") == "api/auth.md\n"
    page = fetch(daemon, "/lore/docs/api/auth.md")
    assert page.status == 200 and "<h1" in page.text
    assert fetch(daemon, re.search(r'"(/static/reader.css[^"]*)', page.text)[1]).status == 200
    assert "Permission is hereby granted" in fetch(daemon, "/legal/licenses/Twisted").text


def test_grants_hold_also_through_a_link(daemon, project):
    assert (
        daemon.ssh("cat pay.md staff/pay.md; grep -r quinces; search quinces").stdout.count(b"paid")
        == 0
    )
    seen = output(daemon, "cat pay.md staff/job.py", keys=[project.key])
    assert "quinces" in seen and "admitted by the docset" in seen


def test_nobody_can_write(daemon, project):
    done = daemon.ssh("echo x > new.md", keys=[project.key])
    assert done.returncode == 1 and b"ead-only" in done.stderr


@pytest.mark.parametrize("flag", ["--readonly=false", "--workspaces", "--config=writable.yml"])
def test_it_cannot_be_made_writable(executable, tmp_path, flag):
    (tmp_path / "writable.yml").write_text("readonly: false")
    done = executable.run(flag, "--port=0", "--http-port=0", cwd=tmp_path)
    assert done.returncode == 1 and "can never be made writable" in done.stderr


def test_a_named_config_adds_to_the_bundled_one(executable, tmp_path):
    (tmp_path / "openlore.yml").write_text("mount: /manual\nlimits: {command_time: 5s}")
    call = {"name": "shell", "arguments": {"command": "pwd; deploy; f() { f; }; f"}}
    line = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call})
    unnamed = executable.run("mcp", cwd=tmp_path, input=line)
    assert r'"/docs\nShip' in unnamed.stdout and "only if --config names it" in unnamed.stderr
    named = executable.run("mcp", "-c", "openlore.yml", cwd=tmp_path, input=line)
    result = json.loads(named.stdout)["result"]["structuredContent"]
    assert result["stdout"] == "/manual\nShip on Tuesdays.\n" and "50" in result["stderr"]
    assert os.listdir(tmp_path) == ["openlore.yml"]


def test_export_returns_the_same_bytes(executable, project, tmp_path):
    done = executable.run("export", "-o", "out", cwd=tmp_path)
    exported, source = files_in(tmp_path / "out"), files_in(project.root / "docs")
    assert done.stdout.splitlines()[-1] == f"Exported {len(exported)} files to out"
    assert "out/api/auth.md" in done.stdout.splitlines()
    assert exported.items() <= source.items()
    assert {"dot.png", "staff/job.py", "i18n/fr/démarrage.md"} <= exported.keys()
    assert not {"lore.json", "deploy-notes.txt"} & exported.keys()
    assert not any(b"HUSH" in content for content in exported.values())
    assert os.readlink(tmp_path / "out/pay.md") == "staff/pay.md"
    assert not os.path.lexists(tmp_path / "out/outside.md")

    (tmp_path / "out/README.md").write_text("mine")
    refused = executable.run("export", "-o", "out", cwd=tmp_path)
    assert refused.returncode == 1 and "README.md exists and differs" in refused.stderr
    assert (tmp_path / "out/README.md").read_text() == "mine"
    assert executable.run("export", "--force", "-o", "out", cwd=tmp_path).returncode == 0
    assert files_in(tmp_path / "out") == exported


def test_the_build_says_what_it_left_out(executable, tmp_path):
    for words in (
        "deploy-notes.txt: it holds a private key",
        "oidc.client_secret",
        "Indexing /docs",
    ):
        assert words in executable.said
    assert executable.run("version", cwd=tmp_path).stdout == f"openlore {VERSION} (docs {COMMIT})\n"


class TestBuilt:
    pytestmark = needs_pyinstaller

    def test_size(self, built):
        assert os.path.getsize(built.command[0]) < 80e6

    def test_every_subcommand_loads(self, built, tmp_path):
        done = built.run("--help", cwd=tmp_path)
        assert done.returncode == 0 and "export" in done.stdout, done.stderr

    def test_notices_name_what_is_inside(self, built, tmp_path):
        with Daemon(tmp_path, None, launcher=built.command) as daemon:
            notices = fetch(daemon, "/legal/THIRD_PARTY_NOTICES.md").text
        names = set(re.findall(r"^## (\S+)", notices, re.M))
        assert {"Python", "pyinstaller", "comrak", "jq"} <= names and "pytest" not in names

    @pytest.mark.parametrize("own_docs", [True, False])
    def test_the_extension_is_valid_and_serves(self, built, tmp_path, own_docs):
        (tmp_path / "other").mkdir()
        (tmp_path / "other/zoo.md").write_text("# Zoo\n\nThe okapi sleeps.\n")
        flags = [] if own_docs else ["--docs-dir", "other"]
        assert built.run("mcpb", *flags, cwd=tmp_path).returncode == 0
        unpacked = tmp_path / "unpacked"
        mcpb("unpack", tmp_path / "openlore.mcpb", unpacked)
        mcpb("validate", unpacked / "manifest.json")
        with zipfile.ZipFile(tmp_path / "openlore.mcpb") as archive:
            assert archive.getinfo("server/openlore").external_attr >> 16 & 0o777 == 0o755
        text = (unpacked / "manifest.json").read_text().replace("${__dirname}", str(unpacked))
        server = StdioServerParameters(
            **json.loads(text)["server"]["mcp_config"],
            env={"PATH": "", "XDG_CACHE_HOME": str(tmp_path / "cache")},
            cwd="/",
        )
        waiting = "until lore status | grep -q ready; do sleep 0.2; done"
        found = over_mcp(server, f"{waiting}; search 'okapi quinces'")
        assert ("staff/pay.md" in found, "zoo.md" in found) == (own_docs, not own_docs)

    def test_a_manifest_that_asks_for_a_folder_is_valid(self, tmp_path):
        values = extension.manifest("a", "b", {"name": "c"}, "v2.0.1", [extension.ASKED_DOCS])
        (tmp_path / "manifest.json").write_text(json.dumps(values))
        mcpb("validate", tmp_path / "manifest.json")
        assert values["user_config"]["docs_directory"]["required"]
        assert values["version"] == "2.0.1"


def mcpb(*words):
    done = subprocess.run([require("mcpb"), *words], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
