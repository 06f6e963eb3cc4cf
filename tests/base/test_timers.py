from functools import partial

import pytest
from twisted.internet.task import Clock

from openlore.base.timers import Timeouts


def test_each_expires_after_its_own_delay_unless_it_is_discarded():
    clock, expired = Clock(), []
    timeouts = Timeouts(clock, 10)
    for name in "abc":
        timeouts.add(name, partial(lambda name: expired.append((name, clock.seconds())), name))
        clock.advance(1)
    timeouts.discard("a")
    assert len(clock.getDelayedCalls()) == 1
    clock.pump([1] * 20)
    assert (expired, clock.getDelayedCalls()) == ([("b", 11), ("c", 12)], [])


def test_a_failing_action_does_not_hold_up_the_others():
    clock, expired = Clock(), []
    timeouts = Timeouts(clock, 10)
    timeouts.add("bad", lambda: 1 / 0)
    timeouts.add("good", lambda: expired.append("good"))
    with pytest.raises(ZeroDivisionError):
        clock.advance(10)
    clock.advance(0)
    assert expired == ["good"]
