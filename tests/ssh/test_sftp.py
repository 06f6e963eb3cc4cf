import json
import os
import stat
import struct
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st
from twisted.conch.ssh import filetransfer as wire
from twisted.conch.ssh.common import NS, getNS

from openlore.access.audit import read_audit
from openlore.base.config.settings import FileRules
from openlore.ssh.sftp import MAX_PACKET_BYTES, SftpServer
from openlore.vfs.spec import FolderMount
from openlore.vfs.tree import Tree
from support.daemon import Daemon, wait_until
from support.programs import require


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
    if not os.access("/dev/fuse", os.R_OK | os.W_OK):
        pytest.skip("this machine has no FUSE")
    ssh = " ".join([require("ssh"), *daemon.client_options()])
    command = [require("sshfs"), "-f", f"-ossh_command={ssh}", "127.0.0.1:/", tmp_path]
    with subprocess.Popen(command, stderr=subprocess.PIPE) as sshfs:
        try:
            wait_until(lambda: tmp_path.is_mount() or sshfs.poll() is not None)
            if sshfs.poll() is not None and b"not permitted" in (refusal := sshfs.stderr.read()):
                pytest.skip(f"this machine does not allow mounts: {refusal}")
            assert contents(tmp_path / "docs/guides") == contents(served / "guides")
            assert (tmp_path / "docs/big.txt").read_bytes() == (served / "big.txt").read_bytes()
            assert (tmp_path / "docs/shortcut/intro.md").read_text() == "hello\n"
            with pytest.raises(PermissionError):
                (tmp_path / "docs/new.md").write_text("x")
        finally:
            sshfs.terminate()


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


def serve(folder):
    server = SftpServer(lambda: None)
    server.tree = Tree([FolderMount("/docs", str(folder), FileRules()).open()])
    return server


def ask(server, kind, data):
    reply, rest = getNS(server.answer(bytes([kind]) + b"1234" + data))
    assert (reply[1:5], rest) == (b"1234", b"")
    return reply[0], reply[5:]


def open_file(server, path):
    return ask(server, wire.FXP_OPEN, NS(path) + struct.pack("!2L", wire.FXF_READ, 0))[1]


def test_a_read_is_cut_to_fit_a_packet(served):
    server = serve(served)
    request = open_file(server, "/docs/big.txt") + struct.pack("!QL", 7, 2**32 - 1)
    data = getNS(ask(server, wire.FXP_READ, request)[1])[0]
    assert 32768 < len(data) < MAX_PACKET_BYTES
    assert (served / "big.txt").read_bytes()[7:].startswith(data)


def test_an_open_handle_ends_with_its_grant(served):
    server = serve(served)
    request = open_file(server, "/docs/a.md") + struct.pack("!QL", 0, 9)
    assert ask(server, wire.FXP_READ, request) == (wire.FXP_DATA, NS("kiwi\n"))
    server.tree = Tree(())
    assert ask(server, wire.FXP_READ, request)[0] == wire.FXP_STATUS


def test_a_link_to_a_directory_is_relative_and_names_no_host_path(served):
    server = serve(served)
    _, attributes = ask(server, wire.FXP_LSTAT, NS("/docs/shortcut"))
    assert stat.S_ISLNK(struct.unpack("!LQ3L", attributes)[2])
    assert getNS(ask(server, wire.FXP_READLINK, NS("/docs/shortcut"))[1][4:])[0] == b"guides"


def test_a_large_directory_comes_in_several_replies(tmp_path):
    for number in range(250):
        (tmp_path / f"{number}.md").touch()
    server = serve(tmp_path)
    handle = ask(server, wire.FXP_OPENDIR, NS("/docs"))[1]
    replies = [ask(server, wire.FXP_READDIR, handle) for _ in range(4)]
    assert [int.from_bytes(data[:4]) for _, data in replies] == [100, 100, 50, wire.FX_EOF]


@given(
    st.integers(2, 21) | st.just(wire.FXP_EXTENDED),
    st.sampled_from([b"", NS("0"), NS("1"), NS("/docs/a.md"), NS(b"/docs/\xff\0")]),
    st.binary(max_size=16),
)
def test_every_request_gets_an_answer(served, kind, start, rest):
    server = serve(served)
    open_file(server, "/docs/a.md")
    ask(server, wire.FXP_OPENDIR, NS("/docs"))
    assert wire.FXP_STATUS <= ask(server, kind, start + rest)[0] <= wire.FXP_ATTRS
    server.close()
    assert server.open_handles == 0
