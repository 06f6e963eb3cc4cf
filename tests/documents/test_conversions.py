"""The text forms of HTML, PDF, Office files, notebooks and OpenAPI."""

import datetime
import json
import os
import signal

import pytest

from openlore.documents import isolation
from openlore.documents.cache import TextFormCache, key_of
from openlore.documents.errors import UnreadableDocument
from openlore.documents.formats import has_text_form, office, parse, text_form
from openlore.documents.formats.html import to_markdown
from openlore.documents.yaml_values import write_yaml
from support.documents import archive, docx, notebook, one_line_pdf, pdf, pptx, xlsx


def titles(name, data):
    return [(section.level, section.title) for section in parse(name, data).sections]


@pytest.mark.parametrize(
    ("html", "markdown"),
    [
        ("<nav>No</nav><main><p>a\n  b</p></main><div>No</div>", "a b"),
        ("<header>No</header><div class=navheader>No</div><p>a</p><footer>No</footer>", "a"),
        ("<p>a<script>no</script><style>no</style><!-- no --></p>", "a"),
        ('<section id="s"><h2>T<a class="headerlink" href="#s">¶</a></h2></section>', "## T {#s}"),
        ('<h2 id="a-b">A b</h2>', "## A b"),
        ('<p id="p">a</p>', '<a id="p"></a>\n\na'),
        ('<pre class="language-sh"># a\n  ```<br>b</pre>', "````sh\n# a\n  ```\nb\n````"),
        (
            "<p># no heading &lt;div&gt; List&lt;String&gt;</p>",
            "\\# no heading \\<div> List<String>",
        ),
        ('<p><b> a </b><code>b`</code> <a href="c d">e</a></p>', "**a** `` b` `` [e](c%20d)"),
        ('<img alt="a" src="data:image/png;base64,AAAA">', "a"),
        ("<ol start=3><li>a<ul><li>b</li></ul></li><li>c</ol>", "3. a\n   - b\n4. c"),
        ("<dl><dt>a</dt><dd>b</dd></dl>", "a\n: b"),
        (
            '<h1>T</h1><dl><dt id="X">x (int)</dt><dd>b</dd></dl>',
            "# T\n\n## x (int) {#X .definition}\n\nb",
        ),
        ('<div class="note"><h3>Note</h3><p>a</p></div>', "> **Note**\n>\n> a"),
        (
            "<table><tr><th colspan=2>a<tr><td rowspan=2>b|<td>c<br>d<tr><td>e</table>",
            "| a |  |\n| --- | --- |\n| b\\| | c<br>d |\n| b\\| | e |",
        ),
        ("<table><tr><td><h1>T</h1></td><td>a</td></tr></table>", "# T\n\na"),
        ("<h2><button>Why?</button></h2><button>Copy</button>", "## Why?"),
        ('<div class="navbar"><p>a<p>b<p>c', "a\n\nb\n\nc"),
        ("<div>" * 3000 + "deep", "deep"),
    ],
    ids=lambda value: value[:20],
)
def test_html(html, markdown):
    assert text_form("a.html", html.encode()) == markdown + "\n"


@pytest.mark.parametrize(
    ("text", "encoding"),
    [("Le café coûte 5 €", "cp1252"), ("日本語の設定", "cp932"), ("é", "utf-16")],
)
def test_html_in_any_encoding(text, encoding):
    document = parse("a.htm", f"<title>{text}</title><h1>{text}</h1>".encode(encoding))
    assert document.title == document.sections[0].title == text


@pytest.mark.parametrize(
    ("text", "declared", "actual"),
    [
        ("Привет", "windows-1251", "cp1251"),
        ("5 € café", "ISO-8859-1", "cp1252"),
        ("é", "koi8-r", "utf-8"),
    ],
)
def test_html_in_the_encoding_that_it_declares(text, declared, actual):
    assert text_form("a.html", f'<meta charset="{declared}">{text}'.encode(actual)) == f"{text}\n"


def test_a_fetched_page_gets_absolute_links():
    assert to_markdown('<a href="../b">c</a>', "https://x.org/d/e/") == "[c](https://x.org/d/b)\n"


BODY = "Some ordinary words in the body of the page."


