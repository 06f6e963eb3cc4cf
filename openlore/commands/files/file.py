from openlore.commands.context import Context
from openlore.commands.declare import command
from openlore.commands.files._lists import names_in
from openlore.commands.files._magic import SAMPLE_SIZE, FileType, identify
from openlore.commands.files._quoting import columns, octal_escaped
from openlore.commands.options import Option, Options, UsageError
from openlore.vfs.errors import describe
from openlore.vfs.source import Kind


@command(
    "file",
    "Say what kind of data each file holds.",
    "[OPTION]... FILE...",
    [
        Option("-b, --brief", "leave out the names"),
        Option("-E", "treat a missing file as an error"),
        Option("-f, --files-from=FILE", "take the names from the lines of FILE"),
        Option("-F, --separator=TEXT", "put TEXT after each name, not a colon"),
        Option("-i, --mime", "print the MIME type and the encoding"),
        Option("--mime-type", "print the MIME type"),
        Option("--mime-encoding", "print the encoding"),
        Option("-L, --dereference", "describe what links lead to"),
        Option("-h, --no-dereference", "describe links themselves (the default)"),
        Option("-n, --no-buffer", "do not buffer (always so)"),
        Option("-N, --no-pad", "do not line up the descriptions"),
        Option("-r, --raw", "print unprintable characters in names as they are"),
        Option("-0, --print0", "put a NUL after each name"),
    ],
)
def file(context: Context) -> None:
    options = context.options
    lists = [names_in(context, source, b"\n") for source in options.values("files-from")]
    if not (lists or context.operands):
        raise UsageError("missing operand")
    show = str if options.has("raw") else octal_escaped
    for words in (*lists, context.operands):
        widest = max((columns(show(word)) for word in words), default=0)
        for word in words:
            name = "/dev/stdin" if word == "-" else show(word)
            padding = "" if options.has("no-pad") else " " * (widest - columns(name))
            label = name + "\0" * options.has("print0") + options.value("separator", ":") + padding
            answer = _describe_file(context, word)
            context.print(answer if options.has("brief") else f"{label} {answer}")


def _describe_file(context: Context, word: str) -> str:
    try:
        return _format_type(_examine(context, word), context.options)
    except OSError as error:
        if context.options.has("E"):
            context.status = 1
            return f"ERROR: cannot stat `{octal_escaped(word)}' ({describe(error)})"
        return f"cannot open `{octal_escaped(word)}' ({describe(error)})"


def _format_type(file_type: FileType, options: Options) -> str:
    wants_type, wants_charset = (options.has("mime", key) for key in ("mime-type", "mime-encoding"))
    if wants_type and wants_charset:
        return f"{file_type.mime_type}; charset={file_type.charset}"
    if wants_type:
        return file_type.mime_type
    return file_type.charset if wants_charset else file_type.description


def _examine(context: Context, word: str) -> FileType:
    if word != "-":
        follows = context.options.last_of("dereference", "no-dereference") == "dereference"
        node = context.view.lookup(context.path(word), follow=follows)
        if node.kind is Kind.LINK:
            return FileType(f"symbolic link to {octal_escaped(node.link_text())}", "inode/symlink")
        if node.kind is Kind.DIRECTORY:
            return FileType("directory", "inode/directory")
        if node.kind is Kind.DEVICE:
            return FileType("character special (1/3)", "inode/chardevice")
        if node.kind is Kind.FILE and not node.stat().size:
            return FileType("empty", "inode/x-empty")
    sample = bytearray()
    with context.open(word) as reader:
        while len(sample) < SAMPLE_SIZE and (data := reader.read()):
            sample += data
    return identify(bytes(sample))
