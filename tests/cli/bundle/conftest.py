"""One project, bundled twice: by PyInstaller, and by a stand-in that takes a second."""

import json
import os
import shutil
import subprocess
import sys
from contextlib import chdir
from pathlib import Path

import pytest
from attrs import frozen

from openlore.base.config.loader import load_settings
from openlore.base.config.settings import Override
from openlore.cli.bundle.platforms import own_platform
from openlore.cli.bundle.staging import stage
from support.action import COMMIT, run_bundle_step
from support.commands import DOCS
from support.daemon import make_key, public_key
from support.team import write_tree

CONFIG = """\
# HUSH: a comment
readonly: false
motd_file: motd.txt
database: postgresql://lore:HUSH@127.0.0.1/lore
oidc: {client_secret: HUSH}
data_dir: docs/state
files: {ignore: [drafts, .env*]}
limits: {command_time: 25s, nesting: 50}
"""
FILES = {
    "openlore.yml": CONFIG,
    "motd.txt": "Welcome aboard",
    "skills/skills.json": '{"skills": {"deploy": {"file": "deploy.md"}}}',
    "skills/deploy.md": "Ship on Tuesdays.\n",
    "skills/notes.md": "HUSH",
    "docs/drafts/next.md": "HUSH",
    "docs/.env.json": "HUSH",
    "docs/tool.py": "HUSH",
    "docs/state/audit.jsonl": "HUSH",
    "docs/guides/.openlore/audit.jsonl": "HUSH",
    "docs/staff/pay.md": "Salaries are paid in quinces.\n",
    "docs/staff/job.py": "print('admitted by the docset')\n",
}


@frozen
class Project:
    root: Path
    key: Path


@frozen
class Executable:
    command: list
    #: What the build said on stderr.
    said: str

    def run(self, *words, cwd, input=None):
        command = [*self.command, *map(str, words)]
        return subprocess.run(
            command, cwd=cwd, env={}, input=input, capture_output=True, text=True, timeout=120
        )


@pytest.fixture(scope="session")
def project(tmp_path_factory):
    root = tmp_path_factory.mktemp("project").resolve()
    docs, key = root / "docs", make_key(root / "staff.key")
    shutil.copytree(DOCS, docs)
    write_tree(root, FILES)
    (docs / "empty").mkdir()
    (docs / "dot.png").write_bytes(bytes(range(256)))
    (docs / "deploy-notes.txt").write_bytes(key.read_bytes())
    (docs / "start.md").symlink_to("README.md")
    (docs / "pay.md").symlink_to(docs / "staff/pay.md")
    (docs / "outside.md").symlink_to(root / "skills/notes.md")
    os.utime(docs / "README.md", (10**9, 10**9))
    policy = {
        "docsets": {
            "all": {"paths": ["/docs"], "readonly": False},
            "staff": {"paths": ["/docs/staff"], "files": {"allowed": ["*.md", "*.py"]}},
        },
        "default": {"all": "ro"},
        "identities": [
            {"name": "ada", "public_key": public_key(key), "docsets": {"all": "rw", "staff": "rw"}}
        ],
    }
    (docs / "lore.json").write_text(json.dumps(policy))
    return Project(root, key)


@pytest.fixture(scope="session")
def payload(project, tmp_path_factory):
    folder, said = tmp_path_factory.mktemp("staged") / "payload", []
    keys = {"docs": "docs", "auth_file": "docs/lore.json", "skills_dir": "skills"}
    with chdir(project.root):
        settings = load_settings(None, [Override(key, text, "") for key, text in keys.items()])
    stage(settings, folder, project.root / "out", COMMIT, said.append, said.append)
    return folder, "\n".join(said)


@pytest.fixture(scope="session")
def stand_in(payload, tmp_path_factory):
    """Unpacks as PyInstaller does: plain files alone, with new times, in a new place."""
    script = f"""
import os, pathlib, shutil, sys, tempfile
sys._MEIPASS = tempfile.mkdtemp(dir={str(tmp_path_factory.mktemp("unpacked"))!r})
staged = pathlib.Path({str(payload[0])!r})
for path in staged.rglob("*"):
    if path.is_file() and not path.is_symlink():
        target = sys._MEIPASS / path.relative_to(staged.parent)
        os.makedirs(target.parent, exist_ok=True)
        shutil.copyfile(path, target)
os.environ.setdefault("XDG_CACHE_HOME", sys._MEIPASS)
from openlore.cli.frozen import main
main()
"""
    return Executable([sys.executable, "-c", script], payload[1])


@pytest.fixture(scope="session")
def built(project, tmp_path_factory):
    """Built through the GitHub Action's own step, and copied to an empty folder."""
    inputs = {"docs-dir": "docs", "auth": "docs/lore.json", "skills-dir": "skills"}
    done, outputs = run_bundle_step(project.root, inputs | {"binary-name": "my docs"})
    assert done.returncode == 0, done.stderr
    assert outputs == {"binaries": f"dist/my docs-{own_platform().replace('/', '-')}"}
    copy = shutil.copy(project.root / outputs["binaries"], tmp_path_factory.mktemp("empty"))
    return Executable([copy], done.stderr)


@pytest.fixture(
    scope="session",
    params=[
        "stand_in",
        pytest.param("built", marks=[pytest.mark.bundle, pytest.mark.timeout(900)]),
    ],
)
def executable(request):
    return request.getfixturevalue(request.param)
