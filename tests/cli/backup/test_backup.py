import json
import re
import shutil
import subprocess
import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from openlore.base.config.loader import load_settings
from openlore.base.config.settings import Settings
from openlore.base.errors import ConfigError
from openlore.cli.backup.archive import encode_row, tables_of
from openlore.cli.backup.loading import load, open_archive
from openlore.cli.backup.saving import save
from openlore.db import journal, tokens
from openlore.db.database import Database, known_revisions, revision_of
from openlore.vfs.writing import Action
from support.change_path import Bench
from support.cluster import LISTING, POLICY
from support.daemon import OPENLORE, Daemon
from support.http import fetch
from support.team import Team, write_tree
from support.workspace import run_cli


def restored(first, home, archive, url):
    """A server that has nothing but the archive and its flags."""
    home.mkdir()
    flags = ["--docs=docs", *([f"--database={url}"] if url else [])]
    done = subprocess.run([*OPENLORE, "restore", archive, *flags], cwd=home, capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")
    (home / "openlore.yml").unlink(missing_ok=True)
    server = Team.__new__(Team)
    Daemon.__init__(server, home, None, *flags, "--auth=lore.json", "--readonly=false")
    server.keys, server.tokens = first.keys, first.tokens
    return server


def test_from_sqlite_to_postgresql_and_back(tmp_path, postgres):
    files = {"untouched.md": "u\n", "a.md": "one\n", "gone.md": "g\n"}
    everything = f"{LISTING}; lore history a.md; ls /requests"
    with Team(tmp_path / "first", files, POLICY) as first:
        first.ok("ada", r"echo two > a.md; printf '\0\377' > /notes/b.md; mkdir empty")
        first.ok("bob", "cat a.md; echo three > a.md; echo again > gone.md; echo x > edited.md")
        request = re.search("req_[0-9a-f]+", first.over_api("ada", "echo x > held.md").err)[0]
        (first.docs / "gone.md").unlink()
        write_tree(first.docs, {"edited.md": "by hand\n"})
        expected, host_key = first.ok("ada", everything), fetch(first, "/host-key").text
        assert first.cli("backup", tmp_path / "one.zip").status == 0
    assert (tmp_path / "one.zip").stat().st_mode & 0o077 == 0
    with restored(
        first, tmp_path / "second", tmp_path / "one.zip", url := postgres.new_database()
    ) as second:
        assert second.ok("ada", everything) == expected
        assert fetch(second, "/host-key").text == host_key
        assert "changed by bob" in second.over_api("ada", "echo stale > a.md").err
        second.ok("bob", f"approve {request}; lore restore a.md 1")
        expected = second.ok("ada", everything)
        assert second.cli("backup", "-o", tmp_path / "two.zip", f"--database={url}").status == 0
    with restored(first, tmp_path / "third", tmp_path / "two.zip", None) as third:
        assert third.ok("ada", everything) == expected
        assert third.ok("ada", "cat a.md held.md") == "one\nx\n"
        assert fetch(third, "/host-key").text == host_key


def test_flags_are_carried_over_and_what_is_left_out_is_named(tmp_path):
    old, new = tmp_path / "old", tmp_path / "new"
    files = {"a.md": "a\n", "run.py": "1\n", "d.drawio": "<x/>", "hr/pay.md": "9\n"}
    write_tree(old / "docs", files)
    policy = {"docsets": {"all": {"paths": ["/docs"]}}, "default": {"all": "ro"}}
    write_tree(
        old,
        {
            "policy.json": json.dumps(policy),
            "motd": "Hello",
            "openlore.yml": "# Ours\nmax_jobs: 2\n",
        },
    )
    flags = "--auth policy.json --readonly=false --allowed *.md,*.py --allow-keyless=false"
    with Daemon(old, "docs", *flags.split(), "--motd-file=motd"):
        said = run_cli(old, "backup", tmp_path / "l.zip")
    assert (said.status, re.findall(r"left out.*/(.*)", said.err)) == (0, ["d.drawio"])
    new.mkdir()
    said = run_cli(new, "restore", tmp_path / "l.zip", "--docs=docs")
    assert (said.status, "again: motd_file" in said.err) == (0, True), said
    settings = load_settings(new / "openlore.yml")
    assert (settings.allow_keyless, settings.readonly, settings.max_jobs) == (False, False, 2)
    assert (settings.files.allowed, settings.auth_file) == (("*.md", "*.py"), new / "lore.json")
    assert (new / "openlore.yml").read_text().startswith("# Ours")
    assert (new / "docs/run.py").exists()

    write_tree(tmp_path, {"third/openlore.yml": "max_jobs: 3\n"})
    said = run_cli(tmp_path / "third", "restore", tmp_path / "l.zip", "--docs=docs")
    assert "allow_keyless: false" in said.err
    assert (tmp_path / "third/openlore.yml").read_text() == "max_jobs: 3\n"


def settings_in(home, url=None):
    home.mkdir(exist_ok=True)
    paths = {"docs": "docs", "data_dir": "state", "host_key_path": "key", "config_file": "config"}
    return Settings(readonly=False, database=url, **{key: home / at for key, at in paths.items()})


def restore(archive, settings):
    warnings = []
    with open_archive(archive) as opened, closing(Database.connect(settings)) as database:
        load(*opened, settings, database, warnings.append)
    return warnings


@pytest.fixture
def archive(tmp_path):
    with closing(Bench(tmp_path / "old")) as bench:
        bench.apply(Action.WRITE, "a.md", b"backed up")
        save(settings_in(bench.home), bench.database, tmp_path / "backup.zip", pytest.fail)
    return tmp_path / "backup.zip"


def test_a_backup_taken_during_writes_shows_one_moment(tmp_path, new_database):
    url, over = new_database(), threading.Event()

    def count_up():
        for number in range(1, 10_000):
            for name in ("first.md", "second.md"):
                bench.apply(Action.WRITE, name, b"%d" % number)
            if over.is_set():
                return

    with closing(Bench(tmp_path, url)) as bench, ThreadPoolExecutor() as pool:
        for name in ("first.md", "second.md"):
            bench.apply(Action.WRITE, name, b"0")
        writing = pool.submit(count_up)
        try:
            for turn in range(4):
                save(
                    settings_in(tmp_path, url),
                    bench.database,
                    tmp_path / f"{turn}.zip",
                    pytest.fail,
                )
        finally:
            over.set()
        writing.result()
    for turn in range(4):
        settings = settings_in(tmp_path / str(turn))
        restore(tmp_path / f"{turn}.zip", settings)
        first, second = (int(path.read_text()) for path in sorted(settings.docs.iterdir()))
        assert first - second in (0, 1)
        with Database.open(settings).transaction() as connection:
            assert (
                len(journal.versions(connection, journal.FileId("docs", "first.md"))) == first + 1
            )


def test_restoring_overwrites_nothing(tmp_path, archive, new_database):
    settings = settings_in(tmp_path / "new", new_database())
    write_tree(settings.docs, {"a.md": "mine"})
    assert ["a.md differs" in each for each in restore(archive, settings)] == [True] * (
        not settings.database
    )
    assert (settings.docs / "a.md").read_text() == "mine"
    with pytest.raises(ConfigError, match="is not empty"):
        restore(archive, settings)


def rewrite(archive, change):
    with zipfile.ZipFile(archive) as source:
        members = change({name: source.read(name) for name in source.namelist()})
    with zipfile.ZipFile(archive, "w") as out:
        for name, data in members.items():
            out.writestr(name, data)


def with_manifest(members, **fields):
    return {**members, "manifest.json": json.dumps(json.loads(members["manifest.json"]) | fields)}


JOURNAL = "tables/journal.jsonl"


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda parts: {**parts, JOURNAL: b""}, "rows of journal are missing"),
        (
            lambda parts: {**parts, JOURNAL: parts[JOURNAL].replace(b"a.md", b"../a.md")},
            "names the file",
        ),
        (
            lambda parts: {
                name: data * (1 + ("contents/" in name)) for name, data in parts.items()
            },
            "damaged",
        ),
        (lambda parts: with_manifest(parts, revision="999"), "from a newer OpenLore"),
        (lambda parts: {"a.txt": b""}, "not a whole OpenLore backup"),
    ],
)
def test_a_damaged_archive_is_refused_and_leaves_no_trace(tmp_path, archive, change, cause):
    settings, whole = settings_in(tmp_path / "new"), shutil.copy(archive, tmp_path / "whole.zip")
    rewrite(archive, change)
    with pytest.raises(ConfigError, match=cause):
        restore(archive, settings)
    assert not settings.docs.exists()
    assert restore(whole, settings) == []


