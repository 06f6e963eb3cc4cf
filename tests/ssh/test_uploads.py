"""Writing over SFTP with scp, sftp, rclone, paramiko, and vim on an sshfs mount."""

import itertools
import json
import os
import random
import subprocess
from contextlib import contextmanager

import paramiko
import pytest

from openlore.ssh.sftp.drafts import is_temporary
from support.daemon import wait_until
from support.programs import require
from support.sshfs import mounted
from support.team import Team

POLICY = {
    "docsets": {
        "team": {
            "paths": ["/docs/team"],
            "requires_approval": [{"path": "/docs/team/*/law.md", "capability": "approve"}],
        },
        "manual": {"paths": ["/docs/manual"]},
    },
    "identities": {name: {"docsets": {"team": "rw", "manual": "ro"}} for name in ("ada", "bob")},
}
CONFIG = """
limits: {file_size: 1MiB}
shellexec: {pre_commit: [{cmd: 'case $OPENLORE_PATH in */frozen.md) exit 1; esac'}]}
"""
_numbers = itertools.count()


@pytest.fixture(scope="module")
def team(tmp_path_factory):
    files = {"team/a.md": "", "manual/a.md": "fixed\n"}
    with Team(tmp_path_factory.mktemp("uploads"), files, POLICY, config=CONFIG) as running:
        yield running
    assert "Traceback" not in running.log


class Folder:
    """A new folder that holds `a.md`, with a local folder beside it. ada does the uploading."""

    def __init__(self, team, local):
        self.team, self.local = team, local
        self.path = f"/docs/team/t{next(_numbers)}"
        self.real = team.docs / self.path.removeprefix("/docs/")
        self.real.mkdir()
        (self.real / "a.md").write_text("one\ntwo\n")

    def contents(self):
        files = (path for path in self.real.rglob("*") if path.is_file())
        return {str(path.relative_to(self.real)): path.read_text() for path in files}

    def run(self, who, command):
        return self.team.ok(who, f"cd {self.path}; {command}")

    def changes(self):
        lines = self.run("ada", "lore history --json .").splitlines()
        entries = [json.loads(line) for line in reversed(lines)]
        return [
            (each["action"], each["path"].removeprefix(f"{self.path}/"))
            for each in entries
            if each["action"] != "outside"
        ]

    def scp(self, name, text, *flags):
        (self.local / name).write_text(text)
        remote = f"127.0.0.1:{self.path}/"
        return self.team.scp(*flags, self.local / name, remote, **self.team.login("ada"))

    def sftp(self, script):
        return self.team.sftp(
            f"lcd {self.local}\ncd {self.path}\n{script}", **self.team.login("ada")
        )

    def rclone(self, *words):
        port, key = self.team.port, self.team.keys["ada"]
        remote = f":sftp,host=127.0.0.1,port={port},user=agent,key_file='{key}':"
        words = [str(word).replace("REMOTE", remote + self.path) for word in words]
        command = [require("rclone"), "--config=", "--retries=1", *words]
        return subprocess.run(command, capture_output=True, text=True, timeout=120)

    @contextmanager
    def client(self):
        with paramiko.Transport(("127.0.0.1", self.team.port)) as transport:
            key = paramiko.Ed25519Key(filename=str(self.team.keys["ada"]))
            transport.connect(username="agent", pkey=key)
            client = transport.open_sftp_client()
            client.chdir(self.path)
            yield client


@pytest.fixture
def here(team, tmp_path):
    return Folder(team, tmp_path)


@pytest.fixture(scope="module")
def mount(team, tmp_path_factory):
    with mounted(team, tmp_path_factory.mktemp("mount"), **team.login("ada")) as folder:
        yield folder


@pytest.mark.parametrize("text", ["", "x\n", "one\ntwo\nand more\n", "zażółć\n" * 80_000], ids=len)
def test_scp_replaces_a_file_in_one_change(here, text):
    done = here.scp("a.md", text, "-p")
    assert (done.stderr, done.returncode) == (b"", 0)
    assert here.contents() == {"a.md": text}
    assert here.changes() == [("write", "a.md")]


def test_a_picture_arrives_intact(here):
    picture = random.Random(1).randbytes(900_000)
    (here.local / "p.png").write_bytes(picture)
    assert here.sftp("put p.png").returncode == 0
    assert (here.real / "p.png").read_bytes() == picture


def test_sftp_puts_renames_and_removes(here):
    (here.local / "tree/deep").mkdir(parents=True)
    (here.local / "tree/deep/b.md").write_text("b\n")
    (here.local / "longer.md").write_text("one\ntwo\nthree\n")
    script = "put -r tree\nrename tree moved\nreput longer.md a.md\n"
    script += "mkdir e\nrmdir e\nput longer.md\nrm longer.md"
    done = here.sftp(script)
    assert (done.stderr, done.returncode) == (b"", 0)
    assert here.contents() == {"a.md": "one\ntwo\nthree\n", "moved/deep/b.md": "b\n"}


