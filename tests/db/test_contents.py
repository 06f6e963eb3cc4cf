import random
from hashlib import sha256

import pytest
from sqlalchemy import func, insert, select, update

from openlore.base.config.settings import Settings
from openlore.db import contents, schema
from openlore.db.database import Database


@pytest.fixture
def settings(tmp_path, new_database):
    return Settings(data_dir=tmp_path, database=new_database())


def growing(count):
    chance, text, versions = random.Random(1), b"", {}
    for _ in range(count):
        text += chance.randbytes(99).hex().encode()
        versions[sha256(text).hexdigest()] = text
    return versions


def stored_size(connection):
    return connection.scalar(select(func.sum(func.length(schema.contents.c.data))))


def longest_chain(connection):
    bases = dict(connection.execute(select(schema.contents.c["hash", "base"])).all())

    def length(digest):
        return 1 + length(bases[digest]) if digest else 0

    return max(map(length, bases))


def test_chains_are_small_and_short_and_survive_any_removal(settings):
    versions, previous = growing(300), None
    with Database.open(settings).transaction(write=True) as connection:
        for text in versions.values():
            previous = contents.keep(connection, text, previous)
        assert stored_size(connection) < 3 * len(versions[previous])
        assert longest_chain(connection) <= 32
        removed = {*random.Random(2).sample(sorted(versions), 150), next(iter(versions))}
        contents.remove(connection, removed)
        for digest, text in versions.items():
            assert contents.read(connection, digest) == (None if digest in removed else text)


def test_a_small_edit_of_a_large_file_costs_little(settings):
    old = random.Random(3).randbytes(2 << 20)
    new = old[:1000] + b"early" + old[1000:-1000] + b"late" + old[-990:]
    with Database.open(settings).transaction(write=True) as connection:
        digest = sha256(new).hexdigest()
        assert contents.add(connection, new, digest, contents.keep(connection, old)) < 600
        assert contents.read(connection, digest) == new


def test_damage_is_an_error_and_never_wrong_content(settings):
    with Database.open(settings).transaction(write=True) as connection:
        digest = contents.keep(connection, b"some text")
        connection.execute(update(schema.contents).values(data=b"other", distance=None))
        with pytest.raises(OSError, match="damaged"):
            contents.read(connection, digest)


def test_released_history_is_migrated_whole(settings):
    versions, base = growing(120), "absent"
    with Database.open(settings, "003").transaction(write=True) as connection:
        texts = dict.fromkeys(("identity", "agent", "note", "batch"), "")
        for number, (digest, text) in enumerate(versions.items(), 1):
            connection.execute(insert(schema.contents), {"hash": digest, "data": text})
            entry = {"store": "docs", "path": "log.md", "action": "append", "time": number}
            entry |= {"version": number, "base": base, "hash": digest, "size": len(text)}
            connection.execute(insert(schema.journal), entry | texts)
            base = digest
    with Database.open(settings).transaction() as connection:
        assert {digest: contents.read(connection, digest) for digest in versions} == versions
        assert stored_size(connection) < 3 * len(versions[base])
    if not settings.database:
        assert (settings.data_dir / "openlore.db").stat().st_size < sum(
            map(len, versions.values())
        ) / 2
