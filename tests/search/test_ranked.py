import random
import sys

import pytest

from openlore.commands.reading.search import search
from openlore.search.kinds import RANKED
from openlore.vfs.folder import UNFILTERED, FolderSource
from openlore.vfs.source import Mount
from openlore.vfs.view import View
from support.commands import run_command, run_script, view_of
from support.indexed import IndexedHost
from support.indexed import search_hits as hits
from support.indexed import search_paths as paths
from support.team import write_tree

FILLER = "Nothing of note stands in this sentence about the weather.\n" * 20
PAGES = {
    "auth.md": f"# Signing in\n\n{FILLER}\n## Tokens\n\nA JWT has an expiry of one hour.\n",
    "code.md": "# Code\n\nCall `spin_lock_irqsave` or parseHttpHeader first.\n",
    "café.md": "# Menu\n\nThe crème brûlée is good.\n",
    "ja.md": "# 設定\n\nサーバーの認証方法を説明します。\n",
    "news/a.md": "---\nauthor: Ada Byron\ndate: 2024-03-05\n---\nThe harbour bridge reopened.\n",
    "news/b.md": "---\nauthor: Max Born\ndate: 2023-11-20\n---\nThe harbour bridge reopened.\n",
}
needs_inotify = pytest.mark.skipif(sys.platform != "linux", reason="needs inotify")


@pytest.fixture
def root(tmp_path):
    write_tree(tmp_path / "docs", PAGES)
    return tmp_path / "docs"


def without(root, *excluded):
    return View([Mount("/docs", FolderSource(str(root), UNFILTERED, excluded=list(excluded)))])


@pytest.mark.parametrize(
    ("query", "best"),
    [
        ("when do my tokens expire?", "auth.md"),
        ("jwt-expiry", "auth.md"),
        ('"unclosed (jwt AND title: *', "auth.md"),
        ("spin_lock_irqsave", "code.md"),
        ("irqsave", "code.md"),
        ("http header", "code.md"),
        ("CREME BRULEE", "café.md"),
        ("cre\u0300me", "café.md"),
        ("認証", "ja.md"),
        ("what did Max Born say of the bridge", "news/b.md"),
        ("the bridge on November 20th, 2023", "news/b.md"),
        ("the bridge on 5 March 2024", "news/a.md"),
    ],
)
def test_any_text_is_a_query(root, query, best):
    assert paths(view_of(root), query)[0] == best


@pytest.mark.parametrize("query", ["zebra", "?!", "\udcff"])
def test_no_match_is_status_1(root, query):
    assert hits(view_of(root), query) == []


def test_a_hit_points_at_its_passage(root):
    (hit,) = hits(view_of(root), "jwt expiry")
    assert list(hit) == [
        "path",
        "start_line",
        "end_line",
        "heading",
        "score",
        "snippet",
        "title",
        "terms",
    ]
    lines = PAGES["auth.md"].splitlines()[hit["start_line"] - 1 : hit["end_line"]]
    assert "A JWT has an expiry of one hour." in lines
    assert "A JWT has an expiry" in hit["snippet"]
    assert "Tokens" in hit["heading"]
    assert len(lines) < 10


def test_a_section_on_the_subject_beats_a_mention(root):
    section = f"# Writing\n\n{FILLER}\n## Approvals\n\nA second person decides.\n"
    write_tree(root, {"a.md": f"{FILLER}Approvals are held.\nSee approvals.\n", "b.md": section})
    assert paths(view_of(root), "approvals") == ["b.md", "a.md"]


def test_paths_and_limits_narrow_a_search(root):
    assert paths(view_of(root), "bridge jwt", "news") == ["news/a.md", "news/b.md"]
    assert len(paths(view_of(root), "-k1", "bridge jwt")) == 1
    piped = run_script("search -l bridge | xargs grep -h author | sort", view=view_of(root))
    assert piped.stdout == b"author: Ada Byron\nauthor: Max Born\n"


@pytest.mark.parametrize(
    ("arguments", "found"),
    [
        (["when", "does", "jwt", "expire"], ["auth.md"]),
        (["jwt", "bridge", "news/"], ["news/a.md", "news/b.md"]),
        (["jwt", "bridge", "/docs/news/a.md", "./auth.md"], ["auth.md", "news/a.md"]),
        (["jwt", "news"], ["auth.md", "news/a.md", "news/b.md"]),
        (["jwt", "news/", "expiry"], ["auth.md", "news/a.md", "news/b.md"]),
        (["jwt expiry", "irqsave"], ["auth.md", "code.md"]),
        (["jwt", "and/or", "irqsave", "."], ["auth.md", "code.md"]),
        (["news/a.md"], ["news/a.md", "news/b.md"]),
        (["jwt bridge", "--exclude", "news"], ["auth.md"]),
        (["jwt bridge", "--exclude", "/docs/news/*", "--exclude=auth.*"], []),
        (["jwt bridge", "--exclude", "news/a.md"], ["auth.md", "news/b.md"]),
    ],
)
def test_a_query_is_told_from_paths_as_it_arrives(root, arguments, found):
    assert sorted(paths(view_of(root), *arguments)) == found


