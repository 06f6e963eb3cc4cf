"""What the pages show to whom, and what their forms do."""

import re
from urllib.parse import urlsplit

from support.daemon import make_key, public_key, wait_until
from support.http import fetch
from support.people import Person, field, secret, words


def test_issues_show_their_status_to_members_alone(office, mia, owner):
    office.ok(
        "mia",
        r"""cd /projects/web/issues
        printf '# Slow `<b>search</b>`\nstatus: open\n' > 0001-slow.md
        printf -- '---\r\ntitle: Dark mode\r\nstatus: Done\r\n---\r\n' > 0002-dark.md
        printf '# Flaky\n```\nstatus: 500\n```\n- **Status:** In progress (Ada)\n' > 0003-flaky.md
        echo thoughts > 0004-bare.md""",
    )
    page = mia.get("/projects/web/issues")
    found = re.findall(r'<strong>([^<]*)</strong></a>.*?"badge[^>]*>([^<]*)', page.text, re.S)
    assert found == [
        ("Slow &lt;b&gt;search&lt;/b&gt;", "open"),
        ("Dark mode", "done"),
        ("Flaky", "in-progress"),
        ("0004-bare.md", "no status"),
    ]
    done = words(mia.get("/projects/web/issues?status=done")).rpartition("Issues in web")[2]
    assert ("Dark mode" in done, "Flaky" in done) == (True, False)
    assert "vault" not in page.text and "/projects/vault/issues" in owner.get("/lore/").text
    assert mia.get("/projects/vault/issues").status == 404
    assert "There are no issues yet" in words(office.person("rival").get("/projects/web/issues"))


def test_history_shows_differences_and_restores_through_the_change_path(office, mia):
    path = "/projects/web/tasks/plan.md"
    office.ok("mia", rf"printf 'keep\nold\n' > {path}; printf 'keep\nnew\033[2J\n' > {path}")
    assert r"keep 2 − old 2 + new\x1b[2J" in words(mia.get(f"/history{path}"))
    stale = field(mia.get(f"/history{path}?version=1"), "current")
    office.ok("mia", f"echo later > {path}")
    refused = mia.submit(f"/history{path}", version=1, current=stale)
    assert (refused.status, "changed after you opened" in words(refused)) == (409, True)

    office.ok("mia", f"rm {path}")
    assert field(mia.get(f"/history{path}?version=1"), "current") == "absent"
    assert mia.submit(f"/history{path}", version=1, current="absent").status == 303
    assert office.ok("mia", f"cat {path}") == "keep\nold\n"
    assert re.search(r"\n5 .* restore +mia", office.ok("mia", f"lore history {path}"))
    assert "plan.md" in words(mia.get("/history/projects/web"))
    assert mia.get(f"/history{path}?version=99").status == 404
    for outsider in map(office.person, ("rival", "eve")):
        assert "plan.md" not in outsider.get("/history/").text
        assert outsider.get(f"/history{path}").status == 404
        assert outsider.submit(f"/history{path}", version=1, current="absent").status == 404


def test_a_browser_is_not_the_same_agent_as_a_session(office, mia):
    path = "/projects/web/tasks/twice.md"
    office.add_session("mia-agent", "--user mia")
    office.ok("mia-agent", f"echo one > {path}; echo two > {path}")
    current = field(mia.get(f"/history{path}?version=1"), "current")
    assert mia.submit(f"/history{path}", version=1, current=current).status == 303
    assert office.over_ssh("mia-agent", f"echo three > {path}").status == 1
    assert office.ok("mia-agent", f"cat {path}") == "one\n"


