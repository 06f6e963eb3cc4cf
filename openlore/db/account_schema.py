"""The tables of accounts and credentials. A change needs a migration; a test compares the two."""

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Double,
    ForeignKey,
    Index,
    LargeBinary,
    MetaData,
    Table,
    Text,
)

metadata = MetaData()

tokens = Table(
    "tokens",
    metadata,
    Column("id", Text, primary_key=True),
    Column("hash", Text, nullable=False, unique=True),
    Column("principal_id", Text, nullable=False),
    Column("principal_name", Text, nullable=False),
    Column("label", Text, nullable=False),
    Column("created", Double, nullable=False),
    Column("expires", Double),
    Column("last_used", Double),
    Column("revoked", Double),
)

tenants = Table(
    "tenants",
    metadata,
    Column("id", Text, primary_key=True),
    Column("slug", Text, nullable=False, unique=True),
    Column("created", Double, nullable=False),
)

accounts = Table(
    "accounts",
    metadata,
    Column("id", Text, primary_key=True),
    Column("tenant_id", Text, ForeignKey("tenants.id"), nullable=False),
    Column("kind", Text, nullable=False),
    Column("login", Text, nullable=False),
    Column("display_name", Text, nullable=False),
    Column("role", Text, nullable=False),
    Column("capabilities", JSON, nullable=False),
    Column("created", Double, nullable=False),
    Index("accounts_login", "tenant_id", "login", unique=True),
)

projects = Table(
    "projects",
    metadata,
    Column("id", Text, primary_key=True),
    Column("tenant_id", Text, ForeignKey("tenants.id"), nullable=False),
    Column("slug", Text, nullable=False),
    Column("display_name", Text, nullable=False),
    Column("description", Text, nullable=False),
    Column("created", Double, nullable=False),
    Column("archived", Double),
    Index("projects_slug", "tenant_id", "slug", unique=True),
)

memberships = Table(
    "memberships",
    metadata,
    Column("account_id", Text, ForeignKey("accounts.id", ondelete="CASCADE"), primary_key=True),
    Column("project_id", Text, ForeignKey("projects.id"), primary_key=True),
    Column("role", Text, nullable=False),
)

ssh_keys = Table(
    "ssh_keys",
    metadata,
    Column("fingerprint", Text, primary_key=True),
    Column("account_id", Text, ForeignKey("accounts.id", ondelete="CASCADE"), nullable=False),
    Column("public_key", Text, nullable=False),
    Column("label", Text, nullable=False),
    Column("created", Double, nullable=False),
)

web_identities = Table(
    "web_identities",
    metadata,
    Column("provider", Text, primary_key=True),
    Column("issuer", Text, primary_key=True),
    Column("subject", Text, primary_key=True),
    Column("account_id", Text, ForeignKey("accounts.id", ondelete="CASCADE"), nullable=False),
    Column("email", Text, nullable=False),
    Column("created", Double, nullable=False),
)

token_limits = Table(
    "token_limits",
    metadata,
    Column("token_id", Text, ForeignKey("tokens.id"), primary_key=True),
    Column("project_id", Text, ForeignKey("projects.id"), nullable=False),
    Column("scopes", JSON, nullable=False),
    # The account that made it. Null for the operator, and for tokens from before format 005.
    Column("maker_id", Text),
)

ssh_sessions = Table(
    "ssh_sessions",
    metadata,
    Column("username", Text, primary_key=True),
    Column("principal_id", Text, nullable=False),
    Column("principal_name", Text, nullable=False),
    Column("fingerprint", Text, nullable=False),
    Column("scopes", JSON, nullable=False),
    Column("agent", Text, nullable=False),
    Column("logout_hash", Text, nullable=False),
    Column("created", Double, nullable=False),
    Column("expires", Double, nullable=False),
    Column("project_id", Text, ForeignKey("projects.id")),
    Column("token_id", Text, ForeignKey("tokens.id")),
    Column("revoked", Double),
)

