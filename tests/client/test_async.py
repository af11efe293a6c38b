import asyncio
import inspect

import pytest

from broadsheet.client import Article, AsyncClient, Client, Event, NotFound, Unavailable
from tests.postgres import free_port


def test_it_has_every_call_with_the_same_arguments():
    calls = [name for name in dir(Client) if not name.startswith("_") and name != "record_stream"]
    for name in ["__init__", *calls]:
        blocking, awaited = (
            inspect.signature(getattr(kind, name)).parameters for kind in (Client, AsyncClient)
        )
        assert blocking == awaited, name
    assert len(calls) > 30


def test_it_gives_what_the_blocking_client_gives(news):
    async def visit():
        async with AsyncClient(news.address) as client:
            assert await client.put_articles(Article(f"a{n}", vector=[1, n]) for n in range(1200)) == 1200
            counts = await asyncio.gather(*(client.record([Event(f"r{n}", f"a{n}")]) for n in range(8)))
            assert counts == [1] * 8
            assert len([article async for article in client.list_articles()]) == 1200
            assert await client.similar("a3", k=4) == news.similar("a3", k=4)
            assert await client.feed("r1") == news.feed("r1")
            assert await client.editions() == []
            with pytest.raises(NotFound):
                await client.get_article("unknown")

    asyncio.run(visit())


def test_an_absent_server_is_an_error_of_ours():
    async def visit():
        async with AsyncClient(f"127.0.0.1:{free_port()}") as client:
            await client.status()

    with pytest.raises(Unavailable):
        asyncio.run(visit())
