"""Ingesting local folders and git repositories, all of them on this machine."""

import os
import shlex
import socket

import pytest

from openlore.base.errors import Refusal
from openlore.sources.git import file_url
from openlore.sources.model import PRESETS, checked_url
from support.daemon import wait_until
from support.sources import Plain, Repository, files_of
from support.team import Team, write_tree
from support.workspace import Workplace, as_json, run_cli


@pytest.fixture
def repository(tmp_path):
    repository = Repository(tmp_path / "Some Docs.git")
    repository.commit({"README.md": "top\n", "content/a.md": "one\n", "content/run.sh": "x\n"})
    return repository


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    home = tmp_path_factory.mktemp("sources")
    write_tree(home, {"docs/api/a.md": "served\n", "secret.md": "outside\n"})
    env = {**os.environ, "XDG_CACHE_HOME": str(home / "cache")}
    with Plain(home, home / "docs", "--readonly=false", env=env) as plain:
        yield plain


def test_a_repository_is_served_indexed_updated_and_removed(plain, repository):
    said = plain.cli("ingest", "git-repo", repository.path, "--subdir", "content/")
    assert said.out.startswith("/sources/some-docs has 1 file (1 left out by the filters)")
    assert "objects: " in said.err
    assert plain.run("grep -r one /sources/some-docs").out == "/sources/some-docs/a.md:one\n"
    assert "read-only" in plain.run("echo x > /sources/some-docs/a.md").err
    assert plain.admin("sources", "update", "some-docs")[0]["changed"] is False
    for text in ("two", "pangolin"):
        commit = repository.commit({"content/a.md": f"{text}\n"})
        assert plain.admin("sources", "update", "some-docs")[0]["commit"] == commit
        assert plain.run("cat /sources/some-docs/a.md").out == f"{text}\n"
    assert "/sources/some-docs/a.md" in plain.run("search pangolin").out
    wait_until(lambda: is_indexed(plain, b"pangolin"), 90)
    repository.path.rename(repository.path.with_name("moved"))
    said = plain.cli("sources", "update", "some-docs")
    assert (said.status, "not appear to be a git repository" in said.err) == (1, True)
    assert plain.run("cat /sources/some-docs/a.md").out == "pangolin\n"
    copies = os.path.dirname(plain.admin("sources", "list")["sources"][-1]["rootPath"])
    assert len(next(os.walk(copies))[1]) == 2
    plain.admin("sources", "remove", "some-docs")
    assert (plain.run("ls /sources/some-docs").status, os.path.exists(copies)) == (2, False)


def is_indexed(plain, text):
    try:
        return any(
            text in pack.read_bytes() for pack in plain.home.glob("cache/**/*") if pack.is_file()
        )
    except FileNotFoundError:
        return False


def test_a_local_folder_is_served_where_it_lies(plain, tmp_path):
    write_tree(tmp_path, {"a.md": "before\n", ".env": "hidden\n"})
    plain.admin("ingest", "local-folder", tmp_path, "--name", "live")
    write_tree(tmp_path, {"a.md": "after\n"})
    assert plain.run("rg -uuu . /sources/live").out == "/sources/live/a.md:after\n"
    plain.admin("sources", "remove", "live")
    assert (tmp_path / "a.md").exists()


def test_a_source_inside_the_served_folder_hides_nothing(plain):
    plain.admin("ingest", "local-folder", "docs/api")
    assert plain.run("cat /docs/api/a.md /sources/api/a.md").out == "served\nserved\n"


def test_a_repository_reaches_nothing_outside_itself(plain, repository, tmp_path, monkeypatch):
    (repository.path / "up.md").symlink_to("../../catalogue.json")
    (repository.path / "out.md").symlink_to(plain.home / "secret.md")
    repository.commit({".gitattributes": "* filter=mark\n"})
    settings = tmp_path / "gitconfig"
    settings.write_text(f'[filter "mark"]\nsmudge = touch {shlex.quote(str(tmp_path))}/ran\n')
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(settings))
    plain.admin("ingest", "git-repo", repository.path, "--name", "links")
    assert plain.run("cd /sources/links; cat README.md up.md out.md").out == "top\n"
    assert not (tmp_path / "ran").exists()


def test_a_damaged_list_leaves_the_last_good_one_served(plain):
    plain.admin("ingest", "local-folder", "docs", "--name", "again")
    assert plain.run("ls /sources/again").out == "api\n"
    catalogue = plain.home / ".openlore/sources/catalogue.json"
    whole = catalogue.read_text()
    catalogue.write_text(whole.replace('"again"', '"../up"'))
    assert plain.run("ls /sources/again").out == "api\n"
    assert "is damaged" in plain.cli("sources", "remove", "again").err
    catalogue.write_text(whole)


