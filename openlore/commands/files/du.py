from collections.abc import Iterator

from attrs import define

from openlore.commands.context import Context, Failure
from openlore.commands.declare import command
from openlore.commands.files._lists import names_in
from openlore.commands.files._metadata import disk_usage, joined
from openlore.commands.files._quoting import quoted
from openlore.commands.files._sizes import Scale, parse_size
from openlore.commands.files._times import Clock, time_style
from openlore.commands.options import Option, UsageError
from openlore.patterns import compile_glob
from openlore.vfs.path import VirtualPath

_UNITS = {"bytes": "1", "k": "1024", "m": "1048576", "human-readable": "human-readable", "si": "si"}


@command(
    "du",
    "Add up the space that files take, in blocks of 4 KiB.",
    "[OPTION]... [FILE]...",
    [
        Option("-0, --null", "end each line with NUL"),
        Option("-a, --all", "show files too, not only directories"),
        Option("--apparent-size", "count the bytes in files, not their blocks"),
        Option("-B, --block-size=SIZE", "show sizes in units of SIZE"),
        Option("-b, --bytes", "the same as --apparent-size --block-size=1"),
        Option("-c, --total", "add a grand total"),
        Option("-D, -H, --dereference-args", "follow links that are operands"),
        Option("-d, --max-depth=N", "show at most N levels below each operand"),
        Option("--exclude=PATTERN", "leave out files that match"),
        Option("-X, --exclude-from=FILE", "leave out files that match a line of FILE"),
        Option("--files0-from=FILE", "take the names from FILE, each ended by NUL"),
        Option("-h, --human-readable", "show sizes like 1.5K and 23M"),
        Option("--si", "as -h, in powers of 1000"),
        Option("--inodes", "count files, not space"),
        Option("-k", "show sizes in KiB (the default)"),
        Option("-m", "show sizes in MiB"),
        Option("-L, --dereference", "follow all links"),
        Option("-P, --no-dereference", "follow no links (the default)"),
        Option("-l, --count-links", "count a file each time that it is reached"),
        Option("-S, --separate-dirs", "leave subdirectories out of a directory's size"),
        Option("-s, --summarize", "show only each operand's total"),
        Option("-t, --threshold=SIZE", "hide what is smaller than SIZE; if negative, larger"),
        Option("--time[=WORD]", "show the time of the latest change inside"),
        Option("--time-style=STYLE", "full-iso, long-iso, iso or +FORMAT"),
        Option("-x, --one-file-system", "change nothing, since the tree is one filesystem"),
    ],
)
def du(context: Context) -> None:
    options, words = context.options, context.operands or ["."]
    if (source := options.value("files0-from")) is not None:
        if context.operands:
            raise UsageError("file operands cannot be combined with --files0-from")
        words = names_in(context, source, b"\0")
    walker = _UsageWalker(context)
    total = _Usage()
    for word in words:
        total.add(walker.measure(word))
    if options.has("total"):
        walker.show(total, "total")


@define
class _Usage:
    amount: int = 0
    latest: float = 0.0

    def add(self, other: "_Usage") -> None:
        self.amount += other.amount
        self.latest = max(self.latest, other.latest)


@define
class _Level:
    """A directory that is being added up."""

    name: str
    node: VirtualPath
    unread: Iterator[VirtualPath]
    whole: _Usage
    #: Without its subdirectories.
    own: _Usage


