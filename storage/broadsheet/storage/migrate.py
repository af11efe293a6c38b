"""Brings a database to the present format with Alembic."""

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import Connection, func, inspect, select

from broadsheet.model.errors import FailedPrecondition
from broadsheet.storage.schema import metadata

VERSION_TABLE = "broadsheet_format"
_POSTGRES_LOCK = int.from_bytes(b"broadsht")


def _config() -> Config:
    config = Config()
    config.set_main_option("script_location", "broadsheet.storage:migrations")
    return config


def is_current(connection: Connection) -> bool:
    """Whether the database needs no migration. Refuses one that is newer, or another program's."""
    scripts = ScriptDirectory.from_config(_config())
    found = MigrationContext.configure(
        connection, opts={"version_table": VERSION_TABLE}
    ).get_current_revision()
    if found is None:
        if taken := sorted(set(inspect(connection).get_table_names()) & set(metadata.tables)):
            raise FailedPrecondition(
                f"the database is not broadsheet's, and already has tables named {', '.join(taken)}"
            )
    elif found not in {script.revision for script in scripts.walk_revisions()}:
        raise FailedPrecondition(
            f"the database has format {found}, from a newer broadsheet; upgrade this installation"
        )
    return found == scripts.get_current_head()


def upgrade(connection: Connection) -> None:
    """Migrates in the caller's write transaction. Of two processes, the second finds nothing left to do."""
    if connection.dialect.name == "postgresql":
        connection.execute(select(func.pg_advisory_xact_lock(_POSTGRES_LOCK)))
    config = _config()
    config.attributes["connection"] = connection
    command.upgrade(config, "head")
