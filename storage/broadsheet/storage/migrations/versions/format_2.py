"""Format 2. Each change is one function, and none rewrites the events, which may be many millions."""

from alembic import op
from sqlalchemy import Boolean, Column, false

revision = "2"
down_revision = "1"


def upgrade() -> None:
    _add_withdrawn()


def _add_withdrawn() -> None:
    op.add_column("articles", Column("withdrawn", Boolean, nullable=False, server_default=false()))