login_requests = Table(
    "login_requests",
    metadata,
    Column("id", Text, primary_key=True),
    Column("status", Text, nullable=False),
    Column("fingerprint", Text, nullable=False),
    Column("callback_url", Text, nullable=False),
    Column("state", Text, nullable=False),
    Column("scopes", JSON, nullable=False),
    Column("lifetime", Double, nullable=False),
    Column("agent", Text, nullable=False),
    Column("address", Text, nullable=False),
    Column("created", Double, nullable=False),
    Column("expires", Double, nullable=False),
    Column("project", Text),
    Column("code_hash", Text),
    Column("principal_id", Text),
    Column("principal_name", Text),
)

shared_values = Table(
    "shared_values",
    metadata,
    Column("name", Text, primary_key=True),
    Column("value", Text, nullable=False),
)

tickets = Table(
    "tickets",
    metadata,
    Column("hash", Text, primary_key=True),
    Column("kind", Text, nullable=False),
    Column("details", JSON, nullable=False),
    Column("expires", Double, nullable=False),
    Column("used", Double),
)

passkeys = Table(
    "passkeys",
    metadata,
    Column("id", Text, primary_key=True),
    Column("principal_id", Text, nullable=False),
    Column("principal_name", Text, nullable=False),
    Column("label", Text, nullable=False),
    Column("public_key", LargeBinary, nullable=False),
    Column("sign_count", BigInteger, nullable=False),
    Column("created", Double, nullable=False),
    Column("last_used", Double),
    Column("revoked", Double),
)

browser_sessions = Table(
    "browser_sessions",
    metadata,
    Column("id", Text, primary_key=True),
    Column("hash", Text, nullable=False, unique=True),
    Column("principal_id", Text, nullable=False),
    Column("principal_name", Text, nullable=False),
    Column("method", Text, nullable=False),
    Column("proof", JSON, nullable=False),
    Column("address", Text, nullable=False),
    Column("browser", Text, nullable=False),
    Column("created", Double, nullable=False),
    Column("expires", Double, nullable=False),
    Column("revoked", Double),
)

removed_accounts = Table(
    "removed_accounts",
    metadata,
    Column("id", Text, primary_key=True),
    Column("tenant_id", Text, ForeignKey("tenants.id"), nullable=False),
    Column("kind", Text, nullable=False),
    Column("created", Double, nullable=False),
)

oauth_clients = Table(
    "oauth_clients",
    metadata,
    Column("id", Text, primary_key=True),
    Column("name", Text, nullable=False),
    Column("redirect_uris", JSON, nullable=False),
    Column("secret_hash", Text),
    Column("created", Double, nullable=False),
)

oauth_grants = Table(
    "oauth_grants",
    metadata,
    Column("id", Text, primary_key=True),
    Column("principal_id", Text, nullable=False),
    Column("principal_name", Text, nullable=False),
    Column("client_id", Text, nullable=False),
    Column("client_name", Text, nullable=False),
    Column("redirect_uri", Text),
    Column("resource", Text, nullable=False),
    Column("scope", Text, nullable=False),
    Column("project_id", Text, ForeignKey("projects.id")),
    Column("with_capabilities", Boolean, nullable=False),
    Column("created", Double, nullable=False),
    Column("expires", Double, nullable=False),
    Column("last_used", Double),
    Column("revoked", Double),
    Index("oauth_grants_principal", "principal_id"),
)

oauth_tokens = Table(
    "oauth_tokens",
    metadata,
    Column("hash", Text, primary_key=True),
    Column("grant_id", Text, ForeignKey("oauth_grants.id", ondelete="CASCADE"), nullable=False),
    Column("kind", Text, nullable=False),
    Column("scope", Text, nullable=False),
    Column("code_challenge", Text),
    Column("expires", Double, nullable=False),
    Column("used", Double),
    Index("oauth_tokens_grant", "grant_id"),
)

inbox_tokens = Table(
    "inbox_tokens",
    metadata,
    Column("id", Text, primary_key=True),
    Column("hash", Text, nullable=False),
    Column("principal_id", Text, nullable=False),
    Column("principal_name", Text, nullable=False),
    Column("label", Text, nullable=False),
    Column("docset", Text),
    Column("grant_id", Text),
    Column("created", Double, nullable=False),
    Column("expires", Double),
    Column("revoked", Double),
)
