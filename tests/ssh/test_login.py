"""Keys, certificates and strangers. The policy file is read afresh, so one daemon serves all."""

import asyncio
import json
import os
import subprocess
from subprocess import PIPE

import asyncssh
import paramiko
import pytest
from twisted.conch.ssh.common import NS

from support.daemon import Daemon, make_key, public_key, wait_until
from support.programs import missing, require

ANONYMOUS = "lore"
REFUSED = None
BATCH = "BatchMode=yes"


class Site:
    def __init__(self, home, served):
        self.home = home
        for name in ("alice", "ca", "other-ca", "host", *(f"stranger{n}" for n in range(8))):
            make_key(home / name)
        make_key(home / "carol", "ecdsa")
        make_key(home / "dave", "rsa", "-b", "2048")
        make_key(home / "weak", "rsa", "-b", "1024")
        (home / "copy").write_bytes((home / "stranger0").read_bytes())
        (home / "copy").chmod(0o600)
        self.sign(home / "host", "-h", "-n", "127.0.0.1")
        self.write_policy()
        flags = ["--auth=lore.json", "--ca-keys=ca.pub", "--host-key=host"]
        self.daemon = Daemon(home, served, *flags, "--host-cert=host-cert.pub")

    def write_policy(self, **settings):
        identities = [
            {"name": name, "public_key": public_key(self.home / name), "docsets": {"all": "ro"}}
            for name in ("alice", "carol", "dave", "weak")
        ]
        identities.append({"name": "bob", "docsets": {"all": "ro"}})
        policy = {"docsets": {"all": {"paths": ["/docs"]}}, "default": {"all": "ro"}}
        draft = self.home / "draft.json"
        draft.write_text(json.dumps({**policy, "identities": identities, **settings}))
        draft.replace(self.home / "lore.json")

    def sign(self, key, *options, authority="ca"):
        command = [require("ssh-keygen"), "-q", "-s", self.home / authority, "-I", "test"]
        subprocess.run([*command, *options, f"{key}.pub"], check=True)
        return key

    def whoami(self, *keys, **how):
        result = self.daemon.ssh("whoami", keys=[self.home / key for key in keys], **how)
        if result.returncode == 255 and b"Permission denied" in result.stderr:
            return REFUSED
        assert (result.stderr, result.returncode) == (b"", 0)
        return result.stdout.decode().strip()

    def audit(self):
        lines = (self.home / ".openlore/audit/audit.jsonl").read_text().splitlines()
        return [json.loads(line) for line in lines]


@pytest.fixture(scope="module")
def running_site(tmp_path_factory, served):
    site = Site(tmp_path_factory.mktemp("site"), served)
    with site.daemon:
        site.whoami()
        yield site
    assert "Traceback" not in site.daemon.log


@pytest.fixture
def site(running_site):
    running_site.write_policy()
    return running_site


@pytest.mark.parametrize(
    ("keys", "name"),
    [
        ("alice", "alice"),
        ("carol", "carol"),
        ("dave", "dave"),
        ("stranger0 alice", "alice"),
        ("stranger0 copy alice", "alice"),
        (" ".join(f"stranger{n}" for n in range(8)) + " dave", "dave"),
        ("stranger0", ANONYMOUS),
        ("stranger0 stranger1 stranger2", ANONYMOUS),
        ("weak", ANONYMOUS),
    ],
)
def test_a_known_key_is_found_wherever_it_stands(site, client, keys, name):
    options = [BATCH, "LogLevel=INFO"]
    assert site.whoami(*keys.split(), client=client, options=options) == name


def test_the_user_name_grants_nothing(site):
    assert site.whoami("stranger0", user="alice") == ANONYMOUS
    assert site.whoami("carol", user="alice") == "carol"


def test_callers_without_a_key(site, client):
    assert site.whoami(client=client) == ANONYMOUS
    assert site.whoami(client=client, user="guest", options=[BATCH]) == ANONYMOUS
    assert b"log-in-as-guest" in site.daemon.ssh("true", client=client, options=[BATCH]).stderr


