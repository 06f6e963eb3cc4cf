"""What ends with an account or its role, and what a member learns of other projects."""

import json
import re

import pytest

from openlore.access.credentials import passkeys
from openlore.access.credentials.passkeys import Passkey
from support.http import fetch
from support.office import Office
from support.people import secret, words


def make_token(person, project="web", **fields):
    asked = {"project": project, "scope": "project:read", "lifetime": "Never", **fields}
    return secret(person.submit("/account/tokens/create", **asked))


def works(office, token):
    bearer = {"Authorization": f"Bearer {token}"}
    return fetch(office, "/api/commands", headers=bearer).status == 200


def test_a_feature_is_no_capability(tmp_path):
    office = Office(tmp_path)
    policy = json.loads((tmp_path / "lore.json").read_text())
    policy["docsets"]["ops"]["requires_approval"] = [
        {"path": f"/docs/ops/{name}.md", "capability": name} for name in ("workspace", "passkey")
    ]
    (tmp_path / "lore.json").write_text(json.dumps(policy))
    with office:
        for name in ("workspace", "passkey"):
            request = office.propose("ada", f"echo x > /docs/ops/{name}.md")
            assert office.over_ssh("bob", f"approve {request}").status == 1
            assert not (tmp_path / f"docs/ops/{name}.md").exists()
        office.ok("bob", "bootstrap && passkey list")


@pytest.mark.parametrize(
    "login, role, loss",
    [
        ("removed", "tenant", "auth remove-user {}"),
        ("demoted", "tenant", "auth update-user {} --role member"),
        ("dropped", "project", "projects remove-member web {}"),
        ("lowered", "project", "projects add-member web {} --role member"),
    ],
)
def test_a_token_ends_with_the_authority_of_its_maker(office, login, role, loss):
    office.admin(f"auth add-user {login} --role {'admin' if role == 'tenant' else 'member'}")
    if role == "project":
        office.admin(f"projects add-member web {login} --role admin")
    theirs, other = make_token(office.person(login)), make_token(office.person("owner"))
    assert works(office, theirs)
    office.admin(loss.format(login))
    assert (works(office, theirs), works(office, other)) == (False, True)


def test_removing_an_account_removes_its_passkeys(office):
    leaver = office.admin("auth add-user leaver")
    office.store(passkeys.add, Passkey("leavers-key", leaver["id"], "leaver", "phone", b"", 0, 0))
    assert "leaver" in office.cli("signin", "list-passkeys").out
    office.admin("auth remove-user leaver")
    assert "leaver" not in office.cli("signin", "list-passkeys").out


def test_a_member_learns_nothing_of_other_projects_from_their_service_accounts(office):
    hidden = office.add_token("merger", "--project vault --label Merger")["identity"]
    office.add_token("triage", "--project web --label Triage")
    office.over_api("merger", "cat /docs/public/welcome.md")
    office.admin("auth add-user lee --project web")
    office.admin("projects add-member web lee --role admin")
    lee = office.person("lee")
    assert "Triage" in words(lee.get("/members"))
    for page in ("/members", "/projects/web", "/activity", "/account/tokens"):
        assert not re.search("vault|Merger", lee.get(page).text), page
    assert lee.submit("/projects/web/join", login=hidden).status == 404
    assert "Merger" in words(office.person("owner").get("/members"))


def test_logins_that_differ_only_in_case_are_one(office):
    office.admin("auth add-user dan")
    refused = office.cli("auth", "add-user", "Dan")
    assert (refused.status, "already an account 'dan'" in refused.err) == (1, True)
