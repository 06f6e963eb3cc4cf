"""Chooses the file for each part of a patch, and applies all of its hunks or none."""

import posixpath
import re
from contextlib import suppress

from attrs import evolve

from openlore.base.text import decode, encode
from openlore.commands.compare._applying import (
    ApplyOptions,
    ApplyResult,
    apply_hunks,
    as_unified,
    plural,
)
from openlore.commands.compare._patchfile import FilePatch
from openlore.commands.context import Context
from openlore.commands.files._quoting import quoted_if_needed as quoted


class _NotWritten(Exception):
    """Raised inside `Context.replace` to cancel the write."""


class Patcher:
    """Applies parsed file patches, and reports as GNU patch does."""

    def __init__(self, context: Context) -> None:
        options = self._options = context.options
        self._context = context
        if_backwards = "turn" if options.has("batch") and not options.has("forward") else "skip"
        self._settings = ApplyOptions(
            fuzz=options.integer("fuzz", 2),
            ignore_space=options.has("ignore-whitespace"),
            binary=options.has("binary"),
            verbose=options.has("verbose"),
            reversed=options.has("reverse"),
            if_backwards="force" if options.has("force") else if_backwards,
        )
        self._strip = options.integer("strip", 0) if options.has("strip") else None
        self._dry_run = options.has("dry-run")
        self._output = options.value("output")
        self._appending: set[str] = set()
        self._backed_up: set[str] = set()
        self.failed = False

    def located(self, name: str) -> str:
        return name if name == "-" else posixpath.join(self._options.value("directory", ""), name)

    def apply(self, patch: FilePatch) -> None:
        if self._settings.reversed:
            hunks = [hunk.reversed() for hunk in patch.hunks]
            patch = evolve(patch, old=patch.new, new=patch.old, hunks=hunks)
        if patch.had_crlf:
            self._print("(Stripping trailing CRs from patch; use --binary to disable.)")
        if not (names := self._names(patch)):
            self._not_found(patch)
            return
        source, target = names
        if patch.binary:
            self._refuse(f"File {quoted(target)}: git binary diffs are not supported.")
        elif (patch.old.absent or source != target) and self._size(target):
            self._refuse(
                f"The next patch would create the file {quoted(target)},\n"
                "which already exists!  Skipping patch.",
                patch,
            )
        elif patch.new.absent and not patch.old.absent and not self._exists(source):
            self._refuse(
                f"The next patch would delete the file {quoted(source)},\n"
                "which does not exist!  Skipping patch.",
                patch,
            )
        else:
            try:
                self._patch(patch, source, target)
            except OSError as error:
                self._context.warn(f"{self._output or target}: {error.strerror}")
                self.failed = True

    def _print(self, text: str, always: bool = False) -> None:
        if always or not self._options.has("quiet"):
            stream = self._context.stderr if self._output == "-" else self._context.stdout
            stream.write(encode(text + "\n"))

    def _refuse(self, text: str, patch: FilePatch | None = None) -> None:
        self._print(text, always=True)
        if patch and (count := len(patch.hunks)):
            self._print(f"{count} out of {plural(count, 'hunk')} ignored", always=True)
        self.failed = True

    def _path(self, name: str) -> str:
        return self._context.path(self.located(name))

    def _exists(self, name: str) -> bool:
        return self._context.view.exists(self._path(name))

    def _size(self, name: str) -> int:
        return self._context.view.stat(self._path(name)).size if self._exists(name) else 0

    def _stripped(self, name: str | None) -> str | None:
        """Apply -p to a name from the patch. None if empty or outside the current directory."""
        parts = re.split("/+", name or "")
        kept = parts[-1:] if self._strip is None else parts[self._strip :]
        if kept and (".." in kept or (kept[0] == "" and len(kept) > 1)):
            self._print(f"Ignoring potentially dangerous file name {quoted('/'.join(kept))}", True)
            return None
        return "/".join(kept) or None

    def _names(self, patch: FilePatch) -> tuple[str, str] | None:
        """The file to read and the file to write."""
        if self._context.operands:
            return self._context.operands[0], self._context.operands[0]
        old = self._stripped(patch.old.name)
        new = old if patch.new.name == patch.old.name else self._stripped(patch.new.name)
        if patch.origin and old and new:
            return (old, new) if self._exists(old) else None
        names = list(filter(None, [old, new])) or list(
            filter(None, [self._stripped(patch.index_name)])
        )
        existing = list(filter(self._exists, names))
        creates = all(hunk.old_start == 0 and not hunk.without(b"+") for hunk in patch.hunks)
        if not existing and (creates or patch.old.absent or patch.new.absent):
            existing = names
        best = min(existing, default=None, key=lambda n: (n.count("/"), len(n.rpartition("/")[2])))
        return (best, best) if best else None

    def _not_found(self, patch: FilePatch) -> None:
        advice = "you should have used the" if self._strip is None else "you used the wrong"
        self._print(f"can't find file to patch at input line {patch.line_number}")
        self._print(f"Perhaps {advice} -p or --strip option?")
        if patch.preamble:
            text = "".join("|" + decode(line) for line in patch.preamble)
            rule = "-" * 26
            self._print(f"The text leading up to this was:\n{rule}\n{text}{rule}", always=True)
        self._refuse("No file to patch.  Skipping patch.", patch)

    def _patch(self, patch: FilePatch, source: str, target: str) -> None:
        outcome, before = ApplyResult(), b""
        in_place = source == target and not (self._dry_run or self._output)

        def transform(content: bytes | None) -> bytes:
            nonlocal outcome, before
            before = content or b""
            outcome = apply_hunks(before, patch.hunks, self._settings)
            if outcome.content is None or not in_place or self._removes(patch, outcome):
                raise _NotWritten
            self._prepare(target, before, outcome)
            return outcome.content

        with suppress(_NotWritten):
            if in_place:
                self._context.replace(self.located(target), transform)
            else:
                transform(
                    self._context.read(self.located(source)) if self._exists(source) else None
                )
        if outcome.content is not None and not self._dry_run:
            self._finish(patch, source, target, before, outcome)
        self._report(patch, source, target, outcome)

    def _removes(self, patch: FilePatch, outcome: ApplyResult) -> bool:
        return outcome.content == b"" and (
            patch.new.absent or self._options.has("remove-empty-files")
        )

    def _prepare(self, name: str, before: bytes, outcome: ApplyResult) -> None:
        """Make the file's directory, and its backup if one was asked for."""
        options, view = self._options, self._context.view
        if not view.exists(parent := posixpath.dirname(self._path(name))):
            view.mkdir(parent, parents=True)
        when = options.last_of("backup-if-mismatch", "no-backup-if-mismatch")
        wanted = options.has("backup") or (when == "backup-if-mismatch" and not outcome.exact)
        if wanted and name not in self._backed_up:
            self._backed_up.add(name)
            directory, base = posixpath.split(name)
            suffix = options.value(
                "suffix", "" if options.has("prefix", "basename-prefix") else ".orig"
            )
            backup = posixpath.join(directory, options.value("basename-prefix", "") + base + suffix)
            backup = options.value("prefix", "") + backup
            if not view.exists(parent := posixpath.dirname(self._path(backup))):
                view.mkdir(parent, parents=True)
            self._write(backup, before)

    def _finish(
        self, patch: FilePatch, source: str, target: str, before: bytes, outcome: ApplyResult
    ) -> None:
        """Store a result that is not an in-place edit: -o output, a rename, a copy or a removal."""
        content = outcome.content or b""
        if self._output:
            self._write(self._output, content, collect=True)
        elif source != target:
            self._prepare(target, b"", outcome)
            self._write(target, content)
            # The new file is not there yet if it is waiting for approval.
            if patch.origin == "renamed" and self._exists(target):
                self._remove(source)
        elif self._removes(patch, outcome) and self._exists(source):
            self._prepare(source, before, outcome)
            self._remove(source)

    def _write(self, name: str, content: bytes, collect: bool = False) -> None:
        """Write a file, or stdout for `-`. With `collect`, later writes to that name append."""
        if name == "-":
            self._context.write(content)
            return
        append = collect and name in self._appending
        self._appending.add(name)
        with self._context.create(self.located(name), append=append) as writer:
            writer.write(content)

    def _remove(self, name: str) -> None:
        view = self._context.view
        view.remove(self._path(name), notify=self._context.notifier(name))
        # Directories that this left empty go too; the first that is not empty ends that.
        with suppress(OSError):
            while (name := posixpath.dirname(name)).strip("./") and not name.startswith("/"):
                view.remove(self._path(name))

    def _report(self, patch: FilePatch, source: str, target: str, outcome: ApplyResult) -> None:
        written = self._output or target
        origin = f" ({patch.origin or 'read'} from {quoted(source)})" * (written != source)
        self._print(f"{'checking' if self._dry_run else 'patching'} file {quoted(written)}{origin}")
        if outcome.warning:
            self._print(outcome.warning, always=True)
        for note in outcome.notes:
            self._print(note)
        if outcome.rejected:
            count = f"{len(outcome.rejected)} out of {plural(len(patch.hunks), 'hunk')}"
            verdict = "ignored" if outcome.skipped else "FAILED"
            self._refuse(f"{count} {verdict}{self._save_rejects(target, outcome)}")
        elif patch.new.absent and outcome.content:
            self._refuse(f"Not deleting file {quoted(target)} as content differs from patch")

    def _save_rejects(self, target: str, outcome: ApplyResult) -> str:
        """Save rejected hunks if -r asks for it. Returns the end of the "hunks FAILED" message."""
        path = self._options.value("reject-file", "-")
        if self._dry_run:
            return ""
        if path == "-":
            return f" -- {quoted(target)} is unchanged"
        header = encode(f"--- {target}\n+++ {target}\n")
        self._write(path, header + b"".join(map(as_unified, outcome.rejected)), collect=True)
        return f" -- saving rejects to file {quoted(path)}"
