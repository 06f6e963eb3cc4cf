"""Files that SFTP clients have written, but that are not in the tree."""

import errno
import posixpath
import re
import time
from collections import Counter
from collections.abc import Mapping
from hashlib import sha256

from openlore.access.policy.docsets import Rights
from openlore.access.principal import Caller
from openlore.base.config.limits import KIB
from openlore.session.sessions import Sessions
from openlore.vfs.errors import failure
from openlore.vfs.generated import GeneratedFile
from openlore.vfs.source import Kind, Source, Stat
from openlore.vfs.writing import Action, Edit

_TEMPORARY = re.compile(
    r"""
      .+~ | \..*\.s[a-w][a-z] | \..*\.swpx | 4913 | 5036 | 5159   # vim, and backups of any editor
    | \#.*\# | \.\#.+ | \.~lock\..*\# | ~\$.+             # Emacs, LibreOffice, Microsoft Office
    | .+\.(?:tmp|temp|part|partial|filepart|crswap|kate-swp|vsctmp)(?:\.[0-9][0-9a-f.]*)?
    | .+___jb_(?:tmp|old)___ | \.goutputstream-\w+       # JetBrains, GNOME
    | sed[0-9A-Za-z]{6} | \.?tmp[0-9A-Za-z_]{6,8}        # sed -i, mkstemp
    | \..+\.\w+\.[0-9A-Za-z]{6}                          # rsync
    | \.fuse_hidden[0-9a-f]+ | \.DS_Store | \._.+
    """,
    re.VERBOSE,
).fullmatch
#: What an entry costs beyond its content, so that empty files cannot fill memory.
_ENTRY_COST = 64 * KIB
#: For how long a file is kept from removal after an upload over it was not stored.
_PROTECTED_SECONDS = 5
_NO_SOURCES: Mapping[str, Source] = {}


def is_temporary(path: str) -> bool:
    """Whether it is named as programs name swap files, backups and files to be renamed."""
    return _TEMPORARY(posixpath.basename(path)) is not None


class Draft:
    """A file's content in memory. It counts against `limits.tmp_total` until it is discarded."""

    def __init__(self, sessions: Sessions, path: str, content: bytes, temporary: bool) -> None:
        self._sessions = sessions
        self.path = path
        #: Whether it is only ever stored by a rename to another name.
        self.temporary = temporary
        self.content = bytearray()
        #: How many handles are open on it, and how many of those may write.
        self.handles = self.writers = 0
        self.appends = False
        #: Why it must never be stored: a part of it was refused.
        self.error: OSError | None = None
        self.truncate(len(content))
        self.content[:] = content
        self.mark_stored()

    @property
    def stat(self) -> Stat:
        return Stat(Kind.FILE, len(self.content), self._mtime, writable=True)

    def mark_stored(self) -> None:
        """Take the content as what the tree holds, to which later writes are compared."""
        self.changed = False
        #: Whether the old content was written over or cut, and not just added to.
        self.overwritten = False
        self.stored_size = len(self.content)
        self._stored_digest = sha256(self.content).hexdigest()
        self._rewritten_to = 0

    def write(self, offset: int, data: bytes) -> None:
        end = offset + len(data)
        self.truncate(max(end, len(self.content)))
        self.content[offset:end] = data
        self.overwritten |= offset < self.stored_size
        if offset <= self._rewritten_to:
            self._rewritten_to = max(self._rewritten_to, end)

    def truncate(self, size: int) -> None:
        """Cut the content, or pad it with zeros. Raises `OSError` past a limit."""
        sessions = self._sessions
        if size > sessions.settings.limits.file_size:
            raise failure(errno.EFBIG, sessions.traffic.hit("file_size"))
        if not sessions.scratch_space.resize(self, size + _ENTRY_COST):
            raise failure(errno.ENOSPC, sessions.traffic.hit("tmp_total"))
        if size < len(self.content):
            del self.content[size:]
            self.overwritten = True
            self.stored_size = min(self.stored_size, size)
        self.content += bytes(size - len(self.content))
        self.changed, self._mtime = True, time.time()

    def edit(self) -> Edit:
        """The change that stores it. Where old bytes are left, it expects that very version."""
        if not self.overwritten and (self.stored_size or self.appends):
            return Edit(Action.APPEND, self.path, bytes(self.content[self.stored_size :]))
        expect = self._stored_digest if self._rewritten_to < self.stored_size else None
        return Edit(Action.WRITE, self.path, bytes(self.content), expect)

    def discard(self) -> None:
        self._sessions.scratch_space.resize(self, 0)


class AgentDrafts:
    """What the SFTP channels of one agent share, since rclone spreads one upload over several.

    It writes `NAME.partial`, checks that by running `md5sum`, and renames it. So the agent's own
    commands can open such a file by name, though no listing shows it.
    """

    def __init__(self, sessions: Sessions) -> None:
        self._clock = sessions.reactor
        self._partial: dict[str, dict[str, Draft]] = {}
        self._channels: Counter[str] = Counter()
        self._protected: dict[tuple[str, str], float] = {}
        sessions.add_sources(self._sources, listed=False)

    def join(self, caller: Caller) -> dict[str, Draft]:
        """Note a new channel. Returns the agent's `.partial` files, by path."""
        self._channels[caller.agent] += 1
        return self._partial.setdefault(caller.agent, {})

    def leave(self, caller: Caller) -> list[Draft]:
        """Note the end of a channel. After the agent's last, returns the files that are left."""
        self._channels[caller.agent] -= 1
        if self._channels[caller.agent]:
            return []
        del self._channels[caller.agent]
        return list(self._partial.pop(caller.agent).values())

    def protect(self, caller: Caller, path: str) -> None:
        """Note that an upload was not stored. rclone and vim then remove the file of that name."""
        now = self._clock.seconds()
        self._protected = {key: end for key, end in self._protected.items() if end > now}
        self._protected[caller.agent, path] = now + _PROTECTED_SECONDS

    def is_protected(self, caller: Caller, path: str) -> bool:
        return bool(self._protected.get((caller.agent, path), 0) > self._clock.seconds())

    def _sources(self, caller: Caller, rights: Rights) -> Mapping[str, Source]:
        if not (drafts := self._partial.get(caller.agent)) or not rights.writes:
            return _NO_SOURCES
        return {path: _as_source(draft) for path, draft in drafts.items()}


def _as_source(draft: Draft) -> Source:
    return GeneratedFile(lambda: bytes(draft.content), draft.stat.mtime)
