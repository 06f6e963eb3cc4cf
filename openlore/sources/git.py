"""Copies one commit of a repository out, with the git program. It blocks, and raises `Refusal`."""

import os
import re
from collections.abc import Mapping, Sequence
from urllib.parse import quote

from openlore.base.errors import Refusal
from openlore.base.git import GitError, run_git
from openlore.base.text import encode
from openlore.sources.job import Fetched, FetchJob
from openlore.sources.model import checked_ref, checked_subdir, checked_url

_SETTINGS = (
    f"core.hooksPath={os.devnull}",
    "core.fsmonitor=false",
    "core.autocrlf=false",
    "gc.auto=0",
    "maintenance.auto=false",
    "http.lowSpeedLimit=1",
    "http.lowSpeedTime=120",
)
# Outranks the repository's .gitattributes, which could else name a filter program to run.
_ATTRIBUTES = "* -filter -text -ident -working-tree-encoding\n"
#: By host: what stands between a repository's URL and `COMMIT/PATH` in the address of a file.
FORGES = {
    "github.com": "blob",
    "gitlab.com": "-/blob",
    "bitbucket.org": "src",
    "codeberg.org": "src/commit",
}
_ADDRESS = re.compile(r"(?:[\w+]+://)?(?:[^/]*@)?([^/:]+)(?::\d+/|[:/])(.+?)(?:\.git)?/*")


class Remote:
    """A repository to fetch from, into the folder of `job`. `settings` and `env` are for git."""

    def __init__(
        self,
        url: str,
        job: FetchJob,
        settings: Sequence[str] = (),
        env: Mapping[str, str] | None = None,
    ) -> None:
        self._settings = (*_SETTINGS, *settings)
        self._env = env or {}
        self._job = job
        self._git_dir = job.scratch / "git"
        job.files.mkdir(exist_ok=True)
        # Checked here too, since a record need not have come from our command line.
        url = checked_url(url)
        self._run("init", "--quiet", "--template=")
        (self._git_dir / "info").mkdir(exist_ok=True)
        (self._git_dir / "info/attributes").write_text(_ATTRIBUTES)
        self._run("remote", "add", "--", "origin", url)

    def tags(self) -> list[str]:
        listed = self._run("ls-remote", "--tags", "--refs", "--", "origin")
        return [row.partition("\trefs/tags/")[2] for row in listed.splitlines()]

    def copy_out(
        self, ref: str, subdir: str = "", also: Sequence[str] = (), only: Sequence[str] = ()
    ) -> Fetched:
        """Put the files of `subdir`, at the commit that `ref` names, in the job's folder.

        `also` names further folders of the repository, which keep their paths. `only` holds
        gitignore-style patterns for the files that are wanted. No other file is downloaded.
        """
        ref, subdir = checked_ref(ref) or "HEAD", checked_subdir(subdir)
        tip, is_branch = self._resolve(ref)
        if tip and self._job.has_copy(tip):
            return Fetched(tip, not is_branch)
        partial = ["--filter=blob:none"] if subdir or only else []
        options = ["--progress", "--depth=1", "--no-tags", "--no-recurse-submodules", *partial]
        self._run("fetch", *options, "--", "origin", ref)
        commit = self._run("rev-parse", "--verify", "FETCH_HEAD^{commit}").strip()
        if (tree := self._tree(commit, subdir)) is None:
            raise Refusal(f"the repository has no folder {subdir!r} at {ref}")
        if only:
            (self._git_dir / "info/sparse-checkout").write_text("\n".join(only))
            self._run("config", "core.sparseCheckout", "true")
        update = ["read-tree", "-u", "-v", "--no-recurse-submodules"]
        self._run(*update, "--reset", tree)
        for folder in map(checked_subdir, also):
            if tree := self._tree(commit, folder):
                self._run(*update, f"--prefix={folder}/", tree)
        return Fetched(commit, not is_branch)

    def _tree(self, commit: str, folder: str) -> str | None:
        try:
            tree = self._run("rev-parse", "--verify", f"{commit}:{folder}").strip()
            return self._run("rev-parse", "--verify", f"{tree}^{{tree}}").strip()
        except GitError:
            return None

    def _resolve(self, ref: str) -> tuple[str | None, bool]:
        """The commit that a fetch of `ref` would bring, and whether `ref` is a branch."""
        listed = self._run("ls-remote", "--", "origin", ref, f"{ref}^{{}}")
        tips = {name: tip for tip, _, name in (row.partition("\t") for row in listed.splitlines())}
        for name in (ref, f"refs/{ref}", f"refs/tags/{ref}", f"refs/heads/{ref}"):
            if name in tips:
                return tips.get(f"{name}^{{}}", tips[name]), not name.startswith("refs/tags/")
        return None, False

    def _run(self, *arguments: str) -> str:
        job = self._job
        return run_git(
            *arguments,
            seconds=job.seconds_left(),
            cwd=job.files,
            env={**self._env, "GIT_DIR": str(self._git_dir), "GIT_WORK_TREE": str(job.files)},
            settings=self._settings,
            progress=job.feedback.progress,
            may_prompt=job.feedback.may_prompt,
        ).decode(errors="replace")


def file_url(repository: str, commit: str, path: str) -> str | None:
    """The web page of a file at a commit, if the repository is on a well-known forge."""
    found = _ADDRESS.fullmatch(repository)
    if not found or found[1] not in FORGES:
        return None
    return f"https://{found[1]}/{found[2]}/{FORGES[found[1]]}/{commit}/{quote(encode(path))}"
