"""reStructuredText, with Sphinx's definitions, labels and cross-references.

Sections and links come from a scan of the lines, since docutils is too slow to run on every
indexed file. Only the HTML uses it.
"""

import re
import unicodedata
from collections.abc import Sequence
from functools import cached_property

import attrs

from openlore.documents.admonitions import ADMONITIONS
from openlore.documents.front_matter import FrontMatter
from openlore.documents.model import (
    AnchorSet,
    Document,
    Label,
    Link,
    Resolve,
    Section,
    names_in,
    with_ends,
)
from openlore.documents.text import word_set

DIRECTIVE = re.compile(r"\.\. +(?:\|[^|]+\| +)?([\w.+-]+(?::[\w.+-]+)*) ?::(?:\s+(.*))?$")
OPTION = re.compile(r":([\w -]+):(?:\s+(.*))?$")
ROLE = r":([\w.+-]{1,40}(?::[\w.+-]{1,40})?):`"
#: Directives whose content is code or data, and not reStructuredText.
VERBATIM = word_set(
    """code code-block sourcecode console literalinclude math raw mermaid graphviz digraph graph
    uml doctest testcode testoutput testsetup testcleanup ipython productionlist code-tab
    prompt csv-table jupyter-execute plot"""
)
#: Roles that only style their text.
STYLE_ROLES = word_set(
    """abbr code command dfn emphasis file guilabel kbd literal mailheader makevar manpage math
    menuselection mimetype newsgroup pep pep-reference program regexp rfc rfc-reference samp
    strong sub subscript sup superscript t title title-reference index"""
)
_PYTHON_OBJECTS = word_set(
    """class exception function method classmethod staticmethod abstractmethod attribute property
    data decorator decoratormethod coroutinefunction coroutinemethod awaitablemethod module"""
)
_OBJECTS = _PYTHON_OBJECTS | {"option", "cmdoption", "envvar", "describe", "object", "confval"}
# Any other directive with a name for its argument is taken for a project's own kind of definition.
_NOT_OBJECTS = {*VERBATIM, *ADMONITIONS} | word_set(
    """acks audit-event autosummary availability card centered codeauthor compound container
    contents currentmodule date default-domain default-role deprecated-removed dropdown
    epigraph figure flat-table footer glossary grid grid-item grid-item-card group-tab
    header highlight highlights hlist ifconfig image impl-detail include index kernel-figure
    limited-api-list line-block list-table meta moduleauthor namespace namespace-pop
    namespace-push only parsed-literal program pull-quote replace role rst-class cssclass
    rubric sectionauthor sectnum sidebar tab tab-item tab-set table tabs tabularcolumns
    target-notes title toctree topic unicode versionadded versionchanged versionremoved
    youtube"""
)
_NAME_LIKE = re.compile(
    r"[-\w.$%@*]*\w(?:\s?[(\[<=,].*|(?: [-\w\[\]{}<>.,|=]+){0,2}(?: \[.*)?)(?<!\.)"
)
_ADORNMENTS = frozenset("!\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~")
_TARGET = re.compile(r"\.\. +_(`[^`]+`|(?:[^:\\]|\\.|:(?=\S))+):(?:\s+(\S.*))?$")
_EXPLICIT_TITLE = re.compile(r"(.*?\S)\s*<([^<>]+)>", re.S)
_INLINE = re.compile(rf"``(.{{1,500}}?)``|(?:{ROLE}|(?<![\w`])`)([^`]{{1,500}})`(__?)?", re.S)
_EMPHASIS = re.compile(r"(?<![\w\\])(\*\*?)(?=\S)([^*]+)\1|\\(.)")
_LISTED = re.compile(r"(?:[-*+]|#\.|\d+\.) +")