def test_a_request_is_decided_only_by_who_may_and_only_once(office):
    ada, bob, eve = map(office.person, ("ada", "bob", "eve"))
    first, second, third = (
        f"/requests/{office.propose('bob', f'echo {word} > /docs/ops/policy-new.md')}"
        for word in ("one", "two", "three")
    )
    assert first in ada.get("/requests").text and first not in eve.get("/requests").text
    assert [eve.get(first).status, eve.submit(f"{first}/approve").status] == [404, 404]
    assert "needs approve@oncall" in words(bob.submit(f"{first}/approve"))
    assert ada.submit(f"{second}/reject").status == ada.submit(f"{first}/approve").status == 303
    assert "already REJECTED" in words(ada.submit(f"{second}/approve"))
    assert "is STALE" in words(ada.submit(f"{third}/approve"))
    assert (office.home / "docs/ops/policy-new.md").read_text() == "one\n"

    removal = f"/requests/{office.propose('bob', 'rm /docs/ops/policy-new.md')}"
    assert "Files to delete /docs/ops/policy-new.md" in words(ada.get(removal))
    ada.submit(f"{removal}/approve")
    bob.submit(history := "/history/docs/ops/policy-new.md", version=1, current="absent")
    assert "Restoring version 1 is pending approval" in words(bob.get(history))
    assert not (office.home / "docs/ops/policy-new.md").exists()


def test_a_request_that_is_not_shown_whole_says_so(office):
    request = office.propose("bob", "seq 4000 > /docs/ops/policy-long.md")
    ada = office.person("ada")
    assert "too large to show whole" in words(ada.get(f"/requests/{request}"))
    assert ada.get(f"/lore/requests/{request}?raw=1").text.endswith("+ 4000\n")


def test_jobs_are_shown_to_their_owner(office):
    office.ok("ada", "spawn --writes /docs/ops/report.md -- echo measured")
    ada = office.person("ada")
    assert "echo measured" in wait_until(
        lambda: "wrote 9 bytes" in (page := words(ada.get("/jobs"))) and page
    )
    assert "measured" not in office.person("bob").get("/jobs").text


def test_activity_stays_inside_the_tenant_and_the_view(office, owner, mia):
    office.add_token("bot", "--project web --scopes project:write,ssh-session:create")
    office.add_token("vault-bot", "--project vault")
    office.ok("mia", "echo mine > /home/diary.md")
    office.ok(
        "owner",
        "echo hush-home > /home/diary.md; echo hush-vault > /projects/vault/tasks/hush.md;"
        "echo x > /projects/web/tasks/shared.md; cat /home/diary.md /projects/vault/tasks/hush.md",
    )
    office.ok("owner", "cat /projects/web/tasks/shared.md")
    office.over_ssh("bot", "grep -r bot-needle /projects/web")
    office.over_api("vault-bot", "grep -r hush-needle /projects")
    office.over_ssh("rival", "echo hush-rival > /projects/web/tasks/shared.md")
    office.over_ssh(None, "grep -r guest-needle /docs")

    seen = words(mia.get("/activity"))
    assert "searched grep -r bot-needle /projects/web" in seen
    assert "wrote /projects/web/tasks/shared.md owner as agent" in seen
    assert "read /projects/web/tasks/shared.md owner as agent" in seen
    assert "echo mine" in seen
    assert not re.search("hush|rival|vault|guest-needle", seen)
    assert "diary" not in words(mia.get("/activity?who=owner"))
    searches = words(owner.get("/activity?kind=searched"))
    assert all(each in searches for each in ("hush-needle", "guest-needle"))
    assert "hush-home" not in searches and "hush-home" in words(owner.get("/activity"))
    assert not re.search("owner|mia|needle", words(office.person("rival").get("/activity")))
    assert not re.search("shared|hush|needle", words(office.person("eve").get("/activity")))


def test_activity_comes_in_pages_that_lose_nothing(office):
    office.over_ssh("bob", "mkdir /docs/ops/n; touch /docs/ops/n/{1..130}.md", user="pager")
    bob, query, seen = office.person("bob"), ["?agent=pager&kind=wrote"], []
    while query:
        page = bob.get("/activity" + query[0].replace("&amp;", "&")).text
        seen.append(re.findall(r">/docs/ops/n/(\d+)", page))
        query = re.findall('href="([^"]*)">Older', page)
    assert len(seen) == 2
    assert [*seen[0], *seen[1]] == [str(number) for number in range(130, 0, -1)]


