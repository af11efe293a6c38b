"""How the kernels of a feed are compiled.

Each takes microseconds, so it keeps the GIL: handing that to a waiting thread takes longer than the work.
NumPy hands it over for every sort and matrix product, which is why a feed's path makes hardly any.
"""

from pathlib import Path
from typing import Any, cast

from numba import njit

from broadsheet.server.index.jit import SHARED, Function, fingerprint

_OPTIONS: dict[str, Any] = {
    "fastmath": {"reassoc", "contract"},
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
}
#: These kernels have constants and steps from all over the package compiled in.
_SOURCES = SHARED + fingerprint(*sorted(Path(__file__).parent.glob("*.py")))


def brief(function: Function) -> Function:
    function.__qualname__ += _SOURCES
    return cast(Function, njit(cache=True, **_OPTIONS)(function))
