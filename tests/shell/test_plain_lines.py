import random

from openlore.shell.syntax import parser
from openlore.shell.syntax.plain_lines import read_plain_line
from openlore.shell.syntax.source import ParseError

PIECES = [
    *["grep", "-rn", "/docs/a.md", "1", "a,b", "%+@:", "'a b'", "''", "'é\\'", "'\"$x'"],
    *["if", "done", "time", "export", "function", "x=1", "x+", "#", "~", "*", "2>f", "'", "\\"],
    *[" "] * 14,
    *["\t", "\n", "\n", "\r"],
]


def parsed(text):
    try:
        return parser.parse(text)
    except ParseError as error:
        return error.message, error.line


def test_a_plain_line_is_read_as_the_grammar_reads_it(monkeypatch):
    def counted(source):
        taken.append(line := read_plain_line(source))
        return line

    pick, taken = random.Random(0), []
    texts = ["".join(pick.choices(PIECES, k=pick.randrange(1, 9))) for _ in range(5000)]
    monkeypatch.setattr(parser, "read_plain_line", counted)
    quickly = list(map(parsed, texts))
    monkeypatch.setattr(parser, "read_plain_line", lambda source: None)
    for text, result in zip(texts, quickly, strict=True):
        assert result == parsed(text), text
    assert sum(map(bool, taken)) > 500
