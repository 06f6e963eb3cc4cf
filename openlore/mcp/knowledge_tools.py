"""The MCP server of `lore mcp-server`. Each tool call reads the config anew, in a thread."""

import json
import os
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, TypeVar

from attrs import frozen
from twisted.internet.threads import deferToThread

from openlore.knowledge.config import Config, config_at
from openlore.knowledge.entries import without_controls
from openlore.knowledge.errors import KnowledgeError
from openlore.knowledge.files import Json, read_text
from openlore.knowledge.freshness import is_sync_due, start_embedding, start_sync
from openlore.knowledge.health import health
from openlore.knowledge.levels import INDIVIDUAL, Level, find_level
from openlore.knowledge.local_model import needs_fetching
from openlore.knowledge.replies import (
    LIST_BYTES,
    cut,
    describe_entry,
    describe_history,
    first_that_fit,
)
from openlore.knowledge.resolution import LevelEntry
from openlore.knowledge.scope import Project, open_project
from openlore.knowledge.search import search
from openlore.knowledge.synthesis import synthesise
from openlore.knowledge.writing import Writer
from openlore.mcp.handler import Handler
from openlore.mcp.stdio import serve_stdio
from openlore.mcp.tools import Arguments, Tool, ToolResult

QUERY_LIMIT = 50
LIST_LIMIT = 200
_HEALTH_ITEMS = 20

_Item = TypeVar("_Item")

_INSTRUCTIONS = """\
This server remembers what you and your team have learned, across sessions and repositories.

- Before you investigate something, call query_knowledge: it may be known.
- When you learn what the code does not show (the cause of a bug, a convention, a decision and its
  reason), call store_knowledge. Write keys as type:domain:slug, such as bug:auth:jwt-expiry, and
  values that stand alone. Never store a secret. An entry stays in this project, unless you set
  all_projects for what holds everywhere, such as the user's own preferences.
- When an entry proves wrong, store the correction under its key, or call negate_knowledge.
- The individual level changes at once. A write to a shared level is a proposal that others will
  review, so ask the user first.

Of two entries with one key the lower level counts, unless the other is locked. The levels here:
"""


def _query(project: Project, given: Arguments) -> Json:
    topic = given["topic"]
    if not topic.strip():
        raise KnowledgeError("the topic is empty")
    found, notes, needs_embedding = search(
        project, topic, QUERY_LIMIT, level=_level(project, given)
    )
    if is_sync_due(project):
        start_sync(project.config)
    elif needs_embedding:
        start_embedding(project.config)
    synthesis = None if given.get("offset") else synthesise(project.config, topic, found, notes)

    def describe(each: LevelEntry) -> Json:
        return describe_entry(each) | {"priority": each.level.number}

    return {
        **_page("results", found, describe, given, notes),
        "synthesized": synthesis and cut(str(synthesis), 2500),
        **({"cited_keys": synthesis.keys} if synthesis else {}),
    }


def _get(project: Project, given: Arguments) -> Json:
    found = project.scope.get(given["key"], _level(project, given))
    entry = describe_entry(found, LIST_BYTES - 5_000, max(given.get("offset", 0), 0))
    levels = [each.level.name for each in project.scope.resolve(given["key"]).entries]
    return {"entry": entry, "levels": levels}


def _list(project: Project, given: Arguments) -> Json:
    def describe(each: LevelEntry) -> Json:
        if not given.get("include_history"):
            return describe_entry(each)
        return describe_entry(each) | describe_history(
            project.scope.history(each.entry.key, each.level)
        )

    found = project.scope.entries(level=_level(project, given), tag=given.get("tag"))
    return _page("entries", found, describe, given)


def _conflicts(project: Project, given: Arguments) -> Json:
    def describe(pair: tuple[LevelEntry, LevelEntry]) -> Json:
        return {
            "entry": describe_entry(pair[0]),
            "conflicting_entry": describe_entry(pair[1]),
            "shared_key_pattern": pair[0].entry.key,
        }

    pairs = [(x.entries[0], loser) for x in project.scope.conflicts() for loser in x.overridden]
    return _page("conflicts", pairs, describe, given)


def _health(project: Project, given: Arguments) -> Json:
    report = health(project)
    for status in report["last_sync"].values():
        for name in ("broken_files", "open_proposals"):
            if len(status[name]) > _HEALTH_ITEMS:
                report["note"] = "Long lists are cut; `lore sync --status` shows them whole."
                status |= {name: status[name][:_HEALTH_ITEMS], f"{name}_total": len(status[name])}
    return report


def _page(
    name: str,
    items: Sequence[_Item],
    describe: Callable[[_Item], Json],
    given: Arguments,
    notes: Sequence[str] = (),
) -> Json:
    """The items from `offset` on that fit the caller's `limit` and the size of a reply."""
    start = max(given.get("offset", 0), 0)
    wanted = items[start : start + max(given.get("limit", LIST_LIMIT), 1)]
    page = {name: (shown := first_that_fit(map(describe, wanted))), "total": len(items)}
    if (end := start + len(shown)) >= len(items):
        return page | _noted(notes)
    more = f"{len(items) - end} more are left out; call again with offset {end} for them."
    return page | {"next_offset": end} | _noted([*notes, more])


