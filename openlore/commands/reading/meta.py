"""`lore meta`: the metadata of documents, as JSON."""

from typing import Any

from openlore.commands.context import Context
from openlore.commands.declare import command
from openlore.commands.lore._conventions import is_valid_skill, okf_field
from openlore.commands.lore._docsets import CallerDocsets
from openlore.commands.options import Option, UsageError
from openlore.commands.reading._common import files_named, print_json
from openlore.documents.front_matter import BadFrontMatter
from openlore.vfs.documents import load_front_matter
from openlore.vfs.path import VirtualPath


@command(
    "lore meta",
    "Print the front matter of documents, as a line of JSON each.",
    "[OPTION]... [PATH]...",
    [Option("--filter=KIND", "`skills`: only the valid SKILL.md files of skill collections")],
    details="Each object holds `path` and the document's fields: its YAML or TOML front matter, or "
    "the title and description of an HTML, PDF or Office file. `okf` tells whether a file is "
    "valid, where its docset asks for the Open Knowledge Format. A directory (by default the "
    "current one) stands for the files below it; files without any field are left out.",
)
def meta(context: Context) -> None:
    if (kind := context.options.value("filter")) not in (None, "skills"):
        raise UsageError(f"--filter takes skills, not '{kind}'")
    docsets = CallerDocsets(context)
    for file in files_named(context, context.operands or ["."]):
        try:
            if kind and not is_valid_skill(docsets, file):
                continue
            fields = _fields(file, okf_field(docsets, file))
        except OSError as error:
            context.error(file.path, error)
        except BadFrontMatter as error:
            context.error(f"{file.path}: {error}")
        else:
            if fields:
                fields.pop("path", None)
                print_json(context, {"path": file.path, **fields})


def _fields(file: VirtualPath, okf: dict[str, Any]) -> dict[str, Any]:
    front_matter = load_front_matter(file)
    # `okf` already says what is wrong with a block that does not parse.
    return okf if okf and front_matter.problem else front_matter.as_json() | okf
