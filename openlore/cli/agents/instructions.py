"""Puts instructions and a skill where each agent looks for them, and takes them out again."""

import re
from collections.abc import Sequence

from openlore.base.coding_agents import AGENTS, CLAUDE_CODE, CODEX, GEMINI_CLI, CodingAgent
from openlore.base.errors import ConfigError
from openlore.cli.agents import markdown_blocks as blocks
from openlore.cli.agents.project_files import ProjectFiles

SHARED_FILE = "AGENTS.md"

_OVERRIDE_FILE = "AGENTS.override.md"
#: Where Claude Code looks, each with the line that imports the shared file from there.
_CLAUDE_FILES = {"CLAUDE.md": "@AGENTS.md", ".claude/CLAUDE.md": "@../AGENTS.md"}
_IMPORT_LABEL = "import"


def add_instructions(
    files: ProjectFiles, agents: Sequence[CodingAgent], label: str, body: str
) -> None:
    """Write `body` as the block `label`, in the file that each agent reads."""
    for agent in agents:
        files.edit(_file_of(files, agent), lambda text: blocks.with_block(text, label, body))
    if CLAUDE_CODE in agents:
        import_into_claude(files, create=True)


def remove_instructions(files: ProjectFiles, label: str, staying: Sequence[CodingAgent]) -> None:
    """Remove the block `label` from every file that none of the `staying` agents reads."""
    needed = [_file_of(files, agent) for agent in staying]
    for name in (*_CLAUDE_FILES, "GEMINI.md", _OVERRIDE_FILE, SHARED_FILE):
        if not any(files.is_same(name, other) for other in needed):
            files.edit(name, lambda text: blocks.without_block(text, label))
    ours = set(blocks.labels_in(files.read(SHARED_FILE)))
    if not ours - (set() if CLAUDE_CODE in staying else {label}):
        for name in _CLAUDE_FILES:
            files.edit(name, lambda text: blocks.without_block(text, _IMPORT_LABEL))


def import_into_claude(files: ProjectFiles, *, create: bool) -> None:
    """Have CLAUDE.md import AGENTS.md, which Claude Code does not read beside it."""
    present = [name for name in _CLAUDE_FILES if files.exists(name)]
    for name in present:
        imports = re.search(r"(?<!\S)@(?:\.\.?/)?AGENTS\.md\b", files.read(name))
        if imports or files.is_same(name, SHARED_FILE):
            return
    if present or create:
        name = present[0] if present else "CLAUDE.md"
        line = _CLAUDE_FILES[name] + "\n"
        # Blank lines keep the import out of the HTML comments, where it would not count.
        files.edit(name, lambda text: blocks.with_block(text, _IMPORT_LABEL, f"\n{line}\n"))


def add_skill(
    files: ProjectFiles, agents: Sequence[CodingAgent], name: str, label: str, head: str, body: str
) -> None:
    """Write the skill `name`: the front matter `head`, and `body` as the block `label`."""
    for path in _skill_files(agents, name):
        text = files.read(path)
        if text and not blocks.labels_in(text):
            raise ConfigError(f"{path} is somebody else's skill; choose another --name")
        files.edit(path, lambda text: blocks.with_block(text or head, label, body))


def remove_skill(
    files: ProjectFiles, name: str, label: str, staying: Sequence[CodingAgent]
) -> None:
    """Remove the block `label` from the skill, and the file if only its front matter is left."""

    def without(text: str) -> str:
        rest = blocks.without_block(text, label)
        return "" if rest != text and re.fullmatch(r"---.*?\n---\s*", rest, re.S) else rest

    needed = _skill_files(staying, name)
    for path in _skill_files(AGENTS, name):
        if not any(files.is_same(path, other) for other in needed):
            files.edit(path, without)


def _skill_files(agents: Sequence[CodingAgent], name: str) -> list[str]:
    return list(dict.fromkeys(f"{agent.skills_folder}/{name}/SKILL.md" for agent in agents))


def _file_of(files: ProjectFiles, agent: CodingAgent) -> str:
    if agent == CODEX and files.exists(_OVERRIDE_FILE):
        return _OVERRIDE_FILE
    if agent == GEMINI_CLI:
        named = files.json(agent.mcp_file, "context").get("fileName") or []
        return SHARED_FILE if SHARED_FILE in named else "GEMINI.md"
    return SHARED_FILE
