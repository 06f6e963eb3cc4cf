"""Search by meaning, with the real model, which is fetched once for these tests."""

import json
import os
import shutil
import time

import numpy
import pytest

from openlore.base.config.file_rules import FileRules
from openlore.base.embedding import models
from openlore.base.embedding.embedder import Embedder
from openlore.base.embedding.models import DEFAULT_MODEL, ModelUnavailable, model_folder
from openlore.indexing import purging
from openlore.search import folder_scan
from openlore.search.kinds import RANKED
from openlore.search.ranked.vectors import Vectors
from openlore.vfs.folder import UNFILTERED, FolderSource
from openlore.vfs.source import Mount
from openlore.vfs.view import View
from support.commands import view_of
from support.daemon import Daemon, free_ports, wait_until
from support.indexed import IndexedHost, search_hits, search_paths, stored_bytes
from support.programs import missing
from support.team import write_tree

PAGES = {
    "login.md": "# Credentials\n\nTo recover a forgotten password, request a reset email.\n",
    "backup.md": "# Snapshots\n\nThe database is dumped nightly, and dumps are retained a month.\n",
    "money.md": "# Invoices\n\nPayments are charged to your credit card monthly.\n",
    "errors.md": "# Errors\n\nE4021 means that the queue is full.\n",
}
SECRET = "The takeover of Initech closes on Friday."
QUESTION = "I lost my passphrase and cannot sign in to my account"


@pytest.fixture(scope="module")
def model():
    try:
        return model_folder(DEFAULT_MODEL, download=True)
    except ModelUnavailable as error:
        missing(str(error))


@pytest.fixture
def root(tmp_path, monkeypatch):
    monkeypatch.setattr(folder_scan, "_FINE_TICK", -1)
    monkeypatch.setattr(folder_scan, "_COARSE_TICK", -1)
    write_tree(tmp_path / "docs", PAGES)
    return tmp_path / "docs"


@pytest.fixture
def host(root, tmp_path, model):
    return IndexedHost(root, tmp_path / "cache", kind=RANKED, model=model)


@pytest.fixture
def embedded(monkeypatch):
    """The texts of the passages that are embedded from now on."""
    texts, real = [], Embedder.embed

    def embed(self, text, is_query=False):
        texts.extend([text] * (":" in text and not is_query))
        return real(self, text, is_query=is_query)

    monkeypatch.setattr(Embedder, "embed", embed)
    return texts


def test_a_page_is_found_without_any_of_its_words(root, host):
    assert search_paths(view_of(root), QUESTION) == []
    hit = search_hits(view_of(root), QUESTION, host=host)[0]
    assert (hit["path"], hit.get("weak")) == ("/docs/login.md", None)
    assert "forgotten password" in hit["snippet"]


def test_an_identifier_is_close_and_an_unrelated_question_is_not(root, host):
    hit = search_hits(view_of(root), "E4021", host=host)[0]
    assert (hit["path"], hit.get("weak")) == ("/docs/errors.md", None)
    assert search_hits(view_of(root), "bake a full sourdough loaf at home", host=host)[0]["weak"]
    assert search_hits(view_of(root), "zebra", host=host) == []


@pytest.mark.parametrize(
    "query", ["как сбросить забытый пароль", "重置密码", "vergessenes Passwort zurücksetzen"]
)
def test_a_query_in_a_language_that_the_model_lacks_is_ranked_by_words(root, host, query):
    write_tree(
        root, {"a.md": f"{query}.\n", "ru.md": "Сегодня тепло.\n", "zh.md": "今天天气很好\n"}
    )
    host.rebuild()
    assert search_paths(view_of(root), query, host=host) == ["a.md"]


def test_a_common_word_is_not_taken_for_a_misspelt_one(root, host):
    assert "money.md" in search_paths(view_of(root), "changed", "/docs/money.md")
    assert search_paths(view_of(root), "changed", "/docs/money.md", host=host) == []


def test_a_file_that_is_not_embedded_yet_is_found_by_its_words(root, host):
    write_tree(
        root, {"new.md": "# Lost passphrase\n\nIf you cannot sign in to an account, call.\n"}
    )
    assert search_paths(view_of(root), QUESTION, host=host)[:2] == ["new.md", "login.md"]


def test_hidden_passages_move_nothing(root, host):
    before = search_hits(view_of(root), "--explain", QUESTION, host=host)
    write_tree(root, {f"secret/{n}.md": f"# Lockout {n}\n\n{QUESTION}.\n" for n in range(9)})
    host.rebuild()
    assert search_paths(view_of(root), QUESTION, host=host)[0].startswith("secret/")
    narrow = View([Mount("/docs", FolderSource(str(root), UNFILTERED, excluded=["secret"]))])
    assert search_hits(narrow, "--explain", QUESTION, host=host) == before