def test_a_token_is_shown_once_and_revoked_by_its_own_tenant(office, owner, mia):
    asked = {"project": "web", "scope": ["project:read"], "lifetime": "30 days", "label": "ci"}
    assert mia.submit("/account/tokens/create", **asked).status == 403
    assert owner.submit("/account/tokens/create", **asked | {"scope": "home:read"}).status == 400
    made = owner.submit("/account/tokens/create", **asked)
    office.tokens["made"], token_id = secret(made), field(made, "id")
    assert secret(made) not in owner.get("/account/tokens").text
    for other in (mia, office.person("rival")):
        assert token_id not in other.get("/account/tokens").text
        assert other.submit("/account/tokens/revoke", id=token_id).status == 404
    assert office.over_api("made", "ls /projects").out == "web\n"
    owner.submit("/account/tokens/revoke", id=token_id)
    assert "revoked" in fetch(office, "/api/commands", headers=office.bearer("made")).text


def test_keys_are_added_and_removed(office, mia, tmp_path):
    key = make_key(tmp_path / "key")
    refused = mia.submit("/account/keys/add", key=key.read_text())
    assert (refused.status, "this is a private key" in words(refused)) == (400, True)
    assert "OPENSSH" not in refused.text
    mia.submit("/account/keys/add", key=public_key(key) + "\r\n", label="desk")
    fingerprint = re.search(r"Added the key (\S+)\.", words(mia.get("/account/keys")))[1]
    assert office.ssh("whoami", keys=[key]).stdout == b"mia\n"
    remove = "/account/keys/remove"
    assert office.person("rival").submit(remove, fingerprint=fingerprint).status == 404
    mia.submit(remove, fingerprint=fingerprint)
    assert office.ssh("whoami", keys=[key]).stdout != b"mia\n"


def test_members_and_projects_are_managed_by_role(office, owner, mia):
    assert mia.submit("/members/add", login="zoe").status == 403
    assert mia.submit("/members/role", login="mia", role="owner").status == 403
    assert mia.submit("/projects/web/archive").status == 403
    assert office.person("rival").submit("/members/remove", login="mia").status == 404
    assert "rival" not in owner.get("/members").text

    zoe = Person(office).accept(secret(owner.submit("/members/add", login="zoe", project="web")))
    assert "cannot name a project" in words(owner.submit("/projects", slug="Bad Name"))
    owner.submit("/projects", slug="fresh")
    owner.submit("/projects/fresh/describe", name="Fresh start")
    owner.submit("/projects/fresh/join", login="zoe")
    statuses = []
    for action in ("archive", "restore", "leave"):
        assert owner.submit(f"/projects/fresh/{action}", login="zoe").status == 303
        statuses.append((page := zoe.get("/projects/fresh/issues")).status)
        assert ("Fresh start" in page.text) == (page.status == 200)
    assert statuses == [404, 200, 404]
    owner.submit("/members/signout", login="zoe")
    assert zoe.get("/members").status == 302


def test_an_invitation_gives_its_maker_no_new_rights(office, owner):
    office.admin("auth add-user adam --role admin")
    office.admin("auth add-user rising")
    office.admin("auth add-user spawner --capability spawn")
    adam = office.person("adam")
    assert adam.submit("/members/invite", login="owner").status == 403
    assert owner.submit("/members/invite", login="spawner").status == 403
    kept = urlsplit(secret(adam.submit("/members/invite", login="rising"))).path
    assert adam.get(kept).status == 200
    owner.submit("/members/role", login="rising", role="owner")
    assert "no longer valid" in words(adam.get(kept))
    own = urlsplit(secret(adam.submit("/members/invite", login="adam"))).path
    adam.submit("/auth/logout")
    assert "session was revoked" in words(adam.get(own))
