"""`test` and `[`. With up to four arguments their number decides the meaning, as POSIX says."""

from openlore.commands.builtins._builtin import Misuse, builtin, integer
from openlore.commands.context import Context
from openlore.shell.interpret.conditions import COMPARE_NUMBERS, binary_test, unary_test
from openlore.shell.interpret.interpreter import Interpreter
from openlore.shell.syntax.conditions import BINARY_OPERATORS, UNARY_OPERATORS


@builtin(
    "test",
    "Succeed if an expression is true. `[ EXPRESSION ]` is the same.",
    "EXPRESSION",
    details="""
Files:    -e -f -d -s -r -w -x -L FILE;  FILE -nt, -ot or -ef FILE
Strings:  -z or -n STRING;  STRING =, !=, < or > STRING
Numbers:  N -eq, -ne, -lt, -le, -gt or -ge N
Shell:    -v VARIABLE;  -o OPTION;  -t DESCRIPTOR
Combine with !, -a, -o and parentheses. [[ … ]] adds && and ||, patterns with == and =~ REGEX.
""",
    aliases=["["],
    literal=True,
)
def test(shell: Interpreter, context: Context) -> int:
    words = context.operands
    if context.name == "[" and (not words or words.pop() != "]"):
        raise Misuse("missing `]'")
    return int(not _Expression(shell, words).by_count(words))


class _Expression:
    def __init__(self, shell: Interpreter, words: list[str]) -> None:
        self._shell = shell
        self._words = words
        self._position = 0

    def by_count(self, words: list[str]) -> bool:
        match words:
            case [] | [_]:
                return any(words)
            case [left, operator, right] if operator in BINARY_OPERATORS:
                return self._binary(left, operator, right)
            case [left, "-a" | "-o" as operator, right]:
                return bool(left and right if operator == "-a" else left or right)
            case ["!", *rest] if len(rest) < 4:
                return not self.by_count(rest)
            case [operator, operand]:
                if operator not in UNARY_OPERATORS:
                    raise Misuse(f"{operator}: unary operator expected")
                return unary_test(self._shell, operator, operand)
            case ["(", *inner, ")"] if len(inner) < 3:
                return self.by_count(inner)
            case [_, operator, _]:
                raise Misuse(f"{operator}: binary operator expected")
        result = self._disjunction()
        if self._position < len(words):
            extra = words[self._position]
            raise Misuse(
                f"syntax error: `{extra}' unexpected" if extra[:1] == "-" else "too many arguments"
            )
        return result

    def _accept(self, word: str) -> bool:
        found = self._words[self._position : self._position + 1] == [word]
        self._position += found
        return found

    def _disjunction(self) -> bool:
        result = self._conjunction()
        while self._accept("-o"):
            result |= self._conjunction()
        return result

    def _conjunction(self) -> bool:
        result = self._term()
        while self._accept("-a"):
            result &= self._term()
        return result

    def _term(self) -> bool:
        if self._accept("!"):
            return not self._term()
        if self._accept("("):
            result = self._disjunction()
            if not self._accept(")"):
                raise Misuse("`)' expected")
            return result
        match self._words[self._position : self._position + 3]:
            case [left, operator, right] if operator in BINARY_OPERATORS:
                self._position += 3
                return self._binary(left, operator, right)
            case [operator, operand, *_] if operator in UNARY_OPERATORS:
                self._position += 2
                return unary_test(self._shell, operator, operand)
            case [word, *_]:
                self._position += 1
                return bool(word)
        raise Misuse("argument expected")

    def _binary(self, left: str, operator: str, right: str) -> bool:
        if operator in COMPARE_NUMBERS:
            return COMPARE_NUMBERS[operator](_number(left), _number(right))
        return binary_test(self._shell, operator, left, right)


def _number(word: str) -> int:
    value = integer(word)
    if value is None:
        raise Misuse(f"{word}: integer expression expected")
    return value
