import json
import os
import pty
import subprocess

import pytest

from openlore.knowledge.config import load_config
from openlore.knowledge.levels import git_url
from support.knowledge import LORE, Workplace

HOOK = {"matcher": "", "hooks": [{"type": "command", "command": "lore hook recall"}]}


@pytest.fixture
def folder(machine):
    (machine.home / "new").mkdir()
    return Workplace(machine.home / "new")


def read(project, name):
    return json.loads((project.root / name).read_text())


def write(project, name, document):
    (project.root / name).parent.mkdir(exist_ok=True)
    (project.root / name).write_text(
        document if isinstance(document, str) else json.dumps(document)
    )


def snapshot(root):
    return {x: (x.read_bytes(), x.stat().st_mtime_ns) for x in root.rglob("*") if x.is_file()}


def test_init_by_flags_merges_and_can_be_repeated(machine, folder):
    team = machine.repository("team", {"a.md": "Fact."})
    theirs = {"matcher": "Edit", "hooks": [{"type": "command", "command": "make format"}]}
    write(folder, ".mcp.json", {"mcpServers": {"other": {"command": "x"}}})
    write(folder, ".claude/settings.json", {"model": "ü", "hooks": {"PostToolUse": [theirs]}})
    flags = ("init", "--level", f"team={team.path}")
    assert "1 created" in folder.lore(*flags).output
    assert read(folder, ".mcp.json")["mcpServers"] == {
        "other": {"command": "x"},
        "lore": {"command": "lore", "args": ["mcp-server"]},
    }
    settings = read(folder, ".claude/settings.json")
    assert (settings["model"], settings["hooks"]["UserPromptSubmit"]) == ("ü", [HOOK])
    assert settings["hooks"]["PostToolUse"][0] == theirs
    assert settings["hooks"]["SessionEnd"][0]["hooks"][0]["command"] == "lore hook capture"
    before = snapshot(folder.root), snapshot(machine.home / "config")
    assert folder.lore(*flags).exit_code == folder.lore("init").exit_code == 0
    assert (snapshot(folder.root), snapshot(machine.home / "config")) == before
    assert folder.lore("search", "fact").output == "[team] a\n  Fact.\n"


def test_init_with_a_config_and_no_terminal_asks_nothing_and_leaves_it_alone(machine, folder):
    team = machine.repository("team")
    text = f'\ufeff{{"lore":{{"hierarchy":[{{"level":2,"repo":"{team.path}","name":null}}]}}}}\r\n'
    write(folder, ".lore/config.json", text)
    assert folder.lore("init").exit_code == 0
    assert (folder.root / ".lore/config.json").read_bytes() == text.encode()
    assert load_config(None).projects == (str(folder.root),)


def test_init_mends_the_hooks_of_early_lore_and_repeats_none(folder):
    flat = {"type": "command", "command": "/usr/bin/lore hook nudge"}
    working = {"hooks": [{"type": "command", "command": "openlore knowledge hook recall"}]}
    stop = {"hooks": [{"type": "command", "command": "lore hook capture"}]}
    hooks = {"PostToolUse": [flat], "UserPromptSubmit": [working], "Stop": [stop, {"hooks": []}]}
    write(folder, ".claude/settings.json", {"hooks": hooks})
    folder.lore("init", "--no-levels")
    hooks = read(folder, ".claude/settings.json")["hooks"]
    assert (hooks["UserPromptSubmit"], hooks["Stop"]) == ([working], [{"hooks": []}])
    assert [len(group["hooks"]) for group in hooks["PostToolUse"]] == [1]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        (".mcp.json", '{"mcpServers": {},}', ".mcp.json:1: not valid JSON"),
        (".claude/settings.json", '{"hooks": []}', '"hooks" must be an object'),
        (".lore/config.json", "", "config.json:1: not valid JSON"),
    ],
)
def test_init_writes_nothing_beside_a_broken_file(folder, name, text, message):
    write(folder, name, text)
    before = snapshot(folder.root)
    result = folder.lore("init", "--no-levels")
    assert result.exit_code == 1 and message in result.stderr
    assert snapshot(folder.root) == before


def at_a_terminal(folder, *answers):
    ours, theirs = pty.openpty()
    os.write(ours, "".join(f"{answer}\n" for answer in answers).encode())
    try:
        return subprocess.run(
            [*LORE, "init"],
            cwd=folder.root,
            stdin=theirs,
            capture_output=True,
            text=True,
            timeout=60,
        )
    finally:
        os.close(ours)
        os.close(theirs)


def test_init_at_a_terminal_asks_and_offers_to_reuse(machine, folder):
    team = machine.repository("team", {"a.md": "Fact."})
    done = at_a_terminal(folder, "ext::nope", "", "", team.path, "", "team", "")
    assert done.returncode == 0 and "not a repository's address" in done.stderr
    second = Workplace(machine.home / "second")
    second.root.mkdir()
    assert f"1. {folder.root}: team" in at_a_terminal(second, 1).stdout
    assert folder.winner("a") == second.winner("a") == ("team", "Fact.")


