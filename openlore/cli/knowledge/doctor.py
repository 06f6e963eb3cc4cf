"""`lore doctor`: checks each part of the set-up, and names the fix for what is wrong."""

import os
import shlex
import shutil
import sys
import time
from collections.abc import Callable, Iterator
from typing import Literal, NamedTuple

import click

from openlore.base.errors import ConfigError
from openlore.base.git import GitError, run_git
from openlore.cli.agents.checking import tools_of
from openlore.cli.agents.detection import used_agents
from openlore.cli.agents.project_files import ProjectFiles
from openlore.cli.knowledge import agent_setup
from openlore.cli.knowledge.common import json_option, say, say_json
from openlore.knowledge.config import Config, config_at
from openlore.knowledge.entries import iso_time
from openlore.knowledge.errors import KnowledgeError
from openlore.knowledge.files import read_text, user_path
from openlore.knowledge.forges import forge_of
from openlore.knowledge.freshness import broken_files, own_command, state_of
from openlore.knowledge.import_formats import lore_entry_table
from openlore.knowledge.levels import Level
from openlore.knowledge.local_model import needs_fetching
from openlore.knowledge.models import embedder_for, generator_for
from openlore.knowledge.owners import missing_owners
from openlore.knowledge.scope import Project, open_project
from openlore.knowledge.vectors import Vectors

_GIT_SECONDS = 20
_MODEL_FIX = "check that the model is running, and lore.{} in `lore config show`"
_RECENT_SECONDS = 24 * 3600


class Finding(NamedTuple):
    part: str
    status: Literal["ok", "warning", "failed"]
    detail: str
    fix: str | None = None


@click.command("doctor")
@json_option
def doctor_command(as_json: bool) -> None:
    """Check the config, database, repositories, models and agents. Status 1 if one failed."""
    findings = []
    for finding in _findings():
        findings.append(finding)
        if not as_json:
            say(f"{finding.status:8}{finding.part}: {finding.detail}")
            if finding.fix:
                say(f"{'':8}Fix: {finding.fix}")
    is_well = all(each.status != "failed" for each in findings)
    if as_json:
        say_json({"ok": is_well, "checks": [each._asdict() for each in findings]})
    sys.exit(0 if is_well else 1)


def _findings() -> Iterator[Finding]:
    try:
        config = config_at(os.curdir)
    except KnowledgeError as error:
        yield Finding("config", "failed", str(error), "correct that file")
        return
    yield from _config(config)
    try:
        with open_project(config) as project:
            yield from _database(project)
            for level in config.shared_levels:
                yield from _repository(project, level)
            yield from _guarded(
                "embeddings",
                lambda: _embeddings(project),
                _MODEL_FIX.format("search"),
            )
    except KnowledgeError as error:
        fix = "restore it from a backup, or move it away and run `lore import` and `lore sync`"
        yield Finding("database", "failed", str(error), fix)
    yield from _guarded(
        "language model",
        lambda: _language_model(config),
        _MODEL_FIX.format("llm"),
    )
    if config.root:
        files = ProjectFiles(config.root)
        yield from _guarded(
            "agents", lambda: _agents(files), "correct that file, then run `lore init`"
        )
        yield from _guarded(
            "MCP server", lambda: _server(files), "run `lore mcp-server` to see why"
        )
    yield from _hook_log()


def _guarded(part: str, check: Callable[[], Iterator[Finding]], fix: str) -> Iterator[Finding]:
    try:
        yield from check()
    except (KnowledgeError, ConfigError) as error:
        yield Finding(part, "failed", str(error), fix)


def _config(config: Config) -> Iterator[Finding]:
    if config.root is None:
        yield Finding("config", "failed", "this folder is in no project", "run `lore init`")
    elif config.root not in map(os.path.realpath, config.projects) and config.root == config.owner:
        yield Finding("config", "warning", "this project is not registered", "run `lore init`")
    else:
        yield Finding("config", "ok", f"the project {config.name}, at {config.root}")
    for warning in config.warnings:
        yield Finding("config", "warning", warning, "correct or remove that key")


def _database(project: Project) -> Iterator[Finding]:
    config, store, scope = project
    if (verdict := store.execute("PRAGMA quick_check(1)").fetchall()[0][0]) != "ok":
        raise KnowledgeError(f"{config.database} is damaged: {verdict}")
    yield Finding(
        "database", "ok", f"{len(scope.entries())} entries for this project, in {config.database}"
    )
    for owner, count in missing_owners(store).items():
        fix = f"if it was moved, run `lore init --moved-from {shlex.quote(owner)}` in its new place"
        yield Finding(
            "database", "warning", f"{count} entries belong to {owner}, which is gone", fix
        )
    if table := lore_entry_table(store.connection):
        known = "SELECT key FROM entry_events WHERE source = ''"
        if store.execute(
            f"SELECT 1 FROM {table} WHERE level = 0 AND fold(key) NOT IN ({known})"
        ).fetchall():
            fix = f"run `lore import {shlex.quote(config.database)}`"
            yield Finding(
                "database", "warning", "it has entries of Lore's, which are not read", fix
            )


