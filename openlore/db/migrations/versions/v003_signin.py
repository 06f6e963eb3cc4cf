"""Passkeys, browser sessions, one-time tickets, and values that nodes share."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "003"
down_revision = "002"


def _columns(kind: Any, names: str, **options: Any) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, **options) for name in names.split()]


def upgrade() -> None:
    op.create_table(
        "shared_values",
        *_columns(sa.Text, "name", primary_key=True),
        *_columns(sa.Text, "value", nullable=False),
    )
    op.create_table(
        "tickets",
        *_columns(sa.Text, "hash", primary_key=True),
        *_columns(sa.Text, "kind", nullable=False),
        *_columns(sa.JSON, "details", nullable=False),
        *_columns(sa.Double, "expires", nullable=False),
        *_columns(sa.Double, "used"),
    )
    op.create_table(
        "passkeys",
        *_columns(sa.Text, "id", primary_key=True),
        *_columns(sa.Text, "principal_id principal_name label", nullable=False),
        *_columns(sa.LargeBinary, "public_key", nullable=False),
        *_columns(sa.BigInteger, "sign_count", nullable=False),
        *_columns(sa.Double, "created", nullable=False),
        *_columns(sa.Double, "last_used revoked"),
    )
    op.create_table(
        "browser_sessions",
        *_columns(sa.Text, "id", primary_key=True),
        *_columns(sa.Text, "hash", nullable=False, unique=True),
        *_columns(sa.Text, "principal_id principal_name method address browser", nullable=False),
        *_columns(sa.JSON, "proof", nullable=False),
        *_columns(sa.Double, "created expires", nullable=False),
        *_columns(sa.Double, "revoked"),
    )
