"""The rules that decide which files of a folder are served. `vfs/filters.py` applies them."""

from typing import Any

from attrs import field, frozen

#: The metadata of a field that the program sets, and that no config file can.
NOT_A_KEY = {"key": False}

DEFAULT_EXTENSIONS = (
    *("md", "markdown", "mdx", "rst", "adoc", "asciidoc", "txt", "html", "htm", "xhtml"),
    *("css", "js", "json", "jsonl", "yaml", "yml", "csv", "tsv", "xml", "toml"),
    *("png", "jpg", "jpeg", "gif", "svg", "webp", "pdf", "docx", "pptx", "xlsx", "ipynb"),
)


@frozen(cache_hash=True)
class GitRules:
    """What decides whether git ignores a file, apart from the .gitignore files in the folder.

    Workers cannot read outside the folder, so the daemon gathers this for them.
    """

    #: Each ignore file, weakest first: the folder's path from where the file applies, and its text.
    outer: tuple[tuple[str, str], ...] = ()
    #: Files that a pattern matches, but that git tracks and so does not ignore.
    tracked: tuple[str, ...] = ()


@frozen(cache_hash=True)
class FileRules:
    """The `files` section. Paths in it start at the served folder."""

    #: Patterns for the names of the files that are served. Empty admits every name.
    allowed: tuple[str, ...] = tuple(f"*.{extension}" for extension in DEFAULT_EXTENSIONS)
    denied: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    #: Paths that are served although the built-in filters or `allowed` would leave them out.
    include: tuple[str, ...] = ()
    #: Extensions that are served besides `allowed`.
    also: tuple[str, ...] = ()

    #: Whether dot-files, credentials, servers' state and what git ignores are left out.
    builtin: bool = field(default=True, metadata=NOT_A_KEY)
    #: None serves what git ignores, as for a checkout in which every file is tracked.
    git: GitRules | None = field(default=GitRules(), metadata=NOT_A_KEY)
    #: Paths that this server reads as configuration or runs, and that no caller may change.
    protected: tuple[str, ...] = field(default=(), metadata=NOT_A_KEY)

    def to_json(self) -> list[Any]:
        """The rules as nested lists, which compare equal after a trip through JSON."""
        git = self.git and [list(map(list, self.git.outer)), list(self.git.tracked)]
        lists = self.allowed, self.denied, self.ignore, self.include, self.also, self.protected
        return [*map(list, lists), self.builtin, git]

    @classmethod
    def from_json(cls, values: Any) -> "FileRules":
        """The reverse of `to_json`."""
        *lists, builtin, git = values
        allowed, denied, ignore, include, also, protected = map(tuple, lists)
        git = git and GitRules(tuple(map(tuple, git[0])), tuple(git[1]))
        return cls(allowed, denied, ignore, include, also, builtin, git, protected)
