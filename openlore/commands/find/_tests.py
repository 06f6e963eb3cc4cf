"""find's tests, such as -name, -type and -mtime."""

import re
from collections.abc import Callable

from openlore.commands.context import Failure
from openlore.commands.files._metadata import FILESYSTEM, OWNER_ID, link_count
from openlore.commands.files._quoting import curly
from openlore.commands.files._sizes import divide_up
from openlore.commands.find._search import Primaries, Search, Test, Visit, invalid
from openlore.patterns import PatternError, compile_glob, compile_text_regex
from openlore.vfs.source import OWNER, Kind

TESTS = Primaries()

_INTEGER = re.compile(r"([+-]?)([0-9]{1,20})")
_DECIMAL = re.compile(r"([+-]?)([0-9]{1,20}\.?[0-9]*|\.[0-9]+)")
_SIZE_UNITS = {"c": 1, "w": 2, "b": 512, "k": 2**10, "M": 2**20, "G": 2**30}
_DAY = 24 * 60 * 60
_CLAUSE = re.compile(r"([ugoa]*)((?:[-+=][rwxXst]*)+)")
_WHO = {"u": 0o4700, "g": 0o2070, "o": 0o1007, "a": 0o7777}
_RIGHTS = {"r": 0o444, "w": 0o222, "x": 0o111, "X": 0, "s": 0o6000, "t": 0o1000}


def _glob(search: Search, word: str) -> Callable[[str], object]:
    return compile_glob(search.argument(word), ignore_case=word.startswith("-i")).test


def _comparison(word: str, text: str) -> Callable[[int], bool]:
    """Parse a numeric argument to a test: `+N` is more than N, `-N` less, and `N` exactly N."""
    if not (found := _INTEGER.fullmatch(text)):
        raise invalid(word, text)
    limit = int(found[2])
    return {"+": limit.__lt__, "-": limit.__gt__, "": limit.__eq__}[found[1]]


@TESTS.add("-name -iname", "GLOB", "the last part of the path matches (i: in any case)")
def _name(search: Search, word: str) -> Test:
    matches = _glob(search, word)
    return lambda visit: matches(visit.name)


@TESTS.add("-path -ipath -wholename -iwholename", "GLOB", "the whole path matches")
def _path(search: Search, word: str) -> Test:
    pattern = search.words[-1] if search.words else ""
    matches = _glob(search, word)
    if pattern.endswith("/") and not any(map(matches, search.starts)):
        search.context.warn(
            f"warning: {word} {pattern} will not match anything because it ends with /."
        )
    return lambda visit: matches(visit.path)


@TESTS.add("-lname -ilname", "GLOB", "a link whose text matches")
def _link_name(search: Search, word: str) -> Test:
    matches = _glob(search, word)
    return lambda visit: visit.node.kind is Kind.LINK and matches(visit.node.link_text())


@TESTS.add("-regex -iregex", "REGEX", "the whole path matches")
def _regex(search: Search, word: str) -> Test:
    text = search.argument(word)
    try:
        regex = compile_text_regex(text, search.dialect, ignore_case=word == "-iregex")
    except PatternError as error:
        raise Failure(f"failed to compile regular expression '{text}': {error}") from None
    return lambda visit: regex.fullmatch(visit.path) is not None


@TESTS.add("-type -xtype", "f,d,l", "a file, directory or link (x: at the link's other end)")
def _type(search: Search, word: str) -> Test:
    letters = search.argument(word).split(",")
    for letter in letters:
        if len(letter) != 1:
            raise Failure(f"Arguments to {word} should be single letters, separated by ','")
        if letter not in "bcdpfls":
            raise Failure(f"Unknown argument to {word}: {letter}")
        if letters.count(letter) > 1:
            raise Failure(f"Duplicate file type '{letter}' in the argument list to {word}.")
    kinds = tuple(kind for kind in Kind if kind.value in letters)
    if word == "-type":
        return lambda visit: visit.node.kind in kinds
    return lambda v: (v.node.follow() if v.node is v.entry else v.entry).kind in kinds


@TESTS.add("-empty", "", "an empty file or directory")
def _empty(search: Search, word: str) -> Test:
    def is_empty(visit: Visit) -> bool:
        if visit.node.is_directory:
            return not visit.node.children()
        return visit.node.kind is Kind.FILE and not visit.status.size

    return is_empty


