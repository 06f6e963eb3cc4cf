"""Finds paths among mounts, follows links, and lists directories."""

import errno
import os
import posixpath
from collections.abc import Callable, Iterable

from attrs import evolve

from openlore.base.text import encode
from openlore.documents.formats import TEXT_FORM_SUFFIX, is_binary_format, may_have_text_form
from openlore.vfs.errors import failure, not_found
from openlore.vfs.folder import FolderSource
from openlore.vfs.path import VirtualPath
from openlore.vfs.source import Kind, Mount, Stat, join
from openlore.vfs.streams import BytesReader, Reader
from openlore.vfs.text_forms import TextForms

LONGEST_PATH = 4096
_LONGEST_TRAIL = 200

# Inside `Tree`, `list` is the method.
Paths = list[VirtualPath]


class MountSet:
    """Mounts by path, indexed once so that many trees can share them. It is never changed."""

    def __init__(self, mounts: Iterable[Mount], base: "MountSet | None" = None) -> None:
        added = {mount.at: mount for mount in mounts}
        self.mounts: dict[str, Mount] = {**base.mounts, **added} if base else added
        self.unlisted: set[str] = {at for at, mount in added.items() if not mount.listed}
        self.unlisted |= base.unlisted - added.keys() if base else set()
        leading: dict[str, set[str]] = {}
        for at in added:
            while at != "/":
                at, name = posixpath.split(at)
                leading.setdefault(at, set()).add(name)
        #: By directory, the names in it that are mounts or have one below them.
        self.leads_to_mount: dict[str, set[str]] = dict(base.leads_to_mount) if base else {}
        for at, names in leading.items():
            self.leads_to_mount[at] = names.union(self.leads_to_mount.get(at, ()))


