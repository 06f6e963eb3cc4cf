"""sed's command line: where the script comes from, and which files it edits."""

from collections.abc import Generator
from contextlib import ExitStack, closing

from attrs import frozen

from openlore.base.text import encode
from openlore.commands.context import Context, Failure
from openlore.commands.declare import command
from openlore.commands.options import Option, UsageError
from openlore.commands.sed.editor import Editor
from openlore.commands.sed.files import IO_FAILURE, Files
from openlore.commands.sed.parser import parse
from openlore.commands.sed.script import ScriptError
from openlore.commands.sed.state import Settings
from openlore.commands.sed.streams import Output
from openlore.vfs.errors import describe
from openlore.vfs.source import Kind
from openlore.vfs.streams import BufferWriter, BytesReader, Reader

_UNREADABLE = 2


@frozen
class _Fragment:
    """One -e expression, or the content of one -f file."""

    text: bytes
    path: str | None = None


@command(
    "sed",
    "Edit a stream of text with a GNU sed script.",
    "[OPTION]... SCRIPT [FILE]...\n[OPTION]... {-e SCRIPT | -f FILE}... [FILE]...",
    [
        Option("-n, --quiet, --silent", "print only what the script prints"),
        Option("-e, --expression=SCRIPT", "add SCRIPT to the script"),
        Option("-f, --file=FILE", "add the content of FILE to the script"),
        Option("-E, -r, --regexp-extended", "use extended regular expressions"),
        Option("-i[SUFFIX], --in-place[=SUFFIX]", "edit the files; keep a backup if given SUFFIX"),
        Option("-s, --separate", "treat each file as a stream of its own"),
        Option("-z, --null-data, --zero-terminated", "lines end with NUL, not newline"),
        Option("-l, --line-length=NUM", "wrap the output of `l` at NUM columns"),
        Option("-u, --unbuffered", "leave input that was not edited for the next command"),
        Option("-b, --binary", "read bytes as they are (always so)"),
        Option("--follow-symlinks", "edit the target of a link (always so)"),
        Option("--posix", "`N` on the last line prints nothing"),
        Option("--sandbox", "refuse the commands that read or write files"),
    ],
    details="""
Addresses: N  $  /RE/[IM]  \\cREc  FIRST~STEP  A,B  A,+N  A,~N  0,/RE/  and ! to negate.
Commands:  s/RE/TEXT/[gpiImM N w FILE]  y/FROM/TO/  a i c TEXT  d D  p P l = F  n N
           g G h H x z  :LABEL b t T  { }  r R w W FILE  q Q [STATUS]
`e` is not supported, since it would start a program.
""",
)
def sed(context: Context) -> int:
    fragments, paths = _script_and_files(context)
    source = b"\n".join(fragment.text for fragment in fragments)
    options = context.options
    settings = Settings(
        quiet=options.has("quiet") or source.startswith(b"#n\n") or source == b"#n",
        extended=options.has("regexp-extended"),
        posix=options.has("posix") or "POSIXLY_CORRECT" in context.environment,
        unbuffered=options.has("unbuffered"),
        end=b"\0" if options.has("null-data") else b"\n",
        line_length=options.integer("line-length", 70),
    )
    try:
        script = parse(source, sandbox=options.has("sandbox"))
        with ExitStack() as stack:
            editor = Editor(script, settings, Files(context, stack, settings.end))
            _edit(context, editor, paths, settings.end)
    except ScriptError as error:
        status = IO_FAILURE if error.position is None else 1
        raise Failure(_place(fragments, error.position) + str(error), status) from None
    return context.status or editor.quit_status or 0


def _script_and_files(context: Context) -> tuple[list[_Fragment], list[str]]:
    fragments = []
    for given in context.options:
        if given.key == "expression":
            fragments.append(_Fragment(encode(given.values[0])))
        elif given.key == "file":
            path = given.values[0]
            try:
                text = context.read(path).removeprefix(b"\xef\xbb\xbf")
            except OSError as error:
                raise Failure(f"couldn't open file {path}: {describe(error)}", IO_FAILURE) from None
            if text.count(b"\n") == text.count(b"\r\n"):
                text = text.replace(b"\r\n", b"\n")
            fragments.append(_Fragment(text.removesuffix(b"\n"), path))
    if fragments:
        return fragments, context.operands
    if not context.operands:
        raise UsageError("no script given")
    return [_Fragment(encode(context.operands[0]))], context.operands[1:]


def _place(fragments: list[_Fragment], position: int | None) -> str:
    if position is None:
        return ""
    expressions = 0
    for fragment in fragments:
        expressions += fragment.path is None
        if position <= len(fragment.text) or fragment is fragments[-1]:
            break
        position -= len(fragment.text) + 1
    if fragment.path is None:
        return f"-e expression #{expressions}, char {position}: "
    line = fragment.text.count(b"\n", 0, position) + 1
    return f"file {fragment.path} line {line}: "


def _edit(context: Context, editor: Editor, paths: list[str], end: bytes) -> None:
    in_place = context.options.has("in-place")
    if in_place and not paths:
        raise Failure("no input files", IO_FAILURE)
    stdout = Output(context.stdout, end)
    separate = in_place or context.options.has("separate")
    for group in [[path] for path in paths] if separate and paths else [paths or ["-"]]:
        if in_place:
            _edit_in_place(context, editor, group[0], end)
        else:
            with closing(_opened(context, group)) as files:
                editor.edit(files, stdout)
        if editor.quit_status is not None:
            return


def _unreadable(context: Context, path: str, error: OSError) -> None:
    context.warn(f"can't read {path}: {describe(error)}")
    context.status = _UNREADABLE


def _opened(context: Context, paths: list[str]) -> Generator[tuple[str, Reader], None, None]:
    for path in paths:
        try:
            reader = context.open(path)
        except IsADirectoryError as error:
            raise Failure(f"read error on {path}: {describe(error)}", IO_FAILURE) from None
        except OSError as error:
            _unreadable(context, path, error)
            continue
        with reader:
            reader.mark_shown()
            yield path, reader


def _edit_in_place(context: Context, editor: Editor, path: str, end: bytes) -> None:
    try:
        kind = context.view.stat(context.path(path)).kind
    except OSError as error:
        _unreadable(context, path, error)
        return
    if kind is not Kind.FILE:
        raise Failure(f"couldn't edit {path}: not a regular file", IO_FAILURE)

    def transform(content: bytes | None) -> bytes:
        if content is None:
            raise Failure(f"couldn't edit {path}: it was removed", IO_FAILURE)
        result = BufferWriter()
        editor.edit([(path, BytesReader(content))], Output(result, end))
        if suffix := context.options.value("in-place"):
            _back_up(context, path, suffix, content)
        return result.value()

    try:
        context.replace(path, transform)
    except OSError as error:
        context.error(path, error)


def _back_up(context: Context, path: str, suffix: str, content: bytes) -> None:
    """A `*` in the suffix stands for the file's name."""
    backup = suffix.replace("*", path) if "*" in suffix else path + suffix
    try:
        with context.create(backup) as writer:
            writer.write(content)
    except OSError as error:
        raise Failure(f"cannot rename {path}: {backup}: {describe(error)}", IO_FAILURE) from None
