"""Tables for keys."""

from alembic import op
from sqlalchemy import BigInteger, Column, Double, Text

revision = "2"
down_revision = "1"

Id = Text().with_variant(Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.create_table(
        "api_keys",
        Column("digest", Id, primary_key=True),
        Column("name", Id, nullable=False),
        Column("role", Text, nullable=False),
        Column("rate", Double, nullable=False),
        Column("created", BigInteger, nullable=False),
        Column("revoked", BigInteger),
    )
