"""The texts that teach an agent the workspace. The client prints them too: import nothing here."""

import shlex
from typing import NamedTuple

_FRONT_MATTER = """\
---
name: {name}
description: Keep plans, issues, notes and task results in the shared workspace, outside the \
repository, and read what is there. Use before planning work, and to record or hand over results.
---

"""

_CONNECT = """\
1. `{cli} status --json{flags}`. If `active` is true, use `session.sshCommand`.
2. If not, `{cli} login --json{flags}{origin}` prints a URL on stderr and waits while the user \
approves it. With a token, use `{cli} token login --token TOKEN --json{flags}{origin}`. Both print \
`sshCommand`; below it is `<ssh-command>`.
3. `<ssh-command> bootstrap --json` gives your project, paths and scopes.
4. Read `/README.md`, `{root}/README.md` and `{root}/issues` before you write.
5. Write what is to be done in `{root}/issues`, and results in `{root}/tasks/TASK/`. \
`/home` is private; `/tmp` is gone after each call.
"""

_AGENTS = """\
## Workspace

Plans, issues, research notes and task results live in an OpenLore workspace, not in this \
repository. Lasting documents (README, runbooks, design records) stay here.

{connect}
Quote each command line whole, or your own shell will take its pipes and redirections. \
`<ssh-command> skill` has examples.
"""

_SKILL = """\
# Workspace

A filesystem over SSH for work that should outlast a conversation but not live in the repository. \
People read it in a browser. The shell behaves like bash with GNU tools; it runs no programs.

## Connect

{connect}
On `access denied`, the session has ended: log in again. Agents that work at the same time should \
each add `--agent NAME` to `status` and `login`, so that none overwrites another's edit unseen.

## Read

Each call starts a fresh shell in `/`. Find the passage first, then read only that.

```sh
<ssh-command> "rg -n 'status: open' {root}/issues"
<ssh-command> "search 'words or a question' {root}"
<ssh-command> read-range -n {root}/README.md 1 80
printf '%s\\n' 'ls {root}/issues' 'ls {root}/tasks' | <ssh-command> batch
```

## Write

Quote the whole line, so that the redirection happens on the server.

```sh
<ssh-command> "printf '%s\\n' '# Title' 'status: open' > {root}/issues/0001-name.md"
<ssh-command> "sed -i 's/^status: open/status: done/' {root}/issues/0001-name.md"
<ssh-command> mkdir -p {root}/tasks/name/artifacts
echo '# Result' | <ssh-command> write --url {root}/tasks/name/result.md
<ssh-command> lore url {root}/issues/0001-name.md
```

- Give the user the address that `write --url` or `lore url` prints.
- A task's folder holds `notes.md` (the log), `result.md` (conclusions) and `artifacts/`.
- On `file changed concurrently`, read the file again, merge, and write again.
- `lore history PATH` lists earlier versions. Write no secrets: history keeps them.
"""

_SETUP = """\
# Set up the workspace for a repository

Run these on your own machine, in the repository. The client comes with `pip install openlore`, \
under the names `openlore` and `docs-ssh`.

```sh
{cli} config init{flags}{origin}
{cli} skill --output .agents/skills/{cli}/SKILL.md
{cli} skill --output .claude/skills/{cli}/SKILL.md
{cli} agents --output AGENTS.md --append
```

Claude Code reads skills only from `.claude/skills`. If there is a CLAUDE.md, the last command \
also adds `@AGENTS.md` to it. Commit these files: none holds a secret. Then, whenever work starts:

{connect}"""


class Guidance(NamedTuple):
    """A text for agents. `kind` labels its markers, and `head` is any front matter."""

    kind: str
    head: str
    body: str

    @property
    def text(self) -> str:
        """The whole text, with markers by which it can be found and renewed in a file."""
        marker = f"<!-- openlore {self.kind}: {{}} -->\n"
        return self.head + marker.format("begin") + self.body + marker.format("end")


def guidance(
    kind: str, cli: str, host: str | None, viewer_origin: str | None, project: str | None
) -> Guidance:
    """The text of the kind `agents`, `skill` or `setup`. `cli` names the client's executable."""
    blanks = {
        "cli": cli,
        "flags": _flag("--host", host) + _flag("--project", project),
        "origin": _flag("--viewer-origin", viewer_origin),
        "root": f"/projects/{project or '<slug>'}",
    }
    template = {"agents": _AGENTS, "skill": _SKILL, "setup": _SETUP}[kind]
    head = _FRONT_MATTER.format(name=cli) if kind == "skill" else ""
    return Guidance(kind, head, template.format(connect=_CONNECT.format(**blanks), **blanks))


def _flag(name: str, value: str | None) -> str:
    return f" {name} {shlex.quote(value)}" if value else ""
