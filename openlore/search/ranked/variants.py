"""Reads from a path which language and which version of a page it holds."""

import re
import zlib
from functools import lru_cache
from typing import NamedTuple

from openlore.base.text import encode

# ISO 639-1 codes of languages that documentation is commonly translated into.
_LANGUAGES = """
af am ar az be bg bn bs ca cs cy da de el em en eo es et eu fa fi fr ga gl gu he hi hr hu hy id is
it ja ka kk km kn ko lt lv mk ml mn mr ms my nb ne nl nn no pa pl pt ro ru si sk sl sp sq sr sv sw
ta te th tl tr uk ur uz vi yo zh
"""
_LANGUAGE = re.compile(
    rf"({'|'.join(_LANGUAGES.split())})(?:[-_](?:[a-z]{{2}}|han[st]|latn|cyrl|419))?", re.I
)
_VERSION = re.compile(
    r"(?:(?P<name>.*?)[-_ @])??(?:v|version[-_]?)?(?P<number>\d{1,3}(?:\.(?:\d{1,3}|x)){0,3})", re.I
)
_NEWEST = {"latest", "stable", "current"}
_OLD = {"archive", "archived", "old", "legacy", "versioned_docs", "versions"}
# Folders that only hold the languages or versions of a site.
_WRAPPERS = {
    *("docs", "i18n", "l10n", "locale", "locales", "translations", "lang"),
    "docusaurus-plugin-content-docs",
}
#: The version of a page whose path names none.
UNVERSIONED = (10_000,)


class Variant(NamedTuple):
    """A path, taken apart. These are guesses: `hr/` may well be a department."""

    #: The rest of the path, which the page's other languages and versions share.
    page: str
    #: As in `pt-br`, or empty.
    language: str
    #: Larger is newer.
    version: tuple[int, ...]
    #: The version's number as the path spells it, or empty.
    number: str


def variant_of(path: str) -> Variant:
    directory, _, name = path.rpartition("/")
    folder = _directory_variant(directory)
    parts, language = name.split("."), folder.language
    if len(parts) > 2 and _LANGUAGE.fullmatch(parts[-2]):
        language = parts.pop(-2).lower().replace("_", "-")
    return Variant(f"{folder.page}/{'.'.join(parts)}", language, folder.version, folder.number)


def family_of(path: str) -> int:
    """A hash that all languages and versions of a page share."""
    return zlib.crc32(encode(variant_of(path).page))


@lru_cache(maxsize=4096)
def _directory_variant(directory: str) -> Variant:
    kept, language, number = [], "", ""
    version: tuple[int, ...] = UNVERSIONED
    for name in directory.lower().split("/"):
        if _LANGUAGE.fullmatch(name):
            language = name.replace("_", "-")
        elif match := _VERSION.fullmatch(name):
            number = match["number"]
            version = tuple(int(part) if part != "x" else 999 for part in number.split("."))
            kept += [match["name"]] if match["name"] else []
        elif name in _OLD:
            version = (-1,)
        elif name and name not in _WRAPPERS and name not in _NEWEST:
            kept.append(name)
    return Variant("/".join(kept), language, version, number)
