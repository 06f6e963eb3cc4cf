"""What `bootstrap` prints."""

from typing import Any

from openlore.access.accounts.workspace_access import WorkspaceAccess
from openlore.access.policy.docsets import Rights
from openlore.access.principal import Caller


def manifest(caller: Caller, rights: Rights, workspace: WorkspaceAccess) -> dict[str, Any] | None:
    """The caller's account, projects, paths and scopes; None without `bootstrap:read`."""
    principal_id, name = caller.principal.id if caller.principal else None, caller.name
    if not workspace.allows("bootstrap:read"):
        return None
    account, project = workspace.account, workspace.current
    return {
        "tenant": workspace.tenant and workspace.tenant.slug,
        "principal": {
            "id": principal_id,
            "kind": account.kind if account else "user" if principal_id else "anonymous",
            "login": name,
            "displayName": account.display_name if account else name,
        },
        "project": project and {"slug": project.slug, "root": project.root},
        "projects": [
            {"slug": each.slug, "root": each.root, "current": each is project}
            for each in workspace.projects
        ],
        "paths": {
            "rootReadme": "/README.md",
            "home": rights.home,
            "project": project and project.root,
            "projectIssues": project and f"{project.root}/issues",
            "projectTasks": project and f"{project.root}/tasks",
            "projects": "/projects",
            "tmp": "/tmp",
        },
        "scopes": sorted(workspace.limits.scopes),
    }
