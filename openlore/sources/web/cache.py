"""What earlier crawls of a site fetched, so that the next can resume or ask only for changes."""

import sqlite3
import time
from collections.abc import Collection
from pathlib import Path

import msgspec
from attrs import Factory, frozen

# A crawl that stopped longer ago than this starts again, with conditional requests.
_RESUME_WITHIN = 24 * 3600


@frozen
class Page:
    """What one address gave: a document, a redirect, or nothing."""

    url: str
    fetched: float
    #: Markdown, or the bytes of a PDF, an Office file or a notebook. Empty for no document.
    content: bytes = b""
    #: The suffix of its file.
    suffix: str = ".md"
    links: tuple[str, ...] = ()
    redirect: str | None = None
    needs_javascript: bool = False
    #: Where the content came from: `url`, or the site's own Markdown for it.
    download_url: str = ""
    #: The headers that ask for the content only if it has changed.
    conditions: dict[str, str] = Factory(dict)
    #: What the sitemap said when it was fetched.
    lastmod: str = ""


class CrawlCache:
    """A SQLite file, for one thread. Each page is committed as it arrives."""

    def __init__(self, path: Path) -> None:
        self._database = sqlite3.connect(path, isolation_level=None)
        self._database.executescript(
            """
            PRAGMA journal_mode = WAL;
            PRAGMA synchronous = NORMAL;
            CREATE TABLE IF NOT EXISTS pages (url TEXT PRIMARY KEY, page BLOB NOT NULL);
            CREATE TABLE IF NOT EXISTS unfinished (started REAL NOT NULL);
            """
        )

    def begin(self) -> float:
        """Start a crawl, or resume one that was cut short. Returns when it started."""
        now = time.time()
        self._database.execute("DELETE FROM unfinished WHERE started < ?", [now - _RESUME_WITHIN])
        if row := self._database.execute("SELECT started FROM unfinished").fetchone():
            return float(row[0])
        self._database.execute("INSERT INTO unfinished VALUES (?)", [now])
        return now

    def finish(self, visited: Collection[str] | None = None) -> None:
        """End the crawl, so that the next asks for every page. Forget any not in `visited`."""
        self._database.execute("DELETE FROM unfinished")
        if visited is not None:
            known = self._database.execute("SELECT url FROM pages").fetchall()
            gone = [row for row in known if row[0] not in visited]
            self._database.executemany("DELETE FROM pages WHERE url = ?", gone)

    def get(self, url: str) -> Page | None:
        row = self._database.execute("SELECT page FROM pages WHERE url = ?", [url]).fetchone()
        return msgspec.msgpack.decode(row[0], type=Page) if row else None

    def put(self, page: Page) -> None:
        self._database.execute(
            "INSERT OR REPLACE INTO pages VALUES (?, ?)", [page.url, msgspec.msgpack.encode(page)]
        )

    def close(self) -> None:
        self._database.close()