def test_pdf_has_headings_tables_and_pages_in_reading_order():
    rows = [
        (72, 600, 11, "Plan"),
        (300, 600, 11, "Price"),
        (72, 585, 11, "Café"),
        (300, 585, 11, "5 €"),
    ]
    first = [(72, 40, 11, "Drawn first"), (72, 720, 20, "Guide"), (72, 680, 11, BODY), *rows]
    second = [(72, 720, 15, "Limits"), (72, 690, 11, "# not a heading")]
    assert text_form("a.pdf", pdf(first, second, [])) == (
        f'<a id="page-1"></a>*Page 1*\n\n# Guide\n\n{BODY}\n\n'
        "| Plan | Price |\n| --- | --- |\n| Café | 5 € |\n\nDrawn first\n\n"
        '<a id="page-2"></a>*Page 2*\n\n## Limits\n\n\\# not a heading\n\n'
        '<a id="page-3"></a>*Page 3 (no text)*\n'
    )


def test_pdf_bookmarks_are_its_headings():
    page = [(72, 720, 11, "1.2 Setup"), (72, 706, 11, BODY)]
    data = pdf(page, page[1:], bookmarks=[("Setup", 0), ("Not printed", 1)])
    assert titles("a.pdf", data) == [(1, "1.2 Setup"), (1, "Not printed")]


def test_pdf_columns_are_read_one_after_the_other():
    page = [
        (x, 700 - 13 * row, 11, f"{side} line number {row} goes on")
        for row in range(4)
        for x, side in ((72, "left"), (320, "right"))
    ]
    lines = text_form("a.pdf", pdf(page)).split("\n")
    assert [line.split()[0] for line in lines if "goes on" in line] == ["left"] * 4 + ["right"] * 4


def test_a_pdf_table_with_close_columns_an_empty_cell_and_a_wrapped_one():
    rows = {
        700: ("Plan", "Price", "Note"),
        682: ("Pro", "", "two"),
        670: ("", "", "lines"),
        652: ("Team", "50", "y"),
    }
    page = [
        (72 + 35 * n, y, 10, text) for y, row in rows.items() for n, text in enumerate(row) if text
    ]
    assert text_form("a.pdf", pdf(page)).endswith(
        "| Plan | Price | Note |\n| --- | --- | --- |\n| Pro |  | two lines |\n| Team | 50 | y |\n"
    )


def test_docx():
    data = docx(("Heading 1", "Leave"), (None, "Ask first."), [["Kind", "Days"], ["Sick", "10"]])
    assert text_form("a.docx", data) == (
        "# Leave\n\nAsk first.\n\n| Kind | Days |\n| --- | --- |\n| Sick | 10 |\n"
    )


def test_pptx():
    data = pptx(("Goals", ["Grow", "Keep"], "Say it slowly."), ("End", [], ""))
    assert text_form("a.pptx", data) == (
        "## Slide 1: Goals {#slide-1}\n\n- Grow\n- Keep\n\nNotes: Say it slowly.\n\n"
        "## Slide 2: End {#slide-2}\n"
    )


def test_xlsx_with_a_title_empty_rows_and_a_formula_without_a_result():
    day = datetime.datetime(2024, 1, 5)
    rows = [["Prices"], [], ["Item", "Cost", "Since"], ["a|b", 0.1 + 0.2, day], [], ["Sum", "=B4"]]
    assert text_form("a.xlsx", xlsx(Costs=rows, Empty=[])) == (
        "## Costs\n\nPrices\n\n*Cells A3:C6*\n\n| Item | Cost | Since |\n| --- | --- | --- |\n"
        "| a\\|b | 0.3 | 2024-01-05 |\n| Sum | =B4 |  |\n\n## Empty\n"
    )


def test_a_notebook_has_its_cells_and_no_base64():
    outputs = [
        {"output_type": "stream", "text": ["\x1b[31mred\x1b[0m\n"]},
        {"output_type": "display_data", "data": {"image/png": "QUJD", "text/plain": "<Figure>"}},
        {"output_type": "error", "ename": "KeyError", "evalue": "'a'", "traceback": []},
    ]
    data = notebook(
        {"cell_type": "markdown", "source": ["# Study\n", "![plot](data:image/png;base64,QUJD)"]},
        {"cell_type": "code", "source": "# comment\nrun()", "outputs": outputs},
    )
    assert text_form("a.ipynb", data) == (
        '<a id="cell-1"></a>*Cell 1*\n\n# Study\n(image: plot)\n\n<a id="cell-2"></a>*Cell 2*\n\n'
        "```python\n# comment\nrun()\n```\n\n```output\nred\n```\n\n*Output: an image*\n\n"
        "```output\nKeyError: 'a'\n```\n"
    )


