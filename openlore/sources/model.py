"""A source, and the checks on what an operator types for one."""

import os
import re
from urllib.parse import unquote

from attrs import frozen

from openlore.base.errors import Refusal

LOCAL, GIT = "local-folder", "git-repo"
MOUNT = "/sources"
DEFAULT_TENANT = "default"
SCHEMES = ("https", "http", "ssh", "git", "file")

#: By name: the repository, and the folder of it that holds the documents.
PRESETS = {
    "cloudflare": ("https://github.com/cloudflare/cloudflare-docs.git", ""),
    "github": ("https://github.com/github/docs.git", "content"),
    "neon": ("https://github.com/neondatabase/website.git", "content"),
    "supabase": ("https://github.com/supabase/supabase.git", "apps/docs/content"),
}

_NAME = re.compile(r"[a-z0-9][a-z0-9._-]{0,62}")
_COMMIT = re.compile(r"[0-9a-f]*")
_URL = re.compile(r"([A-Za-z][A-Za-z0-9+.-]*)://([^/]*)(.*)")
_SCP_FORM = re.compile(r"((?:[^@/:]+@)?(?:\[[^]/]*\]|[^/:]+)):(.+)")
_HOST = re.compile(r"(\w[\w.-]*|\[[0-9A-Fa-f:.]+\])(:[0-9]{1,5})?", re.A)
_SSH_USER = re.compile(r"(\w[\w.+-]*)?", re.A)
# Narrower than git's own rule: no refspec (`+`, `:`, `*`), no revision syntax, no option.
_REF = re.compile(r"\w[\w./+@#=,-]{0,254}")


@frozen
class IngestedSource:
    id: str
    #: Its slug.
    tenant: str
    name: str
    type: str
    #: The folder's real path, or the repository's URL.
    location: str
    created: float
    updated: float
    #: Empty for the repository's default branch.
    ref: str = ""
    subdir: str = ""
    revision: str = ""
    is_default: bool = False
    is_public: bool = False

    def __attrs_post_init__(self) -> None:
        # These become paths that are served, and deleted.
        if not _NAME.fullmatch(self.name):
            raise Refusal(
                f"{self.name[:80]!r} cannot name a source: use up to 63 of a-z, 0-9 and . _ -"
            )
        if not _NAME.fullmatch(self.id) or not _COMMIT.fullmatch(self.revision):
            raise Refusal(f"the source '{self.name}' has a malformed id or commit")
        if self.is_public and self.tenant != DEFAULT_TENANT:
            raise Refusal("only a source of the default tenant can be public")

    @property
    def path(self) -> str:
        return f"{MOUNT}/{self.name}"

    @property
    def origin(self) -> str:
        """The location as it may be shown: a URL can hold a password or a token."""
        return re.sub(r"(?i)^(https?://)[^/]*@", r"\1***@", self.location)


def suggested_name(location: str) -> str:
    last = re.split("[/:]", location.rstrip("/").removesuffix(".git").rstrip("/"))[-1]
    name = re.sub("[^a-z0-9._]+", "-", last.lower())[:63].strip("._-")
    if not name:
        raise Refusal("no name follows from this location; give --name")
    return name


def checked_url(url: str) -> str:
    """What git can only take for a repository's address. A path comes back absolute."""
    if not url or url.startswith("-") or not url.isprintable():
        raise Refusal(f"{url[:200]!r} is not the URL or the path of a repository")
    if re.match(r"[A-Za-z0-9+.-]*::", url):
        raise Refusal("a URL of the form HELPER::ADDRESS would run a program, and is not allowed")
    if found := _URL.fullmatch(url):
        scheme, authority, path = found.groups()
        if scheme not in SCHEMES:
            raise Refusal(f"the scheme {scheme!r} is not allowed; use {', '.join(SCHEMES)}")
        if scheme != "file":
            _check_remote(authority, path, takes_password=scheme.startswith("http"))
        return url
    if not os.path.exists(url) and (found := _SCP_FORM.fullmatch(url)):
        _check_remote(found[1], found[2], takes_password=False)
        return url
    return os.path.abspath(url)


def checked_ref(ref: str) -> str:
    if ref and (not _REF.fullmatch(ref) or ".." in ref):
        raise Refusal(f"{ref[:200]!r} is not the name of a branch or a tag, nor a commit")
    return ref


def checked_subdir(subdir: str) -> str:
    parts = [part for part in subdir.split("/") if part not in ("", ".")]
    if ".." in parts or not subdir.isprintable():
        raise Refusal(f"{subdir[:200]!r} is not a folder inside the repository")
    return "/".join(parts)


def _check_remote(authority: str, path: str, takes_password: bool) -> None:
    """Git hands these three to ssh as words, and the user's SSH config may hand them to a shell."""
    user, _, host = authority.rpartition("@")
    plain_user = takes_password or _SSH_USER.fullmatch(user)
    if not (plain_user and _HOST.fullmatch(host)) or unquote(path).startswith("-"):
        raise Refusal("the URL's user, host or path is not a plain name")
