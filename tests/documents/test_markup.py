"""Markdown, reStructuredText and AsciiDoc: their sections, links and HTML."""

import re

import pytest

from openlore.documents.formats import parse_text
from openlore.documents.lookup import find_sections


def html_of(name, text):
    html = parse_text(name, text).html(lambda link: f"/{link.kind}/{link.target}")
    return re.sub(r' data-line="\d+"| rel="[^"]*"|(?<=>)\n\s*(?=<)', "", html)


def sections(name, text):
    return [(s.title, s.anchor, s.start_line, s.end_line) for s in parse_text(name, text).sections]


@pytest.mark.parametrize(
    ("heading", "title", "anchor"),
    [
        ("## Use [the cache](cache.md) **early**", "Use the cache early", "use-the-cache-early"),
        ("## Getting started {#setup}", "Getting started", "setup"),
        ("## Going live { #launch }", "Going live", "launch"),
        ("## Init {: #__init__ .wide }", "Init", "__init__"),
        ("## Escaped \\{#mdx}", "Escaped", "mdx"),
        ("## Comment {/* #mdx */}", "Comment", "mdx"),
        ("Under {#u}\n-----", "Under", "u"),
        ("## `List<T>` and List<String>", "List<T> and List<String>", "listt-and-liststring"),
        ('## New <Badge text="beta" />', "New", "new"),
        ("## GET /users/{id}", "GET /users/{id}", "get-usersid"),
        ("## नया दिन", "नया दिन", "नया-दिन"),
        ('<h2 id="raw" align="center">Raw <b>one</b></h2>', "Raw one", "raw"),
        ("##\xa0Typed", "Typed", "typed"),
        ("> ## Quoted", "Quoted", "quoted"),
        ("- ## Step one", "Step one", "step-one"),
        ("!!! note\n\n    ## Inside", "Inside", "inside"),
    ],
)
def test_a_heading_has_one_title_and_anchor_everywhere(heading, title, anchor):
    document = parse_text("a.md", f"{heading}\n")
    assert [(s.title, s.anchor) for s in document.sections] == [(title, anchor)]
    assert f'id="{anchor}"' in html_of("a.md", heading)
    assert find_sections(document, anchor) == find_sections(document, title) == document.sections


def test_the_anchor_of_a_repeated_heading_names_that_one():
    document = parse_text("a.md", "## 2.0\n### Fixed\n## 1.0\n### Fixed\n## Fixed 12 crashes\n")
    assert [each.start_line for each in find_sections(document, "fixed-1")] == [4]


NOTE = '<div class="markdown-alert markdown-alert-{}"><p class="markdown-alert-title">{}</p>'
BODY = "<p><strong>body</strong></p>"
TABS = (
    f'<div class="tabs"><div class="tab"><p class="tab-title">A</p>{BODY}</div>'
    '<div class="tab"><p class="tab-title">B</p><p>two</p></div></div><p>after</p>'
)


