"""Lets the index list directories for find, and skip those in which no name can match."""

from collections.abc import Callable, Sequence

from openlore.commands.context import Context
from openlore.patterns import compile_glob
from openlore.search.exact.listing import Listings

_MAY_WRITE = {"-delete", "-exec", "-execdir", "-ok", "-okdir"}
# With these, a file that fails the first test still matters.
_NEED_EVERY_FILE = {"-o", "-or", ",", "-execdir", "-okdir"}
_HARMLESS_BEFORE_NAME = ("-maxdepth", "-mindepth", "-type")


def listings_for(context: Context, expression: Sequence[str]) -> Listings:
    if "write" in context.host.facts.enabled_commands and not _MAY_WRITE.isdisjoint(expression):
        return Listings(context.view, None)
    return Listings(context.view, context.host.request, _required_name(expression))


def _required_name(expression: Sequence[str]) -> Callable[[str], object] | None:
    """A test that a file's name must pass for the expression to have any effect on it."""
    if _NEED_EVERY_FILE.isdisjoint(expression):
        for word, argument in zip(expression[::2], expression[1::2], strict=False):
            if word in ("-name", "-iname"):
                return compile_glob(argument, ignore_case=word == "-iname").test
            if word not in _HARMLESS_BEFORE_NAME:
                break
    return None
