"""Times the migration of all of Globo from release 0.1, on SQLite."""

import time

from benchmarks.folding.sites import copy_of
from broadsheet.storage import Database, site


def main():
    with copy_of("clustered") as db:
        began = time.perf_counter()
        with Database(db) as database:
            seconds = time.perf_counter() - began
            with database.read() as transaction:
                print(f"{site.count(transaction, 'events'):,} events: migrated in {seconds:.1f} s")


if __name__ == "__main__":
    main()