def _repository(project: Project, level: Level) -> Iterator[Finding]:
    part, state = f"level {level.name}", state_of(project.store, level)
    try:
        listed = run_git(
            "ls-remote", "--", level.url, f"refs/heads/{level.branch}", seconds=_GIT_SECONDS
        )
    except GitError as error:
        yield Finding(
            part,
            "failed",
            str(error),
            f"make `git ls-remote {level.address}` work without a prompt",
        )
        return
    if not listed:
        yield Finding(
            part,
            "failed",
            f"{level.address} has no branch {level.branch}",
            "push that branch, or name another with `lore config edit`",
        )
    elif state.error or not state.synced_at:
        yield Finding(part, "failed", state.error or "it has never been synced", "run `lore sync`")
    elif state.commit_sha != listed.split()[0].decode():
        yield Finding(
            part, "warning", "the repository has newer commits", "run `lore sync --force`"
        )
    else:
        yield Finding(part, "ok", f"{level.source} is up to date")
    for problem in broken_files(project.store, level):
        yield Finding(part, "failed", problem, f"correct that file in {level.address}")
    if level.writable and (forge := forge_of(level, project.config.git)):
        try:
            forge.token()
        except KnowledgeError as error:
            yield Finding(part, "warning", "proposals would get no pull request", str(error))


def _embeddings(project: Project) -> Iterator[Finding]:
    config, store, scope = project
    if config.search.embedding_provider == "builtin" and needs_fetching():
        yield Finding(
            "embeddings",
            "warning",
            "the built-in model is not fetched yet, so search goes by words",
            "run `lore embed`",
        )
    elif (embedder := embedder_for(config)) is None:
        yield Finding("embeddings", "ok", "switched off, so search goes by words")
    else:
        (vector,) = embedder.embed(["check"], config.search.embedding_timeout_seconds)
        if missing := Vectors(store, embedder, scope.visible()).missing(len(vector)):
            yield Finding(
                "embeddings", "warning", f"{len(missing)} entries have none yet", "run `lore embed`"
            )
        else:
            yield Finding(
                "embeddings", "ok", f"the {config.search.embedding_provider} model answers"
            )


def _language_model(config: Config) -> Iterator[Finding]:
    if generator := generator_for(config):
        schema = {"type": "object", "properties": {"ok": {"type": "boolean"}}, "required": ["ok"]}
        generator.ask('Reply with the JSON {"ok": true}', schema, 50, config.llm.timeout_seconds)
        yield Finding("language model", "ok", f"{config.llm.model} answers")
    else:
        yield Finding("language model", "ok", "none is set, so sessions are not captured")


def _agents(files: ProjectFiles) -> Iterator[Finding]:
    installed = agent_setup.installed_agents(files)
    for agent in dict.fromkeys([*installed, *used_agents(files)]):
        fix, hooks = (
            f"run `lore init --agent {agent.name}`",
            agent_setup.missing_hooks(files, agent),
        )
        path = agent_setup.HOOK_FILES[agent].path
        if agent not in installed:
            # An agent with neither part may have been left out on purpose.
            is_unused = installed and len(hooks) == len(agent_setup.HOOK_FILES[agent].events)
            yield Finding(
                agent.title,
                "warning" if is_unused else "failed",
                f"{agent.mcp_file} lacks the server lore",
                fix,
            )
        elif hooks:
            yield Finding(agent.title, "failed", f"{path} lacks the hooks {', '.join(hooks)}", fix)
        else:
            yield Finding(agent.title, "ok", "it has the server and the hooks")
    if not installed and not used_agents(files):
        yield Finding("agents", "failed", "none is set up", "run `lore init`")


def _server(files: ProjectFiles) -> Iterator[Finding]:
    if not shutil.which("lore"):
        folder = os.path.dirname(sys.executable)
        yield Finding(
            "MCP server",
            "failed",
            "lore is not on the PATH, where agents look for it",
            f"add {folder} to the PATH",
        )
    tools = tools_of([*own_command(), "mcp-server"], files.root)
    yield Finding("MCP server", "ok", f"it starts, with {len(tools)} tools")


def _hook_log() -> Iterator[Finding]:
    path, since = user_path("STATE", "hooks.log"), iso_time(time.time() - _RECENT_SECONDS) or ""
    if recent := [
        line
        for line in (read_text(path) or "").splitlines()
        if line[:1].isdigit() and line >= since
    ]:
        detail = f"{len(recent)} failed in the last day, last at {recent[-1]}"
        yield Finding("hooks", "warning", detail, f"read {path}")
