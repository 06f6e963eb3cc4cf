import posixpath
from urllib.parse import quote

from openlore.base.text import encode
from openlore.commands.context import Context, Failure
from openlore.commands.declare import command
from openlore.commands.options import UsageError
from openlore.vfs.errors import describe
from openlore.vfs.source import below
from openlore.vfs.writing import Action, Edit


@command(
    "publish",
    "Put standard input in a docset's inbox. Alone, list your inboxes.",
    "DOCSET PATH\n/DOCSET/PATH",
    needs="write",
)
def publish(context: Context) -> int:
    docsets = context.host.facts.extra.get("docsets", ())
    inboxes = {each["name"]: each["inbox"] for each in docsets if each["inbox"] and each["writes"]}
    if not context.operands:
        return _list(context, inboxes)
    name, _, path = "/".join(context.operands).lstrip("/").partition("/")
    if len(context.operands) > 2 or not path.strip("/"):
        raise UsageError("name a docset and a path inside its inbox")
    if name not in inboxes:
        raise Failure(f"{name}: you have no inbox of this name; publish alone lists yours")
    target = posixpath.normpath(f"{inboxes[name]}/{path}".replace("//", "/"))
    if not below(target, inboxes[name]):
        raise Failure(f"{path}: read-only filesystem: it lies outside the inbox")
    content = _read_input(context)
    try:
        notice = context.view.submit(Edit(Action.PUBLISH, target, content))
    except OSError as error:
        raise Failure(f"{target}: {describe(error)}") from None
    if notice:
        context.print(f"publish: {target} {notice}")
        return 0
    context.print(f"Published {target} ({len(content)} bytes)")
    if viewer := context.host.facts.extra.get("viewer_url"):
        context.print(viewer + quote(encode(target)))
    return 0


def _list(context: Context, inboxes: dict[str, str]) -> int:
    context.print(publish.help())
    if not inboxes:
        raise Failure("none of the docsets that you may write has an inbox")
    context.print("Writable paths:")
    for name in inboxes:
        context.print(f"  /{name}/")
    return 0


def _read_input(context: Context) -> bytes:
    content = bytearray()
    for chunk in context.stdin.chunks():
        content += chunk
        if len(content) > context.limits.file_size:
            raise context.limits.exceeded("file_size")
    return bytes(content)