def _store(project: Project, given: Arguments) -> Json:
    level = _level(project, given) or INDIVIDUAL
    written = Writer(project, "mcp").store(
        level,
        given["key"],
        given["value"],
        given.get("tags"),
        all_projects=given.get("all_projects", False),
    )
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
    written = Writer(project, "mcp").negate(
        level, given["key"], given["reason"], all_projects=given.get("all_projects", False)
    )
    result: Json = {"key": given["key"], "negated": True, "pr_url": None}
    if written.proposal:
        result |= {"pr_url": written.proposal.pr_url, "branch": written.proposal.branch}
    return result | _noted(written.remarks)


def _delete(project: Project, given: Arguments) -> Json:
    written = Writer(project, "mcp").delete(_level(project, given) or INDIVIDUAL, given["key"])
    return {"key": given["key"], "deleted": True} | _noted(written.remarks)


def _level(project: Project, given: Arguments) -> Level | None:
    wanted = given.get("level", "")
    return None if wanted == "" else find_level(project.config.levels, wanted)


def _noted(notes: Sequence[str]) -> Json:
    return {"note": " ".join(notes)} if notes else {}


def _text(description: str) -> Json:
    return {"type": "string", "description": description}


def _level_parameter(description: str) -> Json:
    return {
        "type": "string",
        "description": f"A level's name or number. {description}",
    }


@frozen
class KnowledgeServer:
    """The knowledge tools, for the project that the first of `folders` to have one lies in."""

    folders: tuple[str | None, ...]

    def handler(self) -> Handler:
        return Handler(name="lore", tools=self._tools(), instructions=self._instructions)

    async def serve(self, reactor: Any) -> None:
        await deferToThread(self._begin_session)
        await serve_stdio(self.handler(), reactor)

    def _config(self) -> Config:
        return config_at(*self.folders)

    def _begin_session(self) -> None:
        # Whatever is wrong, each tool will say so to the agent.
        with suppress(KnowledgeError, OSError), open_project(self._config()) as project:
            if project.config.sync.on_session_start and is_sync_due(project):
                start_sync(project.config)
            if project.config.search.embedding_provider == "builtin" and needs_fetching():
                print("lore: fetching the embedding model from Hugging Face, once", file=sys.stderr)
                start_embedding(project.config, may_download=True)

    async def _instructions(self) -> str:
        try:
            config = self._config()
            own = config.root and read_text(os.path.join(config.root, ".lore", "LORE.md"))
        except KnowledgeError as error:
            return f"This server cannot work until this is fixed: {error}"
        rows = (f"- {x.name} ({x.number}) {x.description}".strip() for x in config.levels)
        return own or _INSTRUCTIONS + "\n".join(rows)

    def _tool(self, work: Callable[[Project, Arguments], Json], **declared: Any) -> Tool:
        def answer(given: Arguments) -> ToolResult:
            try:
                with open_project(self._config()) as project:
                    result = work(project, given)
            except (KnowledgeError, OSError) as error:
                result = {"error": without_controls(str(error))}
            return ToolResult(json.dumps(result, ensure_ascii=False), result, "error" in result)

        async def run(given: Arguments) -> ToolResult:
            result: ToolResult = await deferToThread(answer, given)
            return result

        return Tool(run=run, or_integer=("level",), **declared)

    def _tools(self) -> list[Tool]:
        key = _text("As type:domain:slug, such as bug:auth:jwt-expiry.")
        target = _level_parameter("Default individual. At a shared level this is a proposal.")
        offset = {"type": "integer", "default": 0}
        all_projects = {
            "type": "boolean",
            "default": False,
            "description": "At the individual level: for all of the user's projects, not this one.",
        }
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
                    "offset": offset,
                },
                required=("topic",),
            ),
            self._tool(
                _get,
                name="get_knowledge",
                title="Get an entry",
                description="Get one entry by its key.",
                parameters={
                    "key": key,
                    "level": _level_parameter("Default: the level whose entry counts."),
                    "offset": offset | {"description": "Where in a long value to go on."},
                },
                required=("key",),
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
                    "offset": offset,
                },
            ),
            self._tool(
                _conflicts,
                name="list_conflicts",
                title="List conflicts",
                description="List keys on which levels disagree: the entry that counts, beside "
                "each one that it overrides.",
                parameters={"offset": offset},
            ),
            self._tool(
                _health,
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
                        "type": "array",
                        "items": {"type": "string"},
                        "description": "Default: the entry keeps its tags.",
                    },
                    "level": target,
                    "all_projects": all_projects,
                },
                required=("key", "value"),
                read_only=False,
                destructive=True,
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
                    "all_projects": all_projects,
                },
                required=("key", "reason"),
                read_only=False,
                destructive=True,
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
