"""The command reference: `python -m openlore.commands.reference > docs/commands.md`."""

import sys
from collections.abc import Iterator

from openlore.commands.declare import Command
from openlore.commands.registry import command_groups

_INTRODUCTION = """\
# Commands

Generated from the declarations by `python -m openlore.commands.reference > docs/commands.md`.
In the shell, `help` lists the commands and `COMMAND --help` prints the same text. The language is
that of bash 5.2, with [these differences](differences.md).
"""
#: The folders under each heading. Any other goes under the last.
_SECTIONS = {
    "Files": ("files", "find"),
    "Searching and reading": ("searching", "reading"),
    "Text and data": ("text", "sed", "awk", "jq", "compare", "encoding"),
    "Writing": ("writing", "changing"),
    "The server": ("lore", "skills", "workspace", "signin"),
    "Shell builtins": ("builtins",),
    "Utilities": (),
}
_CONDITIONS = {
    "write": "Only for callers who may write.",
    "spawn": "Only for callers with the `spawn` capability.",
    "workspace": "Only for callers in a workspace.",
    "passkey": "Only on a server where people sign in with passkeys.",
}


def reference() -> str:
    headings = {folder: title for title, folders in _SECTIONS.items() for folder in folders}
    sections: dict[str, list[Command]] = {title: [] for title in _SECTIONS}
    for folder, commands in command_groups().items():
        title = headings.get(folder, "Utilities")
        sections[title] = sorted([*sections[title], *commands], key=lambda each: each.name)
    rows = (f"| {title} | {' '.join(map(_link, each))} |\n" for title, each in sections.items())
    parts = [_INTRODUCTION, "| Kind | Commands |\n|---|---|\n" + "".join(rows)]
    for title, members in sections.items():
        parts.append(f"## {title}\n")
        parts += (part for command in members for part in _entry(command))
    return "\n".join(parts)


def _link(command: Command) -> str:
    return f"[`{command.name}`](#{command.name.replace(' ', '-')})"


def _entry(command: Command) -> Iterator[str]:
    yield f"### {command.name}\n"
    if command.aliases:
        yield "Also " + ", ".join(f"`{alias}`" for alias in command.aliases) + ".\n"
    if command.needs:
        yield _CONDITIONS.get(command.needs, f"Needs `{command.needs}`.") + "\n"
    yield f"```text\n{command.help()}```\n"


if __name__ == "__main__":
    sys.stdout.buffer.write(reference().encode())
