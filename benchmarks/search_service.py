"""Searches through each system's Python client, one query at a time: broadsheet, Milvus Lite and pgvector.

It needs `uv sync --group benchmarks`, and a Postgres with pgvector, whose bin folder is the argument.
"""

import argparse
import tempfile
import time
from collections import Counter
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

import numpy as np
import psutil
import psycopg
from pgvector.psycopg import register_vector

from benchmarks.vectors import mind_minilm
from broadsheet.client import Article, Client, Filter, Query
from harness.postgres import Postgres
from harness.running import serve_command

K, RECALL, SECTIONS = 10, 0.95, 100  # one section is the 1% filter
TUNING, QUERIES, ROUNDS = 100, 300, 7


@contextmanager
def broadsheet(vectors, folder):
    """Each system gives its ways to search, cheapest first. A way takes a query and perhaps a section."""
    with (
        serve_command(folder / "site.db", "--no-worker", "--web-port", "0") as (process, over_grpc),
        Client(process.stdout.readline().split()[-1]) as news,
    ):
        news.put_articles(
            Article(str(n), section=f"s{n % SECTIONS}", vector=v) for n, v in enumerate(vectors)
        )
        news.reindex(index="auto", recall=RECALL)

        def search(query, section, news=news):
            hits = news.search(vector=query, k=K, filter=section and Filter(sections=[section]))
            return [int(hit.article.id) for hit in hits]

        def batch(queries, section):
            asked = [Query(vector=query) for query in queries]
            return news.search_many(asked, K, filter=section and Filter(sections=[section]))

        search.batch, search.over_grpc = batch, partial(search, news=over_grpc)
        search.pid = search.over_grpc.pid = process.pid
        yield {f"auto: {news.status().index}": search}


@contextmanager
def milvus(vectors, folder):
    from pymilvus import DataType, MilvusClient

    client = MilvusClient(str(folder / "milvus.db"))
    schema = client.create_schema()
    schema.add_field("id", DataType.INT64, is_primary=True)
    schema.add_field("section", DataType.VARCHAR, max_length=8)
    schema.add_field("vector", DataType.FLOAT_VECTOR, dim=vectors.shape[1])
    client.create_collection("articles", schema=schema)
    for rows in np.array_split(np.arange(len(vectors)), 20):
        client.insert(
            "articles",
            [{"id": n, "section": f"s{n % SECTIONS}", "vector": vectors[n]} for n in rows.tolist()],
        )
    client.flush("articles")
    index = client.prepare_index_params()
    index.add_index(
        "vector", index_type="HNSW", metric_type="COSINE", params={"M": 16, "efConstruction": 200}
    )
    client.create_index("articles", index)
    client.load_collection("articles")

    def way(ef):
        def search(query, section):
            options = {
                "filter": f'section == "{section}"' if section else "",
                "search_params": {"params": {"ef": ef}},
            }
            return [hit["id"] for hit in client.search("articles", [query], limit=K, **options)[0]]

        return search

    yield {f"HNSW, ef {ef}": way(ef) for ef in (16, 24, 32, 48, 64, 128, 256, 512, 1024, 2048)}
    client.close()


@contextmanager
def pgvector(vectors, binaries):
    with Postgres(binaries) as server, ExitStack() as connections:

        def connect(*settings):
            connection = connections.enter_context(
                psycopg.connect(server.url(), autocommit=True, prepare_threshold=0)
            )
            for statement in ("CREATE EXTENSION IF NOT EXISTS vector", *settings):
                connection.execute(statement)
            register_vector(connection)
            return connection.cursor()

        connect("ALTER SYSTEM SET shared_buffers = '1GB'")
        server.stop()
        server.start()
        cursor = connect("SET maintenance_work_mem = '1GB'")
        cursor.execute(f"CREATE TABLE articles (id int, section text, vector vector({vectors.shape[1]}))")
        with cursor.copy("COPY articles FROM STDIN WITH (FORMAT BINARY)") as copy:
            copy.set_types(["int4", "text", "vector"])
            for n, vector in enumerate(vectors):
                copy.write_row([n, f"s{n % SECTIONS}", vector])
        # As its README advises: inner product for unit vectors, and a B-tree for a filter with few matches.
        for index in ("USING hnsw (vector vector_ip_ops)", "(section)"):
            cursor.execute(f"CREATE INDEX ON articles {index}")
        cursor.execute("VACUUM ANALYZE")

        def way(*settings):
            cursor = connect(*settings)

            def search(query, section):
                where, values = ("WHERE section = %s", [section, query]) if section else ("", [query])
                statement = f"SELECT id FROM articles {where} ORDER BY vector <#> %b LIMIT {K}"
                return [id for (id,) in cursor.execute(statement, values)]

            search.pid = cursor.connection.info.backend_pid
            return search

        ways = {
            f"HNSW, ef_search {ef}": way(f"SET hnsw.ef_search = {ef}")
            for ef in (16, 24, 32, 40, 48, 64, 96, 128)
        }
        yield ways | {"B-tree, then exact": way("SET enable_indexscan = off")}


