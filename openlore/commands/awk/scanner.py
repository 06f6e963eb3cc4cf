"""Splits program text into the tokens of grammar.lark, resolving context-dependent ones."""

import re
from collections.abc import Callable

from lark import Token

from openlore.commands.awk.errors import ProgramError
from openlore.commands.awk.escapes import unescape

# The fewest and the most arguments of each built-in function.
_MANY = 1 << 30
BUILTINS: dict[str, tuple[int, int]] = {
    **dict.fromkeys(["rand", "systime"], (0, 0)),
    **dict.fromkeys(["length", "srand", "fflush"], (0, 1)),
    **dict.fromkeys(["sin", "cos", "exp", "log", "sqrt", "int", "strtonum", "compl"], (1, 1)),
    **dict.fromkeys(["tolower", "toupper", "system", "isarray", "typeof", "mkbool"], (1, 1)),
    **dict.fromkeys(["close", "mktime"], (1, 2)),
    **dict.fromkeys(["atan2", "index", "lshift", "rshift"], (2, 2)),
    **dict.fromkeys(["substr", "sub", "gsub", "match"], (2, 3)),
    **dict.fromkeys(["split", "patsplit"], (2, 4)),
    **dict.fromkeys(["asort", "asorti"], (1, 3)),
    **dict.fromkeys(["and", "or", "xor"], (2, _MANY)),
    "gensub": (3, 4),
    "strftime": (0, 3),
    "sprintf": (1, _MANY),
}

_KINDS = {
    "PHASE": "BEGIN END BEGINFILE ENDFILE",
    "PRINT": "print printf",
    "JUMP": "break continue next nextfile",
    "VALUE_JUMP": "exit return",
    "_FUNCTION": "function func",
    "LENGTH": "length",
    "FOR": "for",
    "ASSIGN": "= += -= *= /= %= ^= **=",
    "COMPARE": "> >= <= == !=",
    "LESS": "<",
    "MATCH": "~ !~",
    "AND": "&&",
    "OR": "||",
    "NOT": "!",
    "SIGN": "+ -",
    "MULTIPLY": "* / %",
    "POWER": "^ **",
    "STEP": "++ --",
    "REDIRECT": ">> | |&",
    "OPEN": "(",
    "_CLOSE": ")",
    "_OPEN_BRACE": "{",
    "_CLOSE_BRACE": "}",
    "_OPEN_BRACKET": "[",
    "_CLOSE_BRACKET": "]",
    "_COMMA": ",",
    "_QUESTION": "?",
    "_COLON": ":",
    "_DOLLAR": "$",
    "_END": ";",
    "_IN": "in",
    "_GETLINE": "getline",
    "_IF": "if",
    "_ELSE": "else",
    "_WHILE": "while",
    "_DO": "do",
    "_DELETE": "delete",
    "_SWITCH": "switch",
    "_CASE": "case",
    "_DEFAULT": "default",
}
_KIND_OF = dict.fromkeys(BUILTINS, "BUILTIN") | {
    spelling: kind for kind, spellings in _KINDS.items() for spelling in spellings.split()
}

_TOKEN = re.compile(
    r"""(?P<blank> [ \t\r]+ | \\\r?\n | \#[^\n]* )
      | (?P<newline> \n )
      | (?P<number> 0[xX][0-9a-fA-F]+ | (?:[0-9]+\.?[0-9]* | \.[0-9]+) (?:[eE][-+]?[0-9]+)? )
      | (?P<word> @?[A-Za-z_]\w* )
      | (?P<string> " (?: [^"\\\n] | \\[\s\S] )*+ " )
      | (?P<pipe> \|&? [ \t]* getline\b )
      | (?P<operator> \*\*=? | \+\+ | -- | && | \|[|&] | >> | !~ | @/ | [-+*/%^<>=!]=?
                    | [~|(){}\[\],?:$;] )""",
    re.VERBOSE | re.ASCII,
)
# A slash inside a bracket expression does not end the regex.
_REGEX = re.compile(
    r"""( (?: \\[\s\S]
            | \[ \^?+ \]?+ (?: \[:[a-z]+:\] | \\. | [^\]\n] )*+ \]
            | [^/\\\n] )*+ ) /""",
    re.VERBOSE,
)
_ENDS_OPERAND = frozenset(
    {"NAME", "NUMBER", "STRING", "REGEX", "TYPED_REGEX", "LENGTH", "STEP"}
    | {"_CLOSE", "_CLOSE_BRACKET"}
)
_ENDS_NOTHING = frozenset(
    {"_END", "_OPEN_BRACE", "_CLOSE_BRACE", "AND", "OR", "_COMMA", "_QUESTION", "_COLON"}
    | {"_DO", "_ELSE", "header"}
)
_HAS_HEADER = frozenset({"_IF", "_WHILE", "FOR", "_SWITCH"})


