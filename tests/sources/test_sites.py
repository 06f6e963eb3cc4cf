"""Ingesting documentation sites, which the tests serve on loopback."""

import gzip
import os
import subprocess
import sys
import time

import pytest

from openlore.sources.web.links import link_targets, replace_targets
from openlore.sources.web.scope import Scope, normalised
from support.sites import Site
from support.sources import files_of
from support.team import write_tree
from support.workspace import as_json, run_cli

HTML = {"Content-Type": "text/html"}


def page(title, *links):
    anchors = "".join(f'<a href="{link}">{link}</a> ' for link in links)
    return f"<title>{title}</title><main><h1>{title}</h1><p>About {title}. {anchors}</p></main>"


def publish(site, files, age=60):
    write_tree(site.folder, files)
    for name in files:
        os.utime(site.folder / name, (time.time() - age,) * 2)


def sitemap(site, *paths, lastmod="", tag="url"):
    entries = (
        f"<{tag}><loc>{site.url}{x}</loc><lastmod>{lastmod}</lastmod></{tag}>" for x in paths
    )
    return f'<set xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{"".join(entries)}</set>'


@pytest.fixture
def ingest(tmp_path, site):
    """Ingests a path of the site. Gives the files, or with `ok=False` the error."""

    def run(path="/", *flags, ok=True, env=None):
        words = ("ingest", "web", site.url + path, "--name=site", "--json", *flags)
        said = run_cli(tmp_path, *words, env=env)
        run.warnings = said.err
        if ok:
            return files_of(as_json(said))
        assert said.status == 1, said
        return said.err

    return run


def listed(folder):
    (source,) = as_json(run_cli(folder, "sources", "list", "--json"))["sources"]
    return source


def test_a_built_mkdocs_site(site, ingest, tmp_path):
    write_tree(
        tmp_path / "project",
        {
            "mkdocs.yml": f"site_name: Quill\nsite_url: {site.url}/quill/\n",
            "docs/index.md": "# Quill\n\nRead [how to install](guide/install.md#from-source).\n",
            "docs/guide/index.md": "# Guide\n\nAll of the guide.\n",
            "docs/guide/install.md": "# Install\n\n## From source\n\n```sh\nmake all\n```\n"
            "[Home](../index.md)\n",
        },
    )
    build = [sys.executable, "-m", "mkdocs", "build", "-q", "-d", site.folder / "quill"]
    subprocess.run(build, cwd=tmp_path / "project", check=True)
    files = ingest("/quill")
    assert sorted(files) == ["guide/index.md", "guide/install.md", "index.md"]
    assert "[how to install](guide/install.md#from-source)" in files["index.md"]
    assert "```sh\nmake all\n```" in files["guide/install.md"]
    assert "[Home](../index.md)" in files["guide/install.md"]
    assert "Keyboard Shortcuts" not in files["index.md"]


def test_a_built_sphinx_site(site, ingest, tmp_path):
    write_tree(
        tmp_path / "project",
        {
            "conf.py": "project = 'Quill'\n",
            "index.rst": "Quill\n=====\n\n.. toctree::\n\n   ref/api\n\nCall :func:`connect`.\n",
            "ref/api.rst": "API\n===\n\n.. function:: connect(host)\n\n   Opens a socket.\n",
        },
    )
    build = [sys.executable, "-m", "sphinx", "-q", tmp_path / "project", site.folder]
    subprocess.run(build, check=True)
    files = ingest()
    assert sorted(files) == ["index.md", "ref/api.md"]
    assert "(ref/api.md#connect" in files["index.md"]
    assert "Opens a socket." in files["ref/api.md"]


def test_llms_txt_and_the_sites_own_markdown_come_first(site, ingest):
    alternate = '<link rel="alternate" type="text/markdown" href="/raw/c.md">'
    publish(
        site,
        {
            "llms.txt": "# Site\n\n- [A](/docs/a.md): first\n- [B](docs/b.html)\n- [Blog](/x.md)\n",
            "docs/index.html": page("Home", "a.html", "c.html"),
            "docs/a.md": "# A\n\n[b](b.html#top) [out](/x.md) `[code](b.html)`\n",
            "docs/a.html": page("HTML of A"),
            "docs/b.html.md": "# Own B\n",
            "docs/b.html": page("HTML of B"),
            "docs/c.html": alternate + page("HTML of C"),
            "raw/c.md": "# Own C\n",
        },
    )
    files = ingest("/docs/")
    assert files["a.md"] == f"# A\n\n[b](b.md#top) [out]({site.url}/x.md) `[code](b.html)`\n"
    assert (files["b.md"], files["c.md"]) == ("# Own B\n", "# Own C\n")
    assert "(a.md)" in files["index.md"]
    assert not {"/docs/a.html", "/docs/b.html", "/x.md"} & set(site.paths())
    site.requests.clear()
    assert ingest("/docs/") == files
    assert site.paths(200) == ["/llms.txt"]


