"""Prints the hits of `search`: as snippets, whole sections, JSON or paths."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Any

from openlore.base.errors import Refusal
from openlore.base.provenance import GetProvenance
from openlore.base.text import printable
from openlore.commands.context import Context
from openlore.commands.reading._common import print_json

if TYPE_CHECKING:
    from openlore.search.ranked.engine import Hit
    from openlore.search.ranked.excerpts import Excerpt

#: In bytes: what `--read` prints at most, unless the output budget is less.
READ_SIZE = 24_000
_MOST_OTHERS = 4
# What a terminal would act on, but for tabs and line ends.
_CONTROL = re.compile("[\\0-\\x08\\x0b-\\x1f\\x7f-\\x9f\\u202a-\\u202e\\u2066-\\u2069]")
_WEAK = "no close match: the documents may not answer this, or use other terms. The nearest:"


def print_hits(context: Context, hits: list[Hit], is_weak: bool, has_phrase: bool) -> None:
    """Output for programs has no line about a weak match; with `-l` that goes to stderr."""
    options = context.options
    if options.has("files-with-matches"):
        if hits and is_weak:
            context.warn(_WEAK)
        context.write("".join(hit.path + ("\0" if options.has("null") else "\n") for hit in hits))
        return
    if not options.has("json") and is_weak:
        none = "no close match: no file has " + ("that phrase" if has_phrase else "those words")
        context.print(_WEAK if hits else none)
    excerpts = (
        _sections(context, hits) if options.has("read") else [(h.snippet, None) for h in hits]
    )
    origins = _origins(context, hits) if options.has("json") else [{}] * len(hits)
    for hit, (excerpt, whole), origin in zip(hits, excerpts, origins, strict=False):
        explanation = hit.explanation() if options.has("explain") else None
        if options.has("json"):
            optional = {"weak": is_weak, "also": hit.others, **origin, "explain": explanation}
            print_json(context, _as_json(hit, excerpt) | {k: v for k, v in optional.items() if v})
            continue
        lines = _as_section(hit, excerpt, whole) if whole else _as_snippet(hit, excerpt)
        lines += _reasons(explanation) if explanation else []
        context.print(_CONTROL.sub(lambda found: printable(found[0]), "\n".join(lines)))


def _sections(context: Context, hits: list[Hit]) -> list[tuple[Excerpt, range | None]]:
    """Each takes at most half of the room that is left, and the last one all of it."""
    budget = context.host.output_budget
    room = min(READ_SIZE, budget * 4 // 5) if budget else READ_SIZE
    sections: list[tuple[Excerpt, range | None]] = []
    for hit in hits:
        room -= len("\n".join(_as_section(hit, hit.snippet, range(0))).encode())
        if room < 0 and sections:
            context.warn(
                f"only {len(sections)} sections fit; use --offset {len(sections)} for more"
            )
            break
        room += len(hit.snippet.text.encode())
        sections.append(hit.section(room if hit is hits[-1] else room // 2))
        room -= len(sections[-1][0].text.encode())
    return sections


def _origins(context: Context, hits: list[Hit]) -> list[dict[str, object]]:
    """Where each hit was fetched from, if it is in an ingested source."""
    paths = [hit.path for hit in hits]
    if context.host.facts.extra.get("quick_look") or any(p.startswith("/sources/") for p in paths):
        try:
            found = context.host.request(GetProvenance(paths))
        except Refusal:
            found = [None] * len(hits)
        return [
            {"url": p.url, "version": p.version, "fetched": p.fetched} if p else {} for p in found
        ]
    return [{}] * len(hits)


def _as_json(hit: Hit, excerpt: Excerpt) -> dict[str, object]:
    return {
        "path": hit.path,
        "start_line": excerpt.start_line,
        "end_line": excerpt.end_line,
        "heading": excerpt.heading,
        "score": hit.score,
        "snippet": excerpt.text,
        "title": hit.terms.notes.title,
        "terms": hit.matching_words(),
    }


def _as_snippet(hit: Hit, excerpt: Excerpt) -> list[str]:
    head = f"{_place(hit, excerpt)}  {hit.score:.2f}  {excerpt.heading}".rstrip()
    lines = (f"  {line}" for line in excerpt.text.split("\n") if line.strip())
    return [head, *lines, *(f"  [{also}]" for also in _also(hit))]


def _as_section(hit: Hit, excerpt: Excerpt, whole: range) -> list[str]:
    notes = _also(hit)
    if len(whole) != excerpt.end_line - excerpt.start_line + 1:
        notes.append(f"part of lines {whole.start}-{whole.stop - 1}: read-range gives the rest")
    head = f"==> {_place(hit, excerpt)}  {excerpt.heading}".rstrip() + " <=="
    return [head, excerpt.text, *(f"[{note}]" for note in notes), ""]


def _place(hit: Hit, excerpt: Excerpt) -> str:
    return f"{printable(hit.path)}:{excerpt.start_line}-{excerpt.end_line}"


def _also(hit: Hit) -> list[str]:
    more = len(hit.others) - _MOST_OTHERS
    named = printable(", ".join(hit.others[:_MOST_OTHERS]))
    return [f"also in {named}" + (f" and {more} more" if more > 0 else "")] if named else []


def _reasons(facts: dict[str, Any]) -> list[str]:
    def spread(each: dict[str, Any]) -> str:
        return f"in {each['files']} of {facts['files_searched']} files"

    reasons = {
        "score": " + ".join(
            f"{name} {part:.2f}" for name, part in facts["signals"].items() if part
        ),
        "words": ", ".join(f"{w['word']} x{w['count']} ({spread(w)})" for w in facts["words"]),
        "missing": ", ".join(facts["missing"]),
        "clause": facts["clause"],
        "labels": ", ".join(f"{f['field']}: {f['value']} ({spread(f)})" for f in facts["labels"]),
    }
    return [f"    {name + ':':<9}{text}" for name, text in reasons.items() if text]
