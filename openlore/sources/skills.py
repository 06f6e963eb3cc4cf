"""Fetches agent skills from a repository that a caller named. It blocks, and raises `Refusal`."""

import os
import socket
import tempfile
from pathlib import Path
from urllib.parse import urlsplit

from attrs import evolve

from openlore.base.config.hosts import is_public
from openlore.base.config.settings import Settings
from openlore.base.errors import Forbidden, Refusal
from openlore.commands.skills._requests import Download
from openlore.documents.conventions.skills import SKILL_FILE
from openlore.sources.git import Remote
from openlore.sources.job import FetchJob, FetchLimitExceeded
from openlore.vfs.source import join

MOST_FILES = 1000


def fetch_skills(settings: Settings, repo: str, ref: str, path: str) -> Download:
    """The skill in the folder `path`, or else those below it."""
    rules = settings.plugins.skills
    git_settings = _confined(repo, rules.private_hosts)
    # GitLab redirects to the name with .git, and no redirect is followed.
    url = repo.removesuffix(".git") + ".git"
    with tempfile.TemporaryDirectory(prefix="openlore-skill-") as scratch:
        job = FetchJob(Path(scratch), evolve(settings.limits, source_time=rules.remote_timeout))
        try:
            fetched = Remote(url, job, git_settings, _anonymous(scratch)).copy_out(ref, path)
        except FetchLimitExceeded:
            raise Refusal("the fetch took longer than plugins.skills.remote_timeout") from None
        files = _regular_files(job.files)
        folders = [each.rpartition("/")[0] for each in files if Path(each).name == SKILL_FILE]
        folders = [""] if "" in folders else folders
        if not folders:
            raise Refusal(f"there is no {SKILL_FILE} in {path or 'the repository'}")
        wanted = [join(each, SKILL_FILE) for each in folders]
        prefix = wanted[0].removesuffix(SKILL_FILE)
        own = [] if folders[1:] else [each for each in files if each.startswith(prefix)]
        content = _read(job.files, own or wanted, rules.remote_max_bytes)
    return Download(
        fetched.revision,
        not fetched.is_pinned,
        {join(path, each): content[join(each, SKILL_FILE)] for each in folders},
        {each.removeprefix(prefix): content[each] for each in own},
    )


def _confined(repo: str, private_hosts: tuple[str, ...]) -> list[str]:
    """git's settings that keep it to the addresses checked here, so DNS cannot change meanwhile."""
    try:
        url = urlsplit(repo)
        host, port = url.hostname or "", url.port or (80 if url.scheme == "http" else 443)
    except ValueError:
        raise Refusal("the repository's URL is not valid") from None
    is_listed = host in (each.lower() for each in private_hosts)
    is_plain = repo.isascii() and repo.isprintable() and not {"@", "\\", "%"} & set(url.netloc)
    if not (host and is_plain and url.scheme in ("https", *["http"] * is_listed)):
        raise Refusal("a skill's repository must be an HTTPS URL with no password")
    try:
        found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError):
        raise Refusal(f"cannot find the host {host}") from None
    addresses = dict.fromkeys(str(each[4][0]) for each in found)
    if not is_listed and not all(map(is_public, addresses)):
        raise Forbidden(f"{host} is not a public address, nor in plugins.skills.private_hosts")
    pinned = ",".join(f"[{each}]" if ":" in each else each for each in addresses)
    resolve = [] if host in addresses else [f"http.curloptResolve={host}:{port}:{pinned}"]
    return [*resolve, "http.followRedirects=false", "credential.helper="]


def _anonymous(home: str) -> dict[str, str]:
    """Variables that keep the operator's credentials and URL rewrites from a caller's fetch."""
    return {
        **dict.fromkeys(("HOME", "XDG_CONFIG_HOME"), home),
        **dict.fromkeys(("GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "NETRC"), os.devnull),
        **dict.fromkeys(("GIT_ASKPASS", "SSH_ASKPASS", "GIT_CONFIG_PARAMETERS"), ""),
        "GIT_CONFIG_COUNT": "0",
    }


def _regular_files(top: Path) -> list[str]:
    """Links are left out, since one could lead to a file of the host."""
    paths = (Path(folder, name) for folder, _, names in os.walk(top) for name in names)
    return sorted(str(path.relative_to(top)) for path in paths if not path.is_symlink())


def _read(top: Path, paths: list[str], most_bytes: int) -> dict[str, bytes]:
    if len(paths) > MOST_FILES:
        raise Refusal(f"there are more than {MOST_FILES} files; name the skill's own folder")
    if sum((top / path).stat().st_size for path in paths) > most_bytes:
        raise Refusal(f"it is larger than plugins.skills.remote_max_bytes ({most_bytes} bytes)")
    return {path: (top / path).read_bytes() for path in paths}
