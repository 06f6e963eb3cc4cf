import json
import stat
import struct
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st
from twisted.conch.interfaces import ISFTPFile, ISFTPServer
from twisted.conch.ssh import filetransfer as wire
from twisted.conch.ssh.common import NS, getNS
from zope.interface.verify import verifyClass

from openlore.access.audit import read_audit
from openlore.ssh.avatars.sftp import SFTPAvatar
from openlore.ssh.sftp.downloads import Download
from openlore.ssh.sftp.protocol import MAX_PACKET_BYTES
from openlore.ssh.sftp.uploads import Upload
from support.daemon import Daemon, wait_until
from support.sshfs import mounted
from support.team import Team


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


def test_listing_returns_and_shows_only_the_view(daemon):
    result = daemon.sftp("ls -1")
    assert result.returncode == 0
    assert result.stdout.split()[3:] == b"a.md big.txt empty.md guides shortcut".split()


def test_a_long_listing_has_modes_and_sizes(daemon):
    lines = daemon.sftp("cd guides\nls -l").stdout.decode().splitlines()
    entries = {line.split()[-1]: line.split()[:5] for line in lines}
    assert entries["intro.md"] == ["-r--r--r--", "1", "lore", "lore", "6"]
    assert entries["deep"][0] == "dr-xr-xr-x"


@pytest.mark.parametrize("name", ["a.md", "big.txt", "empty.md", "guides/deep/Łódź.md"])
def test_scp_copies_the_bytes_and_succeeds(daemon, served, tmp_path, name):
    result = daemon.scp("-p", f"127.0.0.1:/docs/{name}", tmp_path / "copy")
    assert (result.stderr, result.returncode) == (b"", 0)
    assert (tmp_path / "copy").read_bytes() == (served / name).read_bytes()
    assert (tmp_path / "copy").stat().st_mtime == int((served / name).stat().st_mtime)


def test_scp_copies_a_tree(daemon, served, tmp_path):
    result = daemon.scp("-r", "127.0.0.1:guides", tmp_path)
    assert (result.stderr, result.returncode) == (b"", 0)
    assert contents(tmp_path / "guides") == contents(served / "guides")


@pytest.mark.parametrize(
    "path", ["script.sh", "escape.md", "../outside.md", "/docs/../../etc/passwd", "żaden.md"]
)
def test_what_is_outside_the_view_does_not_exist(daemon, tmp_path, path):
    result = daemon.sftp(f"get {path} {tmp_path}/copy")
    assert result.returncode == 1
    assert b"not found" in result.stderr
    assert not (tmp_path / "copy").exists()


@pytest.mark.parametrize(
    "command",
    [
        "put daemon.log new.md",
        "put daemon.log /tmp/new.md",
        "rm a.md",
        "mkdir new",
        "rmdir guides",
        "rename a.md b.md",
        "chmod 777 a.md",
        "ln -s a.md b.md",
    ],
)
def test_every_change_is_denied(daemon, command):
    result = daemon.sftp(command)
    assert result.returncode == 1
    assert b"Permission denied" in result.stderr


def test_sshfs(daemon, served, tmp_path):
    with mounted(daemon, tmp_path):
        assert contents(tmp_path / "docs/guides") == contents(served / "guides")
        assert (tmp_path / "docs/big.txt").read_bytes() == (served / "big.txt").read_bytes()
        assert (tmp_path / "docs/shortcut/intro.md").read_text() == "hello\n"
        with pytest.raises(PermissionError):
            (tmp_path / "docs/new.md").write_text("x")


def test_the_operators_hooks_see_reads_and_can_forbid_them(tmp_path, served):
    hook = "echo $OPENLORE_READ_KIND $OPENLORE_PATH >> %s; test $OPENLORE_PATH != /docs/a.md"
    config = {"shellexec": {"pre_read": [{"cmd": hook % (tmp_path / "reads"), "debounce": 0}]}}
    with Daemon(tmp_path, served, config=json.dumps(config)) as daemon:
        daemon.sftp("-get guides/alias.md\n-get script.sh\nget guides/../guides/intro.md")
    assert (tmp_path / "intro.md").read_text() == "hello\n"
    assert not (tmp_path / "alias.md").exists()
    reads = (tmp_path / "reads").read_text().splitlines()
    assert "readfile /docs/guides/intro.md" in reads
    assert not any("script.sh" in read for read in reads)


def test_a_download_is_in_the_audit_log(tmp_path, served):
    with Daemon(tmp_path, served, "--readonly=false") as daemon:
        daemon.sftp("-get script.sh\nget a.md")
    entries = read_audit(tmp_path / ".openlore" / "audit")
    assert [(e["door"], e["read"]) for e in entries if "read" in e] == [("sftp", ["/docs/a.md"])]


def test_an_oversized_packet_ends_the_subsystem(daemon):
    result = daemon.ssh("sftp", flags=["-s"], input=struct.pack("!L", MAX_PACKET_BYTES + 1))
    assert result.returncode == 1
    assert b"limits.packet_size is 256 KiB" in result.stderr


