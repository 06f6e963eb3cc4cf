"""The order and titles of the tree, previous and next, and what links to a page."""

import shlex

import pytest

from openlore.web.reader.content import backlinks, branch, surroundings
from support.commands import run_script, view_of

PAGES = {"index.md": "# Home", "a.md": "# Alpha", "z.md": "# Zed", "sub/m.md": "# Em"}
MANUALS = {
    "mkdocs": {
        "mkdocs.yml": "docs_dir: .\nx: !!python/name:a.b\nnav:\n- index.md\n- z.md\n"
        "- Part:\n  - sub/m.md\n  - gone.md\n  - https://example.org/\n- a.md"
    },
    "summary": {"SUMMARY.md": "- [H](index.md)\n- [Z](./z.md#x)\n  - [M](sub/m.md)\n- [A](a.md)"},
    "myst": {"index.md": "# Home\n```{toctree}\n:hidden:\nz\nsub/*\n/a\n```\n"},
    "positions": {
        "a.md": "---\nsidebar_position: 10\n---\n# Alpha",
        "z.md": "---\nsidebar_position: 1.5\n---\n# Zed",
        "sub/_category_.json": '{"position": 2}',
    },
}


def view_with(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return view_of(folder)


def titles(view, folder="/docs"):
    return [entry["title"] for entry in branch(view, folder)["entries"]]


def neighbours(view, path):
    found = surroundings(view, path)
    return [found[side] and found[side]["name"] for side in ("previous", "next")]


@pytest.mark.parametrize("manual", MANUALS)
def test_the_tree_and_its_neighbours_follow_the_manual(tmp_path, manual):
    view = view_with(tmp_path, PAGES | MANUALS[manual])
    assert titles(view)[:4] == ["Home", "Zed", "sub", "Alpha"]
    assert neighbours(view, "/docs/index.md") == [None, "z.md"]
    assert neighbours(view, "/docs/sub/m.md") == ["z.md", "a.md"]


def test_mkdocs_names_pages_and_sections_of_its_docs_folder(tmp_path):
    files = {f"docs/{name}": text for name, text in PAGES.items()}
    files["mkdocs.yml"] = "nav:\n- Last: z.md\n- Part:\n  - sub/m.md"
    assert titles(view_with(tmp_path, files), "/docs/docs") == ["Home", "Last", "Part", "Alpha"]


@pytest.mark.parametrize(("name", "first"), [("docs", "Last"), ("other", "sub")])
def test_a_mkdocs_file_beside_the_served_folder_counts_if_it_is_for_that_folder(
    tmp_path, name, first
):
    beside = {"/docs": (name, "nav:\n- Secret: hidden.md\n- Last: z.md\n- a.md")}
    found = branch(view_with(tmp_path, PAGES), "/docs", None, beside)
    assert found["entries"][1]["title"] == first
    assert "Secret" not in str(found)


def test_a_chain_of_next_links_orders_html(tmp_path):
    chain = {"index": "z", "z": "a", "a": "index", "b": "b"}
    files = {f"{name}.html": f'<link rel="next" href="{to}.html">' for name, to in chain.items()}
    assert titles(view_with(tmp_path, files)) == ["index.html", "z.html", "a.html", "b.html"]


def test_toctrees_nest_and_may_loop(tmp_path):
    toctree = "{}\n=====\n\n.. toctree::\n   :maxdepth: 1\n\n   {}\n\nText\n".format
    files = {
        "index.rst": toctree("Top", "Second <two/index>\n   one"),
        "two/index.rst": toctree("Two", "b\n   a\n   /index"),
        **dict.fromkeys(("one.rst", "two/a.rst", "two/b.rst", "Text.rst"), ""),
    }
    view = view_with(tmp_path, files)
    assert titles(view) == ["Top", "Two", "one.rst", "Text.rst"]
    assert neighbours(view, "/docs/two/a.rst") == ["b.rst", "one.rst"]
    assert neighbours(view, "/docs/one.rst") == ["a.rst", None]


def test_html_pages_name_their_own_neighbours(tmp_path):
    files = {
        "a.html": "<title>A &amp; B</title>",
        "c.html": "",
        "b.html": '<link rel=next href="a.html">',
    }
    view = view_with(tmp_path, files)
    assert (titles(view)[0], neighbours(view, "/docs/b.html")) == ("A & B", [None, "a.html"])


def test_pages_of_one_title_are_told_apart(tmp_path):
    view = view_with(tmp_path, {"a.md": "# Notes", "b.md": "# Notes"})
    assert titles(view) == ["Notes (a.md)", "Notes (b.md)"]


def linking_to(view, path):
    pattern = surroundings(view, path)["pattern"]
    found = run_script(f"grep -rlIEi -e {shlex.quote(pattern)} /docs", view=view)
    pages = backlinks(view, path, found.stdout.decode().splitlines())["pages"]
    return {page["path"].removeprefix("/docs/") for page in pages}


def test_what_links_here_in_every_format(tmp_path):
    linking = {
        "inline.md": '[x](g/c++%20set.md#top "Title")',
        "bare.md": "[x](</g/c++ set>)",
        "reference.md": "[x]\n\n[x]: g/c++%20set.md\n",
        "wiki.md": "[[C++ Set|x]]",
        "page.html": '<p><a href="g/c%2B%2B%20set.html">x</a>',
        "g/doc.rst": "See :doc:`c++ set`.\n",
    }
    others = {"word.md": "(c++ set) `[x](g/c++%20set.md)`", "o/c++ set.md": "[x](<c++ set.md>)"}
    view = view_with(tmp_path, linking | others | {"g/c++ set.md": "[me](<c++ set.md>)"})
    assert linking_to(view, "/docs/g/c++ set.md") == set(linking)


def test_links_to_a_label_or_a_folder_count(tmp_path):
    files = {"g/index.rst": ".. _start:\n\nG\n=\n", "a.rst": ":ref:`start`", "b.md": "[x](g/)"}
    assert linking_to(view_with(tmp_path, files), "/docs/g/index.rst") == {"a.rst", "b.md"}
