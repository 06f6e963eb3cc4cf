"""A server with workspaces, its operator's command line, and a developer's machine."""

import contextlib
import json
import os
import shlex
import subprocess
import sys
from unittest import mock

import pytest
from click.testing import CliRunner

from openlore.cli.main import main
from support.daemon import Daemon, make_key
from support.http import fetch
from support.programs import require
from support.team import Said, Team


def run_cli(folder, *words, env=None, input=None):
    """`openlore WORDS...` in this process, which saves importing SQLAlchemy each time."""
    with (
        contextlib.chdir(folder),
        mock.patch.object(sys, "argv", ["openlore", *map(str, words)]),
        CliRunner().isolation(input, env) as (out, err, _),
    ):
        try:
            main()
        except SystemExit as leave:
            status = leave.code or 0
        if isinstance(status, str):
            print(status, file=sys.stderr)
        sys.stdout.flush()
        sys.stderr.flush()
        texts = out.getvalue().decode(), err.getvalue().decode()
    return Said(*texts, 1 if isinstance(status, str) else status)


#: For a test in which the database plays no part.
one_database = pytest.mark.parametrize("new_database", ["sqlite"], indirect=True)


def as_json(said):
    assert said.status == 0, said
    return json.loads(said.out)


class Workplace(Daemon):
    """Callers go by a name: `keys` and `users` for SSH, `tokens` for HTTP. None is anonymous."""

    over_ssh, over_api, over_mcp = Team.over_ssh, Team.over_api, Team.over_mcp
    bearer = Team.bearer

    def __init__(self, home, docs=None, config="", database=None, **options):
        self.database = database
        config += f"\ndatabase: {database}\n" if database else ""
        config = f"workspaces: {{enabled: true}}\nlimits: {{login_attempts: 1000}}\n{config}"
        super().__init__(home, docs, config=config, **options)
        self.keys, self.users, self.tokens = {}, {}, {}

    def cli(self, *words, **how):
        return run_cli(self.home, *words, **how)

    def admin(self, line):
        """The JSON of an operator's command that must succeed."""
        return as_json(self.cli(*shlex.split(line), "--json"))

    def store(self, work, *arguments):
        """`work(connection, ...)` on the server's database."""
        with Team.transaction(self) as connection:
            return work(connection, *arguments)

    def login(self, who, user="agent"):
        if who is None:
            return {"user": "guest"}
        return {"keys": [self.keys[who]], "user": self.users.get(who, user)}

    def ok(self, who, command):
        said = self.over_ssh(who, command)
        assert said.status == 0, said
        return said.out

    def new_key(self, who):
        self.keys[who] = make_key(self.home / f"{who}.key")
        return self.home / f"{who}.key.pub"

    def add_key(self, who, flags=""):
        return self.admin(f"auth add-ssh-key '{self.new_key(who)}' {flags}")

    def add_session(self, who, flags=""):
        """A temporary session, as a browser login gives."""
        made = self.admin(f"auth create-ssh-session '{self.new_key(who)}' {flags}")
        self.users[who] = made["username"]
        return made

    def add_token(self, who, flags):
        """A token, and a session made from it if its scopes allow one."""
        made = self.admin(f"token create {flags}")
        self.tokens[who] = made["token"]
        fields = {"publicKey": self.new_key(who).read_text()}
        reply = fetch(self, "/api/ssh-sessions", fields, headers=self.bearer(who))
        if reply.status == 200:
            self.users[who] = reply.json["session"]["username"]
        return made


class Laptop:
    """An empty repository, an empty ~/.docs-ssh, and an `ssh` that reads only `ssh_config`."""

    def __init__(self, folder, origin):
        self.repository, self.state = folder / "repository", folder / "state"
        self.repository.mkdir(parents=True)
        self.ssh_config = folder / "ssh_config"
        self.ssh_config.touch()
        self.programs = folder / "bin"
        self.programs.mkdir()
        self.add_program("ssh", shlex.join([require("ssh"), "-F", str(self.ssh_config)]))
        self.env = {
            "PATH": f"{self.programs}{os.pathsep}{os.environ['PATH']}",
            "DOCS_SSH_HOME": str(self.state),
            "DOCS_SSH_VIEWER_ORIGIN": origin,
        }

    def add_program(self, name, command):
        (self.programs / name).write_text(f'#!/bin/sh\nexec {command} "$@"\n')
        (self.programs / name).chmod(0o755)

    def cli(self, *words, **how):
        return run_cli(self.repository, *words, env=self.env, **how)

    def json(self, *words, **how):
        return as_json(self.cli(*words, "--json", **how))

    def start(self, line):
        pipe, env = subprocess.PIPE, {**os.environ, **self.env}
        return subprocess.Popen(
            line, shell=True, cwd=self.repository, env=env, text=True,
            stdin=subprocess.DEVNULL, stdout=pipe, stderr=pipe,
        )  # fmt: skip

    def shell(self, line):
        process = self.start(line)
        return Said(*process.communicate(timeout=60), process.returncode)
