"""What format 2 derives for the desk from a database of format 1."""

from datetime import UTC, datetime

from alembic import command
from alembic.config import Config
from sqlalchemy import create_engine, insert, update

from broadsheet.storage import Database, audiences, engines, schema, site
from broadsheet.storage.audiences import Audience
from broadsheet.storage.migrate import SCRIPTS

THEN = datetime(2030, 3, 1, tzinfo=UTC)
RUNS = (
    ("published", {"1": "sport", "2": "arts"}),
    ("published", {"1": "Đường"}),
    ("withheld", {"3": "money"}),
)


def test_retired_clusters_keep_their_labels_and_late_editions_their_wait(db):
    engine = create_engine(engines.parse(db))
    with engine.begin() as connection:
        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", SCRIPTS)
        command.upgrade(config, "1")
        blank = {
            "version": 1,
            "time": THEN,
            "readers": 0,
            "clusters": 0,
            "seconds": 0,
            "note": "",
            "labels": [],
        }
        for id, (outcome, labels) in enumerate(RUNS, 1):
            connection.execute(
                insert(schema.runs).values(id=id, outcome=outcome, report={"labels": labels}, **blank)
            )
        editions = {"name": "editions", "version": 2, "content_version": 1, "time": THEN, "data": b""}
        connection.execute(insert(schema.publications).values(editions))
        connection.execute(update(schema.site).values(version=3, content_version=3))
    engine.dispose()
    with Database(db) as database, database.read() as transaction:
        assert audiences.every(transaction) == {1: Audience(1, "Đường"), 2: Audience(2, "arts")}
        assert site.get(transaction).waiting_since == THEN
