"""What a policy shows of the disk, also as the disk changes under a running server."""

import shutil
import sys
import unicodedata

import pytest

from openlore.access.policy.docsets import DocsetPath, StorageRoot
from openlore.access.policy.layout import Layout
from openlore.access.policy.model import open_policy
from openlore.base.config.file_rules import FileRules
from openlore.base.config.settings import Hook, HookSettings, Settings
from openlore.base.errors import ConfigError
from support.team import write_tree

PUBLIC = {"/docs/a.md", "/docs/drafts/d.md"}
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="needs /proc")


def policy(hr="/docs/hr", **public):
    return {
        "docsets": {"public": {"paths": ["/docs"], **public}, "hr": {"paths": [hr]}},
        "default": {"public": "ro"},
        "identities": [{"name": "coder", "docsets": {"public": "rw", "hr": "ro"}}],
    }


def test_a_table_is_kept_until_something_changes(site):
    site.start(policy())
    table = site.table()
    (site.docs / "new.md").write_text("")
    assert site.table() is table
    assert site.table("coder").key != table.key
    site.save(policy() | {"default": {}})
    assert site.files() == set()


@on_linux
@pytest.mark.parametrize("target", ["people", "HR", "drafts/people"])
@pytest.mark.parametrize("replaced", [False, True])
def test_a_moved_folder_stays_hidden(site, target, replaced):
    site.start(policy())
    assert site.files() == PUBLIC
    (site.docs / "hr").rename(site.docs / target)
    if replaced:
        (site.docs / "hr").mkdir()
    assert site.files() == PUBLIC
    (site.docs / target).rename(site.docs / "again")
    site.save(policy() | {"//": "an edit that does not mend it"})
    assert site.files() == PUBLIC
    site.save(policy("/docs/again"))
    assert (site.files(), site.files("coder")) == (PUBLIC, PUBLIC | {"/docs/again/pay.md"})


def test_a_folder_that_is_copied_and_removed_closes_the_docset_around_it(site):
    site.start(policy())
    shutil.copytree(site.docs / "hr", site.docs / "people")
    shutil.rmtree(site.docs / "hr")
    assert site.files() == set()
    assert not any(folder.writable for folder in site.table("coder").folders)
    (site.docs / "people").rename(site.docs / "hr")
    assert site.files() == PUBLIC


def test_a_parent_that_becomes_a_link_opens_nothing(site):
    write_tree(site.docs, {"team/hr/pay.md": ""})
    shutil.rmtree(site.docs / "hr")
    site.start(policy("/docs/team/hr"))
    assert site.files() == PUBLIC
    (site.docs / "team").rename(site.docs / "crew")
    (site.docs / "team").symlink_to("crew")
    assert site.files() == PUBLIC


def test_start_up_stops_if_the_files_could_be_in_a_neighbour(site):
    document = policy() | {
        "docsets": {"public": {"paths": ["/docs/drafts"]}, "hr": {"paths": ["/docs/hr"]}}
    }
    (site.docs / "hr").rename(site.docs / "drafts/hr")
    with pytest.raises(ConfigError, match="nothing is at /docs/hr"):
        site.start(document)


def test_a_missing_folder_does_not_hold_up_a_revocation(site):
    site.start(policy())
    shutil.rmtree(site.docs / "hr")
    site.save(policy() | {"identities": []})
    assert site.policy().identities == {}


@pytest.mark.parametrize(
    "rules",
    [
        {"denied": ("drafts/*",)},
        {"denied": ("drafts",)},
        {"denied": ("/docs/drafts/*.md",)},
        {"ignore": ("/docs/drafts/**",)},
        {"ignore": ("./docs/Drafts/",)},
        {"ignore": ("docs/drafts",)},
        {"ignore": ("HOME/docs/drafts",)},
    ],
    ids=str,
)
@pytest.mark.parametrize("where", ["server", "docset"])
def test_a_pattern_hides_what_it_names_however_the_path_starts(site, rules, where):
    rules = {key: (value[0].replace("HOME", str(site.home)),) for key, value in rules.items()}
    if where == "server":
        site.start(policy(), files=FileRules(**rules))
    else:
        site.start(policy(files=rules))
    assert site.files() == {"/docs/a.md"}


