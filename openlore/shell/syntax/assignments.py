"""Reads words that may be assignments, and array literals."""

import re

from attrs import evolve

from openlore.shell.syntax.nodes import ArrayElement, ArrayLiteral, Assignment, Literal, Word
from openlore.shell.syntax.source import BadArray, ParseError, TooDeep
from openlore.shell.syntax.tildes import with_tildes
from openlore.shell.syntax.words import NAME, WordReader

_START = re.compile(rf"({NAME})(?=\+?=|\[)")
_EQUALS = re.compile(r"\+?=")


def read_word(words: WordReader, *, before_command: bool, arrays: bool) -> Word:
    """Read a word, and note in it whether it has the form of an assignment.

    Before the command's name a subscript may hold blanks. `arrays` allows `name=(…)`.
    """
    source = words.source
    start = source.position
    word = _assignment(words, before_command, arrays)
    if word is None:
        source.position = start
        return words.word()
    return word


def _assignment(words: WordReader, before_command: bool, arrays: bool) -> Word | None:
    source = words.source
    start = source.position
    name = source.take(_START)
    if not name:
        return None
    subscript = None
    if source.skip("["):
        subscript = words.subscript() if before_command else _argument_subscript(words)
        if subscript is None:
            return None
    equals = source.take(_EQUALS)
    if not equals:
        return None
    value_start = source.position
    array = None
    if arrays and source.skip("("):
        array = read_array(words)
    parts = evolve(words, in_assignment=True).word_parts()
    if array and parts:
        parts.insert(0, Literal(array.text))
    value = Word(with_tildes(parts, assignment=True), source.since(value_start))
    assignment = Assignment(
        name, subscript, equals == "+=", array if array and not parts else value
    )
    head = (Literal(name + "["), *subscript.parts, Literal("]")) if subscript else (Literal(name),)
    tail = (Literal(array.text),) if array and not parts else value.parts
    word = words.finish(parts, start)
    return evolve(word, parts=(*head, Literal(equals), *tail), assignment=assignment)


def _argument_subscript(words: WordReader) -> Word | None:
    """A subscript, unless the word that holds it ends before the closing bracket."""
    source = words.source
    start, depth = source.position, source.depth
    words.word_parts()
    end, source.position = source.position, start
    if "]=" not in source.text[start:end] and "]+=" not in source.text[start:end]:
        return None
    try:
        subscript = words.subscript()
    except TooDeep:
        raise
    except ParseError:
        source.depth = depth
        return None
    return subscript if source.position < end else None


def read_array(words: WordReader) -> ArrayLiteral:
    """Read from after `(` to after `)`."""
    source = words.source
    elements: list[ArrayElement] = []
    while True:
        source.skip_blank_lines()
        if source.skip(")"):
            return ArrayLiteral(tuple(elements))
        if not source.peek():
            raise source.unterminated(")")
        element = _keyed_element(words) or ArrayElement(words.word())
        if not element.word.text:
            raise BadArray(source.unexpected(source.peek()).message, source.line)
        elements.append(element)


def _keyed_element(words: WordReader) -> ArrayElement | None:
    source = words.source
    start = source.position
    if not source.skip("["):
        return None
    key = words.subscript()
    equals = source.take(_EQUALS)
    value_start = source.position
    parts = words.word_parts()
    word = words.finish(parts, start)
    word = evolve(word, parts=(Literal("["), *key.parts, Literal("]" + equals), *parts))
    if not equals:
        return ArrayElement(word)
    value = Word(with_tildes(parts, assignment=True), source.since(value_start))
    return ArrayElement(word, key, value, append=equals == "+=")
