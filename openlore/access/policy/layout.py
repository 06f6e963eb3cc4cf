"""Where docsets lie on the host, and which mounts a set of grants gives."""

import os
import shlex
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

from attrs import astuple, evolve, frozen
from platformdirs import user_cache_path

from openlore.access.policy.boundaries import Boundaries
from openlore.access.policy.docsets import AccessLevel, DocsetGrant, DocsetPath, StorageRoot
from openlore.base.config.consistency import check_consistent
from openlore.base.config.file_rules import FileRules
from openlore.base.config.settings import Settings
from openlore.base.errors import ConfigError
from openlore.vfs.gitignore import current_rules
from openlore.vfs.source import below, join
from openlore.vfs.spec import FolderMount

#: Paths that the server provides itself.
RESERVED = ("/tmp", "/dev", "/requests", "/jobs")
#: Where ingested sources appear.
SOURCES = "/sources"

_SCRIPT_SUFFIXES = (".sh", ".bash", ".py", ".js", ".mjs", ".ts", ".rb", ".pl", ".awk", ".jq")


@frozen
class GrantedMount:
    """One mount of a view, and the grant that puts it there."""

    holding: DocsetGrant
    place: DocsetPath
    folder: FolderMount


def managed_store(settings: Settings) -> StorageRoot:
    """The folder that holds the docsets that lie outside every served folder."""
    return StorageRoot("stored", os.path.realpath(settings.data_dir / "docsets"), managed=True)


class Layout:
    """The served folders and sources of one server. Making one raises `ConfigError`."""

    def __init__(self, settings: Settings) -> None:
        check_consistent(settings)
        self.settings = settings
        self.managed = managed_store(settings)
        self.served = tuple(self._served_places())
        #: The ingested sources that docsets can name.
        self.sources: tuple[DocsetPath, ...] = ()
        # Indexes hold the text of every docset.
        private = (*settings.private_paths(), user_cache_path("openlore"))
        self._private = [os.path.realpath(path) for path in private]

    def set_sources(self, places: Iterable[DocsetPath]) -> None:
        """Replace the ingested sources. A `PolicyFile` follows at its next use."""
        self.sources = tuple(places)

    def rules_for(self, at: str, root: str | Path) -> FileRules:
        """The server's file rules for the host folder `root`, which callers see at `at`."""
        real = os.path.realpath(root)
        inside = (below(os.path.realpath(path), real) for path in self._configuration())
        rules = evolve(self.settings.files, protected=tuple(sorted(filter(None, inside))))
        copies = (self.settings.data_dir, user_cache_path("openlore"))
        if any(below(real, os.path.realpath(folder)) for folder in copies):
            # This is our own copy, and a repository that happens to lie around it has no say.
            rules = evolve(rules, git=None)
        return with_prefixes_removed(rules, self.names_of(at, root))

    def names_of(self, at: str, root: str | Path) -> list[str]:
        """The ways in which an operator may spell a served folder at the start of a pattern."""
        config = self.settings.config_file
        starts = (Path(), *([config.parent] if config else []))
        relative = (os.path.relpath(root, start) for start in starts)
        return [at, os.path.abspath(root), os.path.realpath(root), Path(root).name, *relative]

    def places_at(self, path: str) -> list[DocsetPath]:
        """What a path in lore.json means: part of a folder, the folders below it, or new space."""
        folders = (*self.served, *self.sources)
        for source in self.sources:
            # A source may come after start-up, too late to refuse a name in the wrong case.
            if below(path.lower(), source.at.lower()) is not None:
                path = source.at + path[len(source.at) :]
        inner = [place for place in folders if below(place.at, path)]
        # These may be mounted later, or by other means.
        is_virtual = below(path, SOURCES) is not None or any(
            below(at, path) is not None for at in self.settings.library_mounts
        )
        for place in sorted(folders, key=lambda place: len(place.at), reverse=True):
            if (relative := below(path, place.at)) is not None:
                found = place.inside(stored_path(place.host_path, relative))
                is_source = place in self.sources
                if is_source or not (inner or is_virtual) or os.path.lexists(found.host_path):
                    return [found, *inner]
                return inner
        # The built-in filters are for what an operator serves, not for what agents store.
        stored = DocsetPath(
            path, self.managed, path[1:], evolve(self.settings.files, builtin=False)
        )
        if inner or path == "/" or (is_virtual and not os.path.exists(stored.host_path)):
            return inner
        return [stored]

    def shown(self, holdings: Sequence[DocsetGrant], boundaries: Boundaries) -> list[GrantedMount]:
        """The mounts of `holdings`. None reaches into `boundaries` or the server's own files."""
        rules = cache(current_rules)
        boundaries = boundaries.with_paths(self._private)
        shown = {}
        # Of two docsets at one path, the stronger grant is the one that counts.
        for holding in sorted(holdings, key=lambda held: (held.writes, held.grant.strength)):
            for place in map(boundaries.real, holding.docset.places):
                if self._is_private(place):
                    continue
                held = evolve(holding, grant=AccessLevel.READ) if place.store.readonly else holding
                root, excluded = place.store.root, boundaries.inside(place)
                mount = FolderMount(
                    place.at, root, rules(place.rules, root), place.subtree, excluded, held.writes
                )
                shown[place.at] = GrantedMount(held, place, mount)
        return list(shown.values())

    def mounts(
        self, holdings: Sequence[DocsetGrant], boundaries: Iterable[DocsetPath]
    ) -> list[FolderMount]:
        """As `shown`, without the grants. `boundaries` are the places of all docsets."""
        return [each.folder for each in self.shown(holdings, Boundaries().with_places(boundaries))]

    def _is_private(self, place: DocsetPath) -> bool:
        if place.store.managed:
            return False
        return any(
            below(place.host_path, path) is not None and below(path, place.store.root)
            for path in self._private
        )

    def _configuration(self) -> Iterator[Path]:
        """The files that the server trusts or runs, apart from those that no view shows."""
        settings = self.settings
        keys = (settings.ca_keys_file, settings.host_cert_file, settings.tls_cert)
        yield from filter(None, (settings.skills_dir, settings.motd_file, *keys))
        for section in (settings.hooks, settings.shellexec):
            for hook in (hook for hooks in astuple(section, recurse=False) for hook in hooks):
                with suppress(ValueError):
                    words = shlex.split(hook.cmd)
                    yield from (Path(word) for word in words[:1] if "/" in word)
                    yield from (Path(word) for word in words if word.endswith(_SCRIPT_SUFFIXES))

    def _served_places(self) -> Iterable[DocsetPath]:
        settings = self.settings
        named = [
            (each.store_name, f"/{each.name.strip('/')}", each.path) for each in settings.folders
        ]
        if settings.docs is not None:
            named.insert(0, ("docs", settings.mount, settings.docs))
        taken: dict[str, Path] = {}
        for name, at, path in named:
            if at in taken:
                raise ConfigError(f"cannot serve {path} at {at}: {taken[at]} is served there")
            taken[at] = path
            yield self._served_place(name, at, path)

    def _served_place(self, name: str, at: str, path: Path) -> DocsetPath:
        if not path.is_dir():
            reason = "it is not a folder" if path.exists() else "no such folder"
            raise ConfigError(f"cannot serve {path}: {reason}")
        if not os.access(path, os.R_OK | os.X_OK):
            raise ConfigError(f"cannot serve {path}: permission denied")
        if any(below(at, reserved) is not None for reserved in RESERVED):
            raise ConfigError(f"cannot serve {path} at {at}: that path is reserved")
        if path.resolve() == self.settings.data_dir.resolve():
            raise ConfigError(f"cannot serve {path}: it is the data_dir")
        store = StorageRoot(name, os.path.abspath(path))
        return DocsetPath(at, store, "", self.rules_for(at, path))


