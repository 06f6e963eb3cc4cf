"""Runs the operator's hooks. A client's text reaches them only in environment variables."""

import errno
import os
from collections.abc import Iterator, Mapping
from typing import Any

from attrs import evolve
from twisted.internet.defer import Deferred, DeferredSemaphore
from twisted.logger import Logger

from openlore.access.principal import Caller
from openlore.base.config.settings import Hook, Settings
from openlore.changes.programs import Programs
from openlore.vfs.errors import failure

log = Logger()

_AT_ONCE = 16
_MOST_IN_BACKGROUND = 1000
_MOST_DEBOUNCED = 10_000


class Hooks:
    """Runs the commands that the config sets for events, a limited number at a time."""

    def __init__(self, settings: Settings, clock: Any, programs: Programs) -> None:
        self._settings = settings
        self._clock = clock
        self._programs = programs
        self._slots = DeferredSemaphore(_AT_ONCE)
        self._passed_until: dict[tuple[Hook, str, str], float] = {}

    def has(self, *events: str) -> bool:
        """Whether any hook is set for one of these events."""
        return any(any(self._hooks(event)) for event in events)

    async def fire(
        self, event: str, caller: Caller | None = None, path: str = "", **details: object
    ) -> None:
        """Run an event's hooks. Raises `OSError` if a `pre_` hook refuses the operation."""
        for hook, known_as in self._hooks(event):
            key = (hook, caller.name if caller else "", path)
            if event == "pre_read" and self._passed_until.get(key, 0) > self._clock.seconds():
                continue
            variables = {
                "EVENT": known_as,
                "PATH": path,
                "AGENT": caller.name if caller else "",
                "USER": caller.agent_name if caller else "",
                "DATA_DIR": self._settings.data_dir,
                **details,
            }
            if hook.async_:
                self._start(hook, event, variables)
            elif fault := await self._run(hook, event, variables):
                if hook.fail_on_error and event.startswith("pre_"):
                    raise failure(errno.EPERM, f"refused by a {event} hook: {fault}")
                continue
            if event == "pre_read":
                self._debounce(key, hook)

    async def before_read(self, caller: Caller, kind: str, path: str) -> None:
        """Run the `pre_read` hooks. `kind` is `stat`, `readdir` or `readfile`."""
        await self.fire("pre_read", caller, path, READ_KIND=kind)

    def _hooks(self, event: str) -> Iterator[tuple[Hook, str]]:
        """Each hook with the event's name for it. Under `shellexec` a removal is a write too."""
        for name in (event, "post_write") if event == "post_delete" else (event,):
            for hook in getattr(self._settings.shellexec, name):
                yield evolve(hook, fail_on_error=hook.fail_on_error is not False), name
        yield from ((hook, event) for hook in getattr(self._settings.hooks, event))

    def _debounce(self, key: tuple[Hook, str, str], hook: Hook) -> None:
        if len(self._passed_until) >= _MOST_DEBOUNCED:
            self._passed_until.clear()
        self._passed_until[key] = self._clock.seconds() + hook.debounce

    def _start(self, hook: Hook, event: str, variables: Mapping[str, object]) -> None:
        if len(self._slots.waiting) < _MOST_IN_BACKGROUND:
            Deferred.fromCoroutine(self._run(hook, event, variables))
        else:
            log.error("a {event} hook was skipped: too many are waiting", event=event)

    async def _run(self, hook: Hook, event: str, variables: Mapping[str, object]) -> str | None:
        ours = {f"OPENLORE_{name}": str(value) for name, value in variables.items()}
        async with self._slots:
            ran = await self._programs.run(hook.cmd, {**os.environ, **ours}, hook.timeout)
        if ran.fault:
            # Its stderr may name host paths, so that goes to the log alone.
            log.warn(
                "a {event} hook failed: {fault} {stderr}",
                event=event,
                fault=ran.fault,
                stderr=ran.stderr,
            )
        return ran.fault
