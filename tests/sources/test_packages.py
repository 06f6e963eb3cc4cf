"""Ingesting packages from an index and a registry that the tests serve on loopback."""

import hashlib
import io
import json
import tarfile
import zipfile
from base64 import b64encode

import pytest

from openlore.sources.packages.fetching import tag_for
from openlore.sources.packages.locks import Unpinned, direct_dependencies
from openlore.sources.packages.spec import parse_package
from support.sites import Site
from support.sources import Repository, files_of
from support.team import write_tree
from support.workspace import as_json, run_cli


def tarball(top, files):
    """A value that is a `TarInfo` type and a target makes a link."""
    output = io.BytesIO()
    with tarfile.open(fileobj=output, mode="w:gz") as tar:
        for name, content in files.items():
            member = tarfile.TarInfo(f"{top}/{name}")
            if isinstance(content, tuple):
                member.type, member.linkname = content
                content = ""
            member.size = len(content.encode())
            tar.addfile(member, io.BytesIO(content.encode()))
    return output.getvalue()


class Registry:
    """Both a Python package index and an npm registry."""

    def __init__(self, site):
        self.site = site
        self._links, self._versions = {}, {}

    def add_python(self, name, filename, data, digest=None):
        self.site.answers[f"/files/{filename}"] = (200, {}, data)
        link = f'<a href="/files/{filename}#sha256={digest or hashlib.sha256(data).hexdigest()}">'
        self._links[name] = self._links.get(name, "") + link + "</a>"
        page = (200, {"Content-Type": "text/html"}, self._links[name].encode())
        self.site.answers[f"/simple/{name}/"] = page

    def add_sdist(self, name, version, files, digest=None):
        stem = f"{name.replace('-', '_')}-{version}"
        self.add_python(name, f"{stem}.tar.gz", tarball(stem, files), digest)

    def add_npm(self, name, version, files, hashed=None):
        data, path = tarball("package", files), f"/npm/{name}/-/{version}.tgz"
        integrity = f"sha512-{b64encode(hashlib.sha512(hashed or data).digest()).decode()}"
        versions = self._versions.setdefault(name, {})
        versions[version] = {"dist": {"tarball": self.site.url + path, "integrity": integrity}}
        document = json.dumps({"dist-tags": {"latest": version}, "versions": versions}).encode()
        self.site.answers[path] = (200, {}, data)
        self.site.answers[f"/npm/{name.replace('/', '%2f')}"] = (200, {}, document)


@pytest.fixture
def registry(site, monkeypatch):
    monkeypatch.setenv("PIP_INDEX_URL", f"{site.url}/simple")
    monkeypatch.setenv("npm_config_registry", f"{site.url}/npm/")
    return Registry(site)


def ingest(folder, release):
    return as_json(run_cli(folder, "ingest", "package", release, "--json"))


def test_the_docs_of_that_very_release(registry, tmp_path):
    for version in ("1.0", "1.10", "2.0rc1"):
        files = {"docs/a.rst": version, "README": "hello", "CHANGES.md": "log", "setup.py": "1/0"}
        registry.add_sdist("my-lib", version, {**files, "src/notes.md": "internal"})
    source = ingest(tmp_path, "pypi:My_Lib==1.0.0")
    assert (source["path"], source["version"]) == ("/sources/my-lib", "1.0")
    assert files_of(source) == {"docs/a.rst": "1.0", "README.txt": "hello", "CHANGES.md": "log"}
    assert files_of(ingest(tmp_path, "pypi:my-lib"))["docs/a.rst"] == "1.10"
    assert "no such release" in run_cli(tmp_path, "ingest", "package", "pypi:my-lib==3").err


def test_a_wheel_gives_its_description(registry, tmp_path):
    wheel = io.BytesIO()
    with zipfile.ZipFile(wheel, "w") as archive:
        metadata = "Name: w\nDescription-Content-Type: text/markdown\n\n# Grüße\n"
        archive.writestr("w-1.0.dist-info/METADATA", metadata)
    registry.add_python("w", "w-1.0-py3-none-any.whl", wheel.getvalue())
    assert files_of(ingest(tmp_path, "pypi:w==1.0")) == {"README.md": "# Grüße\n"}


def test_pips_config_file_the_json_api_and_credentials(site, tmp_path, monkeypatch):
    data = tarball("a-1", {"README.md": "a"})
    with Site(tmp_path / "files") as files:
        files.answers["/a-1.tar.gz"] = (200, {"Content-Encoding": "gzip"}, data)
        hashes = {"sha256": hashlib.sha256(data).hexdigest()}
        entry = {"filename": "a-1.tar.gz", "url": f"{files.url}/a-1.tar.gz", "hashes": hashes}
        json_type = {"Content-Type": "application/vnd.pypi.simple.v1+json"}
        site.answers["/team/a/"] = (200, json_type, json.dumps({"files": [entry]}).encode())
        index = site.url.replace("//", "//me:hunter2@")
        config = f"[global]\nindex_url = {site.url}/empty\nextra-index-url = {index}/team\n"
        (tmp_path / "pip.conf").write_text(config)
        monkeypatch.setenv("PIP_CONFIG_FILE", str(tmp_path / "pip.conf"))
        assert files_of(ingest(tmp_path, "pypi:a==1")) == {"README.md": "a"}
        assert "hunter2" not in run_cli(tmp_path, "ingest", "package", "pypi:a==2").text
    assert site.headers["/team/a/"]["Authorization"] == f"Basic {b64encode(b'me:hunter2').decode()}"
    assert "Authorization" not in files.headers["/a-1.tar.gz"]


