"""Which of a JSON document's lists holds the records."""

from collections import Counter

from broadsheet.server.importing.columns import Matcher
from broadsheet.server.importing.names import RECORD_LISTS, key
from broadsheet.server.importing.source import Source
from broadsheet.server.importing.streaming import Path, Survey
from broadsheet.server.newsroom.checks import quoted


def choices(found: Survey, matcher: Matcher) -> list[Path]:
    """The outermost lists, and the plausible inner ones that are not just a part of some record."""
    scores = {path: matcher.plausibility(list(header)) for path, header in found.lists.items()}

    def stands_alone(path: Path) -> bool:
        outer = max(scores.get(each, 0) for each in _outer(path))
        return scores[path] > outer and (not outer or key(path[-1] or "") in RECORD_LISTS)

    return [path for path in found.lists if None not in path or stands_alone(path)]


def chosen(source: Source, found: Survey, matcher: Matcher, notes: Counter[str]) -> Path:
    """The one that fits best, unless another fits about as well. There is at least one choice."""
    headers = {path: list(found.lists[path]) for path in choices(found, matcher)}
    scores = {path: matcher.plausibility(header) for path, header in headers.items()}
    best = max(headers, key=lambda path: (scores[path], matcher.fit(headers[path]), len(headers[path])))
    others = [path for path in headers if path != best and scores[path]]
    if any(scores[path] >= scores[best] - 1 or path in _outer(best) for path in others):
        listed = _listed(found, [best, *others])
        raise source.error(f"has several lists of {matcher.what}; choose with --records from {listed}")
    if others:
        note = (
            f"the records are those of {quoted(_name(best))}; --records could name {_listed(found, others)}"
        )
        notes[note] = found.sizes[best]
    return best


def named(source: Source, found: Survey, name: str) -> Path:
    """The list at a dotted path, in which a list on the way needs no step, or if it has one element, 0."""
    for path in found.lists:
        single = all(found.sizes[each] == 1 for each in _outer(path))
        if name == _name(path) or (
            single and name == ".".join("0" if step is None else step for step in path)
        ):
            return path
    listed = _listed(found, list(found.lists)) or "none"
    raise source.error(f"has no list of records at {quoted(name)} for --records; it has {listed}")


def _outer(path: Path) -> list[Path]:
    return [path[:at] for at, step in enumerate(path) if step is None]


def _name(path: Path) -> str:
    return ".".join(step for step in path if step is not None) or "."


def _listed(found: Survey, paths: list[Path]) -> str:
    listed = ", ".join(f"{quoted(_name(path))} ({found.sizes[path]:,})" for path in paths[:20])
    return listed + (", ..." if paths[20:] else "")
