"""The tables as they are today. A change here needs a migration; a test compares the two."""

from sqlalchemy import (
    JSON,
    BigInteger,
    Column,
    Double,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
)

# SQLite numbers rows by itself only for a plain INTEGER key.
Serial = BigInteger().with_variant(Integer, "sqlite")

metadata = MetaData()

contents = Table(
    "contents",
    metadata,
    Column("hash", Text, primary_key=True),
    Column("data", LargeBinary, nullable=False),
)

journal = Table(
    "journal",
    metadata,
    Column("id", Serial, primary_key=True),
    Column("time", Double, nullable=False),
    Column("store", Text, nullable=False),
    Column("path", Text, nullable=False),
    # Counted for each file, so that it says nothing of changes to other files.
    Column("version", Integer, nullable=False),
    Column("action", Text, nullable=False),
    Column("base", Text, nullable=False),
    Column("hash", Text),
    Column("size", BigInteger, nullable=False),
    Column("identity", Text, nullable=False),
    Column("agent", Text, nullable=False),
    Column("note", Text, nullable=False),
    Column("batch", Text, nullable=False),
    Index("journal_file", "store", "path", "version", unique=True),
    sqlite_autoincrement=True,
)

seen = Table(
    "seen",
    metadata,
    Column("agent", Text, primary_key=True),
    Column("store", Text, primary_key=True),
    Column("path", Text, primary_key=True),
    Column("hash", Text, nullable=False),
)

requests = Table(
    "requests",
    metadata,
    Column("id", Text, primary_key=True),
    Column("status", Text, nullable=False),
    Column("store", Text, nullable=False),
    Column("path", Text, nullable=False),
    Column("target", Text, nullable=False),
    Column("action", Text, nullable=False),
    Column("proposer_id", Text, nullable=False),
    Column("proposer", JSON, nullable=False),
    Column("requires", JSON, nullable=False),
    Column("base", Text, nullable=False),
    Column("proposed", Text),
    Column("manifest", JSON, nullable=False),
    Column("created", Double, nullable=False),
    Column("updated", Double, nullable=False),
    Column("decided_by", Text),
    Column("error", Text),
)

jobs = Table(
    "jobs",
    metadata,
    Column("id", Text, primary_key=True),
    Column("state", Text, nullable=False),
    Column("node", Text, nullable=False),
    Column("owner_id", Text, nullable=False),
    Column("identity", Text, nullable=False),
    Column("target", Text, nullable=False),
    Column("command", Text, nullable=False),
    Column("started", Double, nullable=False),
    Column("ended", Double),
    Column("detail", Text),
)
