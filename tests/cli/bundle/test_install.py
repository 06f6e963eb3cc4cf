"""The package, installed from each form that it is shipped in, outside the checkout."""

import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from support.action import ROOT
from support.commands import DOCS
from support.daemon import Daemon, wait_until
from support.http import fetch
from support.programs import missing, require

pytestmark = [pytest.mark.install, pytest.mark.timeout(600)]

SOURCES = ("openlore", "twisted", "setup.py", "setup.cfg", "pyproject.toml", "README.md", "LICENSE")
UV = [sys.executable, "-m", "uv", "--quiet"]


def succeed(*command, cwd=None):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """A repository of its own, so that changes which are not yet committed count too."""
    folder, git = tmp_path_factory.mktemp("source"), require("git")
    for name in SOURCES:
        if (ROOT / name).is_dir():
            litter = shutil.ignore_patterns("__pycache__", "dropin.cache")
            shutil.copytree(ROOT / name, folder / name, ignore=litter)
        else:
            shutil.copy(ROOT / name, folder)
    succeed(git, "init", cwd=folder)
    succeed(git, "add", ".", cwd=folder)
    succeed(git, "-c", "user.name=t", "-c", "user.email=t@invalid", "commit", "-m.", cwd=folder)
    return folder


@pytest.fixture(scope="module")
def forms(source, tmp_path_factory):
    """The wheel is built from the sdist."""
    dist = tmp_path_factory.mktemp("dist")
    succeed(sys.executable, "-m", "build", "--installer=uv", "--outdir", dist, source)
    (wheel,), (sdist,) = dist.glob("*.whl"), dist.glob("*.tar.gz")
    return {"wheel": wheel, "sdist": sdist, "git": f"git+{source.as_uri()}"}


@pytest.fixture(scope="module", params=["3.11", "3.12", "3.13"])
def environment(request, tmp_path_factory):
    """One for each Python: only OpenLore itself is installed anew for each form."""
    name = f"python{request.param}"
    pyenv = Path(os.environ.get("PYENV_ROOT", Path.home() / ".pyenv"))
    for python in filter(None, (shutil.which(name), *pyenv.glob(f"versions/*/bin/{name}"))):
        # A pyenv shim exists for every version, but works only for those that are selected.
        if subprocess.run([python, "-V"], capture_output=True).returncode == 0:
            folder = tmp_path_factory.mktemp(name)
            succeed(*UV, "venv", "--python", python, folder)
            return folder / "bin"
    return missing(f"{name} is not installed")


def test_the_wheel_holds_every_file_of_the_package(source, forms):
    paths = (*source.glob("openlore/**/*"), *source.glob("twisted/**/*"))
    expected = {path.relative_to(source).as_posix() for path in paths if path.is_file()}
    with zipfile.ZipFile(forms["wheel"]) as wheel:
        assert {name for name in wheel.namelist() if ".dist-info/" not in name} == expected


@pytest.mark.parametrize("form", ["wheel", "sdist", "git"])
def test_both_programs_serve(environment, forms, form, tmp_path):
    install = ["pip", "install", "--python", environment / "python"]
    succeed(*UV, *install, "--reinstall-package=openlore", forms[form], cwd=tmp_path)
    # Bytecode is written, or every start would compile all the libraries again.
    env = {"PATH": "", "XDG_CACHE_HOME": str(tmp_path / "cache")}
    twistd = [environment / "twistd", "-n", "--pidfile=", "openlore"]
    with Daemon(tmp_path / "twistd", DOCS, launcher=twistd, env=env) as daemon:
        done = daemon.ssh("echo '[1,2]' | jq add | awk '{print $1 * 2}'")
        assert done.stdout == b"6\n", daemon.log
    docs = shutil.copytree(DOCS, tmp_path / "docs")
    launcher = [environment / "openlore"]
    with Daemon(tmp_path, docs, "--readonly=false", launcher=launcher, env=env) as daemon:
        assert daemon.ssh("echo '# Okapi' > new.md").returncode == 0, daemon.log
        assert "<title>Okapi" in fetch(daemon, "/lore/docs/new.md").text
        assert "/legal/licenses/openlore" in fetch(daemon, "/legal").text
        wait_until(lambda: b"ready" in daemon.ssh("lore status").stdout, seconds=90)
        assert b"new.md" in daemon.ssh("search okapi").stdout
    assert "Traceback" not in daemon.log
