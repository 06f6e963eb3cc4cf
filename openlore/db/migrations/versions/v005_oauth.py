"""OAuth clients, grants and tokens; inbox tokens; removed accounts; the maker of a token."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "005"
down_revision = "004"


def _columns(kind: Any, names: str, **options: Any) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, **options) for name in names.split()]


def upgrade() -> None:
    op.add_column("token_limits", sa.Column("maker_id", sa.Text))
    op.create_table(
        "removed_accounts",
        *_columns(sa.Text, "id", primary_key=True),
        sa.Column("tenant_id", sa.Text, sa.ForeignKey("tenants.id"), nullable=False),
        *_columns(sa.Text, "kind", nullable=False),
        *_columns(sa.Double, "created", nullable=False),
    )
    op.create_table(
        "oauth_clients",
        *_columns(sa.Text, "id", primary_key=True),
        *_columns(sa.Text, "name", nullable=False),
        *_columns(sa.JSON, "redirect_uris", nullable=False),
        *_columns(sa.Text, "secret_hash"),
        *_columns(sa.Double, "created", nullable=False),
    )
    op.create_table(
        "oauth_grants",
        *_columns(sa.Text, "id", primary_key=True),
        *_columns(sa.Text, "principal_id principal_name client_id client_name", nullable=False),
        *_columns(sa.Text, "redirect_uri"),
        *_columns(sa.Text, "resource scope", nullable=False),
        sa.Column("project_id", sa.Text, sa.ForeignKey("projects.id")),
        *_columns(sa.Boolean, "with_capabilities", nullable=False),
        *_columns(sa.Double, "created expires", nullable=False),
        *_columns(sa.Double, "last_used revoked"),
    )
    op.create_index("oauth_grants_principal", "oauth_grants", ["principal_id"])
    to_grant = sa.ForeignKey("oauth_grants.id", ondelete="CASCADE")
    op.create_table(
        "oauth_tokens",
        *_columns(sa.Text, "hash", primary_key=True),
        sa.Column("grant_id", sa.Text, to_grant, nullable=False),
        *_columns(sa.Text, "kind scope", nullable=False),
        *_columns(sa.Text, "code_challenge"),
        *_columns(sa.Double, "expires", nullable=False),
        *_columns(sa.Double, "used"),
    )
    op.create_index("oauth_tokens_grant", "oauth_tokens", ["grant_id"])
    op.create_table(
        "inbox_tokens",
        *_columns(sa.Text, "id", primary_key=True),
        *_columns(sa.Text, "hash principal_id principal_name label", nullable=False),
        *_columns(sa.Text, "docset grant_id"),
        *_columns(sa.Double, "created", nullable=False),
        *_columns(sa.Double, "expires revoked"),
    )
