"""The docs of a release: from its archive, or else from its repository's tag."""

import re
import shutil
from collections.abc import Iterable
from hashlib import sha256
from pathlib import Path

from attrs import evolve

from openlore.base.errors import Refusal
from openlore.base.redaction import without_credentials, without_passwords
from openlore.sources.git import Remote, file_url
from openlore.sources.job import Fetched, FetchJob
from openlore.sources.packages.archive import DOCUMENTATION, Contents, unpack_documents
from openlore.sources.packages.npm import download_from_npm
from openlore.sources.packages.pypi import download_from_pypi
from openlore.sources.packages.spec import PYPI, Package


class NoDocumentation(Refusal):
    """The release has no docs, no README and no changelog."""


def fetch_package(package: Package, job: FetchJob) -> Fetched:
    """Copy the release's documentation into the job's folder."""
    download = download_from_pypi if package.registry == PYPI else download_from_npm
    release, archive = download(package, job)
    job.files.mkdir(exist_ok=True)
    contents = unpack_documents(archive, release.archive_url.endswith(".whl"), job)
    # A query can hold a token too.
    urls = {"": release.page_url or without_credentials(release.archive_url).partition("?")[0]}
    if contents.repository and not contents.has_pages:
        try:
            urls |= _add_from_tag(evolve(package, version=release.version), contents, job)
        except Refusal as refusal:
            repository = without_passwords(contents.repository)
            job.feedback.warn(f"{package} has no docs in its archive; {repository}: {refusal}")
    for path in job.files.iterdir():
        # Only files with a document's suffix are served.
        if path.is_file() and not path.suffix and not path.with_suffix(".txt").exists():
            path.rename(path.with_suffix(".txt"))
    digest, paths = sha256(release.version.encode()), _files_in(job.files)
    if not paths:
        raise NoDocumentation("it has no docs, README or changelog")
    for path in paths:
        digest.update(bytes(path) + b"\0" + sha256((job.files / path).read_bytes()).digest())
    return Fetched(digest.hexdigest()[:40], is_pinned=True, urls=urls, version=release.version)


def _add_from_tag(package: Package, contents: Contents, job: FetchJob) -> dict[str, str]:
    """Add the documents that the archive lacks, and return the web pages of those that have one."""
    assert contents.repository is not None
    checkout = FetchJob(
        job.scratch / "repository", job.limits, evolve(job.feedback, may_prompt=False)
    )
    checkout.scratch.mkdir()
    remote = Remote(contents.repository, checkout)
    if (tag := tag_for(package, remote.tags())) is None:
        raise Refusal(f"it has no tag for {package.version}")
    # In a monorepo, the package's own folder comes first, and then the docs that all share.
    own = contents.directory.strip("./")
    patterns = [*DOCUMENTATION, *(f"/{own}{pattern}" for pattern in DOCUMENTATION if own)]
    commit = remote.copy_out(f"refs/tags/{tag}", only=patterns).revision
    urls = {}
    paths = _files_in(checkout.files)
    for path in sorted(paths, key=lambda path: not path.is_relative_to(own)):
        served = path.relative_to(own) if path.is_relative_to(own) else path
        if not (job.files / served).exists():
            job.count_bytes((checkout.files / path).stat().st_size)
            (job.files / served).parent.mkdir(parents=True, exist_ok=True)
            shutil.move(checkout.files / path, job.files / served)
            urls[str(served)] = file_url(
                contents.repository, commit, str(path)
            ) or without_passwords(contents.repository)
    return urls


def tag_for(package: Package, tags: Iterable[str]) -> str | None:
    """The tag of a release, as in `1.2.0`, `v1.2.0`, `rel_1_2_0`, `NAME-1.2.0` or `NAME@1.2.0`."""

    def loosely(text: str) -> str:
        return "[-_./@]".join(map(re.escape, re.split("[-_./]", text.lstrip("@"))))

    names = f"@?{loosely(package.name)}|{loosely(package.name.rpartition('/')[2])}"
    for prefix in (f"(?:{names})[-_/@]", "(?:(?:rel|releases?|version)[-_/]?)?"):
        pattern = re.compile(rf"(?i){prefix}v?\.?{loosely(package.version)}")
        if tag := next(filter(pattern.fullmatch, tags), None):
            return tag
    return None


def _files_in(folder: Path) -> list[Path]:
    """The regular files below `folder`, as sorted relative paths."""
    paths = (path for path in folder.rglob("*") if path.is_file() and not path.is_symlink())
    return sorted(path.relative_to(folder) for path in paths)
