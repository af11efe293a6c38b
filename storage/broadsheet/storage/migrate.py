"""Brings a database to the present format. Alembic is large, so it is loaded only when there is work."""

from sqlalchemy import Connection, column, func, inspect, select, table

from broadsheet.model.errors import FailedPrecondition
from broadsheet.storage.schema import metadata

#: The migrations' revisions, oldest first. A test compares the two.
FORMATS = ("1", "2")
SCRIPTS, VERSION_TABLE = "broadsheet.storage:migrations", "broadsheet_format"
_FORMAT = table(VERSION_TABLE, column("version_num")).select()
_POSTGRES_LOCK = int.from_bytes(b"broadsht")


def format_of(connection: Connection) -> str | None:
    """None for a database that holds no site yet. Refuses one that is newer, or another program's."""
    tables = set(inspect(connection).get_table_names())
    found: str | None = connection.scalar(_FORMAT) if VERSION_TABLE in tables else None
    if found is None:
        if taken := sorted(tables & set(metadata.tables)):
            raise FailedPrecondition(
                f"the database is not broadsheet's, and already has tables named {', '.join(taken)}"
            )
    elif found not in FORMATS:
        raise FailedPrecondition(
            f"the database has format {found}, from a newer broadsheet; upgrade this installation"
        )
    return found


def upgrade(connection: Connection, to: str = FORMATS[-1]) -> None:
    """Migrates in the caller's write transaction. Of two processes, the second finds nothing left to do."""
    from alembic import command
    from alembic.config import Config

    if connection.dialect.name == "postgresql":
        connection.execute(select(func.pg_advisory_xact_lock(_POSTGRES_LOCK)))
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", SCRIPTS)
    command.upgrade(config, to)
