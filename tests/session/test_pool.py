"""Who gets a worker, on a clock of our own and with workers that only say hello."""

import itertools

import pytest
from twisted.internet.task import Clock
from twisted.internet.testing import StringTransport

from openlore.base.config.limits import Limits
from openlore.base.errors import Busy
from openlore.base.metrics import Metrics
from openlore.session.pool import workers as pool_module
from openlore.session.pool.waitlist import WorkerRequest
from openlore.session.pool.workers import Pool
from openlore.session.worker.frames import Frame, FrameType


class Wire(StringTransport):
    def resumeProducing(self):
        pass


class Command:
    link = refusal = None
    evicted = False


class Crowd:
    """Stands in for the zygote, and for the runs that ask for workers."""

    def __init__(self, **limits):
        self.clock = Clock()
        self.started = []
        self.pool = Pool(self.clock, self, Limits(**limits), Metrics(), list)
        self.pool.start()
        self.clock.advance(0)
        self._connections = itertools.count()

    def launch(self, link):
        link.makeConnection(Wire())
        hello = Frame(FrameType.HELLO, {"pid": 0, "confined": False}).pack()
        self.clock.callLater(0, link.dataReceived, hello)

    def ask(self, text, client="office", connection=None, keeps_turn=False, computes=False):
        command = Command()

        def start(link):
            command.link = link
            self.started.append(text)
            if not keeps_turn:
                self.clock.callLater(
                    0, self.pool.end_turn if computes else self.pool.mark_waiting, link
                )

        request = WorkerRequest(client, connection or next(self._connections), hash(text))
        granted = self.pool.acquire(request, lambda: setattr(command, "evicted", True))
        granted.addCallbacks(start, lambda failure: setattr(command, "refusal", failure.value))
        self.clock.advance(0)
        return command

    def finish(self, command):
        self.pool.release(command.link)
        self.clock.advance(0)

    def take_both_turns(self):
        return [self.ask(f"turn {number}", "other", keeps_turn=True) for number in range(2)]


@pytest.fixture(autouse=True)
def two_processors(monkeypatch):
    monkeypatch.setattr(pool_module, "_processors", lambda: 2)


@pytest.mark.parametrize("alike", ["connection", "text"])
def test_a_flood_leaves_workers_for_others_on_its_address(alike):
    crowd = Crowd(workers=16)
    flood = [
        crowd.ask(f"loop {n}", connection="one") if alike == "connection" else crowd.ask("loop")
        for n in range(40)
    ]
    assert sum(each.link is not None for each in flood) == 12
    assert crowd.ask("ls").link


def test_a_flood_with_nothing_alike_leaves_workers_for_other_addresses():
    crowd = Crowd(workers=16)
    assert sum(crowd.ask(f"loop {n}").link is not None for n in range(40)) == 14
    assert crowd.ask("ls", "elsewhere").link


def test_a_long_command_of_the_largest_users_makes_room():
    crowd = Crowd(workers=16, crowded_time=5)
    modest = crowd.ask("sleep", "elsewhere")
    flood = [crowd.ask(f"loop {n}") for n in range(13)]
    blocked = crowd.ask("ls")
    crowd.clock.pump([0.25] * 19)
    assert not blocked.link
    assert not any(each.evicted for each in flood)
    crowd.clock.pump([0.25] * 2)
    (victim,) = (each for each in [modest, *flood] if each.evicted)
    assert victim is not modest
    crowd.finish(victim)
    assert blocked.link


def test_nothing_is_stopped_for_more_of_the_same():
    crowd = Crowd(workers=16)
    flood = [crowd.ask("loop") for _ in range(20)]
    crowd.clock.pump([0.25] * 40)
    assert not any(each.evicted for each in flood)


def test_a_command_known_to_be_cheap_overtakes_costly_ones_but_not_for_ever():
    crowd = Crowd()
    for text, seconds in (("ls", 0.002), ("heavy", 1), ("slow", 1)):
        command = crowd.ask(text)
        crowd.clock.advance(seconds)
        crowd.finish(command)
    first, _ = crowd.take_both_turns()
    crowd.ask("slow")
    crowd.clock.advance(2)
    crowd.ask("heavy")
    crowd.ask("ls")
    crowd.finish(first)
    assert crowd.started[-3:] == ["slow", "ls", "heavy"]


def test_a_flood_that_computes_comes_in_a_few_at_a_time():
    crowd = Crowd()
    flood = [crowd.ask("loop", computes=True) for _ in range(10)]
    assert crowd.started == ["loop"] * 4
    crowd.finish(crowd.ask("ls"))
    crowd.pool.mark_waiting(flood[0].link)
    assert crowd.started[4:] == ["ls", "loop"]


def test_a_flood_leaves_the_warm_worker_to_others():
    crowd = Crowd()
    for _ in range(4):
        crowd.ask("loop")
    crowd.finish(first := crowd.ask("ls"))
    assert all(crowd.ask("loop").link for _ in range(10))
    assert crowd.ask("ls").link is first.link


def test_clients_take_turns():
    crowd = Crowd()
    first, _ = crowd.take_both_turns()
    for text in ("a1", "a2", "a3", "b1", "b2"):
        crowd.ask(text, client=text[0])
    crowd.finish(first)
    assert crowd.started[2:] == ["a1", "b1", "a2", "b2", "a3"]


def test_a_full_queue_refuses_whoever_fills_it():
    crowd = Crowd(queued_commands=3)
    crowd.take_both_turns()
    flood = [crowd.ask("loop") for _ in range(4)]
    assert not crowd.ask("ls").refusal
    assert [bool(each.refusal) for each in flood] == [False, False, True, True]
    assert "limits.queued_commands is 3); try again" in str(flood[3].refusal)


def test_a_backlog_refuses_more_of_the_same_at_once_and_recovers():
    crowd = Crowd(backlog_time=5)
    first, _ = crowd.take_both_turns()
    crowd.ask("loop")
    crowd.clock.advance(6)
    with pytest.raises(Busy, match=r"limits\.backlog_time"):
        crowd.ask("loop")
    other = crowd.ask("ls")
    crowd.finish(first)
    assert other.link
    assert crowd.ask("loop").link


@pytest.mark.parametrize("failures", [1, 2])
def test_a_command_is_refused_only_if_workers_fail_to_start_twice(failures):
    def launch(link):
        if crowd.clock.seconds() < failures * 0.5:
            raise BrokenPipeError
        Crowd.launch(crowd, link)

    crowd = Crowd(workers=1)
    first = crowd.ask("first")
    crowd.launch = launch
    second = crowd.ask("second")
    first.link.connectionLost()
    crowd.clock.pump([0.5, 0, 0.5, 0])
    assert (bool(second.link), bool(second.refusal)) == (failures == 1, failures == 2)
