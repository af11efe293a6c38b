import pytest

from broadsheet.storage import Database
from tests.desk import paper
from tests.running import Clock, served


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def blank(tmp_path, clock):
    """A client of an empty site on SQLite, whose clock stands still."""
    with Database(str(tmp_path / "site.db")) as database, served(database, clock) as client:
        yield client


@pytest.fixture
def site(blank, clock):
    """The same with three clusters, whose ids are in `site.of` by section."""
    blank.of = paper.fill(blank, clock)
    return blank
