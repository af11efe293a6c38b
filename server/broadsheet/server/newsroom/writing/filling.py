"""Filling the next space with another model's vectors. `worker/switching.py` makes it the site's."""

from collections.abc import Iterator, Sequence

from broadsheet.model import IdVector, NextSpace
from broadsheet.model.errors import FailedPrecondition, InvalidArgument, NotFound
from broadsheet.server.index import METRICS, IndexSettings
from broadsheet.server.newsroom import checks, limits
from broadsheet.storage import Database, Transaction, next_space, site, spaces
from broadsheet.storage.columns import Floats
from broadsheet.storage.next_space import Kind, Started

_PAGE = 1001  # enough to tell whether the largest page is the last


def named(transaction: Transaction, name: str | None) -> Started:
    """The next space, which must have this name if one is given."""
    started = next_space.started(site.get(transaction))
    if started is None:
        raise NotFound("no next space is started; it may have been switched to, or discarded")
    if name is not None and name != started.name:
        raise NotFound(f"name: the next space is {checks.quoted(started.name)}, not {checks.quoted(name)}")
    return started


def start(database: Database, name: str, dimension: int, metric: str | None) -> NextSpace:
    checks.identifier("name", name)
    checks.between("dimension", dimension, 1, limits.DIMENSION)
    with database.write() as write:
        state = site.get(write)
        metric = spaces.get(write, state.space).metric if metric is None else metric
        checks.choice("metric", metric, METRICS)
        if metric == "scaled_euclidean":
            raise InvalidArgument("metric: new vectors have no weights yet; choose another for this step")
        IndexSettings(metric=metric, **state.index_settings)  # refuses what the site's index cannot search
        if (started := next_space.started(state)) is None:
            next_space.start(write, name, dimension, metric)
        elif (started.name, started.dimension, started.metric) != (name, dimension, metric):
            raise FailedPrecondition(
                f"the next space {checks.quoted(started.name)} ({started.dimension} dimensions, "
                f"{started.metric}) is already started; switch to it, or discard it"
            )
    return progress(database)


def progress(database: Database) -> NextSpace:
    with database.read() as transaction:
        started = named(transaction, None)
        articles, readers = (next_space.counts(transaction, kind) for kind in next_space.KINDS)
    return NextSpace(
        name=started.name,
        dimension=started.dimension,
        metric=started.metric,
        articles=articles[0],
        readers=readers[0],
        missing_articles=articles[1],
        missing_readers=readers[1],
    )


def checked(started: Started, given: IdVector) -> Floats:
    checks.identifier("id", given.id)
    try:
        if len(given.vector) != started.dimension:
            raise InvalidArgument(
                f"vector: has {len(given.vector)} values, but the next space's have {started.dimension}"
            )
        return checks.vector("vector", given.vector, started.dimension, zero=started.metric != "cosine")
    except InvalidArgument as error:
        raise InvalidArgument(f"{error} (id {checks.quoted(given.id)})") from None


def put(database: Database, name: str, kind: Kind, batch: Sequence[IdVector]) -> int:
    """Counts the distinct ids that need a vector. The others are left out."""
    with database.read() as transaction:
        started = named(transaction, name)
    vectors = checks.each("vectors", batch, lambda given: checked(started, given))
    with database.write() as write:
        if named(write, name) != started:
            raise FailedPrecondition("the next space was started again meanwhile, so nothing was stored")
        return next_space.put(
            write, kind, {each.id: vector for each, vector in zip(batch, vectors, strict=True)}
        )


def missing(database: Database, name: str, kind: Kind, after: str = "") -> Iterator[str]:
    """The ids that still need a vector, in order."""
    while True:
        with database.read() as transaction:
            named(transaction, name)
            ids = next_space.missing(transaction, kind, _PAGE, after=after)
        yield from ids
        if len(ids) < _PAGE:
            return
        after = ids[-1]


def discard(database: Database, name: str) -> None:
    with database.write() as write:
        named(write, name)
        next_space.discard(write)