@pytest.mark.parametrize("pattern", ["/pay.md", "/hr/pay.md", "/docs/hr/pay.md"])
def test_a_docsets_pattern_may_start_at_the_docset(site, pattern):
    document = policy()
    document["docsets"]["hr"]["files"] = {"ignore": [pattern]}
    site.start(document)
    assert site.files("coder") == PUBLIC


def test_a_hidden_folder_that_a_docset_names_is_served_to_its_holders(site):
    write_tree(site.docs, {".gitignore": "hr/", "hr/.env": ""})
    site.start(policy())
    assert (site.files(), site.files("coder")) == (PUBLIC, PUBLIC | {"/docs/hr/pay.md"})


@pytest.mark.parametrize(("on_disk", "written"), [("NFD", "NFC"), ("NFC", "NFD")])
def test_a_docset_holds_in_either_unicode_form(site, on_disk, written):
    (site.docs / "hr").rename(site.docs / (name := unicodedata.normalize(on_disk, "payé")))
    site.start(policy("/docs/" + unicodedata.normalize(written, "payé")))
    assert (site.files(), site.files("coder")) == (PUBLIC, PUBLIC | {f"/docs/{name}/pay.md"})


def test_what_the_server_runs_or_trusts_cannot_be_written(site):
    hooks = HookSettings(post_write=(Hook("node docs/notify.js docs/a.md"),))
    site.start(policy(), hooks=hooks, skills_dir=site.docs / "drafts")
    source = site.view("coder").mounts["/docs"].source
    refused = [name for name in ("notify.js", "drafts/x.md", "a.md") if source.write_refusal(name)]
    assert refused == ["notify.js", "drafts/x.md"]


def test_grants_bind_ingested_sources(site):
    write_tree(site.home, {"book/h.md": "", "book/hr/pay.md": "", "other/o.md": ""})
    site.start(
        {
            "docsets": {
                "book": {"paths": ["/sources/book"]},
                "hr": {"paths": ["/sources/Book/hr"]},
            },
            "identities": [{"name": "nobody"}, {"name": "coder", "docsets": {"book": "rw"}}],
        }
    )
    site.layout.set_sources(
        DocsetPath(
            f"/sources/{name}",
            StorageRoot(name, f"{site.home}/{name}", readonly=True),
            "",
            FileRules(),
        )
        for name in ("book", "other")
    )
    assert (site.files("nobody"), site.files("coder")) == (set(), {"/sources/book/h.md"})
    assert [each.holding.writes for each in site.table("coder").granted] == [False]


def test_grants_bind_library_sources(site):
    document = {
        "docsets": {"all": {"paths": ["/"]}, "wiki": {"paths": ["/wiki"]}},
        "default": {"all": "ro"},
        "identities": [{"name": "coder", "docsets": {"wiki": "ro"}}],
    }
    current = site.start(document, library_mounts=("/wiki", "/news"))
    shown = {
        who: [at for at in ("/wiki", "/news") if current.shows_library_source(site.rights(who), at)]
        for who in (None, "coder")
    }
    assert shown == {None: ["/news"], "coder": ["/wiki"]}
    with pytest.raises(ConfigError, match="granted only whole"):
        site.start({"docsets": {"x": {"paths": ["/wiki/hr"]}}}, library_mounts=("/wiki",))


def test_with_keyless_off_and_no_policy_unknown_keys_are_refused(site):
    found = open_policy(Layout(Settings(docs=site.docs, allow_keyless=False)))
    assert (found.allow_keyless, found.unknown_identity) == (False, "deny")


def test_a_new_home_in_the_served_folder_is_made(site):
    docsets = {"drafts": {"paths": ["/docs/drafts"]}, "mia": {"paths": ["/docs/home/mia"]}}
    identities = [{"name": "mia", "home": "mia"}]
    site.start({"docsets": docsets, "default": {"drafts": "ro"}, "identities": identities})
    assert site.view("mia").is_directory("/docs/home/mia")
