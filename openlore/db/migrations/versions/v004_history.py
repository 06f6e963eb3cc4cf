"""Compressed history, moves, change ids, a base for each session, quotas and a shared audit log."""

import time

import sqlalchemy as sa
from alembic import op

from openlore.db import contents

revision = "004"
down_revision = "003"

_SERIAL = sa.BigInteger().with_variant(sa.Integer, "sqlite")


def upgrade() -> None:
    is_sqlite = op.get_bind().dialect.name == "sqlite"
    _extend_journal(is_sqlite)
    _replace_seen()
    op.create_table(
        "storage_usage",
        sa.Column("owner", sa.Text, primary_key=True),
        sa.Column("bytes", sa.BigInteger, nullable=False),
        sa.Column("is_exact", sa.Boolean, nullable=False),
    )
    op.create_table(
        "audit_events",
        sa.Column("id", _SERIAL, primary_key=True),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("time", "line")),
    )
    op.create_index("audit_events_time", "audit_events", ["time", "id"])
    op.add_column("requests", sa.Column("steps", sa.JSON, nullable=False, server_default="[]"))
    op.add_column("jobs", sa.Column("heartbeat", sa.Double))
    op.add_column("contents", sa.Column("base", sa.Text))
    op.add_column("contents", sa.Column("distance", sa.Integer))
    op.create_index("contents_base", "contents", ["base"])
    if is_sqlite:
        # Zeroing the freed pages would write the whole history once more, to the log.
        op.execute("PRAGMA secure_delete = OFF")
    contents.compress_all(op.get_bind())
    if is_sqlite:
        op.execute("PRAGMA secure_delete = ON")


def _extend_journal(is_sqlite: bool) -> None:
    for name in ("change", "account"):
        op.add_column("journal", sa.Column(name, sa.Text, nullable=False, server_default=""))
    for name, kind in (("cost", sa.BigInteger()), ("docset_depth", sa.Integer())):
        op.add_column("journal", sa.Column(name, kind, nullable=False, server_default="0"))
    for name in ("peer_store", "peer_path"):
        op.add_column("journal", sa.Column(name, sa.Text))
    op.add_column("journal", sa.Column("xid", sa.BigInteger))
    op.execute("UPDATE journal SET change = substr(batch, 1, 12)")
    if not is_sqlite:
        op.alter_column("journal", "xid", server_default=sa.text("txid_current()"))
        op.alter_column("journal", "path", type_=sa.Text(collation="C"))
    op.create_index("journal_change", "journal", ["change"])
    op.create_index("journal_hash", "journal", ["hash"])
    op.create_index("journal_xid", "journal", ["xid"], sqlite_where=sa.text("xid IS NOT NULL"))


def _replace_seen() -> None:
    names = ("agent", "store", "path", "session", "kind", "hash")
    op.create_table(
        "seen_versions",
        sa.Column("id", _SERIAL, primary_key=True),
        *(sa.Column(name, sa.Text, nullable=False) for name in names),
        sa.Column("time", sa.Double, nullable=False),
    )
    op.create_index("seen_file", "seen_versions", ["agent", "store", "path", "id"])
    op.execute(
        f"INSERT INTO seen_versions ({', '.join(names)}, time)"
        f" SELECT agent, store, path, '', 'read', hash, {time.time()} FROM seen"
    )
    op.drop_table("seen")
