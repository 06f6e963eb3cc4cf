"""From text to a syntax tree: a hand-written scanner feeds a Lark LALR grammar."""

from openlore.shell.syntax.parser import is_incomplete, parse, parse_line
from openlore.shell.syntax.source import ParseError, Source, Syntax, TooDeep

__all__ = ["ParseError", "Source", "Syntax", "TooDeep", "is_incomplete", "parse", "parse_line"]
