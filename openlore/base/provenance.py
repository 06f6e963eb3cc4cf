"""Where ingested documents came from, as commands and pages ask the daemon for it."""

from attrs import frozen

from openlore.base.messages import Request


@frozen
class Provenance:
    """The origin of one file."""

    #: The name of its source.
    source: str
    #: Where a person finds the original.
    url: str
    #: A package's version or a commit. None for a site.
    version: str | None
    #: When the copy was last found to be current, in RFC 3339.
    fetched: str


@frozen
class SourceStatus:
    """One ingested source, as its readers may know it."""

    name: str
    path: str
    type: str
    #: Its URL without credentials, or its package. None for a local folder.
    origin: str | None
    version: str | None
    #: When the copy was last found to be current. None for a local folder, and before a first copy.
    fetched: str | None
    #: Why the last attempt to fetch it failed, if it did.
    error: str | None


@frozen
class GetProvenance(Request[list[Provenance | None]]):
    """Ask for the origin of each absolute path. None is for a file that no fetched source holds."""

    paths: list[str]


@frozen
class ListSources(Request[list[SourceStatus]]):
    """Ask for the sources that the caller reads."""