def test_npm_with_a_scope_and_a_token(site, tmp_path, monkeypatch):
    Registry(site).add_npm("@acme/ui", "2.1.0", {"README.md": "ui", "dist/index.js": "code"})
    host = site.url.removeprefix("http:")
    npmrc = f"@acme:registry={site.url}/npm/\n{host}/npm/:_authToken=${{NPM_TOKEN}}\n"
    (tmp_path / ".npmrc").write_text(npmrc)
    monkeypatch.setenv("NPM_TOKEN", "t0ken")
    source = ingest(tmp_path, "npm:@acme/ui@2.1.0")
    assert (source["path"], files_of(source)) == ("/sources/acme-ui", {"README.md": "ui"})
    assert {headers["Authorization"] for headers in site.headers.values()} == {"Bearer t0ken"}


def test_docs_come_from_the_tag_if_the_archive_has_none(registry, tmp_path, monkeypatch):
    repository = Repository(tmp_path / "repository")
    files = {"docs/site.md": "site 1", "packages/ui/CHANGELOG.md": "log", "src/big.md": "no"}
    repository.commit({**files, "README.md": "monorepo"})
    repository.git("tag", "ui@1.0.0")
    repository.commit({"docs/site.md": "site 2"})
    repository.stand_in_for("https://github.com/acme/mono", monkeypatch)
    entry = {"url": "git+ssh://git@github.com/acme/mono", "directory": "packages/ui"}
    for version, url in {"1.0.0": entry, "1.1.0": entry, "1.2.0": repository.path.as_uri()}.items():
        manifest = json.dumps({"repository": url})
        registry.add_npm("ui", version, {"README.md": "ui", "package.json": manifest})
    expected = {"README.md": "ui", "CHANGELOG.md": "log", "docs/site.md": "site 1"}
    assert files_of(ingest(tmp_path, "npm:ui@1.0.0")) == expected
    assert "no tag for 1.1.0" in run_cli(tmp_path, "ingest", "package", "npm:ui@1.1.0").err
    repository.git("tag", "v1.2.0")
    assert files_of(ingest(tmp_path, "npm:ui@1.2.0")) == {"README.md": "ui"}


@pytest.mark.parametrize(
    ("tags", "chosen"),
    [
        (["v1.2.0", "my_lib-1.2.0", "other-1.2.0"], "my_lib-1.2.0"),
        (["v1.2.01", "v11.2.0", "rel_1_2_0"], "rel_1_2_0"),
        (["other@1.2.0", "1.2.0rc1"], None),
    ],
)
def test_the_tag_of_a_release(tags, chosen):
    assert tag_for(parse_package("pypi:my-lib==1.2.0"), tags) == chosen


def test_bad_archives_are_refused_and_links_are_not_followed(registry, tmp_path):
    (tmp_path / "openlore.yml").write_text("limits: {source_size: 1MB}")
    registry.add_sdist("forged", "1", {"README.md": "a"}, digest="0" * 64)
    registry.add_npm("forged", "1.0.0", {"README.md": "a"}, hashed=b"other")
    registry.add_sdist("climbs", "1", {"docs/../../../../../up.md": "a"})
    registry.add_sdist("bomb", "1", {"docs/a.md": "a" * 2_000_000})
    registry.add_python("cut", "cut-1.tar.gz", tarball("cut-1", {"README.md": "a"})[:40])
    for release, cause in {
        "pypi:forged==1": "does not match its published sha256",
        "npm:forged@1.0.0": "does not match its published sha512",
        "pypi:climbs==1": "outside itself",
        "pypi:bomb==1": "limits.source_size",
        "pypi:cut==1": "damaged",
        "pypi:a>=1": "pypi:NAME==VERSION",
    }.items():
        said = run_cli(tmp_path, "ingest", "package", release)
        assert (said.status, cause in said.err) == (1, True), said
    assert not [*tmp_path.rglob("up.md"), *tmp_path.glob(".openlore/sources/*")]
    links = {
        "docs/out": (tarfile.SYMTYPE, str(tmp_path)),
        "docs/out/through.md": "a",
        "docs/hard.md": (tarfile.LNKTYPE, str(tmp_path / "openlore.yml")),
    }
    registry.add_sdist("links", "1", links)
    assert files_of(ingest(tmp_path, "pypi:links==1")) == {"docs/out/through.md": "a"}
    assert not (tmp_path / "through.md").exists()


