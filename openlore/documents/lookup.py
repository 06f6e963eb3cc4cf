"""Finds the section that a person or an agent names: by anchor, title, defined name or a part."""

import difflib
import re
import unicodedata
from collections.abc import Callable, Sequence
from urllib.parse import unquote

from openlore.documents.model import Document, Section

_NUMBERED_MARK = re.compile(r"(page|cell)-\d+")
_NUMBERING = re.compile(r"(?:Slide \d+:|(?:Chapter )?[A-Z\d]+(?:\.\d+)*\.?) ")


def find_sections(document: Document, wanted: str) -> list[Section]:
    """The sections that match in the strictest way that any does, the best first.

    `Parent > Child` names a section inside another.
    """
    wanted = " ".join(wanted.split())
    anchor = unquote(wanted.removeprefix("#"))
    titled = [section for section in document.sections if section.title.lower() == wanted.lower()]
    if anchor in document.anchors:
        found = _at_anchor(document, anchor)
        return [found, *(section for section in titled if section != found)]
    if found_exactly := _first_that_match(document.sections, _exact_tests(wanted)):
        return found_exactly
    if wanted in document.names:
        return [_at_line(document, document.names[wanted], wanted)]
    if same := _first_that_match(document.sections, _word_tests(wanted)[:2]):
        return same
    if close := document.find_anchor(anchor):
        return [_at_anchor(document, close)]
    return _matching(document.sections, wanted) or _nested(document.sections, wanted.split(">"))


def nearest_sections(document: Document, wanted: str) -> list[Section]:
    """Up to three sections whose titles are spelled like `wanted`."""
    by_words = {_words(section.title): section for section in document.sections}
    return [by_words[key] for key in difflib.get_close_matches(_words(wanted)[:200], by_words, 3)]


def _at_anchor(document: Document, anchor: str) -> Section:
    line = document.anchors[anchor]
    if mark := _NUMBERED_MARK.fullmatch(anchor):
        later = (
            at
            for name, at in document.anchors.items()
            if at > line and name.startswith(mark[1]) and _NUMBERED_MARK.fullmatch(name)
        )
        if not any(section.start_line == line for section in document.sections):
            end = min(later, default=len(document.lines) + 1) - 1
            return Section(0, anchor, anchor, line, line, end)
    own = (section for section in document.sections if section.anchor == anchor)
    return next(own, None) or _at_line(document, line, anchor)


def _at_line(document: Document, line: int, name: str) -> Section:
    """The section that starts at `line`, or else the text up to the next section or term."""
    following = next((each for each in document.sections if each.start_line >= line), None)
    if following and following.start_line == line:
        return following
    around = document.section_at(line)
    end = around.end_line if around else len(document.lines)
    end = min(end, following.start_line - 1 if following else end)
    if line in (terms := set(document.names.values())):
        # Terms on lines in a row share one description.
        end = min([end, *(at - 1 for at in terms if at > line and at - 1 not in terms)])
    return Section(0, name, name, line, line, end)


_Test = Callable[[Section], bool]


def _exact_tests(wanted: str) -> list[_Test]:
    marks, _, unmarked = wanted.partition(" ")
    return [
        lambda section: section.title == wanted,
        lambda section: ("#" * section.level, section.title) == (marks, unmarked),
        lambda section: wanted in section.names,
        lambda section: "." in wanted and any(x.endswith(f".{wanted}") for x in section.names),
        lambda section: section.title.casefold() == wanted.casefold(),
    ]


def _word_tests(wanted: str) -> list[_Test]:
    """Overlooking case, punctuation and numbering: two tests of a whole title, two of a part."""
    words = _words(re.sub(r"\]\([^()]*\)", "", wanted))
    joined = words.replace(" ", "")
    tests: list[_Test] = [
        lambda section: _words(section.title).replace(" ", "") == joined,
        lambda section: (
            words in map(_words, (_NUMBERING.sub("", section.title, 1), *section.names))
        ),
        lambda section: f" {words} " in f" {_words(section.title)} ",
        lambda section: words in _words(section.title),
    ]
    return tests if words else []


def _first_that_match(sections: Sequence[Section], tests: list[_Test]) -> list[Section]:
    return next(filter(None, (list(filter(test, sections)) for test in tests)), [])


def _matching(sections: Sequence[Section], wanted: str) -> list[Section]:
    return _first_that_match(sections, _exact_tests(wanted.strip()) + _word_tests(wanted))


def _nested(sections: Sequence[Section], names: list[str]) -> list[Section]:
    found = _matching(sections, names[0])
    for name in names[1:]:
        inside = [
            each
            for each in sections
            if any(p.start_line < each.start_line <= p.end_line for p in found)
        ]
        found = _matching(inside, name)
    return found


def _words(text: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", text).casefold()))
