"""`openlore connect`, against a real server and with the official MCP client."""

import asyncio
import json
import os
import sys
import tomllib
from pathlib import Path

import pytest

from mcp import Client, StdioServerParameters
from openlore.base.coding_agents import client_setups
from openlore.cli.agents import json_edits
from support.daemon import Daemon
from support.knowledge import http_service
from support.team import write_tree
from support.workspace import run_cli

THEIRS = {
    ".mcp.json": '{\n  "mcpServers": {\n    "other": {"command": "x"}\n  }\n}\n',
    "CLAUDE.md": "# Ours\n",
    "AGENTS.md": "Be brief.\r\n",
    ".codex/config.toml": '# Ours\nmodel = "x"\n',
    ".cursor/rules/a.mdc": "A rule.\n",
    ".vscode/mcp.json": '\ufeff{\n\t// Ours\n\t"servers": {\n\t\t"other": {},\n\t},\n}\n',
    ".gemini/settings.json": '{"theme": "dark"}',
}


@pytest.fixture(scope="module")
def daemon(tmp_path_factory):
    home = tmp_path_factory.mktemp("connect")
    write_tree(home, {"docs/keys.md": "# Heading\n\nRotate a key with max_retries.\n"})
    with Daemon(home, home / "docs") as daemon:
        yield daemon


@pytest.fixture
def repository(tmp_path, monkeypatch):
    """No coding agent is on its machine."""
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent))
    monkeypatch.delenv("OPENLORE_TOKEN", raising=False)
    (tmp_path / "repository/.git").mkdir(parents=True)
    return tmp_path / "repository"


def tree(root):
    return {str(x.relative_to(root)): x.is_file() and x.read_bytes() for x in root.rglob("*")}


def entries(root):
    def servers(name, key="mcpServers"):
        return json_edits.parse((root / name).read_text("utf-8-sig"))[key]["openlore"]

    return [
        servers(".mcp.json"),
        tomllib.loads((root / ".codex/config.toml").read_text())["mcp_servers"]["openlore"],
        servers(".cursor/mcp.json"),
        servers(".vscode/mcp.json", "servers"),
        servers(".gemini/settings.json"),
    ]


def test_every_agent_is_connected_and_removal_restores_each_byte(repository, daemon):
    write_tree(repository, THEIRS)
    before, url = tree(repository), f"{daemon.url}/mcp"
    preview = run_cli(repository, "connect", daemon.url, "--dry-run")
    assert f'+url = "{url}"' in preview.out and tree(repository) == before
    said = run_cli(repository / ".cursor", "connect", daemon.url.removeprefix("http://"))
    assert (said.status, said.err, "with the tools shell" in said.out) == (0, "", True)
    http = {"type": "http", "url": url}
    assert entries(repository) == [http, {"url": url}, {"url": url}, http, {"httpUrl": url}]
    after = tree(repository)
    assert b"// Ours" in after[".vscode/mcp.json"] and b"\n@AGENTS.md\n" in after["CLAUDE.md"]
    assert b"MCP server `openlore`" in after["AGENTS.md"] and b"`openlore`" in after["GEMINI.md"]
    for folder in (".claude", ".agents"):
        assert after[f"{folder}/skills/openlore-docs/SKILL.md"].startswith(
            b"---\nname: openlore-docs\n"
        )
    assert "up to date" in run_cli(repository, "connect").out and tree(repository) == after
    assert run_cli(repository, "connect", "--remove").status == 0
    assert tree(repository) == before


def test_a_folder_is_served_by_the_entry_as_written_and_the_skills_commands_work(repository):
    write_tree(repository, {"docs/keys.md": "# Heading\n\nRotate a key with max_retries.\n"})
    said = run_cli(repository, "connect", "--agent", "all")
    assert (said.status, "with the tools shell" in said.out) == (0, True)
    claude, _, cursor, *_ = entries(repository)
    assert cursor["args"] == ["mcp", "${workspaceFolder}/docs"]
    skill = (repository / ".claude/skills/openlore-docs/SKILL.md").read_text()
    commands = [row.split("`")[1] for row in skill.splitlines() if row.endswith("` |")]

    async def run():
        async with Client(
            StdioServerParameters(**claude, cwd=repository, env=dict(os.environ))
        ) as client:
            for command in commands:
                arguments = {"command": command.replace("PATH", "/docs/keys.md")}
                result = await client.call_tool("shell", arguments)
                assert result.structured_content["exit_code"] == 0, command

    assert len(commands) == 6
    asyncio.run(run())


def test_only_the_agents_in_use_are_set_up(repository):
    write_tree(repository, {".cursorrules": "x"})
    for _ in range(2):
        assert "Connecting Cursor to" in run_cli(repository, "connect", "--no-check").out
    assert not (repository / ".mcp.json").exists()
    assert "not one of claude" in run_cli(repository, "connect", "--agent", "emacs").err


def test_removing_one_agent_keeps_what_another_reads(repository):
    run_cli(repository, "connect", "--no-check", "--agent", "Claude Code,codex", "--agent=cursor")
    run_cli(repository, "connect", "--remove", "--agent", "cursor", "--agent", "claude")
    assert sorted(name for name, content in tree(repository).items() if content) == [
        ".agents/skills/openlore-docs/SKILL.md",
        ".codex/config.toml",
        "AGENTS.md",
    ]


