"""Declares the options of ls and resolves them, with their overrides, to one `Style`."""

from collections.abc import Callable, Mapping

from attrs import frozen

from openlore.commands.context import Context, Failure
from openlore.commands.files._colours import shows_colour
from openlore.commands.files._quoting import STYLES, masked
from openlore.commands.files._sizes import Scale
from openlore.commands.files._times import LISTING_STYLE, time_style
from openlore.commands.options import Option, Options, UsageError

OPTIONS = (
    Option("-a, --all", "include names that start with a dot"),
    Option("-A, --almost-all", "as -a, but without . and .."),
    Option("--author", "with -l, add the author"),
    Option("-b, --escape", "show unprintable characters as C escapes"),
    Option("--block-size=SIZE", "show sizes in units of SIZE"),
    Option("-B, --ignore-backups", "leave out names that end in ~"),
    Option("-c", "the same as --time=ctime"),
    Option("-C", "list in columns"),
    Option("--color[=WHEN]", "colour the names: always, auto or never"),
    Option("-d, --directory", "list directories themselves, not what they hold"),
    Option("-f", "the same as -aU"),
    Option("-F, --classify[=WHEN]", "mark directories with / and links with @"),
    Option("--file-type", "the same as -F"),
    Option("--format=WORD", "across, commas, long, single-column or vertical"),
    Option("--full-time", "the same as -l --time-style=full-iso"),
    Option("-g", "as -l, without the owner"),
    Option("--group-directories-first", "list directories before files"),
    Option("-G, --no-group", "with -l, leave out the group"),
    Option("-h, --human-readable", "show sizes like 1.5K and 23M"),
    Option("--si", "as -h, in powers of 1000"),
    Option("-H, --dereference-command-line", "follow links that are operands"),
    Option("--dereference-command-line-symlink-to-dir", "follow those that lead to directories"),
    Option("--hide=PATTERN", "leave out matching names, unless -a or -A is given"),
    Option("--indicator-style=WORD", "none, slash, file-type or classify"),
    Option("-i, --inode", "show inode numbers"),
    Option("-I, --ignore=PATTERN", "leave out matching names"),
    Option("-k, --kibibytes", "count blocks of 1024 bytes (the default)"),
    Option("-l", "show mode, owner, size and time"),
    Option("-L, --dereference", "describe what links lead to"),
    Option("-m", "fill lines with names between commas"),
    Option("-n, --numeric-uid-gid", "as -l, with owner and group as numbers"),
    Option("-N, --literal", "never quote names"),
    Option("-o", "as -l, without the group"),
    Option("-p", "mark directories with /"),
    Option("-q, --hide-control-chars", "show unprintable characters as ?"),
    Option("--show-control-chars", "print unprintable characters as they are"),
    Option("-Q, --quote-name", "put names in double quotes"),
    Option("--quoting-style=WORD", ", ".join(STYLES)),
    Option("-r, --reverse", "reverse the order"),
    Option("-R, --recursive", "list subdirectories too"),
    Option("-s, --size", "show the blocks that each file takes"),
    Option("-S", "sort by size, largest first"),
    Option("--sort=WORD", "none, size, time, version, extension or width"),
    Option("--time=WORD", "atime, ctime or birth; a file has one time, which stands for all"),
    Option("--time-style=STYLE", "full-iso, long-iso, iso, locale or +FORMAT"),
    Option("-t", "sort by time, newest first"),
    Option("-T, --tabsize=COLS", "the distance between tab stops"),
    Option("-u", "the same as --time=atime"),
    Option("-U", "do not sort"),
    Option("-v", "sort numbers in names by value"),
    Option("-w, --width=COLS", "the width of a line; 0 for no limit"),
    Option("-x", "list in columns, filling rows first"),
    Option("-X", "sort by extension"),
    Option("--zero", "end each line with NUL"),
    Option("-1", "one name to a line"),
)

_LONG = dict.fromkeys(("l", "g", "o", "numeric-uid-gid", "full-time"), "long")
_LAYOUTS = {**_LONG, "C": "vertical", "x": "across", "m": "commas"}
_LAYOUT_WORDS = ("verbose", "long", "commas", "horizontal", "across", "vertical", "single-column")
_ORDERS = {"S": "size", "t": "time", "v": "version", "X": "extension", "U": "none", "f": "none"}
_ORDER_WORDS = ("none", "time", "size", "extension", "version", "width")
_TIME_WORDS = ("atime", "access", "use", "ctime", "status", "birth", "creation")
_MARKS = {"p": "slash", "file-type": "file-type", "classify": "classify"}
_QUOTINGS = {"escape": "escape", "literal": "literal", "quote-name": "c", "zero": "literal"}
_WHEN = ("always", "yes", "force", "never", "no", "none", "auto", "tty", "if-tty")


