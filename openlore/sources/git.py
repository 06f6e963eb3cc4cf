"""Copies one commit of a repository out, with the git program."""

import os
import re
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO

from openlore.base.errors import Refusal
from openlore.base.text import printable
from openlore.sources.model import SCHEMES, IngestedSource, checked_ref, checked_subdir, checked_url

#: Told a stage's name, and how many of how many things it has done.
Progress = Callable[[str, int, int], None]

_PROGRESS = re.compile(r"(?:remote: )?([A-Za-z ]+): +\d+% \((\d+)/(\d+)\)")
_SETTINGS = (
    "protocol.allow=never",
    *(f"protocol.{scheme}.allow=always" for scheme in SCHEMES),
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
# Set when we are run from a git hook, and meant for that repository.
_NOT_OURS = re.compile(r"GIT_(\w*DIR\w*|WORK_TREE|INDEX_FILE|NAMESPACE|SHALLOW_FILE|QUARANTINE\w*)")


class Git:
    """Blocks. Raises `Refusal` with git's own reason."""

    def __init__(self, progress: Progress | None = None, may_prompt: bool = False) -> None:
        self._progress = progress
        self._may_prompt = may_prompt

    def copy_out(self, source: IngestedSource, scratch: Path, has: Callable[[str], bool]) -> str:
        """The commit that `source.ref` names. Unless `has` it, its files are in `scratch/files`."""
        # Checked here too, since a record need not have come from our command line.
        url, subdir = checked_url(source.location), checked_subdir(source.subdir)
        ref = checked_ref(source.ref) or "HEAD"
        self._run(scratch, "init", "--quiet", "--template=")
        (scratch / "git/info").mkdir(exist_ok=True)
        (scratch / "git/info/attributes").write_text(_ATTRIBUTES)
        self._run(scratch, "remote", "add", "--", "origin", url)
        if (tip := self._tip(scratch, ref)) and has(tip):
            return tip
        # For one folder, the trees come first, and then only the blobs that it needs.
        sparse = ["--filter=blob:none"] if subdir else []
        options = ["--progress", "--depth=1", "--no-tags", "--no-recurse-submodules", *sparse]
        self._run(scratch, "fetch", *options, "--", "origin", ref)
        revision = self._run(scratch, "rev-parse", "--verify", "FETCH_HEAD^{commit}").strip()
        try:
            tree = self._run(scratch, "rev-parse", "--verify", f"{revision}:{subdir}").strip()
            self._run(scratch, "rev-parse", "--verify", f"{tree}^{{tree}}")
        except Refusal:
            raise Refusal(f"the repository has no folder {subdir!r} at {ref}") from None
        self._run(scratch, "read-tree", "--reset", "-u", "-v", "--no-recurse-submodules", tree)
        return revision

    def _tip(self, scratch: Path, ref: str) -> str | None:
        """What a fetch would bring, found without one."""
        listed = self._run(scratch, "ls-remote", "--", "origin", ref, f"{ref}^{{}}")
        tips = {name: tip for tip, _, name in (row.partition("\t") for row in listed.splitlines())}
        names = (ref, f"refs/{ref}", f"refs/tags/{ref}", f"refs/heads/{ref}")
        return next((tips.get(f"{name}^{{}}", tips[name]) for name in names if name in tips), None)

    def _run(self, scratch: Path, *arguments: str) -> str:
        (scratch / "files").mkdir(exist_ok=True)
        command = ["git", *(word for each in _SETTINGS for word in ("-c", each)), *arguments]
        with tempfile.TemporaryFile(dir=scratch) as output:
            try:
                process = subprocess.Popen(
                    command,
                    cwd=scratch / "files",
                    env=self._environment(scratch),
                    stdin=subprocess.DEVNULL,
                    stdout=output,
                    stderr=subprocess.PIPE,
                )
            except FileNotFoundError:
                raise Refusal("git is not installed, and a git-repo source needs it") from None
            with process:
                try:
                    assert process.stderr is not None
                    complaints = self._follow(process.stderr)
                except BaseException:
                    process.terminate()
                    raise
            if process.returncode:
                raise Refusal(_reason(complaints) or f"git ended with status {process.returncode}")
            output.seek(0)
            return output.read().decode(errors="replace")

    def _follow(self, stderr: IO[bytes]) -> list[str]:
        complaints = []
        for line in _lines(stderr):
            if not (step := _PROGRESS.match(line)):
                complaints.append(line)
            elif self._progress:
                self._progress(step[1], int(step[2]), int(step[3]))
        return complaints

    def _environment(self, scratch: Path) -> dict[str, str]:
        kept = {name: value for name, value in os.environ.items() if not _NOT_OURS.fullmatch(name)}
        quiet = {} if self._may_prompt else {"GIT_TERMINAL_PROMPT": "0"}
        places = {"GIT_DIR": str(scratch / "git"), "GIT_WORK_TREE": str(scratch / "files")}
        return {**kept, **quiet, **places, "LC_ALL": "C"}


def _lines(stream: IO[bytes]) -> Iterator[str]:
    """A progress line ends in a carriage return."""
    rest = b""
    while chunk := os.read(stream.fileno(), 4096):
        *whole, rest = re.split(rb"[\r\n]", rest + chunk)
        yield from (line.decode(errors="replace").strip() for line in whole if line.strip())


def _reason(complaints: list[str]) -> str:
    """Up to the first fatal line: what follows it is general advice."""
    fatal = next((at for at, line in enumerate(complaints) if line.startswith("fatal:")), None)
    said = complaints[: None if fatal is None else fatal + 1]
    lines = [line.removeprefix("fatal: ") for line in said if not line.startswith("warning:")]
    return printable("; ".join(lines[-3:]))
