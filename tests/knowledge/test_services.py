"""Calls to model servers, git hosts and forges follow what those services document."""

import json

import pytest

from openlore.knowledge.config import GitSettings, load_config
from openlore.knowledge.errors import ModelError
from openlore.knowledge.forges import forge_of
from openlore.knowledge.levels import Level
from openlore.knowledge.models import embedder_for, generator_for


@pytest.mark.parametrize(("name", "think"), [("qwen3", False), ("gpt-oss:20b", "low")])
def test_ollama_is_told_not_to_think(machine, model, name, think):
    model.use(generate=True)
    machine.configure(llm={"model": name})
    model.reply = {}
    generator_for(load_config(None)).ask("?", {}, 10, 10)
    assert model.server.requests[0].json["think"] == think


def test_nomic_gets_its_task_prefixes_and_other_models_none(machine, model):
    model.use(embed=True)
    project = machine.project()
    project.store("k", "car")
    project.keys("vehicle")
    assert model.embedded == ["search_document: k: car", "search_query: vehicle"]
    assert embedder_for(load_config(None)).name != "ollama:nomic-embed-text"
    machine.configure(search={"embedding_model": "all-minilm"})
    project.keys("vehicle")
    assert model.embedded[2:] == ["vehicle", "k: car"]


def test_input_that_llama_cpp_finds_too_large_is_split(machine, model):
    model.use(embed=True, provider="openai")
    refusal = 500, {"error": {"message": "input is too large to process"}}
    model.fault = lambda request: len(request.json["input"][0]) > 300 and refusal
    assert len(embedder_for(load_config(None)).embed(["word " * 100], 10)) == 1


@pytest.mark.parametrize("status", [429, 503])
def test_a_busy_server_is_tried_again_within_the_deadline(machine, model, status):
    model.use(embed=True)
    embedder = embedder_for(load_config(None))
    model.fault = lambda request: len(model.server.requests) == 1 and (status, {})
    assert embedder.embed(["a"], 10) and len(model.server.requests) == 2
    model.fault = lambda request: (status, {}, {"Retry-After": 60})
    with pytest.raises(ModelError, match="asks to wait 60 s"):
        embedder.embed(["a"], 10)
    assert len(model.server.requests) == 3


def test_a_new_level_follows_the_repositorys_default_branch(machine):
    team, project = machine.repository("team", {"a.md": "Fact."}), machine.project()
    team.git("branch", "-m", "trunk")
    assert project.lore("config", "add-level", "--repo", str(team.path)).exit_code == 0
    written = json.loads((project.root / ".lore/config.json").read_text())
    assert written["lore"]["hierarchy"][0]["branch"] == "trunk"
    assert project.synced().keys("fact") == ["a"]


def test_ghe_com_has_its_own_api_host_and_the_usual_token():
    level = Level(1, "team", "https://acme.ghe.com/acme/lore", "main")
    forge = forge_of(level, GitSettings(base_url="https://acme.ghe.com"))
    assert (forge.api, forge.variables[0]) == ("https://api.acme.ghe.com", "GH_TOKEN")
