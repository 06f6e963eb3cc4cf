"""The three forms of tree's output: lines, JSON and XML."""

import json
from collections.abc import Iterator
from html import escape

from attrs import define

from openlore.commands.context import Context
from openlore.commands.files._colours import Palette, shows_colour
from openlore.commands.files._metadata import DEVICE, mode_text, type_mark
from openlore.commands.files._quoting import masked, octal_escaped
from openlore.commands.files._times import LISTING_STYLE, Clock
from openlore.commands.files._tree_entries import TreeEntry
from openlore.vfs.source import OWNER, Kind

# Before a name: with more to come, as the last, and under each of those.
_UNICODE_LINES = ("├── ", "└── ", "│\xa0\xa0 ", "    ")
_ASCII_LINES = ("|-- ", "`-- ", "|   ", "    ")
_VT100_LINES = ("tqq ", "mqq ", "x   ", "    ")
_TYPES = {
    Kind.FILE: "file",
    Kind.DIRECTORY: "directory",
    Kind.LINK: "link",
    Kind.DEVICE: "char",
    Kind.PIPE: "fifo",
}
_WIDTHS = {"inode": "7", "dev": "3", "user": "<8", "group": "<8"}


@define
class TreeCounts:
    directories: int = 0
    files: int = 0
    size: int = 0


def walk_entries(root: TreeEntry) -> Iterator[tuple[TreeEntry, tuple[bool, ...]]]:
    """Yield each entry, parents first, with whether it and each ancestor is a last child."""
    pending: list[tuple[TreeEntry, tuple[bool, ...]]] = [(root, ())]
    while pending:
        entry, lasts = pending.pop()
        yield entry, lasts
        pending += [(c, (*lasts, c is entry.children[-1])) for c in reversed(entry.children)]


