"""What the reader makes of files, with no server."""

import json
import os
import re
from html import unescape

import pytest

from openlore.web.reader.content import (
    as_markdown,
    branch,
    describe_page,
    llms_text,
    matching_files,
)
from openlore.web.reader.content.navigation import MAX_BRANCH
from openlore.web.reader.content.page import MAX_SHOWN, PAGE_SIZE
from support.commands import view_of

NOTE = "---\ntitle: Café\ntags: [a, b]\n---\n# Café\n\nText\n"


@pytest.fixture
def show(tmp_path):
    def show(name, content, as_source=False, hit=None):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return describe_page(
            view_of(tmp_path), f"/docs/{name}", "source" if as_source else "", 1, hit
        )

    return show


def text_of(html):
    return unescape(re.sub("<[^>]*>", "", html))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_markdown_reads_the_same_however_it_was_saved(show, encoding, line_end):
    page = show("a.md", NOTE.replace("\n", line_end).encode(encoding))
    assert page["facts"] == [("title", "Café"), ("tags", "a, b")]
    assert page["html"] == show("b.md", NOTE)["html"]
    assert '<p data-line="7">Text</p>' in page["html"]


def test_broken_front_matter_is_shown_and_rules_are_not_front_matter(show):
    assert show("a.md", "---\na: [\n---\nText")["facts"] == [
        ("front matter (not valid YAML)", "a: [")
    ]
    assert "Between" in show("b.md", "---\nBetween\n\n---\nText")["html"]


def test_anchors_are_those_of_github(show):
    page = show("a.md", "# T\n## What's `new`?\n## Été 日本\n## Again\n### Again\n## Again-1\n")
    anchors = [heading["anchor"] for heading in page["outline"]]
    assert anchors == ["whats-new", "été-日本", "again", "again-1", "again-1-1"]
    assert all(f'id="{anchor}"' in page["html"] for anchor in anchors)


@pytest.mark.parametrize(
    ("markdown", "expected"),
    [
        ("[x](b.md#top)", 'href="/lore/docs/sub/b.md#top"'),
        ("[x](b)", 'href="/lore/docs/sub/b.md"'),
        ("[x](b.html)", 'href="/lore/docs/sub/b.md"'),
        ("[x](/sub/b.md)", 'href="/lore/docs/sub/b.md"'),
        ("[x](/docs/sub/b.md)", 'href="/lore/docs/sub/b.md"'),
        ("[x](..)", 'href="/lore/docs/"'),
        ("[x](../../../../api/commands)", 'href="/lore/api/commands"'),
        ("[x](a%20b.md)", 'href="/lore/docs/sub/a%20b.md"'),
        ("[[b|the other]]", 'href="/lore/docs/sub/b.md"'),
        ("[x](#here)", 'href="#here"'),
        ("https://example.org/a", 'href="https://example.org/a" rel="noopener noreferrer"'),
        ('<img src="i.png">', 'src="/lore/docs/sub/i.png?raw=1"'),
        ("![x](https://example.org/i.png)", '<img alt="x">'),
        ("- [x] done", 'type="checkbox"'),
        ("> [!WARNING]\n> Hot", "markdown-alert-warning"),
        ("a[^1]\n\n[^1]: note", 'id="fn-1"'),
        ("| a |\n|--:|\n| 1 |", '<td align="right">'),
        ("```py\nimport a\n```", '<span class="hl-keyword">import</span>'),
        ("```nothing\n<b>\n```", "&lt;b&gt;"),
    ],
)
def test_markdown(show, markdown, expected):
    show("sub/b.md", "")
    show("sub/i.png", "")
    assert expected in show("sub/a.md", markdown)["html"]


def test_the_sanitiser_holds_without_the_browser_policy(docs):
    html = describe_page(view_of(docs), "/docs/hostile/page.md")["html"]
    tags = " ".join(re.findall("<[^>]*>", html))
    assert "four" in html
    assert not re.search(r"script|<svg|iframe|form|meta|base|\bon\w+=|style|side|page:", tags)


@pytest.mark.parametrize("name", ["a.js", "a.yml", "a.xml", "a.rst", "a.txt", "a.md", "a.html"])
def test_source_keeps_every_character(show, name):
    text = '\n\n<b a="1">&amp;\t/* x\n y */ "é\n\nend\n'
    assert text_of(show(name, text, as_source=True)["html"]) == text


@pytest.mark.parametrize(
    "content",
    [
        'name,n\n"<a>, é",1\n',
        '\ufeffname,n\r\n"<a>, é",1\r\n\r\n',
        "name;n\n<a>, é;1\n",
        'name,n\r\n"<a>, é",1\r\n'.encode("cp1252"),
        "sep=|\nname|n\n<a>, é|1",
    ],
)
def test_csv_becomes_a_table(show, content):
    html = show("a.csv", content)["html"]
    assert re.findall("<t[hd](?: [^>]*)?>([^<]*)", html) == ["name", "n", "&lt;a&gt;, é", "1"]


def test_malformed_csv_is_shown_as_text_with_the_cause(show):
    page = show("a.csv", 'a,b\n"open,1\n')
    assert (page["kind"], text_of(page["html"])) == ("source", 'a,b\n"open,1\n')
    assert "unexpected end of data" in page["notice"]


def test_one_line_json_is_laid_out_without_changing_a_value(show):
    value = {"a": [1, {}, {"b": 'x, {y}: \\" z'}], "long": "w" * 100}
    assert text_of(show("a.json", json.dumps(value))["html"]) == json.dumps(value, indent=2) + "\n"
    assert "1.10" in show("b.json", f'[1.10, "{"w" * 100}"]')["html"]


