"""Every coding agent: set-up, hooks in its own form, transcripts, doctor and uninstall."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from openlore.knowledge.hooks import nudge
from openlore.knowledge.hooks.events import HookEvent
from openlore.knowledge.transcript import read_turns
from support.knowledge import Repository, Workplace, git
from support.team import write_tree

THEIRS = {
    "AGENTS.md": "Be brief.\n",
    ".claude/settings.json": json.dumps(
        {"hooks": {"PostToolUse": [{"hooks": [{"command": "x"}]}]}}, indent=2
    ),
    ".codex/config.toml": "# Ours\n",
    ".cursorrules": "A rule.\n",
    ".vscode/mcp.json": '{\n  // Ours\n  "inputs": []\n}\n',
    ".gemini/settings.json": '{"theme": "dark"}',
}


@pytest.fixture
def shop(machine, monkeypatch):
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    shop = Workplace(Repository(machine.home / "shop", THEIRS).path)
    assert shop.lore("init", "--no-levels").exit_code == 0
    shop.store("bug:auth:jwt", "Clock skew expires tokens.")
    return shop


def run_configured(shop, file, event, **fields):
    """Run the command that the agent's file lists for an event, as the agent would."""
    item = json.loads((shop.root / file).read_text())["hooks"][event][-1]
    command = item.get("hooks", [item])[0]["command"]
    given = json.dumps({"hook_event_name": event, **fields})
    return subprocess.check_output(command, shell=True, input=given, text=True, cwd="/")


def test_agents_that_take_context_at_the_prompt(shop):
    fields = {"cwd": str(shop.root), "session_id": "s", "prompt": "why does the jwt expire"}
    context = (
        "<lore-context>\n[individual] bug:auth:jwt: Clock skew expires tokens.\n</lore-context>\n"
    )
    for file in (".claude/settings.json", ".codex/hooks.json"):
        assert run_configured(shop, file, "UserPromptSubmit", **fields) == context
    assert json.loads(run_configured(shop, ".gemini/settings.json", "BeforeAgent", **fields)) == {
        "hookSpecificOutput": {"hookEventName": "BeforeAgent", "additionalContext": context}
    }


def test_cursor_gets_its_entries_once_after_the_next_tool_call(shop):
    fields = {"workspace_roots": [str(shop.root)], "conversation_id": "c", "prompt": "jwt expiry"}
    assert json.loads(
        run_configured(shop, ".cursor/hooks.json", "beforeSubmitPrompt", **fields)
    ) == {"continue": True}
    assert run_configured(shop, ".claude/settings.json", "PostToolUse", **fields) == ""
    first, second = (
        run_configured(shop, ".cursor/hooks.json", "postToolUse", **fields) for _ in "12"
    )
    assert "Clock skew" in json.loads(first)["additional_context"] and second == ""


def test_vs_code_gets_its_entries_after_the_next_tool_call(shop):
    fields = {"cwd": str(shop.root), "sessionId": "v", "prompt": "jwt expiry"}
    run_configured(shop, ".github/hooks/lore.json", "UserPromptSubmit", **fields)
    output = json.loads(run_configured(shop, ".github/hooks/lore.json", "PostToolUse", **fields))
    assert "Clock skew" in output["hookSpecificOutput"]["additionalContext"]


def test_each_of_cursors_chats_has_its_own_count(machine):
    for chat in "ab":
        outputs = [nudge.respond(HookEvent({"conversation_id": chat})) for _ in range(60)]
        assert [n for n, output in enumerate(outputs, 1) if output] == [20, 40, 60]


def test_the_mcp_server_takes_claude_codes_project(shop, machine):
    call = {"name": "get_knowledge", "arguments": {"key": "bug:auth:jwt"}}
    line = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}) + "\n"
    env, elsewhere = (
        os.environ | {"CLAUDE_PROJECT_DIR": str(shop.root)},
        machine.project("blog").root,
    )
    reply = subprocess.check_output(
        ["lore", "mcp-server"], input=line, text=True, env=env, cwd=elsewhere
    )
    assert "Clock skew" in reply


def test_uninstall_restores_every_file_and_keeps_the_entries(shop):
    changed = git(shop.root, "status", "--porcelain", "-uall")
    assert "Team knowledge" in (shop.root / "GEMINI.md").read_text()
    assert "Updated" not in shop.lore("init").output
    assert "Would remove .cursor/hooks.json" in shop.lore("uninstall", "--dry-run").output
    assert git(shop.root, "status", "--porcelain", "-uall") == changed
    assert shop.lore("uninstall").exit_code == 0
    assert git(shop.root, "status", "--porcelain", "-uall") == ""
    assert shop.lore("get", "bug:auth:jwt").output == "Clock skew expires tokens.\n"
    assert json.loads(shop.lore("config", "show").output)["lore"]["projects"] == []


def test_doctor_names_a_fix_for_each_broken_part(shop, machine, model):
    assert shop.lore("doctor").exit_code == 0
    team = machine.repository("team", {"a.md": "---\nlokc: true\n---\nA."})
    shop.lore("config", "add-level", "--repo", str(team.path), "--name", "team")
    shop.lore("config", "add-level", "--repo", str(team.path), "--name", "org", "--branch", "nope")
    shop.sync()
    write_tree(shop.root, {".cursor/hooks.json": "{}"})
    model.use(embed=True, generate=True)
    model.fault = lambda request: (404, {"error": "model not found"})
    gone = machine.project("gone")
    gone.store("k", "Left behind.")
    subprocess.run(["rm", "-r", gone.root], check=True)

    result = shop.lore("doctor", "--json")
    fixes = {
        x["part"]: x["fix"] for x in json.loads(result.stdout)["checks"] if x["status"] != "ok"
    }
    assert result.exit_code == 1 and all(fixes.values())
    assert set(fixes) == {
        "database",
        "level team",
        "level org",
        "embeddings",
        "language model",
        "Cursor",
    }
    for part in ("database", "Cursor"):
        shop.lore(*fixes[part].split("`")[1].split()[1:], "--no-sync")
    assert shop.keys("behind") == ["k"] and "ok      Cursor" in shop.lore("doctor").output


GEMINI = [
    {"type": "user", "content": [{"text": "Why?"}]},
    {"type": "info", "content": "An update is out."},
    {"type": "gemini", "content": "The cache."},
    {"type": "gemini", "content": "The cache.", "toolCalls": []},
]


def codex(role, kind, text):
    content = [{"type": kind, "text": text}]
    return {
        "type": "response_item",
        "payload": {"type": "message", "role": role, "content": content},
    }


@pytest.mark.parametrize(
    "records",
    [
        [
            codex("developer", "input_text", "Rules."),
            codex("user", "input_text", "Why?"),
            codex("assistant", "output_text", "The cache."),
        ],
        [
            {"role": role, "message": {"content": [{"type": "text", "text": text}]}}
            for role, text in (("user", "Why?"), ("assistant", "The cache."))
        ],
        GEMINI,
        {"sessionId": "s", "messages": GEMINI},
    ],
    ids=["codex", "cursor", "gemini", "older gemini"],
)
def test_each_agents_transcript_is_read(tmp_path, records):
    is_lines = isinstance(records, list)
    (tmp_path / "t").write_text(
        "\n".join(map(json.dumps, records)) if is_lines else json.dumps(records, indent=2)
    )
    assert read_turns(str(tmp_path / "t")) == ["user: Why?", "assistant: The cache."]