def test_instructions_go_once_into_a_linked_file_and_into_an_override(repository):
    write_tree(repository, {"AGENTS.md": "Ours.\n", "AGENTS.override.md": "Mine.\n"})
    (repository / "CLAUDE.md").symlink_to("AGENTS.md")
    run_cli(repository, "connect", "--no-check")
    for name in ("CLAUDE.md", "AGENTS.override.md"):
        text = (repository / name).read_text()
        assert (text.count("## Documentation"), "@AGENTS.md" in text) == (1, False)
    assert (repository / "CLAUDE.md").is_symlink()


def guarded(challenge):
    def answer(request):
        if request.headers.get("Authorization") != "Bearer s3cr3t-value":
            return 401, {}, {"WWW-Authenticate": challenge}
        return 200, {"result": {"tools": [{"name": "shell"}]}}

    return http_service(answer)


def test_a_token_is_named_by_its_variable_and_never_written(repository):
    env = {"OPENLORE_TOKEN": "s3cr3t-value"}
    with guarded("Bearer") as server:
        said = run_cli(repository, "connect", server.url, "--agent=all", env=env)
        assert "with the tools shell" in said.out
        server.requests.clear()
        assert "needs a token" in run_cli(repository, "connect", env=env).out
        assert not any("Authorization" in each.headers for each in server.requests)
        wrong = run_cli(repository, "connect", server.url, env={"OPENLORE_TOKEN": "no"})
        assert (wrong.status, "does not accept the token" in wrong.err) == (1, True)
    assert not any(b"s3cr3t" in content for content in tree(repository).values() if content)
    named = [
        x.get("headers", {}).get("Authorization") or x["bearer_token_env_var"]
        for x in entries(repository)
    ]
    plain, prefixed = "Bearer ${OPENLORE_TOKEN}", "Bearer ${env:OPENLORE_TOKEN}"
    assert named == [plain, "OPENLORE_TOKEN", prefixed, prefixed, plain]
    for _, name, snippet in client_setups(f"{server.url}/mcp", needs_token=True):
        assert (repository / name).read_text() == snippet


def test_a_repeat_keeps_the_token_variable_and_gives_it_to_further_agents(repository):
    with guarded("Bearer") as server:
        run_cli(repository, "connect", server.url, "--agent=codex", "--token-env", "DOCS_TOKEN")
        run_cli(repository, "connect", server.url, "--agent=all")
    assert all("DOCS_TOKEN" in str(entry) for entry in entries(repository))


def test_a_server_with_oauth_gets_no_header(repository):
    with guarded('Bearer resource_metadata="/x"') as server:
        assert "ask you to sign in" in run_cli(repository, "connect", server.url).out
    assert "headers" not in (repository / ".mcp.json").read_text()


def test_the_users_additions_stay_but_a_token_does_not_follow_to_another_server(repository):
    entry = {"url": "http://localhost:1/mcp", "headers": {"Authorization": "Bearer s3cr3t-value"}}
    write_tree(repository, {".mcp.json": json.dumps({"mcpServers": {"openlore": entry}})})
    assert "s3cr3t" not in run_cli(repository, "connect", "--no-check", "--dry-run").out
    run_cli(repository, "connect", "--no-check")
    assert "s3cr3t" in (repository / ".mcp.json").read_text()
    run_cli(repository, "connect", "localhost:2", "--no-check")
    assert "s3cr3t" not in (repository / ".mcp.json").read_text()


def test_a_failed_check_is_an_error_and_replaces_no_entry(repository, daemon):
    run_cli(repository, "connect", daemon.url)
    before = tree(repository)
    said = run_cli(repository, "connect", f"{daemon.url}/wrong")
    assert (said.status, "MCP endpoint" in said.err, tree(repository)) == (1, True, before)


@pytest.mark.parametrize(
    ("files", "words", "message"),
    [
        ({".cursor/mcp.json": '{\n"a" 1}'}, [], ".cursor/mcp.json:2: not valid JSON"),
        ({".vscode/mcp.json": '{"servers": []}'}, [], '"servers" must be an object'),
        ({".codex/config.toml": "a ="}, [], "config.toml: not valid TOML"),
        ({".claude/skills/openlore-docs/SKILL.md": "Mine."}, [], "somebody else's skill"),
        ({"AGENTS.md": "<!-- openlore connect openlore: begin -->"}, [], "add or remove one"),
        ({}, ["http://ada:hunter2@localhost:1"], "--token-env"),
        ({}, ["http://localhost:1/mcp?token=hunter2"], "--token-env"),
        ({}, ["--token-env", "dssh_hunter2"], "a variable's name"),
        ({}, ["./absent"], "neither a folder nor a URL"),
        ({}, ["ssh://localhost:2222"], "http(s) address"),
    ],
)
def test_bad_input_is_named_and_nothing_is_written(repository, files, words, message):
    write_tree(repository, files)
    before = tree(repository)
    said = run_cli(repository, "connect", "--no-check", "--agent=all", *words)
    assert (said.status, tree(repository)) == (1, before)
    assert message in said.err and "hunter2" not in said.err
