import pytest

from support.workspace import Laptop, Workplace


@pytest.fixture(scope="package")
def place(tmp_path_factory):
    with Workplace(tmp_path_factory.mktemp("workplace")) as place:
        place.admin("auth init")
        place.admin("projects create docs-ssh")
        yield place


@pytest.fixture
def laptop(place, tmp_path):
    return Laptop(tmp_path, place.url)
