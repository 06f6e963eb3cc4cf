"""Runs `openlore ARGUMENT...`, and logs each long step of its reactor with its place.

A step is the handling of one socket's event, or one timer or call from a thread. Time that the
reactor waits for a processor is not counted, since other programs decide that; time that it waits
for the disk, a child or the interpreter lock is. So a late return from `poll` is a step too.
"""

import gc
import os
import sys
import threading
import time
import traceback
from collections.abc import Callable
from pathlib import Path
from types import SimpleNamespace
from typing import Any

#: In the working directory: a line for each long step, with its seconds and its place.
LOG = "long-steps.tsv"
_POLL = 0.004
_LONG = 0.01
_SAMPLE_EVERY = 0.02


class StepTimer:
    def __init__(self) -> None:
        self._schedule = os.open(f"/proc/self/task/{os.getpid()}/schedstat", os.O_RDONLY)
        self._started: float | None = None
        self._place = ""
        gc.callbacks.append(self._note_collection)
        threading.Thread(target=self._sample, daemon=True).start()

    def timed(self, step: Callable[..., Any]) -> Callable[..., Any]:
        def run(*arguments: Any, **options: Any) -> Any:
            queued, self._place = self._seconds_queued(), ""
            started = self._started = time.perf_counter()
            try:
                return step(*arguments, **options)
            finally:
                seconds, self._started = time.perf_counter() - started, None
                if seconds > _LONG:
                    seconds -= self._seconds_queued() - queued
                    with open(LOG, "a") as log:
                        print(max(seconds, 0), self._place, sep="\t", file=log)

        return run

    def _seconds_queued(self) -> float:
        return int(os.pread(self._schedule, 100, 0).split()[1]) / 1e9

    def _note_collection(self, phase: str, details: dict[str, int]) -> None:
        if details["generation"] == 2:
            self._place = "a full garbage collection"

    def _sample(self) -> None:
        while True:
            time.sleep(_SAMPLE_EVERY)
            if (started := self._started) and time.perf_counter() - started > _SAMPLE_EVERY:
                frames = traceback.walk_stack(sys._current_frames()[threading.main_thread().ident])
                codes = [frame.f_code for frame, _ in frames]
                ours = [
                    code for code in codes[1:] if f"{os.sep}openlore{os.sep}" in code.co_filename
                ]
                names = (code.co_qualname for code in [codes[0], *ours[:3]])
                self._place = self._place or " < ".join(names)


def take_longest_step(home: Path) -> tuple[float, str]:
    """The seconds and the place of the longest step below `home` since the last call."""
    steps = [(_LONG, "none was longer")]
    for log in home.rglob(LOG):
        rows = (line.split("\t") for line in log.read_text().splitlines())
        steps += [(float(seconds), place) for seconds, place in rows]
        log.unlink()
    return max(steps)


def main() -> None:
    from twisted.internet import reactor

    from openlore.cli.main import main as openlore

    timed, later, from_thread = StepTimer().timed, reactor.callLater, reactor.callFromThread
    reactor._doReadOrWrite = timed(reactor._doReadOrWrite)
    reactor.callLater = lambda delay, f, *args, **kw: later(delay, timed(f), *args, **kw)
    reactor.callFromThread = lambda f, *args, **kw: from_thread(timed(f), *args, **kw)
    poller = reactor._poller
    poll = timed(poller.poll)
    reactor._poller = SimpleNamespace(
        **{name: getattr(poller, name) for name in ("register", "modify", "unregister")},
        poll=lambda timeout, most: poll(timeout if 0 <= timeout < _POLL else _POLL, most),
    )
    openlore()


if __name__ == "__main__":
    main()
