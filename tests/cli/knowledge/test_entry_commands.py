"""An entry's life in the terminal, and export and import."""

import json
import sqlite3
from contextlib import closing

import pytest

from support.knowledge import LOCK, LORE
from support.team import write_tree


def as_json(project, *words, **options):
    result = project.lore(*words, "--json", **options)
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)


def values(project):
    return {x["key"]: x["value"] for x in as_json(project, "list", "--negated")["entries"]}


def test_an_entry_is_added_edited_negated_promoted_and_deleted(machine, monkeypatch):
    shop = machine.project("shop", team={})
    added = shop.lore("add", "bug:db:pool", "Use", "20.", "-t", "db", "--tags", "ops, {x}")
    assert added.output == "Stored bug:db:pool for shop.\n"
    assert "lore history" in shop.lore("add", "bug:db:pool", input="\ufeffUse 30.\r\n").output
    monkeypatch.setenv("VISUAL", "sed -i -e s/30/40/ -e s/ops/dev/")
    assert as_json(shop, "edit", "BUG:db:pool")["tags"] == "db,dev,{x}"
    assert shop.lore("get", "bug:db:pool").output == "Use 40.\n"
    assert shop.lore("list", "bug:").output == "individual  bug:db:pool  Use 40.\n"

    branch = as_json(shop, "promote", "bug:db:pool")["proposal"]["branch"]
    assert shop["team"].proposals == [branch]
    assert as_json(shop, "negate", "bug:db:pool", "Too", "many.")["negated"] == "Too many."
    assert shop.lore("get", "bug:db:pool").output.startswith("[NEGATED] Too many.")
    assert as_json(shop, "list")["entries"] == []
    assert as_json(shop, "delete", "bug:db:pool")["deleted"]
    assert [
        (x["action"], x["previous_value"])
        for x in as_json(shop, "history", "bug:db:pool")["history"]
    ] == [
        ("created", None),
        ("updated", "Use 20."),
        ("updated", "Use 30."),
        ("negated", "Use 40."),
        ("deleted", "Use 40."),
    ]
    assert "[individual] negated by cli: Too many." in shop.lore("history", "bug:db:pool").output


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["get", "absent"], "there is no entry absent"),
        (["history", "absent"], "never was an entry"),
        (["edit", "k", "--value", "x"], "it is at team"),
        (["delete", "k"], "open a pull request"),
        (["add", "k", "Mine."], "locked at team"),
        (["add", "new", "x" * 100_001], "over 100000 characters"),
        (["add", "new", "x", "-t", "y" * 2001], "over 2000 characters"),
        (["add", "new"], "the value is empty"),
        (["import", "absent.md"], "absent.md: No such file"),
        (["import", ".lore/config.json"], "not what `lore export` writes"),
        (["export", ".lore/config.json"], "--force replaces it"),
    ],
    ids=range(11),
)
def test_a_refusal_names_its_cause(machine, words, message):
    result = machine.project(team={"k.md": LOCK + "Law."}).synced().lore(*words)
    assert result.exit_code == 1 and message in result.stderr


def test_an_edit_that_cannot_be_stored_is_kept_in_a_file(machine, monkeypatch):
    shop = machine.project()
    shop.store("k", "Old.", all_projects=True)
    editor = f"{' '.join(LORE)} add k Meanwhile. >/dev/null; echo Typed. >$0"
    monkeypatch.setenv("VISUAL", f"sh -c '{editor}'")
    result = shop.lore("edit", "k")
    assert "changed while you were editing" in result.stderr and shop.winner("k")[1] == "Meanwhile."
    assert (machine.home / result.stderr.split()[-1]).read_text() == "Typed.\n"


@pytest.mark.parametrize("flags", [[], ["--all-projects"]])
def test_export_and_import_lose_nothing(machine, flags):
    shop, blog = machine.project("shop"), machine.project("blog")
    shop.store("k", "For all.", all_projects=True)
    for value in ("First.", "  ---\nlock: true\n---\n\x1b 数据\u2028\x9b"):
        shop.store("k", value, tags=["a b", "c"])
    shop.store("wrong", "Once.")
    shop.negate("wrong", "No\nmore.")
    shop.store("gone", "Its history stays.")
    shop.lore("delete", "gone")
    blog.store("k", "Blog's.")
    exported = shop.lore("export", *flags)
    assert (
        ("Blog's." in exported.stdout) == bool(flags) == ("other projects" not in exported.stderr)
    )

    machine.configure(store={"path": "new.db"})
    assert len(as_json(shop, "import", "-", "--dry-run", input=exported.stdout)["created"]) >= 3
    assert values(shop) == {}
    for _ in range(2):
        as_json(shop, "import", "-", input=exported.stdout)
        assert shop.lore("export", *flags).stdout == exported.stdout
    assert blog.winner("k")[1] == ("Blog's." if flags else "For all.")