def recall(search, queries, section, vectors):
    """An answer counts if it is as near as the true tenth, so ties are fair."""
    similarities = queries @ vectors.T
    least = np.sort(similarities[:, 7::SECTIONS] if section else similarities)[:, -K] - 1e-5
    found = (
        row[search(query, section)] >= bar
        for query, row, bar in zip(queries, similarities, least, strict=True)
    )
    return sum(hits.sum() for hits in found) / (K * len(queries))


def cpu_seconds(search):
    """Of the client, which is this process, and of the process that answers; not known for Milvus."""
    pid = getattr(search, "pid", None)
    return time.process_time() + sum(psutil.Process(pid).cpu_times()[:2]) if pid else np.nan


def compare(binaries, with_milvus=True):
    """Prints the table, and gives broadsheet's lead over pgvector with each filter."""
    shuffled = np.random.default_rng(0).permutation(mind_minilm())
    tuning, queries, vectors = np.split(shuffled, [TUNING, TUNING + QUERIES])
    leads = {}
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        ours = stack.enter_context(broadsheet(vectors, folder))
        systems = {
            "broadsheet": ours,
            "broadsheet, gRPC": {way: search.over_grpc for way, search in ours.items()},
            **({"Milvus Lite": stack.enter_context(milvus(vectors, folder))} if with_milvus else {}),
            "pgvector": stack.enter_context(pgvector(vectors, binaries)),
        }
        print("| Filter | System | Search | Recall | Queries/s | CPU each, µs | broadsheet's lead |")
        print("|---|---|---|---|---|---|---|")
        for share, section in (("no", None), ("a 1%", "s7")):
            chosen = {}
            for name, ways in systems.items():
                enough = (way for way in ways if recall(ways[way], tuning, section, vectors) >= RECALL)
                chosen[name] = next(enough, list(ways)[-1])
            rates, calls, cpu = {name: [] for name in systems}, Counter(), Counter()
            for _ in range(ROUNDS):  # in turns, so that noise falls on all alike
                for name, way in chosen.items():
                    search = systems[name][way]
                    before, began, done = cpu_seconds(search), time.perf_counter(), 0
                    while done < QUERIES and time.perf_counter() - began < 1:
                        search(queries[done], section)
                        done += 1
                    rates[name].append(done / (time.perf_counter() - began))
                    calls[name] += done
                    cpu[name] += cpu_seconds(search) - before
            for name, way in chosen.items():
                rate, found = np.median(rates[name]), recall(systems[name][way], queries, section, vectors)
                leads[share] = np.median(rates["broadsheet"]) / rate  # pgvector is the last
                figures = (
                    f"{found:.3f} | {rate:,.0f} | {cpu[name] / calls[name] * 1e6:,.0f} | {leads[share]:.2f} ×"
                )
                print(f"| {share} | {name} | {way} | {figures} |", flush=True)
            batch, began = ours[chosen["broadsheet"]].batch, time.perf_counter()
            for some in np.split(np.tile(queries, (ROUNDS, 1)), ROUNDS * QUERIES // 100):
                batch(some, section)
            rate = ROUNDS * QUERIES / (time.perf_counter() - began)
            print(f"| {share} | broadsheet | 100 queries a call | | {rate:,.0f} | | |")
    return leads


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binaries", type=Path)
    compare(parser.parse_args().binaries)


if __name__ == "__main__":
    main()
