"""A real daemon behind real HAProxy, which passes off our loopback clients as distant ones."""

import contextlib
import socket
import ssl
import subprocess
from http.client import HTTPSConnection
from json import dumps, loads
from types import SimpleNamespace

import pytest

from openlore.access.audit import read_audit
from support.daemon import Daemon, free_ports, wait_until
from support.http import fetch
from support.programs import missing, require

PROXY = "127.0.0.2"
CONFIG = f"""
index: "off"
workspaces: {{enabled: true}}
tls_cert: cert.pem
tls_key: key.pem
proxy: {{trusted: [{PROXY}], protocol: [ssh, http]}}
limits:
  connections_per_address: 3
  connection_rate: 9
  command_rate: 2
  request_rate: 5
"""
# A port of HAProxy's for each: our port, the header's version, and the address that it claims.
ROUTES = {
    "ssh v1": ("port", "send-proxy", "192.0.2.1"),
    "ssh v2": ("port", "send-proxy-v2", "2001:db8:1::1"),
    "script": ("port", "send-proxy-v2", "192.0.2.2"),
    "crowd": ("port", "send-proxy-v2", "2001:db8:2::1"),
    "neighbour": ("port", "send-proxy-v2", "2001:db8:2::2"),
    "https v1": ("http_port", "send-proxy", "192.0.2.3"),
    "https v2": ("http_port", "send-proxy-v2", "192.0.2.4"),
    "https crowd": ("http_port", "send-proxy-v2", "192.0.2.5"),
    "mcp": ("http_port", "send-proxy-v2", "192.0.2.6"),
}


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextlib.contextmanager
def haproxy(home, lines):
    (last,) = free_ports(1)
    first = ["defaults", "timeout connect 30s", "timeout client 60s", "timeout server 60s"]
    lines = [*first, *lines, "frontend ready", f"bind 127.0.0.1:{last}", ""]
    (home / "haproxy.cfg").write_text("\n".join(lines))
    with subprocess.Popen([require("haproxy"), "-db", "-f", home / "haproxy.cfg"]) as proxy:
        try:
            wait_until(lambda: listening(last))
            yield
        finally:
            proxy.terminate()


@pytest.fixture(scope="module")
def daemon(tmp_path_factory):
    try:
        socket.create_server((PROXY, 0)).close()
    except OSError:
        missing(f"{PROXY} is not a local address")
    home = tmp_path_factory.mktemp("proxied")
    (home / "docs").mkdir()
    certify = "req -x509 -newkey ed25519 -nodes -subj /CN=localhost -keyout key.pem -out cert.pem"
    subprocess.run(
        [require("openssl"), *certify.split()], cwd=home, check=True, capture_output=True
    )
    with Daemon(home, home / "docs", config=CONFIG) as daemon:
        yield daemon
    assert "Traceback" not in daemon.log


@pytest.fixture(scope="module")
def ports(daemon):
    ports = dict(zip(ROUTES, free_ports(len(ROUTES)), strict=True))
    lines = []
    for name, (port, version, address) in ROUTES.items():
        kind = "ipv6" if ":" in address else "ipv4"
        lines += [
            f"listen on{ports[name]}",
            f"bind 127.0.0.1:{ports[name]}",
            f"tcp-request connection set-src {kind}({address})",
            f"server lore 127.0.0.1:{getattr(daemon, port)} source {PROXY} {version}",
        ]
    with haproxy(daemon.home, lines):
        yield ports


def https(port, path, body=None, **headers):
    context = ssl.create_default_context()
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    with contextlib.closing(HTTPSConnection("127.0.0.1", port, context=context)) as connection:
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        connection.request("POST" if body else "GET", path, body and dumps(body), headers)
        response = connection.getresponse()
        return response.status, response.headers["Retry-After"], response.read().decode()


def address_of(daemon, command):
    entries = read_audit(daemon.home / ".openlore" / "audit")
    (address,) = {entry["address"] for entry in entries if entry.get("command") == command}
    return address


def hits(daemon, limit):
    return daemon.metric(f'limits_hit_total{{limit="{limit}"}}')


@pytest.mark.parametrize("route", ["ssh v1", "ssh v2"])
def test_ssh_commands_are_logged_and_limited_by_the_real_address(daemon, ports, route):
    before = hits(daemon, "command_rate")
    runs = [daemon.ssh(f"echo {route}", options=[f"Port={ports[route]}"]) for _ in range(3)]
    assert [run.returncode for run in runs] == [0, 0, 75]
    assert b"(limits.command_rate is 2); try again in " in runs[2].stderr
    assert runs[2].stdout == b""
    assert address_of(daemon, f"echo {route}") == ROUTES[route][2]
    assert hits(daemon, "command_rate") == before + 1


def test_a_script_counts_once_and_runs_whole_or_not_at_all(daemon, ports):
    through = {"options": [f"Port={ports['script']}"], "input": "echo a\n" * 5}
    runs = [daemon.ssh(**through) for _ in range(3)]
    assert [(run.returncode, run.stdout.count(b"a")) for run in runs] == [(0, 5), (0, 5), (75, 0)]
    assert runs[2].stderr.count(b"try again") == 1


