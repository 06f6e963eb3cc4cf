import os
import sys

import pytest
from hypothesis import HealthCheck, settings

pytest_plugins = ["support.knowledge_fixtures"]

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")
# The few tests of search by meaning name the model themselves.
os.environ.setdefault("OPENLORE_SEARCH_MODEL", "off")


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    """Indexes that the tests build stay out of the user's own cache folder."""
    os.environ["XDG_CACHE_HOME"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture
def usual_recursion_limit():
    """A shell that an earlier test ran in this process may have raised it."""
    raised = sys.getrecursionlimit()
    sys.setrecursionlimit(1000)
    yield
    sys.setrecursionlimit(raised)


@pytest.fixture(scope="module")
def browser():
    from support.browser import chromium

    with chromium() as running:
        yield running


@pytest.fixture(scope="session")
def postgres():
    from support.postgres import Postgres

    with Postgres() as server:
        yield server


def _no_url():
    return None


@pytest.fixture(params=["sqlite", "postgresql"])
def new_database(request):
    """Gives the `database` setting for an empty database: None, or a URL."""
    if request.param == "sqlite":
        return _no_url
    return request.getfixturevalue("postgres").new_database
