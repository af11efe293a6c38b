"""Kills the server, the worker, a reindex and an import at random moments, under traffic."""

import csv
import itertools
import random
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

from broadsheet.client import Client
from broadsheet.model.records import now
from broadsheet.storage import Database, events
from harness.faults.processes import PATIENCE, Command, Port, until
from harness.faults.traffic import Traffic, check_whole

VICTIMS = ("server", "worker", "reindex", "import")
REINDEXES = (["--vectors", "bow"], ["--vectors", "tfidf"], ["--index", "lsh"], ["--index", "flat"])
_IMPORTED = 500
_PAUSE = 0.1  # seconds between one thread's calls
_LONGEST_LIFE = 0.6  # CPU seconds, in which a new worker makes a run and refreshes the editions


class Campaign(ExitStack):
    """A server, a worker and traffic, for as long as the `with` block lasts."""

    def __init__(self, db, folder, seed, postgres=None):
        super().__init__()
        self._db, self._folder, self._seed, self._postgres = db, folder, seed, postgres
        self._chance, self.counts, self.log = random.Random(seed), Counter(), folder / "log"
        #: The CPU seconds that each job took when it last ran to its end.
        self._costs = {}
        self._imported, self._unfinished = [], False
        self._stopping = threading.Event()

    def run(self, kills, restarts=0, progress=lambda counts: None):
        """Gives the counts of what happened. Raises AssertionError at the first broken promise."""
        self._begin()
        faults = [*itertools.islice(itertools.cycle(VICTIMS), kills), *["postgres"] * restarts]
        self._chance.shuffle(faults)
        for fault in faults:
            getattr(self, f"_hit_{fault}")()
            self.counts[f"{fault} {'restarts' if fault == 'postgres' else 'kills'}"] += 1
            self._await_writes(1)
            check_whole(self._database)
            progress(self.counts + self.traffic.counts)
        self._end()
        return (
            self.counts + self.traffic.counts + Counter(events=len(self.traffic.marks) + len(self._imported))
        )

    def _begin(self):
        self._port = self.enter_context(Port())
        self._database = self.enter_context(Database(self._db))
        self._start_server()
        news = self.enter_context(Client(self._port.address, timeout=PATIENCE))
        self.traffic = Traffic(news, self._seed)
        self.traffic.stock(self._database)
        self._worker = self._start("worker")
        pool = ThreadPoolExecutor()
        self.callback(self._stopping.set)
        self._threads = [pool.submit(self._repeat, step) for step in (self.traffic.write, self.traffic.read)]

    def _end(self):
        """All that was cut short can be finished, and the worker still publishes."""
        if self._unfinished:
            assert self._start("import", "events", self._folder / "events.csv").wait() == 0
        self._stopping.set()
        for thread in self._threads:
            thread.result()
        since = now()
        self.traffic.record([self.traffic.event()])
        self._await_editions(since)
        self.traffic.read()
        self.traffic.check(self._database, self._imported)
        assert self._server.status is None and self._worker.status is None, "a process ended by itself"
        # SQLAlchemy logs one, harmlessly, if Postgres stops just as a cursor is being closed.
        log = self.log.read_text().replace("Error closing cursor\nTraceback", "")
        assert "Traceback" not in log, log[log.find("Traceback") :][:6000]

    def _repeat(self, step):
        while not self._stopping.wait(_PAUSE):
            step()

    def _start(self, *arguments):
        return self.enter_context(Command(self.log, *arguments, "--db", self._db))

    def _start_server(self):
        self._server = self._start("serve", "--no-worker", "--port", self._port.number)

    def _await_writes(self, count):
        target = self.traffic.counts["writes"] + count

        def done():
            for thread in self._threads:
                assert not thread.done(), thread.result()
            assert self._server.status is None, self.log.read_text()[-3000:]
            return self.traffic.counts["writes"] >= target

        until(done, "the server to take writes")

    def _await_editions(self, since):
        def fresh():
            assert self._worker.status is None, "the worker ended by itself"
            time.sleep(_PAUSE)
            return self.traffic.news.edition(limit=1).made > since

        until(fresh, "fresh editions")

    def _during_a_write(self):
        """Returns at a random moment of the next write, or soon after it."""
        self._await_writes(1)
        time.sleep(_PAUSE + self._chance.uniform(-0.01, 0.03))

    def _hit_server(self):
        self._during_a_write()
        assert self._server.kill(), "the server ended by itself"
        self._start_server()

    def _hit_worker(self):
        self._worker.wait(self._worker.seconds() + self._chance.uniform(0, _LONGEST_LIFE))
        assert self._worker.kill(), "the worker ended by itself"
        self._worker = self._start("worker")

    def _hit_postgres(self):
        self._await_editions(now())  # a worker that is still starting would exit, and not wait
        self._during_a_write()
        self._postgres.stop(self._chance.choice(["immediate", "immediate", "fast"]))
        time.sleep(self._chance.uniform(0, 2))
        self._postgres.start()

    def _killed(self, *arguments):
        """Runs a job for a random part of its usual CPU time, and says whether it had to be killed."""
        cost = self._costs.get(arguments)
        job = self._start(*arguments)
        job.wait(self._chance.uniform(0.1, 1.1) * cost if cost else float("inf"))
        if job.kill():
            return True
        # On a busy machine a job may stall for longer than the short lease, and be refused.
        assert job.status == 0 or "has taken over" in self.log.read_text(), self.log.read_text()[-3000:]
        self._costs[arguments] = job.seconds()
        self.counts[f"{arguments[0]} jobs finished"] += job.status == 0
        return False

    def _hit_reindex(self):
        choices = REINDEXES[: 1 + self.counts["reindex kills"] // 2]  # each is first timed in full
        while not self._killed("reindex", *self._chance.choice(choices)):
            pass

    def _hit_import(self):
        """The same file, whose events have no ids, is imported again until that finishes."""
        while True:
            if not self._unfinished:
                self._write_file()
            self._unfinished = self._killed("import", "events", self._folder / "events.csv")
            if self._unfinished:
                break
        with self._database.read() as transaction:
            stored = {feed for *_, feed in events.as_recorded(transaction)}
        self.counts["imports cut midway"] += (
            0 < len(stored.intersection(self._imported[-_IMPORTED:])) < _IMPORTED
        )

    def _write_file(self):
        marks = [f"i{len(self._imported) + n}" for n in range(_IMPORTED)]
        with (self._folder / "events.csv").open("w", newline="") as file:
            rows = csv.writer(file)
            rows.writerow(["reader", "article", "kind", "time", "feed"])
            rows.writerows(
                [f"r{n % 90}", f"a{n % 60}", "impression", now(), marks[n]] for n in range(_IMPORTED)
            )
        self._imported += marks
