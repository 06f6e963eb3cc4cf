"""Sessions on the client's disk: `sessions/HOST/[PROJECT/][@AGENT/]` under ~/.docs-ssh."""

import json
import os
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

from openlore.base.errors import ConfigError
from openlore.cli.client.target import Target

RECORD, KEY, KNOWN_HOSTS = "session.json", "id_ed25519", "known_hosts"
_ENDINGS = "logouts"


class Saved(NamedTuple):
    folder: Path
    record: dict[str, Any]

    @property
    def session(self) -> dict[str, Any]:
        """What may be printed."""
        return {key: value for key, value in self.record.items() if key != _ENDINGS}

    @property
    def logouts(self) -> list[dict[str, str]]:
        """How to end this session, last, and any that it replaced while they were live."""
        return [each for each in self.record.get(_ENDINGS, ()) if _is_ahead(each["expiresAt"])]

    @property
    def is_active(self) -> bool:
        return _is_ahead(self.record.get("expiresAt")) and (self.folder / KEY).is_file()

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
    """`project` is given for a token's session, which reaches no other."""
    return _root().joinpath(target.host, project or "", f"@{target.agent}" if target.agent else "")


def matching(target: Target) -> list[Saved]:
    """The sessions that could serve, best first."""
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
    record = {**session, _ENDINGS: [*_load(folder).logouts, logout]}
    try:
        for each in (_root().parent, *reversed((folder / RECORD).parents)):
            if each.is_relative_to(_root().parent):
                each.mkdir(mode=0o700, parents=True, exist_ok=True)
        for name, text in {**files, RECORD: json.dumps(record, indent=2) + "\n"}.items():
            draft = folder / f".{name}.{os.getpid()}"
            with open(draft, "w", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
                file.write(text)
            draft.replace(folder / name)
    except OSError as error:
        raise ConfigError(f"cannot save the session in {folder}: {error.strerror}") from None


def _root() -> Path:
    home = os.environ.get("DOCS_SSH_HOME") or "~/.docs-ssh"
    return Path(os.path.abspath(os.path.expanduser(home)), "sessions")


def _load(folder: Path) -> Saved:
    """A damaged record is a session that is not active: logging in or out clears it."""
    try:
        saved = Saved(folder, dict(json.loads((folder / RECORD).read_bytes())))
        needed = {"viewerOrigin", "username", "logoutToken"}
        whole = {"username", "sshCommand", "project"} <= saved.record.keys()
        if whole and all(needed <= each.keys() for each in saved.logouts):
            return saved
    except (OSError, ValueError, TypeError, KeyError, AttributeError):
        pass
    return Saved(folder, {})


def _is_ahead(moment: Any) -> bool:
    try:
        return datetime.fromisoformat(moment) > datetime.now(UTC)
    except (TypeError, ValueError):
        return False
