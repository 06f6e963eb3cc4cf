"""The content of every kept version, by its SHA-256, as zstd frames that form delta chains.

A version is a delta against the one before it. So that chains stay short, every 16th is a delta
against the 16th before it, every 256th against the 256th, and every 4,096th is whole. Reading a
version therefore takes at most 46 frames, and an edit is stored at most three times.
"""

import errno
from collections.abc import Collection
from hashlib import sha256

from backports import zstd
from sqlalchemy import Connection

from openlore.db.statements import Statement
from openlore.vfs.errors import failure

_RADIX = 16
_WHOLE_EVERY = _RADIX**3
_SMALLEST_BASE = 64
_LARGEST_BASE = 32 << 20
#: Beyond this size zstd's usual tables forget the start of the base.
_LONG_DISTANCE = 64 << 10

_ANCESTORS = (
    "WITH RECURSIVE chain (hash, base, distance, step) AS ("
    " SELECT hash, base, distance, 0 FROM contents WHERE hash = :hash UNION ALL"
    " SELECT contents.hash, contents.base, contents.distance, step + 1"
    " FROM contents JOIN chain ON contents.hash = chain.base) "
)
_FRAMES = Statement(
    f"{_ANCESTORS} SELECT chain.base, chain.distance, data FROM chain"
    " JOIN contents ON contents.hash = chain.hash ORDER BY step DESC"
)
_CHAIN = Statement(f"{_ANCESTORS} SELECT hash, distance FROM chain ORDER BY step")
_DISTANCES = Statement("SELECT hash, distance FROM contents WHERE hash IN (:hash, :other)")
_INSERT = Statement(
    "INSERT INTO contents (hash, data, base, distance) VALUES (:hash, :data, :base, :distance)"
    " ON CONFLICT DO NOTHING"
)
_REWRITE = Statement(
    "UPDATE contents SET data = :data, base = :base, distance = :distance WHERE hash = :hash"
)
_DEPENDENTS = Statement("SELECT hash, distance FROM contents WHERE base = :hash")
_DELETE = Statement("DELETE FROM contents WHERE hash = :hash")
_UNCOMPRESSED = Statement("SELECT hash FROM contents WHERE distance IS NULL")
_VERSIONS = Statement(
    "SELECT hash, base FROM journal WHERE hash IS NOT NULL ORDER BY store, path, version"
)


def add(
    connection: Connection,
    data: bytes,
    digest: str,
    previous: str | None = None,
    previous_data: bytes | None = None,
) -> int:
    """Store `data`, whose hash is `digest`. Returns the bytes that took: 0 if it was there.

    `previous` is the hash of the version that it replaces; `previous_data` saves reading that.
    """
    known = {row[0]: row[1] for row in _DISTANCES(connection, hash=digest, other=previous)}
    if digest in known:
        return 0
    frame, base, distance = _encode(connection, data, previous, known.get(previous), previous_data)
    _INSERT(connection, hash=digest, data=frame, base=base, distance=distance)
    return len(frame)


def keep(connection: Connection, data: bytes, previous: str | None = None) -> str:
    """Store `data` as `add` does, and return its hash."""
    digest = sha256(data).hexdigest()
    add(connection, data, digest, previous)
    return digest


def read(connection: Connection, digest: str) -> bytes | None:
    """The content with this hash, or None if it is not kept. Raises `OSError` if it is damaged."""
    data = None
    try:
        for base, distance, frame in _FRAMES(connection, hash=digest):
            prefix = _as_prefix(data or b"") if base else None
            data = frame if distance is None else zstd.decompress(frame, zstd_dict=prefix)
        if data is None or sha256(data).hexdigest() == digest:
            return data
    except (zstd.ZstdError, ValueError):
        pass
    raise failure(errno.EIO, f"the stored content {digest[:12]} is damaged")


def is_kept(connection: Connection, digest: str) -> bool:
    return _DISTANCES.first(connection, hash=digest, other=None) is not None


def remove(connection: Connection, digests: Collection[str]) -> None:
    """Delete contents. Those that stay, and are deltas against these, get other bases first."""
    doomed = set(digests)
    dependents = [row for digest in doomed for row in _DEPENDENTS(connection, hash=digest)]
    for digest, distance in dependents:
        if digest in doomed:
            continue
        ancestors = [each for each, _ in _CHAIN(connection, hash=digest)][1:]
        base = next((each for each in ancestors if each not in doomed), None)
        base_data = read(connection, base) if base else None
        frame = _compress(read(connection, digest) or b"", base_data)
        _REWRITE(connection, hash=digest, data=frame, base=base, distance=distance)
    _DELETE.each(connection, [{"hash": digest} for digest in doomed])


def compress_all(connection: Connection) -> None:
    """Compress the contents that a migration or a restore left as they are, file by file."""
    waiting = {digest for (digest,) in _UNCOMPRESSED(connection)}
    versions = [*_VERSIONS(connection), *((digest, None) for digest in waiting)] if waiting else []
    last: str | None = None
    last_data: bytes | None = None
    for digest, previous in versions:
        if digest not in waiting:
            continue
        waiting.remove(digest)
        [(_, _, data)] = _FRAMES(connection, hash=digest)
        row = _DISTANCES.first(connection, hash=previous, other=None)
        at_hand = last_data if previous == last else None
        frame, base, distance = _encode(
            connection, data, previous, row[1] if row else None, at_hand
        )
        _REWRITE(connection, hash=digest, data=frame, base=base, distance=distance)
        last, last_data = digest, data


def _encode(
    connection: Connection,
    data: bytes,
    previous: str | None,
    previous_distance: int | None,
    previous_data: bytes | None,
) -> tuple[bytes, str | None, int]:
    """The frame, base and distance for the version after `previous`."""
    distance = 0 if previous_distance is None else (previous_distance + 1) % _WHOLE_EVERY
    base, base_data = (previous, previous_data) if distance else (None, None)
    if base and distance % _RADIX == 0:
        stride = _RADIX**2 if distance % _RADIX**2 == 0 else _RADIX
        chain = _CHAIN(connection, hash=base)
        far_enough = (digest for digest, at in chain if at <= distance - stride)
        base, base_data = next(far_enough, chain[-1][0]), None
    if base and base_data is None:
        base_data = read(connection, base)
    if base_data is None or not _SMALLEST_BASE <= len(base_data) <= _LARGEST_BASE:
        return _compress(data, None), None, 0
    return _compress(data, base_data), base, distance


def _compress(data: bytes, base: bytes | None) -> bytes:
    if base is None:
        return zstd.compress(data)
    parameter = zstd.CompressionParameter
    is_long = len(base) > _LONG_DISTANCE
    options: dict[int, int] = {
        # Above level 1, the search for long matches misses some in a large base.
        parameter.compression_level: 1 if is_long else 3,
        parameter.window_log: min(27, max(10, (len(base) + len(data)).bit_length())),
        parameter.enable_long_distance_matching: is_long,
    }
    return zstd.compress(data, options=options, zstd_dict=_as_prefix(base))


def _as_prefix(base: bytes) -> tuple[zstd.ZstdDict, int]:
    return zstd.ZstdDict(base, is_raw=True).as_prefix
