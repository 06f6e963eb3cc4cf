"""Two nodes behind the example HAProxy, while a node and then PostgreSQL are killed."""

import contextlib
import itertools
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from ruamel.yaml import YAML

from support.cluster import LISTING, POLICY, peer_of
from support.daemon import Daemon, free_ports, wait_until
from support.http import fetch
from support.postgres import Postgres
from support.programs import require
from support.team import Team

EXAMPLE = Path(__file__).parents[3] / "examples/haproxy"
#: HAProxy connects from here, so that the tests can also reach each node directly.
PROXY = "127.0.0.2"


@contextlib.contextmanager
def haproxy(home, nodes):
    """Gives a `Daemon` that is only an address."""
    front = Daemon(home, None)
    front.port, front.http_port = free_ports(2)
    text = (EXAMPLE / "haproxy.cfg").read_text()
    text = text.replace("\ndefaults\n", f"\ndefaults\n    source {PROXY}\n")
    for host, node in (("bind ", front), ("10.0.0.11", nodes[0]), ("10.0.0.12", nodes[1])):
        lead = host if node is front else ""
        text = text.replace(f"{host}:2222", f"{lead}127.0.0.1:{node.port}")
        text = text.replace(f"{host}:8080", f"{lead}127.0.0.1:{node.http_port}")
    assert "10.0.0." not in text.partition("global")[2]
    (home / "haproxy.cfg").write_text(text)
    with subprocess.Popen([require("haproxy"), "-db", "-f", home / "haproxy.cfg"]) as process:
        try:
            wait_until(lambda: front.ssh("true", user="guest").returncode == 0)
            yield front
        finally:
            process.kill()


class Storm:
    """Each client appends its own lines, and adds them to one shared list by overwriting it."""

    def __init__(self, front, key):
        self._front, self._key = front, key
        self._numbers = itertools.count()
        self.over = threading.Event()
        self.appended, self.listed = [], []

    def blow(self, client):
        while not self.over.is_set():
            number = next(self._numbers)
            script = (
                f"echo {number} >> log.md && echo appended; echo x > /notes/{number}/a.md"
                f'; old=$(cat list.md) && echo "$old {number}" > list.md && echo listed'
                f"; rm -rf /notes/{number - 3}"
            )
            said = self._front.ssh(script, keys=[self._key], user=f"client{client}").stdout
            self.appended += [number] * (b"appended" in said)
            self.listed += [number] * (b"listed" in said)

    def let_pass(self):
        enough = len(self.listed) + 6
        wait_until(lambda: len(self.listed) >= enough, 90)


def test_no_acknowledged_write_is_lost_and_no_stale_one_accepted(tmp_path):
    example = YAML().load(EXAMPLE / "openlore.yml")
    config = f"proxy: {{trusted: [{PROXY}], protocol: {list(example['proxy']['protocol'])}}}"
    with contextlib.ExitStack() as stack:
        postgres = stack.enter_context(Postgres())
        url = postgres.new_database()
        one = Team(tmp_path / "one", {"list.md": ""}, POLICY, config=config, database=url)
        two = peer_of(one, tmp_path / "two", config=config)
        nodes = [stack.enter_context(node) for node in (one, two)]
        front = stack.enter_context(haproxy(tmp_path, nodes))
        storm = Storm(front, one.keys["ada"])
        with ThreadPoolExecutor(4) as pool:
            clients = pool.map(storm.blow, range(4))
            try:
                storm.let_pass()
                one.kill()
                storm.let_pass()
                one.start()
                storm.let_pass()
                postgres.kill()
                wait_until(lambda: fetch(front, "/readyz").status == 503)
                assert front.ssh("ls list.md", user="guest").stdout == b"list.md\n"
                postgres.start()
                storm.let_pass()
            finally:
                storm.over.set()
            list(clients)
        logged, listed = (one.ok("ada", f"cat {name}").split() for name in ("log.md", "list.md"))
        assert set(map(int, logged)) >= set(storm.appended)
        assert len(logged) == len(set(logged))
        # A stale overwrite would have dropped somebody's number.
        assert set(map(int, listed)) >= set(storm.listed)
        assert one.ok("ada", LISTING) == two.ok("ada", LISTING)
        for node in nodes:
            assert "client" in node.cli("audit", "--event=change").out
            assert "Traceback" not in node.log
            assert "edited on disk" not in node.log
