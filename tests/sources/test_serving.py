"""Sources in a running server: declared ones, the schedule, provenance, and a URL as the folder."""

import json
import os

from support.daemon import Daemon, wait_until
from support.sources import Plain, Repository, over_stdio
from support.team import write_tree
from support.workspace import as_json, run_cli

PAGES = {
    "index.html": '<h1>Home</h1><a href="guide/keys.html">Keys</a> <a href="b.html">B</a>',
    "guide/keys.html": "<h1>Keys</h1><p>Rotate the signing key monthly.</p>",
    "b.html": "<h1>B</h1>",
}


def test_declared_sources_are_fetched_kept_current_and_cited(site, tmp_path):
    write_tree(site.folder, PAGES)
    repository = Repository(tmp_path / "api")
    repository.commit({"a.md": "one\n"})
    repository.git("tag", "v1")
    config = f"""
    sources:
      - {{web: "{site.url}/", name: manual, refresh: 1s}}
      - {{git: "{repository.path}", refresh: 1s}}
      - {{git: "{repository.path}", name: pinned, ref: v1, refresh: 1s}}
    """
    with Plain(tmp_path / "home", None, config=config) as server:
        wait_until(lambda: server.run("ls /sources").out == "api\nmanual\npinned\n")
        path, url = "/sources/manual/guide/keys.md", f"{site.url}/guide/keys.html"
        origin = json.loads(server.run(f"lore sources --json {path}").out)
        assert (origin["url"], origin["version"], origin["fetched"][-1]) == (url, None, "Z")
        assert url in server.run("search --json 'signing key'").out.splitlines()[0]

        commit = repository.commit({"a.md": "two\n"})
        repository.git("tag", "-f", "v1")
        wait_until(lambda: server.run("cat /sources/api/a.md").out == "two\n")
        assert commit in server.run("lore sources").out
        assert server.run("cat /sources/pinned/a.md").out == "one\n"

        site.answers["*"] = (403, {}, b"")
        wait_until(lambda: server.metric('source_failing{source="manual",tenant="default"}'))
        assert "HTTP 403" in server.run("lore sources").out
        assert "monthly" in server.run(f"cat {path}").out
        assert "declared in openlore.yml" in server.cli("sources", "remove", "manual").err
    (server.home / "openlore.yml").write_text(f'sources: [{{git: "{repository.path}"}}]')
    assert over_stdio(server.home, "ls /sources") == "api\n"


def test_a_bad_declaration_stops_check(tmp_path):
    for entry, cause in {
        "{web: docs.example.org}": "use https://HOST/PATH",
        "{web: 'https://a.example', git: b}": "exactly one of",
        "{package: django}": "pypi:NAME==VERSION",
        "{git: /a/docs}, {git: /b/docs}": "two are named 'docs'",
    }.items():
        (tmp_path / "openlore.yml").write_text(f"sources: [{entry}]")
        said = run_cli(tmp_path, "check")
        assert (said.status, cause in said.err) == (1, True), said


def test_a_url_is_served_from_the_cache(site, tmp_path):
    write_tree(site.folder, PAGES)
    env = {**os.environ, "XDG_CACHE_HOME": str(tmp_path / ".cache")}
    with Daemon(tmp_path / "home", None, site.url, env=env) as server:
        assert server.ssh("grep -rl monthly /docs").stdout == b"/docs/guide/keys.md\n"
        assert f"{site.url}/b.html" in server.ssh("lore sources b.md").stdout.decode()
    site.requests.clear()
    assert over_stdio(server.home, "ls", site.url, env=env) == "b.md\nguide\nindex.md\n"
    assert (site.requests, (server.home / ".openlore").exists()) == ([], False)
    repository = Repository(tmp_path / "api")
    repository.commit({"a.md": "one\n"})
    assert over_stdio(server.home, "cat a.md", repository.path.as_uri(), env=env) == "one\n"


def test_stdio_serves_what_was_ingested_in_its_directory(tmp_path):
    write_tree(tmp_path, {"handbook/h.md": "hello\n"})
    as_json(run_cli(tmp_path, "ingest", "local-folder", "handbook", "--json"))
    assert over_stdio(tmp_path, "cat /sources/handbook/h.md") == "hello\n"
