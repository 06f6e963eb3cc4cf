"""Writes workspace guidance into a file that may hold somebody's own text."""

from pathlib import Path

from openlore.cli.agents import instructions, markdown_blocks
from openlore.cli.agents.project_files import ProjectFiles
from openlore.commands.workspace._guidance import Guidance


def install(path: Path, guidance: Guidance, append: bool, force: bool) -> list[str]:
    """Add the guidance or renew it in place. Returns the names of the files that changed.

    An existing CLAUDE.md beside AGENTS.md is made to import it. Raises `ConfigError`.
    """

    def merged(text: str) -> str:
        if not text.strip() or (force and not append):
            return guidance.text
        if not append and not markdown_blocks.has_block(text, guidance.kind):
            raise ValueError("it holds other text; add to it with --append, or use --force")
        return markdown_blocks.with_block(text, guidance.kind, guidance.body)

    if path.is_char_device() or path.is_fifo():
        path.write_text(guidance.text, encoding="utf-8")
        return [path.name]
    files = ProjectFiles(path.parent)
    files.edit(path.name, merged)
    if path.name == instructions.SHARED_FILE:
        instructions.import_into_claude(files, create=False)
    return [change.name for change in files.save()]
