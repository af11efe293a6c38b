import pytest

from harness.running import served
from tests.desk import paper


@pytest.fixture
def blank(sqlite, clock):
    """A client of an empty site on SQLite, whose clock stands still."""
    with served(sqlite, clock) as client:
        yield client


@pytest.fixture
def site(blank, clock):
    """The same with three clusters, whose ids are in `site.of` by section."""
    blank.of = paper.fill(blank, clock)
    return blank
