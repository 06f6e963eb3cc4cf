import pytest
from hypothesis import given
from hypothesis import strategies as st

from openlore.ssh.terminal.editor import LineEditor
from openlore.ssh.terminal.keystrokes import ENTER, Keyboard
from openlore.ssh.terminal.screen import Screen, in_columns

UP, DOWN, RIGHT, LEFT = "\x1b[A", "\x1b[B", "\x1b[C", "\x1b[D"


def keystrokes(*packets):
    keyboard, found = Keyboard(), []
    for packet in packets:
        keyboard.feed(packet)
        found += iter(keyboard.take, None)
    return found


def edited(typed):
    """The last line, with | at the cursor."""
    editor = LineEditor()
    for keystroke in keystrokes(typed.encode()):
        if keystroke == ENTER:
            editor.remember(editor.take())
        else:
            editor.press(keystroke)
    return f"{editor.text[: editor.cursor]}|{editor.text[editor.cursor :]}"


@pytest.mark.parametrize(
    ("typed", "line"),
    [
        (f"ac{LEFT}b", "ab|c"),
        (f"a{LEFT}{LEFT}{RIGHT}{RIGHT}", "a|"),
        ("bc\x01a\x05d", "abcd|"),
        ("żó日\x7f\x7f", "ż|"),
        ("ae\u0301\x7f", "a|"),
        ("abc\x1b[H\x1b[3~", "|bc"),
        ("cat a/b.md \x17", "cat |"),
        ("cat a/b.md\x1b\x7f", "cat a/b.|"),
        ("one two\x1bb\x0b\x01\x19", "two|one "),
        ("one two\x1b[1;5D\x15", "|two"),
        ("one two\x01\x1bf\x1bd", "one|"),
        ("a\x1b[15~\x00b", "ab|"),
        (f"one\rtwo\r{UP}{UP}{UP}", "one|"),
        (f"one\rtwo\rtwo\r\r{UP}{UP}", "one|"),
        (f"one\rnew{UP}{DOWN}{DOWN}", "new|"),
        ("cat a\rls\rcat b\r\x12cat", "|cat b"),
        ("cat a\rls\rcat b\r\x12cat\x12\x05!", "cat a!|"),
        ("cat a\rnew\x12cat\x07", "new|"),
    ],
    ids=repr,
)
def test_editing(typed, line):
    assert edited(typed) == line


def test_a_keystroke_may_be_split_between_packets():
    assert keystrokes(b"\x1b", b"[", b"A\xe6", b"\x97\xa5\r", b"\n", b"\n") == [
        UP,
        "日",
        *ENTER * 2,
    ]


def test_ctrl_c_discards_what_was_typed_before_it():
    keyboard = Keyboard()
    keyboard.feed(b"rm x\r\x03ls")
    assert keyboard.take_interrupt()
    assert not keyboard.take_interrupt()
    assert keyboard.take() == "ls"


@given(st.lists(st.binary(max_size=12), max_size=12))
def test_no_input_breaks_the_editor(packets):
    editor, screen = LineEditor(), Screen(7)
    for keystroke in keystrokes(*packets):
        editor.press(keystroke)
        assert 0 <= editor.cursor <= len(editor.text)
        screen.draw(editor.text[: editor.cursor], editor.text[editor.cursor :]).encode()


def test_plain_typing_is_echoed_plainly():
    screen = Screen(80)
    assert [screen.draw("$ "), screen.draw("$ ls"), screen.leave()] == ["$ ", "ls", "\r\n"]


def test_a_wide_character_that_does_not_fit_starts_the_next_row():
    screen = Screen(5)
    screen.draw("$ 日本")
    assert screen.draw("$ 日", "本") == "\x1b[2D"


def test_control_characters_in_names_never_reach_the_terminal():
    assert Screen(80).draw("a\x1b[2Jb") == "a?[2Jb"
    assert in_columns(["a\x07", "bb", "日本"], 12) == "a?    日本\r\nbb\r\n"
