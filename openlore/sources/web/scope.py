"""Which addresses belong to the copy of a site."""

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase
from urllib.parse import quote, unquote, urljoin, urlsplit

from openlore.base.errors import Refusal

_DEFAULT_PORTS = {"http": 80, "https": 443}
# Deeper paths come only from links that lead on for ever.
_MAX_SEGMENTS = 24
#: What a page's address may end in, and its file does not keep.
PAGE_SUFFIX = re.compile(r"(?i)(?:\.(?:html?|xhtml|php|aspx?))?(?:\.(?:md|mdx|markdown))?$")
_NOT_DOCUMENTS = re.compile(
    r"(?i)\.(?:png|jpe?g|gif|svg|webp|avif|ico|css|m?js|map|woff2?|ttf|otf|eot|mp[34]|webm|mov"
    r"|zip|gz|tgz|bz2|xz|whl|jar|exe|dmg|deb|rpm|wasm|xml|rss|atom|inv|epub)$"
    # What Sphinx and MkDocs generate beside the pages, and what repeats all of them.
    r"|/(?:_sources|_static)/|/(?:genindex[^/]*|search|404)\.html$|/llms(?:-[\w-]+)?\.txt$"
)


def normalised(url: str, base: str = "") -> str | None:
    """One spelling for an http(s) address, without credentials or fragment. None for any other."""
    try:
        parts = urlsplit(urljoin(base, url.strip()))
        host, port = parts.hostname, parts.port
    except ValueError:
        return None
    if parts.scheme not in _DEFAULT_PORTS or not host:
        return None
    host = f"[{host}]" if ":" in host else host
    origin = f"{parts.scheme}://{host}"
    if port not in (None, _DEFAULT_PORTS[parts.scheme]):
        origin += f":{port}"
    segments = (unquote(each, errors="surrogateescape") for each in parts.path.split("/"))
    path = "/".join(quote(each, "!$&'*+,;=:@", errors="surrogateescape") for each in segments)
    # Joined again, since dots that were escaped are dot segments too.
    path = urljoin("http://host", re.sub("/+", "/", f"/{path}")).removeprefix("http://host")
    return origin + path + (f"?{parts.query}" if parts.query else "")


def checked_site(url: str) -> str:
    """`url`, if it is the address of a site. Raises `Refusal`."""
    if not url.isprintable() or normalised(url) is None:
        raise Refusal(f"{url[:200]!r} is not the address of a site: use https://HOST/PATH")
    return url.partition("#")[0]


def origin_of(url: str) -> str:
    """The scheme, host and port of a normalised address."""
    return "/".join(url.split("/", 3)[:3])


def folder_of(url: str) -> str:
    """The address up to the last slash of its path, which is all that relative links depend on."""
    return url[: url.partition("?")[0].rfind("/") + 1]


def page_key(url: str) -> str:
    """What the spellings of one page share: `a`, `a/`, `a.html`, `a/index.html` and `a.md`."""
    path, mark, query = url.partition("?")
    return PAGE_SUFFIX.sub("", path, 1).removesuffix("/index").rstrip("/") + mark + query


class Scope:
    """The pages at or below `start`, a normalised address, that the patterns let in.

    A pattern is a glob for a page or a folder, in which `*` also matches slashes. It may start at
    `root` or at the top of the site; one with no slash may match any name in the path.
    """

    def __init__(
        self, start: str, include: Sequence[str] = (), exclude: Sequence[str] = ()
    ) -> None:
        self.start = start
        self.origin = origin_of(start)
        folder, _, last = start.partition("?")[0].rpartition("/")
        #: The address of the top folder, with its last slash.
        self.root = f"{folder}/"
        if last and not (PAGE_SUFFIX.sub("", last, 1) != last or last.endswith(".txt")):
            self.root += f"{last}/"
        self._include, self._exclude = include, exclude

    def relative(self, url: str) -> str | None:
        """The path of `url` below `root`, or None if it lies elsewhere."""
        path = url.partition("?")[0]
        if path.startswith(self.root):
            return path.removeprefix(self.root)
        return "" if page_key(path) == self.root[:-1] else None

    def may_visit(self, url: str) -> bool:
        """Whether `url` may be requested: it is below the root, a document, and not excluded."""
        path = self.relative(url)
        if path is None or path.count("/") > _MAX_SEGMENTS or _NOT_DOCUMENTS.search(f"/{path}"):
            return False
        return not self._matches(self._exclude, url, path)

    def keeps(self, url: str) -> bool:
        """Whether a visited page belongs in the copy. Others are read only for their links."""
        return not self._include or self._matches(self._include, url, self.relative(url) or "")

    def _matches(self, patterns: Sequence[str], url: str, path: str) -> bool:
        if not patterns:
            return False
        address = url.partition("?")[0]
        spellings = (address, address.removeprefix(f"{self.origin}/"), path)
        names = {unquote(name) for each in spellings for name in (each, page_key(each))}
        for pattern in patterns:
            glob = pattern.removeprefix("**/").strip("/")
            globs = [glob, f"{glob}/*"]
            if "/" not in pattern.rstrip("/") or pattern.startswith("**/"):
                globs += [f"*/{glob}", f"*/{glob}/*"]
            if any(fnmatchcase(name, each) for name in names for each in globs):
                return True
        return False