@pytest.mark.parametrize(
    ("name", "size", "reason"),
    [
        ("run.sh", 1, b"run.sh"),
        ("big.md", 2 << 20, b"limits.file_size"),
        ("frozen.md", 1, b"pre_commit"),
        ("a.md", 2 << 20, b"limits.file_size"),
        ("notes.tmp", 1, b"not stored: it has the name of a temporary file"),
    ],
)
def test_a_refused_upload_is_an_error_and_leaves_nothing(here, name, size, reason):
    done = here.scp(name, "x" * size)
    assert done.returncode != 0
    assert reason in done.stderr
    assert here.contents() == {"a.md": "one\ntwo\n"}


@pytest.mark.parametrize(
    "target", ["/docs/manual/a.md", "/docs/manual/a.md~", "/tmp/a.md", "/a.md", "no/a.md"]
)
def test_nothing_is_written_outside_the_grant(here, target):
    (here.local / "a.md").write_text("x")
    assert here.sftp(f"put a.md {target}").returncode == 1
    assert (here.team.docs / "manual/a.md").read_text() == "fixed\n"
    assert here.changes() == []


def test_an_upload_that_needs_approval_is_held(here):
    done = here.scp("law.md", "new\n")
    assert b"pending approval" in done.stderr
    assert "law.md" not in here.contents()


def test_an_upload_appears_only_when_it_is_closed(here):
    with here.client() as client:
        with client.open("new.md", "w", bufsize=0) as file:
            file.write("half")
            assert client.stat("new.md").st_size == 4
            with client.open("new.md") as reader:
                assert reader.read() == b"half"
            assert here.run("ada", "ls") == "a.md\n"
        dropped = client.open("a.md", "w", bufsize=0)
        dropped.write("lost")
        client.get_channel().get_transport().close()
    wait_until(lambda: not here.team.metric('sessions{door="sftp"}'))
    assert here.contents() == {"a.md": "one\ntwo\n", "new.md": "half"}


def test_an_open_upload_follows_its_directory(here):
    with here.client() as client:
        client.mkdir("old")
        with client.open("old/b.md", "w") as file:
            file.write("b")
            client.rename("old", "new")
    assert here.contents() == {"a.md": "one\ntwo\n", "new/b.md": "b"}


def test_a_download_is_a_base(here):
    here.run("bob", "cat a.md; echo bob > a.md")
    assert here.scp("a.md", "unseen\n").returncode == 1
    assert here.sftp("get a.md").returncode == 0
    here.run("bob", "echo more >> a.md")
    assert here.team.over_ssh("ada", f"write {here.path}/a.md", b"bob\nada\n").status == 1
    assert b"+more" in here.scp("a.md", "bob\nada\n").stderr
    assert here.sftp("get a.md").returncode == 0
    assert here.scp("a.md", "bob\nmore\nada\n").returncode == 0


def test_a_part_of_a_download_does_not_renew_a_base(here):
    here.sftp("get a.md")
    here.run("bob", "echo bob >> a.md")
    with here.client() as client, client.open("a.md", bufsize=0) as file:
        assert file.read(3) == b"one"
    assert here.scp("a.md", "ada\n").returncode == 1


def test_an_open_connection_keeps_its_own_base(here):
    with here.client() as client:
        client.open("a.md").read()
        assert here.team.over_ssh("ada", f"cd {here.path}; cat a.md; echo B > a.md").status == 0
        with pytest.raises(OSError, match="changed"):
            client.open("a.md", "w")
    assert here.contents() == {"a.md": "B\n"}


@pytest.mark.parametrize("removes_first", [False, True])
def test_a_save_by_temporary_file_is_one_version_with_its_conflict_check(here, removes_first):
    def save(text):
        with client.open("a.md.tmp", "w") as file:
            file.write(text)
        assert here.run("ada", "ls -A") == "a.md\n"
        if removes_first:
            client.remove("a.md")
        (client.rename if removes_first else client.posix_rename)("a.md.tmp", "a.md")

    with here.client() as client:
        client.open("a.md").read()
        save("ada\n")
        here.run("bob", "echo bob >> a.md")
        with pytest.raises(OSError, match="changed"):
            save("ada again\n")
    assert here.contents() == {"a.md": "ada\nbob\n"}
    assert here.changes() == [("write", "a.md"), ("append", "a.md")]


