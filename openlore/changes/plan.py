"""Turns an edit into a step: exactly what would be done to the files as they are now."""

import errno
from collections.abc import Callable
from functools import cached_property
from hashlib import sha256
from pathlib import Path

from attrs import frozen

from openlore.access.policy.content import checks_content, content_refusal
from openlore.access.policy.docsets import AccessLevel
from openlore.base.config.limits import Limits
from openlore.changes.disk_state import DIRECTORY, LINK, SPECIAL, DiskState, take_snapshot, under
from openlore.changes.paths import PathResolver, Target, check_name, denied
from openlore.db.journal import lineage
from openlore.vfs.errors import failure, not_found
from openlore.vfs.source import below, join
from openlore.vfs.writing import Action


@frozen
class Step:
    """What a change does at one path."""

    target: Target
    action: Action
    before: DiskState
    #: The whole new file; None for a removal, a new folder or a move.
    content: bytes | None = None
    #: For a move: where from, and what is there.
    source: Target | None = None
    moved: DiskState = DiskState()
    #: What the author sent, if `content` is a merge of that with the changes of others.
    unmerged: bytes | None = None
    #: Whether an earlier step of the change removes what is at this path or above it.
    follows_removal: bool = False

    @cached_property
    def digest(self) -> str | None:
        """The hash of the file that will be at the target, if a file will."""
        return (
            self.moved.files.get("") if self.content is None else sha256(self.content).hexdigest()
        )

    @property
    def changes_nothing(self) -> bool:
        return self.source is None and self.before.is_file and self.digest == self.before.digest

    @property
    def targets(self) -> list[Target]:
        return [self.source, self.target] if self.source else [self.target]

    @cached_property
    def host_paths(self) -> list[str]:
        """Everything that it creates, replaces or removes."""
        inside = {"", *self.before.entries, *self.moved.entries}
        return [under(each.host_path, path) for each in self.targets for path in sorted(inside)]

    @cached_property
    def size(self) -> int:
        """The bytes that will be at the target."""
        return len(self.content or b"") + sum(map(self.moved.size_of, self.moved.files))


class StepOrder:
    """Checks that the steps of a change are independent, since all are planned before any is done.

    The one exception is a file or a folder that takes the place of something removed earlier.
    """

    def __init__(self) -> None:
        self._removed: set[str] = set()
        self._taken: set[str] = set()
        self._around: set[str] = set()

    def admit(self, action: Action, target: Target, source: Target | None) -> bool:
        """Whether the next step follows a removal. Raises `OSError` if it depends on another."""
        follows_removal = False
        for each in filter(None, (source, target)):
            path, parents = each.host_path, lineage(each.host_path)
            follows_removal = not self._removed.isdisjoint(parents)
            overlaps = path in self._around or not self._taken.isdisjoint(parents)
            if overlaps or (follows_removal and (source or action.removes)):
                raise failure(errno.EINVAL, "one change cannot touch the same path twice")
        for each in filter(None, (source, target)):
            (self._removed if action.removes else self._taken).add(each.host_path)
            self._around.update(lineage(each.host_path)[:-1])
        return follows_removal


def plan_step(
    resolver: PathResolver,
    limits: Limits,
    action: Action,
    target: Target,
    content: bytes = b"",
    source: Target | None = None,
    follows_removal: bool = False,
) -> Step:
    """The step for an action on permitted targets. Raises `OSError` if it cannot be done."""
    deep = action.removes or action is Action.MOVE
    before = DiskState()
    if not follows_removal:
        before = take_snapshot(target.host_path, deep, limits.file_size)
    if source is not None:
        moved = take_snapshot(source.host_path, deep, limits.file_size)
        _check_move(resolver, source, moved, target, before)
        return Step(target, action, before, source=source, moved=moved)
    if action.removes:
        if action is Action.REMOVE and len(before.entries) > 1:
            raise failure(errno.ENOTEMPTY)
        _check_removal(resolver, target, before)
        return Step(target, action, before)
    if action is Action.MKDIR:
        if before.exists:
            raise failure(errno.EEXIST)
        return Step(target, action, before, follows_removal=follows_removal)
    if before.exists and not before.is_file:
        raise failure(errno.EISDIR) if before.is_directory else denied("the name is taken")
    if action in (Action.APPEND, Action.TOUCH):
        content = (before.content or b"") + content
    check_size(target, action, len(content), limits)
    return Step(target, action, before, content, follows_removal=follows_removal)


def check_content(resolver: PathResolver, step: Step) -> None:
    """Refuse a step that would break the rules of its docset for what files must hold."""
    settings = resolver.settings

    def check(target: Target, content: Callable[[], bytes] | None) -> None:
        place = (target.holding.docset, target.source, target.inner)
        if checks_content(*place, settings) and (
            reason := content_refusal(*place, target.path, content and content(), settings)
        ):
            raise failure(errno.EINVAL, reason)

    if step.source:
        check(step.source, None)
        for path in step.moved.files:
            check(step.target.child(path), Path(under(step.source.host_path, path)).read_bytes)
    elif step.action.removes:
        check(step.target, None)
    elif step.content is not None:
        check(step.target, lambda: step.content or b"")


def check_size(target: Target, action: Action, size: int, limits: Limits) -> None:
    """Refuse a file that is too large for the server or for an inbox."""
    if size > limits.file_size:
        raise failure(errno.EFBIG, limits.message("file_size"))
    _check_inbox_size(target, action, size)


def _check_inbox_size(target: Target, action: Action, size: int) -> None:
    largest = target.holding.docset.max_write_size
    if size > largest and (action is Action.PUBLISH or target.holding.grant is AccessLevel.PUBLISH):
        raise failure(errno.EFBIG, f"too large: this inbox's max_write_size is {largest} bytes")


def _check_removal(resolver: PathResolver, target: Target, before: DiskState) -> None:
    """Refuse to take away anything that the caller cannot see, or that configures a program."""
    if not before.exists:
        raise not_found()
    for path, kind in before.entries.items():
        inner = join(target.inner, path)
        if kind == LINK:
            shown = resolver.view.exists(under(target.path, path))
        else:
            shown = kind != SPECIAL and target.source.admits(inner, kind == DIRECTORY)
        if not shown:
            raise denied("it holds files that are not in your view") if path else not_found()
        check_name(target.source, inner, is_directory=kind in (DIRECTORY, LINK))


def _check_move(
    resolver: PathResolver, source: Target, moved: DiskState, target: Target, before: DiskState
) -> None:
    _check_removal(resolver, source, moved)
    if below(target.host_path, source.host_path) is not None:
        raise failure(errno.EINVAL, "it cannot be moved onto or into itself")
    if before.exists:
        if before.is_directory != moved.is_directory:
            raise failure(errno.EISDIR if before.is_directory else errno.ENOTDIR)
        if len(before.entries) > 1:
            raise failure(errno.ENOTEMPTY)
        if not target.inner:
            raise denied("this is the top of a docset")
        _check_removal(resolver, target, before)
    for path, kind in moved.entries.items():
        if kind == LINK and source.store != target.store:
            raise denied("a symbolic link cannot leave its folder")
        check_name(target.source, join(target.inner, path), is_directory=kind == DIRECTORY)
        _check_inbox_size(target, Action.MOVE, moved.size_of(path))
