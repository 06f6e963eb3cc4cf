"""Fetching and listing documents, with no server."""

from openlore.mcp import documents
from openlore.mcp.instructions import instructions_for
from support.commands import view_of


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return view_of(folder)


def test_pages_of_resources_hold_each_file_once(tmp_path):
    names = ["a.md", "a/b.md", "a/b/c.md", "a-b/c.md", "a0.md", "é/x.md", "z.md"]
    view, listed, after = write(tmp_path, dict.fromkeys(names, "")), [], ""
    while page := documents.list_resources(view, after, 2):
        listed += [path for path, _ in page]
        after = listed[-1]
    assert sorted(listed) == sorted(f"/docs/{name}" for name in names)


def test_a_long_document_comes_in_parts_that_lose_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr(documents, "MAX_FETCHED", 50)
    text = "# Long\n" + "a line\n" * 20 + "x" * 120
    view, parts, offset = write(tmp_path, {"a.md": text}), [], 0
    while offset is not None:
        found = documents.fetch(view, "/docs/a.md", offset)
        parts.append(found["text"])
        offset = found["next"]
    assert ("".join(parts), max(map(len, parts))) == (text, 50)


def test_html_is_fetched_as_its_text_form(tmp_path):
    view = write(tmp_path, {"a.html": "<nav>Menu</nav><h1>Title</h1><p>Body"})
    for path in ("/docs/a.html", "/docs/a.html.md"):
        found = documents.fetch(view, path)
        assert (found["path"], found["text"]) == ("/docs/a.html", "# Title\n\nBody\n")


def test_the_instructions_map_the_tree_within_two_kilobytes(tmp_path):
    files = {f"area{n}/{'長' * 30}{m}.md": "" for n in range(40) for m in range(3)}
    files |= {f"ref/sql-{n}.md": "" for n in range(50)} | {"ref/index.md": "# Reference manual"}
    text = instructions_for(write(tmp_path, files))
    assert len(text.encode()) <= 2048
    assert "/docs (171 files)" in text
    assert "ref/ (51 files) Reference manual: sql-*" in text
    assert "and 25 more folders" in text
