"""Fetching one page: only if it has changed, and as the site's own Markdown where there is one."""

import posixpath
import time
from concurrent.futures import BrokenExecutor, Executor
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from attrs import evolve, frozen

from openlore.base.errors import Refusal
from openlore.base.text import encode
from openlore.sources.web.cache import Page
from openlore.sources.web.client import PageFailed, Reply, SiteClient
from openlore.sources.web.parsing import Parsed, parse_html, parse_markdown

_ACCEPT = {"Accept": "text/markdown, text/html;q=0.9, */*;q=0.5"}
_HTML = ("text/html", "application/xhtml+xml")
_MARKDOWN = ("text/markdown", "text/x-markdown")
_GONE = (404, 410)
MARKDOWN_SUFFIXES = (".md", ".mdx", ".markdown")
#: Documents that are kept as they are.
_KEPT_SUFFIXES = (".pdf", ".docx", ".pptx", ".xlsx", ".ipynb", ".json", ".yaml", ".yml", ".txt")


@frozen
class PageRequest:
    url: str
    #: What an earlier crawl got.
    cached: Page | None
    lastmod: str
    #: Whether llms.txt lists it, whose convention puts Markdown at its address plus `.md`.
    is_in_llms_txt: bool


@frozen
class PageFetcher:
    """Shared by the crawl's threads."""

    client: SiteClient
    parsers: Executor

    def fetch(self, request: PageRequest) -> Page:
        """The page as it is now. Raises `PageFailed`."""
        url, cached = request.url, request.cached
        if cached and not cached.conditions and _sitemap_vouches(cached, request.lastmod):
            return evolve(cached, fetched=time.time())
        page = None
        if cached and cached.download_url not in ("", url):
            page = self._own_markdown(url, cached.download_url, cached)
        elif request.is_in_llms_txt and not cached and not url.endswith(MARKDOWN_SUFFIXES):
            page = self._own_markdown(url, url + ("index.md" if url[-1] == "/" else ".md"), None)
        page = page or self._at_its_address(
            url, cached if cached and cached.download_url == url else None
        )
        return evolve(page, lastmod=request.lastmod)

    def _at_its_address(self, url: str, cached: Page | None) -> Page:
        reply = self.client.get(url, _ACCEPT | (cached.conditions if cached else {}))
        if cached and reply.status == 304:
            return evolve(cached, fetched=time.time())
        if reply.location or reply.status in _GONE:
            return Page(url, time.time(), redirect=reply.location)
        if reply.status != 200:
            raise PageFailed(f"{url}: HTTP {reply.status}")
        page = Page(url, time.time(), download_url=url, conditions=_conditions(reply))
        suffix = posixpath.splitext(url.partition("?")[0])[1].lower()
        if reply.media_type in _HTML:
            parsed = self._parse(url, reply, is_html=True)
            if own := parsed.alternate and self._own_markdown(url, parsed.alternate, None):
                return evolve(own, links=(*own.links, *parsed.links))
            return _with(page, parsed)
        if reply.media_type in _MARKDOWN or suffix in MARKDOWN_SUFFIXES:
            return _with(page, self._parse(url, reply, is_html=False))
        if reply.media_type == "application/pdf" or suffix in _KEPT_SUFFIXES:
            kept = ".pdf" if reply.media_type == "application/pdf" else suffix
            return evolve(page, content=reply.content, suffix=kept)
        return page

    def _own_markdown(self, url: str, markdown_url: str, cached: Page | None) -> Page | None:
        """The page `url` from the Markdown at another address, or None if that has none."""
        if not self.client.allows(markdown_url):
            return None
        reply = self.client.get(markdown_url, cached.conditions if cached else None)
        if cached and reply.status == 304:
            return evolve(cached, fetched=time.time())
        if reply.status != 200 or reply.media_type in _HTML:
            return None
        page = Page(url, time.time(), download_url=markdown_url, conditions=_conditions(reply))
        page = _with(page, self._parse(markdown_url, reply, is_html=False))
        # The navigation is only in the HTML, which is not fetched again.
        return evolve(page, links=tuple({*page.links, *cached.links})) if cached else page

    def _parse(self, url: str, reply: Reply, is_html: bool) -> Parsed:
        parse = parse_html if is_html else parse_markdown
        try:
            return self.parsers.submit(parse, url, reply.content).result()
        except BrokenExecutor:
            raise Refusal(
                f"a parser crashed on or near {url}; leave it out with --exclude"
            ) from None
        except Exception as error:
            raise PageFailed(f"{url}: cannot be read: {str(error) or 'too large'}") from None


def _with(page: Page, parsed: Parsed) -> Page:
    return evolve(
        page,
        content=encode(parsed.markdown) if parsed.markdown.strip() else b"",
        links=parsed.links,
        redirect=parsed.redirect,
        needs_javascript=parsed.needs_javascript,
    )


def _conditions(reply: Reply) -> dict[str, str]:
    headers = reply.headers
    if etag := headers.get("etag"):
        return {"If-None-Match": etag} if etag.isascii() else {}
    # A page can change again within the second in which it was served.
    if (modified := headers.get("last-modified")) and modified != headers.get("date"):
        return {"If-Modified-Since": modified} if modified.isascii() else {}
    return {}


def _sitemap_vouches(cached: Page, lastmod: str) -> bool:
    """Whether the sitemap says that the page last changed before it was fetched."""
    if lastmod and lastmod == cached.lastmod:
        with suppress(ValueError):
            changed = datetime.fromisoformat(lastmod)
            if changed.tzinfo is None:
                # A date alone covers that whole day, in any time zone.
                changed = changed.replace(tzinfo=UTC) + timedelta(hours=36)
            return changed.timestamp() < cached.fetched
    return False
