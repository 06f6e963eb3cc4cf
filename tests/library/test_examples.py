"""Each script in examples/, run as its docstring says."""

import asyncio
import os
import subprocess
import sys
from pathlib import Path

from mcp import Client, StdioServerParameters
from support.commands import DOCS
from support.daemon import Daemon, wait_until
from support.http import fetch

EXAMPLES = Path(__file__).parents[2] / "examples"


def example(name, home):
    daemon = Daemon(home, None)
    daemon.command = [
        sys.executable,
        EXAMPLES / name,
        DOCS,
        f"{daemon.port}",
        f"{daemon.http_port}",
    ]
    return daemon


def test_serve(tmp_path):
    with example("serve.py", tmp_path) as daemon:
        assert daemon.ssh("ls data").stdout == b"owners.txt\nqueues.txt\n"
        assert fetch(daemon, "/lore/docs/README.md").status == 200
        assert daemon.stop() == 0
    assert daemon.log.splitlines() == [
        "connected: anonymous from 127.0.0.1 by ssh",
        "connected: anonymous from 127.0.0.1 by web",
    ]


def test_twisted_service(tmp_path):
    with example("twisted_service.py", tmp_path) as daemon:
        first = int(daemon.ssh("cat /status/clock.txt").stdout)
        wait_until(lambda: int(fetch(daemon, "/lore/status/clock.txt?raw=1").text) > first)


def test_extend(tmp_path):
    with example("extend.py", tmp_path) as daemon:
        assert daemon.ssh("seq 600 | reading-time --fast").stdout == b"1.5 -\n"
        assert daemon.ssh("grep -r slow /tickets").stdout == b"/tickets/102.md:# Export is slow\n"
        assert daemon.ssh("cat /tickets/9.md").returncode == 1
        assert "Login fails" in fetch(daemon, "/lore/tickets/101.md").text
        assert "\n  reading-time\n" in fetch(daemon, "/api/commands").json["output"]


def test_mcp_server():
    async def ask():
        arguments = [str(EXAMPLES / "mcp_server.py"), str(DOCS)]
        server = StdioServerParameters(command=sys.executable, args=arguments, env=dict(os.environ))
        async with Client(server) as client:
            assert client.server_info.name == "Company Knowledge Base"
            assert client.instructions == "Use grep and cat to explore the docs."
            result = await client.call_tool("shell", {"command": "ls data"})
            assert result.content[0].text == "owners.txt\nqueues.txt\n"

    asyncio.run(ask())


def test_plain_shell():
    printed = subprocess.check_output(
        [sys.executable, EXAMPLES / "plain_shell.py", DOCS], text=True
    )
    assert printed == f"{len(list(DOCS.rglob('*.md')))} Markdown files\n"
