"""Fixtures for the tests of knowledge, which lie in several folders."""

import pytest

from support.knowledge import StandInModel, http_service, isolate


@pytest.fixture
def machine(tmp_path, monkeypatch):
    return isolate(monkeypatch, tmp_path)


@pytest.fixture
def model(machine):
    """It runs; `model.use` puts it in the config."""
    model = StandInModel()

    def use(*, embed=False, generate=False, provider="ollama"):
        if embed:
            search = {"embedding_provider": provider, "embedding_base_url": model.server.url}
            machine.configure(search=search)
        if generate:
            machine.configure(llm={"provider": provider, "base_url": model.server.url})

    model.use = use
    with http_service(model) as model.server:
        yield model
