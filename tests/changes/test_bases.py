"""Which overwrites are refused, by what each agent and session has seen."""

import itertools
import time

import pytest

from openlore.access.principal import Caller
from openlore.db import seen
from openlore.db.journal import FileId
from openlore.vfs.writing import Action, Conflict
from support.change_path import Bench

PAGE = """# Release plan

Status: draft
Updated: Monday

We ship the importer first, and the exporter a week later.

## Tasks

- write the notes
- tag the build
"""
_numbers = itertools.count()


@pytest.fixture(scope="module")
def bench(tmp_path_factory):
    bench = Bench(tmp_path_factory.mktemp("bases"))
    yield bench
    bench.close()


class Page:
    """A file on disk. Without a session, each call is a new connection of the agent `ada`."""

    def __init__(self, bench, text=PAGE):
        self.bench, self.name = bench, f"page{next(_numbers)}.md"
        self.file = bench.docs / self.name
        if text is not None:
            self.file.write_text(text)

    def read(self, agent=None, whole=True):
        return self.bench.read(self.name, agent or connect(), whole).decode()

    def write(self, text, agent=None, action=Action.WRITE, **options):
        self.bench.apply(action, self.name, text.encode(), agent or connect(), **options)

    def refusal(self, text, agent=None, **options):
        before = self.file.read_text()
        with pytest.raises(Conflict) as conflict:
            self.write(text, agent, **options)
        assert self.file.read_text() == before
        return conflict.value.strerror


def connect(user="ada"):
    return Caller(user=user, session=f"s{next(_numbers)}", session_started=time.time())


def swap(old, new):
    return lambda text: text.replace(old, new)


def add(line):
    return lambda text: f"{text}{line}\n"


def both(*edits):
    return lambda text: edits[1](edits[0](text))


@pytest.fixture
def page(bench):
    return Page(bench)


def test_an_open_connection_keeps_its_own_base(page):
    one, other = connect(), connect()
    page.read(one)
    page.read(other)
    page.write("B\n", other)
    assert "changed by anonymous" in page.refusal("A\n", one)
    page.read(one)
    page.write("A\n", one)


def test_a_session_keeps_its_base_however_much_the_others_do(page):
    one = connect()
    page.read(one)
    for number in range(40):
        page.write(f"{number}\n")
    page.read()
    page.refusal("A\n", one)


def test_what_a_parallel_session_created_is_not_replaced_unseen(bench):
    page, early = Page(bench, None), connect()
    page.write("B\n")
    assert "already exists" in page.refusal("A\n", early)
    page.write("a later connection\n")


@pytest.mark.parametrize("action", [Action.WRITE, Action.APPEND])
def test_what_another_agent_wrote_is_not_replaced_unseen(page, action):
    page.write("by bob\n", "bob", action)
    page.write("by ada\n", action=Action.APPEND)
    assert "you have not read it" in page.refusal("A\n")
    page.read()
    page.write("A\n")


def test_a_glimpse_gives_a_base_but_renews_none(page):
    page.read(whole=False)
    page.write("more\n", "bob", Action.APPEND)
    for _ in range(40):
        page.read(whole=False)
    assert "+more" in page.refusal("A\n")
    page.write(PAGE.replace("draft", "final") + "more\n")


TWO_EDITS = {
    "apart": (swap("draft", "final"), swap("tag the", "sign the")),
    "adjacent lines": (swap("draft", "final"), swap("Monday", "Tuesday")),
    "one paragraph": (swap("importer", "parser"), swap("a week", "two days")),
    "both append": (add("- book a room"), add("- tell support about it")),
    "both append alike": (add("- note from agent A"), add("- note from agent B")),
    "append and edit": (add("- book a room"), swap("tag the", "sign the")),
    "deletion": (swap("- write the notes\n", ""), swap("draft", "final")),
    "new sections": (add("\n## Risks\n\nNone."), swap("## Tasks", "## Scope\n\nAll.\n\n## Tasks")),
    "both date it": (
        both(swap("Monday", "Friday"), add("- book a room")),
        both(swap("Monday", "Friday"), swap("importer", "parser")),
    ),
    "each dates it": (
        both(swap("Monday", "Friday"), add("- book a room")),
        both(swap("Monday", "Sunday"), swap("importer", "parser")),
    ),
}


