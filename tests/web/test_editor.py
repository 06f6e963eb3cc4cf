"""Changing files in the browser."""

import html
import json
import re
import subprocess
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect

from openlore.web.reader.content import encode_like, open_for_editing
from support.axe import serious_findings
from support.commands import view_of
from support.daemon import OPENLORE, Daemon
from support.http import fetch

PLAN = "# Plan\n\none\n\ntwo\n\nthree\n\nfour\n"


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    home = tmp_path_factory.mktemp("editor")
    (home / "docs").mkdir()
    return home


@pytest.fixture(scope="module")
def daemon(home):
    with Daemon(home, home / "docs", "--readonly=false") as running:
        yield running


@pytest.fixture
def page(browser, daemon):
    with browser.new_context(base_url=daemon.url) as context:
        yield context.new_page()


def open_form(daemon, path, headers=None):
    """The hidden fields of an edit page."""
    text = fetch(daemon, f"/edit{path}", headers=headers).text
    return dict(re.findall(r'type="hidden" name="(token|base)" value="([^"]*)"', text))


def post(daemon, path, fields, headers=None):
    headers = {"Content-Type": "application/x-www-form-urlencoded", **(headers or {})}
    return fetch(daemon, f"/edit{path}", urlencode(fields).encode(), headers=headers)


def agent_runs(daemon, command):
    assert daemon.ssh(command).returncode == 0


@pytest.mark.parametrize(
    ("saved", "expected"),
    [
        ("é\r\nb\r\n".encode("utf-8-sig"), "é\r\nb\r\nc\r\n".encode("utf-8-sig")),
        ("é\nb\n".encode("utf-16"), "é\nb\nc\n".encode("utf-16")),
        ("Le café coûte 5 €\n".encode("cp1252"), "Le café coûte 5 €\nc\n".encode("cp1252")),
        (b"a\r\nb\nd\n", b"a\r\nb\nd\nc\n"),
    ],
)
def test_saving_keeps_the_encoding_and_the_line_ends(tmp_path, saved, expected):
    (tmp_path / "a.md").write_bytes(saved)
    view = view_of(tmp_path)
    text = open_for_editing(view, "/docs/a.md")["text"]
    assert encode_like(view, "/docs/a.md", text) == saved
    assert encode_like(view, "/docs/a.md", text + "c\n") == expected


def test_a_file_that_saving_would_damage_is_not_offered_as_text(tmp_path):
    (tmp_path / "a.md").write_bytes("日本語のテキストです".encode() + b"\xff")
    assert open_for_editing(view_of(tmp_path), "/docs/a.md")["text"] is None


@pytest.mark.browser
def test_edit_with_a_preview_and_merge_with_an_agents_change(page, daemon, home):
    (home / "docs/merge.md").write_text(PLAN)
    page.goto("/lore/docs/merge.md")
    page.get_by_role("link", name="Edit").click()
    page.locator("textarea").fill(PLAN.replace("one", "**mine**"))
    expect(page.locator(".preview strong")).to_have_text("mine")
    assert serious_findings(page) == []
    agent_runs(daemon, "sed -i s/four/theirs/ merge.md")
    page.keyboard.press("Control+s")
    expect(page.locator("article")).to_contain_text("theirs")
    merged = PLAN.replace("one", "**mine**").replace("four", "theirs")
    assert (home / "docs/merge.md").read_text() == merged


@pytest.mark.browser
def test_a_conflict_keeps_what_was_typed(page, daemon, home):
    (home / "docs/clash.md").write_text(PLAN)
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto("/edit/docs/clash.md")
    typed = "\n" + PLAN.replace("two", "</textarea> & mine")
    page.locator("textarea").fill(typed)
    agent_runs(daemon, "sed -i s/two/theirs/ clash.md")
    page.get_by_role("button", name="Save").click()
    expect(page.locator(".conflict .removed")).to_contain_text("theirs")
    expect(page.locator("textarea")).to_have_value(typed)
    assert serious_findings(page) == []
    # Overwriting is bound to the version whose differences were shown.
    agent_runs(daemon, "echo later >> clash.md")
    page.get_by_role("button", name="Overwrite").click()
    expect(page.locator(".conflict")).to_contain_text("later")
    page.get_by_role("button", name="Overwrite").click()
    expect(page.locator("article")).to_contain_text("mine")
    assert (home / "docs/clash.md").read_text() == typed


@pytest.mark.browser
def test_create_upload_rename_and_remove(page, home):
    page.goto("/edit/docs")
    page.get_by_label("New folder").fill("new things")
    page.get_by_role("button", name="Create folder").click()
    folder = home / "docs/new things"
    picture = {"name": "é.png", "mimeType": "image/png", "buffer": bytes(range(256))}
    for _ in range(2):
        page.get_by_role("link", name="Add or change").click()
        page.locator("[type=file]").set_input_files(picture)
        page.get_by_role("button", name="Upload").click()
    expect(page.get_by_role("alert")).to_contain_text("name is taken")
    assert (folder / "é.png").read_bytes() == picture["buffer"]

    page.get_by_label("New file").fill("note")
    page.get_by_role("button", name="Create file").click()
    page.locator("textarea").fill("a\nb\n")
    page.get_by_role("button", name="Save").click()
    page.get_by_role("link", name="Edit").click()
    page.get_by_label("New name").fill("../moved.md")
    page.get_by_role("button", name="Rename").click()
    page.get_by_role("link", name="Edit").click()
    assert (home / "docs/moved.md").read_bytes() == b"a\nb\n"
    page.get_by_text("Remove this file").click()
    page.get_by_role("button", name="Remove moved.md").click()
    expect(page.locator(".listing")).not_to_contain_text("moved.md")
    assert not (home / "docs/moved.md").exists()


