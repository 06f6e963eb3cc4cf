from urllib.parse import quote

from openlore.commands.context import Context, Failure
from openlore.commands.declare import command
from openlore.commands.options import UsageError
from openlore.vfs.text import encode


@command("lore url", "Print the address at which a person can read a file or folder.", "PATH...")
def url(context: Context) -> None:
    if not context.operands:
        raise UsageError("name a file or a folder")
    site = context.host.facts.web_url
    if site is None:
        raise Failure("this server has no HTTP port")
    for word in context.operands:
        try:
            node = context.view.lookup(context.path(word))
        except OSError as error:
            context.error(word, error)
            continue
        if context.view.is_scratch(node.path) or (node.mount and not node.mount.listed):
            context.error(f"{word}: only this session sees it; write it to a docset first")
        else:
            path = node.path.rstrip("/") + "/" * node.is_directory
            context.print(f"{site}/lore{quote(encode(path))}")
