"""Finding a release in the indexes that the user's pip is set to, by the Simple API."""

import configparser
import json
import os
import sys
from base64 import b64encode
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote, urljoin, urlsplit

import platformdirs
from attrs import frozen
from packaging.utils import parse_sdist_filename, parse_wheel_filename
from packaging.version import InvalidVersion, Version
from selectolax.lexbor import LexborHTMLParser

from openlore.base.errors import NotFound, Refusal
from openlore.base.redaction import without_passwords
from openlore.base.text import to_text
from openlore.sources.job import FetchJob
from openlore.sources.packages.registry import Download, Downloader, Release, strongest_hash
from openlore.sources.packages.spec import Package

_PUBLIC_INDEX = "https://pypi.org/simple"
_JSON = "application/vnd.pypi.simple.v1+json"


@frozen
class _File:
    name: str
    url: str
    hashes: dict[str, str]
    is_yanked: bool


def download_from_pypi(package: Package, job: FetchJob) -> tuple[Release, Path]:
    """The release and its checked archive: the source distribution, or else a wheel."""
    config = _pip_config()
    indexes = [config.get("index-url") or _PUBLIC_INDEX, *config.get("extra-index-url", "").split()]
    for index in (each.rstrip("/") for each in indexes):
        index = Path(index).as_uri() if os.path.isabs(index) else index
        downloader = Downloader(job, _Credentials(index), config.get("cert"))
        is_local = index.startswith("file:")
        page = downloader.get(f"{index}/{package.name}/", f"{_JSON}, text/html;q=0.5", is_local)
        if page and (chosen := _choose(package, page)):
            version, file = chosen
            public_page = f"https://pypi.org/project/{package.name}/{version}/"
            page_url = public_page if index == _PUBLIC_INDEX else None
            release = Release(str(version), file.url, strongest_hash(file.hashes), page_url)
            return release, downloader.archive(release, is_local)
    raise NotFound(f"there is no such release in {', '.join(map(without_passwords, indexes))}")


def _pip_config() -> dict[str, str]:
    """pip's settings from its files and variables. uv's variable counts if they name no index."""
    named = os.environ.get("PIP_CONFIG_FILE", "")
    system = [*platformdirs.site_config_dir("pip", multipath=True).split(os.pathsep), "/etc"]
    user = [os.path.expanduser("~/.pip"), platformdirs.user_config_dir("pip")]
    folders = [*system, *([] if os.path.isfile(named) else user)]
    folders.append(os.environ.get("VIRTUAL_ENV", sys.prefix))
    parser = configparser.RawConfigParser(strict=False)
    try:
        if named != os.devnull:
            parser.read([*(f"{folder}/pip.conf" for folder in folders), named], "utf-8-sig")
    except (configparser.Error, UnicodeError) as error:
        where = getattr(error, "source", "a file")
        raise Refusal(f"cannot read pip's configuration: {where} is not valid") from None
    config = {"index-url": os.environ.get("UV_DEFAULT_INDEX") or os.environ.get("UV_INDEX_URL", "")}
    for section in filter(parser.has_section, ("global", "install", "download")):
        config |= {key.replace("_", "-"): value for key, value in parser.items(section)}
    for key in ("index-url", "extra-index-url", "cert"):
        if value := os.environ.get(f"PIP_{key.upper().replace('-', '_')}"):
            config[key] = value
    return config


@frozen
class _Credentials:
    """The user and password in an index's URL, which go to that origin alone."""

    index: str

    def __call__(self, url: str) -> str | None:
        own, other = urlsplit(self.index), urlsplit(url)
        same = (own.scheme, own.hostname, own.port) == (other.scheme, other.hostname, other.port)
        if not (own.username and same):
            return None
        pair = f"{unquote(own.username)}:{unquote(own.password or '')}"
        return f"Basic {b64encode(pair.encode()).decode()}"


def _choose(package: Package, page: Download) -> tuple[Version, _File] | None:
    try:
        wanted = Version(package.version) if package.version else None
        files = list(_files(page))
    except InvalidVersion:
        raise Refusal(f"{package.version!r} is not a version") from None
    except (ValueError, KeyError, TypeError, AttributeError):
        raise Refusal(f"{without_passwords(page.url)} is not a package index's page") from None
    found = []
    for file in files:
        parse = parse_wheel_filename if file.name.endswith(".whl") else parse_sdist_filename
        with suppress(ValueError):
            version = parse(file.name)[1]
            if version == wanted or (wanted is None and not file.is_yanked):
                found.append((version, file))
    return max(
        found,
        key=lambda each: (not each[0].is_prerelease, each[0], not each[1].name.endswith(".whl")),
        default=None,
    )


def _files(page: Download) -> Iterator[_File]:
    text = to_text(page.path.read_bytes())
    if "json" in page.media_type:
        for file in json.loads(text)["files"]:
            url = urljoin(page.url, file["url"]).partition("#")[0]
            yield _File(file["filename"], url, dict(file["hashes"]), bool(file.get("yanked")))
        return
    for link in LexborHTMLParser(text).css("a[href]"):
        url, _, fragment = urljoin(page.url, link.attributes["href"]).partition("#")
        function, _, digest = fragment.partition("=")
        name = unquote(urlsplit(url).path.rpartition("/")[2])
        yield _File(name, url, {function: digest}, "data-yanked" in link.attributes)
