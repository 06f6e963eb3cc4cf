"""Reading the documents and the metadata out of a package's archive.

Only regular files are read, and each is written by us, so no name or link leads out of the copy.
"""

import json
import re
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from email import message_from_string
from functools import partial
from pathlib import Path
from typing import IO

from attrs import define
from wcmatch import glob

from openlore.base.errors import Refusal
from openlore.base.text import encode, to_text
from openlore.sources.git import FORGES
from openlore.sources.job import FetchJob

_FOLDERS = ("doc", "docs", "documentation", "website/docs")
_NOTES = ("readme", "change", "history", "news", "release", "upgrad", "migrat")


def _any_case(text: str) -> str:
    return re.sub("[a-z]", lambda letter: f"[{letter[0]}{letter[0].upper()}]", text)


#: What counts as a package's documentation, in gitignore's syntax.
DOCUMENTATION = (
    *(f"/{_any_case(folder)}/" for folder in _FOLDERS),
    # The code examples that the pages include.
    "/docs_src/",
    *(f"/{_any_case(note)}*" for note in _NOTES),
    *(f"/*.{suffix}" for suffix in ("md", "mdx", "rst")),
    "/mkdocs.yml",
)
_IS_DOCUMENTATION = glob.compile(
    [pattern[1:] + "**" * pattern.endswith("/") for pattern in DOCUMENTATION], flags=glob.GLOBSTAR
)
_PAGE = re.compile(rf"(?i)(?:{'|'.join(_FOLDERS)})/.*\.(?:mdx?|rst|txt|adoc|html?|ipynb|pdf)")
_METADATA = re.compile(r"PKG-INFO|[^/]+\.dist-info/METADATA")
_REPOSITORY_LABEL = re.compile(r"(?i)source|repo|code|git")
_MAX_ENTRIES = 200_000


@define
class Contents:
    """What an archive held."""

    #: Whether it has a folder of documentation with pages in it, beyond a README.
    has_pages: bool = False
    repository: str | None = None
    #: The package's folder in that repository.
    directory: str = ""


def unpack_documents(archive: Path, is_wheel: bool, job: FetchJob) -> Contents:
    """Write the archive's documentation to the job's folder. Raises `Refusal`."""
    contents, description = Contents(), ("", "")
    try:
        for number, (name, size, open_member) in enumerate(_members(archive)):
            if number > _MAX_ENTRIES:
                raise Refusal(f"the archive has more than {_MAX_ENTRIES} files")
            job.count_bytes(size)
            parts = [part for part in name.split("/") if part != "."]
            if ".." in parts or "" in parts:
                raise Refusal(f"the archive names a file outside itself: {name[:200]!r}")
            path = "/".join(parts if is_wheel else parts[1:])
            if size > job.limits.source_page_size:
                if _PAGE.fullmatch(path):
                    job.feedback.warn(f"{path}: {job.limits.message('source_page_size')}")
            elif _METADATA.fullmatch(path):
                contents.repository, description = _python_metadata(open_member().read(size))
            elif path == "package.json":
                contents.repository, contents.directory = _npm_repository(open_member().read(size))
            elif path and _IS_DOCUMENTATION.match(path):
                job.write(path, open_member().read(size))
                contents.has_pages |= bool(_PAGE.fullmatch(path))
    except (tarfile.TarError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise Refusal(f"the archive is damaged: {str(error).splitlines()[0]}") from None
    name, text = description
    if text.strip() not in ("", "UNKNOWN") and not any(job.files.glob(_any_case("readme") + "*")):
        job.write(name, encode(text))
    return contents


def _members(archive: Path) -> Iterator[tuple[str, int, Callable[[], IO[bytes]]]]:
    """The name, the size and an opener of each regular file."""
    with archive.open("rb") as file:
        is_zip = file.read(2) == b"PK"
    if is_zip:
        with zipfile.ZipFile(archive) as zipped:
            for info in zipped.infolist():
                if not info.is_dir() and info.external_attr >> 28 != 0o12:
                    yield info.filename, info.file_size, partial(zipped.open, info)
        return
    with tarfile.open(archive, "r|*") as tar:
        for member in tar:
            if member.isreg() and (content := tar.extractfile(member)):
                yield member.name, member.size, partial(_itself, content)


def _itself(file: IO[bytes]) -> IO[bytes]:
    return file


def _python_metadata(data: bytes) -> tuple[str | None, tuple[str, str]]:
    """The repository that core metadata names, and its description as a file's name and text."""
    metadata = message_from_string(to_text(data))
    pairs = [str(entry).partition(",")[::2] for entry in metadata.get_all("Project-URL", ())]
    pairs.append(("", str(metadata.get("Home-page", ""))))
    pairs.sort(key=lambda pair: not _REPOSITORY_LABEL.search(pair[0]))
    urls = (_repository(url, bool(_REPOSITORY_LABEL.search(label))) for label, url in pairs)
    is_markdown = "markdown" in str(metadata.get("Description-Content-Type", ""))
    text = str(metadata.get_payload() or metadata.get("Description", ""))
    return next(filter(None, urls), None), ("README.md" if is_markdown else "README.rst", text)


def _npm_repository(data: bytes) -> tuple[str | None, str]:
    with suppress(ValueError, KeyError, TypeError, AttributeError):
        entry = json.loads(to_text(data))["repository"]
        entry = {"url": entry} if isinstance(entry, str) else entry
        url = entry["url"].removeprefix("git+")
        if short := re.fullmatch(r"(?:(github|gitlab|bitbucket):)?([\w.-]+/[\w.-]+)", url):
            host = next(host for host in FORGES if host.startswith(short[1] or "github"))
            url = f"https://{host}/{short[2]}"
        return _repository(url, True), str(entry.get("directory", ""))
    return None, ""


def _repository(url: str, is_labelled: bool) -> str | None:
    """The address to clone, if `url` is in a repository.

    A package's author chose it, so it may not be a local path, nor use the operator's SSH keys.
    """
    url = url.strip()
    found = re.match(r"(?:\w+://)?(?:git@)?(?:www\.)?([^/:]+)[:/]([\w.-]+/[\w.-]+)", url)
    if found and found[1] in FORGES and not found[2].startswith("sponsors/"):
        return f"https://{found[1]}/{found[2]}"
    return url if is_labelled and url.startswith(("https://", "http://", "git://")) else None
