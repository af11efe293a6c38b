import asyncio
import inspect

import pytest

from broadsheet.client import Article, AsyncClient, Client, Event, InvalidArgument, NotFound, Unavailable
from harness.postgres import free_port


def test_it_has_every_call_with_the_same_arguments():
    calls = [name for name in dir(Client) if not name.startswith("_")]
    for name in ["__init__", *calls]:
        blocking, awaited = (
            inspect.signature(getattr(kind, name)).parameters for kind in (Client, AsyncClient)
        )
        assert [(p.name, p.kind, p.default) for p in blocking.values()] == [
            (p.name, p.kind, p.default) for p in awaited.values()
        ], name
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


def test_a_stream_takes_batches_as_they_come_and_tells_the_loop(site):
    async def visit():
        safe = asyncio.Queue()

        async def batches():
            for number in range(1, 4):
                yield [Event(f"r{number}", "a1"), Event(f"r{number}", "a2")]
                assert await safe.get() == number

        async with AsyncClient(site.address) as client:
            assert await client.record_stream(batches(), safe.put_nowait) == 6
            with pytest.raises(InvalidArgument, match="kind"):
                await client.record_stream([[Event("r4", "a1")], [Event("r4", "a1", "stare")]])
            assert (await client.status()).events == 7

    asyncio.run(visit())


@pytest.mark.parametrize("served", [True, False])
def test_a_cancelled_stream_leaves_no_thread_waiting(site, served):
    async def visit():
        waiting = asyncio.Event()

        async def batches():
            yield [Event("r1", "a1")]
            waiting.set()
            await asyncio.Event().wait()

        async with AsyncClient(site.address if served else f"127.0.0.1:{free_port()}") as client:
            stream = asyncio.create_task(client.record_stream(batches()))
            await waiting.wait()
            stream.cancel()
            with pytest.raises(asyncio.CancelledError):
                await stream
            await asyncio.wait_for(asyncio.get_running_loop().shutdown_default_executor(), 20)

    asyncio.run(visit())
