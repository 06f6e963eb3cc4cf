"""Turning a fetched page into Markdown and links, in confined processes."""

import multiprocessing
import os
import re
import signal
import threading
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from functools import lru_cache
from multiprocessing.connection import wait

from attrs import frozen
from selectolax.lexbor import LexborHTMLParser

from openlore.base.config.limits import Limits
from openlore.base.text import to_text
from openlore.documents.formats.html import to_markdown
from openlore.session.worker.confine import limit_memory, restrict_files
from openlore.sources.web.links import link_targets
from openlore.sources.web.scope import folder_of, normalised

# A page with a script and fewer characters than this is the shell of a JavaScript application.
_LEAST_TEXT = 40
_address = lru_cache(maxsize=1 << 14)(normalised)
_REFRESH = re.compile(r"(?i)\s*[0-5]\s*[;,]\s*(?:url\s*=\s*)?['\"]?([^'\"]+)")


@frozen
class Parsed:
    markdown: str = ""
    #: Normalised addresses.
    links: tuple[str, ...] = ()
    #: Where the page only sends its reader on to.
    redirect: str | None = None
    #: The site's own Markdown for this page.
    alternate: str | None = None
    needs_javascript: bool = False


@contextmanager
def parser_pool(limits: Limits) -> Iterator[ProcessPoolExecutor]:
    """Processes that can read no file and use little memory. Enter it before starting threads."""
    size, context = min(os.cpu_count() or 1, 4), multiprocessing.get_context("fork")
    with ProcessPoolExecutor(size, context, _confine, (limits.command_memory,)) as pool:
        # The first task forks them all.
        pool.submit(int).result()
        yield pool


def _confine(memory: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    limit_memory(2 * memory)
    restrict_files(())


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        wait([parent.sentinel])
        os._exit(1)


def parse_markdown(url: str, content: bytes) -> Parsed:
    text = to_text(content)
    return Parsed(text, _addresses(link_targets(text), url))


def parse_html(url: str, content: bytes) -> Parsed:
    html = to_text(content)
    tree = LexborHTMLParser(html)

    def values(selector: str, attribute: str) -> list[str]:
        return [node.attributes.get(attribute) or "" for node in tree.css(selector)]

    base = next(iter(_addresses(values("base[href]", "href"), url)), url)
    for refresh in values("head meta[http-equiv=refresh i]", "content"):
        if (found := _REFRESH.match(refresh)) and (target := normalised(found[1], base)) != url:
            return Parsed(redirect=target)
    links = _addresses(values("a[href]", "href") + values("frame[src]", "src"), base)
    alternates = _addresses(values("link[rel=alternate][type='text/markdown']", "href"), base)
    has_script = tree.css_first("script") is not None
    tree.strip_tags(["script", "style", "noscript", "template"])
    if has_script and len(tree.body.text(strip=True) if tree.body else "") < _LEAST_TEXT:
        return Parsed("", links, None, next(iter(alternates), None), needs_javascript=True)
    # Links that start at the page's own address are resolved when the copy is laid out.
    markdown = to_markdown(html, "" if base == url else base)
    return Parsed(markdown, links, None, next(iter(alternates), None))


def _addresses(targets: list[str], base: str) -> tuple[str, ...]:
    # Pages repeat their navigation, so each link is worked out once for its folder.
    folder = folder_of(base)
    pages = dict.fromkeys(target.partition("#")[0] for target in targets)
    found = (_address(page, base if page[:1] in ("", "?") else folder) for page in pages)
    return tuple(dict.fromkeys(filter(None, found)))