def test_deps_serves_what_has_docs_and_lists_the_rest(registry, tmp_path):
    for version in ("1", "2"):
        registry.add_sdist("same", version, {"README.md": f"python {version}"})
    registry.add_sdist("bare", "1", {"setup.py": ""})
    registry.add_npm("same", "1.0.0", {"README.md": "npm"})
    packages = {"": {"dependencies": {"same": "^1"}}, "node_modules/same": {"version": "1.0.0"}}
    (tmp_path / "package-lock.json").write_text(json.dumps({"packages": packages}))
    (tmp_path / "requirements.txt").write_text("same==1\nbare==1\nloose>=2\n")
    result = as_json(run_cli(tmp_path, "ingest", "deps", "--json"))
    readmes = {source["name"]: files_of(source)["README.md"] for source in result["sources"]}
    assert readmes == {"same": "python 1", "same-npm": "npm"}
    assert (result["noDocs"], list(result["skipped"])) == (["pypi:bare==1"], ["loose"])
    (tmp_path / "requirements.txt").write_text("same==2\ngone==1\n")
    registry.site.requests.clear()
    said = run_cli(tmp_path, "ingest", "deps")
    assert (said.status, "Failed pypi:gone==1" in said.out) == (1, True)
    assert "/sources/same has 1 file, of 2" in said.out
    assert not [path for path in registry.site.paths() if path.startswith("/npm")]


UV_LOCK = """
[[package]]
name = "app"
version = "0.1"
source = { editable = "." }
dependencies = [{ name = "web" }, { name = "fork" }]
dev-dependencies = { dev = [{ name = "checker" }] }
[[package]]
name = "web"
version = "5.2"
source = { registry = "https://index.example.org" }
dependencies = [{ name = "inner" }]
[[package]]
name = "inner"
version = "1"
source = { registry = "https://index.example.org" }
[[package]]
name = "checker"
version = "8.0"
source = { registry = "https://index.example.org" }
[[package]]
name = "fork"
version = "1"
source = { git = "https://git.example.org/fork" }
"""
POETRY_PROJECT = """
project.dependencies = ["Web (>=5,<6)", "fork"]
tool.poetry.dependencies.python = "^3.11"
tool.poetry.group.dev.dependencies.checker = "^8"
"""
POETRY_LOCK = """
package = [
  { name = "web", version = "5.2" },
  { name = "inner", version = "1" },
  { name = "checker", version = "8.0" },
  { name = "fork", version = "1", source = { type = "git" } },
]
"""
REQUIREMENTS = """\ufeff# made by a tool\r
--index-url https://index.example.org\r
Web[fast]==5.2 ; python_version >= "3" \\\r
    --hash=sha256:00\r
    # via\r
    #   -r requirements.in\r
inner==1\r
    # via web\r
fork @ git+https://git.example.org/fork\r
-r dev.txt\r
"""
NPM_LOCK = {
    "packages": {
        "": {"dependencies": {"web": "^5", "fork": "a/b"}, "devDependencies": {"alias": "x"}},
        "node_modules/web": {"version": "5.2.0"},
        "node_modules/inner": {"version": "1.0.0"},
        "node_modules/alias": {"name": "@dev/checker", "version": "8.0.0"},
        "node_modules/fork": {"version": "1.0.0", "resolved": "git+ssh://git.example.org/a/b"},
    }
}
PNPM_LOCK = """
lockfileVersion: '9.0'
importers:
  .:
    dependencies:
      web: {specifier: ^5, version: 5.2.0(inner@1.0.0)}
      fork: {specifier: a/b, version: 'https://git.example.org/a/b/tar.gz/00'}
      sibling: {specifier: 'workspace:*', version: 'link:packages/sibling'}
    devDependencies:
      alias: {specifier: x, version: '@dev/checker@8.0.0'}
"""
PYTHON = ["pypi:checker==8.0", "pypi:web==5.2"]
JAVASCRIPT = ["npm:@dev/checker@8.0.0", "npm:web@5.2.0"]


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"uv.lock": UV_LOCK}, PYTHON),
        ({"poetry.lock": POETRY_LOCK, "pyproject.toml": POETRY_PROJECT}, PYTHON),
        ({"requirements.txt": REQUIREMENTS, "dev.txt": "checker==8.0  # tests\n"}, PYTHON),
        ({"package-lock.json": json.dumps(NPM_LOCK)}, JAVASCRIPT),
        ({"pnpm-lock.yaml": PNPM_LOCK}, JAVASCRIPT),
        ({"r.txt": "web==5.2\rchecker==8.0\rfork\r"}, PYTHON),
        ({"package-lock.JSON": json.dumps(NPM_LOCK)}, JAVASCRIPT),
    ],
    ids=["uv", "poetry", "pip", "npm", "pnpm", "lone CR", "upper case"],
)
def test_only_direct_dependencies_count(tmp_path, files, expected):
    write_tree(tmp_path, files)
    found = direct_dependencies(tmp_path / next(iter(files)))
    assert [each.name for each in found if isinstance(each, Unpinned)] == ["fork"]
    assert sorted(str(each) for each in found if not isinstance(each, Unpinned)) == expected
