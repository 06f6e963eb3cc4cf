"""The pages that follow what agents do: their state after later events, and restoring."""

import csv
import io
import re

import pytest

from support.daemon import wait_until
from support.people import field, words
from support.team import write_tree

LIVE = {"X-Live": "1"}


def test_a_removed_accounts_activity_stays_and_is_marked(office, mia):
    office.admin("auth add-user quitter --project web")
    office.add_key("quitter", "--user quitter")
    office.ok("quitter", "echo x > /projects/web/tasks/left.md; echo x > /home/private.md")
    office.admin("auth remove-user quitter")
    page = words(mia.get("/activity?who=quitter"))
    assert "wrote /projects/web/tasks/left.md quitter as agent removed account" in page
    assert "private" not in page
    assert "left.md" not in office.person("rival").get("/activity").text


def test_a_request_shows_its_real_state_everywhere(office):
    ada, path = office.person("ada"), "/docs/ops/policy-state.md"
    first, second, third = (office.propose("bob", f"echo {n} > {path}") for n in range(3))

    def states(**headers):
        page = words(ada.get("/activity?kind=wrote", **headers))
        return re.findall(rf"proposed {path} (\w+)", page)

    assert states() == ["pending"] * 3
    assert "Approve" in words(ada.get(f"/requests/{third}"))
    ada.submit(f"/requests/{second}/reject")
    ada.submit(f"/requests/{first}/approve")
    assert states(**LIVE) == states() == ["stale", "rejected", "approved"]
    page = ada.get(f"/requests/{third}")
    assert "State stale" in words(page) and f"{third}/approve" not in page.text
    assert re.search(rf"Waiting Write {path} .*? stale", words(ada.get("/requests")))


def test_a_request_shows_every_step(office):
    write_tree(office.home / "docs/ops", {"policy-old.md": "rule\n"})
    request = office.propose("bob", "mv /docs/ops/policy-old.md /docs/ops/policy-moved.md")
    page = words(office.person("ada").get(f"/requests/{request}"))
    assert "from /docs/ops/policy-old.md to /docs/ops/policy-moved.md" in page


def test_a_refresh_of_the_activity_page_equals_a_reload(office):
    def entries(**headers):
        page = bob.get("/activity?agent=refresher&kind=wrote", **headers).text
        return re.findall(r">/docs/ops/r/(\d+)", page), re.findall('href="([^"]*)">Older', page)

    bob = office.person("bob")
    for numbers in ("1..3", "4..90", "91..120"):
        entries()
        office.over_ssh(
            "bob", f"mkdir -p /docs/ops/r; touch /docs/ops/r/{{{numbers}}}.md", user="refresher"
        )
        assert entries(**LIVE) == entries()


@pytest.mark.parametrize(
    "name, removals",
    [("whole", ["rm -r {}"]), ("emptied", ["rm {0}/a.md {0}/data/b.md", "rmdir {0}/data {0}"])],
)
def test_a_removed_folder_is_restored_in_one_step(office, mia, name, removals):
    top = f"/projects/web/tasks/{name}"
    office.ok("mia", f"mkdir -p {top}/data; touch {top}/old.md; echo b > {top}/data/b.md")
    office.ok("mia", f"rm {top}/old.md; echo a > {top}/a.md")
    for removal in removals:
        office.ok("mia", f"{removal.format(top)}; echo kept >> {top}.md")
    assert "Restore this folder" in words(mia.get(f"/history{top}"))
    assert office.person("rival").submit(f"/history{top}", folder="yes").status == 404
    assert mia.submit(f"/history{top}", folder="yes").status == 303
    assert "Restored 2 files." in words(mia.get(f"/history{top}"))
    assert office.ok("mia", f"cat {top}/*.md {top}/data/b.md") == "a\nb\n"
    assert office.ok("mia", f"cat {top}.md") == "kept\n" * len(removals)


def test_a_command_is_undone_from_a_folders_history(office, mia):
    office.ok("mia", "cd /projects/web/tasks; mkdir undo; echo one | tee undo/a.md undo/b.md")
    office.ok("mia", "sed -i s/one/two/ /projects/web/tasks/undo/*.md")
    change = field(mia.get("/history/projects/web"), "change")
    assert office.person("rival").submit("/history/", change=change).status == 404
    assert mia.submit("/history/projects/web", change=change).status == 303
    assert office.ok("mia", "cat /projects/web/tasks/undo/*.md") == "one\none\n"


def test_a_reader_sees_no_old_version_and_no_button(office):
    office.admin("auth add-user onlooker")
    policy = office.home / "lore.json"
    before = policy.read_text()
    office.ok("bob", "echo hunter2 > /docs/ops/redacted.md; echo gone > /docs/ops/redacted.md")
    policy.write_text(before.replace('"docsets": {"public": "ro"}', '"docsets": {"ops": "ro"}'))
    try:
        eve = office.person("eve")
        page = eve.get("/history/docs/ops/redacted.md?version=1")
        assert (page.status, "hunter2" in page.text) == (200, False)
        assert "Undo" not in words(eve.get("/history/docs/ops"))
    finally:
        policy.write_text(before)


def test_insights_show_what_the_viewer_may_know(office, mia):
    office.add_token("finder", "--project web")
    office.ok("mia", "echo '[next](gone.md)' > /projects/web/tasks/links.md")
    office.ok("owner", "echo '[x](hush.md)' > /projects/vault/tasks/v.md")
    office.over_ssh("owner", "search hush zeppelin; cat /projects/vault/tasks/{v,hush}.md")
    office.over_api("finder", "cat /docs/public/welcome.md /projects/web/tasks/plan-b.md")
    office.over_api("finder", "search '=zeppelin mooring'")
    page = words(mia.get("/insights"))
    assert "no close match =zeppelin mooring Once" in page
    assert "/projects/web/tasks/plan-b.md Once" in page
    assert "/projects/web/tasks/links.md Line 1 links to gone.md" in page
    assert "/docs/public/welcome.md" in page.partition("Most read")[2].partition("Never read")[0]
    export = mia.get("/insights.csv?days=7")
    assert not re.search("hush|vault", page + export.text)
    assert "'=zeppelin mooring" in [row[1] for row in csv.reader(io.StringIO(export.text))]
    assert "zeppelin" not in office.person("rival").get("/insights").text


def test_sources_are_listed_for_those_who_read_them(office, mia, tmp_path):
    write_tree(tmp_path, {"handbook/h.md": "# Handbook\n"})
    office.admin(f"ingest local-folder {tmp_path / 'handbook'} --public")
    office.admin(f"ingest local-folder {tmp_path / 'handbook'} --name theirs --tenant other")
    page = wait_until(lambda: "handbook" in (text := words(mia.get("/sources"))) and text)
    assert "theirs" not in page