@pytest.mark.parametrize("edits", TWO_EDITS.values(), ids=TWO_EDITS)
def test_a_write_built_on_an_older_version_is_refused(page, edits):
    first, second = page.read(), page.read()
    page.write(edits[0](first))
    assert "built on the version before" in page.refusal(edits[1](second))
    page.write(edits[1](page.read()))


def test_it_is_refused_after_the_first_agent_has_gone_on(page):
    first, second = page.read(), page.read()
    page.write(first + "- book a room\n")
    page.write(page.read().replace("a room", "the hall"))
    page.read()
    page.refusal(second.replace("draft", "final"))


def test_an_agent_that_reads_after_the_refusal_may_insist(page):
    first, second = page.read(), page.read()
    page.write(first.replace("draft", "final"))
    for _ in range(2):
        page.refusal(second + "- book a room\n")
    page.read()
    page.write(second + "- book a room\n")


LONE_AGENT = {
    "builds on its writes": [add("- one"), add("- two"), swap("draft", "final"), add("- three")],
    "flips": [swap("draft", "final"), swap("final", "draft")] * 3,
    "advances": [swap("draft", "review"), swap("review", "final"), swap("final", "draft")],
    "flips and dates": [
        both(swap("draft", "final"), swap("Monday", "Tuesday")),
        both(swap("final", "draft"), swap("Tuesday", "Friday")),
    ],
    "flips and logs": [
        both(swap("draft", "final"), add("closed")),
        both(swap("final", "draft"), add("opened again")),
    ],
    "rewords": [add("- book a rom"), swap("a rom", "a room"), swap("book a", "reserve a")],
    "starts anew": [add("- one"), lambda _: "# Release plan\n\nCancelled.\n", lambda _: "x\n"],
    "takes back": [add("- one"), add("- two"), swap("- one\n", ""), swap("- two\n", "")],
}


@pytest.mark.parametrize("edits", LONE_AGENT.values(), ids=LONE_AGENT)
@pytest.mark.parametrize("rereads", [True, False])
def test_a_lone_agent_is_not_obstructed(bench, edits, rereads):
    page = Page(bench, None)
    page.write(PAGE)
    text = page.read()
    for edit in edits:
        page.write(text := edit(page.read() if rereads else text))
    page.write("without reading\n", action=Action.APPEND)
    page.write("from scratch\n")


def test_a_merge_keeps_both_edits_again_and_again(page):
    mine = page.read().replace("draft", "review")
    page.write("- by bob\n", "bob", Action.APPEND)
    page.write(mine, merge=True)
    page.refusal(mine.replace("review", "final"))
    page.write(mine.replace("review", "final"), merge=True)
    assert page.file.read_text() == PAGE.replace("draft", "final") + "- by bob\n"


def test_agents_that_share_a_name_can_merge(page):
    first, second = page.read(), page.read()
    page.write(first := first.replace("draft", "final"))
    page.write(second + "- book a room\n", merge=True)
    page.write(first.replace("importer", "parser"), merge=True)
    assert page.file.read_text() == first.replace("importer", "parser") + "- book a room\n"


def test_a_merge_refuses_an_overlap_and_shows_it(page):
    mine = page.read().replace("draft", "review")
    page.write(page.read("bob").replace("draft", "final"), "bob")
    message = page.refusal(mine, merge=True)
    assert "both changed line 3" in message
    assert "\n-Status: draft\n+Status: final\n" in message


def test_a_named_hash_opens_no_other_file(bench, page):
    secret = Page(bench, None)
    secret.write("hunter2\n")
    digest = bench.apply(Action.WRITE, secret.name, b"hunter2\n").steps[0].digest
    assert "hunter2" not in page.refusal("x\n", expect=digest, merge=True)


def test_the_log_of_reads_is_pruned(bench, page):
    def count():
        with bench.database.transaction() as connection:
            return len(seen.recent(connection, "anonymous/ada", FileId("docs", page.name), "", 0))

    for _ in range(20):
        page.read()
    for days, left in ((0, 20), (1, 8), (8, 1), (91, 0)):
        bench.prune(0, now=time.time() + days * 86400)
        assert count() == left
