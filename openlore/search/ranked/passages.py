"""The passage that is shown for a file."""

from collections.abc import Sequence

import attrs

from openlore.search.ranked.profile import END, HEADING, START, FileTerms

#: Of a longer passage, the snippet is the better half.
LONGEST_SNIPPET = 440


@attrs.frozen
class Passage:
    start_line: int
    end_line: int
    #: The heading above it, or else the file's title. It may be empty.
    heading: str
    snippet: str


def passage_of(text: str, profile: FileTerms, rows: Sequence[int]) -> Passage:
    """`rows` are its first and its last, and the better of the two."""
    first, last, better = (profile.rows[row].tolist() for row in rows)
    if not first[END] and len(profile.rows) > 1:
        # Only the name matched, and there is no front matter: show how the file begins.
        return passage_of(text, profile, (1, min(2, len(profile.rows) - 1), 1))
    whole = text[first[START] : last[END]].rstrip()
    start_line = text.count("\n", 0, first[START]) + 1
    title, _, headings = profile.notes
    snippet = _on_one_line(whole)
    if len(snippet) > LONGEST_SNIPPET:
        snippet = _on_one_line(text[better[START] : better[END]])
    if len(snippet) > LONGEST_SNIPPET:
        snippet = snippet[:LONGEST_SNIPPET] + "…"
    heading = headings.get(str(first[HEADING]), title)[:LONGEST_SNIPPET]
    return Passage(start_line, start_line + whole.count("\n"), heading, snippet)


def _on_one_line(text: str) -> str:
    """Without the lines that only underline a heading or rule a table."""
    lines = [line for line in text.split("\n") if line.strip("=-~^*+#|: \t")]
    return " ".join(" ".join(lines).split())
