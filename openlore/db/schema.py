"""The tables of changes and history. An edit here needs a migration; a test compares the two."""

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Double,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    text,
)

# SQLite numbers rows by itself only for a plain INTEGER key.
Serial = BigInteger().with_variant(Integer, "sqlite")
# In byte order, all that lies below a folder is one range of an index.
Path = Text().with_variant(Text(collation="C"), "postgresql")

metadata = MetaData()

contents = Table(
    "contents",
    metadata,
    Column("hash", Text, primary_key=True),
    Column("data", LargeBinary, nullable=False),
    # The content that `data` is a delta against, if any.
    Column("base", Text),
    # How many versions lie between this and a whole one. NULL: `data` is not compressed.
    Column("distance", Integer),
    Index("contents_base", "base"),
)

journal = Table(
    "journal",
    metadata,
    Column("id", Serial, primary_key=True),
    Column("time", Double, nullable=False),
    Column("store", Text, nullable=False),
    Column("path", Path, nullable=False),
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
    Column("change", Text, nullable=False, server_default=""),
    Column("account", Text, nullable=False, server_default=""),
    Column("cost", BigInteger, nullable=False, server_default="0"),
    Column("docset_depth", Integer, nullable=False, server_default="0"),
    Column("peer_store", Text),
    Column("peer_path", Text),
    Column("xid", BigInteger),
    Index("journal_file", "store", "path", "version", unique=True),
    Index("journal_change", "change"),
    Index("journal_hash", "hash"),
    Index("journal_xid", "xid", sqlite_where=text("xid IS NOT NULL")),
    sqlite_autoincrement=True,
)

seen = Table(
    "seen_versions",
    metadata,
    Column("id", Serial, primary_key=True),
    Column("agent", Text, nullable=False),
    Column("store", Text, nullable=False),
    Column("path", Text, nullable=False),
    Column("session", Text, nullable=False),
    Column("kind", Text, nullable=False),
    Column("hash", Text, nullable=False),
    Column("time", Double, nullable=False),
    Index("seen_file", "agent", "store", "path", "id"),
)

usage = Table(
    "storage_usage",
    metadata,
    Column("owner", Text, primary_key=True),
    Column("bytes", BigInteger, nullable=False),
    # False once history has been removed, which makes `bytes` an upper bound.
    Column("is_exact", Boolean, nullable=False),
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
    Column("steps", JSON, nullable=False, server_default="[]"),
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
    Column("heartbeat", Double),
)

audit_events = Table(
    "audit_events",
    metadata,
    Column("id", Serial, primary_key=True),
    Column("time", Text, nullable=False),
    Column("line", Text, nullable=False),
    Index("audit_events_time", "time", "id"),
)
