"""What the reader makes of files, with no server."""

import json
import re
from html import unescape

import pytest

from openlore.web.reader.content import branch, describe_page, llms_text, matching_files
from openlore.web.reader.content.navigation import MAX_BRANCH
from openlore.web.reader.content.page import MAX_SHOWN, PAGE_SIZE
from support.commands import view_of

NOTE = "---\ntitle: Café\ntags: [a, b]\n---\n# Café\n\nText\n"


@pytest.fixture
def show(tmp_path):
    def show(name, content, as_source=False):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return describe_page(view_of(tmp_path), f"/docs/{name}", as_source, 1)

    return show


def text_of(html):
    return unescape(re.sub("<[^>]*>", "", html))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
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
        ("[x](#here)", 'href="#here"'),
        ("https://example.org/a", 'href="https://example.org/a" rel="noopener noreferrer"'),
        ('<img src="i.png">', 'src="/lore/docs/sub/i.png?raw=1"'),
        ("![x](https://example.org/i.png)", '<img alt="x">'),
        ("- [x] done", 'type="checkbox"'),
        ("> [!WARNING]\n> Hot", "markdown-alert-warning"),
        ("a[^1]\n\n[^1]: note", 'id="fn1"'),
        ("| a |\n|--:|\n| 1 |", '<td align="right">'),
        ("```py\nimport a\n```", '<span class="hl-keyword">import</span>'),
        ("```nothing\n<b>\n```", "&lt;b&gt;"),
    ],
)
def test_markdown(show, markdown, expected):
    show("sub/b.md", "")
    assert expected in show("sub/a.md", markdown)["html"]


def test_the_sanitiser_holds_without_the_browser_policy(docs):
    html = describe_page(view_of(docs), "/docs/hostile/page.md", False, 1)["html"]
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
    assert show("c.md", NOTE + "\0")["kind"] == "markdown"


def test_a_large_folder_is_paged_and_the_tree_keeps_the_current_file(tmp_path):
    for number in range(PAGE_SIZE + 1):
        (tmp_path / f"{number}.md").touch()
    view, last = view_of(tmp_path), f"{PAGE_SIZE}.md"
    assert [row["name"] for row in describe_page(view, "/docs", False, 2)["rows"]] == [last]
    shown = branch(view, "/docs", f"/docs/{last}")
    assert (shown["entries"][-1]["name"], shown["more"]) == (last, PAGE_SIZE - MAX_BRANCH)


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