def test_a_ref_is_a_branch_a_tag_or_a_commit(repository, tmp_path):
    first = repository.git("rev-parse", "HEAD")
    repository.git("tag", "-a", "v1", "-m", "One")
    repository.git("branch", "release/1")
    repository.commit({"README.md": "later\n"})
    for name, ref in enumerate(("v1", "release/1", first)):
        words = ("ingest", "git-repo", repository.path.as_uri(), "--ref", ref, "--name", name)
        assert as_json(run_cli(tmp_path, *words, "--json"))["commit"] == first
    assert "updated from" in run_cli(tmp_path, "sources", "update", "0", "--ref", "main").out
    assert run_cli(tmp_path, "sources", "update").out.count("up to date") == 3


def test_a_preset_is_listed_as_the_default(repository, tmp_path, monkeypatch):
    url = PRESETS["github"][0]
    repository.stand_in_for(url, monkeypatch)
    repository.commit({"data/reusables/r.md": "shared\n", "data/tables/t.yml": "large\n"})
    assert run_cli(tmp_path, "ingest", "local-folder", repository.path).status == 0
    assert run_cli(tmp_path, "ingest", "github", "--default").status == 0
    listed = as_json(run_cli(tmp_path, "sources", "list", "--json"))
    assert (listed["version"], listed["defaultSourceName"]) == (1, "github")
    local, preset = listed["sources"]
    assert (local["managed"], local["rootPath"]) == (False, str(repository.path))
    assert (preset["managed"], preset["repoUrl"], preset["subdir"]) == (True, url, "content")
    assert sorted(files_of(preset)) == ["a.md", "data/reusables/r.md", "run.sh"]
    assert "--replace" in run_cli(tmp_path, "ingest", "github", "--name", "some-docs").err
    assert run_cli(tmp_path, "sources", "remove", "github").status == 0
    assert "default" in run_cli(tmp_path, "sources", "list").out
    assert not (tmp_path / ".openlore/openlore.db").exists()


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["git-repo", "--name=a", "--", "--upload-pack=touch {mark}"], "not the URL"),
        (["git-repo", "ext::touch {mark}"], "would run a program"),
        (["git-repo", "{repo};touch {mark}"], "not appear to be a git repository"),
        (["git-repo", "$(touch {mark})"], "not appear to be a git repository"),
        (["git-repo", "{repo}", "--ref=--upload-pack=touch {mark}"], "not the name of a branch"),
        (["git-repo", "{repo}", "--ref=main:refs/heads/x"], "not the name of a branch"),
        (["git-repo", "{repo}", "--ref=absent"], "couldn't find remote ref absent"),
        (["git-repo", "{repo}", "--subdir=../.."], "not a folder inside"),
        (["git-repo", "{repo}", "--subdir=--output={mark}"], "has no folder"),
        (["git-repo", "{repo}", "--subdir=README.md"], "has no folder"),
        (["git-repo", "{repo}", "--name=../a"], "cannot name a source"),
        (["local-folder", "absent"], "no such folder"),
        (["local-folder", ".openlore"], "private to the server"),
        (["local-folder", "{repo}", "--tenant=absent"], "there is no tenant"),
    ],
)
def test_bad_input_runs_nothing_and_leaves_nothing(repository, tmp_path, words, cause):
    (tmp_path / ".openlore").mkdir()
    words = [word.format(mark=tmp_path / "mark", repo=repository.path) for word in words]
    said = run_cli(tmp_path, "ingest", *words)
    assert (said.status, cause in said.err) == (1, True), said
    assert [*tmp_path.glob("mark*"), *tmp_path.glob(".openlore/sources/*")] == []


@pytest.mark.parametrize(
    "url",
    [
        *("ssh://-oOption/a", "ssh://%2doOption/a", "ssh://-u@host.invalid/a", "host.invalid:-a"),
        *("ssh://`a`/b", "a$(b)@host.invalid:c", "u@-host:a", "helper://a", "fd::3", "a\nb", ""),
    ],
)
def test_a_url_that_is_more_than_an_address_is_refused(url):
    with pytest.raises(Refusal):
        checked_url(url)


