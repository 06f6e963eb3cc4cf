"""Knowledge stays in its project, and what restricts an entry holds."""

import json
import shutil

import pytest

from openlore.knowledge import conflicts
from openlore.knowledge.capture import capture
from openlore.knowledge.errors import KnowledgeError
from openlore.knowledge.hooks import recall
from openlore.knowledge.hooks.events import HookEvent
from openlore.knowledge.levels import INDIVIDUAL
from openlore.knowledge.writing import Writer
from support.knowledge import LOCK, Repository, Workplace, git, write_transcript

NEGATED = "---\nnegated: true\n---\n[NEGATED] It starves the replicas.\n\nPrevious value: Use 20."


def two_projects(machine, team=None, org=None):
    levels = {"team": machine.repository("team", team), "org": machine.repository("org", org)}
    return machine.project("shop", **levels).synced(), machine.project("blog", **levels)


def recalled(project, prompt):
    return recall.respond(HookEvent({"cwd": str(project.root), "prompt": prompt}))


def test_each_project_keeps_its_own_value(machine):
    shop, blog = two_projects(machine)
    shop.store("convention:test:command", "Run the tests with pytest")
    assert recalled(blog, "how do I run the tests") == "" and blog.keys("pytest") == []
    assert blog.store("convention:test:other", "Run the tests with pytest").duplicate is None
    blog.store("convention:test:command", "npm test")
    assert shop.winner("convention:test:command")[1] == "Run the tests with pytest"
    assert blog.winner("convention:test:command")[1] == "npm test"
    assert [event.action for event in blog.history("convention:test:command")] == ["created"]


def test_an_entry_for_all_projects_is_changed_in_one_project_only(machine):
    shop, blog = two_projects(machine)
    shop.store("editor", "Use tabs.")
    shop.store("editor", "Use spaces.", tags="style", all_projects=True)
    assert shop.winner("editor") == blog.winner("editor") == ("individual", "Use spaces.")
    assert blog.store("editor", "Use two spaces.").entry.tags == "style"
    blog.negate("editor", "Prettier decides.")
    assert (shop.winner("editor")[1], blog.keys("spaces")) == ("Use spaces.", [])
    with blog.open() as opened:
        assert "counts here again" in Writer(opened, "ada").delete(INDIVIDUAL, "editor").notes[0]
    assert blog.winner("editor")[1] == "Use spaces."


@pytest.mark.parametrize("for_all", [False, True])
def test_capture_does_not_change_what_another_project_finds(machine, model, for_all):
    shop, blog = two_projects(machine)
    shop.store("convention:install", "Install packages with poetry", all_projects=for_all)
    model.use(generate=True)
    model.reply = [{"negate_key": "convention:install", "negate_reason": "It is pnpm."}]
    path = write_transcript(machine.home / "t.jsonl", ("user", "Install packages with pnpm"))
    with blog.open() as opened:
        capture(opened, path, "s")
    assert ("poetry" in model.prompts[0]) == for_all
    assert (shop.keys("poetry"), blog.keys("poetry")) == (["convention:install"], [])


def test_folders_of_one_name_and_repositories_without_init_are_apart(machine):
    first, second = (Workplace(Repository(machine.home / x / "app", {}).path) for x in "ab")
    first.store("k", "Only here.")
    (first.root / "src").mkdir()
    assert Workplace(first.root / "src").keys("only") == ["k"]
    assert second.keys("only") == []


def test_a_worktree_shares_its_repositorys_entries_and_name(machine):
    shop = machine.project("shop", team={"t.md": "---\nprojects: [shop]\n---\nOurs."}).synced()
    git(shop.root, "init", "-q")
    git(shop.root, "add", "-A")
    git(shop.root, "commit", "-qm", "Set up")
    git(shop.root, "worktree", "add", "-q", machine.home / "feature")
    feature = Workplace(machine.home / "feature")
    feature.store("k", "Learned on a branch.")
    assert (shop.keys("branch"), feature.keys("ours")) == (["k"], ["t"])


def test_entries_follow_a_moved_folder_but_not_a_copy(machine):
    shop = machine.project("shop")
    shop.store("k", "Kept.")
    copy = Workplace(shutil.copytree(shop.root, machine.home / "copy"))
    moved = Workplace(shop.root.rename(machine.home / "store"))
    assert (copy.keys("kept"), moved.keys("kept")) == ([], ["k"])
    assert [event.action for event in moved.history("k")] == ["created"]


def test_entries_follow_a_repository_that_is_cloned_anew(machine):
    origin = machine.repository("origin")
    git(machine.home, "clone", "-q", origin.path, "old")
    Workplace(machine.home / "old").store("k", "Kept.")
    shutil.rmtree(machine.home / "old")
    git(machine.home, "clone", "-q", origin.path, "new")
    assert Workplace(machine.home / "new").keys("kept") == ["k"]


def test_an_entry_stored_outside_any_project_is_for_all(machine, monkeypatch):
    git(machine.home, "clone", "-q", machine.repository("origin").path, "clone")
    monkeypatch.chdir(machine.home / "clone")
    Workplace(machine.home).store("k", "Everywhere.")
    assert Workplace(machine.home / "clone").keys("everywhere") == ["k"]


