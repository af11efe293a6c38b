"""Checks on the numbers that callers give. `Metric` checks their vectors."""

from numbers import Integral, Real
from typing import Any

import numpy as np

from broadsheet.model.errors import InvalidArgument

# The built-in type comes first, since it is far quicker to test for.
_WHOLE, _REAL = (int, Integral), (float, Real)


def check_whole(value: Any, field: str, least: int, most: float = np.inf) -> int:
    if not isinstance(value, _WHOLE) or isinstance(value, bool) or not least <= int(value) <= most:
        bounds = f"of at least {least}" if most == np.inf else f"from {least} to {most}"
        raise InvalidArgument(f"{field}: expected a whole number {bounds}, but got {value!r}")
    return int(value)


def check_alpha(alpha: Any) -> float:
    if not isinstance(alpha, _REAL) or not 1 <= float(alpha) < np.inf:
        raise InvalidArgument(f"alpha: expected a finite number of at least 1, but got {alpha!r}")
    return float(alpha)
