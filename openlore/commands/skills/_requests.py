"""What the `skills` command asks of the daemon."""

from attrs import frozen

from openlore.base.messages import Request, WriteRequest


@frozen
class MarkCollection(WriteRequest[str | None]):
    """Make a folder a skills collection, or end that. The reply is a notice for the user."""

    folder: str
    enabled: bool


@frozen
class Download:
    """The skills at one commit of a repository. Paths start at the repository's top."""

    commit: str
    is_branch: bool
    #: The SKILL.md of each skill that was found, by its folder.
    skills: dict[str, bytes]
    #: If there is just one skill, all its files, by their paths in its folder.
    files: dict[str, bytes]


@frozen
class FetchSkills(Request[Download]):
    """Fetch the skills at or below `path`, for a caller who may write to `folder`."""

    folder: str
    repo: str
    ref: str
    path: str
    #: Whether a download of the last `remote_check_ttl` will do.
    may_reuse: bool
