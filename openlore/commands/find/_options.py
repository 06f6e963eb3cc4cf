"""find's options, such as -maxdepth, which affect the walk or how later words are parsed."""

from openlore.commands.context import Failure
from openlore.commands.files._lists import names_in
from openlore.commands.files._quoting import curly
from openlore.commands.find._search import Primaries, Search
from openlore.patterns import Dialect

OPTIONS = Primaries()

_DIALECTS = {
    **dict.fromkeys(("findutils-default", "emacs"), Dialect.EMACS),
    **dict.fromkeys(("posix-basic", "posix-minimal-basic", "grep", "sed", "ed"), Dialect.BASIC),
    **dict.fromkeys(("posix-extended", "posix-egrep", "egrep"), Dialect.EXTENDED),
    **dict.fromkeys(("awk", "posix-awk", "gnu-awk"), Dialect.AWK),
}
_DAY = 24 * 60 * 60


@OPTIONS.add("-maxdepth -mindepth", "N", "act at most, or at least, N levels down")
def _depth_limit(search: Search, word: str) -> None:
    text = search.argument(word)
    if not (text.isascii() and text.isdigit() and len(text) < 11):
        raise Failure(
            f"Expected a positive decimal integer argument to {word}, but got {curly(text)}"
        )
    if word == "-maxdepth":
        search.max_depth = int(text)
    else:
        search.min_depth = int(text)


@OPTIONS.add("-depth -d", "", "visit a directory after what it holds")
def _contents_first(search: Search, word: str) -> None:
    search.contents_first = True


@OPTIONS.add("-follow", "", "the same as -L")
def _follow(search: Search, word: str) -> None:
    search.links = "L"


@OPTIONS.add("-daystart", "", "measure ages from the end of today")
def _daystart(search: Search, word: str) -> None:
    search.origin = (search.clock.parse("00:00") or 0) + _DAY


@OPTIONS.add("-regextype", "TYPE", "emacs (the default), posix-basic, posix-extended, awk …")
def _regextype(search: Search, word: str) -> None:
    name = search.argument(word)
    if name not in _DIALECTS:
        valid = ", ".join(map(curly, _DIALECTS))
        raise Failure(f"Unknown regular expression type {curly(name)}; valid types are {valid}.")
    search.dialect = _DIALECTS[name]


@OPTIONS.add("-files0-from", "FILE", "take the starting points from FILE, each ended by NUL")
def _files0_from(search: Search, word: str) -> None:
    source = search.argument(word)
    if search.context.operands:
        raise Failure("file operands cannot be combined with -files0-from")
    search.starts = names_in(search.context, source, b"\0")


@OPTIONS.add(
    "-xdev -mount -noleaf -warn -nowarn -ignore_readdir_race -noignore_readdir_race",
    "",
    "change nothing, since the tree is one filesystem",
)
def _without_effect(search: Search, word: str) -> None:
    return None
