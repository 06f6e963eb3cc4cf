"""Writing crawled pages as files, in folders that follow their addresses."""

import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from hashlib import sha256
from itertools import count
from urllib.parse import quote, unquote, urljoin

from openlore.base.text import decode, encode
from openlore.sources.job import Fetched, FetchJob
from openlore.sources.web.cache import CrawlCache, Page
from openlore.sources.web.client import MAX_REDIRECTS
from openlore.sources.web.links import replace_targets
from openlore.sources.web.scope import PAGE_SUFFIX, Scope, normalised, page_key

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

    def pages() -> Iterator[Page]:
        # Sorted, so that the same site always gives the same names and the same revision.
        return filter(None, map(cache.get, sorted(urls)))

    paths, digest = _choose_paths(pages(), scope), sha256()
    links = _Links(paths, redirects)
    originals: dict[str, str] = {}
    for page in pages():
        if (path := paths[page.url]) not in originals:
            originals[path] = page.url
            content = links.made_relative(page) if page.suffix == ".md" else page.content
            digest.update(encode(f"{path}\0{page.url}\0") + sha256(content).digest())
            job.write(path, content)
    return Fetched(digest.hexdigest()[:40], urls=originals)


def _choose_paths(pages: Iterator[Page], scope: Scope) -> dict[str, str]:
    """A path for each address. Addresses that give one page, such as `a/` and `a`, share one."""
    stems: dict[str, tuple[str, str]] = {}
    versions: dict[str, tuple[str, bytes]] = {}
    for page in pages:
        stems[page.url] = _stem(page, scope), page.suffix
        text = replace_targets(decode(page.content), lambda target: "")
        versions[page.url] = stems[page.url][0], sha256(encode(text)).digest()
    folders = {stem[: at.start()] for stem, _ in stems.values() for at in re.finditer("/", stem)}
    taken, chosen = set(folders), {}
    # Pages that are a folder's own come first, so that they get its index.md.
    for url in sorted(stems, key=lambda url: not _is_folder_page(url)):
        stem, suffix = stems[url]
        if versions[url] in chosen:
            continue
        if suffix == ".md" and (not stem or (stem in folders and _is_folder_page(url))):
            stem = posixpath.join(stem, "index")
        names = (f"{stem or 'index'}{f'-{n}' * (n > 1)}{suffix}" for n in count(1))
        chosen[versions[url]] = path = next(name for name in names if name not in taken)
        taken.add(path)
    return {url: chosen[version] for url, version in versions.items()}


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
        self._path_of = lru_cache(maxsize=1 << 16)(self._find_path)

    def made_relative(self, page: Page) -> bytes:
        folder = posixpath.dirname(f"/{self._paths[page.url]}")

        def rewrite(target: str) -> str:
            address, mark, fragment = target.partition("#")
            if not address:
                return target
            try:
                if not address.startswith(("http://", "https://")):
                    address = urljoin(page.download_url, address)
            except ValueError:
                return target
            if path := self._path_of(address):
                address = quote(posixpath.relpath(f"/{path}", folder))
            return address + mark + fragment

        return encode(replace_targets(decode(page.content), rewrite))

    def _find_path(self, address: str) -> str | None:
        if (url := normalised(address)) is None:
            return None
        if url not in self._paths:
            url = url.partition("?")[0]
        for _ in range(MAX_REDIRECTS):
            url = self._redirects.get(url, url)
        return self._paths.get(url) or self._by_key.get(page_key(url))
