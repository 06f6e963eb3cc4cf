"""The sessions service, without workers."""

import subprocess
import sys
from importlib import import_module

from twisted.internet.defer import Deferred
from twisted.internet.testing import MemoryReactorClock

from openlore.access.policy.docsets import Rights
from openlore.access.principal import Caller
from openlore.base.children import WORKER_MODULE
from openlore.base.config.settings import Settings
from openlore.base.errors import Unauthenticated
from openlore.session import environments
from openlore.session.environments import DerivedValues, Packed, WorkerCache
from openlore.session.sessions import Sessions
from openlore.shell.interpret import timeouts


def test_a_failed_check_does_not_stop_revoked_sessions_from_ending(monkeypatch):
    clock = MemoryReactorClock()
    sessions = Sessions(Settings(), clock)
    revoked = set()

    async def rights(caller):
        if caller.door == "mcp":
            raise RuntimeError("a bug")
        if caller.door in revoked:
            raise Unauthenticated("revoked")

    monkeypatch.setattr(sessions.access, "rights", rights)
    failing, other = sessions.open(Caller(door="mcp")), sessions.open(Caller(door="ssh"))
    sessions.startService()
    clock.advance(2)
    assert sessions.is_open(other)
    revoked.add("ssh")
    clock.advance(2)
    assert (sessions.is_open(failing), sessions.is_open(other)) == (True, False)


def test_a_value_is_derived_again_only_from_another_object():
    def packed(folders):
        return Deferred.fromCoroutine(values.get(rights, "folders", Packed.of, folders)).result

    values, rights, folders = DerivedValues(None), Rights(), ["a"]
    first = packed(folders)
    assert packed(folders) is first
    assert packed(["a"]) == first
    assert packed(["b"]).digest != first.digest


def test_a_worker_is_sent_a_value_once_and_drops_the_oldest(monkeypatch):
    monkeypatch.setattr(environments, "_VALUES_PER_WORKER", 2)
    cache, (a, b, c) = WorkerCache(), map(Packed.of, "abc")
    assert cache.require([a, b]) == ({a.digest: a.data, b.digest: b.data}, [])
    assert cache.require([a]) == ({}, [])
    assert cache.require([c]) == ({c.digest: c.data}, [b.digest])
    assert cache.require([b, c]) == ({b.digest: b.data}, [a.digest])


def test_a_worker_imports_no_reactor():
    script = (
        f"import sys, {WORKER_MODULE}.main as main; main.standard_commands(); "
        "print(*(m for m in sys.modules if m.startswith(('twisted.internet', 'sqlalchemy'))))"
    )
    assert subprocess.check_output([sys.executable, "-c", script]).split() == []


def test_the_modules_that_a_timeout_spares_exist():
    assert all(map(import_module, timeouts._NOT_INTERRUPTIBLE))
