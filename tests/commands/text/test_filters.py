"""What recorded cases cannot show: chunk boundaries, streaming and arbitrary arguments."""

import shlex

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from openlore.commands.registry import command_groups
from openlore.shell.call import Call, Host, Streams
from openlore.vfs.streams import BufferWriter, PipeClosed, Reader, Writer
from support.commands import BareRuntime, run_command, view_of

COMMANDS = {
    command.name: command for group in ("text", "encoding") for command in command_groups()[group]
}
SAMPLE = "aa  bb\tcc\naa  bb\tcc\n\n\n認証,café\r\n    indented,x\nlast\nlast".encode()
STREAMING = [
    "uniq",
    "uniq -c",
    "cut -d, -f2",
    "cut -c2-4",
    "tr a-z A-Z",
    "tr -s ' '",
    "tr -s 'a\\n'",
    "rev",
    "nl",
    "fold -sw4",
    "fmt -s",
    "paste - -",
    "paste -sd',;'",
    "expand",
    "unexpand -a",
    "comm --nocheck-order - notes/empty.md",
    "join --nocheck-order -a1 - notes/empty.md",
    "od -c",
    "xxd",
    "xxd -i",
    "hexdump -C",
    "strings -td",
    "base64 -w10",
    "base32",
]
WHOLE = ["sort -k2", "tac", "column -t", "od -j5 -N20 -tx2", "sha1sum", "cksum", "uniq -D"]


class Pieces(Reader):
    def __init__(self, pieces):
        super().__init__()
        self.pieces = iter(pieces)

    def _fill(self):
        return next(self.pieces, b"")


class ClosedPipe(Writer):
    def write(self, data):
        if data:
            raise PipeClosed


def call(line, stdin, stdout):
    argv = shlex.split(line)
    streams = Streams.standard(stdin, stdout, BufferWriter())
    return COMMANDS[argv[0]](Call(argv, streams, BareRuntime(view_of(), Host())))


def output(line, data, size):
    stdout = BufferWriter()
    pieces = (data[start : start + size] for start in range(0, len(data), size))
    assert call(line, Pieces(pieces), stdout) == 0
    return stdout.value()


@pytest.mark.parametrize("line", STREAMING + WHOLE)
def test_output_does_not_depend_on_how_input_arrives(line):
    whole = output(line, SAMPLE, len(SAMPLE))
    assert whole
    assert [output(line, SAMPLE, size) for size in (1, 3, 7)] == [whole] * 3


@pytest.mark.parametrize("line", STREAMING)
def test_writes_long_before_the_input_ends(line):
    stdin = Pieces([SAMPLE * 100] * 100)
    with pytest.raises(PipeClosed):
        call(line, stdin, ClosedPipe())
    assert len(list(stdin.pieces)) > 50


@pytest.mark.parametrize("name", ["base64", "base32"])
@settings(derandomize=True, max_examples=40, deadline=None)
@given(data=st.binary(max_size=200), size=st.integers(1, 9))
def test_decoding_undoes_encoding(name, data, size):
    assert output(f"{name} -d", output(name, data, size), size) == data


VALUES = st.sampled_from(
    [
        *[
            "0",
            "1",
            "2",
            "3",
            "-1",
            "1,2",
            "2-",
            "1.2,3n",
            "x1z",
            "f",
            "l/2",
            "a-z",
            "[x*]",
            "[",
            "\\",
            "%",
            ",",
            "é",
            "�",
            "auto",
            "-",
            "nope",
            "api",
        ],
        "",
    ]
)


@pytest.mark.parametrize("name", COMMANDS)
@settings(derandomize=True, max_examples=40, deadline=None)
@given(data=st.data(), stdin=st.one_of(st.just(SAMPLE), st.binary(max_size=40)))
def test_any_arguments_end_in_a_result_or_an_explained_error(name, data, stdin):
    command = COMMANDS[name]
    flags = [
        (flag, takes.value == 1)
        for option in command.options
        for flag, takes in option.flags.items()
        if option.key not in ("filter", "repeat", "C", "status")
    ]
    arguments = []
    for flag, has_value in data.draw(st.lists(st.sampled_from(flags), max_size=3)):
        arguments += [flag, data.draw(VALUES)] if has_value else [flag]
    arguments += data.draw(st.lists(VALUES, max_size=2)) if name in ("tr", "xxd") else []
    arguments += ["-", "data/owners.txt"] if name in ("comm", "join") else []
    outcome = run_command(command, *arguments, stdin=stdin)
    assert outcome.status == 0 or outcome.stderr.startswith(f"{name}: ".encode())
