"""The seven tools. Each call reads the config afresh, and runs in a thread."""

import json
import os
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from attrs import frozen
from twisted.internet.threads import deferToThread

from openlore.knowledge.config import Config, find_project, load_config
from openlore.knowledge.entries import iso_time, printable
from openlore.knowledge.errors import KnowledgeError
from openlore.knowledge.files import Json, read_text
from openlore.knowledge.freshness import is_sync_due, start_sync
from openlore.knowledge.health import health
from openlore.knowledge.levels import INDIVIDUAL, Level, find_level
from openlore.knowledge.scope import Project, open_project
from openlore.knowledge.search import search
from openlore.knowledge.store import Event
from openlore.knowledge.synthesis import synthesise
from openlore.knowledge.writing import Writer
from openlore.mcp.handler import Handler
from openlore.mcp.stdio import serve_stdio
from openlore.mcp.tools import Arguments, Tool, ToolResult

QUERY_LIMIT = 50
LIST_LIMIT = 200

_INSTRUCTIONS = """\
This server remembers what you and your team have learned, across sessions and repositories.

- Before you investigate something, call query_knowledge: it may be known.
- When you learn what the code does not show (the cause of a bug, a convention, a decision and its
  reason), call store_knowledge. Write keys as type:domain:slug, such as bug:auth:jwt-expiry, and
  values that stand alone. Never store a secret.
- When an entry proves wrong, store the correction under its key, or call negate_knowledge.
- The individual level changes at once. A write to a shared level is a proposal that others will
  review, so ask the user first.

Of two entries with one key the lower level counts, unless the other is locked. The levels here:
"""


def _query(project: Project, given: Arguments) -> Json:
    topic = given["topic"]
    if not topic.strip():
        raise KnowledgeError("the topic is empty")
    found, notes, is_behind = search(project, topic, QUERY_LIMIT, level=_level(project, given))
    if is_sync_due(project) or (is_behind and project.config.sync.auto_sync):
        start_sync(project.config)
    synthesis = synthesise(project.config, topic, found, notes)
    return {
        "results": [each.describe() | {"priority": each.level.number} for each in found],
        "synthesized": synthesis and str(synthesis),
        **({"cited_keys": synthesis.keys} if synthesis else {}),
        **_noted(notes),
    }


def _list(project: Project, given: Arguments) -> Json:
    found = project.scope.entries(level=_level(project, given), tag=given.get("tag"))
    start = max(given.get("offset", 0), 0)
    end = start + max(given.get("limit", LIST_LIMIT), 1)
    entries = [each.describe() for each in found[start:end]]
    if given.get("include_history"):
        for described, each in zip(entries, found[start:end], strict=True):
            events = project.store.history(each.entry.key, [each.entry.source])
            described["history"] = [_describe_event(event) for event in events]
    more = {"next_offset": end} if end < len(found) else {}
    return {"entries": entries, "total": len(found), **more}


def _describe_event(event: Event) -> Json:
    names = ("id", "knowledge_id", "action", "previous_value", "actor", "reason")
    return {name: getattr(event, name) for name in names} | {"timestamp": iso_time(event.timestamp)}


def _conflicts(project: Project, given: Arguments) -> Json:
    pairs = [
        {
            "entry": standing.placed[0].describe(),
            "conflicting_entry": loser.describe(),
            "shared_key_pattern": standing.key,
        }
        for standing in project.scope.conflicts()
        for loser in standing.overridden
    ]
    return {"conflicts": pairs}


def _store(project: Project, given: Arguments) -> Json:
    level = _level(project, given) or INDIVIDUAL
    written = Writer(project, "mcp").store(level, given["key"], given["value"], given.get("tags"))
    result: Json = {
        "id": written.entry and written.entry.id,
        "key": given["key"],
        "level": level.number,
        "level_name": level.name,
        "pr_url": None,
    }
    if written.proposal:
        result |= {"pr_url": written.proposal.pr_url, "branch": written.proposal.branch}
    if near := written.duplicate:
        result |= {
            "deduplicated": True,
            "distance": round(near.distance, 4),
            "similar_to": near.key,
        }
    return result | _noted(written.remarks)


def _negate(project: Project, given: Arguments) -> Json:
    level = _level(project, given) or INDIVIDUAL
    written = Writer(project, "mcp").negate(level, given["key"], given["reason"])
    result: Json = {"key": given["key"], "negated": True, "pr_url": None}
    if written.proposal:
        result |= {"pr_url": written.proposal.pr_url, "branch": written.proposal.branch}
    return result | _noted(written.remarks)


def _delete(project: Project, given: Arguments) -> Json:
    Writer(project, "mcp").delete(_level(project, given) or INDIVIDUAL, given["key"])
    return {"key": given["key"], "deleted": True}