PET = {"$ref": "#/components/schemas/Pet"}
API = {
    "components": {
        "parameters": {
            "id": {"name": "id", "in": "path", "required": True, "schema": {"type": "integer"}}
        },
        "schemas": {
            "Pet": {
                "required": ["name"],
                "properties": {
                    "name": {"type": "string", "description": "Its name."},
                    "mother": PET,
                },
            }
        },
    },
    "info": {"title": "Pets", "version": "1.10"},
    "openapi": "3.1.0",
    "paths": {
        "/pets/{id}": {
            "parameters": [{"$ref": "#/components/parameters/id"}],
            "get": {
                "operationId": "getPet",
                "responses": {"200": {"description": "OK", "content": {"a/json": {"schema": PET}}}},
            },
        }
    },
}


@pytest.mark.parametrize(("name", "dump"), [("a.json", json.dumps), ("a.yaml", write_yaml)])
def test_openapi_has_a_section_for_each_operation_and_schema(name, dump):
    document = parse(name, dump(API).encode())
    assert [section.title for section in document.sections] == [
        *("Pets", "Operations", "GET /pets/{id}", "Schemas", "Pet")
    ]
    operation = document.section_at(document.anchors["getPet"])
    lines = document.lines[operation.start_line : operation.end_line]
    assert "- `id` (integer, in path, required)" in lines
    assert "    - `name` (string, required): Its name." in lines
    assert "    - `mother` ([Pet](#schema-Pet))" in lines


@pytest.mark.parametrize(
    "text",
    [
        "name: x\ntool:\n  openapi: 3.0.0\n",
        '{"devDependencies": {"swagger": "2.0.1"}, "paths": []}',
    ],
)
def test_other_data_is_not_openapi(text):
    assert not has_text_form("a.yml", text.encode())


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("a.pdf", b"%PDF-1.4 cut short", "damaged"),
        ("a.pdf", b"", "damaged"),
        ("a.pdf", pdf([(1, 1, 9, "x")], encrypted=True), "encrypted"),
        ("a.pdf", pdf("0 0 9 9 re f"), "scanned"),
        ("a.docx", docx((None, "x"))[:-30], "damaged"),
        ("a.docx", b"\xd0\xcf\x11\xe0" + "EncryptedPackage".encode("utf-16-le"), "encrypted"),
        ("a.pptx", archive({"other": ""}), "not a PowerPoint file"),
        ("a.xlsx", b"a,b\n", "not an Excel workbook"),
        ("a.ipynb", b'{"cells": [\n', "not valid JSON: line 2"),
        ("a.ipynb", b"[]", "not a Jupyter notebook"),
        ("a.yaml", b"openapi: 3.0.0\npaths: [\n", "line 3"),
        ("a.html", bytes(range(256)), "not a text file"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_gives_its_cause(name, data, cause):
    with pytest.raises(UnreadableDocument, match=cause):
        parse(name, data)


def test_an_archive_past_the_limit_is_refused_unread(monkeypatch):
    monkeypatch.setattr(office, "MAX_UNPACKED", 1 << 20)
    with pytest.raises(UnreadableDocument, match="unpacks to over 1 MiB"):
        text_form("a.docx", docx((None, "x" * (2 << 20))))


def test_a_crash_or_an_endless_loop_ends_only_the_conversion(monkeypatch):
    def spin():
        while True:
            pass

    monkeypatch.setattr(isolation, "MAX_SECONDS", 0.05)
    for convert in (spin, lambda: os.kill(os.getpid(), signal.SIGKILL)):
        with pytest.raises(UnreadableDocument, match="damaged, or takes too much"):
            isolation.isolated(convert)


def test_the_cache_on_disk_is_shared_checked_and_pruned(tmp_path):
    data = one_line_pdf("kiwi")
    key, worker = key_of("a.pdf", data), TextFormCache(tmp_path, read_only=True)
    worker.text_form("b.html", b"x")
    assert (worker.get(key), [*tmp_path.iterdir()]) == (None, [])
    builder = TextFormCache(tmp_path)
    assert builder.text_form("a.pdf", data) == worker.get(key)
    (tmp_path / key).write_bytes((tmp_path / key).read_bytes()[:-1])
    assert worker.get(key) is None
    builder.prune(0)
    assert [*tmp_path.iterdir()] == []
