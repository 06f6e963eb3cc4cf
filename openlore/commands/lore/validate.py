"""`lore validate`: checks a folder as a bundle in the Open Knowledge Format."""

import posixpath
from collections.abc import Iterator
from urllib.parse import unquote

from openlore.commands.context import Context, Failure
from openlore.commands.declare import command
from openlore.commands.lore._docsets import CallerDocsets
from openlore.commands.options import UsageError
from openlore.documents.conventions import okf
from openlore.documents.conventions.findings import Finding, error, utf8_text, warning
from openlore.documents.formats import parse_text
from openlore.documents.model import Document
from openlore.vfs.errors import describe
from openlore.vfs.path import VirtualPath
from openlore.vfs.source import Kind, below


@command(
    "lore validate",
    "Check a folder as an Open Knowledge Format (OKF) bundle, with its links.",
    "[DIRECTORY]",
    details="Each Markdown file needs YAML front matter with a `type`; index.md and log.md have "
    "rules of their own. In a link, / is the top of DIRECTORY (by default the current one). "
    "Each finding is a line PATH:LINE:COLUMN: error|warning [RULE] message, and any error gives "
    "status 1.",
)
def validate(context: Context) -> int:
    if context.operands[1:]:
        raise UsageError(f"extra operand '{context.operands[1]}'")
    word = context.operands[0] if context.operands else "."
    try:
        bundle = _Bundle(context, context.path(word))
    except OSError as cause:
        raise Failure(f"{word}: {describe(cause)}") from None
    findings = sorted(bundle.findings())
    for path, each in findings:
        where = f"{path}:{each.line}:{each.column}"
        context.print(f"{where}: {each.severity} [{each.rule}] {each.message}")
    errors = sum(each.severity == "error" for _, each in findings)
    context.print(f"{_counted(errors, 'error')}, {_counted(len(findings) - errors, 'warning')}")
    return 1 if errors else 0


class _Bundle:
    def __init__(self, context: Context, path: str) -> None:
        self._view = context.view
        self._docsets = CallerDocsets(context)
        self._top = self._view.lookup(f"{path}/" if path else path)
        self._is_by_alias = self._docsets.is_alias(posixpath.normpath(path))
        index = self._top.child(okf.INDEX)
        self._version = okf.declared_version(_content(index) if index.isfile() else b"")

    def findings(self) -> Iterator[tuple[str, Finding]]:
        """Each finding, with its file's path from the top."""
        for file in self._top.walk():
            patterns = self._docsets.okf_patterns(file) or okf.DEFAULT_PATTERNS
            if file.kind is not Kind.FILE or file.original:
                continue
            if okf.applies_to(file.name, patterns) and not self._docsets.is_part_of_skill(file):
                path = below(file.path, self._top.path) or ""
                yield from ((path, finding) for finding in self._check(file, path))

    def _check(self, file: VirtualPath, path: str) -> Iterator[Finding]:
        try:
            data = _content(file)
        except OSError as cause:
            yield error("openlore/unreadable", describe(cause))
            return
        is_reserved = file.name in (okf.INDEX, okf.LOG)
        if problem := okf.concept_problem(file.name, data):
            yield error("okf/utf8" if is_reserved else "okf/concept", problem)
        if (text := utf8_text(data)) is None:
            return
        document = parse_text(file.path, text)
        if file.name == okf.INDEX:
            yield from okf.check_index(document, is_top=path == okf.INDEX)
        elif file.name == okf.LOG:
            yield from okf.check_log(document)
        elif not problem:
            yield from okf.check_optional_fields(document.front_matter, self._version)
        yield from self._check_links(document, path)

    def _check_links(self, document: Document, path: str) -> Iterator[Finding]:
        for link in document.links:
            written = unquote(link.target.partition("#")[0].partition("?")[0])
            if link.kind != "url" or link.is_external or not written:
                continue
            line = max(link.line, 1)
            at = line, _column(document.lines[line - 1], link.target, written)
            folder = "" if written.startswith("/") else posixpath.dirname(path)
            inner = posixpath.normpath(posixpath.join(folder, written.lstrip("/")))
            target = posixpath.normpath(posixpath.join(self._top.path, inner))
            if inner.partition("/")[0] == "..":
                yield error("openlore/link-outside-bundle", f"{written} leaves the bundle", *at)
            elif not self._view.exists(target):
                yield error("openlore/broken-link", f"nothing is at {written}", *at)
            elif self._is_by_alias:
                message = f"{written} is linked from an alias; validate the real path too"
                yield warning("openlore/alias-referrer", message, *at)
            elif self._docsets.is_alias(target):
                message = f"{written} leads through an alias, which other copies will lack"
                yield warning("openlore/alias-target", message, *at)


def _content(file: VirtualPath) -> bytes:
    with file.open() as reader:
        return reader.read_all()


def _column(line: str, *spellings: str) -> int:
    """Where a link's target stands in its line."""
    starts = (line.find(lead + each) for lead in ("](", "](<", "") for each in spellings)
    start = next((each for each in starts if each >= 0), 0)
    return start + 1 + (2 if line.startswith("](", start) else 0)


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"
