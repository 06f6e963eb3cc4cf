"""From a syntax tree back to text, laid out as `declare -f` does."""

from openlore.shell.syntax import nodes

_INDENT = "    "


def function_text(name: str, body: nodes.Command) -> str:
    printer = _Printer(multiline=True)
    printer.function(name, body)
    return printer.finish()


def command_text(command: nodes.Command) -> str:
    printer = _Printer(multiline=False)
    printer.command(command)
    return printer.finish()


def test_text(test: nodes.Test) -> str:
    match test:
        case nodes.UnaryTest():
            return f"{test.operator} {test.operand.text}"
        case nodes.BinaryTest():
            return f"{test.left.text} {test.operator} {test.right.text}"
        case nodes.NotTest():
            return f"! {test_text(test.operand)}"
        case nodes.GroupedTest():
            return f"( {test_text(test.operand)} )"
        case nodes.JoinedTest():
            return f" {test.operator} ".join(map(test_text, test.operands))


def _redirect_text(redirect: nodes.Redirect) -> str:
    operator, descriptor = redirect.operator, redirect.descriptor
    default = 0 if operator[0] == "<" else 1
    if operator in ("<&", ">&"):
        shown = default if descriptor is None and redirect.target.text.isdigit() else descriptor
    else:
        shown = None if descriptor == default else descriptor
    prefix = f"{{{shown}}}" if isinstance(shown, str) else "" if shown is None else str(shown)
    gap = "" if operator in ("<&", ">&", "<<", "<<-") else " "
    return prefix + operator + gap + redirect.target.text


class _Printer:
    def __init__(self, *, multiline: bool) -> None:
        self._multiline = multiline
        self._pieces: list[str] = []
        self._depth = 0
        self._documents: list[nodes.HereDocument] = []

    def finish(self) -> str:
        self._flush_documents()
        return "".join(self._pieces)

    def function(self, name: str, body: nodes.Command) -> None:
        redirects: tuple[nodes.Redirect, ...] = ()
        if isinstance(body, nodes.Redirected) and isinstance(body.command, nodes.Group):
            redirects, body = body.redirects, body.command
        self._write(f"{name} () ")
        self._newline()
        self._write("{ ")
        self._block(body.body if isinstance(body, nodes.Group) else body, "}", terminate=False)
        self._redirects(redirects)

    def command(self, node: nodes.Command) -> None:
        match node:
            case nodes.Simple():
                words = [each.target + each.value.text for each in node.assignments]
                self._write(" ".join(words + [word.text for word in node.words]))
                self._redirects(node.redirects, first=not (words or node.words))
            case nodes.Pipeline():
                self._write((node.timing and node.timing + " ") + "! " * node.negated)
                for index, stage in enumerate(node.commands):
                    self._write(" | " if index else "")
                    self.command(stage)
            case nodes.AndOr():
                self.command(node.first)
                for operator, operand in node.rest:
                    self._write(f" {operator} ")
                    self.command(operand)
            case nodes.Background():
                self.command(node.command)
                self._write(" &")
            case nodes.Sequence():
                self._sequence(node)
            case nodes.Redirected():
                self.command(node.command)
                self._redirects(node.redirects)
            case nodes.FunctionDefinition():
                self._write("function ")
                self.function(node.name.text, node.body)
            case _:
                self._compound(node)

    def _compound(self, node: nodes.Command) -> None:
        match node:
            case nodes.Group():
                self._write("{ ")
                self._block(node.body, "}", terminate=False)
            case nodes.Subshell():
                self._write("( ")
                self.command(node.body)
                self._flush_documents()
                self._write(" )")
            case nodes.If():
                self._if(node)
            case nodes.While():
                self._heading("until" if node.until else "while", node.condition, "do")
                self._block(node.body, "done")
            case nodes.For():
                words = '"$@"' if node.words is None else " ".join(w.text for w in node.words)
                self._loop(f"{node.keyword} {node.name} in {words};", node.body)
            case nodes.ArithmeticFor():
                header = (w.text.lstrip() or "1" for w in (node.start, node.condition, node.step))
                self._loop(f"for (({'; '.join(header)}))", node.body)
            case nodes.Case():
                self._case(node)
            case nodes.ArithmeticCommand():
                self._write(f"(({node.expression.text}))")
            case nodes.Conditional():
                self._write(f"[[ {test_text(node.test)} ]]")

    def _sequence(self, node: nodes.Sequence) -> None:
        for index, command in enumerate(node.commands):
            if index and self._pieces[-1] == " &":
                self._write(" ")
            elif index:
                self._terminate()
                self._newline() if self._multiline else self._write(" ")
            self.command(command)

    def _if(self, node: nodes.If) -> None:
        (condition, body), *rest = node.branches
        otherwise = nodes.If(tuple(rest), node.otherwise) if rest else node.otherwise
        self._heading("if", condition, "then")
        self._block(body, "else" if otherwise else "fi")
        if otherwise:
            self._block(otherwise, "fi")

    def _loop(self, header: str, body: nodes.Sequence) -> None:
        self._write(header)
        self._newline()
        self._write("do")
        self._block(body, "done")

    def _case(self, node: nodes.Case) -> None:
        self._write(f"case {node.subject.text} in ")
        self._depth += 1
        for clause in node.clauses:
            self._newline()
            self._write(" | ".join(pattern.text for pattern in clause.patterns) + ")")
            self._block(clause.body, clause.terminator, terminate=False)
        self._depth -= 1
        self._newline()
        self._write("esac")

    def _heading(self, keyword: str, condition: nodes.Sequence, opener: str) -> None:
        self._write(keyword + " ")
        self.command(condition)
        self._terminate()
        self._write(" " + opener)

    def _block(self, body: nodes.Command, closer: str, *, terminate: bool = True) -> None:
        self._depth += 1
        self._write("\n") if body == nodes.Sequence(()) else self._newline()
        self.command(body)
        if terminate:
            self._terminate()
        self._depth -= 1
        self._newline()
        self._write(closer)

    def _redirects(self, redirects: tuple[nodes.Redirect, ...], *, first: bool = False) -> None:
        for index, redirect in enumerate(redirects):
            self._write(("" if first and not index else " ") + _redirect_text(redirect))
            if redirect.document:
                self._documents.append(redirect.document)

    def _terminate(self) -> None:
        if self._documents:
            self._flush_documents()
        elif self._pieces[-1] != " &":
            self._write(";")

    def _newline(self) -> None:
        self._flush_documents()
        self._write("\n" + _INDENT * self._depth)

    def _flush_documents(self) -> None:
        if self._documents:
            self._write("\n" + "".join(f"{d.body}{d.delimiter}\n" for d in self._documents))
            self._documents.clear()

    def _write(self, text: str) -> None:
        self._pieces.append(text)
