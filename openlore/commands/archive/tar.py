"""`tar -c`, with which a caller takes a folder in one command."""

import re
from collections.abc import Iterator
from contextlib import nullcontext

from openlore.base.text import decode
from openlore.commands.archive._packing import COMPRESSORS, Packer
from openlore.commands.context import Context, Failure
from openlore.commands.declare import command
from openlore.commands.options import Option, OptionParser, Options, UsageError
from openlore.vfs.errors import describe

_OPTIONS = [
    Option("-c, --create", "make an archive"),
    Option(
        "-f, --file=ARCHIVE", "write it to this file; by default, or with -, to standard output"
    ),
    Option("-C, --directory=DIR", "take the names that follow from this directory"),
    Option("-z, --gzip", "compress with gzip"),
    Option("-j, --bzip2", "compress with bzip2"),
    Option("-J, --xz", "compress with xz"),
    Option("-a, --auto-compress", "compress as the suffix of ARCHIVE says"),
    Option("-h, --dereference", "store what links lead to"),
    Option("-P, --absolute-names", "keep a leading / and ../ in names"),
    Option("-T, --files-from=FILE", "also take the names in FILE, one a line"),
    Option("--null", "the names of -T end with NUL"),
    Option("--exclude=PATTERN", "leave out what has a name or path that matches"),
    Option("--no-recursion", "store a directory without what is in it"),
    Option("-p, --preserve-permissions", "no effect: it concerns unpacking"),
    Option("-v, --verbose", "print each name"),
]
_OTHER_MODES = Option(
    "-x, -t, -r, -u, -d, --extract, --list, --append, --update, --diff", "", "other"
)
_PARSER = OptionParser((*_OPTIONS, _OTHER_MODES), False)
_SUFFIXES = {"gzip": (".gz", ".tgz"), "bzip2": (".bz2", ".tbz2", ".tbz"), "xz": (".xz", ".txz")}
_OUTSIDE = re.compile(r"(?s)(?:(?:.*/)?\.\.(?:/|$))?/*")


@command(
    "tar",
    "Pack files and folders into an archive.",
    "-c [OPTION]... [FILE]...\ncf[z] ARCHIVE [FILE]...",
    _OPTIONS,
    details="It only makes archives: unpack on your own machine, as in\n"
    "`ssh HOST tar -czC /docs guides | tar -xz`. Text forms of PDF and Office files are left out.",
    raw=True,
    shows_content=True,
    error_status=2,
)
def tar(context: Context) -> None:
    options, operands = _PARSER.parse(_with_dashes(list(context.arguments)))
    if not options.has("create") or options.has("other"):
        raise UsageError("only -c works here; fetch an archive to list or unpack it")
    if not operands and not options.has("files-from"):
        raise UsageError("refusing to create an empty archive")
    name = options.value("file", "-")
    if name == "-" and context.stdout.is_terminal:
        raise Failure("refusing to write an archive to a terminal (missing -f option?)")
    try:
        output = nullcontext(context.stdout) if name == "-" else context.create(name)
    except OSError as error:
        raise Failure(f"{name}: Cannot open: {describe(error)}") from None
    with output as writer:
        packer = Packer(context, options, writer, _compression(options, name))
        reported = set()
        for directory, word in _members(context, options, operands):
            outside = "" if options.has("absolute-names") else _OUTSIDE.findall(word)[0]
            if outside and outside not in reported:
                reported.add(outside)
                context.warn(f"Removing leading `{outside}' from member names")
            packer.add(directory, word, word.removeprefix(outside).rstrip("/") or ".")
        packer.finish()
    if context.status:
        context.warn("Exiting with failure status due to previous errors")


def _with_dashes(arguments: list[str]) -> list[str]:
    """Rewrite the old style, `czf ARCHIVE`, whose values follow all of its letters."""
    if not arguments or arguments[0].startswith("-"):
        return arguments
    rewritten = []
    for letter in arguments.pop(0):
        rewritten.append(f"-{letter}")
        if letter in "fCT" and arguments:
            rewritten.append(arguments.pop(0))
    return rewritten + arguments


def _compression(options: Options, name: str) -> str | None:
    chosen = [each for each in COMPRESSORS if options.has(each)]
    if len(chosen) > 1:
        raise UsageError("conflicting compression options")
    if options.has("auto-compress"):
        chosen[:0] = [each for each, suffixes in _SUFFIXES.items() if name.endswith(suffixes)]
    return chosen[0] if chosen else None


def _members(context: Context, options: Options, operands: list[str]) -> Iterator[tuple[str, str]]:
    """Each name, with the directory that the -C options before it lead to."""
    directory, taken = context.cwd, 0
    for given in options:
        yield from ((directory, word) for word in operands[taken : given.position])
        taken, value = given.position, given.value or ""
        try:
            if given.key == "directory":
                directory = value if value.startswith("/") else f"{directory}/{value}"
                directory = context.view.lookup(f"{directory}/.").path
            elif given.key == "files-from":
                names = decode(context.read(value)).split("\0" if options.has("null") else "\n")
                yield from ((directory, word) for word in names if word)
        except OSError as error:
            raise Failure(f"{value}: Cannot open: {describe(error)}") from None
    yield from ((directory, word) for word in operands[taken:])