def test_a_truncated_archive_is_refused(tmp_path, archive):
    archive.write_bytes(archive.read_bytes()[:-30])
    with pytest.raises(ConfigError, match="not a whole OpenLore backup"):
        restore(archive, settings_in(tmp_path / "new"))


def test_an_archive_of_the_first_format_is_migrated(tmp_path, new_database):
    old = Database.open(Settings(data_dir=tmp_path), "001")
    with old.transaction(write=True) as connection:
        _, secret = tokens.create(connection, "identity:ada", "ada")

    def as_first_format(members):
        with old.transaction() as connection:
            rows = {
                table.name: connection.execute(table.select()).mappings().all()
                for table in tables_of(connection)
            }
        lines = {
            f"tables/{name}.jsonl": b"".join(map(encode_row, each)) for name, each in rows.items()
        }
        counts = {name: len(each) for name, each in rows.items()}
        return with_manifest(
            {"manifest.json": members["manifest.json"], **lines}, revision="001", rows=counts
        )

    with closing(Bench(tmp_path / "old")) as bench:
        save(settings_in(bench.home), bench.database, tmp_path / "backup.zip", pytest.fail)
    rewrite(tmp_path / "backup.zip", as_first_format)
    settings = settings_in(tmp_path / "new", new_database())
    restore(tmp_path / "backup.zip", settings)
    with Database.connect(settings).transaction() as connection:
        assert revision_of(connection) == known_revisions()[-1]
        assert tokens.by_secret(connection, secret).principal_name == "ada"
