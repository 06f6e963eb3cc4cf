from collections.abc import Callable
from functools import partial

from openlore.commands.context import Context, Failure
from openlore.commands.declare import command
from openlore.commands.files._metadata import BLOCK_SIZE
from openlore.commands.files._quoting import curly, quoted
from openlore.commands.files._sizes import divide_up, parse_size
from openlore.commands.options import Option, UsageError
from openlore.vfs.errors import describe

#: From the present size and the number given, the new size.
_RULES: dict[str, Callable[[int, int], int]] = {
    "+": lambda size, amount: size + amount,
    "-": lambda size, amount: max(size - amount, 0),
    "<": min,
    ">": max,
    "/": lambda size, amount: size // amount * amount,
    "%": lambda size, amount: divide_up(size, amount) * amount,
}


@command(
    "truncate",
    "Cut files short, or fill them out with NULs.",
    "OPTION... FILE...",
    [
        Option("-c, --no-create", "do not make missing files"),
        Option("-o, --io-blocks", "SIZE counts blocks of 4 KiB"),
        Option("-r, --reference=FILE", "start from the size of FILE"),
        Option("-s, --size=SIZE", "the new size, such as 0 or 10K"),
    ],
    details="SIZE may start with + (grow by), - (shrink by), < (at most), > (at least),\n"
    "/ (round down to a multiple of) or % (round up).",
)
def truncate(context: Context) -> None:
    new_size = _sizing(context)
    if not context.operands:
        raise UsageError("missing file operand")

    def resized(limit: str, content: bytes | None) -> bytes:
        size = new_size(len(content or b""))
        if size > getattr(context.limits, limit):
            raise context.limits.exceeded(limit)
        return (content or b"")[:size].ljust(size, b"\0")

    for word in context.operands:
        path = context.path(word)
        if context.options.has("no-create") and not context.view.exists(path):
            continue
        limit = "tmp_size" if context.view.is_scratch(path) else "file_size"
        try:
            if new_size(context.limits.file_size) == new_size(0) == 0:
                # Emptying a file replaces it, so it must not wipe out a change unseen.
                context.create(word).close()
            else:
                context.replace(word, partial(resized, limit))
        except OSError as error:
            context.error(f"cannot open {quoted(word)} for writing", error)


def _sizing(context: Context) -> Callable[[int], int]:
    options = context.options
    reference = options.value("reference")
    if reference is None and not options.has("size"):
        raise UsageError("you must specify either ‘--size’ or ‘--reference’")
    text = options.value("size", "+0").lstrip()
    rule = _RULES.get(text[:1])
    number = parse_size(text[1:] if rule else text)
    if number is None or text.endswith("b"):
        raise Failure(f"Invalid number: {curly(text)}")
    if not number and text[0] in "/%":
        raise Failure("division by zero")
    amount = number * (BLOCK_SIZE if options.has("io-blocks") else 1)
    if reference is None:
        return lambda size: rule(size, amount) if rule else amount
    if rule is None:
        raise UsageError("you must specify a relative ‘--size’ with ‘--reference’")
    try:
        fixed = rule(context.view.stat(context.path(reference)).size, amount)
    except OSError as error:
        raise Failure(f"cannot stat {quoted(reference)}: {describe(error)}") from None
    return lambda size: fixed
