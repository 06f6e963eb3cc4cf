"""What `search` finds by words, how it folds and shows hits, and what it says about misses."""

import pytest

from openlore.commands.reading.search import search
from openlore.search.kinds import RANKED
from openlore.search.ranked import analysis, collecting
from openlore.vfs.folder import UNFILTERED, FolderSource
from openlore.vfs.source import Mount
from openlore.vfs.view import View
from support.commands import run_command, run_script, view_of
from support.indexed import IndexedHost, search_hits, search_paths
from support.team import write_tree

GUIDE = """# Caching

The cache keeps rendered pages in memory, so that a second request for the same page is answered
without asking the database. Entries expire after five minutes unless you set another lifetime.

## Redis

To share the cache between servers, point it at Redis:

```python
CACHES = {
    "backend": "redis",
}
```

Restart the server afterwards.

## Files

A cache in files is slower, but it survives a restart of the machine.
"""
FRENCH = "# Mise en cache\n\nPour partager le cache entre plusieurs serveurs, utilisez Redis.\n"


@pytest.fixture
def docs(tmp_path):
    def docs(files):
        for name, content in files.items():
            (path := tmp_path / "docs" / name).parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return view_of(tmp_path / "docs")

    return docs


def output(view, *arguments, **options):
    return run_command(search, *arguments, view=view, **options).stdout.decode()


@pytest.mark.parametrize(
    ("query", "first"),
    [("INC-2207", "a"), ("7.3.12", "e"), ("C#", "sharp"), ("C++", "plus"), ("C", "plain")],
)
def test_an_identifier_is_matched_whole(docs, query, first):
    view = docs(
        {
            "a.md": "The outage INC-2207 began when a disk filled up on the primary.",
            "b.md": "# INC-3150\n\nINC-3150 dropped 2207 requests.",
            "e.md": "Release 7.3.12 mends a leak in the connection pool.",
            "d.md": "Release 7.12.3 follows 12.7.3.",
            "sharp.md": "Our billing service is written in C# and runs on Linux.",
            "plus.md": "Our render engine is written in C++ and runs on Linux.",
            "plain.md": "The driver is in C.",
        }
    )
    assert search_paths(view, query)[0] == f"{first}.md"


@pytest.mark.parametrize(
    ("texts", "queries"),
    [
        (["Guests join the Wi-Fi in the lobby.", "The wifi is slow upstairs."], ["wifi", "Wi-Fi"]),
        (["هَذَا كِتَابٌ جَدِيدٌ", "هذا كتاب قديم"], ["كتاب", "كِتَابٌ"]),
        (
            ["Le café est très chaud, déjà prêt.".encode("cp1252"), "Un café".encode("utf-16")],
            ["café"],
        ),
    ],
)
def test_other_spellings_and_encodings_match(docs, texts, queries):
    view = docs(dict(zip(("a.md", "b.md"), texts, strict=True)))
    for query in queries:
        assert sorted(search_paths(view, query)) == ["a.md", "b.md"]


def test_the_page_that_defines_a_name_beats_those_that_use_it(docs):
    other = "".join(f".. setting:: OTHER_{n}\n\n   Something else entirely.\n\n" for n in range(40))
    view = docs(
        {
            "howto.rst": "Use TIME_LIMIT.\n\nRaise TIME_LIMIT if TIME_LIMIT is too low.\n",
            "ref.rst": f"Settings\n========\n\n{other}.. setting:: TIME_LIMIT\n\n   In seconds.\n",
        }
    )
    hit = search_hits(view, "TIME_LIMIT")[0]
    assert (hit["path"], hit["heading"]) == ("/docs/ref.rst", "TIME_LIMIT")


