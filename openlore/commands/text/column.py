import re
from collections.abc import Iterator

from openlore.base.text import encode
from openlore.commands.context import Context, Failure
from openlore.commands.declare import command
from openlore.commands.options import Option, Options
from openlore.commands.text import _table
from openlore.commands.text._common import batched_lines, split_lines
from openlore.commands.text._table import Column, Node, Row, width_of

_TABLE_ONLY = [
    Option("-N, --table-columns=NAMES", "name the columns, and print a header"),
    Option("-n, --table-name=NAME", "name the table in JSON"),
    Option("-O, --table-order=COLUMNS", "print these columns first"),
    Option("-H, --table-hide=COLUMNS", "omit these columns; - means all without a name"),
    Option("-R, --table-right=COLUMNS", "align these columns to the right"),
    Option("-T, --table-truncate=COLUMNS", "cut these columns if the table is too wide"),
    Option("-W, --table-wrap=COLUMNS", "wrap these columns if the table is too wide"),
    Option("-E, --table-noextreme=COLUMNS", "unusually long cells do not widen these columns"),
]
_WORD = re.compile(r"[^ \t]+")
_RANGE = re.compile(r"([0-9]{1,9})-([0-9]{1,9})")


@command(
    "column",
    "Arrange a list in columns, or align a table.",
    "[OPTION]... [FILE]...",
    [
        Option("-t, --table", "align the fields of each line as a table"),
        Option("-s, --separator=CHARS", "fields are separated by any of CHARS, not by blanks"),
        Option("-o, --output-separator=TEXT", "put TEXT between columns, not two spaces"),
        Option("-c, --output-width=N", "the output is N columns wide (default 80)"),
        Option("-x, --fillrows", "fill rows before columns"),
        Option("-L, --keep-empty-lines, --table-empty-lines", "do not drop empty lines"),
        Option("-l, --table-columns-limit=N", "column N takes the rest of the line"),
        *_TABLE_ONLY,
        Option("-d, --table-noheadings", "print no header"),
        Option("-e, --table-header-repeat", "repeat the header on each page"),
        Option("-J, --json", "print the table as JSON; needs -N"),
        Option("-r, --tree=COLUMN", "draw a tree in this column; needs -i and -p"),
        Option("-i, --tree-id=COLUMN", "the column that identifies a row"),
        Option("-p, --tree-parent=COLUMN", "the column that names a row's parent"),
    ],
    details="COLUMNS is a list of names or numbers, joined by commas.",
)
def column(context: Context) -> None:
    options = context.options
    is_table = options.has("table", "json", "tree")
    _check(options, is_table)
    variable = context.environment.get("COLUMNS", "")
    default = int(variable) if re.fullmatch("[1-9][0-9]{0,8}", variable) else 80
    width = options.integer("output-width", default)
    keep_empty = options.has("keep-empty-lines")
    entries = [
        line.decode("utf-8", "backslashreplace") if line.strip() else ""
        for _, reader in context.inputs()
        for line in split_lines(reader.read_all())
        if keep_empty or line.strip()
    ]
    if not entries:
        return
    lines = (
        _table_lines(entries, options, width) if is_table else _list_lines(entries, options, width)
    )
    for piece in batched_lines(map(encode, lines)):
        context.write(piece)
    if is_table:
        # As in util-linux, a printed table is a success even if some file was missing.
        context.status = 0


def _check(options: Options, is_table: bool) -> None:
    if options.has("fillrows") and options.has("table", "json", "table-columns"):
        raise Failure("--fillrows cannot be combined with a table")
    if options.has("tree") and not (options.has("tree-id") and options.has("tree-parent")):
        raise Failure("options --tree-id and --tree-parent are required for tree formatting")
    if not is_table and options.has(*(option.key for option in _TABLE_ONLY)):
        raise Failure("option --table required for all --table-*")
    if options.has("json") and not options.has("table-columns"):
        raise Failure("option --table-columns required for --json")