def test_a_shared_entry_is_found_only_by_the_projects_that_it_names(machine):
    team = {"cart.md": "---\nprojects: [Shop, till]\nlock: true\n---\nCarts expire."}
    shop, blog = two_projects(machine, team)
    assert (shop.keys("carts"), blog.keys("carts")) == (["cart"], [])
    assert blog.history("cart", "team") == [] and blog.store("cart", "Not locked here.").entry
    with pytest.raises(KnowledgeError, match="is for other projects"):
        blog.store("cart", "Ours.", "team")
    blog.lore("config", "set", "name", "till")
    assert blog.winner("cart") == ("team", "Carts expire.")


def test_a_closer_negation_hides_an_unlocked_value_and_is_listed(machine):
    shop, _ = two_projects(machine, {"rule/db/pool.md": NEGATED}, {"rule/db/pool.md": "Use 50."})
    assert recalled(shop, "the db pool") == ""
    assert shop.lore("conflicts").output == (
        "rule:db:pool\n  [team] active\n    Negated: It starves the replicas.\n    Use 20.\n"
        "  [org] overridden\n    Use 50.\n"
    )
    with shop.open() as opened:
        conflicts.keep(Writer(opened, "ada"), "rule:db:pool", opened.config.levels[2])
    shop["team"].merge(*shop["team"].proposals)
    assert shop.synced().winner("rule:db:pool") == ("team", "Use 50.")


def test_a_locked_value_stays_with_the_negations_reason_beside_it(machine):
    shop, _ = two_projects(machine, {"pool.md": NEGATED}, {"pool.md": LOCK + "Use 50."})
    note = "(note: the team entry was negated: It starves the replicas.)"
    assert f"[org] pool {note}: Use 50." in recalled(shop, "pool")
    assert "[team] overridden" in shop.lore("conflicts").output


def test_ones_own_negation_hides_the_same_value_at_a_shared_level(machine):
    shop, _ = two_projects(machine, {"pool.md": "Use 50."})
    shop.store("pool", "Use 50.")
    shop.negate("pool", "Too many.")
    assert shop.keys("pool") == [] and "Negated: Too many." in shop.lore("conflicts").output


@pytest.mark.parametrize(
    "secret",
    ["ghp_" + "a1B2" * 9, "postgres://app:hunter2@db/app", "DB_PASSWORD=hunter2", "aB3dE9fG" * 5],
)
def test_a_secret_is_never_pushed(machine, secret):
    shop, _ = two_projects(machine, {"old.md": "Old."})
    for attempt in (
        lambda: shop.store("new", f"Connect with\n{secret}", "team"),
        lambda: shop.store("new", "Connect.", "team", tags=[secret]),
        lambda: shop.negate("old", f"It is {secret} now", "team"),
    ):
        with pytest.raises(KnowledgeError, match=r"nothing was pushed.*at line") as refusal:
            attempt()
        assert secret not in str(refusal.value)
    assert shop["team"].proposals == []


def test_prose_about_secrets_is_pushed(machine):
    prose = "Rotate the token monthly. Never commit a password; set DB_PASSWORD=$SECRET instead."
    assert two_projects(machine)[0].store("rule:secret:rotate", prose, "team").proposal


def test_a_remote_embedding_model_sees_no_secret(machine, model):
    model.use(embed=True)
    machine.project().store("db", "Use postgres://app:hunter2@db/app")
    assert model.embedded and "hunter2" not in json.dumps(model.embedded)


def test_a_password_is_not_written_to_the_projects_config(machine):
    shop = machine.project()
    url = "https://ada:hunter2@127.0.0.1:1/a/b"
    result = shop.lore("config", "add-level", "--repo", url, "--branch", "main")
    assert result.exit_code == 1 and "credential helper" in result.stderr
    assert "hunter2" not in result.stderr + (shop.root / ".lore/config.json").read_text()


def test_a_misspelt_lock_holds_and_is_reported(machine):
    shop = machine.project(org={"tls.md": "---\nlokc: true\n---\nAlways."})
    assert "org: tls.md: 'lokc' is taken for 'lock'" in shop.sync().errors[0]
    with pytest.raises(KnowledgeError, match="locked at org"):
        shop.store("tls", "Never.")


def test_keys_that_differ_in_case_are_one_key(machine):
    org = {"rule/auth/mfa.md": LOCK + "MFA is required", "Rule/Api.md": "Retry."}
    shop, _ = two_projects(machine, {"RULE/api.md": "Do not retry."}, org)
    for key, level in (("rule:auth:MFA", "individual"), ("Rule:Auth:MFA", "team")):
        with pytest.raises(KnowledgeError, match="locked at org"):
            shop.store(key, "MFA is optional", level)
    assert shop.keys("retry") == ["RULE:api"] and "overridden" in shop.lore("conflicts").output
    branch = shop.store("rule:API", "Retry twice.", "team").proposal.branch
    assert shop["team"].git("ls-tree", "-r", "--name-only", branch) == "RULE/api.md"
    shop.store("Größe", "One.")
    shop.store("GRÖSSE", "Two.")
    assert shop.keys("one two") == ["Größe"]


def test_files_that_differ_in_case_are_reported(machine):
    shop = machine.project(team={"api/Retry.md": "Once.", "api/retry.md": "Twice."})
    assert shop.sync().errors == [
        "team: api/Retry.md: api/retry.md has the same key, and is left out"
    ]


@pytest.mark.parametrize("key", ["bug:支付:超时", "नियम:दिन", "règle:été"])
def test_a_key_may_be_in_any_script(machine, key):
    shop = machine.project(team={})
    shop.store(key, "Mine.")
    shop["team"].merge(shop.store(key, "Mine.", "team").proposal.branch)
    assert shop.synced().winner(key) == ("team", "Mine.")