class RawClient:
    """Sends single SFTP requests through the real ssh."""

    def __init__(self, daemon, **login):
        command = daemon.ssh_command("sftp", flags=["-s"], **login)
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)

    def ask(self, kind, data):
        self.process.stdin.write(NS(bytes([kind]) + b"1234" + data))
        self.process.stdin.flush()
        reply = self.process.stdout.read(int.from_bytes(self.process.stdout.read(4)))
        assert reply[1:5] == b"1234"
        return reply[0], reply[5:]

    def open(self, path):
        return self.ask(wire.FXP_OPEN, NS(path) + struct.pack("!2L", wire.FXF_READ, 0))[1]


@pytest.fixture(scope="module")
def raw(daemon):
    client = RawClient(daemon)
    with client.process:
        yield client
    assert client.process.returncode == 0


def test_a_read_is_cut_to_fit_a_packet(raw, served):
    request = raw.open("/docs/big.txt") + struct.pack("!QL", 7, 2**32 - 1)
    data = getNS(raw.ask(wire.FXP_READ, request)[1])[0]
    assert 32768 < len(data) < MAX_PACKET_BYTES
    assert (served / "big.txt").read_bytes()[7:].startswith(data)


def test_an_open_handle_ends_with_its_grant(tmp_path):
    def policy(docset):
        docsets = {name: {"paths": [f"/docs/{name}"]} for name in "ab"}
        return {"docsets": docsets, "identities": {"ada": {"docsets": {docset: "ro"}}}}

    with Team(tmp_path, {"a/a.md": "kiwi\n", "b/b.md": ""}, policy("a")) as team:
        client = RawClient(team, **team.login("ada"))
        with client.process:
            request = client.open("/docs/a/a.md") + struct.pack("!QL", 0, 9)
            assert client.ask(wire.FXP_READ, request) == (wire.FXP_DATA, NS("kiwi\n"))
            team.set_policy(policy("b"))
            wait_until(lambda: client.ask(wire.FXP_READ, request)[0] == wire.FXP_STATUS)


def test_a_link_to_a_directory_is_relative_and_names_no_host_path(raw):
    _, attributes = raw.ask(wire.FXP_LSTAT, NS("/docs/shortcut"))
    assert stat.S_ISLNK(struct.unpack("!LQ3L", attributes)[2])
    assert getNS(raw.ask(wire.FXP_READLINK, NS("/docs/shortcut"))[1][4:])[0] == b"guides"


_SERVER_WITH_SOURCES = """
import sys, openlore
from openlore.vfs.generated import GeneratedFile, GeneratedFolder
from openlore.vfs.streams import Reader

class Stream(Reader):
    pieces = None
    def _fill(self):
        self.pieces = self.pieces or iter([b"one ", b"two"])
        return next(self.pieces, b"")

class Streamed(GeneratedFile):
    def open(self, path):
        return Stream()

class Many(GeneratedFolder):
    def names(self):
        return [f"{number}.md" for number in range(250)]
    def generate(self, name):
        return b"", 0

flags = dict(each[2:].split("=") for each in sys.argv[1:])
sources = {"/stream.md": Streamed(lambda: b"one two", 0), "/many": Many(0)}
openlore.Server(".", port=int(flags["port"]), http_port=0, sources=sources).run()
"""


@pytest.fixture(scope="module")
def with_sources(tmp_path_factory):
    launcher = [sys.executable, "-c", _SERVER_WITH_SOURCES]
    with Daemon(tmp_path_factory.mktemp("sources"), None, launcher=launcher) as running:
        yield running


def test_a_source_that_cannot_seek_is_downloaded_whole(with_sources, tmp_path):
    assert with_sources.scp("127.0.0.1:/stream.md", tmp_path).returncode == 0
    assert (tmp_path / "stream.md").read_text() == "one two"


def test_a_large_directory_comes_in_several_replies(with_sources):
    client = RawClient(with_sources)
    with client.process:
        handle = client.ask(wire.FXP_OPENDIR, NS("/many"))[1]
        replies = [client.ask(wire.FXP_READDIR, handle) for _ in range(4)]
    assert [int.from_bytes(data[:4]) for _, data in replies] == [100, 100, 50, wire.FX_EOF]


def test_df_shows_a_reader_no_free_space(daemon):
    result = daemon.sftp("df /docs")
    size, used, free, _, share = result.stdout.split()[-5:]
    assert (result.returncode, used, free, share) == (0, size, b"0", b"100%")


def test_the_avatar_and_its_files_have_conchs_interfaces():
    verifyClass(ISFTPServer, SFTPAvatar)
    verifyClass(ISFTPFile, Download)
    verifyClass(ISFTPFile, Upload)


@given(
    st.integers(2, 21) | st.just(wire.FXP_EXTENDED),
    st.sampled_from(
        [b"", "file", "directory", NS("/docs/a.md"), NS(b"/docs/\xff\0"), NS("statvfs@openssh.com")]
    ),
    st.binary(max_size=16),
)
def test_every_request_gets_an_answer(raw, kind, start, rest):
    handles = {
        "file": raw.open("/docs/a.md"),
        "directory": raw.ask(wire.FXP_OPENDIR, NS("/docs"))[1],
    }
    assert (
        wire.FXP_STATUS
        <= raw.ask(kind, handles.get(start, start) + rest)[0]
        <= wire.FXP_EXTENDED_REPLY
    )
    for handle in handles.values():
        raw.ask(wire.FXP_CLOSE, handle)
