"""The three forms of tree's output: lines, JSON and XML."""

import json
from collections.abc import Iterator
from html import escape

from attrs import define

from openlore.commands.context import Context
from openlore.commands.files._branches import Branch
from openlore.commands.files._colours import Palette, shows_colour
from openlore.commands.files._metadata import DEVICE, mode_text, type_mark
from openlore.commands.files._quoting import masked, octal_escaped
from openlore.commands.files._times import LISTING_STYLE, Clock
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
class Tally:
    directories: int = 0
    files: int = 0
    size: int = 0


def descend(root: Branch) -> Iterator[tuple[Branch, tuple[bool, ...]]]:
    """Each branch, parents first, with whether it and each of its ancestors is a last child."""
    pending: list[tuple[Branch, tuple[bool, ...]]] = [(root, ())]
    while pending:
        branch, lasts = pending.pop()
        yield branch, lasts
        pending += [(c, (*lasts, c is branch.children[-1])) for c in reversed(branch.children)]


class Drawing:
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

    def as_lines(self, roots: list[Branch], tally: Tally) -> Iterator[str]:
        for root in roots:
            for branch, lasts in descend(root):
                parts = [self._lines[2 + last] for last in lasts[:-1]]
                lines = "".join(parts + [self._lines[last] for last in lasts[-1:]])
                if lines and self._lines is _VT100_LINES:
                    lines = f"\x1b(0{lines}\x1b(B"
                facts = self._bracketed(branch)
                lead = facts + lines if "metafirst" in self._has else lines + facts
                problem = f"  [{branch.problem}]" if branch.problem else ""
                yield f"{lead}{self._label(branch)}{problem}\n"
        if "noreport" in self._has:
            return
        report = f"{tally.directories} director{'y' if tally.directories == 1 else 'ies'}"
        if "d" not in self._has:
            report += f", {tally.files} file{'' if tally.files == 1 else 's'}"
        if "du" in self._has:
            unit = "" if self._has & {"h", "si"} else " bytes"
            report = f" {self._size(tally.size)}{unit} used in {report}"
        yield f"\n{report}\n"

    def as_json(self, roots: list[Branch], tally: Tally) -> Iterator[str]:
        newline, indent = self._newline, self._indent
        yield "[" + newline
        for root in roots:
            for branch, lasts in descend(root):
                fields = {"type": _TYPES[branch.status.kind], **self._attributes(branch)}
                yield indent * (len(lasts) + 1) + _compact(fields)[:-1]
                yield ',"contents":[' + newline if branch.children else "}"
                if not branch.children:
                    depth = len(lasts)
                    while depth and lasts[depth - 1]:
                        yield newline + indent * depth + "]}"
                        depth -= 1
                    yield ("," if depth or root is not roots[-1] else "") + newline
        if "noreport" not in self._has:
            yield f",{newline}{indent}{_compact({'type': 'report', **self._totals(tally)})}"
        yield newline + "]\n"

    def as_xml(self, roots: list[Branch], tally: Tally) -> Iterator[str]:
        newline, indent = self._newline, self._indent
        yield f'<?xml version="1.0" encoding="UTF-8"?>{newline}<tree>{newline}'
        for root in roots:
            unclosed: list[str] = []
            for branch, lasts in descend(root):
                while len(unclosed) > len(lasts):
                    yield unclosed.pop()
                tag, margin = _TYPES[branch.status.kind], indent * (len(lasts) + 1)
                pairs = self._attributes(branch).items()
                attributes = "".join(f' {key}="{escape(str(value))}"' for key, value in pairs)
                spread = bool(branch.children) or branch is root
                yield f"{margin}<{tag}{attributes}>" + "\n" * spread
                unclosed.append(f"{margin * spread}</{tag}>{newline}")
            yield from reversed(unclosed)
        if "noreport" not in self._has:
            yield f"{indent}<report>{newline}"
            for key, value in self._totals(tally).items():
                yield f"{indent * 2}<{key}>{value}</{key}>{newline}"
            yield f"{indent}</report>{newline}"
        yield "</tree>\n"

    def _totals(self, tally: Tally) -> dict[str, int]:
        totals = {"size": tally.size} if "du" in self._has else {}
        totals["directories"] = tally.directories
        return totals if "d" in self._has else {**totals, "files": tally.files}

    def _attributes(self, branch: Branch) -> dict[str, object]:
        attributes: dict[str, object] = {"name": branch.path if "f" in self._has else branch.name}
        if branch.link:
            attributes["target"] = branch.link
        attributes |= self._facts(branch)
        if "size" in attributes:
            in_bytes = not self._has & {"h", "si"}
            attributes["size"] = branch.size if in_bytes else str(attributes["size"]).strip()
        return {**attributes, "error": branch.problem} if branch.problem else attributes

    def _bracketed(self, branch: Branch) -> str:
        facts = self._facts(branch).items()
        cells = [format(value, _WIDTHS.get(key, "")) for key, value in facts if key != "mode"]
        return f"[{' '.join(cells)}]  " if cells else ""

    def _facts(self, branch: Branch) -> dict[str, object]:
        has = self._has
        facts: dict[str, object] = {}
        if branch.problem and not (branch.node or branch.is_directory):
            return facts
        if "inodes" in has:
            facts["inode"] = branch.node.inode if branch.node else 0
        if "device" in has:
            facts["dev"] = DEVICE
        if "p" in has:
            facts |= {"mode": f"{branch.status.permissions:04o}", "prot": mode_text(branch.status)}
        facts |= {key: OWNER for key in ("user", "group") if key[0] in has}
        if has & {"s", "h", "si", "du"}:
            facts["size"] = self._size(branch.size)
        if has & {"D", "timefmt"}:
            facts["time"] = self._clock.by_age(self._times, branch.status.mtime)
        return facts

    def _size(self, size: int) -> str:
        if not self._has & {"h", "si"}:
            return f"{size:11}"
        base, prefixes = (1000, "kMGTPE") if "si" in self._has else (1024, "KMGTPE")
        if size < base:
            return f"{size:4}"
        power = next(power for power in range(1, 7) if size < base ** (power + 1))
        scaled = size / base**power
        return f"{scaled:3.{0 if scaled >= 10 else 1}f}{prefixes[power - 1]}"

    def _label(self, branch: Branch) -> str:
        node = branch.node
        kind = node.kind if node else branch.status.kind
        label = self._name(branch.path if "f" in self._has else branch.name, kind)
        if node and (link := branch.link):
            kind = node.follow().kind
            label += " -> " + self._name(link, kind)
        return label + type_mark(kind) if "F" in self._has and "d" not in self._has else label

    def _name(self, name: str, kind: Kind) -> str:
        text = name if "N" in self._has else (masked if "q" in self._has else octal_escaped)(name)
        text = f'"{text}"' if "Q" in self._has else text
        return self._palette.paint(text, name, kind) if self._palette else text


def _compact(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))