@pytest.mark.parametrize(
    ("name", "text", "kind", "title"),
    [
        ("a.md", "!!! note\n    **body**\n\nafter", "note", "Note"),
        ("a.md", '!!! danger "Hot `x`"\n\n\t**body**\nafter', "caution", "Hot <code>x</code>"),
        ("a.md", ":::tip[Try]\n**body**\n:::\nafter", "tip", "Try"),
        ("a.md", "::: warning STOP\n**body**\n:::\nafter", "warning", "STOP"),
        ("a.md", "/// info | Good\n\n**body**\n\n///\nafter", "note", "Good"),
        ("a.md", "```{tip}\n**body**\n```\nafter", "tip", "Tip"),
        (
            "a.mdx",
            '<Callout\n  type="tip"\n  title="T">\n    **body**\n</Callout>\nafter',
            "tip",
            "T",
        ),
        ("a.mdx", "<Warning>**body**</Warning>\nafter", "warning", "Warning"),
        ("a.rst", ".. warning:: **body**\n\nafter", "warning", "Warning"),
        ("a.rst", ".. versionadded:: 2.1\n\n   **body**\n\nafter", "note", "Added in version 2.1"),
        ("a.adoc", "TIP: *body*\n\nafter", "tip", "Tip"),
        ("a.adoc", "[CAUTION]\n.Hot\n====\n*body*\n====\nafter", "caution", "Hot"),
    ],
)
def test_admonitions(name, text, kind, title):
    assert html_of(name, text).strip() == f"{NOTE.format(kind, title)}{BODY}</div><p>after</p>"


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.md", '=== "A"\n\n    **body**\n\n=== "B"\n    two\n\nafter'),
        ("a.md", "//// tab | A\n**body**\n////\n\n//// tab | B\ntwo\n////\n\nafter"),
        (
            "a.mdx",
            "import Tabs from '@theme/Tabs';\nimport {\n  TabItem\n} from 'x';\n\n"
            "<Tabs values={[{a: '>'}]}>\n"
            '  <TabItem value="a" label="A">\n    **body**\n  </TabItem>\n'
            '  <TabItem value="B">two</TabItem>\n</Tabs>\n\nafter',
        ),
        ("a.rst", ".. tabs::\n\n  .. tab:: A\n\n    **body**\n\n  .. tab:: B\n\n    two\n\nafter"),
    ],
)
def test_tabs(name, text):
    assert html_of(name, text).strip() == TABS


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("a.md", "::: code-group\n```sh [npm]\nx\n```\n:::", '<p class="tab-title">npm</p><pre>'),
        ("a.md", '??? tip "More"\n    x', '<summary class="markdown-alert-title">More</summary>'),
        ("a.md", "1. a\n\n    !!! tip\n        b\n2. c", "<p>b</p></div></li><li>"),
        ("a.md", "    !!! note\n", "<code>!!! note</code>"),
        ("a.md", "````\n:::tip\n```\n:::\n````", "<code>:::tip\n```\n:::</code>"),
        ("a.md", "::: pkg.module.Class\n\ntext", "::: pkg.module.Class"),
        ("a.md", "See [[setup]] and [[setup|first]].", '<a href="/wiki/setup">first</a>'),
        ("a.md", "a ![[b]] `![[c]]`", 'a <a href="/wiki/b">b</a> <code>![[c]]'),
        ("a.md", "`[[setup]]`", "<code>[[setup]]</code>"),
        ("a.md", "[go](a.md){ .md-button } :material-check: ok", "go</a> ok"),
        ("a.md", "<figure markdown>\n    *a*\n</figure>", "<figure><p><em>a</em></p></figure>"),
        ("a.mdx", "<details>\n<summary>S</summary>\n*a*\n</details>", "<em>a</em>"),
        ("a.md", "checkout <branch> now", "&lt;branch&gt;"),
        ("a.md", "$x^2$, for $5 or $6", "</msup></mrow></math>, for $5 or $6"),
        ("a.md", "$$\na\n=\nb\n$$", '<math display="block">'),
        ("a.md", "$\\frac{$", "<code>\\frac{</code>"),
        ("a.md", "```mermaid\na --> b\n```", '<pre class="mermaid">a --&gt; b'),
        ("a.md", '```py title="a.py" {1}\nimport a\n```', 'a.py</p><pre><code><span class="hl-key'),
        ("a.mdx", '<Card title="T" href="b.md" />', '<a href="/url/b.md">T</a>'),
        (
            "a.mdx",
            "<img src={require('./a.png').default} style={{a: 1}} />",
            'src="/image/./a.png"',
        ),
        ("a.mdx", "export const A = () => (\n  <b/>\n\n);\n\n{/* no */}\nyes", "<p>yes</p>"),
        ("a.rst", ":class:`~a.b.C`", '<a href="/name/a.b.C"><code>C</code></a>'),
        ("a.rst", ":doc:`Guide </x/y>`", '<a href="/doc//x/y">Guide</a>'),
        ("a.rst", ".. mystery:: a b c d.\n   :opt: 1\n\n   *kept*", "<p><em>kept</em></p>"),
        ("a.rst", ".. code-block:: py\n   :linenos:\n\n   import a", '<span class="hl-keyword">'),
        ("a.rst", "f()\n===\n\n.. method:: f(a)", "<code>f(a)</code></dt><dd></dd></dl>"),
        ("a.rst", ":math:`x^2`", "<msup>"),
        ("a.rst", "== ==\na  b\n== ==", "<td><p>a</p></td>"),
        ("a.rst", "Long part\n=========\n\n`Long part`_", 'href="/url/#long-part">Long part'),
        ("a.rst", "== ==\ntoo wide text\n== ==", "too wide text"),
        ("a.adoc", "[source,python]\n----\nimport a\n----", '<span class="hl-keyword">import'),
        ("a.adoc", ":v: 2\n\nGet {v} at link:b.html[here].", 'Get 2 at <a href="/url/b.html">'),
        ("a.adoc", "* a\n** b\n+\nmore\n* c", "<p>b</p><p>more</p></li></ul></li><li>"),
        ("a.adoc", '[cols="1,2"]\n|===\n|A\n|B\n\n|c |d\n|===', "<tr><td>c</td><td>d</td></tr>"),
        ("a.adoc", "CPU:: The brain.", "<dt>CPU</dt>"),
        ("a.adoc", "ifdef::env-github[]\nno\nendif::[]\nyes", "<p>yes</p>"),
        ("a.txt", "a  <b>\nc", "<pre>a  &lt;b&gt;\nc</pre>"),
    ],
)
def test_html(name, text, expected):
    assert expected in html_of(name, text)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.md", '!!! note "<img src=x onerror=bad()>"\n    <script>bad()</script>'),
        ("a.md", "$\\text{<script>bad()</script>}$ $\\href{javascript:bad()}{x}$"),
        ("a.md", '<h1 data-sourcepos="999:1-0:1" onclick="bad()">x</h1>\n\n[a](javascript:bad())'),
        ("a.mdx", '<Card title="x" href="javascript:bad()" />'),
        ("a.rst", ".. raw:: html\n\n   <script>bad()</script><p onclick='bad()'>x</p>"),
        ("a.adoc", "++++\n<script>bad()</script>\n++++\n\npass:[<img src=x onerror=bad()>]"),
    ],
)
def test_no_script_survives(name, text):
    html = parse_text(name, text).html(lambda link: link.target)
    assert not re.search(r"<script|<[^>]*(?:\bon\w+=|javascript:)", html)


