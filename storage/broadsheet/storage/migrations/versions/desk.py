"""Editors' rules, and the successors of retired clusters."""

from alembic import op
from sqlalchemy import JSON, BigInteger, Column, Double, Integer, Text

revision = "3"
down_revision = "2"


def upgrade() -> None:
    op.create_table(
        "rules",
        Column("id", Text().with_variant(Text(collation="C"), "postgresql"), primary_key=True),
        Column("version", BigInteger, nullable=False),
        *(Column(name, Text, nullable=False) for name in ("action", "article", "section", "tag")),
        Column("slot", Integer),
        Column("strength", Double),
        Column("share", Double),
        Column("clusters", JSON, nullable=False),
        Column("start", BigInteger),
        Column("end", BigInteger),
        Column("note", Text, nullable=False),
        Column("author", Text, nullable=False),
        Column("created", BigInteger, nullable=False),
    )
    op.create_table(
        "successors",
        Column("cluster", BigInteger, primary_key=True, autoincrement=False),
        Column("successor", BigInteger, nullable=False),
    )
