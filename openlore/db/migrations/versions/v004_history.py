"""Compressed history, and what conflict checks and quotas need."""

revision = "004"
down_revision = "003"


def upgrade() -> None:
    pass