@pytest.mark.parametrize("indexed", [False, True])
def test_only_the_directories_that_a_caller_sees_are_searched(docs, tmp_path, indexed):
    view = docs({"merger/billing/a.md": "Send invoices.\n", "merger/hiring/a.md": "Send offers.\n"})
    host = IndexedHost(tmp_path / "docs", tmp_path / "cache", kind=RANKED) if indexed else None
    assert search_paths(view, "hiring send", host=host)[0] == "merger/hiring/a.md"
    assert len(search_paths(view, "merger", host=host)) == 2
    inner = View([Mount("/docs", FolderSource(str(tmp_path / "docs"), UNFILTERED, "merger"))])
    assert search_paths(inner, "billing", host=host) == ["billing/a.md"]
    assert search_paths(inner, "merger", host=host) == []


def test_a_quoted_phrase_must_match_as_one(docs):
    filler = "Nothing here bears on it at all.\n\n" * 30
    view = docs(
        {"a.md": f"Limit the rate.\n\n{filler}The rate limit is ten.\n", "b.md": "Limit rate."}
    )
    (hit,) = search_hits(view, '"rate limit"')
    assert hit["path"] == "/docs/a.md" and "rate limit is ten" in hit["snippet"]
    assert output(view, '"ten rate"') == "no close match: no file has that phrase\n"
    outcome = run_command(search, "-l", 'a limit like "ten a minute"', view=view)
    assert outcome.stdout.startswith(b"/docs/a.md\n")
    assert b"no file has the quoted phrase" in outcome.stderr


@pytest.mark.parametrize("indexed", [False, True])
def test_a_misspelt_word_falls_back_to_the_nearest_in_the_view(docs, tmp_path, indexed):
    view = docs(
        {"a.md": "Approvals need a transaction.\n", "secret/b.md": "The takeover, approval."}
    )
    host = IndexedHost(tmp_path / "docs", tmp_path / "cache", kind=RANKED) if indexed else None
    narrow = View(
        [Mount("/docs", FolderSource(str(tmp_path / "docs"), UNFILTERED, "", ["secret"]))]
    )
    for typed, meant in [("aprovals", "approvals"), ("Tarnsacton", "transaction")]:
        outcome = run_command(search, "-l", typed, view=narrow, host=host)
        assert outcome.stdout == b"/docs/a.md\n"
        assert f"no file has '{typed}', so '{meant}' was searched for" in outcome.stderr.decode()
    assert search_paths(view, "takeovr", host=host) == ["secret/b.md"]
    # `approval` has the term of a word in the view, but only a hidden file spells it so.
    for typed in ("takeovr", "aproval"):
        outcome = run_command(search, "-l", typed, view=narrow, host=host)
        assert (outcome.stdout, outcome.stderr) == (b"", b"")


def test_a_word_in_a_sentence_is_not_swapped_for_another_real_one(docs):
    view = docs({"a.md": "Sort the rows of the database in this order.\n"})
    outcome = run_command(search, "sort older databse rows quickly", view=view)
    assert outcome.stderr == b"search: no file has 'databse', so 'database' was searched for\n"


