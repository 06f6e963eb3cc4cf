"""The library and `openlore mcp` honour a config file, or refuse it."""

import json
import subprocess
import sys

import pytest

import openlore
from support.daemon import OPENLORE, Daemon, make_key, public_key
from support.sources import over_stdio
from support.team import write_tree

FILES = {"docs/a.md": "open\n", "docs/hr/pay.md": "private\n"}
PROGRAM = """
import sys, openlore
ports = dict(word[2:].replace("-", "_").split("=") for word in sys.argv[1:])
sources = {at: openlore.Files({"p.md": at}) for at in ("/wiki", "/unnamed")}
openlore.Server("docs", sources=sources, **{k: int(v) for k, v in ports.items()}).run()
"""


def write_policy(home, **more):
    paths = {"public": "/docs", "hr": "/docs/hr", **more.pop("paths", {})}
    docsets = {name: {"paths": [path]} for name, path in paths.items()}
    coder = {"name": "coder", "docsets": dict.fromkeys(docsets, "ro"), **more.pop("coder", {})}
    policy = {"docsets": docsets, "default": {"public": "ro"}, "identities": [coder], **more}
    write_tree(home, {**FILES, "policy.json": json.dumps(policy)})


def test_grants_bind_a_programs_sources(tmp_path):
    key = make_key(tmp_path / "key")
    write_policy(tmp_path, paths={"wiki": "/wiki"}, coder={"public_key": public_key(key)})
    (tmp_path / "policy.json").rename(tmp_path / "lore.json")
    line = "cat /docs/hr/pay.md /wiki/p.md /unnamed/p.md"
    with Daemon(tmp_path, None, launcher=[sys.executable, "-c", PROGRAM]) as daemon:
        assert daemon.ssh(line, user="guest").stdout == b""
        assert daemon.ssh(line, keys=[key]).stdout == b"private\n/wiki"


def test_stdio_honours_the_policy_the_hooks_and_index_off(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    write_policy(tmp_path)
    config = "docs: docs\nauth_file: policy.json\nindex: off\n"
    (tmp_path / "c.yml").write_text(config)
    line = "cat a.md hr/pay.md; sleep 0.5"
    assert over_stdio(tmp_path, line, "-c", "c.yml") == "open\n"
    assert over_stdio(tmp_path, line, "-c", "c.yml", "--identity=coder") == "open\nprivate\n"
    assert not [path for path in tmp_path.glob("cache/**/*") if path.is_file()]
    (tmp_path / "c.yml").write_text(config + "shellexec: {pre_read: [{cmd: exit 1}]}\n")
    assert over_stdio(tmp_path, "cat a.md", "-c", "c.yml") == ""


@pytest.mark.parametrize(
    ("config", "flags", "cause"),
    [
        ("auth_file: policy.json", [], "give --identity"),
        ("auth_file: policy.json", ["--identity=nobody"], "no identity 'nobody'"),
        ("database: postgresql://db.invalid/lore", [], "only a server reads"),
    ],
)
def test_stdio_stops_where_it_cannot_honour_a_setting(tmp_path, config, flags, cause):
    write_policy(tmp_path, allow_keyless=False)
    (tmp_path / "openlore.yml").write_text(config)
    command = [*OPENLORE, "mcp", "docs", *flags]
    done = subprocess.run(command, cwd=tmp_path, input="", capture_output=True, text=True)
    assert (done.returncode, done.stdout, cause in done.stderr) == (1, "", True), done.stderr


def test_the_plain_shell_refuses_a_policy(tmp_path):
    write_policy(tmp_path)
    (tmp_path / "c.yml").write_text("docs: docs\nauth_file: policy.json\n")
    with pytest.raises(openlore.ConfigError, match="cannot honour auth_file"):
        openlore.Shell(config=tmp_path / "c.yml")
