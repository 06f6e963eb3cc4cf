import pytest

from support.office import Office
from support.provider import Provider


@pytest.fixture(scope="session")
def provider():
    with Provider() as running:
        yield running


@pytest.fixture(scope="session")
def office(tmp_path_factory, provider):
    with Office(tmp_path_factory.mktemp("office"), provider.config) as running:
        yield running
        assert "Traceback" not in running.log
