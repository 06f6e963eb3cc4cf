"""`lore sync`, `embed`, `search`, `conflicts` and `capture`."""

import sys
import textwrap

import click

from openlore.cli.knowledge.common import (
    complain,
    current_config,
    ensure_model,
    json_option,
    say,
    say_json,
)
from openlore.knowledge.levels import find_level
from openlore.knowledge.resolution import LevelEntry
from openlore.knowledge.scope import Project, open_project

# Hooks pass it, since what they start must not download a model.
_background_option = click.option("--background", is_flag=True, hidden=True)


@click.command("sync")
@click.option("-v", "--verbose", is_flag=True, help="Name each entry that changed.")
@click.option("--force", is_flag=True, help="Sync fresh repositories too.")
@click.option("--status", is_flag=True, help="Show this project's repositories; sync nothing.")
@_background_option
def sync_command(verbose: bool, force: bool, status: bool, background: bool) -> None:
    """Fetch the shared levels of every registered project."""
    with open_project(current_config()) as project:
        if status:
            _show_status(project)
            return
        if not background:
            ensure_model(project.config, always=True)
        if not run_sync(project, force=force, verbose=verbose):
            sys.exit(1)


@click.command("embed")
@_background_option
def embed_command(background: bool) -> None:
    """Fetch or load the embedding model, and embed the entries that have no vector yet."""
    from openlore.knowledge.files import locked, user_path
    from openlore.knowledge.models import embedder_for
    from openlore.knowledge.vectors import BATCH_SECONDS, embed_missing

    config = current_config()
    with locked(user_path("STATE", "embed.lock"), busy="another `lore embed` is running"):
        if not background and not ensure_model(config, always=True):
            sys.exit(1)
        if (embedder := embedder_for(config)) is None:
            say("No embedding model is in use.")
            return
        # Ollama gives up loading a model when its caller hangs up, so this call waits long.
        embedder.embed(["load"], BATCH_SECONDS)
        with open_project(config) as project:
            say(f"Embedded {embed_missing(project, wait=True)} entries.")


def run_sync(project: Project, *, force: bool, verbose: bool = False) -> bool:
    """Sync and print the outcome. False if anything failed."""
    from openlore.knowledge.sync import sync

    report = sync(project, force=force)
    for detail in report.details if verbose else ():
        say(f"  {detail}")
    if report.attempted:
        noun = "repository" if report.attempted == 1 else "repositories"
        say(f"Synced {report.attempted} {noun}: {report.summary}.")
    elif project.config.shared_levels:
        say("Everything is fresh; --force syncs anyway.")
    else:
        say("Nothing to sync: there are no shared levels here.")
    if verbose:
        say(f"Read {report.files_read} files.")
    if report.embedded:
        say(f"Embedded {report.embedded} entries.")
    for line in (*(f"warning: {note}" for note in report.notes), *report.errors):
        complain(line)
    return not report.errors


def _show_status(project: Project) -> None:
    from openlore.knowledge.health import level_status

    config = project.config
    if config.root is None:
        say("This folder is in no project. Registered:")
        say(textwrap.indent("\n".join(config.projects) or "none; run `lore init`", "  "))
    elif not config.shared_levels:
        say("There are no shared levels here.")
    for level in config.shared_levels:
        status = level_status(project, level)
        say(f"{level.name} (level {level.number})  {level.source}")
        when = "never synced"
        if status["last_sync"]:
            when = f"synced {status['last_sync']} at {status['commit_sha'][:10]}"
        say(f"  {'stale' if status['stale'] else 'fresh'}, {when}")
        if status["error"]:
            say(f"  failed {status['last_attempt']}: {status['error']}")
        for problem in status["broken_files"]:
            say(f"  broken file {problem}")
        for each in status["open_proposals"]:
            say(f"  proposed: {each['action']} {each['key']}, {each['pr_url'] or each['branch']}")


@click.command("search")
@click.argument("topic", nargs=-1, required=True)
@click.option(
    "--limit", type=click.IntRange(1, 10_000), default=10, metavar="N", help="Default 10."
)
@click.option("--level", metavar="LEVEL", help="Only this level and the individual one.")
@json_option
def search_command(topic: tuple[str, ...], limit: int, level: str | None, as_json: bool) -> None:
    """Search this project's knowledge."""
    from openlore.knowledge.freshness import state_of
    from openlore.knowledge.search import search
    from openlore.knowledge.synthesis import synthesise

    config, words = current_config(), " ".join(topic)
    ensure_model(config)
    with open_project(config) as project:
        only = find_level(config.levels, level) if level else None
        found, notes, _ = search(project, words, limit, level=only)
        for each in config.shared_levels:
            if not state_of(project.store, each).synced_at:
                notes.append(f"{each.name} has never been synced; run `lore sync`.")
    synthesis = synthesise(config, words, found, notes)
    for note in notes:
        complain(note)
    if as_json:
        results = [each.describe() for each in found]
        say_json({"results": results, "synthesized": synthesis and str(synthesis)})
        return
    blocks = [_show(each, each.entry.key) for each in found]
    say("\n\n".join([str(synthesis), *blocks] if synthesis else blocks) or "Nothing found.")


@click.command("conflicts")
@json_option
def conflicts_command(as_json: bool) -> None:
    """Show the keys on which this project's levels disagree."""
    with open_project(current_config()) as project:
        conflicts = project.scope.conflicts()
    if as_json:
        say_json(
            {
                "conflicts": [
                    {"key": x.key, "entries": [y.describe() for y in x.sides]} for x in conflicts
                ]
            }
        )
        return
    blocks = []
    for resolution in conflicts:
        sides = (_show(each, each.conflict_status or "agrees") for each in resolution.sides)
        blocks.append(resolution.key + "\n" + textwrap.indent("\n".join(sides), "  "))
    say("\n\n".join(blocks) or "No conflicts.")


def _show(item: LevelEntry, label: str) -> str:
    entry = item.entry
    lines = [f"Negated: {entry.negated}"] if entry.negated else []
    lines += [entry.value, *([f"Note: {item.objection}"] if item.objection else [])]
    body = textwrap.indent("\n".join(lines), "  ")
    return f"[{item.level.name}] {label}{' (locked)' if entry.locked else ''}\n{body}"


@click.command("capture")
@click.argument("transcript")
@click.option("--session", default="", metavar="ID", help="For the log.")
def capture_command(transcript: str, session: str) -> None:
    """Store what an agent's transcript teaches, as the capture hook does."""
    from openlore.knowledge.capture import capture

    with open_project(current_config()) as project:
        record = capture(project, transcript, session)
    for outcome in record["outcomes"]:
        detail = outcome.get("reason") or outcome.get("pr_url") or outcome.get("branch")
        say(f"{outcome['action']} {outcome['key']}" + (f": {detail}" if detail else ""))
    if record["error"]:
        complain(record["error"])
        sys.exit(1)
    if not record["outcomes"]:
        say("Nothing worth keeping was found.")
