"""The state of one run of find, and the registry of its options, tests and actions."""

from collections.abc import Callable
from contextlib import ExitStack

from attrs import define, frozen

from openlore.commands.context import Context, Failure
from openlore.commands.files._times import Clock
from openlore.commands.find._index import listings_for
from openlore.patterns import Dialect
from openlore.vfs.path import VirtualPath
from openlore.vfs.source import Stat
from openlore.vfs.streams import Writer


@define
class Visit:
    """One file reached by the walk."""

    #: As it is printed: the starting point as typed, then the way down.
    path: str
    name: str
    #: With links followed, if the search follows them.
    node: VirtualPath
    #: With links not followed.
    entry: VirtualPath
    depth: int
    start: str
    pruned: bool = False
    _status: Stat | None = None

    @property
    def status(self) -> Stat:
        if self._status is None:
            self._status = self.node.stat()
        return self._status


Test = Callable[[Visit], object]


class Quit(Exception):
    """`-quit` was reached."""


class Search:
    """The settings and state of one run of find. Options change it as the expression is parsed."""

    def __init__(self, context: Context, words: list[str], cleanup: ExitStack) -> None:
        self.context = context
        self.clock = Clock(context)
        self.listings = listings_for(context, words)
        #: The moment from which ages are measured.
        self.origin = self.clock.now
        #: Which links are followed: `P` for none, `H` for starting points, `L` for all.
        self.links = "P"
        self.dialect = Dialect.EMACS
        self.min_depth = 0
        self.max_depth = float("inf")
        self.contents_first = False
        self.starts: list[str] = []
        #: Run when the walk is over, for `-exec … +`.
        self.finishers: list[Callable[[], None]] = []
        #: Run also whenever the walk goes up or down, for `-execdir … +`.
        self.level_finishers: list[Callable[[], None]] = []
        #: The rest of the expression, last word first.
        self.words = words[::-1]
        self._cleanup = cleanup
        self._outputs: dict[str, Writer] = {}

    def argument(self, primary: str) -> str:
        if not self.words:
            raise Failure(f"missing argument to `{primary}'")
        return self.words.pop()

    def reference(self, word: str) -> VirtualPath:
        """Look up the reference file of a test such as -newer. Raises `Failure` if that fails."""
        try:
            return self.context.view.lookup(self.context.path(word), follow=self.links != "P")
        except OSError as error:
            raise Failure(f"‘{word}’: {error.strerror}") from None

    def output(self, word: str) -> Writer:
        path = self.context.path(word)
        if path not in self._outputs:
            try:
                self._outputs[path] = self._cleanup.enter_context(self.context.create(word))
            except OSError as error:
                raise Failure(f"‘{word}’: {error.strerror}") from None
        return self._outputs[path]


#: Given the search and the word itself, reads any arguments. An option returns None.
Build = Callable[[Search, str], Test | None]


@frozen
class Primary:
    """The declaration of an option, test or action of find."""

    names: tuple[str, ...]
    arguments: str
    help: str
    build: Build
    #: It takes the place of the default `-print`.
    acts: bool


class Primaries(list[Primary]):
    """A list of primaries, with a decorator that adds to it."""

    def add(
        self, names: str, arguments: str, help: str, acts: bool = False
    ) -> Callable[[Build], Build]:
        def register(build: Build) -> Build:
            self.append(Primary(tuple(names.split()), arguments, help, build, acts))
            return build

        return register


def invalid(primary: str, text: str) -> Failure:
    return Failure(f"invalid argument `{text}' to `{primary}'")