@frozen
class Style:
    """The layout, order and formats that the options of ls select."""

    layout: str
    order: str
    marks: str
    quote: Callable[[str], str]
    #: Names without quotes are indented to line up with quoted ones.
    aligns_quotes: bool
    colours: bool
    #: Zero for no limit.
    width: int
    tab: int
    sizes: Scale
    blocks: Scale
    #: For old files, and for recent ones.
    times: tuple[str, str]
    end: str


def style_of(context: Context) -> Style:
    options, environment = context.options, context.environment
    terminal = context.stdout.is_terminal
    layout = _layout(options, terminal)
    order = _last(options, _ORDERS, "sort", _ORDER_WORDS)
    _choice(options, "time", _TIME_WORDS, "")
    if not order and layout != "long" and options.has("c", "u", "time"):
        order = "time"
    marks = _last(options, _MARKS, "indicator-style", ("none", *_MARKS.values()))
    if options.has("classify") and not _applies(options, "classify", terminal):
        marks = ""
    quoting = _last(options, _QUOTINGS, "quoting-style", tuple(STYLES))
    if not quoting and environment.get("QUOTING_STYLE") in STYLES:
        quoting = environment["QUOTING_STYLE"]
    quoting = quoting or ("shell-escape" if terminal else "literal")
    quote = STYLES[quoting]
    controls = options.last_of("hide-control-chars", "show-control-chars", "zero")
    hides = controls == "hide-control-chars" if controls else terminal
    colours = _applies(options, "color", terminal) and shows_colour(environment)
    columns = environment.get("COLUMNS", "")
    usual_width = int(columns) if columns.isdecimal() and len(columns) < 9 else 80
    width = options.integer("width", usual_width)
    tabular = layout == "long" or (layout in ("vertical", "across") and width > 0)
    scale = _scale(options, environment)
    return Style(
        layout=layout,
        order=order or "name",
        marks="" if marks == "none" else marks,
        quote=(lambda name: masked(quote(name))) if hides else quote,
        aligns_quotes=tabular and quoting in ("shell", "shell-escape", "c-maybe"),
        colours=colours,
        width=width,
        tab=0 if colours else options.integer("tabsize", 8),
        sizes=scale or Scale(),
        blocks=scale or Scale(1024),
        times=_time_formats(options, environment),
        end="\0" if options.has("zero") else "\n",
    )


def _choice(options: Options, key: str, words: tuple[str, ...], default: str) -> str:
    """Read an option's word. As in GNU ls, a bad word gives status 1, but a bad option 2."""
    try:
        return options.choice(key, words, default)
    except UsageError as error:
        raise Failure(str(error), 1) from None


def _last(options: Options, flags: Mapping[str, str], key: str, words: tuple[str, ...]) -> str:
    """The meaning of the last among `flags` and `--key=WORD`."""
    last = options.last_of(key, *flags)
    word = _choice(options, key, words, "")
    return word if last is None or last == key else flags[last]


def _layout(options: Options, terminal: bool) -> str:
    word = _choice(options, "format", _LAYOUT_WORDS, "")
    layouts = {**_LAYOUTS, "format": {"verbose": "long", "horizontal": "across"}.get(word, word)}
    usual = layout = "vertical" if terminal else "single-column"
    for given in options:
        if given.key in ("1", "zero") and layout != "long":
            layout = "single-column"
        elif given.key == "f" and layout == "long":
            layout = usual
        layout = layouts.get(given.key, layout)
    return layout


def _applies(options: Options, key: str, terminal: bool) -> bool:
    if not options.has(key):
        return False
    when = _WHEN.index(_choice(options, key, _WHEN, "always")) // 3
    return (True, False, terminal)[when]


def _scale(options: Options, environment: Mapping[str, str]) -> Scale | None:
    last = options.last_of("human-readable", "si", "block-size")
    text = options.value(last) if last == "block-size" else last
    text = text or environment.get("LS_BLOCK_SIZE") or environment.get("BLOCK_SIZE")
    return Scale.parse(text) if text else None


def _time_formats(options: Options, environment: Mapping[str, str]) -> tuple[str, str]:
    name = options.value("time-style", environment.get("TIME_STYLE", "locale"))
    if options.last_of("time-style", "full-time") == "full-time":
        name = "full-iso"
    template = time_style(
        name.removeprefix("posix-"), iso="%Y-%m-%d \n%m-%d %H:%M", locale="\n".join(LISTING_STYLE)
    )
    old, newline, recent = template.partition("\n")
    return old, recent if newline else old
