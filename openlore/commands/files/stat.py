import re
from collections.abc import Callable

from attrs import frozen

from openlore.base.text import encode
from openlore.commands.context import Context, Failure
from openlore.commands.declare import command
from openlore.commands.files._metadata import (
    BLOCK_SIZE,
    DEVICE,
    OWNER_ID,
    disk_usage,
    link_count,
    mode_text,
)
from openlore.commands.files._quoting import STYLES, quoted
from openlore.commands.files._times import FULL_ISO, Clock, nanoseconds
from openlore.commands.options import Option, UsageError
from openlore.shell.syntax.escapes import Escapes, unescape
from openlore.vfs.devices import descriptor_named
from openlore.vfs.path import VirtualPath
from openlore.vfs.source import OWNER, Kind, Stat

_FULL = """\
  File: %N
  Size: %-10s\tBlocks: %-10b IO Block: %-6o %F
Device: %Hd,%Ld\tInode: %-11i Links: %h
Access: (%04a/%10.10A)  Uid: (%5u/%8U)   Gid: (%5g/%8G)
Access: %x
Modify: %y
Change: %z
 Birth: %w
"""
_TERSE = "%n %s %b %f %u %g %D %i %h %t %T %X %Y %Z %W %o\n"
_DIRECTIVE = re.compile(
    r"%(?P<flags>[-+ #0']*)(?P<width>[0-9]{0,7})(?P<precision>\.[0-9]{0,7})?(?P<name>[HL][dr]|.?)"
    r"|(?P<text>[^%]+)",
    re.DOTALL,
)
_KINDS = {
    Kind.FILE: "regular file",
    Kind.DIRECTORY: "directory",
    Kind.LINK: "symbolic link",
    Kind.DEVICE: "character special file",
    Kind.PIPE: "fifo",
}


@frozen
class _FileInfo:
    word: str
    node: VirtualPath
    status: Stat
    clock: Clock
    quote: Callable[[str], str]

    def quoted_name(self) -> str:
        link = [self.node.link_text()] if self.node.kind is Kind.LINK else []
        return " -> ".join(map(self.quote, [self.word, *link]))

    def kind_name(self) -> str:
        empty = self.status.kind is Kind.FILE and not self.status.size
        return "regular empty file" if empty else _KINDS[self.status.kind]


_TEXTS: dict[str, Callable[[_FileInfo], str]] = {
    "n": lambda file: file.word,
    "N": _FileInfo.quoted_name,
    "F": _FileInfo.kind_name,
    "A": lambda file: mode_text(file.status),
    "m": lambda file: file.node.mount.at if file.node.mount else "/",
    "w": lambda file: "-",
    **dict.fromkeys("UG", lambda file: OWNER),
    **dict.fromkeys("xyz", lambda file: file.clock.format(FULL_ISO, file.status.mtime)),
}
_NUMBERS: dict[str, Callable[[_FileInfo], int]] = {
    "a": lambda file: file.status.permissions,
    "b": lambda file: disk_usage(file.status) // 512,
    "B": lambda file: 512,
    "f": lambda file: file.status.mode,
    "h": lambda file: link_count(file.node),
    "i": lambda file: file.node.inode,
    "o": lambda file: BLOCK_SIZE,
    "s": lambda file: file.status.size,
    **dict.fromkeys("ug", lambda file: OWNER_ID),
    **dict.fromkeys(("d", "D", "Ld"), lambda file: DEVICE),
    **dict.fromkeys(("Hd", "Hr", "Lr", "r", "R", "t", "T", "W"), lambda file: 0),
}
_BASES = {"a": "o", **dict.fromkeys("fDRtT", "x")}


@command(
    "stat",
    "Describe files.",
    "[OPTION]... FILE...",
    [
        Option("-L, --dereference", "describe what links lead to"),
        Option("-c, --format=FORMAT", "print FORMAT and a newline for each file"),
        Option("--printf=FORMAT", "as --format, with backslash escapes and no newline"),
        Option("-t, --terse", "print everything on one line"),
    ],
    details="""
In FORMAT: %n name, %N quoted name, %s size, %F kind, %a and %A mode, %U owner, %i inode,
%h links, %b blocks, %y time of the last change, %Y the same in seconds, and the rest of GNU's.
""",
)
def stat(context: Context) -> None:
    options = context.options
    if not context.operands:
        raise UsageError("missing operand")
    given = options.last_of("format", "printf")
    quote = STYLES.get(context.environment.get("QUOTING_STYLE", ""), quoted) if given else str
    template = _TERSE if options.has("terse") else _FULL
    if given:
        template = options.value(given, "")
    clock = Clock(context)
    for word in context.operands:
        path = "/dev/stdin" if word == "-" else context.path(word)
        try:
            node = context.view.lookup(path, follow=options.has("dereference"))
            status = node.stat()
        except OSError as error:
            context.error(f"cannot statx {quoted(word)}", error)
            continue
        number = descriptor_named(path)
        if number is not None and (size := context.streams.reader(number).size) is not None:
            status = Stat(Kind.FILE, size)
        file = _FileInfo(word, node, status, clock, quote)
        for found in _DIRECTIVE.finditer(template):
            context.write(_expand(found, file, escapes=given == "printf"))
        if given == "format":
            context.print()


def _expand(found: re.Match[str], file: _FileInfo, escapes: bool) -> bytes:
    if found["text"]:
        text = encode(found["text"])
        return unescape(text, Escapes.PRINTF_FORMAT)[0] if escapes else text
    name, flags, precision = found["name"], found["flags"].replace("'", ""), found["precision"]
    if name in ("", "%"):
        if found[0] != f"%{name}":
            raise Failure(f"‘{found[0]}’: invalid directive")
        return b"%"
    if name in _NUMBERS:
        unsigned = flags.replace("+", "").replace(" ", "")
        form = f"%{unsigned}{found['width']}{precision or ''}{_BASES.get(name, 'd')}"
        return encode((form % _NUMBERS[name](file)).replace("0o", "0"))
    if name in ("X", "Y", "Z"):
        text = encode(_seconds(file.status.mtime, precision))
        if "0" in flags and "-" not in flags:
            return text.zfill(int(found["width"] or 0))
        return encode(f"%{flags}{found['width']}s") % text
    if name in _TEXTS:
        return encode(f"%{flags}{found['width']}{precision or ''}s") % encode(_TEXTS[name](file))
    return b"?"


def _seconds(time: float, precision: str | None) -> str:
    whole, fraction = divmod(nanoseconds(time), 10**9)
    digits = int(precision[1:] or 9) if precision else 0
    return f"{whole}.{f'{fraction:09}'[:digits].ljust(digits, '0')}" if digits else str(whole)
