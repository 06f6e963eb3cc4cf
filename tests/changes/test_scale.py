"""Changes at scale: groups, parallel docsets, quotas, and history across many folders."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from openlore.base.config.limits import Limits
from openlore.base.config.settings import Folder
from openlore.changes.commit import Outcome
from openlore.changes.transaction import Postponed
from openlore.db import journal
from openlore.db.journal import FileId
from openlore.vfs.writing import Action, Edit
from support.change_path import Bench


def test_a_group_isolates_refusals_and_postpones_overlaps(tmp_path, new_database, monkeypatch):
    monkeypatch.setattr("openlore.changes.commit._GROUP_TIME", 60)
    bench = Bench(tmp_path, new_database())
    names = ["a.md", "run.sh", "a.md", "d/b.md", "d/c.md", "e.md"]
    group = [bench.work(Edit(Action.APPEND, f"/docs/{name}", b"x")) for name in names]
    kinds = [type(result) for result in bench.committer.commit(group)]
    assert kinds == [Outcome, PermissionError, Postponed, Outcome, Postponed, Outcome]
    assert bench.files() == dict.fromkeys(["a.md", "d/b.md", "e.md"], b"x")
    group = [
        bench.work(Edit(Action.WRITE, f"/docs/{name}", b"x"), agent=agent)
        for name, agent in (("f.md", "\udcff"), ("g.md", "ada"))
    ]
    assert [isinstance(each, Outcome) for each in bench.committer.commit(group)] == [False, True]
    assert bench.files().keys() == {"a.md", "d/b.md", "e.md", "g.md"}
    bench.close()


def test_on_postgresql_an_open_change_holds_up_only_its_own_docset(tmp_path, postgres):
    def slow(transaction):
        outcome = bench.work(Edit(Action.WRITE, "/docs/slow.md", b"slow"))(transaction)
        started.set()
        assert finish.wait(60)
        return outcome

    url, started, finish = postgres.new_database(), threading.Event(), threading.Event()
    (tmp_path / "notes").mkdir()
    folders = (Folder("notes", tmp_path / "notes"),)
    bench, peer = (Bench(tmp_path / name, url, folders=folders) for name in ("one", "two"))
    with ThreadPoolExecutor() as pool:
        first = pool.submit(bench.committer.commit, [slow])
        try:
            assert started.wait(60)
            behind = pool.submit(peer.apply, Action.APPEND, "slow.md", b" then")
            # Its entry has the greater id and commits first, which a follower must not mind.
            assert peer.commit(Edit(Action.WRITE, "/notes/quick.md", b"quick")).committed
            assert not behind.done()
        finally:
            finish.set()
        assert first.result()[0].committed
        assert behind.result().committed
    bench.node.replica.refresh()
    assert bench.files() == peer.files() == {"slow.md": b"slow then"}
    bench.close()
    peer.close()


def test_an_account_over_its_quota_can_free_space(tmp_path, new_database):
    bench = Bench(tmp_path, new_database(), limits=Limits(account_storage=100_000))
    bench.apply(Action.WRITE, "a.md", b"a" * 60_000)
    with pytest.raises(OSError, match=r"limits\.account_storage"):
        bench.apply(Action.WRITE, "b.md", b"b" * 60_000)
    bench.apply(Action.REMOVE, "a.md")
    bench.apply(Action.WRITE, "b.md", b"b" * 60_000)
    with pytest.raises(OSError, match=r"limits\.account_storage"):
        for number in range(100):
            bench.apply(Action.WRITE, "c.md", b"%d" % number)
    bench.prune(0.001)
    bench.apply(Action.WRITE, "c.md", b"after pruning")
    bench.close()


def test_history_can_be_listed_for_thousands_of_folders(tmp_path, new_database):
    bench = Bench(tmp_path, new_database())
    for name in ("p/1/a.md", "p/1-hidden/a.md", "p/4999/d/b.md", "q/1/a.md"):
        bench.apply(Action.WRITE, name)
    with bench.database.transaction() as connection:
        for numbers in ((1, 4999), range(5000)):
            found = journal.below(connection, [FileId("docs", f"p/{each}") for each in numbers])
            assert [each.path for each in found if each.hash] == ["p/4999/d/b.md", "p/1/a.md"]
    bench.close()
