"""The site's settings, which every process reads from the database."""

from dataclasses import asdict
from pathlib import Path

from broadsheet.model import Settings
from broadsheet.model.errors import InvalidArgument
from broadsheet.server.desk import USUAL_VARIETY
from broadsheet.server.newsroom import checks, limits
from broadsheet.storage import Database, site
from broadsheet.storage.site import Site

DEFAULTS = Settings(
    budget=64,
    variety=USUAL_VARIETY,
    max_age_hours=0,
    keep_expired_hours=0,
    keep_events_days=0,
    keep_runs_days=0,
    backup_folder="",
)
_A_CENTURY = 100 * 366
_RANGES = {
    "budget": (1, limits.CLUSTERS),
    "variety": (0, 1),
    "max_age_hours": (0, _A_CENTURY * 24),
    "keep_expired_hours": (0, _A_CENTURY * 24),
    "keep_events_days": (0, _A_CENTURY),
    "keep_runs_days": (0, _A_CENTURY),
}


def settings_of(state: Site) -> Settings:
    """Every field is set."""
    return Settings(**{name: state.settings.get(name, usual) for name, usual in asdict(DEFAULTS).items()})


def update(database: Database, change: Settings, *, local: bool = False) -> Settings:
    """Stores the fields that are not None, and gives all of them.

    Only a `local` caller, who has the database itself, may say where the server writes files.
    """
    given = {name: value for name, value in asdict(change).items() if value is not None}
    for name in given.keys() & _RANGES:
        checks.between(name, given[name], *_RANGES[name])
    if not local:
        given.pop("backup_folder", None)
    elif change.backup_folder:
        given["backup_folder"] = folder = str(Path(change.backup_folder).expanduser().absolute())
        if not Path(folder).is_dir():
            raise InvalidArgument(f"backup_folder: there is no folder {folder}")
    if not given:
        with database.read() as transaction:
            return settings_of(site.get(transaction))
    with database.write(content=True) as write:
        site.note(write, **given)
        return settings_of(site.get(write))