def test_uploads_and_their_bases_on_postgresql(tmp_path, postgres):
    files = {"team/a.md": "one\n", "manual/a.md": ""}
    with Team(tmp_path, files, POLICY, database=postgres.new_database()) as team:
        (tmp_path / "new.md").write_text("ada\n")
        save = "put new.md /docs/team/a.md.tmp\nrename /docs/team/a.md.tmp /docs/team/a.md"
        assert team.sftp(f"get /docs/team/a.md\n{save}", **team.login("ada")).returncode == 0
        team.ok("bob", "echo bob >> /docs/team/a.md")
        assert team.sftp(save, **team.login("ada")).returncode == 1
        assert team.ok("bob", "cat /docs/team/a.md") == "ada\nbob\n"


def test_rclone_syncs_a_folder(here):
    files = {f"deep/{number}.md": f"{number}\n" for number in range(6)} | {"b.md": "b\n"}
    for name, text in files.items():
        (here.local / name).parent.mkdir(exist_ok=True)
        (here.local / name).write_text(text)
    done = here.rclone("sync", here.local, "REMOTE")
    assert done.returncode == 0, done.stderr
    (here.local / "b.md").write_text("changed\n")
    assert here.rclone("sync", here.local, "REMOTE").returncode == 0
    assert here.contents() == files | {"b.md": "changed\n"}
    assert [each for each in here.changes() if "b.md" in each[1]] == [("write", "b.md")] * 2
    assert json.loads(here.rclone("about", "--json", "REMOTE").stdout)["free"] > 0


def test_rclone_does_not_remove_the_file_that_it_failed_to_replace(here):
    (here.local / "a.md").write_text("x" * (2 << 20))
    assert here.rclone("copy", "--low-level-retries=1", here.local, "REMOTE").returncode != 0
    assert here.contents() == {"a.md": "one\ntwo\n"}


def vim(path, *commands):
    """With a swap file and a backup while writing, as by default."""
    setup = "set nocompatible backupskip= updatecount=1 noreadonly"
    arguments = itertools.chain(*(["-c", each] for each in (*commands, "qa!")))
    command = [
        require("vim"),
        "-u",
        "NONE",
        "-i",
        "NONE",
        "-es",
        "-V1",
        "--cmd",
        setup,
        *arguments,
        path,
    ]
    return subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=60)


@pytest.mark.parametrize("backup", ["auto", "yes", "no"])
def test_vim_saves_on_a_mount(here, mount, backup):
    folder = mount / here.path[1:]
    listings = f"!ls -A {folder} {here.real} > {here.local}/listed"
    done = vim(
        folder / "a.md",
        f"set backupcopy={backup}",
        "1s/one/1/",
        "preserve",
        listings,
        "w",
        "$s/two/2/",
        "w",
    )
    assert done.returncode == 0, done.stderr
    assert (here.local / "listed").read_text().count(".a.md.swp") == 1
    assert here.contents() == {"a.md": "1\n2\n"}
    assert here.changes() == [("write", "a.md")] * 2
    assert os.listdir(folder) == ["a.md"]


@pytest.mark.parametrize("backup", ["auto", "yes", "no"])
def test_vim_does_not_save_over_a_change_that_it_has_not_read(here, mount, backup):
    command = here.team.ssh_command(f"'echo bob >> {here.path}/a.md'", **here.team.login("bob"))
    rival = "!" + " ".join(command)
    done = vim(mount / here.path[1:] / "a.md", f"set backupcopy={backup}", "1s/one/1/", rival, "w!")
    assert here.contents() == {"a.md": "one\ntwo\nbob\n"}, done.stderr
    assert done.returncode != 0


def test_shell_tools_on_a_mount(here, mount):
    script = "echo 3 >> a.md; sed -i s/one/1/ a.md; mkdir d; "
    script += "cp a.md d/b.md; touch a.md c.md; mv d e; rm c.md; df ."
    done = subprocess.run(["bash", "-ec", script], cwd=mount / here.path[1:], capture_output=True)
    assert (done.stderr, done.returncode) == (b"", 0)
    assert int(done.stdout.split()[-3]) > 0
    wait_until(lambda: here.contents() == dict.fromkeys(["a.md", "e/b.md"], "1\ntwo\n3\n"))


@pytest.mark.parametrize(
    "name",
    [
        ".a.md.swp",
        ".a.md.swx",
        "a.md~",
        "4913",
        "#a.md#",
        "a.md.tmp.12.1700000",
        "a.md.1a2b3c4d.partial",
        "sedA1b2C3",
        "a.md___jb_tmp___",
        ".a.md.X7y8Z9",
    ],
)
def test_temporary_names(name):
    assert is_temporary(f"/docs/{name}")


@pytest.mark.parametrize(
    "name", ["a.md", "tmp.md", "a.tmp.md", "template.md", "part.1.txt", "4913.md", "~", "a.svg"]
)
def test_names_of_documents(name):
    assert not is_temporary(f"/docs/{name}")
