import json
import os
import subprocess
import sys
import threading
from importlib.util import find_spec
from pathlib import Path

import pytest

import openlore
from openlore.knowledge.config import load_config
from openlore.knowledge.models import embedder_for
from openlore.knowledge.search import fuse
from openlore.knowledge.synthesis import synthesise
from openlore.knowledge.vectors import Vectors, chunks_of
from support.daemon import free_ports
from support.programs import missing

FILES = {"fleet.md": "car keys hang by the door", "store.md": "database backups run nightly"}


def test_reciprocal_rank_fusion():
    # Second on both sides (2/62) beats first on one (1/61), but not first and third (1/61 + 1/63).
    assert fuse([["a", "b", "c"], ["c", "b", "d"]]) == ["c", "b", "a", "d"]


def test_words_match_stems_beginnings_accents_and_tags(machine):
    project = machine.project()
    project.store("a", "Authentication failed at the café.", tags=["login"])
    project.store("b", "To be or not to be.")
    for topic in ("auth", "failing", "CAFE", "cafe\u0301", "login"):
        assert project.keys(topic) == ["a"]
    assert (project.keys("to be"), project.keys("?!")) == (["b"], [])


@pytest.mark.parametrize("provider", ["ollama", "openai"])
def test_meaning_finds_what_words_miss(machine, model, provider):
    project = machine.project(team=FILES).synced()
    assert project.keys("automobile") == []
    model.use(embed=True, provider=provider)
    assert project.keys("automobile") == ["fleet"]
    machine.configure(search={"min_similarity": 0.99})
    assert (project.keys("automobile"), project.keys("car")) == ([], ["fleet"])


def test_only_a_new_text_or_a_new_model_is_embedded(machine, model):
    model.use(embed=True)
    project = machine.project(team=FILES)
    assert [project.sync().embedded for _ in range(2)] == [2, 0]
    project["team"].commit(
        {"fleet.md": "bicycles", "store.md": "---\ntags: x\n---\n" + FILES["store.md"]}
    )
    assert project.sync().embedded == 1
    machine.configure(search={"embedding_model": "another"})
    assert project.sync(force=False).embedded == 2
    model.size = 128
    assert project.keys("datastore") == ["store"]


def test_long_values_are_embedded_whole(machine, model):
    model.use(embed=True)
    too_long = 400, {"error": "the input length exceeds the context length"}
    model.fault = lambda request: max(map(len, request.json["input"])) > 600 and too_long
    project = machine.project()
    value = "filler words " * 200 + "car"
    assert "".join(x.removeprefix("k: ") for x in chunks_of("k", value, 1000)) == value
    assert project.store("k", value).notes == ()
    assert model.server.requests[0].json["truncate"] is False
    assert project.keys("vehicle") == ["k"]


@pytest.fixture(params=["absent", "slow", "error", "html", "short", "zeros", "strings", "nan"])
def failing(request, machine, model):
    """A model that fails in one way, and words of the note that says so."""
    model.use(embed=True, generate=True)
    over = threading.Event()
    model.fault = {
        "slow": lambda _: over.wait(30) and (500, {}),
        "error": lambda _: (404, {"error": "model not found"}),
        "html": lambda _: (200, b"<html>"),
        "short": lambda _: (200, {"embeddings": []}),
        "zeros": lambda _: (200, {"embeddings": [[0, 0]]}),
        "strings": lambda _: (200, {"embeddings": [["a"]]}),
        "nan": lambda _: (200, b'{"embeddings": [[NaN, 1]]}'),
    }.get(request.param)
    if request.param == "slow":
        machine.configure(search={"embedding_timeout_seconds": 0.1}, llm={"timeout_seconds": 0.1})
    if request.param == "absent":
        url = f"http://127.0.0.1:{free_ports(1)[0]}"
        machine.configure(search={"embedding_base_url": url}, llm={"base_url": url})
    causes = {"absent": "cannot reach", "slow": "did not answer in 0.1 s", "error": "not found"}
    yield causes.get(request.param, "vector")
    over.set()


def test_a_failing_model_leaves_ranked_results_and_a_note(machine, failing):
    project = machine.project()
    assert failing in project.store("fleet", "car keys").notes[0]
    result = project.lore("search", "car")
    assert (result.exit_code, result.stdout) == (0, "[individual] fleet\n  car keys\n")
    words_alone, no_synthesis = result.stderr.splitlines()
    assert "words alone" in words_alone and failing in words_alone
    assert "No synthesis" in no_synthesis


def answer(machine, model, reply, provider="ollama"):
    project = machine.project()
    project.store("fleet", FILES["fleet.md"])
    model.use(generate=True, provider=provider)
    model.reply, notes = reply, []
    return synthesise(load_config(None), "keys?", project.search("keys").found, notes), notes


