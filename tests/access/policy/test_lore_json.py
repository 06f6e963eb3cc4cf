import json

import pytest

from openlore.base.config.settings import WorkloadIssuer
from openlore.base.errors import ConfigError

GOOD = {"docsets": {"a": {"paths": ["/docs"]}}, "identities": [{"name": "é", "docsets": {}}]}
CI = (WorkloadIssuer("https://ci.test/"),)


def docset(**keys):
    return {"docsets": {"a": {"paths": ["/docs"], **keys}}}


def beside(path):
    return {"docsets": {"a": {"paths": ["/docs"]}, "hr": {"paths": [path]}}}


def approval(path):
    return docset(requires_approval=[{"path": path, "capability": "approve@x"}])


def matching(**rule):
    return {"identities": [{"name": "ci", "match": [{"scope": "read", **rule}]}]}


def test_a_bom_and_crlf_read_the_same(site):
    text = json.dumps(GOOD, indent=1, ensure_ascii=False).replace("\n", "\r\n")
    assert site.start(text.encode("utf-8-sig")) == site.start(GOOD)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"default": {"b": "ro"}}, "default.b: there is no docset 'b'"),
        ({"default": {"a": ""}}, "expected ro or publish or rw"),
        ({"allow_keyless": "false"}, "allow_keyless: expected true or false"),
        ({"allow_keyless": None}, "allow_keyless: is empty"),
        ({"Allow_Keyless": False}, "did you mean 'allow_keyless'"),
        ({"allow_keyles": False}, "did you mean 'allow_keyless'"),
        ({"delegates": []}, "delegates: unknown key"),
        (docset(read_only=True), r"docsets\.a\.read_only: unknown key; did you mean 'readonly'"),
        (docset(files={"deneid": ["x"]}), "did you mean 'denied'"),
        (docset(files={"denied": ["../x"]}), r"denied\[0\]: expected a path inside"),
        (docset(requires_approval=[{"path": "x", "capability": "c", "pahts": []}]), "'paths'"),
        ({"identities": [{"name": "x", "capabilites": []}]}, "did you mean 'capabilities'"),
        ({"identities": [{"name": "x", "home": "b"}]}, "there is no docset 'b'"),
        ({"identities": [{"name": "x"}, {"name": "x"}]}, "used twice"),
        ({"identities": [{"name": "x", "public_key": "AAAA"}]}, "expected an Ed25519"),
        ({"docsets": {"a": {"paths": ["/docs/../etc"]}}}, "not a usable path"),
        ({"docsets": {"a": {"paths": ["/requests"]}}}, "reserved"),
        (docset(inbox="/x"), "outside this docset"),
        (docset(requires_approval=[{"path": "/docs"}]), "capability: is missing"),
        (beside("/docs/HR"), "nothing is at /docs/HR.*did you mean 'hr'"),
        (beside("/docs/people"), "its files may be in the docset 'a'"),
        (beside("/docs/hr/**"), "can never match"),
        (beside("/hr"), "write /docs/hr or use --mount /"),
        (beside("hr"), "write /docs/hr"),
        (beside("/Docs/hr"), "write /docs/hr"),
        (beside("/doc/HR"), "write /docs/hr"),
        (approval("/hr/**"), "can never match; did you mean /docs/hr/"),
        (approval("/*.md"), "can never match"),
        (approval("/docs/darfts/**"), "did you mean 'drafts'"),
        (approval("/docs/{hr,drafts}"), "one pattern per item"),
        (matching(sub="x"), r"identities\[0\].match\[0\]: can never match"),
    ],
)
def test_a_wrong_value_stops(site, change, cause):
    with pytest.raises(ConfigError, match=r"lore\.json:\d+: .*" + cause):
        site.start(GOOD | change)


@pytest.mark.parametrize("path", ["/docs/hr", "hr/", "/docs/HR/*.md", "/**/*.md", "/*/hr", "/"])
def test_an_approval_rule_that_can_match_is_taken(site, path):
    assert site.start(approval(path)).warnings == ()


def test_a_rule_for_what_does_not_exist_yet_only_warns(site):
    (warning,) = site.start(approval("/docs/legal/**")).warnings
    assert "nothing is at /docs/legal yet" in warning


def test_errors_give_their_line(site):
    with pytest.raises(ConfigError, match=r"lore\.json:2: not valid JSON"):
        site.start(b'{\n"docsets": ,}')
    with pytest.raises(ConfigError, match=r"lore\.json:4: identities\[1\]\.hom: unknown"):
        site.start(b'{"//": "[}\\"",\n"identities": [{"name": "a"},\n{"name": "b",\n"hom": 1}]}')


def test_comments_pass(site):
    assert site.start(GOOD | {"//note": "fine"}).warnings == ()


@pytest.mark.parametrize(
    ("in_policy", "in_settings", "expected"),
    [
        ({}, {}, (True, "allow")),
        ({"allow_keyless": False}, {}, (False, "deny")),
        ({"allow_keyless": True}, {"allow_keyless": False}, (False, "deny")),
        ({"allow_keyless": False, "unknown_identity": "allow"}, {}, (False, "allow")),
        ({"unknown_identity": "allow"}, {"unknown_identity": "deny"}, (True, "deny")),
    ],
)
def test_turning_keyless_off_refuses_unknown_keys(site, in_policy, in_settings, expected):
    policy = site.start(GOOD | in_policy, **in_settings)
    assert (policy.allow_keyless, policy.unknown_identity) == expected


def test_a_workload_rule_takes_the_only_issuer(site):
    policy = site.start(matching(sub_prefix="repo:a/", ttl="5m"), oidc_issuers=CI)
    (rule,) = policy.identities["ci"].match
    assert (rule.issuer, rule.sub_prefix, rule.ttl) == ("https://ci.test/", "repo:a/", 300)


@pytest.mark.parametrize(
    ("rule", "issuers", "cause"),
    [
        ({"aud": "x"}, CI, "would admit every workload"),
        ({"sub_prefix": ""}, CI, "is empty"),
        ({"sub": "x", "scope": "write"}, CI, "expected full or read"),
        ({"sub": "x", "ttl": "soon"}, CI, "expected a duration"),
        ({"sub": "x", "issuer": "https://other.test"}, CI, "no entry of oidc_issuers"),
        ({"sub": "x"}, (*CI, WorkloadIssuer("https://b.test")), "needs an `issuer`"),
    ],
)
def test_a_wrong_workload_rule_stops(site, rule, issuers, cause):
    with pytest.raises(ConfigError, match=cause):
        site.start(matching(**rule), oidc_issuers=issuers)