class TestFolding:
    OLD = GUIDE.replace("five minutes", "an hour") + "\nMemcached works too.\n"

    @pytest.mark.parametrize(
        ("new", "old"),
        [
            ("v1.10/cache.md", "v1.9/cache.md"),
            ("docs/cache.md", "versioned_docs/version-2.0/cache.md"),
            ("cache.md", "archive/v1/cache.md"),
            ("app-5.2/en/cache.md", "app-4.2/en/cache.md"),
            ("16/cache.md", "9.6/cache.md"),
        ],
    )
    def test_the_newest_version_leads_unless_only_an_older_one_answers(self, docs, new, old):
        view = docs({new: GUIDE, old: self.OLD})
        (hit,) = search_hits(view, "share the cache")
        assert (hit["path"], hit["also"]) == (f"/docs/{new}", [f"/docs/{old}"])
        assert search_paths(view, "memcached cache") == [old]
        assert sorted(search_paths(view, "--all", "share the cache")) == sorted([new, old])

    def test_a_version_that_is_asked_for_leads(self, docs):
        view = docs({"5.2/cache.md": GUIDE, "4.2/cache.md": self.OLD})
        assert search_paths(view, "redis cache in 4.2") == ["4.2/cache.md"]

    @pytest.mark.parametrize(
        ("english", "french"),
        [
            ("en/cache.md", "fr/cache.md"),
            ("cache.md", "cache.fr.md"),
            ("docs/cache.md", "i18n/fr/docusaurus-plugin-content-docs/current/cache.md"),
        ],
    )
    def test_the_language_of_the_query_leads(self, docs, english, french):
        view = docs({english: GUIDE, french: FRENCH})
        assert search_paths(view, "redis") == [english]
        assert search_paths(view, "partager le cache Redis") == [french]
        assert f"[also in /docs/{french}]" in output(view, "survives a restart")

    def test_copies_fold_and_do_not_crowd_out_other_pages(self, docs):
        copies = {f"team{n}/notes{n}.md": GUIDE for n in range(60)}
        view = docs({**copies, "other.md": "Nothing about a cache.\n"})
        first, second = search_hits(view, "cache")
        assert (len(first["also"]), second["path"]) == (59, "/docs/other.md")

    @pytest.mark.parametrize("folders", [("hr", "it"), ("2023", "2024"), ("1", "2")])
    def test_pages_that_only_share_a_name_stay_apart(self, docs, folders):
        texts = [
            "# Leave\n\nThe policy for holidays and the rules.",
            "# Laptops\n\nThe policy for disks.",
        ]
        view = docs({f"{f}/policy.md": text for f, text in zip(folders, texts, strict=True)})
        assert len(search_paths(view, "policy")) == 2


def test_release_notes_and_navigation_do_not_outrank_the_page_that_explains(docs):
    view = docs(
        {
            "guide.md": GUIDE,
            "CHANGELOG.md": "# Redis cache\n\nThe Redis cache is new. The Redis cache is fast.\n",
            "past.md": "".join(
                f"## 1.{n}.0 - 2024\n\nFixed the Redis cache.\n\n" for n in range(4)
            ),
            "index.md": "# Redis cache\n\n" + "- [The Redis cache](guide.md#redis)\n" * 9,
        }
    )
    assert search_paths(view, "redis cache")[0] == "guide.md"
    assert search_paths(view, "which release has the redis cache")[0] != "guide.md"


def test_a_weak_match_is_marked_and_recorded(docs, tmp_path):
    view = docs({"guide.md": GUIDE, **{f"{n}.md": f"Page {n} about the server." for n in range(9)}})
    host = IndexedHost(tmp_path / "docs", tmp_path / "cache", kind=RANKED)
    question = "deploy the server with kubernetes helm charts"
    assert "no close match" in output(view, question, host=host).splitlines()[0]
    assert "no close match" not in output(view, "redis cache", host=host)
    assert output(view, "zebra", host=host) == "no close match: no file has those words\n"
    assert host.searches == [(question, True), ("redis cache", False), ("zebra", True)]
    assert all(hit["weak"] for hit in search_hits(view, question))
    assert output(view, "-l", question).startswith("/docs/")


def test_a_snippet_is_the_lines_that_it_names(docs):
    (hit,) = search_hits(docs({"guide.md": GUIDE}), "sharing backends")
    assert hit["snippet"].split("\n") == GUIDE.split("\n")[hit["start_line"] - 1 : hit["end_line"]]
    assert '    "backend": "redis",' in hit["snippet"]
    assert (hit["title"], hit["terms"]) == ("Caching", ["share", "backend"])


def test_read_prints_the_best_section_whole(docs):
    section = GUIDE[GUIDE.index("## Redis") : GUIDE.index("\n## Files")]
    printed = output(docs({"guide.md": GUIDE}), "--read", "redis")
    assert printed == f"==> /docs/guide.md:6-16  Redis <==\n{section}\n"


