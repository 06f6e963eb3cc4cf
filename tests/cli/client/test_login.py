"""Logging in and out, with the real ssh."""

import json
import socket
import stat
import subprocess
import sys
import urllib.request
from pathlib import Path
from urllib.error import HTTPError

import pytest

from openlore.access.accounts import accounts
from openlore.access.credentials import logins
from openlore.access.principal import Principal
from support.daemon import make_key, public_key
from support.workspace import Laptop

OPENLORE = f"{sys.executable} -m openlore"
DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


@pytest.fixture(scope="module")
def token(place):
    return place.admin("token create --project docs-ssh")["token"]


@pytest.fixture
def silent():
    """An origin whose port we hold, and do not listen on."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}"


def log_in(laptop, token, *flags):
    return laptop.json("token", "login", "--token", token, *flags)


def test_a_token_gives_a_command_that_asks_nothing(laptop, token):
    idle = {"host": "docs-ssh", "server": "docs-ssh", "project": "default"}
    assert laptop.json("status") == {"active": False, **idle, "session": None}
    session = log_in(laptop, token)
    assert session.keys() >= {
        *("username", "project", "scopes", "fingerprint", "createdAt", "expiresAt"),
        *("server", "viewerOrigin", "identityFile", "sshCommand"),
    }
    key = laptop.state / "sessions/docs-ssh/docs-ssh/id_ed25519"
    assert session["sshCommand"].startswith(f"ssh -i {key} ")
    modes = [
        stat.S_IMODE(p.stat().st_mode) for p in (key, key.with_name("session.json"), key.parent)
    ]
    assert modes == [0o600, 0o600, 0o700]
    assert token not in key.with_name("session.json").read_text()
    said = laptop.shell(f"{session['sshCommand']} ls /projects")
    assert (said.out, said.err) == ("docs-ssh\n", "")
    assert laptop.json("status")["session"] == session
    assert laptop.json("status", "--project", "other")["active"] is False


def test_the_host_key_is_pinned(laptop, token, tmp_path):
    session = log_in(laptop, token)
    pins = Path(session["identityFile"]).with_name("known_hosts")
    pins.write_text(f"{pins.read_text().split()[0]} {public_key(make_key(tmp_path / 'other'))}\n")
    said = laptop.shell(f"{session['sshCommand']} true")
    assert (said.status, "Host key verification failed" in said.err) == (255, True)


@pytest.mark.parametrize("name", ["with space", "it's 100%d"])
def test_the_command_survives_an_odd_home(place, token, tmp_path, name):
    laptop = Laptop(tmp_path / name, place.url)
    assert laptop.shell(log_in(laptop, token)["sshCommand"] + " echo hi").text == "hi\n"


def test_logout_revokes_every_session_that_it_forgets(laptop, token, tmp_path):
    commands = []
    for number in range(2):
        session = log_in(laptop, token)
        folder, kept = Path(session["identityFile"]).parent, tmp_path / f"kept{number}"
        subprocess.run(["cp", "-pR", folder, kept], check=True)
        commands.append(session["sshCommand"].replace(str(folder), str(kept)))
    assert laptop.json("logout").items() >= {"removed": True, "revoked": True}.items()
    assert list(laptop.state.glob("sessions/*")) == []
    for command in commands:
        assert "the session is revoked" in laptop.shell(f"{command} ls").err
    assert laptop.json("logout")["removed"] is False


def test_named_agents_keep_their_own_sessions(laptop, token):
    sessions = {name: log_in(laptop, token, "--agent", name) for name in ("red", "blue")}
    laptop.json("logout", "--agent", "red")
    assert laptop.json("status", "--agent", "red")["active"] is False
    assert laptop.json("status", "--agent", "blue")["session"] == sessions["blue"]


@pytest.mark.parametrize("damage", ["", "[]", '{"expiresAt": "2000-01-01T00:00:00Z"}'])
def test_an_expired_or_damaged_session_is_not_active(laptop, token, damage):
    record = Path(log_in(laptop, token)["identityFile"]).with_name("session.json")
    if damage.startswith("{"):
        damage = json.dumps(json.loads(record.read_text()) | json.loads(damage))
    record.write_text(damage)
    assert laptop.json("status")["active"] is False
    log_in(laptop, token)
    assert laptop.json("status")["active"] is True


def test_a_failed_login_says_why_and_keeps_the_session(place, laptop, token, silent):
    session = log_in(laptop, token)
    revoked = place.admin("token create --project docs-ssh")
    place.admin(f"token revoke {revoked['id']}")
    for words, cause in (
        ([revoked["token"]], "the token is revoked"),
        (["two words"], "the token is not valid"),
        ([token, "--project", "default"], "for the project 'docs-ssh' alone"),
        ([token, "--viewer-origin", silent], "cannot reach"),
        ([token, "--viewer-origin", f"http://127.0.0.1:{place.port}"], "cannot reach"),
        ([token, "--host=-oOption"], "--host: expected"),
    ):
        said = laptop.cli("token", "login", "--token", *words)
        assert (said.status, said.out, cause in said.err) == (1, "", True), said
    assert laptop.json("status")["session"] == session


def approve(connection, request):
    owner = accounts.ensure_owner(connection)
    return logins.approve(connection, request, Principal(owner.id, owner.login, "browser:1"))


@pytest.mark.parametrize("verdict", [approve, logins.deny])
def test_a_browser_login_waits_for_its_own_answer(place, laptop, verdict):
    with laptop.start(f"exec {OPENLORE} login --no-open --json --agent red") as login:
        try:
            request = login.stderr.readline().strip().rpartition("/cli-login/")[2]
            callback = place.store(verdict, request)
            with pytest.raises(HTTPError, match="400"):
                DIRECT.open(callback.replace("state=", "state=x"))
            DIRECT.open(callback).close()
            out, err = login.communicate(timeout=60)
        finally:
            login.kill()
    if verdict is approve:
        session = json.loads(out)
        assert session["identityFile"] == str(laptop.state / "sessions/docs-ssh/@red/id_ed25519")
        assert laptop.shell(f"{session['sshCommand']} ls /projects").out == "default\ndocs-ssh\n"
    else:
        assert (login.returncode, out, "denied" in err) == (1, "", True)


def test_the_client_loads_nothing_heavy(laptop, token):
    line = f"{sys.executable} -X importtime -m openlore token login --token {token}"
    said = laptop.shell(line)
    loaded = {row.rpartition("|")[2].strip().partition(".")[0] for row in said.err.splitlines()}
    assert (said.status, "click" in loaded) == (0, True)
    assert not loaded & {"twisted", "sqlalchemy", "attrs", "ruamel", "rich"}
