import pytest

from broadsheet.storage import Database
from tests.running import Clock, served


@pytest.fixture
def sqlite(tmp_path):
    """For behaviour that does not depend on the database."""
    with Database(tmp_path / "site.db") as database:
        yield database


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def site(sqlite, clock):
    """A client of a server on SQLite, whose clock stands still."""
    with served(sqlite, clock) as client:
        yield client
