"""Tells which links a move has broken."""

import posixpath
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from urllib.parse import quote, unquote

from openlore.base.text import decode, encode, printable
from openlore.commands.context import Context
from openlore.vfs.folder import FolderSource
from openlore.vfs.links import FoundLink, LinkFinder
from openlore.vfs.path import VirtualPath
from openlore.vfs.source import below, join
from openlore.vfs.streams import BufferWriter, NullWriter

#: `mv` reads at most this many documents that name the old path, and as many that it moves.
_MOST_READ = 500
_MOST_SHOWN = 20


class MovedLinks:
    """Create it before the moves, while the links still lead somewhere."""

    def __init__(self, context: Context, words: Sequence[str]) -> None:
        self._context = context
        self._moves: dict[str, str] = {}
        sources = []
        for word in words:
            with suppress(OSError):
                source = context.view.lookup(context.path(word), follow=False)
                if source.host_path and source.mount and source.mount.writable:
                    sources.append(source)
        naming = list(islice(self._documents_naming(sources), _MOST_READ + 1))
        moving = list(islice((each for top in sources for each in top.walk()), _MOST_READ + 1))
        self._is_partial = max(len(naming), len(moving)) > _MOST_READ
        found = LinkFinder(context.view).links(dict.fromkeys(naming + moving), with_names=False)
        self._links = [link for link in found if link.target]

    def moved(self, old: str, new: str) -> None:
        if not self._context.view.is_scratch(old):
            self._moves[old] = new

    def report(self) -> None:
        """List the links that no longer lead to the same file."""
        context, finder = self._context, LinkFinder(self._context.view)
        broken: list[tuple[str, FoundLink, str]] = []
        for link in self._links:
            document, target = self._after(link.document), self._after(link.target or "")
            if (document, target) != (link.document, link.target):
                # The resolver allows for site generators, which may not save a plain link.
                is_lost = finder.follow(document, link.link).target != target or (
                    _as_path(link.document, link) == link.target
                    and _as_path(document, link) != target
                )
                if is_lost and not context.view.is_scratch(document):
                    broken.append((document, link, target))
        if broken:
            context.warn(f"this breaks {len(broken)} link{'s' * (len(broken) > 1)}:")
        for document, link, target in broken[:_MOST_SHOWN]:
            line = printable(f"  {document}:{link.line}: {link.text} (now at {target})")
            context.stderr.write(encode(line + "\n"))
        if len(broken) > _MOST_SHOWN or (self._is_partial and self._moves):
            context.warn("there may be more broken links; lore links --broken lists them all")

    def _after(self, path: str) -> str:
        old = path
        while old and old not in self._moves:
            old = old.rpartition("/")[0]
        return join(self._moves[old], below(path, old) or "") if old else path

    def _documents_naming(self, sources: Sequence[VirtualPath]) -> Iterator[VirtualPath]:
        """The files that hold a name by which a link could lead to a source. grep has an index."""
        context, view = self._context, self._context.view
        names = set()
        for source in sources:
            stem = source.name if source.is_directory else posixpath.splitext(source.name)[0]
            names |= {stem, quote(encode(stem)), stem.replace("-", " ")}
            if stem.lower() in ("index", "readme"):
                names.add(source.parent().name)
        if not names:
            return
        folders = (
            at for at, mount in view.mounts.items() if isinstance(mount.source, FolderSource)
        )
        tops = sorted({"/" + at.split("/")[1] for at in folders})
        patterns = [word for name in sorted(names - {""}) for word in ("-e", name)]
        output = BufferWriter()
        streams = context.streams.replacing({1: output, 2: NullWriter()})
        context.runtime.run_command(["grep", "-rlsiIFZ", *patterns, "--", *tops], streams, None)
        for path in decode(output.value()).split("\0")[:-1]:
            with suppress(OSError):
                yield view.lookup(path)


def _as_path(document: str, link: FoundLink) -> str:
    """The path that a link names from this document, taken literally."""
    written = unquote(link.text.partition("#")[0]) or posixpath.basename(document)
    return posixpath.normpath(posixpath.join(posixpath.dirname(document), written))
