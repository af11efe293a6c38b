"""Audiences' names. An editor's belongs to the cluster's id, and stands in place of its generated label."""

from collections.abc import Mapping
from datetime import datetime

from broadsheet.model.errors import Conflict, InvalidArgument
from broadsheet.server.newsroom import checks, limits
from broadsheet.server.newsroom.serving.editions import FRONT_PAGE, position_of
from broadsheet.server.newsroom.state.mirror import Mirror
from broadsheet.storage import Write, audiences
from broadsheet.storage.audiences import Audience


def record_labels(write: Write, labels: Mapping[int, str], now: datetime) -> None:
    """Call it as a run's clusters begin to serve."""
    known, changed = audiences.every(write), []
    for id, label in labels.items():
        if (old := known.get(id)) is None:
            changed.append(Audience(id, label))
        elif old.label != label:
            changed.append(old._replace(label=label, earlier_label=old.label, relabelled=now))
    audiences.put(write, changed)


def rename(mirror: Mirror, cluster: int, name: str, seen: str | None = None) -> None:
    """An empty name gives the generated label back. Raises Conflict if the name is no longer that `seen`."""
    name, view = " ".join(name.split()), mirror.catch_up()
    checks.text("name", name, limits.AUDIENCE_NAME)
    position = position_of(view, cluster)
    others = [FRONT_PAGE, *(each["label"] for at, each in enumerate(view.labels) if at != position)]
    if name.casefold() in map(str.casefold, others):
        raise InvalidArgument(f"name: is taken: another edition is called “{name}”")
    with mirror.database.write() as write:
        stored = audiences.every(write).get(cluster) or Audience(cluster, view.labels[position]["label"])
        if seen is not None and stored.name not in (seen, name):
            did = f"named it “{stored.name}”" if stored.name else "removed its name"
            raise Conflict(f"name: another editor has just {did}. Save again to replace that")
        audiences.put(write, [stored._replace(name=name)])
    mirror.catch_up()
