"""Embeddings and generation on a real Ollama, which the tests start on a free loopback port."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from openlore.knowledge.capture import capture
from openlore.knowledge.config import load_config
from openlore.knowledge.models import embedder_for
from openlore.knowledge.synthesis import synthesise
from support.daemon import free_ports
from support.knowledge import serving, write_transcript
from support.programs import require

pytestmark = pytest.mark.services

FILES = {
    "bug/auth/jwt.md": "Tokens expire early because the staging clock runs four minutes fast.",
    "howto/db/backup.md": "PostgreSQL is dumped to object storage every night at two.",
    "office/food/lunch.md": "Pizza is delivered on Fridays.",
}
CHAT = '''TEMPLATE """<|im_start|>user\n{{ .Prompt }}<|im_end|>\n<|im_start|>assistant\n"""'''


@pytest.fixture(scope="module")
def ollama(tmp_path_factory):
    """Its address. It has the models `minilm` and `smollm`."""
    from huggingface_hub import snapshot_download

    from support.minilm import convert

    program, home, (port,) = require("ollama"), tmp_path_factory.mktemp("ollama"), free_ports(1)
    wanted = ["config.json", "tokenizer*.json", "special*.json", "vocab.txt", "model.safetensors"]
    minilm, smollm = (
        snapshot_download(name, allow_patterns=wanted)
        for name in (
            "sentence-transformers/all-MiniLM-L6-v2",
            "HuggingFaceTB/SmolLM2-135M-Instruct",
        )
    )
    convert(minilm, home / "minilm.gguf")
    # Ollama wants plain files, and the download is made of links.
    shutil.copytree(smollm, home / "smollm")
    env = {"PATH": os.environ["PATH"], "HOME": str(home), "OLLAMA_HOST": f"127.0.0.1:{port}"}
    env["OLLAMA_NO_CLOUD"] = "1"
    with serving([program, "serve"], port, home / "ollama.log", env=env):
        for name, recipe in (("minilm", "./minilm.gguf"), ("smollm", f"./smollm\n{CHAT}")):
            Path(home, "Modelfile").write_text(f"FROM {recipe}\nPARAMETER num_thread 1\n")
            made = subprocess.run([program, "create", name], cwd=home, env=env, capture_output=True)
            assert made.returncode == 0, made.stderr.decode()
        yield f"http://127.0.0.1:{port}"
    shutil.rmtree(home)


@pytest.fixture(params=["ollama", "openai"])
def project(request, ollama, machine):
    """Ollama speaks both protocols."""
    llm = {"provider": request.param, "base_url": ollama, "model": "smollm"}
    machine.configure(
        llm=llm | {"timeout_seconds": 120, "context_tokens": 4096},
        search={"embedding_provider": request.param, "embedding_model": "minilm"},
    )
    project = machine.project(team=FILES)
    assert project.sync().embedded == 3
    return project


def test_meaning_is_found_with_no_word_in_common(project):
    assert project.keys("saving copies of our database") == ["howto:db:backup"]
    assert project.keys("weekly meal at work") == ["office:food:lunch"]
    assert (
        project.store("ci:cache:a", "Clear the build cache after upgrading Node.").duplicate is None
    )
    twin = project.store("ci:cache:b", "After a Node upgrade, the build cache must be cleared.")
    assert twin.duplicate.key == "ci:cache:a"


def test_synthesis_cites_the_entry(project):
    topic, notes = "Why do tokens expire early?", []
    synthesis = synthesise(load_config(None), topic, project.search(topic).found, notes)
    assert (notes, synthesis.keys) == ([], ["bug:auth:jwt"])


@pytest.mark.parametrize("project", ["ollama"], indirect=True)
def test_too_long_a_text_and_a_missing_model(project, machine):
    # Each character is a token of its own, so this is twice the model's context.
    (vector,) = embedder_for(load_config(None)).embed(["!?" * 500], 60)
    assert len(vector) == 384
    machine.configure(search={"embedding_model": "absent"})
    found, notes, _ = project.search("pizza")
    assert len(found) == 1 and "not found" in notes[0]


@pytest.mark.parametrize("project", ["ollama"], indirect=True)
def test_capture_stores_what_the_session_found(project, machine):
    machine.configure(capture={"max_entries_per_session": 1})
    transcript = write_transcript(
        machine.home / "session.jsonl",
        ("user", "The image build fails on ARM."),
        ("assistant", "The ARM build fails because libvips is missing. Install libvips-dev."),
    )
    with project.open() as opened:
        record = capture(opened, transcript, "s")
    (outcome,) = record["outcomes"]
    assert (record["error"], outcome["action"]) == (None, "stored"), record
    assert "libvips" in outcome["value"] or "ARM" in outcome["value"]
    assert project.winner(outcome["key"]) == ("individual", outcome["value"])