def test_sitemaps_find_pages_that_nothing_links_to(site, ingest):
    publish(
        site,
        {
            "robots.txt": f"Sitemap: {site.url}/maps.xml\n",
            "maps.xml": sitemap(site, "/one.xml.gz", "/maps.xml", tag="sitemap"),
            "docs/caf\u00e9 menu.html": page("Orphan"),
            "blog/post.html": page("Post"),
        },
    )
    site.answers["/docs/"] = (404, {}, b"")
    pages = sitemap(site, "/docs/caf%C3%A9%20menu.html", "/blog/post.html")
    (site.folder / "one.xml.gz").write_bytes(gzip.compress(pages.encode()))
    assert list(ingest("/docs/")) == ["caf\u00e9 menu.md"]


def test_robots_txt_is_heeded(site, ingest):
    rules = "User-agent: *\nDisallow: /private/\n"
    publish(site, {"robots.txt": rules, "private/a.html": page("A")})
    publish(site, {"index.html": page("Home", "private/a.html", "moved")})
    site.answers["/moved"] = (302, {"Location": "/private/a.html"}, b"")
    assert list(ingest()) == ["index.md"]
    assert "robots.txt does not allow" in ingest("/private/", "--replace", ok=False)
    assert not [path for path in site.paths() if path.startswith("/private")]


def test_retry_after_holds_every_request(site, ingest):
    publish(site, {"index.html": page("Home", "a.html"), "a.html": page("A")})
    times = []

    def once(request):
        times.append(time.monotonic())
        return (429, {"Retry-After": 1}, b"") if len(times) == 1 else None

    site.answers["/a.html"] = once
    assert sorted(ingest()) == ["a.md", "index.md"]
    assert times[1] - times[0] >= 1
    site.answers["/a.html"] = (503, {"Retry-After": 86400}, b"")
    assert "asks us to wait for 86400 s" in ingest(ok=False)


def test_nothing_leaves_the_origin_and_the_header_is_not_stored(site, ingest, tmp_path):
    with Site(tmp_path / "other") as other:
        away = f"{other.url}/a.html"
        refresh = f'<meta http-equiv="refresh" content="0; url={away}">'
        alternate = f'<link rel="alternate" type="text/markdown" href="{away}">'
        publish(site, {"index.html": alternate + page("Home", away, "moved", "meta.html")})
        publish(site, {"meta.html": refresh, "llms.txt": f"[a]({away})"})
        publish(site, {"robots.txt": f"Sitemap: {away}"})
        for path in ("/moved", "/sitemap.xml"):
            site.answers[path] = (301, {"Location": away}, b"")
        assert "TOKEN" in ingest("/", "--header-env=Authorization=TOKEN", ok=False)
        files = ingest("/", "--header-env=Authorization=TOKEN", env={"TOKEN": "Bearer s3cret"})
        assert (list(files), f"({away})" in files["index.md"]) == (["index.md"], True)
        assert "another origin" in ingest("/moved", "--replace", ok=False)
        assert other.requests == []
    assert site.headers["/meta.html"]["Authorization"] == "Bearer s3cret"
    stored = (path for path in (tmp_path / ".openlore").rglob("*") if path.is_file())
    assert not [path for path in stored if b"s3cret" in path.read_bytes()]


def test_include_and_exclude(site, ingest):
    publish(site, {"d/index.html": page("Home", "guide/a.html", "api/", "guide/old/b.html")})
    publish(site, {f"d/{x}.html": page(x) for x in ("guide/a", "api/index", "guide/old/b")})
    assert list(ingest("/d/", "--include=guide/*", "--exclude=/d/guide/old")) == ["guide/a.md"]
    assert "/d/guide/old/b.html" not in site.paths()
    assert "no page is left" in ingest("/d/", "--include=absent", ok=False)


def test_odd_addresses_give_safe_and_distinct_files(site, ingest, tmp_path):
    paths = ["/d/..%2Fup", "/d/.hidden", "/d/a", "/d/a/", "/d/b.html", "/d/b/", "/d/x%00y"]
    publish(site, {"d/index.html": page("Home", *paths, "/d/%2e%2e/out", "a?sort=1", "m.pdf")})
    site.answers |= {path: (200, HTML, page(path.rstrip("/")).encode()) for path in paths}
    site.answers["/d/m.pdf"] = (200, {"Content-Type": "application/pdf"}, b"%PDF")
    assert sorted(ingest("/d/")) == [
        *("_._up.md", "_hidden.md", "a.md", "b-2.md", "b.md", "index.md", "m.pdf", "x_y.md")
    ]
    assert "/out" not in site.paths()


def test_a_site_that_needs_javascript_is_named(site, ingest):
    shell = "<body><noscript>Enable JavaScript to run this application, please.</noscript>"
    publish(site, {"index.html": shell + '<div id="root"></div><script src="a.js"></script>'})
    assert "needs JavaScript" in ingest(ok=False)


