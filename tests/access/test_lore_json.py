import json

import pytest

from openlore.access.policy.file import load_policy
from openlore.access.policy.layout import Layout
from openlore.base.config.settings import Settings
from openlore.base.errors import ConfigError

GOOD = {"docsets": {"a": {"paths": ["/docs"]}}, "identities": [{"name": "é", "docsets": {}}]}


@pytest.fixture
def load(tmp_path):
    (tmp_path / "docs/ops").mkdir(parents=True)
    layout = Layout(Settings(docs=tmp_path / "docs", data_dir=tmp_path / "state"))

    def load(document):
        data = document if isinstance(document, bytes) else json.dumps(document).encode()
        (tmp_path / "lore.json").write_bytes(data)
        return load_policy(tmp_path / "lore.json", layout)

    return load


def test_a_bom_and_crlf_read_the_same(load):
    text = json.dumps(GOOD, indent=1, ensure_ascii=False).replace("\n", "\r\n")
    assert load(text.encode("utf-8-sig")) == load(GOOD)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"default": {"b": "ro"}}, "default.b: there is no docset 'b'"),
        ({"default": {"a": ""}}, "expected ro or publish or rw"),
        ({"allow_keyless": "false"}, "allow_keyless: expected true or false"),
        ({"Allow_Keyless": False}, "write this key as 'allow_keyless'"),
        ({"roles": {"r": {}}}, "roles: this security setting is not supported"),
        ({"identities": [{"name": "x", "match": [{}]}]}, r"identities\[0\].match"),
        ({"identities": [{"name": "x", "home": "a"}]}, "not among the docsets granted"),
        ({"identities": [{"name": "x"}, {"name": "x"}]}, "used twice"),
        ({"identities": [{"name": "x", "public_key": "AAAA"}]}, "expected an Ed25519"),
        ({"docsets": {"a": {"paths": ["/docs/../etc"]}}}, "not a usable path"),
        ({"docsets": {"a": {"paths": ["/requests"]}}}, "reserved"),
        ({"docsets": {"a": {"paths": ["/docs"], "inbox": "/x"}}}, "outside this docset"),
        (
            {"docsets": {"a": {"paths": ["/docs"], "requires_approval": [{"path": "/docs"}]}}},
            "capa",
        ),
    ],
)
def test_a_wrong_value_is_named(load, change, cause):
    with pytest.raises(ConfigError, match=cause):
        load(GOOD | change)


def test_a_syntax_error_gives_its_line(load):
    with pytest.raises(ConfigError, match=r"lore\.json:2: not valid JSON"):
        load(b'{\n"docsets": ,}')


def test_comments_pass_and_a_misspelt_key_warns(load):
    (warning,) = load(GOOD | {"//note": "fine", "defualt": {}}).warnings
    assert "did you mean 'default'" in warning


def test_a_path_outside_the_mount_that_the_folder_also_has_names_the_fix(load):
    (warning,) = load({"docsets": {"ops": {"paths": ["/ops"]}}}).warnings
    assert "write /docs/ops or use --mount /" in warning
