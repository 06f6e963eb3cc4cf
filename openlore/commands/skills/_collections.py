"""The subcommands of `skills`. Each returns the status of its result."""

import posixpath
from collections.abc import Iterator
from contextlib import suppress
from hashlib import sha256

from attrs import evolve

from openlore.base.errors import Refusal
from openlore.commands.context import Context
from openlore.commands.lore._docsets import CallerDocsets
from openlore.commands.skills._report import Report
from openlore.commands.skills._requests import Download, FetchSkills, MarkCollection
from openlore.documents.conventions.findings import error, warning
from openlore.documents.conventions.skills import PINNED, SKILL_FILE, TRACKING, Remote, SkillFile
from openlore.vfs.errors import describe
from openlore.vfs.folder import FolderSource
from openlore.vfs.path import VirtualPath
from openlore.vfs.source import Kind, below, join
from openlore.vfs.writing import ABSENT, Action, Edit

#: The status of a change that is held for approval.
PENDING = "pending"


class Collections:
    """Works on one folder for one command. Methods raise `Refusal` and `OSError`."""

    def __init__(self, context: Context, report: Report, folder: VirtualPath) -> None:
        self._context = context
        self._view = context.view
        self._docsets = CallerDocsets(context)
        self._report = report
        self._folder = folder

    def status(self) -> str:
        """List the collections and the imported skills. Nothing is fetched."""
        if not self._list_collections():
            return "disabled"
        self._check(self._skills())
        interrupted = False
        for file, skill in self._skills():
            if remote := skill.remote:
                interrupted |= not remote.commit
                state = "linked" if remote.commit else "interrupted"
                self._report.remote(file.parent().path, remote, state)
        return "degraded" if self._report.errors or interrupted else "enabled"

    def validate(self) -> str:
        """Check every SKILL.md, whether or not it is in a collection yet."""
        self._list_collections()
        self._check(self._skills(anywhere=True))
        return "invalid" if self._report.errors else "valid"

    def enable(self) -> str:
        """Mark the folder, if every SKILL.md that it would bind is valid."""
        self._require_rw(self._folder)
        own = (each for each in self._skills(anywhere=True) if each[0].mount is self._folder.mount)
        self._check(own)
        if self._report.errors:
            return "rejected"
        path = self._folder.path
        is_new = self._docsets.collection_of(self._folder) != path
        if is_new and self._is_held(self._context.host.request(MarkCollection(path, True))):
            return PENDING
        self._list_collections()
        return "enabled"

    def disable(self) -> str:
        """Remove the folder's mark. Its files stay."""
        self._require_rw(self._folder)
        around = self._docsets.collection_of(self._folder)
        if around not in (None, self._folder.path):
            raise Refusal(f"this folder is part of the collection {around}; disable that")
        notice = around and self._context.host.request(MarkCollection(around, False))
        return PENDING if self._is_held(notice) else "disabled"

    def remove_remote(self) -> str:
        """Unlink the skill in the folder, so that it can be edited."""
        self._require_rw(self._folder)
        file = self._folder.child(SKILL_FILE)
        data = _content(file) if file.isfile() else b""
        if (skill := SkillFile.of(data)).remote is None:
            raise Refusal("this folder is not an imported skill")
        edit = _replacement(file.path, skill.with_remote(None), data)
        return PENDING if self._is_held(self._view.submit(edit)) else "unlinked"

    def update(self) -> str:
        """Fetch each imported skill that follows a branch, or whose last update was cut short."""
        self._require_rw(self._folder)
        self._require_collection()
        outcomes = set()
        for file, skill in list(self._skills()):
            if (remote := skill.remote) is None:
                continue
            try:
                remote, outcome = self._update(file, skill, remote)
            except (Refusal, OSError) as cause:
                self._report.findings(file.path, [error("skill/remote", reason_of(cause))])
                outcome = "degraded"
            self._report.remote(file.parent().path, remote, outcome)
            outcomes.add(outcome)
        return next(
            (each for each in ("degraded", PENDING, "updated") if each in outcomes), "current"
        )

    def import_(self, wanted: Remote) -> str:
        """Fetch one skill into a new folder of its name."""
        self._require_rw(self._folder)
        self._require_collection()
        if self._docsets.collection_of(self._folder) is None:
            raise Refusal("name one of the collections below this folder")
        download = self._fetch(self._folder, wanted, may_reuse=True)
        if len(download.skills) > 1:
            for path, data in sorted(download.skills.items()):
                front = SkillFile.of(data).front
                about = {key: front.get(key) for key in ("name", "description")}
                self._report.record("candidate", path, **about)
            raise Refusal("there are several skills; add the path of one to SPEC")
        ((path, data),) = download.skills.items()
        skill = SkillFile.of(data).normalised()
        name = skill.front.get("name")
        self._report.findings(join(path, SKILL_FILE), skill.findings(name))
        if self._report.errors:
            return "invalid"
        if skill.is_exempt:
            raise Refusal("its SKILL.md says that it is not a skill")
        self._report.path = target = posixpath.join(self._folder.path, name)
        if self._view.exists(target):
            self._report.findings(target, [error("skill/exists", "the name is taken")])
            return "conflict"
        remote = _linked(evolve(wanted, path=path), download)
        if self._is_held(self._create(target, skill, remote, download)):
            return PENDING
        self._report.remote(target, remote, "imported")
        return "imported"

    def _create(
        self, target: str, skill: SkillFile, remote: Remote, download: Download
    ) -> str | None:
        if not self._docsets.okf_patterns(self._folder):
            return self._replace_files(target, skill, remote, download)
        # The other files are exempt from OKF only once their SKILL.md is there.
        unlocked = skill.with_remote(evolve(remote, commit=""))
        notice = self._view.submit(Edit(Action.WRITE, f"{target}/{SKILL_FILE}", unlocked, ABSENT))
        return notice or self._replace_files(target, skill, remote, download)

    def _update(self, file: VirtualPath, skill: SkillFile, remote: Remote) -> tuple[Remote, str]:
        if remote.commit and remote.kind == PINNED:
            return remote, PINNED
        folder = file.parent()
        self._require_rw(folder)
        download = self._fetch(folder, remote, may_reuse=False)
        if download.commit == remote.commit:
            return remote, "current"
        if remote.path not in download.skills:
            raise Refusal("the repository no longer has this skill")
        newer = SkillFile.of(download.skills[remote.path]).normalised()
        if findings := newer.findings(folder.name):
            raise Refusal(f"the new version is not valid: {findings[0].message}")
        linked, before = _linked(remote, download), _content(file)
        # Without its commit the skill can be written.
        unlocked = skill.with_remote(evolve(remote, commit=""))
        if self._is_held(self._view.submit(_replacement(file.path, unlocked, before))):
            return remote, PENDING
        try:
            notice = self._replace_files(folder.path, newer, linked, download)
        except (Refusal, OSError):
            with suppress(Refusal, OSError):
                self._view.submit(_replacement(file.path, before, unlocked))
            raise
        return (remote, PENDING) if self._is_held(notice) else (linked, "updated")

    def _replace_files(
        self, target: str, skill: SkillFile, remote: Remote, download: Download
    ) -> str | None:
        """Make `target` hold just the downloaded files, in one change. Returns its notice."""
        new = {
            f"{target}/{path}": data
            for path, data in sorted(download.files.items())
            if path != SKILL_FILE and self._is_storable(f"{target}/{path}")
        }
        new[f"{target}/{SKILL_FILE}"] = skill.with_remote(remote)
        present = self._view.lookup(target).walk() if self._view.exists(target) else ()
        old = {each.path: _content(each) for each in present if _is_plain_file(each)}
        edits = [
            Edit(Action.REMOVE, path, expect=_digest(old[path])) for path in old if path not in new
        ]
        edits += [
            _replacement(path, new[path], old.get(path))
            for path in new
            if new[path] != old.get(path)
        ]
        return self._view.submit(*edits)

    def _is_storable(self, path: str) -> bool:
        mount = self._folder.mount
        assert mount is not None and isinstance(mount.source, FolderSource)
        inner = below(path, mount.at) or ""
        if mount.source.admits(inner, False) and not mount.source.write_refusal(inner):
            return True
        message = "left out, as the server's file filters do not admit it"
        self._report.findings(path, [warning("skill/filtered", message)])
        return False

    def _fetch(self, folder: VirtualPath, remote: Remote, may_reuse: bool) -> Download:
        request = FetchSkills(folder.path, remote.repo, remote.ref, remote.path, may_reuse)
        return self._context.host.request(request)

    def _skills(self, anywhere: bool = False) -> Iterator[tuple[VirtualPath, SkillFile]]:
        """Each SKILL.md below the folder that is in a collection, or `anywhere`."""
        for file in self._folder.walk():
            is_skill = file.name == SKILL_FILE and _is_plain_file(file)
            if is_skill and (anywhere or self._docsets.is_part_of_skill(file)):
                yield file, SkillFile.of(_content(file))

    def _check(self, skills: Iterator[tuple[VirtualPath, SkillFile]]) -> None:
        for file, skill in skills:
            self._report.findings(file.path, skill.findings(file.parent().name))

    def _list_collections(self) -> bool:
        """Print the collections around and below the folder. False if there are none."""
        folders = (each for each in self._folder.walk() if each.is_directory)
        found = sorted(set(filter(None, map(self._docsets.collection_of, folders))))
        for path in found:
            self._report.record("collection", path)
        return bool(found)

    def _require_rw(self, folder: VirtualPath) -> None:
        docset = self._docsets.of(folder)
        if not (docset and docset["writes"] and docset["grant"] == "rw"):
            raise Refusal("this needs the grant rw on a docset that can be written")

    def _require_collection(self) -> None:
        if not self._list_collections():
            raise Refusal("this folder is in no collection; run `skills enable` first")

    def _is_held(self, notice: str | None) -> bool:
        if notice:
            self._report.findings(self._report.path, [warning("skill/approval", notice)])
        return bool(notice)


def reason_of(cause: Refusal | OSError) -> str:
    """The text of a refusal or of a failed file operation."""
    return describe(cause) if isinstance(cause, OSError) else str(cause)


def _linked(remote: Remote, download: Download) -> Remote:
    return evolve(remote, commit=download.commit, kind=TRACKING if download.is_branch else PINNED)


def _replacement(path: str, new: bytes, old: bytes | None) -> Edit:
    return Edit(Action.WRITE, path, new, ABSENT if old is None else _digest(old))


def _is_plain_file(file: VirtualPath) -> bool:
    return file.kind is Kind.FILE and not file.original


def _content(file: VirtualPath) -> bytes:
    with file.open() as reader:
        return reader.read_all()


def _digest(data: bytes) -> str:
    return sha256(data).hexdigest()