@pytest.mark.parametrize("limit", ["source_pages: 30", "source_size: 2KB", "source_time: 0.2s"])
def test_a_site_without_end_stops_at_a_limit(site, ingest, tmp_path, limit):
    (tmp_path / "openlore.yml").write_text(f"limits: {{{limit}}}")
    site.answers["*"] = lambda request: (200, HTML, page("Day", time.time_ns()).encode())
    assert f"limits.{limit.split(':')[0]}" in ingest(ok=False)
    assert run_cli(tmp_path, "sources", "list").out == "There are no sources.\n"


def test_a_crawl_that_was_cut_short_resumes(site, ingest, tmp_path):
    publish(site, {f"{n}.html": page(n, f"{n + 1}.html") for n in range(9)})
    (tmp_path / "openlore.yml").write_text("limits: {source_pages: 6}")
    ingest("/0.html", ok=False)
    (tmp_path / "openlore.yml").unlink()
    assert len(ingest("/0.html")) == 9
    assert site.paths().count("/3.html") == 1


def test_a_refresh_fetches_only_what_changed(site, ingest, tmp_path):
    names = [f"{n}.html" for n in range(4)]
    publish(site, {"index.html": page("Home", *names), **{name: page(name) for name in names}})
    ingest()
    first = listed(tmp_path)["rootPath"]
    site.requests.clear()
    assert run_cli(tmp_path, "sources", "update").out == "site: up to date\n"
    assert (site.paths(200), listed(tmp_path)["rootPath"]) == ([], first)
    publish(site, {"1.html": page("Changed", "new.html"), "new.html": page("New")}, age=30)
    (site.folder / "2.html").unlink()
    assert run_cli(tmp_path, "sources", "update").out == "site: updated\n"
    assert site.paths(200) == ["/1.html", "/new.html"]
    files = files_of(listed(tmp_path))
    assert sorted(files) == ["0.md", "1.md", "3.md", "index.md", "new.md"]
    assert "Changed" in files["1.md"]


def test_without_validators_the_sitemap_says_what_changed(site, ingest):
    site.answers["/a.html"] = (200, HTML, page("First").encode())
    publish(site, {"index.html": page("Home")})
    publish(site, {"sitemap.xml": sitemap(site, "/a.html", lastmod="2020-01-01")})
    ingest()
    site.answers["/a.html"] = (200, HTML, page("Second").encode())
    assert "First" in ingest()["a.md"]
    publish(site, {"sitemap.xml": sitemap(site, "/a.html", lastmod="2020-01-02")})
    assert "Second" in ingest()["a.md"]


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        ((403, {}, b""), "HTTP 403"),
        ((404, {}, b""), "only 1 files, of 5"),
        ((302, {"Location": "/login"}, b""), "only 2 files, of 5"),
    ],
)
def test_a_bad_refresh_leaves_the_old_copy_and_shows(site, ingest, tmp_path, answer, cause):
    names = [f"{n}.html" for n in range(4)]
    publish(site, {"index.html": page("Home", *names), **{name: page(name) for name in names}})
    before = ingest()
    site.answers |= {f"/{name}": answer for name in names}
    site.answers["/login"] = (200, HTML, page("Sign in").encode())
    assert run_cli(tmp_path, "sources", "update").status == 1
    assert files_of(listed(tmp_path)) == before
    assert cause in run_cli(tmp_path, "sources", "list").out
    site.answers.clear()
    assert run_cli(tmp_path, "sources", "update").status == 0
    assert (listed(tmp_path)["error"], files_of(listed(tmp_path))) == (None, before)


def test_one_bad_page_costs_only_itself(site, ingest):
    publish(site, {"index.html": page("Home", "a.html", "b.html"), "a.html": page("A")})
    site.answers["/b.html"] = (200, {**HTML, "Content-Encoding": "gzip"}, b"not gzip")
    assert sorted(ingest()) == ["a.md", "index.md"]
    assert f"not fetched: {site.url}/b.html" in ingest.warnings


def test_a_page_in_another_encoding(site, ingest):
    site.answers["/"] = (200, HTML, page("Le café coûte 5 €").encode("cp1252"))
    assert "Le café coûte 5 €" in ingest()["index.md"]


@pytest.mark.parametrize(
    ("start", "url", "is_inside"),
    [
        ("http://h/docs", "http://H:80/docs/a/../b#x", True),
        ("http://h/docs/intro.html", "http://h/docs/other.html", True),
        ("http://h/en/5.2", "http://h/en/5.2/a", True),
        ("http://h/docs", "http://h/docs-old/a", False),
        ("http://h/docs", "http://h:81/docs/a", False),
        ("http://h/docs", "https://h/docs/a", False),
        ("http://h/", "http://h@other/", False),
    ],
)
def test_scope(start, url, is_inside):
    assert Scope(start).may_visit(normalised(url)) == is_inside


def test_links_in_code_are_left_alone():
    text = "[a](1) ![b](<2 x> 't') `[c](no)`\n\n```\n[d](no)\n```\n[e]: 3\n[^f]: no\n[g](4(x))"
    assert link_targets(text) == ["1", "2 x", "3", "4(x)"]
    assert replace_targets(text, str.upper) == text.replace("2 x", "2 X").replace("(x)", "(X)")
