"""The README files, which are made for their reader each time."""

from collections.abc import Callable
from functools import partial

from openlore.access.accounts.docsets import HOME, HOME_DOCSET, README
from openlore.access.accounts.model import Project
from openlore.access.accounts.workspace_access import WorkspaceAccess
from openlore.access.policy.docsets import Rights
from openlore.vfs.source import below

#: In `Rights.details`: the path of the source that an agent should look in first.
DEFAULT_SOURCE = "default_source"

_HOME = """\
# Home

Private notes and drafts. They last, and only you and your agents see them.
Put what others should read in a project.
"""

# No line of it may match a search for issues of one status.
_ISSUES = """\
# Issues

One Markdown file for each issue, named like `0001-short-name.md`. It holds, in this order:

1. A `# Title` that says what is wanted.
2. A line of `status:` and then `open`, `in-progress`, `blocked` or `done`.
3. Why it matters, the next actions, and links to results in `../tasks/`.
"""

_TASKS = """\
# Tasks

One folder for each piece of research or work:

| Path | Holds |
|---|---|
| `TASK/notes.md` | the working log |
| `TASK/result.md` | conclusions, what was verified, and what is left |
| `TASK/artifacts/` | logs, diffs, images and HTML pages |

`lore url PATH` prints the address at which a person can read a file.
"""

_STRANGER = """\
You hold no workspace account here, so you see no project and no `/home`.
On your own machine, run `openlore login --json` (or `openlore token login`), and connect with the
`sshCommand` that it prints. `setup` has the steps.
"""

_COMMANDS = """\
## Commands

| Command | Does |
|---|---|
| `bootstrap --json` | says who you are, and gives your project, paths and scopes |
| `search WORDS`, `rg PATTERN`, `find` | find documents |
| `read-range -n PATH START END` | reads part of a file |
| `batch` | runs several commands in one call |
| `lore history PATH`, `lore url PATH` | give a file's versions, and its address for people |
| `help`, `skill` | list every command, and teach an agent the workflow |
"""


def readmes(rights: Rights, standing: WorkspaceAccess) -> dict[str, Callable[[], str]]:
    """By where each is mounted."""
    files: dict[str, Callable[[], str]] = {f"/{README}": partial(_root, rights, standing)}
    if rights.home_docset == HOME_DOCSET:
        files[f"{HOME}/{README}"] = lambda: _HOME
    for project in standing.readable:
        files[f"{project.root}/{README}"] = partial(_project, project, standing)
        files[f"{project.root}/issues/{README}"] = lambda: _ISSUES
        files[f"{project.root}/tasks/{README}"] = lambda: _TASKS
    return files


def _root(rights: Rights, standing: WorkspaceAccess) -> str:
    rows = []
    for project in standing.readable:
        current = ", your current one" if project == standing.current else ""
        rows.append((project.root, _access(standing, "project"), f"a project{current}"))
    own = [path for path, _, _ in rows]
    for holding in rights.holdings:
        use = "your private notes" if holding.docset.name == rights.home_docset else "documents"
        if holding.docset.path == rights.details.get(DEFAULT_SOURCE):
            use = "documents; look here first"
        rows += [
            (place.at, "read, write" if holding.writes else "read", use)
            for place in holding.docset.places
            if not place.at.endswith(README) and not any(below(place.at, top) for top in own)
        ]
    rows.append(("/tmp", "read, write", "scratch space, gone when the call ends"))
    table = "".join(f"| `{path}` | {access} | {use} |\n" for path, access, use in rows)
    who = _STRANGER
    if standing.account and standing.tenant:
        who = f"You are `{standing.account.login}`, of the tenant `{standing.tenant.slug}`.\n"
    return (
        "# Workspace\n\nPlans, issues and results that do not belong in a repository.\n"
        f"{who}\n| Path | You may | Holds |\n|---|---|---|\n{table}\n{_COMMANDS}"
    )


def _project(project: Project, standing: WorkspaceAccess) -> str:
    about = f"{project.description}\n\n" if project.description else ""
    verbs = _access(standing, "project").replace(",", " and")
    return f"""\
# {project.display_name}

{about}The project `{project.slug}`, at `{project.root}`. You may {verbs}:

- [issues/](issues/): what needs doing, why, its status and the next actions.
- [tasks/](tasks/): research and results, a folder for each task.

Nothing else here can be written.
"""


def _access(standing: WorkspaceAccess, area: str) -> str:
    return "read, write" if standing.allows(f"{area}:write") else "read"
