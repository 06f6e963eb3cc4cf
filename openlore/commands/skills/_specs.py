"""Reads the SPEC of `skills import`."""

import re
from urllib.parse import unquote

from openlore.commands.options import UsageError
from openlore.documents.conventions.skills import SKILL_FILE, Remote

_SHORT = re.compile(r"(?P<repo>[\w-]+/[\w.-]+)(?:/(?P<path>[^@]*))?")
_HOST = r"https?://[^/@\s]+"
_REF_AND_PATH = r"(?P<ref>[^/]+)(?:/(?P<path>.*))?"
_URLS = [
    re.compile(pattern)
    for pattern in (
        # GitLab, whose groups nest.
        rf"(?P<repo>{_HOST}/.+?)/-/(?:tree|blob)/{_REF_AND_PATH}",
        # Gitea, then GitHub and Bitbucket.
        rf"(?P<repo>{_HOST}/.+?/.+?)/src/(?:branch|tag|commit)/{_REF_AND_PATH}",
        rf"(?P<repo>{_HOST}/[^/]+/[^/]+)/(?:tree|blob|src)/{_REF_AND_PATH}",
        rf"(?P<repo>{_HOST}/.+)",
    )
]


def parse_spec(spec: str) -> Remote:
    """The repository, folder and ref that `spec` names. Raises `UsageError`."""
    is_url = "://" in spec
    text, _, ref = re.split(r"[?#]", spec.strip())[0].partition("@")
    patterns = _URLS if is_url else [_SHORT]
    found = next(filter(None, (each.fullmatch(text.rstrip("/")) for each in patterns)), None)
    if found is None:
        raise UsageError("expected OWNER/REPO[/PATH][@REF], or an HTTPS URL with no password")
    parts = {key: unquote(value or "") for key, value in found.groupdict().items()}
    repo = found["repo"] if is_url else f"https://github.com/{found['repo']}"
    path = parts.get("path", "").removesuffix(SKILL_FILE).strip("/")
    return Remote(repo, path, ref or parts.get("ref", ""))
