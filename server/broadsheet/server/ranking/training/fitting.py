"""Fitting a network so that, in each list, the article that was clicked takes most of the softmax."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from broadsheet.server.ranking.arrays import Floats, Ints, Mask
from broadsheet.server.ranking.scoring.model import Network

NEGATIVES = 31
# Units in the first layer; the second has half as many. Only a large site has examples for the wider one.
NARROW, WIDE, MANY_LISTS = 32, 64, 20_000
BATCH, STEPS, EPOCHS = 128, 3000, 16
RATE = 0.005
# The weights' pull towards their start, in lists. It keeps a small site's model near the defaults.
LINEAR_PRIOR, LAYER_PRIOR = 30.0, 70.0


@dataclass(frozen=True, eq=False)
class Examples:
    """Lists of one clicked article, in column 0, and up to NEGATIVES that were not."""

    signals: Floats
    """(lists, 1 + NEGATIVES, signals)."""
    offsets: Floats
    """(lists, 1 + NEGATIVES): added to each score. The log of how many articles it stands for; -inf pads."""

    def __len__(self) -> int:
        return len(self.signals)


def hard_negatives(size: int, count: int, generator: np.random.Generator) -> tuple[Ints, Floats]:
    """At most `count` places in a ranking of `size` wrong answers, and how many places each stands for.

    The top places, where the mistakes are, are all taken, and lower ones ever more thinly. The weights undo
    that, so the sample is cheap and hard without teaching that what ranks high is wrong.
    """
    starts, lengths = _strata(size, count)
    return starts + (generator.random(len(starts)) * lengths).astype(np.intp), lengths


@cache
def _strata(size: int, count: int) -> tuple[Ints, Floats]:
    count = min(size, count)
    spare = np.expm1(np.linspace(0, 1, count + 1) ** 2 * np.log1p(size - count))
    edges = np.arange(count + 1) + np.round(spare).astype(np.intp)
    return edges[:-1], np.diff(edges).astype(np.float32)


def train(examples: Examples, start: Network, layered: Mask, seed: int = 0) -> Network:
    """A network that begins as the linear `start`. Its layers see only the signals marked in `layered`.

    A signal that never varies in the examples keeps its starting weight. Adam, with the rate falling to zero.
    """
    generator = np.random.default_rng(seed)
    lists, width, size = examples.signals.shape
    sample = examples.signals[:: lists // 4096 + 1][np.isfinite(examples.offsets[:: lists // 4096 + 1])]
    mean, deviation = sample.mean(axis=0), sample.std(axis=0)
    # The floor keeps a signal that is nearly always zero from getting a wild weight on little evidence.
    scale = np.where(deviation > 1e-4, 1 / np.maximum(deviation, 0.2), 0).astype(np.float32)
    layered = layered & (scale > 0)

    one = WIDE if lists >= MANY_LISTS else NARROW
    two = one // 2
    shapes = [(size,), (size, one), (one,), (one, two), (two,), (two,)]
    weights = np.zeros(sum(int(np.prod(shape)) for shape in shapes), np.float32)
    slope, moment, energy, prior = (np.zeros_like(weights) for _ in range(4))
    linear, first, first_bias, second, second_bias, last = _views(weights, shapes)
    d_linear, d_first, d_first_bias, d_second, d_second_bias, d_last = _views(slope, shapes)
    first[layered] = generator.normal(0, max(layered.sum(), 1) ** -0.5, (layered.sum(), one))
    second[:] = generator.normal(0, one**-0.5, second.shape)
    prior[:size], prior[size:] = LINEAR_PRIOR / lists, LAYER_PRIOR / lists

    steps = max(min(STEPS, EPOCHS * lists // BATCH), 100)
    ones = np.ones(BATCH * width, np.float32)
    for step in range(1, steps + 1):
        batch = generator.integers(lists, size=BATCH)
        raw = examples.signals[batch].reshape(-1, size)
        inputs = (raw - mean) * scale
        hidden = np.maximum(inputs @ first + first_bias, 0)
        deeper = np.maximum(hidden @ second + second_bias, 0)
        scores = (raw @ start.linear + inputs @ linear + deeper @ last).reshape(BATCH, width)
        scores += examples.offsets[batch]
        chances = np.exp(np.maximum(scores - scores.max(axis=1, keepdims=True), -30))
        chances /= chances.sum(axis=1, keepdims=True)
        chances[:, 0] -= 1
        errors = chances.ravel() / BATCH

        d_linear[:], d_last[:] = errors @ inputs, errors @ deeper
        back = errors[:, None] * last * (deeper > 0)
        d_second[:], d_second_bias[:] = hidden.T @ back, ones @ back
        back = (back @ second.T) * (hidden > 0)
        d_first[:], d_first_bias[:] = (inputs.T @ back) * layered[:, None], ones @ back

        slope += prior * weights
        moment += 0.1 * (slope - moment)
        energy += 0.01 * (slope**2 - energy)
        rate = RATE * min(1.0, 2 * (1 - step / (steps + 1))) * (1 - 0.99**step) ** 0.5 / (1 - 0.9**step)
        weights -= rate * moment / (np.sqrt(energy) + 1e-7)
        # Unused units decay into denormal numbers, which would slow every later product many times over.
        weights[np.abs(weights) < 1e-6] = 0

    first = first * scale[:, None]
    low, high = sample.min(axis=0), sample.max(axis=0)
    parts = (
        start.linear + linear * scale,
        low,
        high,
        first,
        first_bias - mean @ first,
        second,
        second_bias,
        last,
    )
    return Network(*(part.astype(np.float32) for part in parts))


def _views(flat: Floats, shapes: list[tuple[int, ...]]) -> list[Floats]:
    ends = np.cumsum([int(np.prod(shape)) for shape in shapes])
    return [part.reshape(shape) for part, shape in zip(np.split(flat, ends[:-1]), shapes, strict=True)]
