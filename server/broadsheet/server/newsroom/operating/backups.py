"""Taking a backup, and restoring one."""

from pathlib import Path

from broadsheet.model.errors import FailedPrecondition
from broadsheet.model.privacy import Backup
from broadsheet.model.records import now
from broadsheet.server.newsroom.settings import settings_of
from broadsheet.server.progress import Progress, quiet
from broadsheet.storage import Database, backups, site
from broadsheet.storage.copying import Watcher


def back_up(
    database: Database, file: Path | None = None, progress: Progress = quiet, *, replace: bool = False
) -> Backup:
    """With no file, one named for the time in the site's backup folder."""
    time = now()
    if file is None:
        with database.read() as transaction:
            folder = settings_of(site.get(transaction)).backup_folder
        if not folder:
            raise FailedPrecondition(
                "the site has no folder for backups; set one with `broadsheet configure --backup-folder`"
            )
        file = Path(folder, f"broadsheet-{time:%Y%m%d-%H%M%S-%f}.db")
    try:
        tables = backups.back_up(database, file, _watcher(progress), replace=replace)
    except OSError as error:
        raise FailedPrecondition(f"cannot write the backup {file}: {error.strerror}") from error
    return Backup(file=str(file.absolute()), time=time, size=file.stat().st_size, tables=tables)


def restore(source: str, db: str, progress: Progress = quiet, *, replace: bool = False) -> dict[str, int]:
    """Counts each table's rows. `db` is not opened, and so not created, unless `source` is sound."""
    with backups.opened(source) as backup, Database(db) as database:
        return backups.restore(backup, database, _watcher(progress), replace=replace)


def _watcher(progress: Progress) -> Watcher:
    return lambda table, rows: progress(f"copying {table}", rows, None)
