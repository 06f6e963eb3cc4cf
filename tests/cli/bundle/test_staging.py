import json
import os
import subprocess
from contextlib import chdir

import pytest

from openlore.base.config.loader import load_settings
from openlore.base.errors import ConfigError
from openlore.cli.bundle.exporting import export
from openlore.cli.bundle.platforms import own_platform
from openlore.cli.bundle.selection import holds_private_key
from openlore.cli.bundle.staging import stage
from support.action import run_bundle_step
from support.daemon import OPENLORE, make_key
from support.team import write_tree


def staged(root, config):
    (root / "openlore.yml").write_bytes(config.encode())
    with chdir(root):
        stage(load_settings(), root / "payload", root / "docs/out.txt", None, print, print)
    return root / "payload"


def test_no_secret_is_anywhere_in_the_payload(payload, project):
    body = project.key.read_bytes().splitlines()[2]
    for path in (path for path in payload[0].rglob("*") if path.is_file()):
        content = path.read_bytes()
        assert b"HUSH" not in content and body not in content, path
        assert os.fsencode(project.root) not in content, path


@pytest.mark.parametrize("options", [["ed25519"], ["ecdsa", "-mPEM", "-Nsecret phrase"]])
def test_a_private_key_is_recognised_however_it_is_wrapped(tmp_path, options):
    key = make_key(tmp_path / "key", *options).read_text()
    forms = (key, key.replace("\n", "\r\n"), key.replace("\n", "\n    "), json.dumps({"key": key}))
    assert [holds_private_key(form.encode()) for form in forms] == [True] * len(forms)
    first, second, *_, last = key.splitlines()
    assert not holds_private_key(f"{first}\n{second}\n...\n{last}".encode())
    assert not holds_private_key(f"It starts with {first} and ends with {last}".encode())


def test_further_folders_come_along(tmp_path):
    write_tree(tmp_path, {"docs/a.md": "a", "docs/out.txt": "the last build", "pages/b.md": "b"})
    (tmp_path / "docs/b.md").symlink_to("../pages/b.md")
    config = "\ufeffdocs: docs\r\nfolders:\r\n  - {name: wiki, path: pages}\r\n"
    files = export(staged(tmp_path, config), tmp_path / "out", force=False)
    assert files == [tmp_path / "out/docs/a.md", tmp_path / "out/wiki/b.md"]
    assert os.readlink(tmp_path / "out/docs/b.md") == "../wiki/b.md"


def test_a_folder_with_nothing_to_serve_is_refused(tmp_path):
    write_tree(tmp_path, {"docs/a.py": ""})
    with pytest.raises(ConfigError, match=r"no file in .*docs passes the filters"):
        staged(tmp_path, "docs: docs")


def test_a_private_key_in_place_of_a_public_one_is_refused(tmp_path):
    write_tree(tmp_path, {"docs/a.md": ""})
    make_key(tmp_path / "ca")
    with pytest.raises(ConfigError, match="ca_keys_file: it holds a private key"):
        staged(tmp_path, "docs: docs\nca_keys_file: ca")


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("export -o out", "no documents are embedded"),
        ("bundle docs", "give either -o FILE"),
        ("bundle docs -o x --version-file gone", "cannot read version file gone"),
        ("mcpb --docs-dir gone", "no such folder"),
        ("mcpb -o .", "it is a folder"),
    ],
)
def test_bad_input_gets_one_line(tmp_path, words, cause):
    done = subprocess.run([*OPENLORE, *words.split()], cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stderr.count("\n"), os.listdir(tmp_path)) == (1, 1, [])
    assert cause in done.stderr


def test_the_action_refuses_another_platform(tmp_path):
    inputs = {"docs-dir": "docs", "platforms": f"{own_platform()}, plan9/arm"}
    done, outputs = run_bundle_step(tmp_path, inputs)
    assert (done.returncode, outputs) == (1, {})
    assert "cannot build for plan9/arm on" in done.stderr and "matrix" in done.stderr