def test_a_long_text_is_saved_whole(daemon, home):
    text = "é and more\n" * 80_000
    parts = open_form(daemon, "/docs/long.txt") | {"action": "save", "text": text}
    body = "".join(
        f'--x\r\nContent-Disposition: form-data; name="{name}"\r\n\r\n{value}\r\n'
        for name, value in parts.items()
    )
    headers = {"Content-Type": "multipart/form-data; boundary=x"}
    saved = fetch(daemon, "/edit/docs/long.txt", f"{body}--x--\r\n".encode(), headers=headers)
    assert (saved.status, (home / "docs/long.txt").read_text() == text) == (303, True)
    assert fetch(daemon, "/edit/docs/long.txt", body[:99].encode(), headers=headers).status == 400


def test_a_folder_that_an_agent_filled_can_be_renamed_and_removed(daemon, home):
    agent_runs(daemon, "mkdir old; echo text > old/a.md")
    rename = open_form(daemon, "/docs/old") | {"action": "rename", "to": "older"}
    assert post(daemon, "/docs/old", rename).status == 303
    assert (home / "docs/older/a.md").read_text() == "text\n"
    remove = open_form(daemon, "/docs/older") | {"action": "remove"}
    assert post(daemon, "/docs/older", remove).status == 303
    assert not (home / "docs/older").exists()


def test_a_stale_removal_and_a_forged_form_change_nothing(daemon, home):
    (home / "docs/keep.md").write_text("one")
    form = open_form(daemon, "/docs/keep.md")
    save = form | {"action": "save", "text": "typed"}
    assert post(daemon, "/docs/keep.md", save, {"Origin": "https://example.org"}).status == 403
    for change, status in (({"token": "x"}, 403), ({"base": ""}, 400), ({"action": ""}, 400)):
        refused = post(daemon, "/docs/keep.md", save | change)
        assert (refused.status, "\ntyped</textarea>" in refused.text) == (status, True)
    new = save | {"base": "absent"}
    assert post(daemon, "/docs/.mcp.json", new).status in (403, 404)
    assert not (home / "docs/.mcp.json").exists()
    (home / "docs/keep.md").write_text("two")
    assert post(daemon, "/docs/keep.md", form | {"action": "remove"}).status == 409
    assert (home / "docs/keep.md").read_text() == "two"


def test_grants_and_approvals_bind_the_browser(tmp_path):
    (tmp_path / "docs").mkdir()
    (tmp_path / "docs/policy.md").write_text("old")
    rule = {"path": "/docs/policy.md", "capability": "approve@legal"}
    policy = {
        "docsets": {"all": {"paths": ["/docs"], "requires_approval": [rule]}},
        "default": {"all": "ro"},
        "identities": [
            {"name": "ada", "docsets": {"all": "rw"}},
            {"name": "lex", "docsets": {"all": "rw"}, "capabilities": ["approve@legal"]},
        ],
    }
    (tmp_path / "lore.json").write_text(json.dumps(policy))
    with Daemon(tmp_path, tmp_path / "docs", "--readonly=false") as daemon:
        command = [*OPENLORE, "token", "create", "--identity", "ada", "--json"]
        token = json.loads(subprocess.check_output(command, cwd=tmp_path))["token"]
        ada = {"Authorization": f"Bearer {token}"}
        assert "/edit/" in fetch(daemon, "/lore/docs/policy.md", headers=ada).text
        assert "/edit/" not in fetch(daemon, "/lore/docs/policy.md").text
        assert fetch(daemon, "/edit/docs/policy.md").status == 401

        save = open_form(daemon, "/docs/policy.md", ada) | {"action": "save", "text": "a < b"}
        signed_out = post(daemon, "/docs/policy.md", save)
        assert (signed_out.status, "a < b" in html.unescape(signed_out.text)) == (403, True)
        held = post(daemon, "/docs/policy.md", save, ada)
        assert (held.status, "pending approval" in held.text) == (202, True)
        assert (tmp_path / "docs/policy.md").read_text() == "old"


def test_each_mcp_session_keeps_its_own_base(daemon, home):
    def session():
        params = {"protocolVersion": "2025-11-25"}
        hello = {"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": params}
        headers = {"Mcp-Session-Id": fetch(daemon, "/mcp", hello).headers["Mcp-Session-Id"]}

        def run(command):
            params = {"name": "shell", "arguments": {"command": command}}
            call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
            return fetch(daemon, "/mcp", call, headers=headers).json["result"]["structuredContent"]

        return run

    (home / "docs/base.md").write_text("start\n")
    first, second = session(), session()
    first("cat base.md")
    assert second("cat base.md; echo B > base.md")["exit_code"] == 0
    assert first("echo A > base.md")["exit_code"] == 1
    assert (home / "docs/base.md").read_text() == "B\n"
    assert first("cat base.md; echo A > base.md")["exit_code"] == 0