class _UsageWalker:
    """Walks each operand, adding up and printing its sizes."""

    def __init__(self, context: Context) -> None:
        options = context.options
        self._context = context
        self._depth = _max_depth(context)
        self._scale = _scale(context)
        self._threshold = _threshold(options.value("threshold"))
        self._links = options.last_of("dereference", "dereference-args", "no-dereference")
        self._shows_files = options.has("all")
        self._separates = options.has("separate-dirs")
        self._counts_files = options.has("inodes")
        self._apparent = options.has("apparent-size", "bytes")
        self._repeats = options.has("count-links")
        self._end = "\0" if options.has("null") else "\n"
        self._clock = Clock(context)
        style = time_style(options.value("time-style", "long-iso"), iso="%Y-%m-%d")
        self._time_format = style if options.has("time") else None
        patterns = options.values("exclude")
        for source in options.values("exclude-from"):
            patterns += filter(None, names_in(context, source, b"\n"))
        # A pattern may match the whole path, or from after any slash.
        self._excluded = [compile_glob(lead + text) for text in patterns for lead in ("", "*/")]
        self._seen: set[str] = set()

    def measure(self, word: str) -> _Usage:
        context = self._context
        follows = self._links in ("dereference", "dereference-args")
        try:
            node = context.view.lookup(context.path(word), follow=follows)
        except OSError as error:
            context.error(f"cannot access {quoted(word)}", error)
            return _Usage()
        # The outermost level stands for the command line.
        levels = [_Level("", node, iter(()), _Usage(), _Usage())]
        self._enter(word.rstrip("/") + "/" if word.endswith("/") else word, node, levels)
        while len(levels) > 1:
            level = levels[-1]
            if (child := next(level.unread, None)) is not None:
                self._enter(joined(level.name, child.name), child, levels)
                continue
            levels.pop()
            levels[-1].whole.add(level.whole)
            self._report(level.own if self._separates else level.whole, level.name, len(levels) - 1)
        return levels[0].whole

    def show(self, usage: _Usage, name: str) -> None:
        cells = [self._scale(usage.amount), name]
        if self._time_format is not None:
            cells.insert(1, self._clock.format(self._time_format, usage.latest))
        self._context.write("\t".join(cells) + self._end)

    def _enter(self, name: str, node: VirtualPath, levels: list[_Level]) -> None:
        if any(glob.matches(name) for glob in self._excluded):
            return
        try:
            node = node.follow() if self._links == "dereference" else node
            status = node.stat()
            children = node.children() if node.is_directory else []
        except OSError as error:
            self._context.error(f"cannot access {quoted(name)}", error)
            return
        counted = {level.node.path for level in levels[1:]} if self._repeats else self._seen
        if node.path in counted:
            return
        counted.add(node.path)
        amount = 1 if self._counts_files else status.size if self._apparent else disk_usage(status)
        usage = _Usage(amount, status.mtime)
        if node.is_directory:
            levels.append(_Level(name, node, iter(children), usage, _Usage(amount, status.mtime)))
            return
        levels[-1].whole.add(usage)
        levels[-1].own.add(usage)
        if self._shows_files or len(levels) == 1:
            self._report(usage, name, len(levels) - 1)

    def _report(self, usage: _Usage, name: str, depth: int) -> None:
        limit = self._threshold
        if (self._depth is None or depth <= self._depth) and (
            usage.amount >= limit if limit >= 0 else usage.amount <= -limit
        ):
            self.show(usage, name)


def _max_depth(context: Context) -> int | None:
    options = context.options
    depth = options.integer("max-depth", 0) if options.has("max-depth") else None
    if not options.has("summarize"):
        return depth
    if options.has("all"):
        raise UsageError("cannot both summarize and show all entries")
    if depth:
        raise UsageError(f"summarizing conflicts with --max-depth={depth}")
    return 0


def _scale(context: Context) -> Scale:
    options, environment = context.options, context.environment
    last = options.last_of("block-size", *_UNITS)
    text = _UNITS.get(last or "") or options.value("block-size")
    scale = Scale.parse(
        text or environment.get("DU_BLOCK_SIZE") or environment.get("BLOCK_SIZE") or "1024"
    )
    return Scale() if options.has("inodes") and not scale.automatic else scale


def _threshold(text: str | None) -> int:
    if text is None:
        return 0
    size = parse_size(text.removeprefix("-"))
    if size is None or text == "-0":
        raise Failure(f"invalid --threshold argument '{text}'")
    return -size if text.startswith("-") else size
