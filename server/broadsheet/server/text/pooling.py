"""How a text's token states become one vector, as a model saved by sentence-transformers declares it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from broadsheet.server.text.hashing import Floats

#: From states (texts, tokens, width), and each token's place in its text counted from 1, to (texts, width).
_MODES: dict[str, Callable[[Floats, Floats], Any]] = {
    "cls": lambda states, places: states[:, 0],
    "max": lambda states, places: states.max(axis=1),
    "mean": lambda states, places: states.mean(axis=1),
    "mean_sqrt_len_tokens": lambda states, places: states.sum(axis=1) / len(places) ** 0.5,
    "weightedmean": lambda states, places: places @ states / places.sum(),
    "lasttoken": lambda states, places: states[:, -1],
}
#: Older configs have a flag for each mode. Several are joined in this order.
_FLAGS = {
    "pooling_mode_cls_token": "cls",
    "pooling_mode_max_tokens": "max",
    "pooling_mode_mean_tokens": "mean",
    "pooling_mode_mean_sqrt_len_tokens": "mean_sqrt_len_tokens",
    "pooling_mode_weightedmean_tokens": "weightedmean",
    "pooling_mode_lasttoken": "lasttoken",
}


@dataclass(frozen=True)
class Pooling:
    """The results of the `modes`, end to end."""

    modes: tuple[str, ...]
    #: Whether the prefix's tokens are pooled with the text's.
    include_prefix: bool = True

    @classmethod
    def declared(cls, config: Mapping[str, Any]) -> "Pooling":
        """What `1_Pooling/config.json` asks for, whether or not that is known. With no mode, the mean."""
        modes = config.get("pooling_mode")
        if modes is None:
            flags = [name for name in config if name.startswith("pooling_mode_") and config[name]]
            modes = [_FLAGS[name] for name in _FLAGS if name in flags] + sorted(set(flags) - set(_FLAGS))
        named = tuple(map(str, modes)) if isinstance(modes, list) else (str(modes),)
        return cls(named or ("mean",), bool(config.get("include_prompt", True)))

    @classmethod
    def in_release_0_1(cls, config: Mapping[str, Any]) -> "Pooling":
        """What made the vectors of a space that does not record its pooling."""
        return cls(("cls" if config.get("pooling_mode_cls_token") else "mean",))

    def checked(self) -> "Pooling":
        if unknown := [mode for mode in self.modes if mode not in _MODES]:
            raise ValueError(f"its pooling {unknown[0]!r} is none of {', '.join(_MODES)}")
        return self

    def __str__(self) -> str:
        return " and ".join(map(repr, self.modes)) + ("" if self.include_prefix else " without the prefix")

    def __call__(self, states: Floats, prefix_tokens: int) -> Floats:
        """(texts, tokens, width), with no padding, to (texts, width × modes)."""
        first = 0 if self.include_prefix else min(prefix_tokens, states.shape[1] - 1)
        places = np.arange(first + 1, states.shape[1] + 1, dtype=np.float32)
        return np.hstack([_MODES[mode](states[:, first:], places) for mode in self.modes])