@pytest.mark.parametrize(
    ("keyless", "unknown", "without_key", "with_unknown_key"),
    [
        (True, "deny", ANONYMOUS, REFUSED),
        (False, "allow", REFUSED, ANONYMOUS),
        (False, "deny", REFUSED, REFUSED),
    ],
)
def test_the_policy_decides_about_strangers(site, keyless, unknown, without_key, with_unknown_key):
    site.write_policy(allow_keyless=keyless, unknown_identity=unknown)
    assert site.whoami() == site.whoami(user="guest") == without_key
    assert site.whoami("stranger0") == site.whoami("stranger0", options=[BATCH]) == with_unknown_key
    assert site.whoami("stranger0", "alice") == "alice"


def test_logins_and_refusals_are_audited(site):
    site.write_policy(unknown_identity="deny")
    site.whoami("alice", user="audited")
    site.whoami("stranger0", user="audited")

    def entries():
        found = [each for each in site.audit() if each["agent"] == "audited"]
        return len(found) == 3 and [(each["event"], each["identity"]) for each in found]

    assert wait_until(entries) == [
        ("login", "alice"),
        ("command", "alice"),
        ("denial", "anonymous"),
    ]


@pytest.mark.parametrize(
    ("options", "authority", "name"),
    [
        ("-n bob", "ca", "bob"),
        ("-n nobody,bob -V -5m:+5m", "ca", "bob"),
        ("-n bob -O source-address=192.0.2.0/24,127.0.0.1", "ca", "bob"),
        ("-n bob -O source-address=192.0.2.0/24", "ca", ANONYMOUS),
        ("-n bob -O force-command=ls", "ca", ANONYMOUS),
        ("-n bob -V -2h:-1h", "ca", ANONYMOUS),
        ("-n bob -V +1h:+2h", "ca", ANONYMOUS),
        ("-n bob -h", "ca", ANONYMOUS),
        ("-n nobody", "ca", ANONYMOUS),
        ("", "ca", ANONYMOUS),
        ("-n bob", "other-ca", ANONYMOUS),
        ("-n bob", "self", ANONYMOUS),
    ],
)
def test_certificates(site, tmp_path, options, authority, name):
    key = make_key(tmp_path / "key")
    site.sign(key, *options.split(), authority=key if authority == "self" else authority)
    assert site.whoami(key, user="bob", options=[BATCH]) == name


@pytest.mark.parametrize("kind", [["ecdsa"], ["rsa", "-b", "2048"]], ids=str)
def test_certificates_of_other_key_types(site, tmp_path, client, kind):
    key = site.sign(make_key(tmp_path / "key", *kind), "-n", "bob")
    assert site.whoami("stranger0", key, client=client, options=[BATCH]) == "bob"


def test_a_host_certificate_spares_the_first_use_prompt(site, tmp_path, client):
    known = tmp_path / "known_hosts"
    options = [f"UserKnownHostsFile={known}", "StrictHostKeyChecking=yes"]
    known.write_text(f"@cert-authority * {public_key(site.home / 'ca')}\n")
    assert site.whoami("alice", client=client, options=options) == "alice"
    known.write_text(f"@cert-authority * {public_key(site.home / 'other-ca')}\n")
    assert b"verification failed" in site.daemon.ssh("true", client=client, options=options).stderr


def paramiko_whoami(site, **login):
    with paramiko.SSHClient() as ssh:
        ssh.set_missing_host_key_policy(paramiko.AutoAddPolicy())
        ssh.connect(
            "127.0.0.1", site.daemon.port, "a", allow_agent=False, look_for_keys=False, **login
        )
        return ssh.exec_command("whoami")[1].read().decode().strip()


def test_paramiko(site):
    stranger, alice = str(site.home / "stranger0"), str(site.home / "alice")
    assert paramiko_whoami(site, key_filename=[stranger, alice]) == "alice"
    assert paramiko_whoami(site, key_filename=[stranger], password="") == ANONYMOUS
    assert paramiko_whoami(site, password="") == ANONYMOUS


def test_asyncssh(site):
    async def whoami(user, *keys):
        async with asyncssh.connect(
            "127.0.0.1",
            site.daemon.port,
            username=user,
            client_keys=[site.home / key for key in keys] or None,
            known_hosts=None,
            agent_path=None,
            config=None,
        ) as connection:
            return (await connection.run("whoami")).stdout.strip()

    assert asyncio.run(whoami("a", "stranger0", "dave")) == "dave"
    assert asyncio.run(whoami("guest")) == ANONYMOUS


def test_a_known_public_key_without_its_private_key_gives_nothing(site):
    key = paramiko.Ed25519Key(filename=str(site.home / "alice"))
    key.sign_ssh_data = paramiko.Ed25519Key(filename=str(site.home / "stranger0")).sign_ssh_data
    with pytest.raises(paramiko.AuthenticationException):
        paramiko_whoami(site, pkey=key)


