"""Tables for opting out and for retention."""

from alembic import op
from sqlalchemy import BigInteger, Column

from broadsheet.storage.columns import Id

revision = "4"
down_revision = "3"


def upgrade() -> None:
    op.create_table("opt_outs", Column("fingerprint", Id, primary_key=True))
    op.create_table(
        "milestones",
        Column("version", BigInteger, primary_key=True, autoincrement=False),
        Column("time", BigInteger, nullable=False),
    )
