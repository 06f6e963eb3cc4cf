"""Any program ends in a result or a clean error, and chunking never changes the records."""

import re

from hypothesis import given, settings
from hypothesis import strategies as st

from openlore.base.text import decode
from openlore.commands.awk import awk
from openlore.commands.awk.errors import ProgramError
from openlore.commands.awk.parser import parse
from openlore.commands.awk.reader import RecordReader
from openlore.commands.awk.regexes import compile_pattern, trimmer
from openlore.commands.awk.scanner import BUILTINS
from support.commands import run_command

quick = settings(derandomize=True, max_examples=250, deadline=None, database=None)

WORDS = [
    "BEGIN",
    "END",
    "{",
    "}",
    "(",
    ")",
    "[",
    "]",
    ";",
    ",",
    "$",
    "1",
    "0x",
    "1e",
    "x",
    "a",
    "f",
    "f(",
    "@f(",
    "@",
    "/",
    "/a/",
    "/[/",
    '"',
    '"s"',
    "\\",
    "#",
    "+",
    "-",
    "*",
    "^",
    "!",
    "=",
    "+=",
    "++",
    "<",
    ">",
    ">>",
    "|",
    "|&",
    "&&",
    "?",
    ":",
    "~",
    "in",
    "if",
    "else",
    "while",
    "do",
    "for",
    "print",
    "printf",
    "getline",
    "delete",
    "function",
    "return",
    "next",
    "break",
    "switch",
    "case",
    "default",
    "length",
    "substr(",
    "split(",
    "sub(",
]
soup = st.lists(st.sampled_from([*WORDS, "\n", "é", "\udcff"]), max_size=14).map(" ".join)

targets = st.sampled_from(
    [
        "x",
        "a",
        "a[1]",
        "a[1][x]",
        "$0",
        "$2",
        "$x",
        "NF",
        "NR",
        "FS",
        "RS",
        "OFS",
        "OFMT",
        "CONVFMT",
        "FPAT",
        "FIELDWIDTHS",
        "IGNORECASE",
        'PROCINFO["sorted_in"]',
        'ENVIRON["TZ"]',
    ]
)
constants = st.sampled_from(
    [
        "0",
        "-1",
        "2.5",
        "1e300",
        "2^1024",
        "log(-1)",
        '""',
        '"("',
        '"f"',
        '"é\\377"',
        "/a*/",
        "//",
        '"%s"',
        '"%c%*d"',
        '"%.*f %x"',
        '"%2$s"',
        '"@val_num_asc"',
        "@/b/",
        '"2024 1 1 0 0 0"',
    ]
)


def _compound(inner):
    operators = st.sampled_from(["+", "*", "/", "%", "^", "<", "==", "~", "&&", " "])
    names = st.sampled_from(sorted(BUILTINS.keys() - {"system"}))

    def call(name):
        fewest, most = BUILTINS[name]
        arguments = st.lists(inner, min_size=fewest, max_size=min(most, 4))
        return arguments.map(lambda each: f"{name}({', '.join(each)})")

    return st.one_of(
        st.builds("({}) {} ({})".format, inner, operators, inner),
        st.builds("({} {} {})".format, targets, st.sampled_from(["=", "+=", "^=", "/="]), inner),
        st.builds("f({})".format, inner),
        st.builds("(getline {})".format, targets),
        names.flatmap(call),
    )


expressions = st.recursive(targets | constants, _compound, max_leaves=5)


@quick
@given(soup | st.text(max_size=30))
def test_any_text_parses_or_is_refused(source):
    try:
        tree = parse(source, lambda message, line: None)
    except ProgramError as error:
        assert str(error)
        assert 1 <= error.line <= source.count("\n") + 1
    else:
        assert isinstance(tree.items, tuple)


@quick
@given(st.lists(expressions, min_size=1, max_size=3))
def test_any_expression_gives_a_result_or_a_message(parts):
    prints = "; ".join(f"print({part})" for part in parts)
    program = f"function f(v) {{ v[1]; return v[1] }} {{ {prints}; for (k in b) print k }}"
    outcome = run_command(awk, program, stdin=b"a 1\n\n\xff b 2.5\n")
    assert outcome.status == 0 or (outcome.status in (1, 2) and outcome.stderr.startswith(b"awk: "))


def _records(chunks, separator):
    source = iter(chunks)
    reader = RecordReader(lambda: next(source, b""), separator)
    return [(record, reader.ending()) for record in iter(reader.next_record, None)]


@quick
@given(
    st.lists(st.sampled_from([b"a", b"\n", b"\n\n", b"-", b"\xc3", b"\xa9"]), max_size=20),
    st.sampled_from(["\n", "é", "", "-+", "\n-|a"]),
)
def test_records_do_not_depend_on_how_the_input_arrives(chunks, setting):
    separator = compile_pattern(setting, False) if len(setting) > 1 else setting
    whole = b"".join(chunks)
    records = _records(chunks, separator)
    assert records == _records([whole], separator)
    expected = decode(whole) if setting else decode(whole).lstrip("\n")
    assert "".join(record + ending for record, ending in records) == expected


@quick
@given(st.text(" \ta", max_size=8))
def test_trimming_does_what_the_regex_would(text):
    assert trimmer(r"^[ \t]+|[ \t]+$")(text) == re.subn(r"^[ \t]+|[ \t]+$", "", text)
