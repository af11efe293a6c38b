"""Starting and stopping experiments, and reading their results."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime

from broadsheet.model import Experiment, Variant
from broadsheet.model.errors import FailedPrecondition, InvalidArgument, NotFound
from broadsheet.server import ranking
from broadsheet.server.newsroom import checks, limits
from broadsheet.storage import Database, experiments


def variant_of(experiment: Experiment, reader: str) -> Variant:
    shares = {variant.name: variant.share for variant in experiment.variants}
    name = ranking.assign_variant(experiment.name, reader, shares)
    return next(variant for variant in experiment.variants if variant.name == name)


def _check(variant: Variant) -> None:
    checks.identifier("name", variant.name)
    checks.choice("ranking", variant.ranking, ranking.VARIANTS)
    checks.between("share", variant.share, 1e-6, 1e6)


def start(database: Database, name: str, variants: Sequence[Variant], now: datetime) -> Experiment:
    """Asking again for the experiment that is running changes nothing, so a retry is safe."""
    checks.identifier("name", name)
    checks.count("variants", variants, limits.VARIANTS)
    variants = [
        Variant(v.name, v.ranking or "learned", 1.0 if v.share is None else v.share) for v in variants
    ]
    checks.each("variants", variants, _check)
    if len({variant.name for variant in variants}) != max(2, len(variants)):
        raise InvalidArgument("variants: there must be at least two, each with its own name")
    with database.write() as write:
        running = experiments.running(write)
        if running and (running.name, running.variants) == (name, variants):
            return running
        if running:
            raise FailedPrecondition(
                f"name: the experiment {checks.quoted(running.name)} is running; stop it first"
            )
        if name in experiments.by_name(write):
            raise FailedPrecondition(f"name: {checks.quoted(name)} was used before; choose another")
        experiments.put(write, started := Experiment(name=name, variants=variants, started=now))
    return started


def stop(database: Database, name: str, now: datetime) -> Experiment:
    with database.write() as write:
        if (found := experiments.by_name(write).get(name)) is None:
            raise NotFound(f"name: no experiment is called {checks.quoted(name)}")
        experiments.put(write, stopped := replace(found, stopped=found.stopped or now))
    return _reported(database, stopped)


def results(database: Database, after: str = "") -> Iterator[Experiment]:
    """The experiments whose names come later, by name, each with its report."""
    with database.read() as transaction:
        found = experiments.by_name(transaction)
    return (_reported(database, experiment) for name, experiment in found.items() if name > after)


def _reported(database: Database, experiment: Experiment) -> Experiment:
    counts: dict[str, tuple[list[int], list[int]]] = {
        variant.name: ([], []) for variant in experiment.variants
    }
    with database.read() as transaction:
        for reader, impressions, clicks in experiments.tallies(transaction, experiment):
            shown, clicked = counts[variant_of(experiment, reader).name]
            shown.append(impressions)
            clicked.append(clicks)
    return replace(experiment, report=ranking.compare_variants(counts))