class Tree:
    """The files of some mounts, with their text forms.

    Paths are absolute, and may hold `.`, `..` and links, which act as they do on Linux. Errors are
    `OSError`s. A link whose target is outside the tree does not exist.
    """

    #: Called before each read with `stat`, `readdir` or `readfile`, and the path. It may raise.
    before_read: Callable[[str, str], None] | None = None
    #: Called with each file whose content is shown to the caller, and its open reader.
    on_shown: Callable[[VirtualPath, Reader], None] | None = None
    #: If set, it gains the path of every file whose content is shown.
    trail: list[str] | None = None

    def __init__(self, mounts: Iterable[Mount] | MountSet, created: float = 0.0) -> None:
        mounts = mounts if isinstance(mounts, MountSet) else MountSet(mounts)
        self.mounts = mounts.mounts
        self.created = created
        self.text_forms = TextForms()
        self._leads_to_mount = mounts.leads_to_mount
        self._unlisted = mounts.unlisted

    def lookup(self, path: str, follow: bool = True) -> VirtualPath:
        """With `follow` off, a link in the last place is returned itself."""
        if not path.startswith("/") or "\0" in path:
            raise not_found()
        if len(path) > LONGEST_PATH:
            raise failure(errno.ENAMETOOLONG)
        found = self._root()
        for name in path.split("/")[1:]:
            if found.kind is not Kind.DIRECTORY:
                found = found.follow()
                if found.kind is not Kind.DIRECTORY:
                    raise failure(errno.ENOTDIR)
            if name == "..":
                found = self.lookup(posixpath.dirname(found.path))
            elif name and name != ".":
                found = self.child(found, name)
        if not follow and found.mount and found.mount.alias_of:
            # Named outright, an alias is the folder itself, so `find ALIAS` goes into it.
            return evolve(found.follow(), by_alias=True)
        return found.follow() if follow else found

    def stat(self, path: str) -> Stat:
        return self._stat(self.lookup(path))

    def lstat(self, path: str) -> Stat:
        return self._stat(self.lookup(path, follow=False))

    def kind(self, path: str) -> Kind | None:
        """Following links; None if there is nothing."""
        try:
            return self.lookup(path).kind
        except OSError:
            return None

    def exists(self, path: str) -> bool:
        return self.kind(path) is not None

    def is_directory(self, path: str) -> bool:
        return self.kind(path) is Kind.DIRECTORY

    def list(self, path: str) -> Paths:
        return self.lookup(path).children()

    def open(self, path: str) -> Reader:
        return self.lookup(path).open()

    def read_bytes(self, path: str) -> bytes:
        with self.open(path) as reader:
            return reader.read_all()

    def child(self, parent: VirtualPath, name: str, kind: Kind | None = None) -> VirtualPath:
        """The entry `name` of a directory. `kind`, from a listing, saves asking the source."""
        path = f"/{name}" if parent.path == "/" else f"{parent.path}/{name}"
        mount = self.mounts.get(path)
        inner = ""
        if mount is None:
            mount, inner = parent.mount, join(parent.inner, name)
        else:
            kind = None
        try:
            if mount is None:
                raise not_found()
            found = VirtualPath(self, path, kind or mount.source.stat(inner).kind, mount, inner)
        except OSError as error:
            if path in self._leads_to_mount:
                return VirtualPath(self, path, Kind.DIRECTORY, None, "")
            if error.errno != errno.ENOENT or (other := self._stand_in(parent, name)) is None:
                raise
            return other
        if found.kind is Kind.LINK:
            self.link_target(found)
        return found

    def children(self, directory: VirtualPath) -> Paths:
        if directory.kind is not Kind.DIRECTORY:
            raise failure(errno.ENOTDIR)
        if self.before_read:
            self.before_read("readdir", directory.path)
        kinds: dict[str, Kind | None] = dict.fromkeys(self._leads_to_mount.get(directory.path, ()))
        if directory.mount:
            kinds.update(directory.mount.source.list(directory.inner))
        entries = []
        for name in sorted(kinds, key=encode):
            try:
                found = self.child(directory, name, kinds[name])
            except OSError:
                continue
            if found.path not in self._unlisted:
                entries.append(found)
        return self.with_text_forms(entries)

    def text_form(self, file: VirtualPath) -> VirtualPath | None:
        """The Markdown of `file`, if it has any, even where a real file takes the form's name."""
        if file.original or not may_have_text_form(file.name):
            return None
        target = file.follow()
        if target.kind is not Kind.FILE or not may_have_text_form(target.name):
            return None
        if not self.text_forms.exists(target):
            return None
        path, inner = file.path + TEXT_FORM_SUFFIX, file.inner + TEXT_FORM_SUFFIX
        return VirtualPath(self, path, Kind.FILE, file.mount, inner, target)

    def with_text_forms(self, entries: Paths) -> Paths:
        """A directory's real entries, plus the forms of read-only PDF and Office files."""
        # The last letter spares nearly every entry the call.
        originals = [e for e in entries if e.path[-1] in "fxFX" and is_binary_format(e.path)]
        if not originals:
            return entries
        taken = {entry.path for entry in entries}
        forms = [
            form
            for entry in originals
            if entry.mount and not entry.mount.writable
            if (form := self.text_form(entry)) and form.path not in taken
        ]
        return sorted([*entries, *forms], key=lambda entry: encode(entry.path))

    def _stand_in(self, parent: VirtualPath, name: str) -> VirtualPath | None:
        """For a name that is not there: the file in another Unicode form, or a text form."""
        source = parent.mount and parent.mount.source
        if not name.isascii() and isinstance(source, FolderSource):
            stored = source.stored_name(join(parent.inner, name))
            if stored and stored != name:
                return self.child(parent, stored)
        stem = name.removesuffix(TEXT_FORM_SUFFIX)
        if stem != name and may_have_text_form(stem):
            return self.text_form(self.child(parent, stem))
        return None

    def link_target(self, link: VirtualPath) -> VirtualPath:
        """The path in this tree of the host file that a link leads to."""
        if link.mount and link.mount.alias_of:
            return self.lookup(link.mount.alias_of)
        try:
            real = os.path.realpath(link.host_path or "", strict=True)
        except OSError:
            raise not_found() from None
        assert link.mount is not None
        for mount in (link.mount, *self.mounts.values()):
            source = mount.source
            inner = source.path_of(real) if isinstance(source, FolderSource) else None
            if inner is None:
                continue
            try:
                target = self._descend(posixpath.join(mount.at, inner))
            except OSError:
                continue
            if target.host_path == real:
                return target
        raise not_found()

    def open_file(self, file: VirtualPath) -> Reader:
        """Opens a path that is not a link. Reading a text form counts as reading its original."""
        if file.kind is Kind.MISSING:
            raise not_found()
        if file.mount is None or file.kind is Kind.DIRECTORY:
            raise failure(errno.EISDIR)
        if self.before_read:
            self.before_read("readfile", (file.original or file).path)
        reader: Reader
        if file.original:
            reader = BytesReader(self.text_forms.read(file.original))
        else:
            reader = file.mount.source.open(file.inner)
        if self.on_shown or self.trail is not None:
            reader.on_shown = lambda: self._note_shown(file, reader)
        return reader

    def _note_shown(self, file: VirtualPath, reader: Reader) -> None:
        if self.trail is not None and len(self.trail) < _LONGEST_TRAIL:
            self.trail.append((file.original or file).path)
        if self.on_shown and not file.original:
            self.on_shown(file, reader)

    def mount_of(self, path: str) -> tuple[Mount, str] | None:
        """The innermost mount over a clean path, and the path inside it."""
        at = path
        while at not in self.mounts:
            if at == "/" or not at.startswith("/"):
                return None
            at = at.rpartition("/")[0] or "/"
        return self.mounts[at], path[len(at) :].lstrip("/")

    def _root(self) -> VirtualPath:
        return VirtualPath(self, "/", Kind.DIRECTORY, self.mounts.get("/"), "")

    def _descend(self, path: str) -> VirtualPath:
        found = self._root()
        for name in filter(None, path.split("/")):
            found = self.child(found, name)
        return found

    def _stat(self, found: VirtualPath) -> Stat:
        if self.before_read:
            self.before_read("stat", (found.original or found).path)
        return found.stat()