@pytest.mark.parametrize(
    "url", ["git@host.invalid:a/b.git", "ssh://git@[::1]:22/a", "https://u:p%40@host.invalid/a"]
)
def test_the_usual_urls_pass(url):
    assert checked_url(url) == url


def test_a_password_in_a_url_is_never_printed(repository, tmp_path, monkeypatch):
    url = "https://user:hunter2@host.invalid/a"
    repository.stand_in_for(url, monkeypatch)
    for words in (
        ("ingest", "git-repo", url),
        ("sources", "list"),
        ("sources", "update", "--json"),
    ):
        said = run_cli(tmp_path, *words)
        assert (said.status, "***@host" in said.text, "hunter2" in said.text) == (0, True, False)


def test_a_source_is_no_way_round_lore_json(tmp_path):
    paths = {"open": "/docs/open", "all": "/sources", "hr": "/sources/extra/hr"}
    policy = {
        "docsets": {name: {"paths": [path]} for name, path in paths.items()},
        "identities": {"ada": {"docsets": {"all": "rw"}}, "bob": {}},
    }
    write_tree(tmp_path, {"docs/shut/a.md": "a\n", "extra/a.md": "a\n", "extra/hr/pay.md": "9\n"})
    for folder in ("docs/shut", "extra"):
        assert run_cli(tmp_path, "ingest", "local-folder", folder).status == 0
    with Team(tmp_path, {"open/a.md": "a\n"}, policy) as team:
        assert team.ok("ada", "find /sources -type f") == "/sources/extra/a.md\n"
        assert team.over_api("ada", "echo b >> /sources/extra/a.md").status != 0
        assert "the source shut is not served" in team.log
        for who in (None, "bob"):
            assert team.over_api(who, "ls /sources").status != 0
            assert team.ok(who, "lore sources") == "There are no sources.\n"
        assert str(tmp_path) not in team.ok("ada", "lore sources --json")
        assert run_cli(tmp_path, "sources", "update", "extra", "--public").status == 0
        assert team.ok(None, "find /sources -type f") == "/sources/extra/a.md\n"


def test_an_update_that_loses_most_files_needs_force(repository, tmp_path):
    root = as_json(run_cli(tmp_path, "ingest", "git-repo", repository.path, "--json"))["rootPath"]
    repository.git("rm", "-r", "content")
    repository.commit({})
    said = run_cli(tmp_path, "sources", "update")
    assert (said.status, "only 1 files, of 3 before" in said.err) == (1, True)
    (listed,) = as_json(run_cli(tmp_path, "sources", "list", "--json"))["sources"]
    assert (listed["rootPath"], "only 1 files" in listed["error"]) == (root, True)
    (forced,) = as_json(run_cli(tmp_path, "sources", "update", "--force", "--json"))
    assert (files_of(forced), forced["error"]) == ({"README.md": "top\n"}, None)


def test_a_fetch_that_hangs_ends_at_the_limit(tmp_path):
    (tmp_path / "openlore.yml").write_text("limits: {source_time: 0.5s}")
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"git://127.0.0.1:{silent.getsockname()[1]}/docs"
        said = run_cli(tmp_path, "ingest", "git-repo", url)
    assert (said.status, "did not finish" in said.err) == (1, True), said


@pytest.mark.parametrize(
    ("repository_url", "page"),
    [
        ("git@github.com:acme/api.git", "https://github.com/acme/api/blob/c0ffee/a%20b.md"),
        ("https://u:p@gitlab.com/a/b/c", "https://gitlab.com/a/b/c/-/blob/c0ffee/a%20b.md"),
        ("https://git.example.org/acme/api.git", None),
    ],
)
def test_a_file_of_a_known_forge_has_a_web_page(repository_url, page):
    assert file_url(repository_url, "c0ffee", "a b.md") == page


def test_nodes_that_share_a_database_serve_the_same_commit(postgres, repository, tmp_path):
    url = postgres.new_database()
    other = Workplace(tmp_path / "other", database=url)
    with Workplace(tmp_path / "node", database=url) as node:
        other.admin(f"ingest git-repo '{repository.path}' --name shared --public")
        wait_until(lambda: node.over_api(None, "cat /sources/shared/README.md").out == "top\n")
        repository.commit({"README.md": "later\n"})
        other.admin("sources update")
        wait_until(lambda: node.over_api(None, "cat /sources/shared/README.md").out == "later\n")
        other.admin("sources remove shared")
        wait_until(lambda: node.over_api(None, "ls /sources/shared").status)
        wait_until(lambda: not list(node.home.glob(".openlore/sources/*/*")))