class RstDocument(Document):
    """A reStructuredText file. Its labels are what Sphinx's roles in other files refer to."""

    format = "rst"

    @cached_property
    def front_matter(self) -> FrontMatter:
        """A YAML block, or else the field list that opens the file."""
        if (block := FrontMatter.of(self.text)).fields:
            return block
        fields = {}
        for line in self.text[:4096].lstrip().split("\n"):
            if not (match := OPTION.match(line)):
                break
            fields[match[1]] = (match[2] or "").strip()
        return FrontMatter(fields={key: value for key, value in fields.items() if value})

    @cached_property
    def sections(self) -> list[Section]:
        return self._scan.sections

    @cached_property
    def anchors(self) -> dict[str, int]:
        return self._scan.footnotes | self._scan.anchors

    @cached_property
    def names(self) -> dict[str, int]:
        found = {x.name: self.anchors[x.anchor] for x in self.labels if x.kind != "ref"}
        return found | {name: s.start_line for s in reversed(self.sections) for name in s.names}

    @cached_property
    def labels(self) -> list[Label]:
        return self._scan.labels

    @cached_property
    def title_definitions(self) -> set[int]:
        """The lines of the definitions that are part of a title's section, and not their own."""
        return self._scan.title_definitions

    @cached_property
    def links(self) -> list[Link]:
        found = list(self._scan.links)
        lines = list(self.lines)
        for start, end in self._scan.verbatim:
            lines[start:end] = [""] * (end - start)
        text, line, position = "\n".join(lines), 1, 0
        for match in _INLINE.finditer(text):
            _, role, content, underscores = match.groups()
            line += text.count("\n", position, match.start())
            position = match.start()
            if role and (link := reference(role, content)[1]):
                found.append(attrs.evolve(link, line=line))
            elif underscores and content.endswith(">") and not content.endswith("_>"):
                found.append(
                    Link("url", "".join(content[content.rfind("<") + 1 : -1].split()), line)
                )
        return sorted(found, key=lambda link: link.line)

    @cached_property
    def _scan(self) -> "_Scanner":
        return _Scanner(self.lines, self.body_start).run()

    def _render(self, title_of: Resolve) -> str:
        from openlore.documents.formats.rst_html import render

        return render(self, title_of)


def reference(role: str, content: str) -> tuple[str, Link | None]:
    """The text that a role shows (empty if the target gives it), and what it refers to."""
    role, content = role.rpartition(":")[2].lower(), " ".join(content.split())
    if role in STYLE_ROLES or content.startswith("!"):
        return content.removeprefix("!"), None
    explicit = _EXPLICIT_TITLE.fullmatch(content)
    title, target = explicit.groups() if explicit else ("", content)
    if role == "doc":
        return title, Link("doc", target)
    if role == "download":
        return title or target, Link("url", target)
    if role in ("ref", "numref"):
        return title, Link("name", target.lower(), role="ref")
    title = title or (target[1:].rpartition(".")[2] if target[:1] == "~" else target.lstrip("."))
    if role in ("meth", "func") and not explicit and not title.endswith(")"):
        title += "()"
    return title, Link("name", target.lstrip("~").removesuffix("()"), role=role)


def plain_text(markup: str) -> str:
    """A title without its inline markup."""

    def shown(match: re.Match[str]) -> str:
        literal, role, content, _ = match.groups()
        if literal:
            return re.sub(r"([*\\])", r"\\\1", literal)
        if role and (title := reference(role, content)[0]):
            return title
        explicit = _EXPLICIT_TITLE.fullmatch(content)
        return explicit[1] if explicit else content

    text = _INLINE.sub(shown, markup) if "`" in markup else markup
    return " ".join(_EMPHASIS.sub(lambda match: match[2] or match[3].strip(), text).split())


def rst_slug(text: str) -> str:
    """The anchor that Sphinx gives a title or label, but that other scripts are kept."""
    text = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text.lower()))
    return re.sub(r"[\W_]+", "-", unicodedata.normalize("NFC", text)).strip("-")


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _is_adornment(line: str) -> bool:
    return line[:1] in _ADORNMENTS and not line.strip(line[0]) and line not in ("::", "..")


@attrs.define
class _Mark:
    """A title, a definition or a label. `start` and `end` are indexes of lines, `end` exclusive."""

    #: `title`, `ref`, `term`, or a directive's name.
    kind: str
    text: str
    start: int
    end: int
    level: int = 0
    indent: int = 0
    #: For a definition with indented content, the index after that.
    body_end: int = 0
    names: tuple[str, ...] = ()
    #: The full name of each signature.
    defines: tuple[str, ...] = ()
    #: The index of the first label or definition that was given to it, or else its own.
    lead: int = attrs.Factory(lambda mark: mark.start, takes_self=True)