@TESTS.add("-size", "[+-]N[ckMG]", "the size, rounded up to the unit (512 bytes if none)")
def _size(search: Search, word: str) -> Test:
    text = search.argument(word)
    number, letter = (text[:-1], text[-1]) if text[-1:].isalpha() else (text, "b")
    if letter not in _SIZE_UNITS:
        raise Failure(f"invalid -size type `{letter}' (use c, w, b, k, M or G)")
    holds, unit = _comparison(word, number), _SIZE_UNITS[letter]
    return lambda visit: holds(divide_up(visit.status.size, unit))


@TESTS.add("-mtime -atime -ctime -mmin -amin -cmin", "[+-]N", "the age in days, or minutes")
def _age(search: Search, word: str) -> Test:
    text = search.argument(word)
    if not (found := _DECIMAL.fullmatch(text)):
        raise invalid(word, text)
    in_days = word.endswith("time")
    unit = _DAY if in_days else 60
    moment = search.origin - float(found[2]) * unit
    if found[1] == "-":
        return lambda visit: visit.status.mtime > moment
    # An age in days is rounded down, and one in minutes up.
    oldest = moment - unit if in_days else moment
    if found[1] == "+":
        return lambda visit: visit.status.mtime < oldest
    return lambda visit: oldest < visit.status.mtime <= oldest + unit


@TESTS.add("-newer -anewer -cnewer", "FILE", "changed after FILE")
@TESTS.add("-newermt", "DATE", "changed after DATE; also as -newerXY")
def _newer(search: Search, word: str) -> Test:
    text = search.argument(word)
    moment = search.clock.parse(text) if word.endswith("t") else search.reference(text).stat().mtime
    if moment is None:
        raise Failure(f"I cannot figure out how to interpret {curly(text)} as a date or time")
    return lambda visit: visit.status.mtime > moment


@TESTS.add("-perm", "[-/]MODE", "the mode is MODE, has all (-) of its bits, or any (/)")
def _permissions(search: Search, word: str) -> Test:
    text = search.argument(word)
    how = text[0] if text.startswith(("-", "/")) else ""
    bits = _mode_bits(text[len(how) :])
    if bits is None:
        raise Failure(f"invalid mode {curly(text)}")
    if how == "-":
        return lambda visit: visit.status.permissions & bits == bits
    if how == "/":
        return lambda visit: not bits or visit.status.permissions & bits
    return lambda visit: visit.status.permissions == bits


def _mode_bits(text: str) -> int | None:
    if re.fullmatch("0*[0-7]{1,4}", text):
        return int(text, 8)
    bits = 0
    for clause in text.split(","):
        if not (found := _CLAUSE.fullmatch(clause)):
            return None
        who = 0
        for letter in found[1] or "a":
            who |= _WHO[letter]
        for operator, letters in re.findall("([-+=])([a-zX]*)", found[2]):
            named = sum(_RIGHTS[letter] for letter in set(letters)) & who
            kept = bits & ~who if operator == "=" else bits
            bits = kept & ~named if operator == "-" else kept | named
    return bits


@TESTS.add("-readable -writable -executable", "", "the caller has that right")
def _access(search: Search, word: str) -> Test:
    bit = {"-readable": 0o400, "-writable": 0o200, "-executable": 0o100}[word]
    return lambda visit: visit.node.follow().stat().permissions & bit


@TESTS.add("-user -group", "NAME", f"the owner, which is always {OWNER}")
def _owner(search: Search, word: str) -> Test:
    name = search.argument(word)
    if name not in (OWNER, "root") and not name.isdecimal():
        raise Failure(f"{curly(name)} is not the name of a known {word[1:]}")
    return lambda visit: name in (OWNER, str(OWNER_ID))


@TESTS.add("-uid -gid -inum -links", "[+-]N", "the owner's number, the inode, the link count")
def _number(search: Search, word: str) -> Test:
    holds = _comparison(word, search.argument(word))
    if word == "-inum":
        return lambda visit: holds(visit.node.inode)
    return lambda visit: holds(link_count(visit.node) if word == "-links" else OWNER_ID)


@TESTS.add("-samefile", "FILE", "the same file as FILE")
def _same_file(search: Search, word: str) -> Test:
    path = search.reference(search.argument(word)).path
    return lambda visit: visit.node.path == path


@TESTS.add("-fstype", "TYPE", f"the filesystem, which is always {FILESYSTEM}")
def _filesystem(search: Search, word: str) -> Test:
    name = search.argument(word)
    return lambda visit: name == FILESYSTEM


@TESTS.add("-true", "", "always true")
@TESTS.add("-false -nouser -nogroup", "", "always false")
def _constant(search: Search, word: str) -> Test:
    return lambda visit: word == "-true"
