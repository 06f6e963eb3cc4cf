"""What `lore init` puts into each coding agent's files, and `lore uninstall` takes out."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from openlore.base.coding_agents import (
    AGENTS,
    CLAUDE_CODE,
    CODEX,
    CURSOR,
    GEMINI_CLI,
    VS_CODE,
    CodingAgent,
    McpServer,
)
from openlore.cli.agents import instructions
from openlore.cli.agents.mcp_entries import read_entry, remove_entry, write_entry
from openlore.cli.agents.project_files import ProjectFiles

# A bare name: the files are committed, and a path would hold on this machine alone.
SERVER = McpServer("lore", command=("lore", "mcp-server"))

_LABEL = "knowledge"
_INSTRUCTIONS = """\
## Team knowledge

The MCP server `lore` remembers what this team has learned. Call `query_knowledge` before you \
investigate a problem or choose a convention. When you learn something that the code does not \
show, call `store_knowledge`. Never store a secret.
"""


class HookFile(NamedTuple):
    """Where an agent's hooks are listed, and its event for each of ours."""

    path: str
    events: dict[str, str]
    #: Whether an event lists groups, each with its own list `hooks`.
    is_grouped: bool = True


_USUAL_EVENTS = {"recall": "UserPromptSubmit", "nudge": "PostToolUse", "capture": "SessionEnd"}
HOOK_FILES = {
    CLAUDE_CODE: HookFile(".claude/settings.json", _USUAL_EVENTS),
    CODEX: HookFile(".codex/hooks.json", _USUAL_EVENTS),
    CURSOR: HookFile(
        ".cursor/hooks.json",
        {"recall": "beforeSubmitPrompt", "nudge": "postToolUse", "capture": "sessionEnd"},
        is_grouped=False,
    ),
    # VS Code has no event for the end of a session.
    VS_CODE: HookFile(
        ".github/hooks/lore.json",
        {"recall": "UserPromptSubmit", "nudge": "PostToolUse"},
        is_grouped=False,
    ),
    GEMINI_CLI: HookFile(
        ".gemini/settings.json",
        {"recall": "BeforeAgent", "nudge": "AfterTool", "capture": "SessionEnd"},
    ),
}


class _FoundHook(NamedTuple):
    name: str
    #: Its place in the file: `hooks`, the event, an index, and in a group `hooks` and an index.
    path: list[str | int]


def install(files: ProjectFiles, agents: Sequence[CodingAgent]) -> None:
    """Add the MCP server and the hooks. Entries that start `lore` in another way are kept."""
    for agent in agents:
        if read_entry(files, agent, SERVER.name) is None:
            # Cursor does not start a server in the project's folder.
            write_entry(files, agent, SERVER._replace(folder=".") if agent == CURSOR else SERVER)
        _add_hooks(files, agent)
    # Claude Code shows the server's own instructions, and recalls at each prompt.
    others = [agent for agent in agents if agent != CLAUDE_CODE]
    instructions.add_instructions(files, others, _LABEL, _INSTRUCTIONS)


def uninstall(files: ProjectFiles, agents: Sequence[CodingAgent]) -> None:
    for agent in agents:
        remove_entry(files, agent, SERVER.name)
        file = HOOK_FILES[agent]
        for hook in reversed(found := list(_our_hooks(files, file))):
            _remove_hook(files, file, hook)
        if found and files.json(file.path) == {"version": 1}:
            files.remove_json(file.path, ["version"])
    staying = [agent for agent in installed_agents(files) if agent != CLAUDE_CODE]
    instructions.remove_instructions(files, _LABEL, staying)


def installed_agents(files: ProjectFiles) -> list[CodingAgent]:
    return [agent for agent in AGENTS if read_entry(files, agent, SERVER.name) is not None]


def missing_hooks(files: ProjectFiles, agent: CodingAgent) -> list[str]:
    """The names of our hooks that the agent would not run."""
    file = HOOK_FILES[agent]
    working = {hook.name for hook in _our_hooks(files, file) if _works(file, hook)}
    return [name for name in file.events if name not in working]


def _add_hooks(files: ProjectFiles, agent: CodingAgent) -> None:
    file = HOOK_FILES[agent]
    for hook in reversed(list(_our_hooks(files, file))):
        # Early Lore left out the inner list, and captured on Stop, which follows every turn.
        is_misplaced = hook.path[1] == "Stop" or hook.path[1] == file.events.get(hook.name)
        if is_misplaced and not _works(file, hook):
            _remove_hook(files, file, hook)
    if agent == CURSOR and "version" not in files.json(file.path):
        files.put_json(file.path, ["version"], 1)
    for name in missing_hooks(files, agent):
        command = f"lore hook {name}" + ("" if agent == CLAUDE_CODE else f" --agent {agent.name}")
        item: object = (
            {"command": command} if agent == CURSOR else {"type": "command", "command": command}
        )
        if file.is_grouped:
            item = {"matcher": "", "hooks": [item]} if agent == CLAUDE_CODE else {"hooks": [item]}
        listed = files.json(file.path, "hooks", file.events[name], kind=list)
        files.put_json(file.path, ["hooks", file.events[name], len(listed)], item)


def _works(file: HookFile, hook: _FoundHook) -> bool:
    is_in_group = len(hook.path) > 3
    return hook.path[1] == file.events.get(hook.name) and is_in_group == file.is_grouped


def _remove_hook(files: ProjectFiles, file: HookFile, hook: _FoundHook) -> None:
    """Remove a hook, with its group if it is the last one there."""
    group = files.json(file.path, "hooks")[hook.path[1]][hook.path[2]]
    is_alone = len(hook.path) == 3 or len(group["hooks"]) == 1
    files.remove_json(file.path, hook.path[:3] if is_alone else hook.path)


def _our_hooks(files: ProjectFiles, file: HookFile) -> Iterator[_FoundHook]:
    for event, listed in files.json(file.path, "hooks").items():
        for index, item in enumerate(listed if isinstance(listed, list) else ()):
            inner = item.get("hooks") if isinstance(item, dict) else None
            if name := _hook_run_by(item):
                yield _FoundHook(name, ["hooks", event, index])
                continue
            for number, hook in enumerate(inner if isinstance(inner, list) else ()):
                if name := _hook_run_by(hook):
                    yield _FoundHook(name, ["hooks", event, index, "hooks", number])


def _hook_run_by(item: object) -> str | None:
    command = str(item.get("command")) if isinstance(item, dict) else ""
    found = re.search(
        r"\b(?:lore|openlore[ .]knowledge)[\"']? +hook +(recall|nudge|capture)\b", command
    )
    return found[1] if found else None
