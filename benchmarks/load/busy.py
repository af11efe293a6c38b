"""A server of either release, with its worker on, and clicks arriving while it is measured."""

import itertools
import shutil
import sqlite3
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from urllib.request import Request, urlopen

import psutil
from prometheus_client.parser import text_string_to_metric_families

from benchmarks.commands import measure
from broadsheet.client import Event
from harness.running import COMMAND, serve_command

CLICKS_A_SECOND, CALLS_A_SECOND = 50, 5
_QUIET_SHARE, _QUIET_SECONDS, _LONGEST_WAIT = 0.05, 1.5, 30


class Busy:
    """`process` is psutil's, `news` is a client, and `grpc` and `web` are the addresses of its ports."""

    def __init__(self, db, process, news, key, web, clicks):
        self.db, self.process, self.news = db, process, news
        self.key, self.web, self.grpc = key, web, news.address
        self._clicks = itertools.cycle(clicks)

    @contextmanager
    def clicking(self):
        """Afterwards it waits for the worker to rest, so that it slows no other server's turn."""
        ended = threading.Event()

        def click():
            while not ended.wait(1 / CALLS_A_SECOND):
                some = itertools.islice(self._clicks, CLICKS_A_SECOND // CALLS_A_SECOND)
                self.news.record([Event(reader, article) for reader, article in some])

        with ThreadPoolExecutor(1) as pool:
            sender = pool.submit(click)
            try:
                yield
            finally:
                ended.set()
            sender.result()
        self.settle()

    def settle(self):
        """Waits for the worker's job, or the server's first audit."""
        deadline = time.monotonic() + _LONGEST_WAIT
        [worker] = (child for child in self.process.children() if "worker" in child.cmdline())

        def used():
            return sum(sum(each.cpu_times()[:2]) for each in (self.process, worker))

        while time.monotonic() < deadline:
            before = used()
            time.sleep(_QUIET_SECONDS)
            if used() - before < _QUIET_SHARE * _QUIET_SECONDS:
                return

    def counted(self, metric):
        """A counter's values, by its first label."""
        request = Request(f"http://{self.web}/metrics", headers={"Authorization": f"Bearer {self.key}"})
        with urlopen(request) as reply:
            families = list(text_string_to_metric_families(reply.read().decode()))
        samples = (sample for family in families for sample in family.samples)
        return {
            next(value for label, value in sample.labels.items() if label != "process"): sample.value
            for sample in samples
            if sample.name == f"broadsheet_{metric}_total"
        }


@contextmanager
def busy(site, clicks, command=COMMAND):
    """`command` serves a copy of `site`. `clicks` are pairs of a reader and an article, sent in turn."""
    with tempfile.TemporaryDirectory() as folder:
        db = shutil.copy(site, folder)
        with closing(sqlite3.connect(db)) as connection, connection:
            # As if it had just been clustered, or the first click would bring on the hourly run.
            connection.execute("UPDATE runs SET time = ?", [time.time_ns() // 1000])
        key = measure("key", "create", "load", "--role", "admin", "--db", db, command=command).output["key"]
        with serve_command(db, "--web-port", "0", key=key, command=command) as (process, news):
            web = process.stdout.readline().split("/")[2]
            server = Busy(db, psutil.Process(process.pid), news, key, web, clicks)
            server.settle()
            yield server
