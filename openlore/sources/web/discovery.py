"""The lists of its pages that a site publishes: llms.txt and sitemaps."""

import io
import zlib
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from xml.etree import ElementTree

from openlore.base.text import to_text
from openlore.sources.web.client import SiteClient
from openlore.sources.web.links import link_targets
from openlore.sources.web.scope import Scope, normalised

# The sitemap protocol allows 50 MiB for one file.
_MAX_SITEMAP_SIZE = 50 << 20
_MAX_SITEMAPS = 200


def listed_in_llms_txt(client: SiteClient, scope: Scope) -> list[str]:
    """The pages in scope that the nearest llms.txt links to."""
    for folder in _folders(scope):
        url, content = _read(client, f"{folder}llms.txt")
        text = to_text(content)
        # Some sites answer every address with a page.
        if not text.lstrip().startswith("<"):
            targets = (normalised(target, url) for target in link_targets(text))
            if pages := [page for page in targets if page and scope.may_visit(page)]:
                return pages
    return []


def listed_in_sitemaps(client: SiteClient, scope: Scope, named: Iterable[str]) -> dict[str, str]:
    """The pages in scope, each with its `lastmod` or "". `named` are robots.txt's sitemaps."""
    pending = deque([*named, *(f"{folder}sitemap.xml" for folder in _folders(scope))])
    read: set[str] = set()
    pages = {}
    while pending and len(read) < _MAX_SITEMAPS:
        sitemap = normalised(pending.popleft(), scope.root)
        if sitemap is None or sitemap in read:
            continue
        read.add(sitemap)
        for kind, location, modified in _entries(_read(client, sitemap)[1]):
            if kind == "sitemap":
                pending.append(location)
            elif (url := normalised(location, sitemap)) and scope.may_visit(url):
                pages[url] = modified
    return pages


def _folders(scope: Scope) -> Iterator[str]:
    """The scope's root, and each folder above it."""
    folder = scope.root
    while len(folder) > len(scope.origin):
        yield folder
        folder = folder[: folder.rfind("/", 0, -1) + 1]


def _read(client: SiteClient, url: str) -> tuple[str, bytes]:
    """The last address and its content, which is empty if there is no such file."""
    if not client.allows(url):
        return url, b""
    url, reply = client.get_following(url)
    return url, reply.content if reply.status == 200 else b""


def _entries(content: bytes) -> Iterator[tuple[str, str, str]]:
    """The kind (`url` or `sitemap`), address and `lastmod` of each entry, up to any damage."""
    with suppress(ElementTree.ParseError, zlib.error, LookupError, ValueError):
        if content.startswith(b"\x1f\x8b"):
            content = zlib.decompressobj(wbits=31).decompress(content, _MAX_SITEMAP_SIZE)
        for _, element in ElementTree.iterparse(io.BytesIO(content.lstrip())):
            if (kind := element.tag.rpartition("}")[2]) in ("url", "sitemap"):
                location = element.findtext("{*}loc", "").strip()
                yield kind, location, element.findtext("{*}lastmod", "").strip()
                element.clear()
