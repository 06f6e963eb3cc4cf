"""The local copy of a level's branch, from which entries are read and proposals are pushed.

The copy is bare and nothing is ever checked out, so no name or link in a repository can reach
another file of this machine.
"""

import hashlib
import os
import re
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress

from attrs import frozen

from openlore.base.git import GitError, run_git
from openlore.base.redaction import without_passwords
from openlore.knowledge.errors import KnowledgeError
from openlore.knowledge.files import locked, user_path
from openlore.knowledge.levels import Level

CLONE_SECONDS = 300
FETCH_SECONDS = 120

_TIP = "refs/heads/synced"
_DEFAULT_IDENTITY = {
    f"GIT_{role}_{field}": value
    for role in ("AUTHOR", "COMMITTER")
    for field, value in (("NAME", "lore-agent"), ("EMAIL", "lore-agent@localhost"))
}


@frozen
class Commit:
    sha: str
    time: float
    author: str


def default_branch(url: str) -> str:
    """Ask a repository which branch its HEAD names. An empty repository counts as `main`."""
    try:
        listed = run_git("ls-remote", "--symref", "--", url, "HEAD", seconds=FETCH_SECONDS)
    except GitError as error:
        raise KnowledgeError(
            f"cannot ask {without_passwords(url)} for its branch: {error}"
        ) from None
    found = re.search(r"^ref: refs/heads/(.+)\tHEAD$", listed.decode(errors="replace"), re.M)
    return found[1] if found else "main"


@contextmanager
def open_mirror(level: Level) -> Iterator["Mirror"]:
    """Open the copy of a level's branch, waiting while another process uses it."""
    name = hashlib.sha256(level.source.encode()).hexdigest()[:20]
    path = user_path("CACHE", "repos", f"{name}.git")
    with locked(f"{path}.lock"):
        yield Mirror(level, path)


@frozen
class Mirror:
    """A bare repository in the cache that follows one branch. Methods raise `KnowledgeError`."""

    level: Level
    path: str

    def fetch(self) -> str:
        """Bring the branch up to date, rewritten or not, and give its last commit."""
        is_new = not os.path.exists(os.path.join(self.path, "HEAD"))
        if is_new:
            self._git("init", "--quiet", "--bare", "--template=")
        # We hold the mirror, so a lock on the branch was left by a git that was killed.
        with suppress(FileNotFoundError):
            os.unlink(os.path.join(self.path, f"{_TIP}.lock"))
        refspec = f"+refs/heads/{self.level.branch}:{_TIP}"
        seconds = CLONE_SECONDS if is_new else FETCH_SECONDS
        self._git("fetch", "--quiet", "--no-tags", "--", self.level.url, refspec, seconds=seconds)
        return self._line("rev-parse", _TIP)

    def files(self, commit: str) -> dict[str, str]:
        """The id of each regular file, by path. Links and submodules are left out."""
        found = {}
        for row in self._git("ls-tree", "-r", "-z", commit).split(b"\0")[:-1]:
            facts, _, path = row.decode(errors="replace").partition("\t")
            mode, _, blob = facts.split()
            if mode.startswith("100"):
                found[path] = blob
        return found

    def read(self, blobs: Sequence[str]) -> dict[str, bytes]:
        """The content of each blob, by id."""
        output = self._git("cat-file", "--batch", input="".join(f"{b}\n" for b in blobs).encode())
        contents, at = {}, 0
        for blob in blobs:
            start = output.index(b"\n", at) + 1
            size = output[at:start].split()[-1]
            if not size.isdigit():
                raise KnowledgeError(f"the copy in {self.path} is damaged; remove that folder")
            contents[blob], at = output[start : start + int(size)], start + int(size) + 1
        return contents

    def last_changes(self, commit: str, since: str | None) -> dict[str, Commit]:
        """For each path that changed on the branch after `since`, the latest commit to do so."""
        span = [commit, f"^{since}"] if since else [commit]
        options = ["--first-parent", "-m", "--root", "--no-renames", "--no-show-signature"]
        form = ["--name-only", "-z", "--format=%x00%x00%H %ct %an"]
        log = self._git("log", *options, *form, "--ignore-missing", *span, "--")
        changes: dict[str, Commit] = {}
        for record in filter(None, log.decode(errors="replace").split("\0\0")):
            heading, *paths = record.strip("\0").split("\0")
            if paths:
                sha, time, author = heading.split(" ", 2)
                for path in paths:
                    changes.setdefault(path.lstrip("\n"), Commit(sha, float(time), author))
        return changes

    def contains(self, commit: str, ancestor: str) -> bool:
        try:
            self._git("merge-base", "--is-ancestor", ancestor, commit)
        except KnowledgeError:
            return False
        return True

    def remote_branches(self, prefix: str) -> set[str]:
        rows = self._line("ls-remote", "--", self.level.url, f"refs/heads/{prefix}*").splitlines()
        return {row.partition("\trefs/heads/")[2] for row in rows}

    def commit_file(self, parent: str, path: str, content: bytes, message: str) -> str:
        """A new commit that differs from `parent` in this one file."""
        blob = self._line("hash-object", "-w", "--stdin", input=content)
        with tempfile.TemporaryDirectory(dir=self.path) as scratch:
            index = {"GIT_INDEX_FILE": os.path.join(scratch, "index")}
            self._git("read-tree", parent, env=index)
            self._git("update-index", "--add", "--cacheinfo", f"100644,{blob},{path}", env=index)
            tree = self._line("write-tree", env=index)
        try:
            self._git("var", "GIT_COMMITTER_IDENT")
            identity = {}
        except KnowledgeError:
            identity = _DEFAULT_IDENTITY
        return self._line("commit-tree", tree, "-p", parent, input=message.encode(), env=identity)

    def push(self, commit: str, branch: str) -> None:
        self._git("push", "--quiet", "--", self.level.url, f"{commit}:refs/heads/{branch}")

    def _line(self, *words: str, input: bytes = b"", env: Mapping[str, str] | None = None) -> str:
        return self._git(*words, input=input, env=env).decode(errors="replace").strip()

    def _git(
        self,
        *words: str,
        input: bytes = b"",
        env: Mapping[str, str] | None = None,
        seconds: float = FETCH_SECONDS,
    ) -> bytes:
        variables = {"GIT_DIR": self.path, "GIT_LITERAL_PATHSPECS": "1", **(env or {})}
        folder = os.path.dirname(self.path)
        try:
            return run_git(*words, seconds=seconds, cwd=folder, env=variables, input=input)
        except GitError as error:
            label = "" if str(error).startswith("git ") else f"git {words[0]} failed: "
            raise KnowledgeError(f"{label}{error}") from None
