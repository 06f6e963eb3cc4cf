"""What the audit log records."""

import json
import subprocess

import pytest

from openlore.access.audit import Audit, audit_fields, read_audit
from openlore.access.principal import Caller, Principal
from support.daemon import OPENLORE, Daemon, wait_until


def recorded(folder, caller=Caller(), **details):  # noqa: B008
    audit = Audit(folder, 10**6, 1)
    audit.record("command", caller, **details)
    audit.close()
    [entry] = read_audit(folder)
    return entry


@pytest.mark.parametrize(
    ("text", "secret"),
    [
        ("echo postgres://app:hunter2@db/app > /tmp/x", "hunter2"),
        ("echo mysql --password hunter2", "hunter2"),
        ("grep AKIAIOSFODNN7EXAMPLE .", "IOSFODNN7"),
        ("echo glpat-abcdefghij0123456789", "abcdefghij"),
        ("x" * 1980 + " https://app:hunter2hunter2@db/", "hunter"),
    ],
)
def test_secrets_are_masked_in_every_field(tmp_path, text, secret):
    report = {"searches": [(text, True)], "missing": [f"/docs/{text}"]}
    entry = recorded(tmp_path, Caller(user=text), command=text, **audit_fields(report))
    assert secret not in str(entry)
    assert entry["command"].startswith(text[:4])
    assert entry["searches"][0]["weak"] is True


def test_the_credential_and_the_client_are_named(tmp_path):
    entry = recorded(tmp_path, Caller(Principal("a", "ada", "token:abc123", client="Claude")))
    assert (entry["credential"], entry["client"]) == ("token:abc123", "Claude")


def test_every_node_of_a_cluster_is_in_the_shared_log(tmp_path, postgres):
    url, settings = postgres.new_database(), {}
    for name in ("one", "two"):
        (tmp_path / name / "docs").mkdir(parents=True)
        settings[name] = tmp_path / name, tmp_path / name / "docs", "--database", url

    def commands(node):
        command = [*OPENLORE, "audit", "--json", "--event", "command", "--database", url]
        lines = subprocess.check_output(command, cwd=tmp_path / node).splitlines()
        return [json.loads(line)["command"] for line in lines]

    with Daemon(*settings["one"]) as one:
        with Daemon(*settings["two"]) as two:
            for number, node in enumerate((one, two, one, two)):
                node.ssh(f"echo {number}")
        expected = [f"echo {number}" for number in range(4)]
        assert commands("one") == expected
        wait_until(lambda: commands("two") == expected)
