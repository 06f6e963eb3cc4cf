"""Fetching all the pages of a site, a few at a time."""

from collections import deque
from collections.abc import Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import closing, contextmanager
from pathlib import Path

from attrs import evolve

from openlore.base.errors import Refusal
from openlore.sources.job import Fetched, FetchJob, FetchLimitExceeded
from openlore.sources.model import IngestedSource
from openlore.sources.web.cache import CrawlCache, Page
from openlore.sources.web.client import MAX_REDIRECTS, PageFailed, SiteClient
from openlore.sources.web.discovery import listed_in_llms_txt, listed_in_sitemaps
from openlore.sources.web.layout import write_copy
from openlore.sources.web.pages import MARKDOWN_SUFFIXES, PageFetcher, PageRequest
from openlore.sources.web.parsing import parser_pool
from openlore.sources.web.scope import Scope, normalised, origin_of, page_key

_AT_ONCE = 4
#: The share of its pages that may fail before a refresh is given up, and before a first fetch is.
_MOST_FAILED_AGAIN, _MOST_FAILED_AT_FIRST = 0.1, 0.5
_FAILURES_NAMED = 5


def fetch_site(source: IngestedSource, job: FetchJob, cache_file: Path) -> Fetched:
    """Copy the site into the job's folder. After a failure, the next call resumes."""
    with (
        parser_pool(job.limits) as parsers,
        SiteClient(source.location, source.header_env, job) as client,
        closing(CrawlCache(cache_file)) as cache,
    ):
        crawl = _Crawl(source, job, PageFetcher(client, parsers), cache)
        crawl.run()
        return write_copy(crawl.documents, crawl.redirects, crawl.scope, cache, job)


