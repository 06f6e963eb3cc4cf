"""Stores the embeddings of entries, and finds those nearest to a vector."""

import math
import re
import sqlite3
import time
from array import array
from collections.abc import Sequence
from typing import NamedTuple

from openlore.base.redaction import mask_likely_secrets
from openlore.knowledge.entries import Entry
from openlore.knowledge.freshness import start_embedding
from openlore.knowledge.models import Embedder, Vector, embedder_for
from openlore.knowledge.scope import Project
from openlore.knowledge.store import Condition, Store, placeholders

BATCH = 32
BATCH_SECONDS = 120
#: How long a search or a write spends on embedding other entries that lack a vector.
CATCH_UP_SECONDS = 5
_FOREGROUND_SECONDS = 30


class Neighbour(NamedTuple):
    key: str
    #: Cosine distance, of the entry's nearest chunk.
    distance: float


def chunks_of(key: str, value: str, size: int) -> list[str]:
    """Split an entry into texts to embed, with secrets masked. Each starts with the key."""
    value = mask_likely_secrets(value)
    pieces, start = [], 0
    while len(value) - start > size:
        limit = start + size
        end = max(value.rfind(gap, limit - size // 4, limit) for gap in " \n") + 1 or limit
        pieces.append(value[start:end])
        start = end
    # As words, and without the kind (`bug`, `rule`), which says nothing of the subject.
    subject = re.sub("[:_-]", " ", key.split(":", 1)[-1] if key.count(":") > 1 else key)
    return [f"{subject}: {piece}" for piece in (*pieces, value[start:])]


def embed_missing(project: Project, among: Condition | None = None, *, wait: bool = False) -> int:
    """Embed the entries that lack a vector: this project's, or those that `among` selects.

    Unless `wait`, the built-in model leaves a long job to a background process. Returns how many
    were embedded here; raises `ModelError`.
    """
    config, store, scope = project
    if (embedder := embedder_for(config)) is None:
        return 0
    vectors = Vectors(store, embedder, among or scope.visible())
    if wait or config.search.embedding_provider != "builtin":
        return vectors.catch_up()
    done = vectors.catch_up(seconds=_FOREGROUND_SECONDS)
    if vectors.missing(limit=1):
        start_embedding(config)
    return done


def load_sqlite_vec(connection: sqlite3.Connection) -> bool:
    """Load the sqlite-vec extension. False if this Python cannot."""
    if not hasattr(connection, "enable_load_extension"):
        return False
    try:
        import sqlite_vec

        connection.enable_load_extension(True)
        sqlite_vec.load(connection)
        connection.enable_load_extension(False)
    except (ImportError, sqlite3.Error):
        return False
    return True


class Vectors(NamedTuple):
    """One model's vectors, for the entries that `among` selects."""

    store: Store
    embedder: Embedder
    among: Condition

    def missing(self, size: int | None = None, limit: int = -1) -> list[int]:
        """The ids of entries with no vector from this model, or none of the given `size`."""
        query = f"""
            SELECT id FROM entries WHERE {self.among.sql} AND negated IS NULL
            AND NOT EXISTS (
                SELECT 1 FROM entry_vectors
                WHERE entry_id = entries.id AND model = ? AND size = coalesce(?, size)
            ) LIMIT ?"""
        rows = self.store.execute(query, (*self.among.values, self.embedder.name, size, limit))
        return [row[0] for row in rows]

    def catch_up(self, size: int | None = None, seconds: float = math.inf) -> int:
        """Embed what is missing, for about `seconds`. Returns the number of entries done."""
        deadline = time.monotonic() + seconds
        if size is None and self.store.execute("SELECT 1 FROM entry_vectors LIMIT 1").fetchall():
            size = len(self.embedder.embed(["size"], BATCH_SECONDS)[0])
        ids, done = self.missing(size), 0
        while done < len(ids) and time.monotonic() < deadline:
            batch = ids[done : done + BATCH]
            entries = self.store.select(f"id IN ({placeholders(batch)})", batch)
            self.add(entries, min(seconds, BATCH_SECONDS))
            done += len(batch)
        return done

    def add(self, entries: Sequence[Entry], seconds: float) -> list[Vector]:
        """Embed entries and save their vectors. Returns the vectors of all chunks, in order."""
        chunks = [chunks_of(entry.key, entry.value, self.embedder.chunk_size) for entry in entries]
        texts = [text for pieces in chunks for text in pieces]
        vectors = [
            vector
            for at in range(0, len(texts), BATCH)
            for vector in self.embedder.embed(texts[at : at + BATCH], seconds)
        ]
        remaining = iter(vectors)
        with self.store.transaction():
            for entry, pieces in zip(entries, chunks, strict=True):
                self._save(entry, [next(remaining) for _ in pieces])
        return vectors

    def _save(self, entry: Entry, vectors: Sequence[Vector]) -> None:
        # It may have changed while the model worked.
        if self.store.select("id = ? AND value = ?", (entry.id, entry.value)):
            self.store.execute("DELETE FROM entry_vectors WHERE entry_id = ?", (entry.id,))
            for number, vector in enumerate(vectors):
                row = (entry.id, number, self.embedder.name, len(vector), _packed(vector))
                self.store.execute("INSERT INTO entry_vectors VALUES (?, ?, ?, ?, ?)", row)

    def nearest(self, vector: Vector, limit: int) -> list[Neighbour]:
        """The keys whose entries are nearest to `vector`, each once, the nearest first."""
        rows = f"""
            FROM entry_vectors CROSS JOIN entries ON entries.id = entry_id
            WHERE model = ? AND size = ? AND negated IS NULL
            AND {self.among.sql}"""
        values = (self.embedder.name, len(vector), *self.among.values)
        if load_sqlite_vec(self.store.connection):
            query = f"""
                SELECT key, min(distance) AS least FROM (
                    SELECT key, vec_distance_cosine(vector, ?) AS distance {rows} LIMIT -1
                ) GROUP BY key ORDER BY least, key LIMIT ?"""
            found = self.store.execute(query, (_packed(vector), *values, limit)).fetchall()
        else:
            found = _scan(self.store.execute(f"SELECT key, vector {rows}", values), vector)[:limit]
        return [Neighbour(key, max(distance, 0.0)) for key, distance in found]


def _scan(rows: sqlite3.Cursor, vector: Vector) -> list[tuple[str, float]]:
    """Compute the distances that sqlite-vec would, for a Python that cannot load it."""
    import numpy

    target = numpy.array(vector, numpy.float32)
    least: dict[str, float] = {}
    while batch := rows.fetchmany(256):
        matrix = numpy.frombuffer(b"".join([row[1] for row in batch]), numpy.float32)
        distances = 1 - matrix.reshape(len(batch), -1) @ target
        for (key, _), distance in zip(batch, distances.tolist(), strict=True):
            if distance < least.get(key, math.inf):
                least[key] = distance
    return sorted(least.items(), key=lambda pair: (pair[1], pair[0]))


def _packed(vector: Vector) -> bytes:
    return array("f", vector).tobytes()
