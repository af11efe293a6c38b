import asyncio

import pytest

from broadsheet.client import AsyncClient, InvalidArgument, Recorder
from harness.postgres import free_port


def test_a_recorder_refuses_a_client_that_it_cannot_await():
    async def attempt():
        async with AsyncClient(f"127.0.0.1:{free_port()}") as client:
            Recorder(client)

    with pytest.raises(InvalidArgument, match="pass a Client"):
        asyncio.run(attempt())


def test_the_front_page_has_no_name(news):
    with pytest.raises(InvalidArgument, match="leave it out for the front page"):
        news.edition("front")