def _list_lines(entries: list[str], options: Options, width: int) -> Iterator[str]:
    stops = max(map(width_of, entries)) // 8 + 1
    across = max(width // (stops * 8), 1)
    down = -(-len(entries) // across)
    by_rows = options.has("fillrows")
    for row in range(down):
        *cells, last = entries[row * across : (row + 1) * across] if by_rows else entries[row::down]
        yield "".join(cell + "\t" * (stops - width_of(cell) // 8) for cell in cells) + last


def _rows(entries: list[str], options: Options) -> list[Row]:
    limit = options.integer("table-columns-limit", 0, 1)
    given = options.value("separator")
    if given == "" or limit == 1:
        return [[entry] for entry in entries]
    splits = min(max(limit - 1, 0), max(map(len, entries)))
    if given is not None:
        split = re.compile(f"[{re.escape(given)}]").split
        return [split(entry, splits) for entry in entries]
    if not splits:
        return [_WORD.findall(entry) for entry in entries]
    return [_words_and_rest(entry, splits) for entry in entries]


def _words_and_rest(entry: str, count: int) -> Row:
    words = list(_WORD.finditer(entry))[:count]
    rest = entry[words[-1].end() + 1 :] if len(words) == count else ""
    return [word[0] for word in words] + [rest] * bool(rest)


def _table_lines(entries: list[str], options: Options, width: int) -> Iterator[str]:
    rows = _rows(entries, options)
    names = [name for name in options.value("table-columns", "").split(",") if name]
    count = max(len(names), *map(len, rows))
    rows = [row + [""] * (count - len(row)) for row in rows]
    columns = [
        Column(index, names[index] if index < len(names) else None) for index in range(count)
    ]
    shown = _configured(columns, options)
    if not shown:
        return
    roots = [Node(row, []) for row in rows]
    if options.has("tree"):
        tree, identity, parent = (
            _named(columns, options.value(key, "")).index
            for key in ("tree", "tree-id", "tree-parent")
        )
        roots = _table.forest(rows, identity, parent)
        rows = list(_table.tree_rows(roots, tree))
    if options.has("json"):
        if any(column.name is None for column in shown):
            raise Failure(f"for JSON the name of the column {len(names) + 1} is required")
        yield _table.as_json(options.value("table-name", "table"), shown, roots)
        return
    separator = options.value("output-separator", "  ")
    _table.fit(shown, rows, width - width_of(separator) * (len(shown) - 1))
    header = None
    if names and not options.has("table-noheadings"):
        header = [column.name or "" for column in columns]
    yield from _table.as_lines(shown, rows, separator, header, options.has("table-header-repeat"))


def _configured(columns: list[Column], options: Options) -> list[Column]:
    """Applies the options that name columns, and gives those to show in their order."""

    def chosen(key: str) -> list[Column]:
        words = filter(None, options.value(key, "").split(","))
        return [column for word in words for column in _selected(columns, word)]

    for column in chosen("table-right"):
        column.right = True
    for column in chosen("table-truncate"):
        column.truncates = True
    for column in chosen("table-wrap"):
        column.wraps = True
    hidden = {column.index for column in chosen("table-hide")}
    visible = [column for column in columns if column.index not in hidden]
    for column in chosen("table-noextreme") if options.has("table-noextreme") else visible[-1:]:
        column.ignores_extremes = True
    order = dict.fromkeys(column.index for column in chosen("table-order") + visible)
    return [columns[index] for index in order if index not in hidden]


def _selected(columns: list[Column], word: str) -> list[Column]:
    if word == "0":
        return columns
    if word == "-":
        return [column for column in columns if column.name is None]
    if word.isascii() and word.isdigit():
        word = f"{word}-{word}"
    if match := _RANGE.fullmatch(word):
        return columns[int(match[1]) - 1 : int(match[2])]
    return [_named(columns, word)]


def _named(columns: list[Column], word: str) -> Column:
    for column in columns:
        if word in (str(column.index + 1), column.name):
            return column
    raise Failure(f"undefined column name '{word}'")
