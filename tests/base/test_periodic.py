from twisted.internet.task import Clock
from twisted.logger import capturedLogs

from openlore.base.periodic import Periodic


def test_a_failure_is_logged_and_the_work_goes_on_until_it_is_stopped():
    clock, calls = Clock(), []

    async def work():
        calls.append(clock.seconds())
        if len(calls) == 1:
            raise RuntimeError("the first call")

    periodic = Periodic(clock, 5, work)
    with capturedLogs() as events:
        periodic.startService()
        clock.pump([5, 5, 5])
    periodic.stopService()
    clock.advance(5)
    assert calls == [5, 10, 15]
    assert [str(event["log_failure"].value) for event in events] == ["the first call"]
