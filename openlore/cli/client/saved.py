"""Sessions on the client's disk: `sessions/HOST/[PROJECT/][@AGENT/]` under ~/.docs-ssh."""

import json
import os
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

from openlore.base.errors import ConfigError
from openlore.base.files import write_atomically
from openlore.cli.client.target import Target

RECORD, KEY, KNOWN_HOSTS = "session.json", "id_ed25519", "known_hosts"
_LOGOUTS = "logouts"


class SavedSession(NamedTuple):
    """A session's folder, and the content of its session.json."""

    folder: Path
    record: dict[str, Any]

    @property
    def session(self) -> dict[str, Any]:
        """The record without its logout tokens, so that it may be printed."""
        return {key: value for key, value in self.record.items() if key != _LOGOUTS}

    @property
    def logouts(self) -> list[dict[str, str]]:
        """The logout requests for the unexpired sessions that this one replaced, then its own."""
        return [each for each in self.record.get(_LOGOUTS, ()) if _is_future(each["expiresAt"])]

    @property
    def is_active(self) -> bool:
        return _is_future(self.record.get("expiresAt")) and (self.folder / KEY).is_file()

    def remove(self) -> None:
        try:
            for name in (KEY, f"{KEY}.pub", KNOWN_HOSTS, RECORD):
                (self.folder / name).unlink(missing_ok=True)
        except OSError as error:
            raise ConfigError(f"cannot remove {error.filename}: {error.strerror}") from None
        with suppress(OSError):
            for folder in (self.folder, *self.folder.parents):
                if folder == _root():
                    break
                folder.rmdir()


def folder_for(target: Target, project: str | None) -> Path:
    """Where a session is kept. `project` is given for a token's, which reaches no other."""
    return _root().joinpath(target.host, project or "", f"@{target.agent}" if target.agent else "")


def matching(target: Target) -> list[SavedSession]:
    """The saved sessions that fit a target: active ones first, then the closest match."""
    top = _root() / target.host
    found = []
    for path in top.rglob(RECORD):
        parts = path.parent.relative_to(top).parts
        project = next((part for part in parts if part[0] != "@"), None)
        agent = next((part[1:] for part in parts if part[0] == "@"), None)
        fits = target.project is None or project in (None, target.project)
        if fits and target.agent in (None, agent):
            saved = _load(path.parent)
            rank = (not saved.is_active, agent != target.agent, project != target.project)
            found.append((rank, path, saved))
    return [saved for _, _, saved in sorted(found)]


def save(
    folder: Path, session: dict[str, Any], logout: dict[str, str], files: dict[str, str]
) -> None:
    """Write a session's record and key files, readable by their owner alone."""
    record = {**session, _LOGOUTS: [*_load(folder).logouts, logout]}
    try:
        for each in (_root().parent, *reversed((folder / RECORD).parents)):
            if each.is_relative_to(_root().parent):
                each.mkdir(mode=0o700, parents=True, exist_ok=True)
        for name, text in {**files, RECORD: json.dumps(record, indent=2) + "\n"}.items():
            write_atomically(folder / name, text.encode(), mode=0o600)
    except OSError as error:
        raise ConfigError(f"cannot save the session in {folder}: {error.strerror}") from None


def _root() -> Path:
    home = os.environ.get("DOCS_SSH_HOME") or "~/.docs-ssh"
    return Path(os.path.abspath(os.path.expanduser(home)), "sessions")


def _load(folder: Path) -> SavedSession:
    """Read a session. A damaged one counts as inactive, so that logging in or out clears it."""
    try:
        saved = SavedSession(folder, dict(json.loads((folder / RECORD).read_bytes())))
        needed = {"viewerOrigin", "username", "logoutToken"}
        whole = {"username", "sshCommand", "project"} <= saved.record.keys()
        if whole and all(needed <= each.keys() for each in saved.logouts):
            return saved
    except (OSError, ValueError, TypeError, KeyError, AttributeError):
        pass
    return SavedSession(folder, {})


def _is_future(moment: Any) -> bool:
    try:
        return datetime.fromisoformat(moment) > datetime.now(UTC)
    except (TypeError, ValueError):
        return False
