import os

import pytest

from support.oauth import DocumentHost
from support.office import Office


@pytest.fixture(scope="package")
def documents(tmp_path_factory):
    with DocumentHost(tmp_path_factory.mktemp("documents")) as running:
        yield running


@pytest.fixture(scope="package")
def office(tmp_path_factory, documents):
    """It may fetch metadata documents from `localhost`, and from no other private host."""
    config = "tokens: {private_client_hosts: [localhost]}"
    office = Office(tmp_path_factory.mktemp("office"), config)
    office.env = {**os.environ, "SSL_CERT_FILE": str(documents.certificate)}
    with office:
        yield office
        assert "Traceback" not in office.log


@pytest.fixture(scope="package")
def mia(office):
    return office.person("mia")
