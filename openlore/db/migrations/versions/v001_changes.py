"""The journal, compare-and-swap, approvals, jobs and tokens."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "001"
down_revision = None


def _required(kind: Any, *names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=False) for name in names]


def _optional(kind: Any, *names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind) for name in names]


def _key(*names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, sa.Text, primary_key=True) for name in names]


def upgrade() -> None:
    op.create_table("contents", *_key("hash"), *_required(sa.LargeBinary, "data"))
    op.create_table(
        "journal",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True),
        *_required(sa.Double, "time"),
        *_required(sa.Integer, "version"),
        *_required(sa.BigInteger, "size"),
        *_required(sa.Text, "store", "path", "action", "base", "identity", "agent"),
        *_required(sa.Text, "note", "batch"),
        *_optional(sa.Text, "hash"),
        sqlite_autoincrement=True,
    )
    op.create_index("journal_file", "journal", ["store", "path", "version"], unique=True)
    op.create_table("seen", *_key("agent", "store", "path"), *_required(sa.Text, "hash"))
    op.create_table(
        "requests",
        *_key("id"),
        *_required(sa.Text, "status", "store", "path", "target", "action", "proposer_id", "base"),
        *_required(sa.JSON, "proposer", "requires", "manifest"),
        *_required(sa.Double, "created", "updated"),
        *_optional(sa.Text, "proposed", "decided_by", "error"),
    )
    op.create_table(
        "jobs",
        *_key("id"),
        *_required(sa.Text, "state", "node", "owner_id", "identity", "target", "command"),
        *_required(sa.Double, "started"),
        *_optional(sa.Double, "ended"),
        *_optional(sa.Text, "detail"),
    )
    op.create_table(
        "tokens",
        *_key("id"),
        sa.Column("hash", sa.Text, nullable=False, unique=True),
        *_required(sa.Text, "principal_id", "principal_name", "label"),
        *_required(sa.Double, "created"),
        *_optional(sa.Double, "expires", "last_used", "revoked"),
    )
