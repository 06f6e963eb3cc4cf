"""lore.json on disk, followed as it changes."""

import os
import threading
from pathlib import Path

from attrs import evolve
from twisted.logger import Logger

from openlore.access.policy.document import Value
from openlore.access.policy.layout import Layout
from openlore.access.policy.locations import check_locations, wider_docset
from openlore.access.policy.lore_json import read_policy
from openlore.access.policy.model import Policy
from openlore.access.policy.tracking import FolderTracker
from openlore.base.config.files import read_text
from openlore.base.errors import ConfigError

log = Logger()

_MOST_WARNINGS = 10


def load_policy(path: Path, layout: Layout) -> Policy:
    """Read lore.json without checking that its paths exist. Raises `ConfigError`."""
    return read_policy(read_text(path, "the auth file"), str(path), layout)


def load_checked_policy(path: Path, layout: Layout, strict: bool = True) -> Policy:
    """Read lore.json and check it against the disk, as start-up does. Raises `ConfigError`.

    Unless `strict`, a path that names nothing only gives a warning.
    """
    text = read_text(path, "the auth file")
    policy, top = read_policy(text, str(path), layout), Value.parse(text, str(path))
    warnings, unlisted = list(policy.warnings), 0
    for finding in check_locations(policy, layout):
        value = top["docsets"][finding.docset][finding.key]
        if finding.is_fatal and strict:
            value.fail(finding.text)
        if len(warnings) < _MOST_WARNINGS:
            warnings.append(value.about(finding.text))
        else:
            unlisted += 1
    warnings += [f"{path}: {unlisted} more paths name nothing"] if unlisted else []
    return evolve(policy, warnings=tuple(warnings))


class PolicyFile:
    """The policy. Refreshed before each use, a revocation holds from the next operation."""

    def __init__(self, path: Path, layout: Layout) -> None:
        self._path = path.absolute()
        self._layout = layout
        self._tracker = FolderTracker()
        self._stamp = self._read_stamp()
        #: The same object until the file, the sources or a docset's folder changes.
        self.latest: Policy
        self._adopt(load_checked_policy(path, layout))
        self._lock = threading.Lock()

    def is_surely_current(self) -> bool:
        """Whether a short look at the disk shows that `refresh` would change nothing."""
        if not self._lock.acquire(blocking=False):
            return False
        try:
            return self._read_stamp() == self._stamp and self._tracker.is_surely_unchanged()
        finally:
            self._lock.release()

    def refresh(self) -> None:
        """Bring `latest` up to date. It blocks."""
        with self._lock:
            stamp = self._read_stamp()
            if stamp != self._stamp:
                is_edited, self._stamp = stamp[0] != self._stamp[0], stamp
                self._reload(is_edited)
            if self._tracker.has_changed():
                self.latest = evolve(self.latest, displacement=self._tracker.displacement)

    def _reload(self, is_edited: bool) -> None:
        try:
            # A missing folder must not hold up a revocation. The tracker keeps its files closed.
            policy = load_checked_policy(self._path, self._layout, strict=False)
            news = [each for each in policy.warnings if each not in self.latest.warnings]
            self._adopt(policy)
        except ConfigError as error:
            log.error("{cause}; keeping the last good policy", cause=str(error))
            return
        if is_edited:
            log.info("reloaded {path}", path=str(self._path))
        for warning in news:
            log.warn("{warning}", warning=warning)

    def _adopt(self, policy: Policy) -> None:
        _make_folders(policy, self._layout)
        self._tracker.follow(policy.docsets.values())
        self.latest = evolve(policy, displacement=self._tracker.displacement)

    def _read_stamp(self) -> tuple[object, object]:
        try:
            found = os.stat(self._path)
        except OSError:
            return None, self._layout.sources
        file = found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns
        return file, self._layout.sources


def _make_folders(policy: Policy, layout: Layout) -> None:
    """Make the folders of docsets under `data_dir`, and of new homes in a served folder."""
    homes = {identity.home for identity in policy.identities.values()}
    for docset in policy.docsets.values():
        for place in docset.places:
            if os.path.lexists(place.host_path):
                continue
            # In a cluster only the journal may change a served folder.
            is_home = docset.name in homes and not (docset.readonly or layout.settings.database)
            try:
                if place.store.managed:
                    os.makedirs(os.path.dirname(place.store.root), mode=0o700, exist_ok=True)
                elif not is_home or place.store.readonly or wider_docset(docset, place, policy):
                    continue
                os.makedirs(place.host_path, exist_ok=True)
            except OSError as error:
                raise ConfigError(f"cannot make {place.host_path}: {error.strerror}") from None
