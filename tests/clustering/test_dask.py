"""A real Dask cluster of several processes, on loopback."""

import os
import signal
import socket
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from distributed import LocalCluster

from broadsheet.model.errors import InvalidArgument
from broadsheet.server.clustering import cluster_readers, machines
from broadsheet.server.clustering import run as running
from harness.planted import shaded


def test_workers_give_the_one_machine_result_though_one_is_killed(tmp_path, monkeypatch):
    monkeypatch.setattr(running, "SAMPLE", 900)
    readers = shaded(3000)

    def load(at, fatal):
        """Notes which process read the shard. The first to read a fatal one dies doing so."""
        (tmp_path / f"read-by-{os.getpid()}").touch()
        if fatal and not (tmp_path / "killed").exists():
            (tmp_path / "killed").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return readers[at : at + 500]

    def kill_a_worker(stage):
        if stage == "members":
            os.kill(next(iter(cluster.workers.values())).pid, signal.SIGKILL)

    with LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0", silence_logs=50
    ) as cluster:
        shards = [partial(load, at, at == 1000) for at in range(0, 3000, 500)]
        spread = cluster_readers(
            shards, spherical=True, seed=5, scheduler=cluster.scheduler_address, progress=kill_a_worker
        )
    processes = {int(path.name.split("-")[-1]) for path in tmp_path.glob("read-by-*")}
    assert (tmp_path / "killed").exists()
    assert len(processes) >= 2
    assert os.getpid() not in processes

    alone = cluster_readers(shards, spherical=True, seed=5)
    np.testing.assert_array_equal(spread.clusters.centroids, alone.clusters.centroids)
    assert replace(spread.report, seconds={}) == replace(alone.report, seconds={})


def test_an_absent_scheduler_is_named(monkeypatch):
    monkeypatch.setattr(machines, "_PATIENCE", 0.3)
    with socket.socket() as ours:  # Bound but not listening, so nobody else can be at this address.
        ours.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{ours.getsockname()[1]}"
        with pytest.raises(InvalidArgument, match=address):
            cluster_readers([], spherical=True, scheduler=address)
