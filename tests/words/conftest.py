import pytest

from broadsheet.server.newsroom.newsroom import Newsroom


@pytest.fixture
def room(sqlite, clock):
    with Newsroom(sqlite, clock) as opened:
        yield opened
