"""Writing crawled pages as files, in folders that follow their addresses."""

import posixpath
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from hashlib import sha256
from itertools import count
from urllib.parse import quote, unquote, urljoin

from openlore.base.text import decode, encode
from openlore.sources.job import Fetched, FetchJob
from openlore.sources.web.cache import CrawlCache, Page
from openlore.sources.web.client import MAX_REDIRECTS
from openlore.sources.web.links import replace_targets
from openlore.sources.web.scope import PAGE_SUFFIX, Scope, folder_of, normalised, page_key

_UNSAFE = re.compile(r"^\.|[/\x00-\x1f\x7f]")
_LONGEST_NAME = 200


def write_copy(
    urls: Sequence[str],
    redirects: Mapping[str, str],
    scope: Scope,
    cache: CrawlCache,
    job: FetchJob,
) -> Fetched:
    """Write the pages at `urls`, with the links between them made relative."""

    # Sorted, so that the same site always gives the same names and the same revision.
    urls, digest = sorted(urls), sha256(encode(repr(sorted(redirects.items()))))
    names = {}
    for page in filter(None, map(cache.get, urls)):
        names[page.url] = _stem(page, scope), page.suffix
        digest.update(encode(f"{page.url}\0") + sha256(page.content).digest())
    if job.has_copy(revision := digest.hexdigest()[:40]):
        return Fetched(revision)
    paths = _choose_paths(names, cache)
    links = _Links(paths, redirects)
    originals: dict[str, str] = {}
    for page in filter(None, map(cache.get, urls)):
        if (path := paths[page.url]) not in originals:
            originals[path] = page.url
            job.write(path, links.made_relative(page) if page.suffix == ".md" else page.content)
    return Fetched(revision, urls=originals)


def _choose_paths(names: Mapping[str, tuple[str, str]], cache: CrawlCache) -> dict[str, str]:
    """A path for each address, from its stem and suffix.

    Addresses with one name and one text, as `a/` and `a` often have, share a path.
    """
    uses = Counter(names.values())
    folders = {stem[: at.start()] for stem, _ in uses for at in re.finditer("/", stem)}
    taken, paths = set(folders), {}
    by_content: dict[tuple[str, bytes], str] = {}
    # Pages that are a folder's own come first, so that they get its index.md.
    for url in sorted(names, key=lambda url: not _is_folder_page(url)):
        stem, suffix = names[url]
        page = cache.get(url) if uses[stem, suffix] > 1 else None
        text = replace_targets(decode(page.content), lambda target: "") if page else url
        if (content := (stem, sha256(encode(text)).digest())) not in by_content:
            if suffix == ".md" and stem in folders and _is_folder_page(url):
                stem += "/index"
            free = (f"{stem or 'index'}{f'-{n}' * (n > 1)}{suffix}" for n in count(1))
            by_content[content] = next(name for name in free if name not in taken)
            taken.add(by_content[content])
        paths[url] = by_content[content]
    return paths


def _is_folder_page(url: str) -> bool:
    return PAGE_SUFFIX.sub("", url, 1).endswith(("/", "/index")) or page_key(url) == url


def _stem(page: Page, scope: Scope) -> str:
    """The path of a page's file without its suffix, safe to create."""
    path, query = scope.relative(page.url) or "", page.url.partition("?")[2]
    if page.suffix == ".md":
        path = page_key(f"/{path}")
    elif path.lower().endswith(page.suffix):
        path = path[: -len(page.suffix)]
    names = [name for name in path.split("/") if name]
    if query:
        names[-1:] = [f"{''.join(names[-1:]) or 'index'}-{query}"]
    safe = (_UNSAFE.sub("_", unquote(name)).encode()[:_LONGEST_NAME] for name in names)
    return "/".join(name.decode(errors="ignore") for name in safe)


class _Links:
    """Rewrites links: to a page of the copy by a relative path, to anything else by its URL."""

    def __init__(self, paths: Mapping[str, str], redirects: Mapping[str, str]) -> None:
        self._paths = paths
        self._by_key = {page_key(url): path for url, path in paths.items()}
        self._redirects = redirects
        self._link = lru_cache(maxsize=1 << 16)(self._make_link)

    def made_relative(self, page: Page) -> bytes:
        """The page's Markdown, with its links rewritten."""
        folder, base = posixpath.dirname(f"/{self._paths[page.url]}"), page.download_url

        def rewrite(target: str) -> str:
            address, mark, fragment = target.partition("#")
            if not address:
                return target
            start = base if address.startswith("?") else folder_of(base)
            return self._link(address, start, folder) + mark + fragment

        return encode(replace_targets(decode(page.content), rewrite))

    def _make_link(self, address: str, base: str, folder: str) -> str:
        with suppress(ValueError):
            address = urljoin(base, address)
        path = self._find_path(address)
        return quote(posixpath.relpath(f"/{path}", folder)) if path else address

    def _find_path(self, address: str) -> str | None:
        if (url := normalised(address)) is None:
            return None
        if url not in self._paths:
            url = url.partition("?")[0]
        for _ in range(MAX_REDIRECTS):
            url = self._redirects.get(url, url)
        return self._paths.get(url) or self._by_key.get(page_key(url))