def test_long_and_binary_files(show):
    assert "only its start" in show("a.txt", ("x" * 999 + "\n") * (MAX_SHOWN // 900))["notice"]
    assert show("b.txt", b"\0\1")["kind"] == "binary"
    assert show("c.md", NOTE + "\0")["kind"] == "document"


def test_a_large_folder_is_paged_and_the_tree_keeps_the_current_file(tmp_path):
    for number in range(PAGE_SIZE + 1):
        (tmp_path / f"{number}.md").touch()
    view, last = view_of(tmp_path), f"{PAGE_SIZE}.md"
    assert [row["name"] for row in describe_page(view, "/docs", "", 2)["rows"]] == [last]
    shown = branch(view, "/docs", f"/docs/{last}")
    assert (shown["entries"][-1]["name"], shown["more"]) == (last, PAGE_SIZE + 1 - MAX_BRANCH)


def test_the_filter_prefers_names_to_folders():
    found = matching_files(view_of(), "API")["entries"]
    assert found[0]["name"] == "openapi.json"
    assert len(matching_files(view_of(), "v1 auth")["entries"]) == 1


def test_llms_text(show, tmp_path):
    show("a b.md", "---\ndescription: |\n  Two\n  lines\n---\n```\n# no\n```\n# A [title]\n")
    show("logo.png", "")
    assert llms_text(view_of(tmp_path), "https://h", "Hello.").split("\n\n") == [
        "# OpenLore",
        "> Hello.",
        "## /docs",
        "- [A \\[title\\]](https://h/lore/docs/a%20b.md?raw=1): Two lines\n",
    ]


def test_one_bad_file_costs_only_itself(show, tmp_path):
    show("bad.md", '---\ntitle: "\\UFFFFFFFF"\n---\n# Bad')
    assert "damaged" in show("bad.pdf", b"%PDF-1.4 cut short")["notice"]
    show("bad.ipynb", "{")
    show("good.html", "<title>Good</title><h1>Good</h1>")
    (tmp_path / "mkdocs.yml").write_text("nav: [")
    os.utime(tmp_path / "bad.md", (0, 2**40))
    view = view_of(tmp_path)
    assert "[Good](/lore/docs/good.html.md?raw=1)" in llms_text(view, "", "")
    assert len(describe_page(view, "/docs")["rows"]) == len(branch(view, "/docs")["entries"]) == 5


def test_a_name_is_found_in_either_unicode_form(show, tmp_path):
    show("cafe\u0301.md", "# Found")
    assert describe_page(view_of(tmp_path), "/docs/caf\u00e9.md")["title"] == "Found"
    assert matching_files(view_of(tmp_path), "caf\u00e9")["entries"]


def test_sphinx_references_lead_to_their_pages(show, tmp_path):
    show("ref/models.txt", "Models\n======\n\n.. _fields:\n\nField types\n-----------\n")
    page = show("a.txt", "Guide\n=====\n\nSee :ref:`fields` and :doc:`/ref/models`.\n")
    assert re.search(r'href="/lore/docs/ref/models.txt#field[^>]*>Field types<', page["html"])
    assert re.search(r'href="/lore/docs/ref/models.txt"[^>]*>Models<', page["html"])
    markdown = as_markdown(view_of(tmp_path), "/docs/a.txt", "https://h/lore/docs/a.txt").decode()
    assert "# Guide" in markdown
    assert "[Models](https://h/lore/docs/ref/models.txt)" in markdown


@pytest.mark.parametrize(
    ("head", "kind"),
    [
        ("", "artifact"),
        ('<link rel="next" href="b.html">', "document"),
        ("<meta content='Sphinx 7' name=generator>", "document"),
    ],
)
def test_html_runs_unless_it_is_a_page_of_a_manual(show, tmp_path, head, kind):
    assert show("a.html", f"{head}<h1>A</h1>")["kind"] == kind
    assert describe_page(view_of(tmp_path), "/docs/a.html", "original")["kind"] == "artifact"
    assert describe_page(view_of(tmp_path), "/docs/a.html.md")["title"] == "A"


@pytest.mark.parametrize(
    ("name", "content", "line"),
    [
        ("a.md", "# T\n\nA kiwi.\n\nThe [Kiwi](kiwi.md) &amp; kiwis.\n\nA kiwi.\n", 5),
        ("a.rst", "T\n=\n\nA kiwi.\n\nThe *Kiwi* & kiwis.\n\nA kiwi.\n", 6),
        ("a.yml", "a: kiwi\nb: Kiwi & kiwis\nc: kiwi\n", 2),
        ("a.csv", "a,b\n1,Kiwi & kiwis\n", 2),
    ],
)
def test_a_hit_marks_its_words_in_its_passage(show, name, content, line):
    plain = show(name, content)["html"]
    marked = show(name, content, hit=(["kiwi", "amp", "span"], line, line))["html"]
    assert re.findall("<mark[^>]*>([^<]*)", marked) == ["Kiwi"]
    assert marked.count(f'id="L{line}"') == 1
    assert text_of(marked) == text_of(plain)


def test_a_notebook_shows_its_cells_and_plots(show):
    outputs = [{"data": {"image/png": "iVBO\nRw==\n"}}, {"data": {"image/svg+xml": ["<svg/>"]}}]
    cells = [{"cell_type": "code", "source": ["plot()"], "outputs": outputs}]
    html = show("a.ipynb", json.dumps({"cells": cells}))["html"]
    assert "plot()" in text_of(html)
    assert re.findall('src="data:image/([^"]*)"', html) == [
        "png;base64,iVBORw==",
        "svg+xml;base64,PHN2Zy8+",
    ]
