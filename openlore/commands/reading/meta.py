from openlore.commands.context import Context
from openlore.commands.declare import command
from openlore.commands.reading._common import files_named, print_json
from openlore.documents.front_matter import MAX_SIZE, BadFrontMatter, FrontMatter
from openlore.documents.text import read_text


@command(
    "lore meta",
    "Print the front matter of documents, as a line of JSON each.",
    "[PATH]...",
    details="Each object holds `path` and the document's fields. A directory (by default the "
    "current one) stands for the files below it; files without front matter are left out.",
)
def meta(context: Context) -> None:
    for node in files_named(context, context.operands or ["."]):
        try:
            text, _ = read_text(node, MAX_SIZE)
            fields = FrontMatter.of(text or "").as_json()
        except OSError as error:
            context.error(node.path, error)
        except BadFrontMatter as error:
            context.error(f"{node.path}: {error}")
        else:
            if fields:
                fields.pop("path", None)
                print_json(context, {"path": node.path, **fields})