class _Scanner:
    """Finds the sections, anchors, labels and directives' links of a document."""

    def __init__(self, lines: Sequence[str], start: int) -> None:
        self._lines = lines
        self._start = start
        self._marks: list[_Mark] = []
        self._levels: dict[tuple[str, bool], int] = {}
        self._module = ""
        self._footnotes = 0
        self.footnotes: dict[str, int] = {}
        #: The latest class: its name, and the index where its content ends, or 0 if it has none.
        self._class = ("", 0)
        self.sections: list[Section] = []
        self.anchors: dict[str, int] = {}
        self.labels: list[Label] = []
        self.links: list[Link] = []
        self.title_definitions: set[int] = set()
        #: The ranges of indexes that are code or comments.
        self.verbatim: list[tuple[int, int]] = []

    def run(self) -> "_Scanner":
        lines = self._lines
        free = self._start
        notable = [
            index
            for index, line in enumerate(lines)
            if line and (line[0] in _ADORNMENTS or ".. " in line or line.endswith("::"))
        ]
        for index in notable:
            if index < free:
                continue
            line = lines[index].rstrip()
            if _is_adornment(line):
                free = self._title(index, free) or free
            elif line.lstrip().startswith(".. ") or line == "..":
                free = self._explicit_markup(index, line.lstrip())
            elif line.endswith("::"):
                item = _LISTED.match(line.lstrip())
                free = self._skip(index, _indent(line) + (item.end() if item else 0))
        self._assemble()
        return self

    def _block_end(self, index: int, indent: int) -> int:
        """The index after the last line that is indented under the line at `index`."""
        lines, end = self._lines, index + 1
        for at in range(end, len(lines)):
            line = lines[at]
            if line[: indent + 1].strip() and _indent(line.expandtabs(8)) <= indent:
                break
            if line and not line.isspace():
                end = at + 1
        return end

    def _skip(self, index: int, indent: int) -> int:
        end = self._block_end(index, indent)
        self.verbatim.append((index + 1, end))
        return end

    def _title(self, index: int, free: int) -> int:
        """A style of adornment takes the next level when it first appears."""
        lines, under = self._lines, self._lines[index].rstrip()
        title = lines[index - 1].rstrip() if index > free else ""
        if not title or _is_adornment(title) or len(under) < min(len(title.strip()), 4):
            return 0
        overlined = index - 2 >= free and lines[index - 2].rstrip() == under
        start = index - 1 - overlined
        follows_text = start > free and lines[start - 1][:1].strip()
        if not overlined and (title[0].isspace() or follows_text):
            return 0
        level = self._levels.setdefault((under[0], overlined), len(self._levels) + 1)
        self._marks.append(_Mark("title", plain_text(title), start, index + 1, level))
        return index + 1

    def _explicit_markup(self, index: int, text: str) -> int:
        """Handles a line that starts with `..`, and returns the index to go on from."""
        indent = _indent(self._lines[index].expandtabs(8))
        if target := _TARGET.match(text):
            if not target[2] and self._block_end(index, indent) == index + 1:
                self._marks.append(_Mark("ref", target[1].strip("`"), index, index + 1))
            elif target[2] and not target[2].endswith("_"):
                self.links.append(Link("url", target[2], index + 1))
            return index + 1
        if note := re.match(r"\.\. +\[#?([^\]\s]*)\]", text):
            is_named = note[1] not in ("", "*") and not note[1].isdigit()
            self._footnotes += not is_named
            anchor = rst_slug(note[1]) if is_named else f"footnote-{self._footnotes}"
            self.footnotes[anchor] = index + 1
            return index + 1
        if not (directive := DIRECTIVE.match(text)):
            return self._skip(index, indent)
        domain, _, name = directive[1].lower().rpartition(":")
        argument = (directive[2] or "").strip()
        if name in VERBATIM:
            return self._skip(index, indent)
        if name in ("module", "currentmodule", "automodule"):
            self._module, self._class = "" if argument == "None" else argument, ("", 0)
        if name in ("image", "figure"):
            self.links.append(Link("image", argument, index + 1))
        elif name in ("toctree", "glossary"):
            self._entries(name, index, indent)
        elif argument and name not in _NOT_OBJECTS and "|" not in text.partition("::")[0]:
            name = name.removeprefix("auto") if name.removeprefix("auto") in _OBJECTS else name
            if domain or name in _OBJECTS or _NAME_LIKE.fullmatch(argument[:300]):
                is_python = domain in ("", "py") and name in _PYTHON_OBJECTS
                self._definition(name, argument, index, indent, is_python)
        return index + 1

    def _entries(self, name: str, index: int, indent: int) -> None:
        block = range(index + 1, self._block_end(index, indent))
        entries = [(at, self._lines[at]) for at in block if self._lines[at].strip()]
        margin = min((_indent(line) for _, line in entries), default=0)
        for at, line in entries:
            text = line.strip()
            if _indent(line) > margin or OPTION.match(text) or text.startswith(".. "):
                continue
            if name == "glossary":
                self._marks.append(_Mark("term", plain_text(text.partition(" : ")[0]), at, at + 1))
            elif link := toctree_entry(text)[1]:
                self.links.append(attrs.evolve(link, line=at + 1, role="toctree"))

    def _definition(self, kind: str, first: str, index: int, indent: int, is_python: bool) -> None:
        lines, body_end = self._lines, self._block_end(index, indent)
        signatures, end = [first], index + 1
        while end < body_end and (text := lines[end].strip()):
            end += 1
            last = signatures[-1]
            if last.endswith("\\") or last.count("(") > last.count(")"):
                signatures[-1] = last.removesuffix("\\").rstrip() + " " + text
            elif not text.startswith(":") and not lines[end - 2].lstrip().startswith(":"):
                signatures.append(text)
        names: list[str] = []
        defines: list[str] = []
        for signature in signatures[:20]:
            is_command = kind not in _OBJECTS and "(" not in signature and signature[0] != "-"
            found = names_in(
                signature.split()[-1 if "*" in signature else 0] if is_command else signature
            )
            if found and is_python and kind != "module":
                found = self._qualified(kind, found[0], index, body_end if body_end > end else 0)
            defines += found if signature.startswith("-") else found[:1]
            names += found
        mark = _Mark(kind, first.rstrip("\\ "), index, end, indent=indent)
        mark.body_end = body_end if body_end > end and kind != "module" else 0
        mark.names, mark.defines = tuple(dict.fromkeys(names)), tuple(dict.fromkeys(defines))
        self._marks.append(mark)

    def _qualified(self, kind: str, name: str, index: int, body_end: int) -> tuple[str, ...]:
        """A Python object's name with its module, with its class, and alone."""
        owner, owner_end = self._class
        if kind in ("class", "exception"):
            if index >= owner_end:
                self._class = name, body_end
        elif owner and index < owner_end and not name.startswith(f"{owner}."):
            name = f"{owner}.{name}"
        has_module = not self._module or name.startswith(f"{self._module}.")
        return name if has_module else f"{self._module}.{name}", name, name.rpartition(".")[2]

    def _is_blank(self, start: int, end: int) -> bool:
        return not any(self._lines[at].strip() for at in range(start, end))

    def _assemble(self) -> None:
        """Gives labels, and definitions without content, to the title or definition just below."""
        marks = sorted(self._marks, key=lambda mark: mark.start)
        owners: list[_Mark] = []
        for index in reversed(range(len(marks))):
            mark = owner = marks[index]
            is_bare = mark.kind not in ("title", "term") and not mark.body_end
            if is_bare and owners and self._is_blank(mark.end, marks[index + 1].start):
                below = owners[-1]
                if mark.kind == "ref" or below.kind == "title":
                    owner = below
                    below.names = mark.names + below.names
            owners.append(owner)
        owners.reverse()
        self._join_titles(marks, owners)
        anchors = AnchorSet()
        taken: dict[int, str] = {}
        for mark, owner in zip(marks, owners, strict=True):
            if mark is owner:
                taken[mark.start] = anchors.take(_anchors_of(mark)[0])
                self.anchors[taken[mark.start]] = mark.start + 1
        for mark, owner in zip(marks, owners, strict=True):
            self._label(mark, owner, taken[owner.start])
        kept = [m for m, o in zip(marks, owners, strict=True) if m is o]
        self._make_sections([m for m in kept if m.kind not in ("ref", "term", "module")], taken)

    def _join_titles(self, marks: list[_Mark], owners: list[_Mark]) -> None:
        """Gives a title the definitions just below it, if they have no content and it names one.

        Also notes where the lines that belong to each title or definition begin.
        """
        for index, (mark, owner) in enumerate(zip(marks, owners, strict=True)):
            above = owners[index - 1] if index else mark
            is_bare = mark is owner and mark.defines and not mark.body_end
            if is_bare and above.kind == "title" and above.start < mark.start:
                is_named = not {*mark.names}.isdisjoint((*names_in(above.text), *above.names))
                is_stacked = marks[index - 1].defines and marks[index - 1].kind == mark.kind
                if (is_named or is_stacked) and self._is_blank(marks[index - 1].end, mark.start):
                    owners[index] = above
                    above.names += mark.names
            owners[index].lead = min(owners[index].lead, mark.start)

    def _label(self, mark: _Mark, owner: _Mark, anchor: str) -> None:
        if mark.kind == "title":
            return
        for alias in _anchors_of(mark):
            self.anchors.setdefault(alias, owner.start + 1)
        if mark.defines and mark is not owner:
            self.title_definitions.add(mark.start + 1)
        title = "" if owner.kind == "ref" else owner.text
        names = (mark.text.lower(),) if mark.kind in ("ref", "term") else mark.defines
        self.labels += [Label(name, mark.kind, anchor, title) for name in names]

    def _make_sections(self, marks: list[_Mark], anchors: dict[int, str]) -> None:
        ends = [0] * len(marks)
        for index in reversed(range(len(marks))):
            mark = marks[index]
            if mark.kind != "title":
                below = marks[index + 1] if index + 1 < len(marks) else None
                if mark.body_end:
                    ends[index] = mark.body_end
                elif (
                    below and below.indent == mark.indent and self._is_blank(mark.end, below.start)
                ):
                    # Signatures in a row share the description that follows them.
                    ends[index] = ends[index + 1]
                else:
                    limit = below.lead if below else len(self._lines)
                    outer = self._block_end(mark.start, mark.indent - 1) if mark.indent else limit
                    ends[index] = min(limit, outer)
        level = 0
        around: list[int] = []
        for mark, end in zip(marks, ends, strict=True):
            around = [body_end for body_end in around if body_end > mark.start]
            level = mark.level or level
            is_definition = mark.kind != "title"
            depth = level + is_definition + len(around)
            place = mark.start + 1, mark.end + 1, end
            names = tuple(dict.fromkeys(mark.names))
            self.sections.append(
                Section(depth, mark.text, anchors[mark.start], *place, is_definition, names)
            )
            around.append(mark.body_end)
        # The labels above a title are not the end of the section before it.
        leads = {mark.start: mark.lead for mark in marks}
        self.sections = [
            attrs.evolve(
                each, end_line=max(leads.get(each.end_line, each.end_line), each.start_line)
            )
            for each in with_ends(self.sections, len(self._lines))
        ]


def verbatim_ranges(lines: Sequence[str]) -> list[tuple[int, int]]:
    """The ranges of indexes, with exclusive ends, that are code or comments."""
    return _Scanner(lines, 0).run().verbatim


def toctree_entry(text: str) -> tuple[str, Link | None]:
    """The title, which may be empty, and the link of a line of a `toctree`. A glob has no link."""
    explicit = _EXPLICIT_TITLE.fullmatch(text)
    title, target = explicit.groups() if explicit else ("", text)
    if "*" in target or target == "self":
        return title or target, None
    return title, Link("url" if "://" in target else "doc", target)


def _anchors_of(mark: _Mark) -> list[str]:
    """The anchors that Sphinx would give it, the main one first."""
    if mark.kind in ("title", "ref"):
        return [rst_slug(mark.text) or "section"]
    if mark.kind == "term":
        return [f"term-{rst_slug(mark.text)}"]
    prefix = "" if mark.kind in _PYTHON_OBJECTS - {"module"} else f"{mark.kind}-"
    names = [re.sub(r"[^\w.-]+", "-", name).strip("-") for name in mark.defines]
    return [prefix + name for name in names] or [prefix + rst_slug(mark.text)]
