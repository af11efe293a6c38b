"""Alembic's entry point. `migrate.upgrade` hands it an open transaction."""

from alembic import context

from broadsheet.storage.migrate import VERSION_TABLE

context.configure(connection=context.config.attributes["connection"], version_table=VERSION_TABLE)
context.run_migrations()
