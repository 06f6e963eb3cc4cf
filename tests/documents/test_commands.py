"""Text forms, includes and links, as commands meet them in a view."""

import json
import os

import pytest

from openlore.base.config.file_rules import FileRules
from openlore.documents.model import Link
from openlore.vfs import text_forms
from openlore.vfs.documents import LinkResolver, Target, load
from openlore.vfs.folder import FolderSource
from openlore.vfs.source import Mount
from openlore.vfs.view import View
from support.commands import run_script, view_of
from support.documents import one_line_pdf, pdf


@pytest.fixture
def put(tmp_path):
    def put(files):
        for name, content in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_bytes(
                content if isinstance(content, bytes) else content.encode()
            )

    return put


@pytest.fixture
def run(tmp_path):
    def run(script, view=None, status=0):
        outcome = run_script(script, None, view or view_of(tmp_path))
        assert outcome.status == status, outcome.stderr
        return (outcome.stdout + outcome.stderr).decode()

    return run


def test_only_forms_of_binary_files_in_read_only_folders_are_listed(put, run, tmp_path):
    put({"a.pdf": one_line_pdf("kiwi"), "b.html": "<p>kiwi</p>", "c.json": "{}"})
    assert run("ls") == "a.pdf\na.pdf.md\nb.html\nc.json\n"
    assert run("cat b.html b.html.md") == "<p>kiwi</p>kiwi\n"
    assert "./a.pdf.md:3:kiwi\n" in run("grep -rn kiwi .")
    assert run("stat -c '%s %A' a.pdf.md") == f"{len(run('cat a.pdf.md'))} -r--r--r--\n"
    assert "No such file" in run("cat c.json.md", status=1)
    writable = View([Mount("/docs", FolderSource(str(tmp_path), FileRules()), writable=True)])
    assert run("ls; tail -1 a.pdf.md", writable) == "a.pdf\nb.html\nc.json\nkiwi\n"


def test_a_real_file_wins_the_name_and_the_original_still_has_sections(put, run):
    put({"a.html": "<h1>Page</h1>", "a.html.md": "# Real\n"})
    assert run("cat a.html.md; section a.html page") == "# Real\n# Page\n"


def test_a_form_has_the_rights_of_its_original(put, run, tmp_path):
    put({"a.pdf": one_line_pdf("kiwi"), "secret.pdf": one_line_pdf("hunter2")})
    view = view_of(tmp_path, FileRules(denied=("secret.pdf",)))
    assert run("cat secret.pdf.md", view, 1) == "cat: secret.pdf.md: No such file or directory\n"
    asked = []
    view.before_read = lambda kind, path: asked.append((kind, path))
    view.read_bytes("/docs/a.pdf.md")
    assert asked == [("readfile", "/docs/a.pdf")]


@pytest.mark.parametrize("settled_after", [2.0, 0.0])
def test_a_form_is_never_stale(put, run, tmp_path, monkeypatch, settled_after):
    monkeypatch.setattr(text_forms, "_SETTLED_SECONDS", settled_after)
    for word in ("one", "two", "one"):
        put({"a.html": word})
        os.utime(tmp_path / "a.html", (1, 1))
        assert run("cat a.html.md a.html.md") == f"{word}\n" * 2


def test_a_bad_file_costs_only_itself_and_is_named(put, run):
    put(
        {
            "a.pdf": "cut",
            "b.md": '---\ntitle: "\\UFFFFFFFF"\n---\n# B\n',
            "c.md": "---\nn: 1\n---\n# C\n",
        }
    )
    put({"d.png": bytes(range(256))})
    outline = run("outline .", status=1)
    assert "# B" in outline
    assert outline.endswith("# C\noutline: ./a.pdf: it is damaged, or not a PDF\n")
    lines = run("lore meta", status=1).splitlines()
    assert json.loads(lines[0]) == {"path": "/docs/c.md", "n": 1}
    assert [line.split(": ")[1] for line in lines[1:]] == ["/docs/a.pdf", "/docs/b.md"]
    assert " 0 " in run("ls -l a.pdf.md")


def test_outline_names_the_form_whose_lines_it_gives(put, run):
    pages = [(72, 720, 20, "Guide"), (72, 690, 11, "Some ordinary words.")], [(72, 720, 11, "Two")]
    put({"a.pdf": pdf(*pages)})
    assert run("outline a.pdf") == run("outline a.pdf.md") == run("outline .").removeprefix("./")
    found = json.loads(run("outline --json a.pdf"))
    assert run("read-range {path} {start_line} {end_line}".format(**found)) == run(
        "section a.pdf Guide"
    )
    assert run("section a.pdf page 2") == run("section a.pdf#page-2")
    assert run("section a.pdf page-1").split("\n")[-3:] == ["Some ordinary words.", "", ""]


