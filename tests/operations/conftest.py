import pytest

from tests.service.conftest import clock, site, sqlite  # noqa: F401


@pytest.fixture
def empty(tmp_path):
    """The path of a SQLite file that does not exist yet."""
    return str(tmp_path / "site.db")
