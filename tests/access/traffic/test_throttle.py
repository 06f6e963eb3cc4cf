import pytest
from twisted.internet.task import Clock

from openlore.access.traffic.admission import Connections, Traffic
from openlore.access.traffic.throttle import MAX_KEYS
from openlore.base.config.limits import Limits
from openlore.base.config.settings import ProxySettings, Settings
from openlore.base.errors import Busy
from openlore.base.metrics import Metrics


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def traffic(clock):
    limits = Limits(command_rate=3, connection_rate=3, connections_per_address=2, connections=5)
    settings = Settings(limits=limits, proxy=ProxySettings(trusted=("10.0.0.1",)))
    return Traffic(settings, Metrics(), clock.seconds)


def test_the_hint_is_true_however_often_the_client_retries(traffic, clock):
    for _ in range(3):
        traffic.admit_command("192.0.2.1")
    for wait in range(20, 0, -1):
        with pytest.raises(Busy, match=rf"limits\.command_rate is 3\); try again in {wait} s"):
            traffic.admit_command("192.0.2.1")
        clock.advance(1)
    traffic.admit_command("192.0.2.1")
    with pytest.raises(Busy):
        traffic.admit_command("192.0.2.1")


@pytest.mark.parametrize("address", ["127.0.0.1", "::1", "::ffff:127.0.0.1", "10.0.0.1", ""])
def test_loopback_and_proxies_are_exempt(traffic, address):
    assert traffic.limit_key(address) is None


def test_memory_is_bounded_and_given_back(traffic, clock):
    throttle = traffic.throttle("command_rate")
    for number in range(MAX_KEYS + 100):
        throttle.spend(str(number))
    assert len(throttle) == MAX_KEYS
    clock.advance(20)
    throttle.spend("late")
    assert len(throttle) == 1


def test_setting_the_clock_back_locks_nobody_out(traffic, clock):
    traffic.admit_command("192.0.2.1")
    clock.advance(-3600)
    with pytest.raises(Busy, match="in 20 s"):
        traffic.admit_command("192.0.2.1")


def test_connections_are_limited_in_number_and_in_rate(traffic):
    connections = Connections(traffic)
    connections.admit("2001:db8::1")
    connections.admit("2001:db8::2")
    with pytest.raises(Busy, match="connections_per_address"):
        connections.admit("2001:db8::3")
    connections.release("2001:db8::1")
    connections.admit("2001:db8::3")
    connections.release("2001:db8::3")
    with pytest.raises(Busy, match="connection_rate"):
        connections.admit("2001:db8::3")
    for _ in range(4):
        connections.admit("127.0.0.1")
    with pytest.raises(Busy, match=r"limits\.connections is 5") as refusal:
        connections.admit("127.0.0.1")
    assert not refusal.value.too_often
