"""Sends requests that are already encoded, so that the server is what is measured."""

import itertools
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial

import grpc
import numpy as np

from broadsheet.client.connection import OPTIONS, headers
from broadsheet.wire import METHODS, encode


def encoded(name, **fields):
    return encode(METHODS[name].request, fields).SerializeToString()


@contextmanager
def stub(address, path, key=None):
    """A function from a request's bytes to the reply's. A call that fails raises, and is not retried."""
    with grpc.insecure_channel(address, OPTIONS) as channel:
        yield partial(channel.unary_unary(path, _registered_method=True), timeout=30, metadata=headers(key))


def _together(count, work):
    with ThreadPoolExecutor(count) as pool:
        return list(pool.map(work, range(count)))


def latencies(call, requests, per_second, finished, callers=16):
    """Milliseconds for calls sent at a steady rate, until `finished(seconds so far)`.

    Each counts from when it was due, so a stall shows in every call that it held up.
    """
    began = time.perf_counter()

    def caller(first):
        found = []
        for number in itertools.count(first, callers):
            if finished(number / per_second):
                break
            due = began + number / per_second
            time.sleep(max(0, due - time.perf_counter()))
            call(next(requests))
            found.append(time.perf_counter() - due)
        return found

    return np.concatenate(_together(callers, caller)) * 1000
