"""Recall against queries a second: one column a data set, one row a way of asking."""

from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator, StrMethodFormatter

from benchmarks.search import contenders

STYLES = {
    contenders.TUNED: {"color": "#b2182b", "marker": "o", "linewidth": 2.2},
    contenders.SCANNING: {"color": "#ef8a62", "marker": "o"},
    contenders.TABLES: {"color": "#808080", "marker": "o"},
    contenders.FLAT: {"color": "#b2182b", "marker": "*", "markersize": 13, "linestyle": ""},
    contenders.HNSW: {"color": "#2166ac", "marker": "s"},
    contenders.IVF: {"color": "#67a9cf", "marker": "^"},
    contenders.FAISS_FLAT: {"color": "#2166ac", "marker": "*", "markersize": 13, "linestyle": ""},
}


def draw(curves, machine, path):
    """`curves` maps each panel's title to its measured contenders."""
    figure = Figure(figsize=(4.3 * len(curves), 7.6), layout="constrained")
    panels = figure.subplots(2, len(curves), sharex=True, sharey="col", squeeze=False)
    for row, (way, label) in zip(panels, [("single", "one a call"), ("batched", "batched")], strict=True):
        for panel, (title, measured) in zip(row, curves.items(), strict=True):
            for family, style in STYLES.items():
                points = sorted((c.recall, getattr(c, way)) for c in measured if c.family == family)
                panel.plot(*zip(*points, strict=True), label=family, **{"markersize": 4, **style})
            panel.set(title=f"{title}, {label}", yscale="log", xlim=(0.8, 1.008))
            low, high = panel.get_ylim()
            panel.set_yticks([t for p in range(2, 7) for t in (10**p, 3 * 10**p) if low <= t <= high])
            panel.yaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
            panel.yaxis.set_minor_locator(NullLocator())
            panel.grid(alpha=0.25)
            panel.spines[["top", "right"]].set_visible(False)
        row[0].set_ylabel("queries a second")
    for panel in panels[-1]:
        panel.set_xlabel("recall at 10")
    figure.suptitle(f"Up and to the right is better. One thread, {machine}")
    figure.legend(
        *panels[0, 0].get_legend_handles_labels(), loc="outside lower center", ncols=4, frameon=False
    )
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, dpi=110)