def test_a_signature_from_another_connection_gives_nothing(site):
    key = paramiko.Ed25519Key(filename=str(site.home / "alice"))
    sign = key.sign_ssh_data
    key.sign_ssh_data = lambda data, algorithm: sign(NS(bytes(32)) + data[36:], algorithm)
    with pytest.raises(paramiko.AuthenticationException):
        paramiko_whoami(site, pkey=key)


def test_attempts_are_counted_across_service_requests(site):
    with paramiko.Transport(("127.0.0.1", site.daemon.port)) as transport:
        transport.start_client()
        for _ in range(100):
            with pytest.raises(paramiko.BadAuthenticationType):
                transport.auth_none("a")
        with pytest.raises(paramiko.SSHException):
            transport.auth_none("guest")
        assert not transport.is_authenticated()


def test_removing_an_identity_ends_its_connection(site):
    command = site.daemon.ssh_command(keys=[site.home / "alice"])
    with subprocess.Popen(command, stdin=PIPE, stdout=PIPE, stderr=PIPE, bufsize=0) as ssh:
        ssh.stdin.write(b"whoami\n")
        assert ssh.stdout.readline() == b"alice\n"
        site.write_policy(identities=[])
        assert ssh.wait(timeout=20) == 255
        assert b"the identity 'alice' no longer exists" in ssh.stderr.read()


@pytest.fixture
def agent_with(site, tmp_path):
    """Starts an ssh-agent that holds these keys in this order, and gives its socket."""
    socket = tmp_path / "agent"
    command = [require("ssh-agent"), "-D", "-a", socket]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as agent:

        def load(*keys):
            wait_until(socket.exists)
            environment = {**os.environ, "SSH_AUTH_SOCK": str(socket)}
            subprocess.run(["ssh-add", "-q", *keys], cwd=site.home, env=environment, check=True)
            return str(socket)

        yield load
        agent.terminate()


def last_login(site, user):
    logins = [each for each in site.audit() if (each["event"], each["agent"]) == ("login", user)]
    return logins[-1]["identity"]


@pytest.mark.parametrize(
    ("keys", "name"),
    [
        ("stranger0", "anonymous"),
        ("stranger0 stranger1", "anonymous"),
        ("stranger0 alice", "alice"),
    ],
)
def test_rclone(site, agent_with, keys, name):
    remote = f":sftp,host=127.0.0.1,port={site.daemon.port},user=rclone:/docs/a.md"
    environment = {**os.environ, "SSH_AUTH_SOCK": agent_with(*keys.split())}
    command = [require("rclone"), "--config=", "cat", remote]
    done = subprocess.run(command, env=environment, capture_output=True, timeout=120)
    assert done.stdout == b"kiwi\n", done.stderr
    assert last_login(site, "rclone") == name


_NODE_WHOAMI = """
const options = JSON.parse(process.argv[1]), client = new (require("ssh2").Client)();
client.on("ready", () => client.exec("whoami", (error, stream) => {
  stream.on("close", () => client.end()).pipe(process.stdout);
})).on("error", () => {}).connect({host: "127.0.0.1", username: "a", ...options});
"""


def test_nodes_ssh2(site, agent_with):
    if subprocess.run([require("node"), "-e", 'require("ssh2")'], capture_output=True).returncode:
        missing("node's ssh2 is not installed: set NODE_PATH to where it is")

    def whoami(**options):
        command = ["node", "-e", _NODE_WHOAMI, json.dumps({"port": site.daemon.port, **options})]
        return subprocess.run(command, capture_output=True, text=True, timeout=60).stdout.strip()

    stranger, alice = ((site.home / name).read_text() for name in ("stranger0", "alice"))
    assert whoami(privateKey=stranger) == ANONYMOUS
    assert whoami(privateKey=alice) == "alice"
    assert whoami(agent=agent_with("stranger0"), tryKeyboard=True) == ANONYMOUS
    assert whoami(agent=agent_with("stranger1", "alice")) == "alice"
    methods = [{"type": "publickey", "username": "a", "key": key} for key in (stranger, alice)]
    assert whoami(authHandler=methods) == "alice"
    site.write_policy(unknown_identity="deny")
    assert whoami(privateKey=stranger) == ""
