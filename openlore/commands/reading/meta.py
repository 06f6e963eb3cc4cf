"""`lore meta`: the metadata of documents, as JSON."""

from openlore.commands.context import Context
from openlore.commands.declare import command
from openlore.commands.reading._common import files_named, print_json
from openlore.documents.front_matter import BadFrontMatter
from openlore.vfs.documents import load_front_matter


@command(
    "lore meta",
    "Print the front matter of documents, as a line of JSON each.",
    "[PATH]...",
    details="Each object holds `path` and the document's fields: its YAML or TOML front matter, or "
    "the title and description of an HTML, PDF or Office file. A directory (by default the "
    "current one) stands for the files below it; files without any are left out.",
)
def meta(context: Context) -> None:
    for file in files_named(context, context.operands or ["."]):
        try:
            fields = load_front_matter(file).as_json()
        except OSError as error:
            context.error(file.path, error)
        except BadFrontMatter as error:
            context.error(f"{file.path}: {error}")
        else:
            if fields:
                fields.pop("path", None)
                print_json(context, {"path": file.path, **fields})