@pytest.mark.parametrize(
    ("title", "encoding"), [("Le café coûte 5 €", "cp1252"), ("日本語の設定", "cp932")]
)
def test_reading_commands_decode_what_cat_leaves_alone(put, run, title, encoding):
    put({"a.md": f"# {title}\n".encode(encoding)})
    assert run(f"section a.md '{title}'; read-range a.md") == f"# {title}\n" * 2
    assert run("wc -c < a.md") == f"{len(title.encode(encoding)) + 3}\n"


def test_either_unicode_form_of_a_name_finds_the_file(put, run):
    put({"cafe\u0301.html": "x"})
    assert run("cat café.html.md café.html") == "x\nx"


CODE = """\
import os
# --8<-- [start:part]
# #region part
# tag::part[]
def f():
    return 1
# end::part[]
# #endregion part
# --8<-- [end:part]
last = 2
"""


@pytest.mark.parametrize(
    ("name", "include", "expected"),
    [
        ("a.md", '--8<-- "src/x.py:10"', "last = 2\n"),
        (
            "a.md",
            '```py\n  --8<-- "src/x.py:1:1,10:10"\n```',
            "```py\n  import os\n  last = 2\n```\n",
        ),
        ("a.md", "--8<--\nguide/part.md\n;skipped.md\n--8<--", "Shared text.\n"),
        ("a.md", "{* ../src/x.py ln[5:6] hl[5] *}", "```py\ndef f():\n    return 1\n```\n"),
        ("a.md", "{!> ../src/x.py [ln:1] !}", "import os\n"),
        (
            "a.md",
            "<<< @/src/x.py#part{2 python}",
            "```python [x.py]\ndef f():\n    return 1\n```\n",
        ),
        ("a.md", "<!--@include: ./part.md-->", "Shared text.\n"),
        ("a.md", "<!--@include: ../src/x.py{10,}-->", "last = 2\n"),
        ("a.md", "```{literalinclude} ../src/x.py\n:lines: 1\n```", "```py\nimport os\n```\n"),
        (
            "a.mdx",
            "import P from './part.md';\n<P />",
            "import P from './part.md';\nShared text.\n",
        ),
        ("a.md", "```\n<<< ../src/x.py\n```", "```\n<<< ../src/x.py\n```\n"),
        ("a.rst", ".. include:: /src/x.py\n   :start-after: [end:part]", "last = 2\n"),
        (
            "a.rst",
            ".. literalinclude:: ../src/x.py\n   :pyobject: f",
            ".. code-block:: py\n\n   def f():\n       return 1\n",
        ),
        ("a.rst", "::\n\n  .. include:: part.md", "::\n\n  .. include:: part.md\n"),
        ("a.adoc", "include::../src/x.py[lines=1;10..-1]", "import os\nlast = 2\n"),
        ("a.adoc", "include::../src/x.py[tag=part]", "def f():\n    return 1\n"),
    ],
)
def test_section_expands_includes(put, run, name, include, expected):
    title = {"rst": "T\n===", "adoc": "= T"}.get(name[2:], "# T")
    put({"src/x.py": CODE, "guide/part.md": "---\na: 1\n---\nShared text.\n"})
    put({f"guide/{name}": f"{title}\n\n{include}\n"})
    assert run(f"section guide/{name} T") == f"{title}\n\n{expected}"


def test_a_page_includes_the_file_of_its_own_name_above_it(put, run):
    put({"CHANGES.md": "# Changes\n", "site/CHANGES.md": '--8<-- "CHANGES.md"\n'})
    assert run("section site/CHANGES.md changes") == "# Changes\n"


def test_a_hidden_target_looks_like_a_missing_one(put, run, tmp_path):
    put({"a.md": '# T\n--8<-- "secret.md"\n'})
    missing = run("section a.md T")
    put({"secret.md": "hunter2"})
    assert run("section a.md T", view_of(tmp_path, FileRules(denied=("secret.md",)))) == missing
    assert missing == '# T\n--8<-- "secret.md"\n\n(not included: no such file is served)\n\n'


def test_included_headings_are_sections_at_the_line_of_the_include(put, run):
    put({"a.md": '# T\n--8<-- "b.md"\nend\n', "b.md": "## Part\ntext\n"})
    assert run("section -n a.md part") == "2:## Part\n2:text\n3:end\n"
    assert json.loads(run("outline --json a.md").splitlines()[1])["start_line"] == 2


