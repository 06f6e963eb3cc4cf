import pytest

from support.office import Office


@pytest.fixture(scope="package")
def office(tmp_path_factory):
    with Office(tmp_path_factory.mktemp("office")) as running:
        yield running
        assert "Traceback" not in running.log


@pytest.fixture
def owner(office):
    return office.person("owner")


@pytest.fixture
def mia(office):
    return office.person("mia")