def test_synthesis_cites_its_keys(machine, model):
    synthesis, notes = answer(machine, model, {"answer": "By the door.", "keys": ["fleet"]})
    assert (str(synthesis), notes) == ("By the door.\n\nSources: fleet", [])
    sent = model.server.requests[0].json
    assert (sent["stream"], sent["options"]["num_ctx"]) == (False, 8192)
    assert sent["format"]["properties"]["keys"]["items"] == {"enum": ["fleet"]}


def test_an_openai_endpoint_gets_its_key_and_may_know_no_schema(machine, model, monkeypatch):
    monkeypatch.setenv("MODEL_KEY", "abc")
    machine.configure(llm={"api_key_env": "MODEL_KEY"})
    model.fault = lambda request: "response_format" in request.json and (400, {"error": {}})
    reply = '```json\n{"answer": "By the door.", "keys": ["fleet"]}\n```'
    assert answer(machine, model, reply, "openai")[0].keys == ["fleet"]
    assert model.server.requests[-1].headers["Authorization"] == "Bearer abc"


@pytest.mark.parametrize(
    ("reply", "note"),
    [
        ("la la la", "did not answer in JSON"),
        ({"answer": "By the door.", "keys": []}, "no answer with the keys"),
        ({"answer": "By the door.", "keys": ["invented"]}, "cited a key that it was not given"),
        ({"answer": "Purple monkeys dance.", "keys": ["fleet"]}, "little to do with"),
    ],
)
def test_nonsense_is_no_synthesis(machine, model, reply, note):
    synthesis, notes = answer(machine, model, reply)
    assert synthesis is None and note in notes[0]


NEAREST = """
import json, sqlite3, sys, types, unittest.mock
# This Python lacks the tokenizer's libraries, and needs none of them here.
sys.modules["openlore.base.words"] = unittest.mock.Mock()
from openlore.knowledge import store, vectors
opened = store.Store(sqlite3.connect(sys.argv[1]))
assert vectors.load_sqlite_vec(opened.connection)
found = vectors.Vectors(opened, types.SimpleNamespace(name=sys.argv[2]), store.Condition("1"))
print(json.dumps(found.nearest(json.load(sys.stdin), 1000)))
"""


def python_that_loads_extensions():
    probe = "import sqlite3, tomllib; sqlite3.connect(':memory:').enable_load_extension"
    for python in filter(os.path.exists, (sys.executable, "/usr/bin/python3")):
        if subprocess.run([python, "-c", probe], capture_output=True).returncode == 0:
            return python
    return missing("no Python here can load SQLite extensions")


def test_the_fallback_agrees_with_sqlite_vec(machine, model, monkeypatch):
    python = python_that_loads_extensions()
    model.use(embed=True)
    files = {f"k{n}.md": " ".join(f"w{n * m % 97}" for m in range(5 + n * 9)) for n in range(40)}
    project = machine.project(team=files).synced()
    project.store("k3", "w1 w2 w3")
    monkeypatch.setattr("openlore.knowledge.vectors.load_sqlite_vec", lambda connection: False)
    with project.open() as opened:
        embedder = embedder_for(opened.config)
        (vector,) = embedder.embed(["w1 w2 w3 w50"], 10)
        ours = Vectors(opened.store, embedder, opened.scope.visible()).nearest(vector, 1000)
    (machine.home / "sqlite_vec").symlink_to(Path(find_spec("sqlite_vec").origin).parent)
    path = os.pathsep.join([str(machine.home), str(Path(openlore.__file__).parents[1])])
    run, env = (
        [python, "-c", NEAREST, opened.config.database, embedder.name],
        os.environ | {"PYTHONPATH": path},
    )
    theirs = json.loads(subprocess.check_output(run, input=json.dumps(vector).encode(), env=env))
    assert len(ours) == 40 and ours[0].key == theirs[0][0] == "k3"
    assert dict(ours) == pytest.approx(dict(theirs), abs=1e-5)
    assert [x.distance for x in ours] == pytest.approx([x[1] for x in theirs], abs=1e-5)


@pytest.mark.parametrize(
    ("topic", "key"),
    [
        ("自动备份", "zh"),
        ("凌晨", "zh"),
        ("デプロイ", "ja"),
        ("İzmir", "tr"),
        ("izmir", "tr"),
        ("KAPALI", "tr"),
        ("दिन", "day"),
        ("दान", "gift"),
        ("서버", "ko"),
        ("retry count", "code"),
        ("c++", "code"),
    ],
)
def test_words_are_found_in_any_script(machine, topic, key):
    project = machine.project()
    for name, value in {
        "zh": "数据库每天凌晨自动备份。",
        "other": "这份文件很长。",
        "ja": "金曜日にはデプロイしない。",
        "tr": "İzmir sunucusu pazar günü kapalı.",
        "day": "नया दिन शुरू हुआ",
        "gift": "दान की रसीद भेजें",
        "ko": "서버를 재시작하세요",
        "code": "Set maxRetryCount in the C++ client.",
    }.items():
        project.store(name, value)
    assert project.keys(topic) == [key]
