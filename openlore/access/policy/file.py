"""lore.json on disk, followed as it changes."""

import os
from pathlib import Path

from twisted.logger import Logger

from openlore.access.policy.layout import Layout
from openlore.access.policy.lore_json import read_policy
from openlore.access.policy.model import Policy
from openlore.base.config.files import read_text
from openlore.base.errors import ConfigError

log = Logger()


def load_policy(path: Path, layout: Layout) -> Policy:
    return read_policy(read_text(path, "the auth file"), str(path), layout)


class PolicyFile:
    """Looks at the file at each use, so that a revocation holds from the next operation."""

    def __init__(self, path: Path, layout: Layout) -> None:
        self._path = path.absolute()
        self._layout = layout
        self._stamp = self._read_stamp()
        self._policy = _prepared(load_policy(path, layout))

    def current(self) -> Policy:
        stamp = self._read_stamp()
        if stamp != self._stamp:
            self._stamp = stamp
            self._reload()
        return self._policy

    def _reload(self) -> None:
        try:
            self._policy = _prepared(load_policy(self._path, self._layout))
        except ConfigError as error:
            log.error("{cause}; keeping the last good policy", cause=str(error))
            return
        log.info("reloaded {path}", path=str(self._path))
        for warning in self._policy.warnings:
            log.warn("{warning}", warning=warning)

    def _read_stamp(self) -> tuple[int, ...]:
        try:
            found = os.stat(self._path)
        except OSError:
            return ()
        return found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns


def _prepared(policy: Policy) -> Policy:
    """With the folders made that its docsets keep under `data_dir`."""
    for docset in policy.docsets.values():
        for place in docset.places:
            if place.store.managed and not os.path.exists(place.host_path):
                try:
                    os.makedirs(os.path.dirname(place.store.root), mode=0o700, exist_ok=True)
                    os.makedirs(place.host_path, exist_ok=True)
                except OSError as error:
                    raise ConfigError(f"cannot make {place.host_path}: {error.strerror}") from None
    return policy
