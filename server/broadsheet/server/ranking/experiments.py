"""Experiments: splitting readers among named variants, and telling whether one is better."""

import hashlib
import math
from collections.abc import Mapping
from statistics import NormalDist
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from broadsheet.model.errors import InvalidArgument

# With fewer readers or clicks than this in a variant, the normal approximation would invent winners.
FEWEST = 30


def assign_variant(experiment: str, reader: str, shares: Mapping[str, float]) -> str:
    """The reader's variant: the same in every process, and unrelated from one experiment to the next.

    Shares are relative, and their order does not matter. Raising one variant's share, or adding a variant,
    moves readers into that variant only (weighted rendezvous hashing).
    """
    if not any(shares.values()) or not all(0 <= share < math.inf for share in shares.values()):
        raise InvalidArgument("shares must be finite and not negative, and at least one above zero")

    def claim(variant: str) -> float:
        key = f"{len(experiment)}:{experiment}{len(variant)}:{variant}{reader}"
        digest = hashlib.blake2b(key.encode(errors="surrogatepass"), digest_size=6).digest()
        return -shares[variant] / math.log((int.from_bytes(digest) + 0.5) / 2**48)

    return max(shares, key=claim)


def compare_variants(
    counts: Mapping[str, tuple[ArrayLike, ArrayLike]], *, control: str | None = None, confidence: float = 0.95
) -> dict[str, Any]:
    """A JSON-ready report from each variant's (impressions, clicks), one number a reader in each.

    Readers are the unit, since one reader's clicks are not independent: intervals are by the delta method.
    Each variant is held against `control` (the first, by default), and those intervals are widened for the
    number of comparisons. `winner` is a variant that clearly beats the control, or the control if it clearly
    beats all the others, or None. Intervals are None while a variant has too little data.
    """
    control = next(iter(counts), "") if control is None else control
    if control not in counts:
        raise InvalidArgument(f"the control {control!r} is not one of the variants")
    if not 0 < confidence < 1:
        raise InvalidArgument(f"confidence must be between 0 and 1, not {confidence}")
    variants, variances = {}, {}
    for name, (impressions, clicks) in counts.items():
        variants[name], variances[name] = _click_rate(name, impressions, clicks)

    def interval(centre: float, variance: float, comparisons: int = 1) -> list[float] | None:
        margin = NormalDist().inv_cdf(1 - (1 - confidence) / 2 / comparisons) * math.sqrt(variance)
        return None if math.isnan(margin) else [centre - margin, centre + margin]

    better, worse = [], []
    for name, row in variants.items():
        own = interval(row["click_rate"], variances[name])
        row["interval"] = own and [max(own[0], 0.0), own[1]]
        if name != control:
            row["difference"] = row["click_rate"] - variants[control]["click_rate"]
            gap = interval(row["difference"], variances[name] + variances[control], len(variants) - 1)
            row["difference_interval"] = gap
            better += [name] if gap and gap[0] > 0 else []
            worse += [name] if gap and gap[1] < 0 else []
    winner = max(better, key=lambda name: variants[name]["click_rate"], default=None)
    if worse and len(worse) == len(variants) - 1:
        winner = control
    return {"control": control, "confidence": confidence, "variants": variants, "winner": winner}


def _click_rate(name: str, impressions: ArrayLike, clicks: ArrayLike) -> tuple[dict[str, Any], float]:
    shown, hits = np.asarray(impressions, float), np.asarray(clicks, float)
    if shown.ndim != 1 or shown.shape != hits.shape or not ((shown >= 0) & (hits >= 0)).all():
        raise InvalidArgument(f"variant {name!r} needs one count of impressions and one of clicks a reader")
    shown, hits = shown[shown > 0], hits[shown > 0]
    readers, rate = len(shown), float(hits.sum() / max(shown.sum(), 1))
    row = {"readers": readers, "impressions": int(shown.sum()), "clicks": int(hits.sum()), "click_rate": rate}
    if min(readers, hits.sum()) < FEWEST:
        return row, math.nan
    return row, float(((hits - rate * shown) ** 2).sum() / shown.sum() ** 2 * readers / (readers - 1))