def test_read_keeps_to_its_size_around_the_match(docs):
    def page(n):
        lines = "".join(f"Line {line} of page {n} says {line * n}.\n" for line in range(3000))
        return f"# Page {n}\n\n{lines}The kiwi is here.\n{lines}"

    printed = output(docs({f"{n}.md": page(n) for n in (1, 2, 3)}), "--read", "kiwi")
    assert 20_000 < len(printed) <= 24_000
    assert printed.count("The kiwi is here.") == printed.count("[part of lines 1-6003") == 3


def test_a_hit_names_the_text_form_and_its_lines(docs):
    page = "<nav>kiwi menu</nav><main><h1>Fruit</h1><p>Figs.</p><h2>Green</h2><p>A kiwi.</p></main>"
    view = docs({"fruit.html": page})
    (hit,) = search_hits(view, "kiwi")
    assert (hit["path"], hit["heading"]) == ("/docs/fruit.html.md", "Green")
    line = f"read-range {hit['path']} {hit['start_line']} {hit['end_line']}"
    assert run_script(line, view=view).stdout.decode() == hit["snippet"] + "\n"
    assert search_paths(view, "kiwi", "./fruit.html.md") == ["fruit.html.md"]
    assert search_paths(view, "menu") == []


@pytest.mark.parametrize("indexed", [False, True])
def test_one_bad_file_costs_only_itself_and_is_named(docs, tmp_path, monkeypatch, indexed):
    real = analysis.parse_text
    monkeypatch.setattr(analysis, "parse_text", lambda n, t: 1 / 0 if n == "bug.md" else real(n, t))
    view = docs(
        {
            "a.md": '---\ntitle: "\\UFFFFFFFF"\n---\nA kiwi.\n',
            "b.md": '---\ntitle: "\\ud800"\n---\nAnother kiwi.\n',
            "broken.pdf": b"%PDF-1.4 kiwi",
            "bug.md": "kiwi",
        }
    )
    host = IndexedHost(tmp_path / "docs", tmp_path / "cache", kind=RANKED) if indexed else None
    outcome = run_command(search, "-l", "kiwi", view=view, host=host)
    assert (sorted(outcome.stdout.split()), outcome.status) == ([b"/docs/a.md", b"/docs/b.md"], 0)
    named = [line.split(": ")[1:3] for line in outcome.stderr.decode().splitlines()]
    assert named == [["/docs/broken.pdf", "not ranked"], ["/docs/bug.md", "not ranked"]]


def test_the_warning_about_unranked_files_comes_before_a_reader_can_leave(docs, monkeypatch):
    monkeypatch.setattr(collecting, "MOST_UNINDEXED", 100)
    view = docs({f"{n}.md": f"kiwi {n}\n" * 5 for n in range(30)})
    outcome = run_script("search kiwi | head -1", view=view)
    assert outcome.stdout.count(b"\n") == 1
    assert b"some files were not ranked" in outcome.stderr
    assert run_script("search kiwi", view=view).status == 2


def test_a_partial_index_answers_and_says_so(tmp_path, monkeypatch):
    monkeypatch.setattr(collecting, "LEAST_WHILE_BUILDING", -1)
    monkeypatch.setattr(collecting, "SECONDS_WHILE_BUILDING", -1)
    (root := tmp_path / "docs").mkdir()
    host = IndexedHost(root, tmp_path / "cache", kind=RANKED)
    write_tree(root, {f"sub/{name}.md": f"kiwi {name * 3}\n" for name in "abc"})
    for count in (1, 2, 3):
        host.rebuild(seconds=-1)
        outcome = run_command(search, "-l", "kiwi", view=view_of(root), host=host)
        assert (len(outcome.stdout.split()), outcome.status) == (count, 0)
        assert (b"indexed so far" in outcome.stderr) == (count < 3)
