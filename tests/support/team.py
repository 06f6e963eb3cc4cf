"""A writable server with identities, each with an SSH key and a bearer token."""

import json
import subprocess
import time
from contextlib import closing, contextmanager

import pytest
from attrs import frozen

from openlore.base.config.settings import Settings
from openlore.db import contents, journal, tokens
from openlore.db.database import Database
from support.daemon import OPENLORE, Daemon, make_key, public_key
from support.http import fetch

#: For a test of edits on disk, which count only with SQLite.
disk_wins = pytest.mark.parametrize("new_database", ["sqlite"], indirect=True)


@frozen
class Said:
    out: str
    err: str
    status: int

    @property
    def text(self):
        return self.out + self.err


def write_tree(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(content)


class Team(Daemon):
    """`policy` is lore.json, but its identities are a mapping from their names."""

    def __init__(self, home, files, policy, *flags, config="", database=None, **options):
        self.docs = home / "docs"
        self.docs.mkdir(parents=True, exist_ok=True)
        write_tree(self.docs, files)
        self.database = database
        #: Where the served files lie.
        self.served = home / ".openlore/copies/docs" if database else self.docs
        config += f"\ndatabase: {database}\n" if database else ""
        config = f"readonly: false\nauth_file: lore.json\n{config}"
        super().__init__(home, self.docs, *flags, config=config, **options)
        self.keys = {name: make_key(home / f"{name}.key") for name in policy["identities"]}
        self.set_policy(policy)
        with self.transaction() as connection:
            self.tokens = {
                name: tokens.create(connection, f"identity:{name}", name)[1] for name in self.keys
            }

    @contextmanager
    def transaction(self):
        settings = Settings(data_dir=self.home / ".openlore", database=self.database)
        with closing(Database.open(settings)) as database, database.transaction(True) as connection:
            yield connection

    def put(self, name, text=None):
        """Make a file, or with no text a folder, behind the server's back."""
        if self.database:
            self._put_in_journal(name, text)
        elif text is None:
            (self.docs / name).mkdir()
        else:
            write_tree(self.docs, {name: text})

    def _put_in_journal(self, name, text):
        with self.transaction() as connection:
            last = journal.latest(connection, journal.FileId("docs", name))
            entry = journal.Entry(
                *("docs", name, "mkdir" if text is None else journal.OUTSIDE, time.time(), ""),
                hash=None if text is None else contents.keep(connection, text.encode()),
                version=last.version + 1 if last else 1,
            )
            journal.append(connection, entry)

    def set_policy(self, policy):
        identities = [
            {"name": name, "public_key": public_key(self.keys[name]), **entry}
            for name, entry in policy["identities"].items()
        ]
        draft = self.home / "lore.draft"
        draft.write_text(json.dumps({**policy, "identities": identities}))
        draft.replace(self.home / "lore.json")

    def login(self, who, user="agent"):
        """Options for `ssh`, `sftp` and `scp`; None is an anonymous caller."""
        return {"keys": [self.keys[who]], "user": user} if who else {"user": "guest"}

    def bearer(self, who):
        return {"Authorization": f"Bearer {self.tokens[who]}"} if who else {}

    def over_ssh(self, who, command, input=b"", user="agent"):
        done = self.ssh(command, input=input, **self.login(who, user))
        return Said(done.stdout.decode(), done.stderr.decode(), done.returncode)

    def over_api(self, who, command):
        reply = fetch(self, "/api/shell", {"command": command}, headers=self.bearer(who)).json
        return Said(reply["stdout"], reply["stderr"], reply["exit_code"])

    def over_mcp(self, who, command):
        call = {"name": "shell", "arguments": {"command": command}}
        message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}
        headers = {"MCP-Protocol-Version": "2025-06-18", **self.bearer(who)}
        reply = fetch(self, "/mcp", message, headers=headers).json["result"]["structuredContent"]
        return Said(reply["stdout"], reply["stderr"], reply["exit_code"])

    def ok(self, who, command):
        """The output of a command that must succeed."""
        said = self.over_api(who, command)
        assert said.status == 0, said
        return said.out

    def cli(self, *words):
        done = subprocess.run([*OPENLORE, *words], cwd=self.home, capture_output=True, text=True)
        return Said(done.stdout, done.stderr, done.returncode)
