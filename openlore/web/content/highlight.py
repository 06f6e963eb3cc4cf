"""Syntax highlighting, in the few classes that our style sheet colours."""

import fnmatch
import functools
from html import escape

from pygments import token
from pygments.lexer import Lexer
from pygments.lexers import (
    c_cpp,
    configs,
    css,
    data,
    diff,
    dotnet,
    go,
    graphql,
    html,
    javascript,
    jvm,
    make,
    markup,
    objective,
    php,
    python,
    ruby,
    rust,
    shell,
    sql,
)

# Pygments finds lexers by importing them on demand, which a confined worker cannot do.
_LEXERS: list[type[Lexer]] = [
    *(c_cpp.CLexer, c_cpp.CppLexer, dotnet.CSharpLexer, go.GoLexer, rust.RustLexer),
    *(jvm.JavaLexer, jvm.KotlinLexer, jvm.ScalaLexer, objective.SwiftLexer),
    *(python.PythonLexer, python.PythonConsoleLexer, ruby.RubyLexer, php.PhpLexer),
    *(javascript.JavascriptLexer, javascript.TypeScriptLexer, css.CssLexer),
    *(html.HtmlLexer, html.XmlLexer, markup.MarkdownLexer, markup.RstLexer),
    *(shell.BashLexer, shell.BashSessionLexer, shell.PowerShellLexer, make.MakefileLexer),
    *(data.JsonLexer, data.YamlLexer, configs.TOMLLexer, configs.IniLexer),
    *(configs.DockerLexer, configs.NginxConfLexer, configs.TerraformLexer),
    *(sql.SqlLexer, graphql.GraphQLLexer, diff.DiffLexer),
]
_BY_LANGUAGE = {alias: lexer for lexer in _LEXERS for alias in lexer.aliases} | {
    "yml": data.YamlLexer,
    "jsonc": data.JsonLexer,
    "jsonl": data.JsonLexer,
    "jsx": javascript.JavascriptLexer,
    "tsx": javascript.TypeScriptLexer,
    "svg": html.XmlLexer,
}
# These two would look up the lexer of each embedded block by importing it.
_OPTIONS = {"stripnl": False, "handlecodeblocks": False}

# The first that fits wins.
_CLASSES = [
    (token.Comment.Preproc, "hl-keyword"),
    (token.Comment, "hl-comment"),
    (token.Keyword.Constant, "hl-number"),
    (token.Keyword, "hl-keyword"),
    (token.Operator.Word, "hl-keyword"),
    (token.String, "hl-string"),
    (token.Number, "hl-number"),
    (token.Name.Attribute, "hl-name"),
    (token.Name.Builtin, "hl-name"),
    (token.Name.Class, "hl-name"),
    (token.Name.Decorator, "hl-name"),
    (token.Name.Function, "hl-name"),
    (token.Name.Tag, "hl-name"),
    (token.Name.Variable, "hl-number"),
    (token.Generic.Heading, "hl-heading"),
    (token.Generic.Subheading, "hl-heading"),
    (token.Generic.Prompt, "hl-comment"),
    (token.Generic.Inserted, "hl-added"),
    (token.Generic.Deleted, "hl-removed"),
]
CLASS_NAMES = {name for _, name in _CLASSES}

# Lexing takes about a second for this much; longer text is shown plain.
MAX_HIGHLIGHTED = 256 * 1024


def language_of(file_name: str) -> str:
    """The language that a file's name suggests, or the empty string."""
    # Sphinx publishes its sources as NAME.rst.txt.
    name = file_name.lower().replace(".rst.txt", ".rst")
    for lexer in _LEXERS:
        if any(fnmatch.fnmatchcase(name, pattern.lower()) for pattern in lexer.filenames):
            return lexer.aliases[0]
    suffix = name.rpartition(".")[2]
    return suffix if suffix in _BY_LANGUAGE else ""


def highlight_lines(text: str, language: str) -> list[str]:
    """The HTML of each line of `text`, whose lines end in LF."""
    text = text.removesuffix("\n")
    plain = [escape(line, quote=False) for line in text.split("\n")]
    lexer = _BY_LANGUAGE.get(language.lower())
    if lexer is None or len(text) > MAX_HIGHLIGHTED:
        return plain
    tokens = list(lexer(**_OPTIONS).get_tokens(text + "\n"))
    if "".join(value for _, value in tokens) != text + "\n":
        # Some lexers drop or rewrite what they do not expect. The text matters more than colour.
        return plain
    lines: list[list[str]] = [[]]
    for kind, value in tokens:
        name = _class_of(kind)
        for index, piece in enumerate(escape(value, quote=False).split("\n")):
            if index:
                lines.append([])
            lines[-1].append(f'<span class="{name}">{piece}</span>' if name and piece else piece)
    return ["".join(pieces) for pieces in lines[:-1]]


@functools.cache
def _class_of(kind: token._TokenType) -> str:
    return next((name for family, name in _CLASSES if token.is_token_subtype(kind, family)), "")
