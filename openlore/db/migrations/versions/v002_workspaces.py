"""Tenants, accounts, projects, and the credentials that reach them."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "002"
down_revision = "001"


def _columns(kind: Any, names: str, **how: Any) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, **{"nullable": False, **how}) for name in names.split()]


def _reference(table: str, ondelete: str | None = None, **how: Any) -> sa.Column[Any]:
    target = sa.ForeignKey(f"{table}s.id", ondelete=ondelete)
    return sa.Column(f"{table}_id", sa.Text, target, **{"nullable": False, **how})


def upgrade() -> None:
    op.create_table(
        "tenants",
        *_columns(sa.Text, "id", primary_key=True),
        *_columns(sa.Text, "slug", unique=True),
        *_columns(sa.Double, "created"),
    )
    op.create_table(
        "accounts",
        *_columns(sa.Text, "id", primary_key=True),
        _reference("tenant"),
        *_columns(sa.Text, "kind login display_name role"),
        *_columns(sa.JSON, "capabilities"),
        *_columns(sa.Double, "created"),
    )
    op.create_index("accounts_login", "accounts", ["tenant_id", "login"], unique=True)
    op.create_table(
        "projects",
        *_columns(sa.Text, "id", primary_key=True),
        _reference("tenant"),
        *_columns(sa.Text, "slug display_name description"),
        *_columns(sa.Double, "created"),
        *_columns(sa.Double, "archived", nullable=True),
    )
    op.create_index("projects_slug", "projects", ["tenant_id", "slug"], unique=True)
    op.create_table(
        "memberships",
        _reference("account", "CASCADE", primary_key=True),
        _reference("project", primary_key=True),
        *_columns(sa.Text, "role"),
    )
    op.create_table(
        "ssh_keys",
        *_columns(sa.Text, "fingerprint", primary_key=True),
        _reference("account", "CASCADE"),
        *_columns(sa.Text, "public_key label"),
        *_columns(sa.Double, "created"),
    )
    op.create_table(
        "web_identities",
        *_columns(sa.Text, "provider issuer subject", primary_key=True),
        _reference("account", "CASCADE"),
        *_columns(sa.Text, "email"),
        *_columns(sa.Double, "created"),
    )
    op.create_table(
        "token_limits",
        _reference("token", primary_key=True),
        _reference("project"),
        *_columns(sa.JSON, "scopes"),
    )
    op.create_table(
        "ssh_sessions",
        *_columns(sa.Text, "username", primary_key=True),
        *_columns(sa.Text, "principal_id principal_name fingerprint agent logout_hash"),
        *_columns(sa.JSON, "scopes"),
        *_columns(sa.Double, "created expires"),
        _reference("project", nullable=True),
        _reference("token", nullable=True),
        *_columns(sa.Double, "revoked", nullable=True),
    )
    op.create_table(
        "login_requests",
        *_columns(sa.Text, "id", primary_key=True),
        *_columns(sa.Text, "status fingerprint callback_url state agent address"),
        *_columns(sa.JSON, "scopes"),
        *_columns(sa.Double, "lifetime created expires"),
        *_columns(sa.Text, "project code_hash principal_id principal_name", nullable=True),
    )