class TreeFormatter:
    """Formats a tree of entries as lines, JSON or XML."""

    def __init__(self, context: Context) -> None:
        options = context.options
        self._has = has = {given.key for given in options}
        self._clock = Clock(context)
        template = options.value("timefmt")
        self._times = (template, template) if template else LISTING_STYLE
        charset = options.value("charset", context.environment.get("TREE_CHARSET", "utf-8"))
        self._lines = _UNICODE_LINES if charset.lower() in ("utf-8", "utf8") else _ASCII_LINES
        if has & {"i", "A"}:
            self._lines = ("", "", "", "") if "i" in has else _VT100_LINES
        colours = "C" in has and shows_colour(context.environment)
        self._palette = Palette(context.environment, plain="00") if colours else None
        self._newline, self._indent = ("", "") if "i" in has else ("\n", "  ")

    def as_lines(self, roots: list[TreeEntry], counts: TreeCounts) -> Iterator[str]:
        for root in roots:
            for entry, lasts in walk_entries(root):
                parts = [self._lines[2 + last] for last in lasts[:-1]]
                lines = "".join(parts + [self._lines[last] for last in lasts[-1:]])
                if lines and self._lines is _VT100_LINES:
                    lines = f"\x1b(0{lines}\x1b(B"
                details = self._bracketed(entry)
                lead = details + lines if "metafirst" in self._has else lines + details
                problem = f"  [{entry.problem}]" if entry.problem else ""
                yield f"{lead}{self._label(entry)}{problem}\n"
        if "noreport" in self._has:
            return
        report = f"{counts.directories} director{'y' if counts.directories == 1 else 'ies'}"
        if "d" not in self._has:
            report += f", {counts.files} file{'' if counts.files == 1 else 's'}"
        if "du" in self._has:
            unit = "" if self._has & {"h", "si"} else " bytes"
            report = f" {self._size(counts.size)}{unit} used in {report}"
        yield f"\n{report}\n"

    def as_json(self, roots: list[TreeEntry], counts: TreeCounts) -> Iterator[str]:
        newline, indent = self._newline, self._indent
        yield "[" + newline
        for root in roots:
            for entry, lasts in walk_entries(root):
                fields = {"type": _TYPES[entry.status.kind], **self._attributes(entry)}
                yield indent * (len(lasts) + 1) + _compact(fields)[:-1]
                yield ',"contents":[' + newline if entry.children else "}"
                if not entry.children:
                    depth = len(lasts)
                    while depth and lasts[depth - 1]:
                        yield newline + indent * depth + "]}"
                        depth -= 1
                    yield ("," if depth or root is not roots[-1] else "") + newline
        if "noreport" not in self._has:
            yield f",{newline}{indent}{_compact({'type': 'report', **self._totals(counts)})}"
        yield newline + "]\n"

    def as_xml(self, roots: list[TreeEntry], counts: TreeCounts) -> Iterator[str]:
        newline, indent = self._newline, self._indent
        yield f'<?xml version="1.0" encoding="UTF-8"?>{newline}<tree>{newline}'
        for root in roots:
            unclosed: list[str] = []
            for entry, lasts in walk_entries(root):
                while len(unclosed) > len(lasts):
                    yield unclosed.pop()
                tag, margin = _TYPES[entry.status.kind], indent * (len(lasts) + 1)
                pairs = self._attributes(entry).items()
                attributes = "".join(f' {key}="{escape(str(value))}"' for key, value in pairs)
                spread = bool(entry.children) or entry is root
                yield f"{margin}<{tag}{attributes}>" + "\n" * spread
                unclosed.append(f"{margin * spread}</{tag}>{newline}")
            yield from reversed(unclosed)
        if "noreport" not in self._has:
            yield f"{indent}<report>{newline}"
            for key, value in self._totals(counts).items():
                yield f"{indent * 2}<{key}>{value}</{key}>{newline}"
            yield f"{indent}</report>{newline}"
        yield "</tree>\n"

    def _totals(self, counts: TreeCounts) -> dict[str, int]:
        totals = {"size": counts.size} if "du" in self._has else {}
        totals["directories"] = counts.directories
        return totals if "d" in self._has else {**totals, "files": counts.files}

    def _attributes(self, entry: TreeEntry) -> dict[str, object]:
        attributes: dict[str, object] = {"name": entry.path if "f" in self._has else entry.name}
        if entry.link:
            attributes["target"] = entry.link
        attributes |= self._file_details(entry)
        if "size" in attributes:
            in_bytes = not self._has & {"h", "si"}
            attributes["size"] = entry.size if in_bytes else str(attributes["size"]).strip()
        return {**attributes, "error": entry.problem} if entry.problem else attributes

    def _bracketed(self, entry: TreeEntry) -> str:
        details = self._file_details(entry).items()
        cells = [format(value, _WIDTHS.get(key, "")) for key, value in details if key != "mode"]
        return f"[{' '.join(cells)}]  " if cells else ""

    def _file_details(self, entry: TreeEntry) -> dict[str, object]:
        has = self._has
        details: dict[str, object] = {}
        if entry.problem and not (entry.node or entry.is_directory):
            return details
        if "inodes" in has:
            details["inode"] = entry.node.inode if entry.node else 0
        if "device" in has:
            details["dev"] = DEVICE
        if "p" in has:
            details |= {"mode": f"{entry.status.permissions:04o}", "prot": mode_text(entry.status)}
        details |= {key: OWNER for key in ("user", "group") if key[0] in has}
        if has & {"s", "h", "si", "du"}:
            details["size"] = self._size(entry.size)
        if has & {"D", "timefmt"}:
            details["time"] = self._clock.by_age(self._times, entry.status.mtime)
        return details

    def _size(self, size: int) -> str:
        if not self._has & {"h", "si"}:
            return f"{size:11}"
        base, prefixes = (1000, "kMGTPE") if "si" in self._has else (1024, "KMGTPE")
        if size < base:
            return f"{size:4}"
        power = next(power for power in range(1, 7) if size < base ** (power + 1))
        scaled = size / base**power
        return f"{scaled:3.{0 if scaled >= 10 else 1}f}{prefixes[power - 1]}"

    def _label(self, entry: TreeEntry) -> str:
        node = entry.node
        kind = node.kind if node else entry.status.kind
        label = self._name(entry.path if "f" in self._has else entry.name, kind)
        if node and (link := entry.link):
            kind = node.follow().kind
            label += " -> " + self._name(link, kind)
        return label + type_mark(kind) if "F" in self._has and "d" not in self._has else label

    def _name(self, name: str, kind: Kind) -> str:
        text = name if "N" in self._has else (masked if "q" in self._has else octal_escaped)(name)
        text = f'"{text}"' if "Q" in self._has else text
        return self._palette.paint(text, name, kind) if self._palette else text


def _compact(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))