class _Crawl:
    """The state of one crawl. Only the calling thread touches it."""

    def __init__(
        self, source: IngestedSource, job: FetchJob, fetcher: PageFetcher, cache: CrawlCache
    ) -> None:
        self._source, self._job, self._fetcher, self._cache = source, job, fetcher, cache
        self._client = fetcher.client
        self._started = cache.begin()
        self.scope = Scope(normalised(source.location) or "", source.include, source.exclude)
        #: The addresses of the pages that go into the copy.
        self.documents: list[str] = []
        self.redirects: dict[str, str] = {}
        self._pending: deque[str] = deque()
        self._seen: set[str] = set()
        self._visited: set[str] = set()
        self._in_llms_txt: set[str] = set()
        #: The `page_key` of each page that is fetched as Markdown, and so not as HTML.
        self._as_markdown: set[str] = set()
        self._lastmod: dict[str, str] = {}
        self._failures: list[str] = []
        self._known = self._known_failed = self._need_javascript = 0

    def run(self) -> None:
        sitemaps = self._client.read_robots()
        start = self._find_start()
        listed = listed_in_llms_txt(self._client, self.scope)
        self._in_llms_txt = set(listed)
        self._as_markdown = {page_key(url) for url in listed if url.endswith(MARKDOWN_SUFFIXES)}
        self._lastmod = listed_in_sitemaps(self._client, self.scope, sitemaps)
        # Lists are often incomplete, so links are followed from all that they name.
        for url in (*listed, *self._lastmod):
            self._add(url)
        self._add(start.url)
        self._add_links(start)
        self._fetch_all()
        self._judge(start)
        self._cache.finish(self._visited)

    def _find_start(self) -> Page:
        """Fetch the named page. If it redirects out of its folder, the scope moves with it."""
        url = self.scope.start
        for _ in range(MAX_REDIRECTS):
            if origin_of(url) != self.scope.origin:
                raise Refusal(
                    f"it redirects to {url}, on another origin; ingest that if you mean it"
                )
            if not self._client.allows(url):
                raise Refusal(f"the site's robots.txt does not allow {url} to be fetched")
            page = self._fetcher.fetch(PageRequest(url, self._cache.get(url), "", False))
            self._cache.put(page)
            self._visited.add(url)
            if page.redirect is None:
                return page
            self.redirects[url] = url = page.redirect
            if self.scope.relative(url) is None and origin_of(url) == self.scope.origin:
                if self._source.revision and not self._cache.get(url):
                    raise Refusal(f"it now redirects to {url}, outside what was ingested")
                self._job.feedback.warn(f"{self.scope.start} redirects to {url}; starting there")
                self.scope = Scope(url, self._source.include, self._source.exclude)
        raise Refusal("too many redirects")

    def _add(self, url: str) -> None:
        if url in self._seen:
            return
        self._seen.add(url)
        is_html_twin = page_key(url) in self._as_markdown and url not in self._in_llms_txt
        if not is_html_twin and self.scope.may_visit(url) and self._client.allows(url):
            self._pending.append(url)
            self._visited.add(url)
            if len(self._visited) > self._job.limits.source_pages:
                limit = self._job.limits.message("source_pages")
                raise FetchLimitExceeded(f"{limit}; name a folder of the site, or use --exclude")

    def _add_links(self, page: Page) -> None:
        for url in page.links:
            # A query in a link mostly sorts, filters or tracks, and can make pages without end.
            self._add(url.partition("?")[0])

    def _fetch_all(self) -> None:
        running: dict[Future[Page], PageRequest] = {}
        with _threads() as threads:
            while self._pending or running:
                while self._pending and len(running) < 2 * _AT_ONCE:
                    url = self._pending.popleft()
                    cached, lastmod = self._cache.get(url), self._lastmod.get(url, "")
                    if cached and cached.fetched >= self._started:
                        self._take(cached)
                        continue
                    request = PageRequest(url, cached, lastmod, url in self._in_llms_txt)
                    running[threads.submit(self._fetcher.fetch, request)] = request
                for future in wait(running, return_when=FIRST_COMPLETED).done:
                    self._receive(running.pop(future), future)
                done = len(self._visited) - len(self._pending) - len(running)
                self._job.feedback.progress("Pages", done, len(self._visited))

    def _receive(self, request: PageRequest, future: Future[Page]) -> None:
        was_document = bool(request.cached and request.cached.content)
        self._known += was_document
        try:
            page = future.result()
            self._cache.put(page)
        except PageFailed as failure:
            self._failures.append(str(failure))
            self._known_failed += was_document
            # What it held stays, rather than being lost to a passing failure.
            page = request.cached or Page(request.url, 0)
        self._take(page)

    def _take(self, page: Page) -> None:
        self._need_javascript += page.needs_javascript
        if page.redirect:
            self.redirects[page.url] = page.redirect
            page = evolve(page, links=(page.redirect,))
        elif page.content and self.scope.keeps(page.url):
            self.documents.append(page.url)
        self._add_links(page)

    def _judge(self, start: Page) -> None:
        """Refuse a crawl that found nothing or mostly failed, and warn of lesser troubles."""
        failed, first = len(self._failures), self._failures[:1]
        if (
            self._known_failed > _MOST_FAILED_AGAIN * self._known
            or failed > _MOST_FAILED_AT_FIRST * len(self._visited)
        ):
            # What did arrive is asked for again, since it may be old by the next attempt.
            self._cache.finish()
            raise Refusal(f"{failed} of {len(self._visited)} pages failed, as {first[0]}")
        if not self.documents:
            self._cache.finish()
            if self._need_javascript:
                raise Refusal(
                    "the site needs JavaScript to show its pages, and has no llms.txt or "
                    "Markdown; ingest its repository instead"
                )
            if self._source.include or self._source.exclude:
                raise Refusal("no page is left after --include and --exclude")
            raise Refusal(f"there is no page at or below {start.url}")
        warn = self._job.feedback.warn
        for failure in self._failures[:_FAILURES_NAMED]:
            warn(f"not fetched: {failure}")
        if failed > _FAILURES_NAMED:
            warn(f"{failed - _FAILURES_NAMED} more pages were not fetched")
        if self._need_javascript:
            warn(f"left out, as they need JavaScript: {self._need_javascript} of the pages")


@contextmanager
def _threads() -> Iterator[ThreadPoolExecutor]:
    threads = ThreadPoolExecutor(_AT_ONCE, "crawl")
    try:
        yield threads
    finally:
        threads.shutdown(wait=False, cancel_futures=True)
