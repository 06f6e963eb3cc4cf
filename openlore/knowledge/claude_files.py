"""Adding the server and the hooks to a project's Claude Code files, keeping what is there."""

import copy
import os
import re
from typing import Any

from openlore.knowledge.errors import KnowledgeError
from openlore.knowledge.files import Json, read_json
from openlore.knowledge.hooks import HOOKS


def updated_files(root: str) -> dict[str, Json]:
    """The new content of each file that needs a change, by path. Nothing is written."""
    updated = {}
    for name, add in ((".mcp.json", _add_server), (".claude/settings.json", _add_hooks)):
        path = os.path.join(root, name)
        old = read_json(path)
        new = copy.deepcopy(old)
        try:
            add(new)
        except ValueError as error:
            raise KnowledgeError(f"{path}: {error}") from None
        if new != old:
            updated[path] = new
    return updated


def _add_server(document: Json) -> None:
    # A bare name: the file is committed, and a path would hold on this machine alone.
    _part(document, "mcpServers", {}).setdefault(
        "lore", {"command": "lore", "args": ["mcp-server"]}
    )


def _add_hooks(document: Json) -> None:
    events = _part(document, "hooks", {})
    for name, (event, _) in HOOKS.items():
        groups = _part(events, event, [])
        # Early Lore wrote its hooks without the inner list, where Claude Code does not run them.
        groups[:] = [group for group in groups if not _runs(group, name)]
        if not any(_runs(hook, name) for group in groups for hook in _hooks_of(group)):
            hook = {"type": "command", "command": f"lore hook {name}"}
            groups.append({"matcher": "", "hooks": [hook]})
    # It also captured on Stop, which comes after every turn.
    if isinstance(stop := events.get("Stop"), list):
        kept = [
            group
            for group in stop
            if not all(_runs(hook, "capture") for hook in _hooks_of(group) or [group])
        ]
        events["Stop"] = kept
        if stop and not kept:
            del events["Stop"]


def _part(holder: Json, name: str, empty: Any) -> Any:
    if holder.get(name) is None:
        holder[name] = empty
    if not isinstance(holder[name], type(empty)):
        raise ValueError(f'"{name}" must be {"a list" if empty == [] else "an object"}')
    return holder[name]


def _hooks_of(group: object) -> list[object]:
    hooks = group.get("hooks") if isinstance(group, dict) else None
    return hooks if isinstance(hooks, list) else []


def _runs(hook: object, name: str) -> bool:
    command = str(hook.get("command")) if isinstance(hook, dict) else ""
    return bool(re.search(rf"\b(?:lore|openlore[ .]knowledge)[\"']? +hook +{name}\b", command))