@pytest.mark.parametrize(
    "directive", ["include:: {}", "raw:: html\n   :file: {}", "csv-table::\n   :file: {}"]
)
def test_docutils_reads_no_file_of_the_host(tmp_path, directive):
    (tmp_path / "host").write_text("hunter2")
    assert "hunter2" not in html_of("a.rst", f".. {directive.format(tmp_path / 'host')}\n")


def test_a_table_of_a_megabyte_renders():
    text = "| a | b | c |\n|--|--|--|\n" + "| one two | `three` | four |\n" * 36_000
    assert parse_text("a.md", text).html(lambda link: None).count("<tr") == 36_001


SPHINX = """\
.. _top-label:

Settings
========

.. module:: app.conf

.. setting:: DEBUG

``DEBUG``
---------

Shows errors. See :setting:`HOSTS` and `the site <https://example.org>`_::

    .. method:: not_real()

.. setting:: HOSTS

Hosts
-----

.. class:: Loader(path)

   Loads.

   .. method:: load(name, \\
                    strict=False)

      One [#]_.

.. _loose:

After it.

.. [#] A note.
"""


def test_sphinx_definitions_and_labels_are_sections():
    assert sections("a.txt", SPHINX) == [
        ("Settings", "settings", 3, 35),
        ("DEBUG", "debug", 10, 16),
        ("Hosts", "hosts", 19, 35),
        ("Loader(path)", "app.conf.Loader", 22, 29),
        ("load(name,", "app.conf.Loader.load", 26, 29),
    ]
    document = parse_text("a.txt", SPHINX)
    starts = {"top-label": 3, "HOSTS": 19, "setting-DEBUG": 10, "Loader.load": 26, "loose": 31}
    assert {name: find_sections(document, name)[0].start_line for name in starts} == starts
    assert {"DEBUG", "HOSTS", "app.conf.Loader.load", "load"} <= document.names.keys()
    assert [(link.kind, link.target, link.line) for link in document.links] == [
        ("name", "HOSTS", 13),
        ("url", "https://example.org", 13),
    ]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.rst", SPHINX),
        ("a.md", '# A\n<a name="old"></a>\n\n## B {#b #c}\nx[^n]\n\n<p id="p">y</p>\n\n[^n]: z'),
        ("a.adoc", "= T\n\n[[own]]\n== A\n\n== B c\n\n== B c\n\n[#para]\nText [[here]]."),
    ],
    ids=["rst", "markdown", "asciidoc"],
)
def test_the_html_has_exactly_the_anchors_that_section_takes(name, text):
    document = parse_text(name, text)
    shown = re.findall(r'<\w[^>]* (?:id|name)="([^"]*)"', document.html(lambda link: None))
    assert sorted(shown) == sorted(document.anchors)
    assert len(shown) > 4
    assert all(find_sections(document, anchor) for anchor in shown)


def test_asciidoc_titles_have_asciidoctors_ids():
    text = "= T\n:description: D\n\n[#own]\n== A *b*\n\nTwo lines\n---------\n\n== Two lines\n"
    assert sections("a.adoc", text)[1:] == [
        ("A b", "own", 5, 6),
        ("Two lines", "_two_lines", 7, 9),
        ("Two lines", "_two_lines_2", 10, 10),
    ]
    assert parse_text("a.adoc", text).description == "D"


def test_links_have_their_lines_and_code_has_none():
    text = "---\na: 1\n---\n!!! note\n    x\n    [a](a.md#b) `[c](c)`\n\n![i][r] [[W]]\n"
    text += '<a href="h">\n\n[r]: i.png'
    assert [(link.kind, link.target, link.line) for link in parse_text("a.md", text).links] == [
        ("url", "a.md#b", 6),
        ("image", "i.png", 8),
        ("wiki", "W", 8),
        ("url", "h", 9),
    ]


def test_an_error_while_resolving_a_link_is_not_swallowed():
    def resolve(link):
        raise TimeoutError

    with pytest.raises(TimeoutError):
        parse_text("a.md", "![a](https://example.org/a.png)").html(resolve)


@pytest.mark.parametrize(
    ("name", "term"), [("a.md", "t{}\n: text\n\n"), ("a.adoc", "t{}::\ntext\n\n")]
)
def test_each_term_of_a_long_glossary_is_a_name(name, term):
    document = parse_text(name, "".join(map(term.format, range(1000))))
    assert document.names == {f"t{n}": 3 * n + 1 for n in range(1000)}
    assert find_sections(document, "t400")[0].end_line == 3 * 401
