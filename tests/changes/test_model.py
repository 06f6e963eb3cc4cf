"""The change path against a plain model of files and of what each agent has seen."""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test

from openlore.db import contents, journal
from openlore.db.journal import FileId
from openlore.vfs.writing import Action, Conflict
from support.change_path import Bench

AGENTS = st.sampled_from(["ada", "bob"])
NAMES = st.sampled_from(["a.md", "d/b.md", "d/c.md"])
CONTENTS = st.sampled_from([b"", b"x", b"y", b"\xff\0"])


class Changes(RuleBasedStateMachine):
    def __init__(self, url=None):
        super().__init__()
        self.url = url
        self.home = TemporaryDirectory()
        self.bench = Bench(Path(self.home.name), url)
        self.files = {}
        self.seen = {}
        #: The agents whose writes each file holds.
        self.authors = {}
        #: Every content that a change wrote, replaced or removed.
        self.kept = set()

    def teardown(self):
        self.bench.close()
        self.home.cleanup()

    def put(self, name, content):
        if content != self.files.get(name):
            self.kept |= {(name, each) for each in (self.files.get(name), content)} - {(name, None)}
        self.files[name] = content

    @rule(agent=AGENTS, name=NAMES)
    def read(self, agent, name):
        if name in self.files:
            self.seen[agent, name] = self.files[name]
            self.bench.read(name, agent)

    @rule(agent=AGENTS, name=NAMES, content=CONTENTS)
    def write(self, agent, name, content):
        current = self.files.get(name)
        is_stale = self.seen.get((agent, name), current) != current
        others = self.authors.get(name, set()) - {agent}
        is_unseen = (agent, name) not in self.seen and others and current
        if (is_stale or is_unseen) and content != current:
            with pytest.raises(Conflict):
                self.bench.apply(Action.WRITE, name, content, agent)
            if current is None:
                del self.seen[agent, name]
        else:
            self.bench.apply(Action.WRITE, name, content, agent)
            if content != current:
                self.authors[name] = {agent}
            self.put(name, content)
            self.seen[agent, name] = content

    @rule(agent=AGENTS, name=NAMES, content=CONTENTS)
    def append(self, agent, name, content):
        self.bench.apply(Action.APPEND, name, content, agent)
        old = self.files.get(name)
        self.put(name, (old or b"") + content)
        if content or old is None:
            self.authors.setdefault(name, set()).add(agent)
        if old is None or self.seen.get((agent, name)) == old:
            self.seen[agent, name] = self.files[name]

    @rule(agent=AGENTS, name=st.sampled_from(["a.md", "d", "d/b.md"]))
    def remove(self, agent, name):
        if not (self.bench.docs / name).exists():
            with pytest.raises(OSError):
                self.bench.apply(Action.REMOVE_TREE, name, agent=agent)
            return
        self.bench.apply(Action.REMOVE_TREE, name, agent=agent)
        for gone in [each for each in self.files if each.startswith(name)]:
            self.kept.add((gone, self.files.pop(gone)))
            self.seen.pop((agent, gone), None)
            self.authors.pop(gone, None)

    @rule(name=NAMES)
    def edit_on_disk(self, name):
        (self.bench.docs / name).parent.mkdir(exist_ok=True)
        (self.bench.docs / name).write_bytes(b"by hand")
        if self.files.get(name) != b"by hand":
            self.authors.pop(name, None)
        self.files[name] = b"by hand"

    @rule()
    def restart(self):
        self.bench.close()
        self.bench = Bench(Path(self.home.name))
        self.bench.recover()

    @invariant()
    def the_disk_is_the_model(self):
        assert self.bench.files() == self.files

    @invariant()
    def nothing_is_lost(self):
        with self.bench.database.transaction() as connection:
            entries = list(journal.below(connection, [FileId("docs", "")]))
            kept = {(each.path, contents.read(connection, each.hash)) for each in entries}
        assert self.kept <= kept


class SharedChanges(Changes):
    """Two nodes take turns, and the journal wins over their disks."""

    def __init__(self, url):
        super().__init__(url)
        self.other = Bench(Path(self.home.name) / "other", url)

    def teardown(self):
        self.other.close()
        super().teardown()

    @rule()
    def use_the_other_node(self):
        self.bench, self.other = self.other, self.bench
        self.bench.node.replica.refresh()

    @rule(name=NAMES, content=CONTENTS)
    def edit_on_disk(self, name, content):
        (self.bench.docs / name).parent.mkdir(exist_ok=True)
        (self.bench.docs / name).write_bytes(content + b"!")
        self.bench.node.replica.refresh([FileId("docs", name)])

    @rule(loses_its_disk=st.booleans())
    def restart(self, loses_its_disk):
        home, before = self.other.home, tree(self.bench.docs)
        self.other.close()
        if loses_its_disk:
            shutil.rmtree(home / "state")
        self.other = Bench(home, self.url)
        assert tree(self.other.docs) == before


def tree(root):
    return {
        path.relative_to(root): path.is_file() and path.read_bytes() for path in root.rglob("*")
    }


def test_the_change_path_agrees_with_the_model(new_database):
    def machine():
        url = new_database()
        return SharedChanges(url) if url else Changes()

    effort = settings(max_examples=20, stateful_step_count=25, phases=[Phase.generate])
    run_state_machine_as_test(machine, settings=effort)
