import pytest


@pytest.fixture
def empty(tmp_path):
    """The path of a SQLite file that does not exist yet."""
    return str(tmp_path / "site.db")
