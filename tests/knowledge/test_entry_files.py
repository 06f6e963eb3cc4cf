import pytest
from hypothesis import given
from hypothesis import strategies as st

from openlore.knowledge.entries import check_key, join_tags, normalise_text
from openlore.knowledge.entry_files import MAX_FILE, key_of, negation_body, read_entry, write_entry
from openlore.knowledge.errors import KnowledgeError

TYPOS = ["lokc", "lcok", "olck", "lok", "Locks", "lockd", "is_locked"]
CLEAN = "---\ntags: [auth, jwt]\nlock: true\n---\n\nFirst line.\nSecond line.\n"


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        "\n\n" + CLEAN,
        CLEAN.replace("---\n", "--- \n"),
        CLEAN.replace("\n---\n", "\n...\n"),
        CLEAN.replace("[auth, jwt]", "auth, jwt"),
        CLEAN.replace("[auth, jwt]", '"auth,jwt, auth"'),
        CLEAN.replace(" [auth, jwt]", "\n  - auth\n  - jwt"),
        *(CLEAN.replace("true", word) for word in ("yes", "Yes", "on", '"true"', "1", "TRUE # !")),
        CLEAN.replace("lock:", "Lock:"),
        CLEAN.replace("lock:", "locked:"),
        CLEAN.replace("lock:", "title: Unknown keys are fine\nlock:"),
    ],
)
def test_other_spellings_read_like_the_clean_form(text):
    entry = read_entry("k", text.encode())
    assert entry == read_entry("k", CLEAN.encode())
    assert (entry.value, entry.tags, entry.locked, entry.problem) == (
        "First line.\nSecond line.",
        "auth,jwt",
        True,
        None,
    )


@pytest.mark.parametrize(
    ("content", "problem"),
    [
        (b"---\ntags: [a\nlock: true\n---\nBody", "not valid YAML: line 3"),
        (b"---\nlock: true\nBody", "no closing ---"),
        (b"---\nlock:true\n---\nBody", "not made of 'name: value' lines"),
        (b"---\ntags: a\n\tlock: true\n---\nBody", "not valid YAML"),
        (b"---\nlock: false\nlock: true\n---\nBody", "gives lock twice"),
        (b"---\nmeta:\n  lock: true\n---\nBody", "indented"),
        (b"---\nlock: maybe\n---\nBody", "lock must be true or false"),
        *((f"---\n{name}: true\n---\nBody".encode(), "taken for 'lock'") for name in TYPOS),
        (b"---\ntags: {a: b}\nlock: true\n---\nBody", "tags must be a list"),
        (b"---\nlock: true\ntags:\n" + b"- " * 1000 + b"\n---\nBody", "not valid YAML"),
        (b"---\nlock: true\n---\nBody \0\1\2", "not text"),
        (b"---\nlock: true\n---\nBody" + b" x" * MAX_FILE, "the rest is left out"),
    ],
    ids=lambda each: str(each)[:40],
)
@pytest.mark.usefixtures("usual_recursion_limit")
def test_a_broken_file_is_reported_and_keeps_its_lock_and_text(content, problem):
    entry = read_entry("k", content)
    assert problem in entry.problem
    assert entry.locked and "Body" in entry.value


@pytest.mark.parametrize(
    "text",
    [
        "lock: true\n",
        "---\nblock: true\nmock: true\nlocal: true\nlook: modern\n---\n",
        "---\nlock: no\n---\n",
        "---\nlock:\n---\n",
        "---\n---\nlock: true",
        "---\ntags: [\nlock: false\n---\nlock: true",
        "---\ntitle: 'deadlock: a story'\n---\n",
    ],
)
def test_no_lock_is_invented(text):
    assert not read_entry("k", text.encode()).locked


@given(
    st.binary(max_size=60) | st.text("-\n:[]{}&*!?|>'\"%@ lock\ufeff", max_size=40).map(str.encode)
)
def test_any_front_matter_gives_an_entry(content):
    assert read_entry("k", b"---\n" + content + b"\n---\nBody").value.endswith("Body")


_TEXT = st.text(st.characters(codec="utf-8", exclude_characters="\0"), min_size=1, max_size=30)


@given(_TEXT | st.just("---\nlock: true\n---\nx"), st.lists(_TEXT | st.just("no"), max_size=3))
def test_what_is_written_reads_back(value, tags):
    value, tags = normalise_text(value), join_tags(tags)
    entry = read_entry("k", write_entry({"tags": tags.split(",") if tags else None}, value))
    assert (entry.value, entry.tags, entry.locked, entry.problem) == (value, tags, False, None)


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_other_encodings_read_like_utf_8(encoding):
    text = CLEAN + "Le café est fermé."
    assert read_entry("k", text.encode(encoding)) == read_entry("k", text.encode())


@pytest.mark.parametrize(
    "head", ["project: shop", "porjects: [shop]", "tags: [\nprojects:\n  - shop", "Projects: shop"]
)
def test_a_slip_does_not_open_an_entry_to_every_project(head):
    assert read_entry("k", f"---\n{head}\n---\nBody".encode()).projects == "shop"


def test_a_rewrite_keeps_the_rest_of_the_front_matter():
    old = b"---\n# Ask Kim first.\nowner: 'kim'\ntags: [a]\n---\nOld\ntext"
    new = write_entry({"negated": True}, negation_body("No\nmore", "Old\ntext"), old)
    assert new.decode() == (
        "---\n# Ask Kim first.\nowner: 'kim'\ntags: [a]\nnegated: true\n---\n\n"
        "[NEGATED] No more\n\nPrevious value: Old\ntext\n"
    )
    entry = read_entry("k", new)
    assert (entry.negated, entry.value) == ("No more", "Old\ntext")


def test_keys_come_from_paths():
    keys = {"bug/auth/jwt.md": "bug:auth:jwt", "a.markdown": "a", "x/README.MD": "x:README"}
    skipped = ["README.md", "readme.markdown", ".github/a.md", "a/.b.md", "../a.md", "a.txt", "md"]
    assert {path: key_of(path) for path in [*keys, *skipped]} == keys | dict.fromkeys(skipped)


@pytest.mark.parametrize(
    "key",
    ["", "..:x", "../x", "/etc/x", "a/b", "a\\b", ".git:x", "a::b", "a:", "a\n", "a b", "README"],
)
def test_a_key_cannot_leave_the_repository_or_hide_in_it(key):
    with pytest.raises(KnowledgeError, match="is not a key"):
        check_key(key)
