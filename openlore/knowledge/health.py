"""The state of a project's knowledge, for the health tool, `sync --status` and the dashboard."""

import time

from openlore.knowledge.errors import ModelError
from openlore.knowledge.files import Json
from openlore.knowledge.freshness import broken_files, state_of
from openlore.knowledge.levels import Level
from openlore.knowledge.models import embedder_for
from openlore.knowledge.proposals import proposals_to
from openlore.knowledge.scope import Project
from openlore.knowledge.vectors import Vectors, load_sqlite_vec

STALE_SECONDS = 90 * 24 * 3600


def level_status(project: Project, level: Level) -> Json:
    """A shared level's last sync, broken files and open proposals."""
    store = project.store
    return {
        "level": level.number,
        "level_name": level.name,
        **state_of(store, level).describe(project.config),
        "broken_files": broken_files(store, level),
        "open_proposals": [each.describe() for each in proposals_to(store, level)],
    }


def health(project: Project) -> Json:
    """Counts of entries and conflicts, and the state of each level and of the embeddings."""
    config, store, scope = project
    everything = scope.entries(negated=True)
    live = [each for each in everything if not each.entry.negated]
    model, missing, warnings = None, None, list(config.warnings)
    try:
        if embedder := embedder_for(config):
            model, missing = embedder.name, len(Vectors(store, embedder, scope.visible()).missing())
    except ModelError as error:
        warnings.append(str(error))
    return {
        "total": len(live),
        "per_level": {
            str(level.number): sum(each.level == level for each in live) for level in config.levels
        },
        "conflicts": sum(len(resolution.overridden) for resolution in scope.conflicts()),
        "stale_count": sum(time.time() - each.entry.updated_at > STALE_SECONDS for each in live),
        "negated_count": len(everything) - len(live),
        "last_sync": {level.source: level_status(project, level) for level in config.shared_levels},
        "sqlite_vec": load_sqlite_vec(store.connection),
        "embedding_model": model,
        "missing_embeddings": missing,
        "warnings": warnings,
    }
