import os

import pytest

from support.sites import Site


@pytest.fixture(scope="package", autouse=True)
def no_user_settings():
    """Keeps the developer's own settings of git, pip and npm away."""
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.upper().startswith(("PIP_", "UV_", "NPM_CONFIG_")):
                patch.delenv(name)
        for name in ("GIT_CONFIG_GLOBAL", "PIP_CONFIG_FILE", "NPM_CONFIG_USERCONFIG"):
            patch.setenv(name, os.devnull)
        yield


@pytest.fixture
def site(tmp_path):
    with Site(tmp_path / "site") as site:
        yield site