def test_a_mistyped_path_is_named(root):
    outcome = run_command(search, "jwt expiry", "/dosc", view=view_of(root))
    assert (outcome.status, outcome.stderr) == (2, b"search: /dosc: No such file or directory\n")
    outcome = run_command(search, "jwt", "/dosc", view=view_of(root))
    assert outcome.status == 0
    assert outcome.stderr == b"search: /dosc: no such path, so it is part of the query\n"


def test_an_option_that_is_asked_about_is_part_of_the_query(root):
    outcome = run_command(search, "what", "is", "--jwt-expiry=1", "-l", view=view_of(root))
    assert outcome.stdout == b"/docs/auth.md\n"
    assert outcome.stderr == b"search: --jwt-expiry is no option here, so it is part of the query\n"
    assert run_command(search, "-Z", "jwt", view=view_of(root)).status == 2
    assert run_command(search, "jwt", "--help").stdout.startswith(b"Usage: search")


def test_an_offset_goes_on_where_a_limit_stopped(root):
    everything = paths(view_of(root), "jwt bridge")
    assert paths(view_of(root), "-k1", "--offset=1", "jwt bridge") == everything[1:2]
    assert paths(view_of(root), f"-k{10**25}", "--offset=1", "jwt bridge") == everything[1:]


def test_the_explanation_adds_up_to_the_score(root):
    hit = hits(view_of(root), "--explain", "Ada Byron bridge zebra")[0]
    explanation = hit["explain"]
    assert sum(explanation["signals"].values()) == pytest.approx(hit["score"], abs=0.001)
    assert {"word": "bridge", "count": 1, "files": 2} in explanation["words"]
    assert explanation["missing"] == ["zebra"]
    assert explanation["labels"] == [{"field": "author", "value": "Ada Byron", "files": 1}]


@needs_inotify
def test_hidden_files_move_no_score_and_show_in_no_statistic(root, tmp_path):
    query = ["--explain", "Ada Byron on the harbour bridge, and a merger"]
    before = hits(view_of(root), *query)
    write_tree(root, {f"secret/{n}.md": PAGES["news/a.md"] + "merger\n" for n in range(50)})
    host = IndexedHost(root, tmp_path / "cache", kind=RANKED)
    assert hits(view_of(root), *query, host=host) != before
    assert hits(without(root, "secret"), *query, host=host) == before
    host.close()


@needs_inotify
def test_an_indexed_search_opens_only_changed_files(root, tmp_path, monkeypatch):
    host = IndexedHost(root, tmp_path / "cache", kind=RANKED)
    write_tree(root, {"news/a.md": "A tunnel instead.\n"})
    opened, real = [], FolderSource.open
    monkeypatch.setattr(FolderSource, "open", lambda self, at: opened.append(at) or real(self, at))
    outcome = run_command(search, "-l", "bridge tunnel", view=view_of(root), host=host)
    assert sorted(outcome.stdout.split()) == [b"/docs/news/a.md", b"/docs/news/b.md"]
    assert opened == ["news/a.md"]
    host.close()


@needs_inotify
@pytest.mark.parametrize("watch", [True, False])
def test_the_index_changes_no_answer_while_files_change(tmp_path, watch):
    pick, root = random.Random(watch), tmp_path / "docs"
    words = [f"{a}{b}" for a in ("ka", "lo", "mé", "nu", "pi") for b in ("ra", "sto", "vin", "x")]
    names = [f"{folder}/{number}.md" for folder in "abc" for number in range(20)]

    def text(most):
        return " ".join(pick.choices(words, range(1, 21), k=pick.randint(1, most)))

    def page():
        return f"---\ntag: {text(1)}\n---\n# {text(3)}\n\n{text(120)}\n"

    write_tree(root, {name: page() for name in names})
    host = IndexedHost(root, tmp_path / "cache", watch, RANKED)
    for step in range(60):
        if step % 3 == 0:
            write_tree(root, {pick.choice(names): page()})
        if step % 7 == 0:
            (root / pick.choice(names)).unlink(missing_ok=True)
        if step % 5 == 4:
            host.rebuild()
        view, query = without(root, *pick.sample(["b", "c/3.md"], step % 3)), text(12)
        assert hits(view, "--explain", query, host=host) == hits(view, "--explain", query), query
    host.close()
