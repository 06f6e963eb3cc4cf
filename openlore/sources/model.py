"""A source, and the checks on what an operator types for one."""

import os
import re
from urllib.parse import unquote, urlsplit

from attrs import frozen

from openlore.base.config.sources import DAILY
from openlore.base.errors import Refusal
from openlore.base.git import SCHEMES

LOCAL, GIT, WEB, PACKAGE = "local-folder", "git-repo", "web", "package"
MOUNT = "/sources"
DEFAULT_TENANT = "default"

#: By name: the repository, the folder of it that holds the documents, and further folders that
#: they take text from, which are served below that one.
PRESETS: dict[str, tuple[str, str, tuple[str, ...]]] = {
    "cloudflare": ("https://github.com/cloudflare/cloudflare-docs.git", "", ()),
    "github": (
        "https://github.com/github/docs.git",
        "content",
        ("data/reusables", "data/variables"),
    ),
    "neon": ("https://github.com/neondatabase/website.git", "content", ()),
    "supabase": ("https://github.com/supabase/supabase.git", "apps/docs/content", ()),
}

_RETRY_PENDING_AFTER = 300
_RETRY_FAILED_AFTER = 3600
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
    """A record of the catalogue: what the operator asked for, and the state of its copy."""

    id: str
    #: The tenant's slug.
    tenant: str
    name: str
    type: str
    #: A folder's real path, the URL of a repository or a site, or `REGISTRY:PACKAGE`.
    location: str
    created: float
    #: When the copy was last found to be current.
    updated: float
    #: A repository's ref, empty for its default branch; or a package's version.
    ref: str = ""
    subdir: str = ""
    #: Names the copy: a commit, or a hash of the content. Empty before the first fetch.
    revision: str = ""
    is_default: bool = False
    is_public: bool = False
    #: Patterns for the pages of a site; for a repository, further folders beside `subdir`.
    include: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    #: `HEADER=VARIABLE` pairs. The values stay in the environment.
    header_env: tuple[str, ...] = ()
    #: Seconds between scheduled refreshes, or zero for none.
    refresh: float = DAILY
    #: Whether it is a tag, a commit or a release, which no schedule refreshes.
    is_pinned: bool = False
    #: When a fetch last began, and why it failed, if it did.
    attempted: float = 0
    error: str = ""
    #: Whether it comes from `sources:` in openlore.yml.
    is_declared: bool = False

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

    @property
    def version(self) -> str | None:
        """The commit of a repository, or the version of a package."""
        return {GIT: self.revision, PACKAGE: self.ref}.get(self.type) or None

    @property
    def is_pending(self) -> bool:
        """Whether its first copy is still to be fetched."""
        return self.type != LOCAL and not self.revision

    def is_due(self, now: float) -> bool:
        """Whether the schedule asks for a fetch. A failed one is tried again within the hour."""
        if self.is_pending:
            return now - self.attempted >= _RETRY_PENDING_AFTER
        if self.type == LOCAL or self.is_pinned or not self.refresh:
            return False
        interval = min(self.refresh, _RETRY_FAILED_AFTER) if self.error else self.refresh
        return now - max(self.updated, self.attempted) >= interval


def suggested_name(kind: str, location: str) -> str:
    """The name of a source that was given none: a site's host, a package, or a last segment."""
    if kind == WEB:
        last = (urlsplit(location).hostname or "").removeprefix("www.")
    elif kind == PACKAGE:
        last = location.partition(":")[2]
    else:
        last = re.split("[/:]", location.rstrip("/").removesuffix(".git").rstrip("/"))[-1]
    name = re.sub("[^a-z0-9._]+", "-", last.lower())[:63].strip("._-")
    if not name:
        raise Refusal("no name follows from this location; give --name")
    return name


def checked_url(url: str) -> str:
    """Refuse a `url` that git could take for an option or a command. A path is made absolute."""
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
    """Refuse an odd user, host or path: git passes them to ssh, which may pass them to a shell."""
    user, _, host = authority.rpartition("@")
    plain_user = takes_password or _SSH_USER.fullmatch(user)
    if not (plain_user and _HOST.fullmatch(host)) or unquote(path).startswith("-"):
        raise Refusal("the URL's user, host or path is not a plain name")
