"""Search by words and by meaning, fused by reciprocal rank, and resolved to each key's winner."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from openlore.knowledge.entries import fold
from openlore.knowledge.errors import ModelError, ModelTimedOut
from openlore.knowledge.levels import INDIVIDUAL, Level
from openlore.knowledge.resolution import LevelEntry
from openlore.knowledge.scope import Project
from openlore.knowledge.store import Condition, Store
from openlore.knowledge.words import all_words, content_words

MAX_TERMS = 32
_RANK_OFFSET = 60
#: Each side offers this many times the wanted number of results.
_CANDIDATE_FACTOR = 3
# In a query this short, "auth" should find "authentication".
_FEW_TERMS = 3
#: One key can match at several levels.
_ROWS_PER_KEY = 4


class Results(NamedTuple):
    found: list[LevelEntry]
    notes: list[str]
    #: The model timed out, or some entries have no vector from it: `lore embed` would help.
    needs_embedding: bool = False


class Similarities(NamedTuple):
    """The outcome of a search by meaning."""

    #: The cosine of the nearest entries, by folded key, best first. None if no model was used.
    by_key: dict[str, float] | None = None
    note: str | None = None
    needs_embedding: bool = False


def search(project: Project, topic: str, limit: int, *, level: Level | None = None) -> Results:
    """The best entries for `topic`. With a `level`, only it and the individual one are searched."""
    settings = project.config.search
    sources = [INDIVIDUAL.source, level.source] if level else project.scope.sources
    visible, wanted = project.scope.visible(sources), _CANDIDATE_FACTOR * limit
    if not (terms := content_words(topic) or all_words(topic)):
        return Results([], [])
    near = similarities(
        project, visible, topic, wanted, settings.embedding_timeout_seconds, catch_up=True
    )
    close = [
        key for key, cosine in (near.by_key or {}).items() if cosine >= settings.min_similarity
    ]
    keys = fuse([keys_by_words(project.store, visible, terms, wanted), close])
    # The winner is taken from all of the key's entries, also those that did not match.
    winners = (project.scope.resolve(key).winner for key in keys)
    found = [each for each in winners if each and each.entry.source in sources]
    return Results(found[:limit], [near.note] if near.note else [], near.needs_embedding)


def fuse(rankings: Iterable[Sequence[str]]) -> list[str]:
    """Merge ranked lists of keys by reciprocal rank."""
    scores: dict[str, float] = {}
    for ranking in rankings:
        for rank, key in enumerate(ranking, 1):
            scores[key] = scores.get(key, 0) + 1 / (_RANK_OFFSET + rank)
    return sorted(scores, key=scores.__getitem__, reverse=True)


def outer_terms(terms: Sequence[str]) -> Sequence[str]:
    """At most `MAX_TERMS` terms. What is asked stands before or after a long paste, not in it."""
    return (
        terms if len(terms) <= MAX_TERMS else [*terms[: MAX_TERMS // 2], *terms[-MAX_TERMS // 2 :]]
    )


def keys_by_words(store: Store, among: Condition, terms: Sequence[str], limit: int) -> list[str]:
    """The folded keys of the entries that have any of the terms, by BM25."""
    if not terms:
        return []
    # Each is quoted, so that none is read as FTS5 syntax.
    phrases = [f'"{term}"' for term in outer_terms(terms)]
    if len(terms) <= _FEW_TERMS:
        phrases += [f'"{term}"*' for term in terms if len(term) > 3]
    query = f"""
        SELECT folded_key FROM entry_words CROSS JOIN entries ON entries.id = entry_words.rowid
        WHERE entry_words MATCH ? AND negated IS NULL AND {among.sql}
        ORDER BY bm25(entry_words, 2.0, 1.0, 2.0), entries.key LIMIT ?"""
    rows = store.execute(query, (" OR ".join(phrases), *among.values, limit * _ROWS_PER_KEY))
    return list(dict.fromkeys(row[0] for row in rows))[:limit]


def similarities(
    project: Project, among: Condition, topic: str, limit: int, seconds: float, *, catch_up: bool
) -> Similarities:
    """Compare `topic` with the entries by meaning, giving the model `seconds` to answer.

    With `catch_up`, a little time goes to entries that have no vector yet.
    """
    from openlore.knowledge.models import embedder_for

    if (embedder := embedder_for(project.config)) is None:
        return Similarities()
    from openlore.base.redaction import mask_likely_secrets
    from openlore.knowledge.vectors import CATCH_UP_SECONDS, Vectors

    text, half = topic, embedder.chunk_size // 2
    if len(topic) > 2 * half:
        # Masked before it is cut: half a secret would no longer be recognised.
        start, end = (
            mask_likely_secrets(topic[: 20 * half]),
            mask_likely_secrets(topic[-20 * half :]),
        )
        text = f"{start[:half]} {end[-half:]}"
    vectors = Vectors(project.store, embedder, among)
    try:
        (vector,) = embedder.embed([mask_likely_secrets(text)], seconds, is_query=True)
        if not embedder.understands(text):
            return Similarities()
        if catch_up:
            vectors.catch_up(len(vector), min(seconds, CATCH_UP_SECONDS))
    except ModelError as error:
        return Similarities(
            None, f"Searched by words alone: {error}.", isinstance(error, ModelTimedOut)
        )
    by_key: dict[str, float] = {}
    for each in vectors.nearest(vector, limit):
        by_key.setdefault(fold(each.key), 1 - each.distance)
    if not vectors.missing(len(vector), limit=1):
        return Similarities(by_key)
    return Similarities(
        by_key, "Some entries are found by words alone until `lore embed` has run.", True
    )