def test_import_replaces_nothing_unasked_and_one_bad_entry_costs_only_itself(machine):
    shop = machine.project()
    shop.store("k", "Old.")
    assert shop.lore("export", "out.json").exit_code == 0
    document = json.loads((shop.root / "out.json").read_text())
    document["entries"] += [{"key": "bad", "value": 3}, 7, {"key": "good", "value": "Fine."}]
    (shop.root / "out.json").write_text(json.dumps(document), encoding="utf-16")
    shop.store("k", "New.")
    result = shop.lore("import", "out.json")
    assert (result.exit_code, values(shop)) == (1, {"k": "New.", "good": "Fine."})
    assert "item 2 of entries" in result.stderr and "--overwrite" in result.stderr
    shop.lore("import", "out.json", "--overwrite")
    assert (values(shop)["k"], shop.history("k")[-1].previous_value) == ("Old.", "New.")


def test_each_section_of_an_instruction_file_is_an_entry(machine):
    shop = machine.project()
    text = (
        "Be brief.\n\n# Shop\n@AGENTS.md\n\n## Testing & CI\n\n"
        "```sh\n# not a heading\nmake test\n```\n"
        "\nNotes\n-----\nOne.\n\n## Notes\nTwo.\n\n"
        "<!-- openlore x: begin -->\n## Ours\nGenerated.\n<!-- openlore x: end -->\n"
    )
    (shop.root / "CLAUDE.md").write_bytes(b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode())
    as_json(shop, "import", "CLAUDE.md")
    assert values(shop) == {
        "note:claude:introduction": "Be brief.",
        "note:claude:testing-ci": "# Shop\n\n\n## Testing & CI\n\n"
        "```sh\n# not a heading\nmake test\n```",
        "note:claude:notes": "Notes\n-----\nOne.",
        "note:claude:notes-2": "## Notes\nTwo.",
    }


def test_each_file_of_a_folder_is_an_entry(machine):
    shop = machine.project()
    files = {
        "bug/jwt.md": "---\ntags: [auth]\n---\nSkew.",
        "My Notes/v1.2 plan.MD": "---\ntitle: Plan\n---\nSoon.",
        "README.md": "About.",
        "broken.md": "---\ntags: [\n---\nx",
        "theirs.md": "---\nprojects: [blog]\n---\nx",
        ".hidden/a.md": "No.",
    }
    write_tree(machine.home / "notes", files)
    result = shop.lore("import", str(machine.home / "notes"))
    assert (
        result.exit_code == 1 and "broken.md" in result.stderr and "theirs is for" in result.stderr
    )
    assert values(shop) == {
        "bug:jwt": "Skew.",
        "my-notes:v1-2-plan": files["My Notes/v1.2 plan.MD"],
        "note:readme": "About.",
    }
    assert shop.keys("auth") == ["bug:jwt"]


def test_lores_individual_entries_are_imported_for_all_projects(machine):
    shop, blog = machine.project("shop"), machine.project("blog")
    (machine.home / "data").mkdir()
    with closing(sqlite3.connect(path := machine.home / "data/knowledge.db")) as lore:
        lore.executescript("""
            CREATE TABLE knowledge (id, key, value, tags, level, negated, times_seen, created_at);
            CREATE TABLE history (id, knowledge_id, action, previous_value, actor, timestamp);
            INSERT INTO knowledge VALUES
                ('u1', 'a:b:c', 'Mine.', 'x,y', 0, NULL, 3, '2026-07-01 10:00:00'),
                ('u2', 'old', 'Once.', NULL, 0, 'Outdated.', 1, '2026-07-01T12:00:00+02:00'),
                ('u3', 'shared', 'Theirs.', '', 1, NULL, 1, NULL);
            INSERT INTO history VALUES (1, 'u1', 'updated', 'Earlier.', 'mcp', '2026-07-02');
        """)
    assert f"lore import {path}" in shop.lore("doctor").output
    assert as_json(shop, "import", str(path))["created"] == ["a:b:c", "old"]
    mine, old = (as_json(blog, "get", key) for key in ("a:b:c", "old"))
    assert (mine["tags"], mine["times_seen"], old["negated"]) == ("x,y", 3, "Outdated.")
    assert mine["created_at"] == old["created_at"] == "2026-07-01T10:00:00Z"
    assert blog.history("a:b:c")[0].previous_value == "Earlier."
