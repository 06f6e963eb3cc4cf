"""The `sources` key of openlore.yml."""

from pathlib import Path

from attrs import frozen

from openlore.base.config.limits import seconds

DAILY = 24 * 3600


@frozen
class DeclaredSource:
    """A source that the server fetches and serves. It has one of the first four keys."""

    web: str | None = None
    git: str | None = None
    package: str | None = None
    folder: Path | None = None

    name: str | None = None
    default: bool = False
    public: bool = False
    #: Zero turns scheduled refreshes off.
    refresh: float = seconds(DAILY)
    ref: str = ""
    subdir: str = ""
    include: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    header_env: tuple[str, ...] = ()

    def __attrs_post_init__(self) -> None:
        if sum(each is not None for each in (self.web, self.git, self.package, self.folder)) != 1:
            raise ValueError("a source needs exactly one of web, git, package and folder")
        if (self.ref or self.subdir) and self.git is None:
            raise ValueError("ref and subdir are for a git source")
        if (self.include or self.exclude or self.header_env) and self.web is None:
            raise ValueError("include, exclude and header_env are for a web source")
