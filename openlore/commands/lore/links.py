"""`lore links`."""

import json
import posixpath
from collections.abc import Iterator
from urllib.parse import unquote

from openlore.base.text import printable
from openlore.commands.context import Context, Failure
from openlore.commands.declare import command
from openlore.commands.options import Option
from openlore.vfs.errors import describe
from openlore.vfs.links import FoundLink, LinkFinder, leads_into
from openlore.vfs.path import VirtualPath
from openlore.vfs.source import below

#: Where no documents are, when the whole tree is searched.
_GENERATED = ("/tmp", "/dev", "/requests", "/jobs")


@command(
    "lore links",
    "List the links of the documents at or below a path, and where they lead.",
    "[OPTION]... [PATH]...",
    [
        Option("--broken", "only links to a missing file or anchor; the status is 1 if any is"),
        Option("--to=PATH", "only links to this file or into this folder, which may be gone"),
        Option("--json", "one JSON object for each link"),
    ],
    details="Without PATH it covers all that you can read. External links are never checked.",
)
def links(context: Context) -> int:
    options = context.options
    finder = LinkFinder(
        context.view, lambda path, error: context.warn(f"{path}: {describe(error)}")
    )
    found = finder.links(_files(context))
    if (word := options.value("to")) is not None:
        try:
            path = context.view.resolve(context.path(word))[0]
        except OSError as error:
            raise Failure(f"{word}: {describe(error)}") from None
        found = (link for link in found if leads_into(link, path) or _once_led_to(link, path))
    count = 0
    for link in (link for link in found if link.problem or not options.has("broken")):
        context.print(_as_json(link) if options.has("json") else _as_line(link))
        count += 1
    return context.status or int(bool(count) and options.has("broken"))


def _files(context: Context) -> Iterator[VirtualPath]:
    if not context.operands:
        yield from context.view.lookup("/").walk(lambda folder: folder.path not in _GENERATED)
    for word in context.operands:
        try:
            top = context.view.lookup(context.path(word))
        except OSError as error:
            context.error(word, error)
            continue
        yield from top.walk()


def _once_led_to(link: FoundLink, path: str) -> bool:
    """Whether a link to a missing file names `path`, with or without its extension."""
    if link.target or not link.problem or below(link.document, path) is not None:
        return False
    written = unquote(link.text.partition("#")[0].partition("?")[0])
    stem = posixpath.splitext(path)[0]
    if link.link.kind == "wiki" or written.startswith("/"):
        return stem.casefold().endswith("/" + posixpath.splitext(written.strip("/"))[0].casefold())
    named = posixpath.normpath(posixpath.join(posixpath.dirname(link.document), written))
    return below(named, path) is not None or named.removesuffix(".html") == stem


def _as_line(link: FoundLink) -> str:
    target = f" -> {link.target}{'#' * bool(link.anchor)}{link.anchor}" if link.target else ""
    problem = f" ({link.problem})" if link.problem else ""
    return printable(f"{link.document}:{link.line}: {link.text}{target}{problem}")


def _as_json(link: FoundLink) -> str:
    place = {"path": link.document, "line": link.line, "link": link.text}
    return json.dumps(
        {**place, "target": link.target, "anchor": link.anchor or None, "problem": link.problem}
    )
