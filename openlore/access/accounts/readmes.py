"""The generated README files of the workspace, its projects and its homes."""

from collections.abc import Callable
from functools import partial

from openlore.access.accounts.docsets import HOME, HOME_DOCSET, README
from openlore.access.accounts.model import Project
from openlore.access.accounts.workspace_access import WorkspaceAccess
from openlore.access.policy.docsets import Rights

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


def readmes(rights: Rights, workspace: WorkspaceAccess) -> dict[str, Callable[[], str]]:
    """A function that gives the text of each, by the path at which it is mounted."""
    files: dict[str, Callable[[], str]] = {f"/{README}": partial(_root, rights, workspace)}
    if rights.home_docset == HOME_DOCSET:
        files[f"{HOME}/{README}"] = lambda: _HOME
    for project in workspace.readable:
        files[f"{project.root}/{README}"] = partial(_project, project, workspace)
        files[f"{project.root}/issues/{README}"] = lambda: _ISSUES
        files[f"{project.root}/tasks/{README}"] = lambda: _TASKS
    return files


def _root(rights: Rights, workspace: WorkspaceAccess) -> str:
    rows = []
    for project in workspace.readable:
        current = ", your current one" if project == workspace.current else ""
        rows.append((project.root, _access(workspace, "project"), f"a project{current}"))
    projects = {path[1:] for path, _, _ in rows}
    for holding in rights.holdings:
        if holding.docset.name in projects:
            continue
        use = "your private notes" if holding.docset.name == rights.home_docset else "documents"
        if holding.docset.path == rights.default_source:
            use = "documents; look here first"
        rows += [
            (place.at, "read, write" if holding.writes else "read", use)
            for place in holding.docset.places
            if not place.at.endswith(README)
        ]
    rows.append(("/tmp", "read, write", "scratch space, gone when the call ends"))
    table = "".join(f"| `{path}` | {access} | {use} |\n" for path, access, use in rows)
    who = _STRANGER
    if workspace.account and workspace.tenant:
        who = f"You are `{workspace.account.login}`, of the tenant `{workspace.tenant.slug}`.\n"
    return (
        "# Workspace\n\nPlans, issues and results that do not belong in a repository.\n"
        f"{who}\n| Path | You may | Holds |\n|---|---|---|\n{table}\n{_COMMANDS}"
    )


def _project(project: Project, workspace: WorkspaceAccess) -> str:
    about = f"{project.description}\n\n" if project.description else ""
    actions = _access(workspace, "project").replace(",", " and")
    return f"""\
# {project.display_name}

{about}The project `{project.slug}`, at `{project.root}`. You may {actions}:

- [issues/](issues/): what needs doing, why, its status and the next actions.
- [tasks/](tasks/): research and results, a folder for each task.

Nothing else here can be written.
"""


def _access(workspace: WorkspaceAccess, area: str) -> str:
    return "read, write" if workspace.allows(f"{area}:write") else "read"
