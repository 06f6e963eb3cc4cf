"""Which Host headers a listener answers to."""

import socket

import pytest
from twisted.internet.testing import MemoryReactor
from twisted.web.test.requesthelper import DummyRequest

from openlore.web.origins import Origin, Origins
from openlore.web.responses import HttpError

BROWSER = {"User-Agent": "Mozilla/5.0", "Accept-Language": "en"}


class Reactor(MemoryReactor):
    def callInThread(self, work):
        work()


def is_answered(listener, host, method="GET", headers=BROWSER):
    origins, reactor = Origins(listener, Origin.parse("https://docs.example.org")), Reactor()
    origins.learn_machine_names(reactor)
    reactor.run()
    request = DummyRequest([])
    request.method, request.isSecure = method.encode(), lambda: False
    for name, value in {"Host": f"{host}:8080", **headers}.items():
        request.requestHeaders.setRawHeaders(name, [value])
    try:
        origins.addressed(request)
        origins.check_caller(request)
    except HttpError as error:
        assert error.status == 403
        return False
    return True


@pytest.mark.parametrize("listener", ["127.0.0.1", "0.0.0.0", "::", "192.0.2.7"])
@pytest.mark.parametrize(
    ("method", "headers"),
    [
        ("POST", {"Origin": "http://evil.example:8080"}),
        ("POST", {"Origin": "null"}),
        ("GET", BROWSER),
        ("GET", {}),
        ("GET", {"User-Agent": "curl/8", "Accept-Language": ""}),
        ("GET", {"Sec-Fetch-Mode": "cors", "Sec-Fetch-Site": "same-origin"}),
    ],
)
def test_a_rebound_name_is_refused_on_any_listener(listener, method, headers):
    assert not is_answered(listener, "evil.example", method, headers)


@pytest.mark.parametrize(
    "host",
    [
        "192.0.2.7",
        "[2001:db8::7]",
        "localhost",
        "docs.example.org",
        "wiki",
        "pi.local",
        "a.internal",
    ],
)
def test_a_browser_reaches_the_server_by_its_real_names(host):
    assert is_answered("0.0.0.0", host)
    assert is_answered("0.0.0.0", host, "POST", {"Origin": f"http://{host}:8080"})


def test_the_machines_full_name_is_accepted_but_not_a_longer_one(monkeypatch):
    monkeypatch.setattr(socket, "getfqdn", lambda: "Box.Example.com")
    assert is_answered("0.0.0.0", "box.example.com")
    assert not is_answered("0.0.0.0", "box.example.com.evil.example")


@pytest.mark.parametrize(
    ("method", "headers"),
    [
        ("POST", {}),
        ("GET", {"User-Agent": "curl/8"}),
        ("GET", {"User-Agent": "node", "Accept-Language": "*", "Sec-Fetch-Mode": "cors"}),
    ],
)
def test_a_program_may_use_any_name_beyond_loopback(method, headers):
    assert is_answered("0.0.0.0", "alias.example.com", method, headers)
    assert not is_answered("127.0.0.1", "alias.example.com", method, headers)
