"""diff's merged output: --ifdef, and the --*-line-format and --*-group-format templates."""

import re
from collections.abc import Iterator, Mapping, Sequence

from attrs import frozen

from openlore.commands.compare._changes import Change
from openlore.commands.compare._formats import Comparison

LINE_KINDS = ("old", "new", "unchanged")
GROUP_KINDS = (*LINE_KINDS, "changed")

_COMMON = rb"%%|%c'(?P<char>[^\\']|\\[0-7]{1,3})'|(?P<spec>%[-0]*\d{0,4}(?:\.\d{0,4})?[doxX])"
_IN_LINE = re.compile(_COMMON + rb"(?P<name>n)|%[lL]", re.DOTALL)
_OPERAND = rb"(\d{1,18}|[eflmnEFLMN])"
_IN_GROUP = re.compile(
    _COMMON + rb"(?P<name>[eflmnEFLMN])|%[<>=]|%\(" + _OPERAND + b"=" + _OPERAND + rb"\?|.",
    re.DOTALL,
)


def ifdef_groups(name: bytes) -> dict[str, bytes]:
    name = name.replace(b"%", b"%%")
    templates = {
        "old": b"#ifndef @\n%<#endif /* ! @ */\n",
        "new": b"#ifdef @\n%>#endif /* @ */\n",
        "changed": b"#ifndef @\n%<#else /* @ */\n%>#endif /* @ */\n",
    }
    return {kind: template.replace(b"@", name) for kind, template in templates.items()}


@frozen
class Templates:
    """The templates that were given, by kind; the others have defaults."""

    for_lines: Mapping[str, bytes]
    for_groups: Mapping[str, bytes]

    def lines(self, texts: Comparison) -> Iterator[bytes]:
        old_at = new_at = 0
        end = Change(len(texts.old), len(texts.old), len(texts.new), len(texts.new))
        for change in (*texts.significant, end):
            common = Change(old_at, change.old_start, new_at, change.new_start)
            if common.deletes or common.inserts:
                yield self._group("unchanged", texts, common)
            if change is not end:
                kind = "new" if not change.deletes else "changed" if change.inserts else "old"
                yield self._group(kind, texts, change)
            old_at, new_at = change.old_end, change.new_end

    def _group_template(self, kind: str) -> bytes:
        given = self.for_groups
        if kind in given:
            return given[kind]
        if kind == "changed":
            return self._group_template("old") + self._group_template("new")
        if kind == "unchanged":
            return b"%="
        return given.get("changed", b"%<" if kind == "old" else b"%>")

    def _group(self, kind: str, texts: Comparison, span: Change) -> bytes:
        numbers = _numbers(b"eflmn", span.old_start, span.old_end)
        numbers |= _numbers(b"EFLMN", span.new_start, span.new_end)
        sources = {
            b"%<": ("old", texts.deleted(span), span.old_start),
            b"%=": ("unchanged", texts.deleted(span), span.old_start),
            b"%>": ("new", texts.inserted(span), span.new_start),
        }
        output = []
        # For each open %(A=B?THEN:ELSE): the character that ends this arm, and whether it holds.
        arms: list[tuple[bytes, bool]] = []
        for found in _IN_GROUP.finditer(self._group_template(kind)):
            token = found[0]
            if token.startswith(b"%("):
                left, right = (numbers[x] if x in numbers else int(x) for x in found.groups()[-2:])
                arms.append((b":", left == right))
            elif arms and token == arms[-1][0]:
                _, held = arms.pop()
                if token == b":":
                    arms.append((b")", not held))
            elif all(holds for _, holds in arms):
                lines = sources.get(token)
                output.append(self._lines(*lines) if lines else _expanded(found, numbers))
        return b"".join(output)

    def _lines(self, kind: str, lines: Sequence[bytes], start: int) -> bytes:
        template = self.for_lines.get(kind, b"%l\n")
        return b"".join(_line(template, line, n) for n, line in enumerate(lines, start + 1))


def _line(template: bytes, line: bytes, number: int) -> bytes:
    contents = {b"%L": line, b"%l": line.removesuffix(b"\n")}
    return _IN_LINE.sub(
        lambda found: contents.get(found[0], _expanded(found, {b"n": number})), template
    )


def _numbers(names: bytes, start: int, end: int) -> dict[bytes, int]:
    values = start, start + 1, end, end + 1, end - start
    return {bytes([name]): value for name, value in zip(names, values, strict=True)}


def _expanded(found: re.Match[bytes], numbers: Mapping[bytes, int]) -> bytes:
    if char := found["char"]:
        return bytes([int(char[1:], 8) & 0xFF]) if len(char) > 1 else char
    if found["spec"]:
        return found["spec"] % numbers[found["name"]]
    return b"%" if found[0] == b"%%" else found[0]
