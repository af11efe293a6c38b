"""A retired cluster's URL and rules pass to the cluster that stands nearest to where it stood."""

from broadsheet.model.errors import NotFound
from broadsheet.server.clustering import Clusters
from broadsheet.server.newsroom.state.mirror import View
from broadsheet.storage import Write, successors


def record(write: Write, old: Clusters | None, new: Clusters) -> None:
    """Call it as `new` begins to serve in place of `old`, which is in the same space."""
    serving, found = set(new.ids.tolist()), successors.every(write)
    if old and new:
        heirs = dict(zip(old.ids.tolist(), new.ids[new.nearest(old.centroids)].tolist(), strict=True))
        heirs |= {id: id for id in serving}
        found = {id: heirs.get(heir, heir) for id, heir in found.items()} | heirs
    successors.replace(write, {id: heir for id, heir in found.items() if id not in serving})


def successor(view: View, cluster: int) -> int | None:
    """Who took over from a retired cluster; None for the front page. Raises NotFound if it never was."""
    if not 0 < cluster < view.site.next_cluster:
        raise NotFound(f"cluster: there is no cluster {cluster}")
    heir = view.rule_plans.successors.get(cluster)
    return heir if view.clusters and heir in view.clusters.ids.tolist() else None
