"""Applies one file's hunks to its content in memory, and reports the result of each."""

from collections.abc import Sequence

from attrs import define, field, frozen

from openlore.commands.compare._hunks import DELETE, INSERT, Hunk, PatchTarget


@frozen
class ApplyOptions:
    """The options that control how hunks are matched and reported."""

    fuzz: int = 2
    ignore_space: bool = False
    binary: bool = False
    verbose: bool = False
    #: The hunks have been reversed, as by -R.
    reversed: bool = False
    #: What to do with a patch that seems to be the wrong way round: `skip`, `turn` or `force`.
    if_backwards: str = "skip"


@define
class ApplyResult:
    """The result of applying one file's hunks."""

    #: None unless every hunk fits.
    content: bytes | None = None
    notes: list[str] = field(factory=list)
    #: Said even under --silent.
    warning: str = ""
    rejected: list[Hunk] = field(factory=list)
    skipped: bool = False
    exact: bool = True


def plural(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


def apply_hunks(content: bytes, hunks: Sequence[Hunk], settings: ApplyOptions) -> ApplyResult:
    target = PatchTarget(content, hunks, settings.ignore_space, settings.binary)
    outcome = ApplyResult()
    if (
        hunks
        and settings.if_backwards != "force"
        and _is_backwards(target, hunks[0], settings.fuzz)
    ):
        kind = "Unreversed" if settings.reversed else "Reversed (or previously applied)"
        if settings.if_backwards == "skip":
            warning = f"{kind} patch detected!  Skipping patch."
            return ApplyResult(warning=warning, rejected=list(hunks), skipped=True)
        turn = "Ignoring" if settings.reversed else "Assuming"
        outcome = ApplyResult(warning=f"{kind} patch detected!  {turn} -R.", exact=False)
        hunks = [hunk.reversed() for hunk in hunks]
    for number, hunk in enumerate(hunks, 1):
        places = (target.find(hunk, fuzz) for fuzz in _fuzzes(hunk, settings.fuzz))
        if (place := next(filter(None, places), None)) is None:
            outcome.notes.append(f"Hunk #{number} FAILED at {hunk.old_start + 1 + target.growth}.")
            outcome.rejected.append(hunk)
            continue
        line = place.start + 1 + target.growth
        target.apply(hunk, place)
        inexact = bool(place.fuzz or target.offset)
        outcome.exact &= not inexact
        if inexact or settings.verbose:
            fuzz = f" with fuzz {place.fuzz}" * bool(place.fuzz)
            offset = f" (offset {plural(target.offset, 'line')})" * bool(target.offset)
            outcome.notes.append(f"Hunk #{number} succeeded at {line}{fuzz}{offset}.")
    if not outcome.rejected:
        outcome.content = target.result()
    return outcome


def _fuzzes(hunk: Hunk, most: int) -> range:
    return range(min(most, max(hunk.context())) + 1)


def _is_backwards(target: PatchTarget, hunk: Hunk, most_fuzz: int) -> bool:
    for fuzz in _fuzzes(hunk, most_fuzz):
        if target.find(hunk, fuzz):
            return False
        if target.find(hunk.reversed(), fuzz):
            return True
    return False


def as_unified(hunk: Hunk) -> bytes:
    old, new = len(hunk.without(INSERT)), len(hunk.without(DELETE))
    spans = hunk.old_start + bool(old), old, hunk.new_start + bool(new), new
    note = b"\n\\ No newline at end of file\n"
    lines = (mark + text + note * (not text.endswith(b"\n")) for mark, text in hunk.lines)
    return b"@@ -%d,%d +%d,%d @@\n" % spans + b"".join(lines)
