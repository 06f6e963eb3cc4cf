from urllib.parse import quote

from openlore.base.text import encode
from openlore.commands.context import Context, Failure
from openlore.commands.declare import command
from openlore.commands.options import UsageError


@command("lore url", "Print the address at which a person can read a file or folder.", "PATH...")
def url(context: Context) -> None:
    if not context.operands:
        raise UsageError("name a file or a folder")
    for word in context.operands:
        print_url(context, word)


def reader_url(context: Context) -> str:
    facts = context.host.facts
    if facts.web_url is None:
        raise Failure("this server has no HTTP port, so its files have no address")
    return facts.extra.get("viewer_url") or f"{facts.web_url}/lore"


def print_url(context: Context, word: str) -> None:
    reader = reader_url(context)
    try:
        node = context.view.lookup(context.path(word))
    except OSError as error:
        context.error(word, error)
        return
    if context.view.is_scratch(node.path) or node.path.startswith("/dev/"):
        context.error(f"{word}: only this session sees it; write it to a docset first")
    else:
        context.print(reader + quote(encode(node.path.rstrip("/") + "/" * node.is_directory)))
