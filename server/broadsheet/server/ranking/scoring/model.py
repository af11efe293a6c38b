"""What a site's events teach: its half-lives, and how much each signal counts."""

from dataclasses import asdict, dataclass, field, fields

import numpy as np

from broadsheet.model.errors import InvalidArgument
from broadsheet.server.ranking.arrays import Floats, pack, unpack
from broadsheet.server.ranking.scoring.layers import forward

# The order is part of the stored format, and is compiled into the kernels of signals.py.
ARTICLE_SIGNALS = (
    "trend",
    *(f"share_{rung}" for rung in range(6)),
    "opening",
    "recent_opening",
    "saturation",
    "recent_saturation",
    "age",
    "section_share",
    "click_rate",
    "recent_rate",
    "shown",
    "recently_shown",
    "typical",
)
CLUSTER_SIGNALS = ("lift", "nearness")
READ_NEXT_SIGNALS = (
    "next_share",
    "recent_next_lift",
    "next_lift",
    "later_lift",
    "earlier_lift",
    "read_first",
    "history_lift",
    "history_back",
)
SECTION_SIGNALS = ("section_lift", "section_habit", "same_section")
VECTOR_SIGNALS = ("taste", "like_last", "like_recent")
READER_SIGNALS = ("clicks", "visit", "last_trend", "mainstream")
SIGNALS = (
    ARTICLE_SIGNALS + CLUSTER_SIGNALS + READ_NEXT_SIGNALS + SECTION_SIGNALS + VECTOR_SIGNALS + READER_SIGNALS
)
COLUMN = {name: column for column, name in enumerate(SIGNALS)}


@dataclass(frozen=True, eq=False)
class Network:
    """A weighted sum of the signals, plus a correction by two small ReLU layers. All float32."""

    linear: Floats
    low: Floats
    high: Floats
    """The layers see each signal only within the range that they were trained on."""
    first: Floats
    first_bias: Floats
    second: Floats
    second_bias: Floats
    last: Floats

    @classmethod
    def weighing(cls, **weights: float) -> "Network":
        """A plain weighted sum of the named signals."""
        size = len(SIGNALS)
        shapes = [size, size, size, (size, 0), 0, (0, 0), 0, 0]
        network = cls(*(np.zeros(shape, np.float32) for shape in shapes))
        network.linear[[COLUMN[name] for name in weights]] = list(weights.values())
        return network

    def __call__(self, signals: Floats) -> Floats:
        """Scores (n,) for signals (n, len(SIGNALS)). A difference in score is a log of odds."""
        layers = self.first, self.first_bias, self.second, self.second_bias, self.last
        return forward(np.ascontiguousarray(signals, np.float32), self.linear, self.low, self.high, *layers)


@dataclass(frozen=True)
class HalfLife:
    """A click's weight halves with every `clicks` later clicks, and with every `seconds` of activity."""

    clicks: float = 400.0
    seconds: float = 6 * 3600.0


_EDITION = Network.weighing(trend=1.0, saturation=1.0, click_rate=0.2, lift=0.7, nearness=0.6)
_RERANK = Network.weighing(
    trend=1.0,
    saturation=1.0,
    click_rate=0.2,
    lift=0.3,
    nearness=0.1,
    next_share=0.1,
    recent_next_lift=0.5,
    next_lift=0.4,
    history_lift=0.2,
    section_lift=0.2,
    taste=0.3,
)
_SHOWN = Network.weighing(
    trend=0.1,
    click_rate=0.7,
    recently_shown=-0.2,
    typical=-0.2,
    lift=0.15,
    next_lift=0.2,
    section_lift=0.1,
    taste=0.45,
    like_recent=0.1,
)


@dataclass(frozen=True, eq=False)
class Model:
    """`Model()` is the defaults. Nothing in it depends on cluster ids or on the space's dimension."""

    half_life: HalfLife = field(default_factory=HalfLife)
    edition: Network = _EDITION
    """Scores an article for a cluster. It is linear in the cluster signals."""
    rerank: Network = _RERANK
    """Scores a feed's candidates for one reader."""
    shown: Network = _SHOWN
    """Scores articles that will be shown anyway, so that being often shown earns nothing."""
    exploration: float = 0.1
    """The largest share of an edition's places that goes to trying new articles."""
    learned: bool = False

    def __post_init__(self) -> None:
        if not 0 <= self.exploration <= 0.5:
            raise InvalidArgument(f"exploration must be from 0 to 0.5, not {self.exploration}")

    def to_bytes(self) -> bytes:
        facts = {
            "signals": SIGNALS,
            "half_life": asdict(self.half_life),
            "exploration": self.exploration,
            "learned": self.learned,
        }
        arrays = {
            f"{name}.{part}": values
            for name, attribute in NETWORKS.items()
            for part, values in vars(getattr(self, attribute)).items()
        }
        return pack("model", facts, arrays)

    @classmethod
    def from_bytes(cls, data: bytes) -> "Model":
        facts, arrays = unpack(data, "model")
        if tuple(facts["signals"]) != SIGNALS:
            raise InvalidArgument("the stored model was learned from other signals than this version has")
        edition, rerank, shown = (
            Network(*(arrays[f"{name}.{part.name}"] for part in fields(Network))) for name in NETWORKS
        )
        half_life = HalfLife(**facts["half_life"])
        return cls(half_life, edition, rerank, shown, facts["exploration"], facts["learned"])


#: Each network's field, by its name in a stored model and in a run's report.
NETWORKS = {"edition": "edition", "finish": "rerank", "shown": "shown"}
