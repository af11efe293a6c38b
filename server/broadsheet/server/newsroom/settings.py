"""The site's settings, which every process reads from the database."""

from dataclasses import asdict

from broadsheet.model import Settings
from broadsheet.server.newsroom import checks, limits
from broadsheet.storage import Database, site
from broadsheet.storage.site import Site

DEFAULTS = Settings(budget=64, max_age_hours=0, keep_expired_hours=0)
_A_CENTURY = 100 * 366 * 24


def settings_of(state: Site) -> Settings:
    """Every field is set."""
    return Settings(**{name: state.settings.get(name, usual) for name, usual in asdict(DEFAULTS).items()})


def update(database: Database, change: Settings) -> Settings:
    """Stores the fields that are not None, and gives all of them."""
    given = {name: value for name, value in asdict(change).items() if value is not None}
    for name, value in given.items():
        checks.between(name, value, *((1, limits.CLUSTERS) if name == "budget" else (0, _A_CENTURY)))
    with database.write(content=True) as write:
        site.change(write, settings=site.get(write).settings | given)
        return settings_of(site.get(write))