def test_ssh_connections_are_capped_by_prefix(daemon, ports):
    with contextlib.ExitStack() as held:
        for _ in range(3):
            held.enter_context(socket.create_connection(("127.0.0.1", ports["crowd"]))).recv(1)
        refused = daemon.ssh("true", options=[f"Port={ports['neighbour']}"])
    assert refused.returncode == 255
    assert b"(limits.connections_per_address is 3); try again in 5 s" in refused.stderr
    wait_until(lambda: not daemon.ssh("true", options=[f"Port={ports['neighbour']}"]).returncode)


@pytest.mark.parametrize("route", ["https v1", "https v2"])
def test_under_tls_too_and_the_clients_own_header_is_ignored(daemon, ports, route):
    command = {"command": f"echo {route}"}
    replies = [
        https(ports[route], "/api/shell", command, X_Forwarded_For=f"198.51.100.{number}")
        for number in range(6)
    ]
    assert [status for status, _, _ in replies] == [200, 200, 429, 429, 429, 429]
    assert "limits.command_rate" in loads(replies[2][2])["error"]
    assert "limits.request_rate" in loads(replies[5][2])["error"]
    assert all(0 < int(wait) <= 30 for _, wait, _ in replies[2:])
    assert address_of(daemon, f"echo {route}") == ROUTES[route][2]


def test_http_connections_are_limited_in_rate(ports):
    replies = [https(ports["https crowd"], "/healthz") for _ in range(14)]
    assert any(
        status == 429 and int(wait) > 0 and "limits.connection_rate is 9" in text
        for status, wait, text in replies
    )


def test_mcp_tells_the_model_to_wait(ports):
    call = {"name": "shell", "arguments": {"command": "true"}}
    message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}
    replies = [loads(https(ports["mcp"], "/mcp", message)[2]) for _ in range(6)]
    assert [reply["result"]["isError"] for reply in replies[:3]] == [False, False, True]
    assert "try again in" in replies[2]["result"]["content"][0]["text"]
    assert "limits.request_rate" in replies[5]["error"]["message"]


def test_anybody_else_is_served_directly_and_not_believed(daemon):
    assert daemon.ssh("echo direct").stdout == b"direct\n"
    https(daemon.http_port, "/api/shell", {"command": "echo claim"}, X_Forwarded_For="192.0.2.9")
    assert address_of(daemon, "echo direct") == address_of(daemon, "echo claim") == "127.0.0.1"


def from_the_proxy(daemon):
    return socket.create_connection(("127.0.0.1", daemon.port), 30, (PROXY, 0))


@pytest.mark.parametrize(
    "header", [b"PROXY TCP4 192.0.2.8 192.0.2.2 1 2\r\n", b"\r\n\r\n\0\r\nQUIT\n\x20\0\0\0"]
)
def test_a_header_may_come_in_pieces_or_be_a_health_check(daemon, header):
    with from_the_proxy(daemon) as connection:
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        connection.sendall(header[:3])
        daemon.metric("connections")  # A round trip, in which the first piece is read.
        connection.sendall(header[3:])
        assert connection.recv(4) == b"SSH-"


def test_a_proxy_that_sends_no_header_is_dropped_and_the_log_says_why(daemon):
    with from_the_proxy(daemon) as connection, contextlib.suppress(ConnectionResetError):
        connection.sendall(b"SSH-2.0-test\r\n")
        assert connection.recv(4) == b""
    wait_until(lambda: "it sent no PROXY header; see proxy.protocol" in daemon.log)


def test_a_forwarded_address_reaches_the_log_and_the_sign_in_throttle(tmp_path):
    config = """
workspaces: {enabled: true}
proxy: {trusted: [127.0.0.1]}
limits: {login_attempts: 1, connections_per_address: 1}
"""
    (tmp_path / "docs").mkdir()
    with Daemon(tmp_path, tmp_path / "docs", config=config) as daemon:
        first, second = fronts = [SimpleNamespace(http_port=port) for port in free_ports(2)]
        lines = []
        for number, front in enumerate(fronts, 1):
            lines += [
                f"listen on{number}",
                "mode http",
                "option forwardfor",
                f"bind 127.0.0.1:{front.http_port}",
                f"tcp-request connection set-src ipv4(192.0.2.{number})",
                f"server lore 127.0.0.1:{daemon.http_port}",
            ]

        def attempt(front, claim):
            return fetch(front, "/api/ssh-sessions", {}, headers={"X-Forwarded-For": claim})

        with haproxy(tmp_path, lines):
            assert attempt(first, "198.51.100.1").status == 401
            refused = attempt(first, "198.51.100.2")
            assert attempt(second, "192.0.2.1").status == 401
            fetch(second, "/api/shell", {"command": "echo forwarded"})
        assert (refused.status, int(refused.headers["Retry-After"]) > 0) == (429, True)
        assert address_of(daemon, "echo forwarded") == "192.0.2.2"
        assert hits(daemon, "login_attempts") == 1
