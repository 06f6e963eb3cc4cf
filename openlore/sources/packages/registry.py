"""What the clients of both registries share: downloads, and the description of a release."""

import hashlib
from collections.abc import Callable, Mapping
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

import httpx2
from attrs import frozen

from openlore.base.errors import Refusal
from openlore.base.redaction import without_passwords
from openlore.sources.downloading import REQUEST_ERRORS, describe_failure, new_client
from openlore.sources.job import FetchJob


@frozen
class Release:
    version: str
    archive_url: str
    #: The name of a hash function and the hexadecimal digest, if the registry publishes one.
    published_hash: tuple[str, str] | None
    #: The page of this release for people, if it is on the public registry.
    page_url: str | None


@frozen
class Download:
    url: str
    media_type: str
    path: Path


@frozen
class Downloader:
    """Fetches from a registry, following its redirects."""

    job: FetchJob
    #: Gives the `Authorization` header for a URL, or None.
    authorization: Callable[[str], str | None]
    ca_file: str | None = None

    def get(self, url: str, accept: str = "*/*", allow_file: bool = False) -> Download | None:
        """Save what `url` gives, replacing the last download. None if there is no such thing."""
        if allow_file and url.startswith("file:"):
            path = Path(url2pathname(urlsplit(url).path))
            path = path / "index.html" if path.is_dir() else path
            return Download(url, "text/html", path) if path.is_file() else None
        headers = {"Accept": accept}
        if authorization := self.authorization(url):
            headers["Authorization"] = authorization
        try:
            return self._save(url, headers)
        except REQUEST_ERRORS as error:
            raise Refusal(f"{without_passwords(url)}: {describe_failure(error)}") from None

    def _save(self, url: str, headers: Mapping[str, str]) -> Download | None:
        path = self.job.scratch / "download"
        with (
            new_client(url, ca_file=self.ca_file) as client,
            client.stream("GET", url, headers=headers, follow_redirects=True) as response,
        ):
            if response.status_code == httpx2.codes.NOT_FOUND:
                return None
            if response.status_code != httpx2.codes.OK:
                raise Refusal(f"{without_passwords(url)}: HTTP {response.status_code}")
            # Some servers label a .tar.gz as gzip-encoded; its hash is that of the raw bytes.
            is_archive = headers["Accept"] == "*/*"
            with path.open("wb") as file:
                for piece in response.iter_raw() if is_archive else response.iter_bytes():
                    self.job.count_bytes(file.write(piece))
        return Download(str(response.url), response.headers.get("content-type", ""), path)

    def archive(self, release: Release, allow_file: bool = False) -> Path:
        """Download the archive of a release, and check it against the published hash."""
        shown = without_passwords(release.archive_url)
        if (download := self.get(release.archive_url, allow_file=allow_file)) is None:
            raise Refusal(f"the registry lists {shown}, but does not have it")
        if release.published_hash is None:
            self.job.feedback.warn(f"the registry publishes no hash for {shown}")
            return download.path
        function, expected = release.published_hash
        with download.path.open("rb") as file:
            if hashlib.file_digest(file, function).hexdigest() != expected.lower():
                raise Refusal(f"{shown} does not match its published {function} hash")
        return download.path


def strongest_hash(hashes: Mapping[str, str]) -> tuple[str, str] | None:
    functions = ("sha512", "sha384", "sha256", "sha224", "sha1", "md5")
    return next(((name, hashes[name]) for name in functions if hashes.get(name)), None)