def with_prefixes_removed(rules: FileRules, prefixes: Iterable[str], under: str = "") -> FileRules:
    """`rules`, in which a pattern such as `/docs/drafts` also holds as `/UNDER/drafts`.

    Patterns start at the served folder, but operators also write the path that callers see, or
    the one on the host. Each of `prefixes` is such a spelling of the folder.
    """
    starts = {prefix.strip("/").lower() + "/" for prefix in prefixes} - {"/", "./"}

    def respelled(patterns: tuple[str, ...]) -> tuple[str, ...]:
        bare = [pattern.removeprefix("./").lstrip("/") for pattern in patterns]
        more = (
            "/" + join(under, rest if (rest := pattern[len(start) :]) not in ("", "**") else "*")
            for pattern in bare
            for start in sorted(starts)
            if pattern.lower().startswith(start)
        )
        return tuple(dict.fromkeys((*patterns, *more)))

    return evolve(
        rules,
        denied=respelled(rules.denied),
        ignore=respelled(rules.ignore),
        include=respelled(rules.include),
    )


def stored_path(folder: str, path: str) -> str:
    """`path` inside the host's `folder`, with each name in the Unicode form that it has on disk."""
    if path.isascii():
        return path
    stored = ""
    for name in path.split("/"):
        parent = os.path.join(folder, stored)
        with suppress(OSError):
            names = os.listdir(parent)
            wanted = unicodedata.normalize("NFC", name)
            same = (each for each in names if unicodedata.normalize("NFC", each) == wanted)
            name = name if name in names else next(same, name)
        stored = join(stored, name)
    return stored


def upward(path: str) -> Iterator[str]:
    """A clean absolute path, then each folder above it, ending with /."""
    while path != "/":
        yield path
        path = path.rpartition("/")[0] or "/"
    yield path
