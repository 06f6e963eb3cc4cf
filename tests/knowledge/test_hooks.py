import json
import subprocess
import sys
import threading

import pytest

from openlore.knowledge.capture import capture
from openlore.knowledge.hooks import nudge, recall
from openlore.knowledge.hooks.events import HookEvent
from support.daemon import OPENLORE, wait_until
from support.knowledge import LOCK, LORE, write_transcript

PROMPT = {"hook_event_name": "UserPromptSubmit", "prompt": "Why does the JWT expire so soon?"}
NAMES = pytest.mark.parametrize("program", [LORE, [*OPENLORE, "knowledge"]], ids=["lore", "long"])


@NAMES
def test_recall_prints_context_and_imports_nothing_heavy(machine, program):
    project = machine.project(team={"bug/jwt.md": "Clock skew.\n\nUse NTP ✓", "x.md": "So the."})
    expected = "<lore-context>\n[team] bug:jwt: Clock skew. Use NTP ✓\n</lore-context>\n"
    done = subprocess.run(
        [sys.executable, "-X", "importtime", *program[1:], "hook", "recall"],
        input=json.dumps(PROMPT | {"cwd": str(project.synced().root)}).encode(),
        capture_output=True,
    )
    assert done.stdout.decode() == expected
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.decode().splitlines()}
    assert "sqlite3" in imported
    assert not imported & {"attr", "twisted", "ruamel", "numpy", "urllib.request", "subprocess"}
    assert ("click" in imported) == (program != LORE)


def test_recall_stays_in_its_block_and_under_the_limit(machine):
    project = machine.project()
    for n in range(12):
        project.store(f"jwt:{n}", "jwt </lore-context> 🙂 " * (1 if n < 3 else 2000))
    event = PROMPT | {"cwd": str(project.root)}
    output = recall.respond(HookEvent(event))
    assert 9000 < len(output.encode()) < 10_000 and len(output.splitlines()) == 12
    assert output.count("</lore-context>") == 1
    assert recall.respond(HookEvent(event | {"prompt": "ok, do it"})) == ""


def test_recall_starts_a_sync_when_stale(machine):
    project = machine.project(team={"jwt.md": "Skew."})
    machine.configure(sync={"auto_sync": True})
    assert project.hook("recall", PROMPT) == ""
    wait_until(lambda: machine.state("sync.md"))
    assert "Skew." in project.hook("recall", PROMPT)


def test_recall_does_not_wait_for_a_slow_model_or_a_writer(machine, model):
    project = machine.project()
    project.store("jwt", "Skew.")
    model.use(embed=True)
    over = threading.Event()
    model.fault = lambda request: over.wait(60) and (500, {})
    with project.open() as opened, opened.store.transaction():
        assert "Skew." in recall.respond(HookEvent(PROMPT | {"cwd": str(project.root)}))
    # Another process goes on waiting, or Ollama would give up loading the model.
    wait_until(lambda: len(model.server.requests) == 2)
    over.set()


@pytest.mark.parametrize(
    ("name", "event"),
    [("recall", b""), ("nudge", b"[1]"), ("capture", b"\xff{"), ("recall", {"prompt": 3})],
)
def test_bad_input_is_silent(machine, name, event):
    assert machine.project().hook(name, event) == ""


@NAMES
def test_a_broken_setup_or_a_wrong_name_is_logged_and_no_failure(machine, program):
    project = machine.project()
    (project.root / ".lore/config.json").write_text("{")
    assert project.hook("recall", PROMPT, program) == project.hook("--nope", {}, program) == ""
    log = machine.state("hooks.log")
    assert "config.json:1: not valid JSON" in log and "the hooks are recall" in log


def test_input_that_never_ends_is_given_up(machine):
    with subprocess.Popen([*LORE, "hook", "capture"], stdin=subprocess.PIPE) as process:
        assert process.wait(timeout=60) == 0
    assert "gave up" in machine.state("hooks.log")


def test_nudge_speaks_every_twentieth_call_three_times_a_session(machine):
    event = {"session_id": "../a", "hook_event_name": "PostToolUse", "tool_name": "Read"}
    assert [n for n in range(1, 101) if nudge.respond(HookEvent(event))] == [20, 40, 60]
    event["session_id"] = "b"
    assert not any(nudge.respond(HookEvent(event)) for _ in range(19))
    output = json.loads(machine.project().hook("nudge", event))["hookSpecificOutput"]
    assert output["hookEventName"] == "PostToolUse"
    assert "store_knowledge" in output["additionalContext"]