def test_only_new_text_is_embedded(root, host, tmp_path, model, embedded):
    (root / "login.md").rename(root / "renamed.md")
    write_tree(root, {"money.md": PAGES["money.md"] + "\n## Refunds\n\nAsk within a week.\n"})
    host.rebuild()
    assert embedded == ["Invoices > Refunds: Ask within a week."]
    second = shutil.copytree(root, tmp_path / "second")
    other = IndexedHost(second, tmp_path / "cache", kind=RANKED, model=model)
    assert search_paths(view_of(second), QUESTION, host=other)[0] == "renamed.md"
    assert len(embedded) == 1


def holds_secret(host):
    query = host.embedder.embed(f"Plan: {SECRET}", is_query=True)
    files = map(Vectors, host.cache.glob("*/vectors-*/*.segment"))
    return any(file.cosines(numpy.arange(len(file.keys)), query).max() > 0.99 for file in files)


def test_the_vectors_of_a_file_that_is_now_hidden_go_even_with_the_model_off(root, host):
    write_tree(root, {"plan.md": f"# Plan\n\n{SECRET}\n"})
    host.rebuild()
    assert holds_secret(host)
    IndexedHost(root, host.cache, kind=RANKED, rules=FileRules(denied=("plan.md",)))
    assert not holds_secret(host)


def test_a_purge_leaves_neither_text_nor_vector_and_keeps_the_others(root, host, embedded):
    write_tree(root, {"plan.html": f"<h1>Plan</h1><p>{SECRET}</p>"})
    host.rebuild()
    assert holds_secret(host)
    write_tree(root, {"plan.html": "<h1>Plan</h1><p>Nothing.</p>"})
    purging.discard(host.cache, [str(root)])
    assert not holds_secret(host) and b"Initech" not in stored_bytes(host.cache)
    embedded.clear()
    host.rebuild()
    assert embedded == ["Plan: Nothing."]


def test_a_download_with_the_wrong_hash_is_not_kept(model, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setattr(models, "_DEFAULT_SHA256", {models.TOKENIZER_FILE: "0" * 64})
    with pytest.raises(ModelUnavailable, match="wrong SHA-256"):
        model_folder(DEFAULT_MODEL, download=True)
    assert stored_bytes(tmp_path) == b""


def status_when(daemon, **wanted):
    def reached():
        time.sleep(0.5)
        status = json.loads(daemon.ssh("lore status --json").stdout)
        return wanted.items() <= status.items() and status

    return wait_until(reached, seconds=180)


def test_a_server_embeds_by_default_and_follows_edits(root, tmp_path, model):
    environment = {k: v for k, v in os.environ.items() if k != models.MODEL_VARIABLE}
    with Daemon(tmp_path / "home", root, env=environment) as daemon:
        status_when(daemon, index="ready", meaning="ready")
        assert daemon.ssh("search", "-l", *QUESTION.split()).stdout.startswith(b"/docs/login.md\n")
        write_tree(root, {"pets.md": "# Animals\n\nEmployees may bring dogs to the workplace.\n"})
        status_when(daemon, meaning="ready")
        found = daemon.ssh("search -l is my puppy allowed in the office")
        assert found.stdout.startswith(b"/docs/pets.md\n")
    assert "Traceback" not in daemon.log


def test_without_a_network_search_works_by_words_and_the_status_says_why(root, tmp_path):
    environment = {
        **os.environ,
        "XDG_CACHE_HOME": str(tmp_path / "cache"),
        "HF_ENDPOINT": f"http://127.0.0.1:{free_ports(1)[0]}",
        models.MODEL_VARIABLE: DEFAULT_MODEL,
    }
    with Daemon(tmp_path / "home", root, env=environment) as daemon:
        assert daemon.ssh("search -l password").stdout == b"/docs/login.md\n"
        problem = status_when(daemon, meaning="off")["meaning_problem"]
        assert problem.startswith(f"cannot fetch {DEFAULT_MODEL}: ")
    assert f"search ranks by words alone: {problem}" in daemon.log


def test_with_the_index_off_nothing_is_stored_or_fetched(root, tmp_path):
    environment = {**os.environ, "XDG_CACHE_HOME": str(tmp_path / "cache")}
    config = f"index: off\nsearch: {{model: {DEFAULT_MODEL}}}"
    with Daemon(tmp_path / "home", root, config=config, env=environment) as daemon:
        assert daemon.ssh("search -l password; grep -rl password").stdout.count(b"login.md") == 2
        assert status_when(daemon, index="off", meaning="off")["meaning_problem"] == "index is off"
    assert not (tmp_path / "cache").exists()