class Scanner:
    """The awk tokeniser. `warn` is called with each warning and its line number."""

    def __init__(self, source: str, warn: Callable[[str, int], None]) -> None:
        self._source = source
        self._warn = warn
        self._tokens: list[Token] = []
        self._start = 0
        self._position = 0
        self._line = 1
        self._previous = "_END"  # a kind of token, or "header" after `if (...)` and the like
        self._brackets: list[bool] = []  # for each open one: does it start a header?
        self._braces = 0
        self._print_depth: int | None = None

    def scan(self) -> list[Token]:
        while self._position < len(self._source):
            self._start = self._position
            match = _TOKEN.match(self._source, self._position)
            if match is None:
                raise self._invalid_character()
            self._position = match.end()
            self._take(match.lastgroup, match[0])
            self._line += self._source.count("\n", self._start, self._position)
        self._start = self._position
        self._emit("_END", "\n")
        return self._tokens

    def _take(self, group: str | None, text: str) -> None:
        if group == "newline" and self._previous not in _ENDS_NOTHING:
            self._emit("_END", text)
        elif group == "number":
            self._emit("NUMBER", text)
        elif group == "string":
            self._emit("STRING", unescape(text[1:-1], lambda why: self._warn(why, self._line)))
        elif group == "word":
            self._word(text)
        elif group == "pipe":
            self._emit("PIPE_GETLINE", "|&" if "&" in text else "|")
        elif group == "operator":
            self._operator(text)

    def _word(self, text: str) -> None:
        called = self._source.startswith("(", self._position)
        if text.startswith("@"):
            if not called:
                raise self._error(f"`{text}' is not supported; name further sources with -f")
            self._emit("INDIRECT_NAME", text[1:])
            return
        kind = _KIND_OF.get(text, "FUNCTION_NAME" if called else "NAME")
        if kind == "PRINT":
            self._print_depth = len(self._brackets)
        self._emit(kind, text)

    def _operator(self, text: str) -> None:
        if text == "@/":
            self._regex("TYPED_REGEX", self._position)
        elif text[0] == "/" and self._previous not in _ENDS_OPERAND:
            self._regex("REGEX", self._start + 1)
        elif text == ">" and self._print_depth == len(self._brackets):
            self._emit("REDIRECT", text)
        elif text in ("(", "["):
            self._brackets.append(self._previous in _HAS_HEADER)
            self._emit(_KIND_OF[text], text)
        elif text in (")", "]"):
            self._emit(_KIND_OF[text], text)
            if self._brackets and self._brackets.pop():
                self._previous = "header"
                self._print_depth = None
        else:
            self._braces += (text == "{") - (text == "}")
            if text == ";" and self._previous == "_END" and not self._braces:
                raise self._error("each rule must have a pattern or an action part")
            if text == "}" and self._previous not in ("_END", "_OPEN_BRACE", "_CLOSE_BRACE"):
                self._emit("_END", text)
            self._emit(_KIND_OF[text], text)

    def _regex(self, kind: str, start: int) -> None:
        match = _REGEX.match(self._source, start)
        if match is None:
            raise ProgramError("unterminated regexp", self._line, start)
        self._position = match.end()
        self._emit(kind, match[1].replace("\\\n", ""))

    def _emit(self, kind: str, text: str) -> None:
        self._tokens.append(Token(kind, text, self._start, self._line))
        self._previous = kind
        if kind == "_END":
            self._print_depth = None

    def _invalid_character(self) -> ProgramError:
        character = self._source[self._position]
        if character == '"':
            return self._error("unterminated string")
        if character == "\\":
            return self._error("backslash not last character on line")
        return self._error(f"invalid char '{character}' in expression")

    def _error(self, message: str) -> ProgramError:
        return ProgramError(message, self._line, self._start)
