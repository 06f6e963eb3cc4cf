import pytest

from openlore.base.version import VERSION
from openlore.commands.utilities.clear import clear
from openlore.commands.utilities.system_info import hostname, id_, nproc, uname, version, whoami
from openlore.shell.call import Host, ServerInfo
from support.commands import run_command


@pytest.mark.parametrize(
    ("command", "arguments", "expected"),
    [
        (whoami, [], "lore\n"),
        (hostname, [], "lore-shell\n"),
        (id_, [], "uid=1000(lore) gid=1000(lore) groups=1000(lore)\n"),
        (id_, ["-u"], "1000\n"),
        (uname, ["-a"], f"Linux lore-shell {VERSION} OpenLore virtual GNU/Linux\n"),
        (uname, ["-ns"], "Linux lore-shell\n"),
        (nproc, ["--ignore=3"], "1\n"),
        (version, [], f"openlore {VERSION}\n"),
        (clear, [], "\x1b[H\x1b[2J\x1b[3J"),
    ],
)
def test_an_anonymous_caller(command, arguments, expected):
    assert run_command(command, *arguments).stdout.decode() == expected


def test_a_named_caller():
    host = Host(ServerInfo(identity="backend"))
    assert run_command(whoami, host=host).stdout == b"backend\n"
    assert run_command(id_, "-un", host=host).stdout == b"backend\n"


def test_other_users_do_not_exist():
    outcome = run_command(id_, "root")
    assert (outcome.stdout, outcome.status) == (b"", 1)
    assert b"no such user" in outcome.stderr