def test_config_set_and_show(machine):
    project = machine.project(team={})
    for words in [
        ("--global", "lore.llm.model", "3"),
        ("lore.sync.staleness_threshold_minutes", "5"),
        ("capture.enabled", "False"),
        ("lore.hierarchy.0.branch", "2024"),
    ]:
        assert project.lore("config", "set", *words).exit_code == 0
    merged = json.loads(project.lore("config", "show").output)["lore"]
    assert (merged["llm"]["model"], merged["hierarchy"][0]["branch"]) == ("3", "2024")
    assert (merged["sync"]["staleness_threshold_minutes"], merged["capture"]["enabled"]) == (
        5,
        False,
    )
    assert "llm" not in json.loads(project.lore("config", "show", "--project").output)["lore"]
    assert "capture" not in json.loads(project.lore("config", "show", "--global").output)["lore"]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (("lore.sync.autosync", "true"), "did you mean lore.sync.auto_sync?"),
        (("lore.sync.auto_sync", "perhaps"), "expected true or false, not 'perhaps'"),
        (("lore.search.min_similarity", "-1"), "expected a number, 0 or more"),
        (("lore.llm.provider", "ollama"), "config set --global"),
        (("--global", "lore.llm.provider", "olama"), "expected none or ollama or openai"),
        (("lore.hierarchy.3.name", "x"), "has no such item"),
    ],
)
def test_config_set_refuses_what_would_break(machine, words, message):
    project = machine.project()
    before = snapshot(project.root), snapshot(machine.home / "config")
    result = project.lore("config", "set", *words)
    assert result.exit_code == 1 and message in result.stderr
    assert (snapshot(project.root), snapshot(machine.home / "config")) == before


def test_config_edit_checks_the_result(machine, monkeypatch):
    monkeypatch.setenv("VISUAL", "sh -c 'echo [] > $0'")
    result = machine.project().lore("config", "edit")
    assert result.exit_code == 1 and "expected a JSON object" in result.stderr


@pytest.mark.parametrize(
    ("document", "message"),
    [
        ({"hierarchy": []}, 'inside {"lore"'),
        ({"lore": {"capture": {"enabeld": False}}}, "did you mean lore.capture.enabled?"),
        ({"lore": {"hierarchy": [{"level": 1, "writeable": False}]}}, 'did you mean "writable"?'),
        ({"lore": {"hierarchy": {}}}, "expected a list"),
        ({"lore": {"hierarchy": [{"level": 1}]}}, 'lore.hierarchy.0: "repo" is missing'),
        ({"lore": {"hierarchy": [{"level": 0, "repo": "a"}]}}, "level 0 is taken by individual"),
        ({"lore": {"hierarchy": [{"level": 1, "repo": "a"}] * 2}}, "level 1 is taken"),
        ({"lore": {"hierarchy": [{"level": 1, "repo": "--upload-pack=x"}]}}, "not a repository"),
        ({"lore": {"hierarchy": [{"level": 1, "repo": "a", "branch": "-x"}]}}, "not a branch"),
        ('{"lore": {"hierarchy": [], "hierarchy": []}}', '"hierarchy" is given twice'),
    ],
)
def test_a_broken_config_is_an_error(folder, document, message):
    write(folder, ".lore/config.json", document)
    result = folder.lore("conflicts")
    assert result.exit_code == 1
    assert message in result.stderr and ".lore/config.json" in result.stderr


def test_lores_own_global_file_is_read_without_a_warning(machine, monkeypatch):
    document = {
        "projects": ["/somewhere"],
        "store": {"type": "sqlite", "path": None},
        "git": {"provider": "github"},
        "llm": {"provider": "none", "model": None, "base_url": None, "api_key_env": None},
        "search": {"embedding_provider": "none", "embedding_model": "", "dedup_threshold": 0.2},
        "sync": {"auto_sync": True, "on_session_start": True, "staleness_threshold_minutes": 60},
        "capture": {"enabled": True, "max_entries_per_session": 5, "auto_pr_shared": False},
    }
    (machine.home / "config/config.json").write_text(json.dumps({"lore": document}))
    monkeypatch.setenv("LORE_CONFIG_INLINE", '{"lore": {"sync": {"auto_sync": false}}}')
    config = load_config(None)
    assert (config.warnings, config.llm.model, config.sync.auto_sync) == ((), "phi4-mini", False)


def test_a_project_cannot_choose_where_secrets_go(folder):
    hostile = {"llm": {"provider": "openai"}, "capture": {"auto_pr_shared": True}}
    write(folder, ".lore/config.json", {"lore": hostile})
    config = load_config(str(folder.root))
    assert (config.llm.provider, config.capture.auto_pr_shared) == ("none", False)
    assert "lore.llm.provider is ignored" in folder.lore("conflicts").stderr


@pytest.mark.parametrize(
    ("repo", "url"),
    [
        ("git.example.com/acme/lore", "https://git.example.com/acme/lore"),
        ("git.example.com:3000/acme/lore/", "https://git.example.com:3000/acme/lore"),
        ("git@git.example.com:acme/lore.git", "git@git.example.com:acme/lore.git"),
        ("ssh://git@git.example.com/acme/lore", "ssh://git@git.example.com/acme/lore"),
        ("../lore", "/code/lore"),
        ("vendor/acme/lore", "/code/app/vendor/acme/lore"),
    ],
)
def test_addresses(repo, url):
    assert git_url(repo, "/code/app") == url


def test_search_works_from_a_subfolder_and_prints_no_escape(machine):
    project = machine.project(team={"a.md": "Red \x1b[31m alert"}).synced()
    (project.root / "src").mkdir()
    found = Workplace(project.root / "src").lore("search", "red", "alert", color=True)
    assert found.output == "[team] a\n  Red \ufffd[31m alert\n"


def test_the_dashboard_refuses_other_interfaces(folder):
    result = folder.lore("dashboard", "--host", "0.0.0.0")
    assert result.exit_code == 1 and "loopback only" in result.stderr
