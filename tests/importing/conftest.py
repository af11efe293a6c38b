import pytest

from broadsheet.storage import Database
from tests.importing.files import Site


@pytest.fixture
def site(tmp_path):
    """On SQLite alone, for tests of reading files."""
    with Database(tmp_path / "site.db") as database:
        yield Site(database, tmp_path)


@pytest.fixture
def any_site(database, tmp_path):
    return Site(database, tmp_path)