def _level(project: Project, given: Arguments) -> Level | None:
    wanted = given.get("level", "")
    return None if wanted == "" else find_level(project.config.levels, wanted)


def _noted(notes: list[str]) -> Json:
    return {"note": " ".join(notes)} if notes else {}


def _text(description: str) -> Json:
    return {"type": "string", "description": description}


def _level_parameter(description: str) -> Json:
    return {
        "type": ["string", "integer"],
        "description": f"A level's name or number. {description}",
    }


@frozen
class KnowledgeServer:
    #: The project is looked for from here up.
    folder: str

    def handler(self) -> Handler:
        return Handler(name="lore", tools=self._tools(), instructions=self._instructions)

    async def serve(self, reactor: Any) -> None:
        await deferToThread(self._begin_session)
        await serve_stdio(self.handler(), reactor)

    def _config(self) -> Config:
        return load_config(find_project(self.folder))

    def _begin_session(self) -> None:
        # Whatever is wrong, each tool will say so to the agent.
        with suppress(KnowledgeError, OSError), open_project(self._config()) as project:
            if project.config.sync.on_session_start and is_sync_due(project):
                start_sync(project.config)

    async def _instructions(self) -> str:
        try:
            config = self._config()
            own = config.root and read_text(os.path.join(config.root, ".lore", "LORE.md"))
        except KnowledgeError as error:
            return f"This server cannot work until this is mended: {error}"
        rows = (f"- {x.name} ({x.number}) {x.description}".strip() for x in config.levels)
        return own or _INSTRUCTIONS + "\n".join(rows)

    def _tool(self, work: Callable[[Project, Arguments], Json], **declared: Any) -> Tool:
        def answer(given: Arguments) -> ToolResult:
            try:
                with open_project(self._config()) as project:
                    result = work(project, given)
            except (KnowledgeError, OSError) as error:
                result = {"error": printable(str(error))}
            return ToolResult(json.dumps(result, ensure_ascii=False), result, "error" in result)

        async def run(given: Arguments) -> ToolResult:
            result: ToolResult = await deferToThread(answer, given)
            return result

        return Tool(run=run, **declared)

    def _tools(self) -> list[Tool]:
        key = _text("As type:domain:slug, such as bug:auth:jwt-expiry.")
        target = _level_parameter("Default individual. At a shared level this is a proposal.")
        return [
            self._tool(
                _query,
                name="query_knowledge",
                title="Search the knowledge",
                description="Search what you and the team have learned. Gives the entry that "
                "counts for each key, best first, and a short answer if a model is set up.",
                parameters={
                    "topic": _text("Words or a question."),
                    "level": _level_parameter("Search only this one and the individual level."),
                },
                required=("topic",),
            ),
            self._tool(
                _list,
                name="list_knowledge",
                title="List entries",
                description="List entries by level, then key. Overridden ones are marked.",
                parameters={
                    "tag": _text("Only entries with this tag."),
                    "level": _level_parameter("Only entries of this level."),
                    "include_history": {"type": "boolean", "default": False},
                    "limit": {"type": "integer", "default": LIST_LIMIT},
                    "offset": {"type": "integer", "default": 0},
                },
            ),
            self._tool(
                _conflicts,
                name="list_conflicts",
                title="List conflicts",
                description="List keys on which levels disagree: the entry that counts, beside "
                "each one that it overrides.",
            ),
            self._tool(
                lambda project, given: health(project),
                name="health_check",
                title="Check the knowledge's health",
                description="Count entries and conflicts, and show each repository's last sync, "
                "broken files and open proposals.",
            ),
            self._tool(
                _store,
                name="store_knowledge",
                title="Store an entry",
                description="Store or correct an entry. A near duplicate is kept and reported.",
                parameters={
                    "key": key,
                    "value": _text("What was learned, in Markdown."),
                    "tags": {
                        "type": ["string", "array"],
                        "items": {"type": "string"},
                        "description": "A list, or separated by commas.",
                    },
                    "level": target,
                },
                required=("key", "value"),
                read_only=False,
                open_world=True,
            ),
            self._tool(
                _negate,
                name="negate_knowledge",
                title="Negate an entry",
                description="Mark an entry as wrong or outdated. It is kept, and no longer found.",
                parameters={
                    "key": key,
                    "reason": _text("Why it no longer holds."),
                    "level": target,
                },
                required=("key", "reason"),
                read_only=False,
                open_world=True,
            ),
            self._tool(
                _delete,
                name="delete_knowledge",
                title="Delete an entry",
                description="Delete an individual entry. A shared one takes a pull request.",
                parameters={"key": key, "level": _level_parameter("Default individual.")},
                required=("key",),
                read_only=False,
                destructive=True,
            ),
        ]
