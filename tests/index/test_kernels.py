import importlib
import pkgutil

import numpy as np
import pytest
from numba.core.dispatcher import Dispatcher

import broadsheet.server.index as package
from broadsheet.server.index import METRICS, IndexSettings, LiveIndex, Selection, warm
from tests.index.shapes import make


def kernels():
    modules = [
        importlib.import_module(f"{package.__name__}.{m.name}")
        for m in pkgutil.iter_modules(package.__path__)
    ]
    found = {value for module in modules for value in vars(module).values() if isinstance(value, Dispatcher)}
    return [kernel for kernel in found if not kernel.targetoptions.get("no_cpython_wrapper")]


def test_every_kernel_releases_the_gil():
    assert len(kernels()) > 10 and all(kernel.targetoptions["nogil"] for kernel in kernels())


@pytest.mark.parametrize("metric", METRICS)
def test_nothing_is_left_to_compile_after_warming(metric):
    warm(metric)
    compiled = {kernel: len(kernel.signatures) for kernel in kernels()}
    vectors, queries, weights = make("clustered", metric, 2100, 10, queries=70)
    for options in {"kind": "auto"}, {"kind": "lsh", "tables": 3}:
        settings = IndexSettings(metric=metric, weights=weights, **options)
        index = LiveIndex(settings, range(2100), [str(i) for i in range(2100)], vectors)
        index.put([0], ["0"], vectors[:1].tolist())
        for asked in queries, queries[:1].tolist(), np.frombuffer(queries[0].tobytes(), np.float32):
            index.search(asked, 3)
            index.search(asked, 30, among=Selection(np.ones(50, bool)), alpha=2)
    assert {kernel: len(kernel.signatures) for kernel in kernels()} == compiled
