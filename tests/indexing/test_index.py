"""When an index is rebuilt, and which changes it reports meanwhile."""

import pytest
from twisted.internet.defer import Deferred
from twisted.internet.task import Clock

from openlore.indexing import cache
from openlore.indexing.index import (
    IDLE_POLL_SECONDS,
    LONGEST_REST,
    LONGEST_WAIT,
    MOST_CHANGES,
    POLL_SECONDS,
    QUIET_SECONDS,
    SWEEP_SECONDS,
    BuildResult,
    Index,
)
from openlore.indexing.process import ProcessFailed


class Bench(Clock):
    def __init__(self, folder):
        super().__init__()
        self.folder = folder
        self.builds = []
        self.index = Index(self, "the index", self.build)
        self.index.start()
        self.advance(0)

    def callInThread(self, function, *arguments):
        function(*arguments)

    def build(self, order):
        self.order = order
        self.builds.append(Deferred())
        return self.builds[-1]

    def finish(self, watched=True, complete=True):
        directory = self.folder / str(len(self.builds))
        directory.mkdir()
        (directory / "data").write_text("x")
        build = cache.Build(directory)
        build.seal()
        build.release()
        self.builds[-1].callback(BuildResult(directory, watched, complete))


@pytest.fixture
def bench(tmp_path):
    bench = Bench(tmp_path)
    assert bench.index.status().directory is None
    bench.finish()
    yield bench
    bench.index.stop()
    assert not bench.getDelayedCalls()


def test_a_change_during_a_build_outlives_it(bench):
    bench.index.note("before.md")
    bench.advance(QUIET_SECONDS)
    bench.index.note("during.md")
    assert sorted(bench.index.status().changed) == ["before.md", "during.md"]
    bench.finish()
    assert bench.index.status().changed == ["during.md"]
    assert not (bench.folder / "1").exists()
    bench.advance(1)
    bench.finish()
    assert bench.index.status().changed == []


def test_ceaseless_changes_cannot_put_off_the_build(bench):
    for _ in range(LONGEST_WAIT * 4 + 1):
        bench.index.note("log.md")
        bench.advance(0.25)
    assert len(bench.builds) == 2


@pytest.mark.parametrize("paths", [[None], list(map(str, range(MOST_CHANGES + 1)))])
def test_after_lost_events_nothing_is_trusted_until_the_next_build(bench, paths):
    for path in paths:
        bench.index.note(path)
    assert not bench.index.status().watched
    bench.advance(QUIET_SECONDS)
    bench.finish()
    assert bench.index.status().watched


def test_a_failed_build_forgets_nothing_and_is_tried_again(bench):
    bench.index.note("a.md")
    bench.advance(QUIET_SECONDS)
    bench.builds[-1].errback(ProcessFailed("No space left on device"))
    assert bench.index.status().changed == ["a.md"]
    assert bench.index.problem == "No space left on device"
    bench.advance(2)
    assert len(bench.builds) == 3


def test_polling_is_frequent_only_while_the_index_is_used(bench):
    bench.index.note(None)
    bench.advance(QUIET_SECONDS)
    bench.finish(watched=False)
    bench.advance(IDLE_POLL_SECONDS - 1)
    assert len(bench.builds) == 2
    bench.advance(1)
    bench.finish(watched=False)
    bench.index.status()
    bench.advance(POLL_SECONDS - 1)
    assert len(bench.builds) == 3
    bench.advance(1)
    assert len(bench.builds) == 4


def test_a_builder_is_told_the_changes_but_compares_everything_now_and_then(bench):
    assert bench.order.changed is None
    bench.index.note("a.md")
    bench.advance(QUIET_SECONDS)
    assert (bench.order.held, bench.order.changed) == (bench.folder / "1", ["a.md"])
    bench.finish()
    bench.advance(SWEEP_SECONDS)
    assert (len(bench.builds), bench.order.changed) == (3, None)


def test_a_trickle_of_changes_causes_few_builds(bench):
    for _ in range(4 * LONGEST_REST):
        bench.index.note("log.md")
        bench.advance(1)
        if not bench.builds[-1].called:
            bench.finish()
    assert 6 <= len(bench.builds) <= 12


def test_a_partial_build_is_used_and_followed_at_once_by_a_longer_one(bench):
    bench.index.note(None)
    bench.advance(QUIET_SECONDS)
    first = bench.order.seconds
    bench.advance(5)
    bench.finish(complete=False)
    assert bench.index.status().directory and not bench.index.is_complete
    bench.advance(0)
    assert bench.order.seconds == 2 * first
    bench.finish()
    assert bench.index.is_complete
