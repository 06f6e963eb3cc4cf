"""Hybrid search: words and vectors, fused by reciprocal rank, and resolved to winners."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from openlore.knowledge.entries import fold
from openlore.knowledge.errors import ModelError
from openlore.knowledge.levels import INDIVIDUAL, Level
from openlore.knowledge.resolution import LevelEntry
from openlore.knowledge.scope import Project
from openlore.knowledge.store import Condition, Store
from openlore.knowledge.words import all_words, content_words

MAX_TERMS = 32
_RANK_OFFSET = 60
_OFFERED = 3
# In a query this short, "auth" should find "authentication".
_FEW_TERMS = 3


class Results(NamedTuple):
    found: list[LevelEntry]
    notes: list[str]
    #: The model answers, and some entries still have no vector from it.
    is_behind: bool = False


def search(
    project: Project,
    topic: str,
    limit: int,
    *,
    level: Level | None = None,
    hurry: float | None = None,
) -> Results:
    """With a `level`, that one and the individual level are searched.

    `hurry` is for recall: the seconds to give the model, with no catching up on embeddings, and
    no hits for a topic of common words alone.
    """
    sources = [INDIVIDUAL.source, level.source] if level else project.scope.sources
    terms = content_words(topic) or ([] if hurry else all_words(topic))
    visible = project.scope.visible(sources)
    rankings = [keys_by_words(project.store, visible, terms, _OFFERED * limit)]
    notes, is_behind = [], False
    if terms and project.config.search.embedding_provider != "none":
        try:
            keys, is_behind = _keys_by_meaning(project, visible, topic, _OFFERED * limit, hurry)
            rankings.append(keys)
        except ModelError as error:
            notes.append(f"Searched by words alone: {error}.")
    if is_behind:
        notes.append("Some entries have no embedding yet and are found by words alone; run sync.")
    # The winner is taken from all of the key's entries, also those that did not match.
    winners = (project.scope.resolve(key).winner for key in fuse(rankings))
    found = [each for each in winners if each and each.entry.source in sources]
    return Results(found[:limit], notes, is_behind)


def fuse(rankings: Iterable[Sequence[str]]) -> list[str]:
    scores: dict[str, float] = {}
    for ranking in rankings:
        for rank, key in enumerate(ranking, 1):
            scores[key] = scores.get(key, 0) + 1 / (_RANK_OFFSET + rank)
    return sorted(scores, key=scores.__getitem__, reverse=True)


def keys_by_words(store: Store, among: Condition, terms: Sequence[str], limit: int) -> list[str]:
    """Any of the terms may match. Each is quoted, so none is read as FTS5 syntax."""
    if not terms:
        return []
    if len(terms) > MAX_TERMS:
        # What is asked stands before or after a long paste, not inside it.
        terms = [*terms[: MAX_TERMS // 2], *terms[-MAX_TERMS // 2 :]]
    phrases = [f'"{term}"' for term in terms]
    if len(terms) <= _FEW_TERMS:
        phrases += [f'"{term}"*' for term in terms if len(term) > 3]
    query = f"""
        SELECT folded_key FROM entry_words CROSS JOIN entries ON entries.id = entry_words.rowid
        WHERE entry_words MATCH ? AND negated IS NULL AND {among.sql}
        ORDER BY bm25(entry_words, 2.0, 1.0, 2.0), entries.key LIMIT ?"""
    rows = store.execute(query, (" OR ".join(phrases), *among.values, limit * 4))
    return list(dict.fromkeys(row[0] for row in rows))[:limit]


def _keys_by_meaning(
    project: Project, among: Condition, topic: str, limit: int, hurry: float | None
) -> tuple[list[str], bool]:
    from openlore.base.redaction import mask_likely_secrets
    from openlore.knowledge.models import embedder_for
    from openlore.knowledge.vectors import CHUNK, Vectors

    settings, embedder = project.config.search, embedder_for(project.config)
    assert embedder is not None
    seconds = hurry or settings.embedding_timeout_seconds
    (vector,) = embedder.embed(
        [mask_likely_secrets(topic[: 20 * CHUNK])[:CHUNK]], seconds, is_query=True
    )
    vectors = Vectors(project.store, embedder, among)
    if not hurry:
        vectors.catch_up(len(vector), seconds)
    near = vectors.nearest(vector, limit)
    keys = [fold(each.key) for each in near if 1 - each.distance >= settings.min_similarity]
    return keys, bool(vectors.missing(len(vector), limit=1))
