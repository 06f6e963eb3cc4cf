"""Turns SFTP's writes, renames and removals into changes.

An upload is kept in memory and becomes one change when it is closed or synced. A file with a
temporary name stays in memory, where only its own client sees it, until it is renamed: so a save by
way of such a file is one version of the real one. Renaming a real file to a temporary name, as vim
does for its backup, only hides it from that client.
"""

import errno
import posixpath
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from twisted.conch.interfaces import ISFTPFile
from twisted.conch.ssh import filetransfer as wire
from zope.interface import implementer

from openlore.session.sessions import Sessions
from openlore.ssh.sftp.attributes import Attributes, attributes_of
from openlore.ssh.sftp.drafts import AgentDrafts, Draft, is_temporary
from openlore.ssh.sftp.files import CallerFiles
from openlore.vfs.errors import describe, failure, not_found, read_only
from openlore.vfs.path import VirtualPath
from openlore.vfs.writing import ABSENT, Action, ApplyChange, CheckChange, Edit


class Uploads:
    """The drafts and the changes of one SFTP channel. `report` shows the client a line."""

    def __init__(
        self,
        files: CallerFiles,
        sessions: Sessions,
        shared: AgentDrafts,
        report: Callable[[str], None],
    ) -> None:
        self._files = files
        self._sessions = sessions
        self._caller = files.session.caller
        self._shared = shared
        self._report = report
        self._partial = shared.join(self._caller)
        self._own: dict[str, Draft] = {}
        #: Real files that seem gone. Each is removed once its draft is, unless it is written first.
        self._hidden: dict[str, Draft] = {}

    def close(self) -> bool:
        """Drop all drafts. False if a file that the client takes for stored is among them."""
        drafts = [*self._own.values(), *self._shared.leave(self._caller)]
        lost = [draft for draft in drafts if draft.temporary and not draft.error]
        for draft in lost:
            self._report(f"{draft.path}: not stored: it has the name of a temporary file")
        for draft in drafts:
            draft.discard()
        return not lost

    async def draft_at(self, path: str) -> Draft | None:
        """What the client has at `path` in place of the tree's file. Raises if that is hidden."""
        if not (self._own or self._partial or self._hidden):
            return None
        target, _ = await self._files.in_thread(lambda: self._files.view.resolve(path))
        draft = self._table(target).get(target)
        if draft and (draft.temporary or draft.changed):
            return draft
        if target in self._hidden:
            raise not_found()
        return None

    def differences_in(self, directory: str) -> dict[str, Draft | None]:
        """By name, the drafts in a directory, and None for each file that is hidden there."""
        drafts = {path: each for path, each in self._own.items() if each.temporary or each.changed}
        return {
            posixpath.basename(path): draft
            for path, draft in (dict.fromkeys(self._hidden) | drafts).items()
            if posixpath.dirname(path) == directory
        }

    def is_backing_up(self, path: str) -> bool:
        """Whether the client is writing `path~`, as vim does just before it saves in place."""
        backup = self._own.get(f"{path}~")
        return backup is not None and backup.handles > 0

    async def open(self, path: str, flags: int) -> "Upload":
        target, real = await self._resolve(path)
        if real and real.isdir():
            raise failure(errno.EISDIR)
        draft = self._table(target).get(target)
        exists = draft or (real and target not in self._hidden)
        if exists and flags & wire.FXF_CREAT and flags & wire.FXF_EXCL:
            raise failure(errno.EEXIST)
        if not exists and not flags & wire.FXF_CREAT:
            raise not_found()
        replaces = not exists or bool(flags & wire.FXF_TRUNC)
        self._hidden.pop(target, None)
        with self.refusals(target):
            draft = draft or await self._new_draft(target, real, flags, replaces)
            draft.handles += 1
            draft.writers += bool(flags & wire.FXF_WRITE)
            self._table(target)[target] = draft
        if replaces:
            draft.truncate(0)
        return Upload(self, draft, flags)

    async def check_overwrite(self, draft: Draft) -> None:
        """Refuse a stale base before the file is closed: sshfs drops the errors of a close."""
        if not (draft.temporary or draft.overwritten):
            await self._files.request(CheckChange(Edit(Action.WRITE, draft.path)))

    async def store(self, draft: Draft) -> None:
        """Make a draft's content a change, unless it is temporary or was removed."""
        if draft.temporary or not draft.changed or self._own.get(draft.path) is not draft:
            return
        with self.refusals(draft.path):
            if draft.error:
                raise draft.error
            await self._apply(draft.edit())
        draft.mark_stored()

    def release(self, draft: Draft) -> None:
        """Note that a handle was closed."""
        draft.handles -= 1
        if self._table(draft.path).get(draft.path) is not draft or not draft.temporary:
            self._drop(draft, unless_open=True)

    async def truncate(self, path: str, size: int) -> None:
        upload = await self.open(path, wire.FXF_WRITE)
        try:
            await upload.setAttrs({"size": size})
        except OSError:
            upload.abandon()
            raise
        await upload.close()

    async def require_writable(self, path: str) -> None:
        """Raise unless there is something at `path` that the client could change."""
        target, real = await self._resolve(path)
        if not real and target not in self._table(target):
            raise not_found()

    async def make_directory(self, path: str) -> None:
        target, real = await self._resolve(path)
        if real:
            raise failure(errno.EEXIST)
        with self.refusals(target):
            await self._apply(Edit(Action.MKDIR, target))

    async def remove_directory(self, path: str) -> None:
        target, real = await self._resolve(path, follow=False)
        if not real or not real.is_directory:
            raise failure(errno.ENOTDIR if real else errno.ENOENT)
        await self._apply(Edit(Action.REMOVE, target))

    async def remove(self, path: str) -> None:
        target, real = await self._resolve(path, follow=False)
        draft = self._table(target).get(target)
        if not draft and (not real or target in self._hidden):
            raise not_found()
        if real and real.is_directory:
            raise failure(errno.EISDIR)
        if real and self._shared.is_protected(self._caller, target):
            raise failure(errno.EACCES, "not removed: an upload over it has just failed")
        if real and (successor := self._successor_of(target)):
            self._hidden[target] = successor
        elif edits := [Edit(Action.REMOVE, target)] if real else self._removals(draft):
            await self._apply(*edits)
        if draft:
            self._drop(draft)

    async def rename(self, old: str, new: str, replace: bool) -> None:
        source, real = await self._resolve(old, follow=False)
        target, existing = await self._resolve(new, follow=False)
        draft, displaced = self._table(source).get(source), self._table(target).get(target)
        if not draft and (not real or source in self._hidden):
            raise not_found()
        if source == target:
            return
        if not replace and (displaced or (existing and target not in self._hidden)):
            raise failure(errno.EEXIST)
        if not existing and is_temporary(target) and not (real and real.is_directory):
            draft = draft or Draft(self._sessions, source, await self._content(source), True)
            draft.temporary = True
            if real:
                self._hidden[source] = draft
        else:
            with self.refusals(target):
                await self._rename_to_real(source, draft, target, existing, replace)
            self._hidden.pop(target, None)
        if displaced:
            self._drop(displaced)
        if draft:
            self._table(source).pop(source, None)
            draft.path = target
            self._table(target)[target] = draft
            if not draft.temporary:
                self._drop(draft, unless_open=True)

    @contextmanager
    def refusals(self, path: str) -> Iterator[None]:
        """Print the reason for a refusal: most clients show only the status code."""
        try:
            yield
        except OSError as error:
            self._shared.protect(self._caller, path)
            self._report(f"{path}: {describe(error)}")
            raise

    async def _rename_to_real(
        self,
        source: str,
        draft: Draft | None,
        target: str,
        existing: VirtualPath | None,
        replace: bool,
    ) -> None:
        if not draft or not draft.temporary:
            if draft:
                await self.store(draft)
            expect = None if replace or existing else ABSENT
            await self._apply(Edit(Action.MOVE, target, expect=expect, source=source))
            self._follow_directory(source, target)
            return
        if draft.error:
            raise draft.error
        content = bytes(draft.content)
        edits = [each for each in self._removals(draft) if each.path != target]
        # An editor that puts its backup back changes nothing.
        if draft.changed or not existing or await self._content(target) != content:
            edits.append(Edit(Action.WRITE, target, content))
        if edits:
            await self._apply(*edits)
        self._unhide(draft)
        draft.temporary = False
        draft.mark_stored()

    def _follow_directory(self, source: str, target: str) -> None:
        """Take along the drafts in a directory that has moved. sshfs closes files only later."""

        def moved(path: str) -> str:
            return target + path.removeprefix(source) if path.startswith(f"{source}/") else path

        for draft in self._own.values():
            draft.path = moved(draft.path)
        self._own = {draft.path: draft for draft in self._own.values()}
        self._hidden = {moved(path): draft for path, draft in self._hidden.items()}

    async def _new_draft(
        self, target: str, real: VirtualPath | None, flags: int, replaces: bool
    ) -> Draft:
        if not real and is_temporary(target):
            return Draft(self._sessions, target, b"", temporary=True)
        action = Action.WRITE if replaces else Action.APPEND
        await self._files.request(CheckChange(Edit(action, target)))
        content = b"" if replaces else await self._content(target)
        draft = Draft(self._sessions, target, content, temporary=False)
        draft.appends = bool(flags & wire.FXF_APPEND) and not (real and replaces)
        return draft

    async def _resolve(self, path: str, follow: bool = True) -> tuple[str, VirtualPath | None]:
        """The clean path and what the tree has there. Raises unless its mount takes changes."""
        view = self._files.view

        def resolve() -> tuple[str, VirtualPath | None]:
            target, real = view.resolve(path)
            if real and not follow:
                real = view.lookup(path, follow=False)
                target = real.path
            mount, _ = view.mount_of(target) or (None, "")
            if view.is_scratch(target):
                raise failure(errno.EACCES, "Permission denied: each command has its own /tmp")
            if not mount or not mount.writable or (real and real.original):
                raise read_only()
            if not real and not view.is_directory(posixpath.dirname(target)):
                raise not_found()
            return target, real

        if not self._files.rights.writes:
            raise read_only()
        return await self._files.in_thread(resolve)

    async def _content(self, path: str) -> bytes:
        limits = self._files.session.limits

        def content(file: VirtualPath) -> bytes:
            if file.getsize() > limits.file_size:
                raise failure(errno.EFBIG, limits.message("file_size"))
            return file.getContent()

        return await self._files.read("readfile", path, content)

    async def _apply(self, *edits: Edit) -> None:
        notice = await self._files.request(ApplyChange(list(edits)))
        if notice:
            # It is held for approval, so a client that checks its upload finds it missing.
            self._shared.protect(self._caller, edits[-1].path)
            self._report(f"{edits[-1].path} {notice}")

    def _table(self, path: str) -> dict[str, Draft]:
        return self._partial if path.endswith(".partial") else self._own

    def _successor_of(self, path: str) -> Draft | None:
        """The finished `NAME.tmp` of a client that removes NAME before renaming over it."""
        drafts = (*self._own.values(), *self._partial.values())
        named = (each for each in drafts if each.path.startswith(f"{path}.") and each.temporary)
        return next((each for each in named if each.changed and not each.handles), None)

    def _removals(self, draft: Draft | None) -> list[Edit]:
        return [Edit(Action.REMOVE, path) for path, by in self._hidden.items() if by is draft]

    def _unhide(self, draft: Draft) -> None:
        self._hidden = {path: by for path, by in self._hidden.items() if by is not draft}

    def _drop(self, draft: Draft, unless_open: bool = False) -> None:
        if unless_open and draft.handles:
            return
        if self._table(draft.path).get(draft.path) is draft:
            del self._table(draft.path)[draft.path]
        self._unhide(draft)
        if not draft.handles:
            draft.discard()


