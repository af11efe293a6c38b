"""Imported once by the process that the others are forked from, so that each starts work at once.

It also shortens the waits and the import's chunks, so that a small site passes through every state often.
"""

from datetime import timedelta

from broadsheet.server import desk, index, ranking, service, text  # noqa: F401
from broadsheet.server.cli import app  # noqa: F401
from broadsheet.server.importing import spool
from broadsheet.server.worker import lease, schedule

for module, name, value in [
    (lease, "TERM", timedelta(seconds=2)),
    (schedule, "PATIENCE", timedelta(0)),
    (schedule, "TICK_SECONDS", 0.02),
    (spool, "CHUNK", spool.CHUNK | {"events": 25}),
]:
    assert hasattr(module, name)
    setattr(module, name, value)

desk.warm()
ranking.warm()
index.warm("cosine")
text.fit("tfidf", [text.Document(f"story {n} of {n % 3}", "", "", ()) for n in range(30)])
