"""The audit log as one viewer may read it.

A command line can name or hold anything that its author sees. So it is shown only where all of
that is the viewer's to see: for their own agents, for tokens of their projects, and, to whoever
runs the server, for anonymous callers. Of anybody else in the tenant, the viewer learns only which
files of their own view were read and written.
"""

import json
import re
from collections.abc import Iterator
from contextlib import closing, suppress
from functools import cache
from pathlib import Path
from typing import Any

from attrs import frozen
from sqlalchemy import Connection

from openlore.access.accounts import accounts
from openlore.access.accounts.docsets import HOME
from openlore.access.accounts.model import DEFAULT, MEMBER, Actor
from openlore.access.accounts.workspace_access import WorkspaceAccess
from openlore.access.audit import newest_lines
from openlore.access.credentials import project_tokens, ssh_sessions
from openlore.access.credentials.links import ADMIN
from openlore.access.policy.model import IDENTITY_PREFIX
from openlore.access.principal import Credential, CredentialKind
from openlore.base.text import encode, timestamp
from openlore.changes.paths import PathResolver
from openlore.vfs.source import below

KINDS = ("searched", "read", "wrote")
PAGE_SIZE = 100
_GUEST = "guest"
_MOST_SCANNED = 50_000
_OF_INTEREST = re.compile(rb'"event": "(command|change)".*"principal": ')

Entry = dict[str, Any]


@frozen
class ActivityFilter:
    who: str = ""
    agent: str = ""
    kind: str = ""
    #: Only what happened before this time, in the log's own format.
    before: str = ""


@frozen
class ActivityEntry:
    time: str
    who: str
    agent: str
    door: str
    #: One of `KINDS`, or `ran`.
    kind: str
    paths: list[str]
    #: Empty unless the viewer may see it.
    command: str = ""
    status: int = 0
    #: Of a change: what was done, and whether it is held.
    action: str = ""
    pending: bool = False


@frozen
class Found:
    steps: list[ActivityEntry]
    #: The `before` of the next page, if there is one.
    older: str = ""


def recent(
    connection: Connection, folder: Path, reach: PathResolver, wanted: ActivityFilter
) -> Found:
    """Newest first. A page ends when it is full, or when enough of the log has been searched."""
    viewer, steps, last = _Viewer(connection, reach), list[ActivityEntry](), ""
    with closing(newest_lines(folder)) as lines:
        for scanned, entry in enumerate(_entries(lines, wanted.before)):
            # Never inside one millisecond, which the next page could not tell apart.
            if (len(steps) >= PAGE_SIZE or scanned >= _MOST_SCANNED) and entry["time"] != last:
                return Found(steps, last)
            last = entry["time"]
            if wanted.who in ("", entry["identity"]) and wanted.agent in ("", entry["agent"]):
                step = viewer.step(entry)
                if step and _is_kind(step, wanted.kind):
                    steps.append(step)
    return Found(steps)


def _entries(lines: Iterator[bytes], before: str) -> Iterator[Entry]:
    """Lines are sifted before they are parsed, which takes far longer."""
    too_new = b'{"time": "' + (encode(before) or b"~")
    for line in lines:
        if line < too_new and _OF_INTEREST.search(line):
            with suppress(ValueError):
                yield json.loads(line)


def _is_kind(step: ActivityEntry, kind: str) -> bool:
    also_read = kind == "read" and step.kind == "searched" and bool(step.paths)
    return kind in ("", step.kind) or also_read


class _Viewer:
    def __init__(self, connection: Connection, reach: PathResolver) -> None:
        assert reach.caller.principal is not None
        self._connection = connection
        self._reach = reach
        self._id = reach.caller.principal.id
        self._has_tenants = reach.rights.workspace is not None
        self._workspace = workspace = reach.rights.workspace or WorkspaceAccess()
        # Whoever has no account counts as a guest of the default tenant.
        self._at_home = workspace.tenant is None or workspace.tenant.slug == DEFAULT
        manages = workspace.account is not None and workspace.account.role != MEMBER
        self._runs_server = self._at_home and (manages or ADMIN in reach.rights.capabilities)
        self._known_accounts = set()
        if workspace.tenant:
            actor = Actor(workspace.tenant, workspace.account)
            self._known_accounts = {each.id for each in accounts.members(connection, actor)}
        self._joined = cache(self._joined_at)
        self._within_projects = cache(self._is_within_projects)
        self._sees = cache(self._is_in_view)

    def step(self, entry: Entry) -> ActivityEntry | None:
        author = entry["principal"]
        own, joined = author == self._id, self._joined(author)
        if not own and joined is None:
            return None
        paths = [entry["path"]] if "path" in entry else entry.get("read", [])
        if not own:
            # Each tenant has its own /projects, and each account its own /home.
            shared = joined not in (None, _GUEST) and entry["time"][:19] >= str(joined)[:19]
            private = (HOME,) if shared or not self._has_tenants else (HOME, "/projects")
            paths = [path for path in paths if all(below(path, at) is None for at in private)]
        paths = [path for path in paths if self._sees(path)]
        common = (entry["time"], entry["identity"], entry["agent"], entry["door"])
        if entry["event"] == "change":
            if not paths or entry.get("outcome") in (None, "unchanged"):
                return None
            held = entry["outcome"] == "pending"
            return ActivityEntry(*common, "wrote", paths, action=entry["action"], pending=held)
        if entry["door"] == "web":
            return None
        if own or (self._within_projects(entry["credential"]) if author else self._runs_server):
            kind = "searched" if entry.get("searched") else "read" if paths else "ran"
            return ActivityEntry(*common, kind, paths, entry["command"], entry["status"])
        return ActivityEntry(*common, "read", paths) if paths else None

    def _joined_at(self, author: str | None) -> str | None:
        """When it joined the viewer's tenant; `_GUEST`; or None for an outsider."""
        account = accounts.by_id(self._connection, author) if author and self._has_tenants else None
        if account is None:
            is_guest = author is None or author.startswith(IDENTITY_PREFIX)
            return _GUEST if is_guest and self._at_home else None
        return timestamp(account.created) if account.id in self._known_accounts else None

    def _is_within_projects(self, text: str) -> bool:
        credential = Credential(text)
        token_id = credential.id if credential.kind is CredentialKind.TOKEN else None
        if credential.kind is CredentialKind.SSH_SESSION:
            session = ssh_sessions.find(self._connection, credential.id)
            token_id = session.token_id if session else None
        held = project_tokens.by_id(self._connection, token_id) if token_id else None
        return held is not None and held.project in self._workspace.readable

    def _is_in_view(self, path: str) -> bool:
        """Also for a file that has since been removed."""
        if any(path == f"{project.root}/README.md" for project in self._workspace.readable):
            return True
        try:
            target = self._reach.locate(path)
        except (OSError, ValueError):
            return False
        is_folder = self._reach.view.is_directory(path)
        return bool(self._reach.find(target.file)) and target.source.admits(target.inner, is_folder)