@implementer(ISFTPFile)
class Upload:
    """A handle on a draft. Closing the last one that writes stores the draft."""

    def __init__(self, uploads: Uploads, draft: Draft, flags: int) -> None:
        self._uploads = uploads
        self._draft = draft
        self._writes = bool(flags & wire.FXF_WRITE)
        self._appends = bool(flags & wire.FXF_APPEND)

    async def readChunk(self, offset: int, length: int) -> bytes:
        return bytes(self._draft.content[offset : offset + length])

    async def writeChunk(self, offset: int, data: bytes) -> None:
        draft = self._draft
        offset = len(draft.content) if self._appends else offset
        await self._modify(offset < draft.stored_size, lambda: draft.write(offset, data))

    async def getAttrs(self) -> Attributes:
        return attributes_of(self._draft.stat)

    async def setAttrs(self, attrs: Attributes) -> None:
        draft = self._draft
        if (size := attrs.get("size", len(draft.content))) != len(draft.content):
            await self._modify(size < draft.stored_size, lambda: draft.truncate(size))

    async def sync(self) -> None:
        if self._draft.error:
            raise self._draft.error
        if self._writes:
            await self._uploads.store(self._draft)

    async def close(self) -> None:
        self._draft.writers -= self._writes
        try:
            if self._writes and not self._draft.writers:
                await self.sync()
        finally:
            self._uploads.release(self._draft)

    def abandon(self) -> None:
        if self._writes:
            self._draft.writers -= 1
            self._draft.error = self._draft.error or failure(errno.EIO, "the upload was cut short")
        self._uploads.release(self._draft)

    async def _modify(self, overwrites: bool, change: Callable[[], None]) -> None:
        draft = self._draft
        if not self._writes:
            raise failure(errno.EACCES, "Permission denied: the file was opened for reading")
        if draft.error:
            raise draft.error
        try:
            with self._uploads.refusals(draft.path):
                if overwrites:
                    await self._uploads.check_overwrite(draft)
                change()
        except OSError as error:
            draft.error = error
            raise
