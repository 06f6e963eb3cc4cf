from contextlib import ExitStack
from functools import cache

import pytest

from support.workspace import Workplace


@pytest.fixture(scope="package")
def place_on(tmp_path_factory):
    @cache
    def start(new_database):
        place = Workplace(tmp_path_factory.mktemp("workplace"), database=new_database())
        stack.enter_context(place).add_key("owner")
        return place

    with ExitStack() as stack:
        yield start


@pytest.fixture
def place(place_on, new_database):
    """Shared: a test makes its own projects, accounts and tokens on it."""
    return place_on(new_database)