def test_a_cycle_and_an_explosion_of_includes_end_in_a_note(put, run):
    put({"a.md": '# A\n--8<-- "b.md"\n', "b.md": 'b\n--8<-- "a.md"\n'})
    assert run("section a.md A").count("a.md includes itself") == 1
    put({f"{n}.md": "# N\n" * (n == 0) + f'--8<-- "{n + 1}.md"\n' * 9 for n in range(12)})
    assert "past the limits on includes" in run("section 0.md N")


@pytest.mark.parametrize(
    ("link", "target"),
    [
        (Link("url", "b#x%20y"), Target("/docs/m/sub/b.md", "x y")),
        (Link("url", "/sub/b.html"), Target("/docs/m/sub/b.md")),
        (Link("url", "../b/"), Target("/docs/m/sub/b.md")),
        (Link("url", "gone.md"), None),
        (Link("wiki", "First Steps#Go on"), Target("/docs/far/first-steps.md", "go-on")),
        (Link("doc", "/ref"), Target("/docs/m/ref.txt")),
        (Link("name", "my-label", role="ref"), Target("/docs/m/ref.txt", "reference", "Reference")),
        (Link("name", "date", role="ttag"), Target("/docs/m/ref.txt", "templatetag-date", "date")),
        (Link("name", ".C.m", role="meth"), Target("/docs/m/ref.txt", "pkg.C.m", "C.m()")),
        (Link("name", "m", role="class"), None),
    ],
)
def test_where_links_lead(put, tmp_path, link, target):
    reference = (
        ".. _my-label:\n\nReference\n=========\n\n.. fieldlookup:: date\n\nA.\n\n"
        ".. templatetag:: date\n\nB.\n\n.. currentmodule:: pkg\n.. method:: C.m()\n"
    )
    put({"m/sub/b.md": "", "m/ref.txt": reference, "m/conf.py": "", "far/first-steps.md": ""})
    assert LinkResolver(view_of(tmp_path)).resolve("/docs/m/sub/a.md", link) == target


def test_loading_a_binary_file_gives_the_cause(put, tmp_path):
    put({"a.png": bytes(range(256))})
    with pytest.raises(OSError, match="not a text file"):
        load(view_of(tmp_path).lookup("/docs/a.png"))


def test_pdftotext(put, run):
    put({"a.pdf": pdf([(72, 700, 11, "# one"), (300, 700, 11, "x")], [(72, 700, 11, "two")])})
    assert run("pdftotext a.pdf -") == "# one x\n\n\ftwo\n\n\f"
    assert run("cat a.pdf | pdftotext -f 2 -l 9 -nopgbrk - /tmp/t; cat /tmp/t") == "two\n\n"
    assert run("pdftotext -layout -l 1 a.pdf -").startswith("# one" + " " * 30)
    assert "run `pdftotext a.pdf -`" in run("pdftotext a.pdf", status=2)
    assert "no pages in that range" in run("pdftotext -f 3 a.pdf -", status=99)
    assert "unsupported option '-bbox'" in run("pdftotext -bbox a.pdf -", status=99)


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (".name a.yml", "Łódź\n"),
        ("e '.on.push' a.yml", "branches:\n  - main\n  - 'no'\n"),
        ("-o=json -I0 .on.push a.yml", '{"branches":["main","no"]}\n'),
        ("-o json .name a.yml", '"Łódź"\n'),
        ("-r --arg k name '.[$k]' < a.yml", "Łódź\n"),
        ("'.n + 1, .missing' a.yml", "4\nnull\n"),
        ("two.yaml", "a: 1\n---\na: 2\n"),
        (".title page.md", "T\n"),
        (".tool.x p.toml", "1\n"),
    ],
)
def test_yq(put, run, arguments, expected):
    put(
        {
            "a.yml": "name: Łódź\nn: 3\non:\n  push: {branches: [main, no]}\n",
            "p.toml": "[tool]\nx = 1",
        }
    )
    put({"two.yaml": "a: 1\n---\na: 2\n", "page.md": "---\ntitle: T\n---\nText: [\n"})
    assert run(f"yq {arguments}") == expected


def test_yq_names_the_file_and_line_of_an_error(put, run):
    put({"a.yml": "a: 1\nb: c: d\n"})
    assert run("yq . a.yml", status=1).startswith("yq: a.yml: line 2: ")