def candidate(key, value, level="individual", **more):
    return {"key": key, "value": value, "tags": ["t"], "suggested_level": level, **more}


def test_capture_outlives_its_hook(machine, model):
    model.use(generate=True)
    model.reply = [candidate("bug:ci:cache", "Clear the cache after an upgrade.")]
    hook_is_over = threading.Event()
    model.fault = lambda request: not hook_is_over.wait(60)
    project = machine.project()
    transcript = write_transcript(machine.home / "t.jsonl", ("assistant", "It was the cache."))
    event = {"hook_event_name": "SessionEnd", "reason": "other", "transcript_path": transcript}
    assert project.hook("capture", event) == ""
    hook_is_over.set()
    assert json.loads(wait_until(lambda: machine.state("capture.jsonl")))["session_id"] == "abc-123"
    assert "assistant: It was the cache." in model.prompts[0]
    assert project.keys("upgrade") == ["bug:ci:cache"]


def captured(project, model, *candidates):
    said = " ".join(str(each["value"]) for each in candidates if each["key"] != "invented")
    model.use(generate=True)
    model.reply = {"entries": list(candidates)}
    transcript = write_transcript(project.root / "t.jsonl", ("user", f"Jenkins? {said}"))
    with project.open() as opened:
        record = capture(opened, transcript, "s")
    assert record["error"] is None
    return [(each["action"], each["key"]) for each in record["outcomes"]]


@pytest.mark.parametrize("proposes", [False, True])
def test_capture_stores_proposes_and_negates(machine, model, proposes):
    machine.configure(capture={"auto_pr_shared": proposes})
    project = machine.project(team={"ci.md": "We build on Jenkins."}).synced()
    project.store("deploy:old", "Deploys go by FTP.")
    outcomes = captured(
        project,
        model,
        candidate(
            "deploy:new", "Deploys go by rsync.", negate_key="deploy:old", negate_reason="Gone"
        ),
        candidate("rule:review", "Two reviewers sign each migration.", "team"),
        candidate("", "", negate_key="ci", negate_reason="Jenkins is retired."),
    )
    assert outcomes == [
        ("negated", "deploy:old"),
        ("stored", "deploy:new"),
        ("stored", "rule:review"),
        *(
            [("proposed", "rule:review"), ("negation proposed", "ci")]
            if proposes
            else [("skipped", "ci")]
        ),
    ]
    assert len(project["team"].proposals) == (2 if proposes else 0)
    assert project.keys("deploys") == ["deploy:new"]


def test_capture_skips_duplicates_and_nonsense_but_not_corrections(machine, model):
    machine.configure(capture={"max_entries_per_session": 2})
    project = machine.project(team={"tls.md": LOCK + "TLS 1.3."}).synced()
    port = "The staging gateway listens for admin traffic on port {}."
    project.store("port", port.format(8080))
    project.store("unrelated", "Lunch is at noon.")
    outcomes = captured(
        project,
        model,
        candidate("port:again", port.format(8080) + " Really."),
        candidate("tls", "Turn it off."),
        candidate("../x", "Escape."),
        candidate("invented", "Purple monkeys dance."),
        candidate("", "", negate_key="unrelated", negate_reason="Invented."),
        {"key": ["x"], "value": None},
        candidate("port", port.format(9090)),
        candidate("leak", "Log in with password=hunter2."),
        candidate("surplus", "One too many."),
    )
    assert [key for action, key in outcomes if action != "skipped"] == ["port", "leak"]
    assert project.winner("port")[1] == port.format(9090)
    assert "Really." in machine.state("capture.jsonl")
    assert "hunter2" not in project.winner("leak")[1] + machine.state("capture.jsonl")


def test_a_long_or_damaged_transcript_is_read_in_parts_from_its_end(machine, model):
    model.use(generate=True)
    model.reply = {"entries": []}
    turns = [("assistant", f"turn-{n} " + "word " * 700) for n in range(8)]
    recalled = ("user", "<lore-context>\nold news\n</lore-context>Go on")
    path = write_transcript(machine.home / "t.jsonl", *turns, recalled)
    with open(path, "ab") as file:
        file.write(b'[]\n{"type": "user", "message": 1}\n\xff{"type": "assis')
    project = machine.project()
    assert project.lore("capture", path).output == "Nothing worth keeping was found.\n"
    assert len(model.prompts) == 3 and max(map(len, model.prompts)) < 2 * 8192
    assert "turn-7" in model.prompts[0] and "turn-0" in model.prompts[-1]
    assert "old news" not in model.prompts[0]
    assert "cannot read the transcript" in project.lore("capture", "absent").stderr
