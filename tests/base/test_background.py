import queue
import threading

from twisted.internet.defer import Deferred
from twisted.internet.task import Clock

from openlore.base.background import Background


class Reactor(Clock):
    def __init__(self):
        super().__init__()
        self._from_threads = queue.SimpleQueue()

    def callFromThread(self, function, *arguments):
        self._from_threads.put(lambda: function(*arguments))

    def finish_one(self):
        self._from_threads.get(timeout=30)()
        self.advance(0)


def start(background, key, work):
    results = []
    Deferred.fromCoroutine(background.run(key, work)).addBoth(results.append)
    return results


def test_calls_that_arrive_during_a_run_share_the_next_one():
    def work():
        runs.append(threading.current_thread())
        return len(runs)

    runs, background = [], Background(reactor := Reactor())
    first, *later = (start(background, "key", work) for _ in range(4))
    reactor.finish_one()
    assert (first, later) == ([1], [[], [], []])
    reactor.finish_one()
    assert later == [[2], [2], [2]]
    assert len(runs) == 2 and threading.current_thread() not in runs


def test_a_slow_key_does_not_hold_up_another():
    background, gate = Background(reactor := Reactor()), threading.Event()
    slow, quick = start(background, "slow", gate.wait), start(background, "quick", lambda: "done")
    reactor.finish_one()
    assert (slow, quick) == ([], ["done"])
    gate.set()
    reactor.finish_one()
    assert slow == [True]


def test_an_error_reaches_the_caller_and_frees_the_key():
    background = Background(reactor := Reactor())
    failed = start(background, "key", lambda: 1 / 0)
    reactor.finish_one()
    again = start(background, "key", lambda: "fine")
    reactor.finish_one()
    assert (failed[0].type, again) == (ZeroDivisionError, ["fine"])
