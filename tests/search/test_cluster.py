"""Searches on a Dask cluster of two worker processes on the loopback interface."""

import json
import os
import signal
import socket
import time
from concurrent.futures import ThreadPoolExecutor

import joblib
import pytest
from samples import CRIME, dataset, simulated

import oneprior as op
from oneprior.cli import main, searching
from oneprior.search import parallel
from oneprior.search.linear import walk

distributed = pytest.importorskip("distributed")
LOOPBACK = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": 50}


@pytest.fixture(scope="module")
def client():
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **LOOPBACK) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture(autouse=True)
def small_tasks(monkeypatch):
    monkeypatch.setattr(walk, "TASK_LEAVES", 2**12)


def on(client, job):
    """The job's result, checked to have given the workers something to do."""
    with (
        client.as_current(),
        distributed.get_task_stream(client) as stream,
        joblib.parallel_config(backend="dask", client=client),
    ):
        result = job()
    assert stream.data
    return result


def enumerated():
    fit = op.regression("y ~ .", CRIME, rng=0)
    return fit.terms, fit.table, fit.coefficients


def sampled():
    fit = op.regression("y ~ .", simulated(80, 40), tolerance=0.02, rng=0)
    return fit.inclusion, fit.inclusion_error, fit.table


def logistic():
    pima = dataset("pima.csv").iloc[:100]
    formula = f"{pima.columns[-1]} ~ {' + '.join(pima.columns[:4])}"
    return [op.regression(formula, pima, family="binomial", rng=0).table]


@pytest.mark.parametrize("job", [enumerated, sampled, logistic])
def test_a_cluster_gives_the_same_answer(client, job):
    for there, here in zip(on(client, job), job(), strict=True):
        assert there.equals(here)


def test_tasks_run_in_the_workers(client):
    found = on(client, lambda: parallel.each(lambda _: os.getpid(), range(6), threads=1))
    assert set(found) <= set(client.run(os.getpid).values())


def test_the_command_takes_a_scheduler(client, capsys):
    command = ["regression", str(CRIME), "y ~ .", "--json"]
    with distributed.get_task_stream(client) as stream:
        assert main([*command, "--scheduler", client.scheduler.address]) == 0
    there = json.loads(capsys.readouterr().out)
    assert stream.data
    assert main(command) == 0
    assert there == json.loads(capsys.readouterr().out)


def test_a_worker_may_die_in_mid_run(client):
    processes = client.run(os.getpid)

    def kill_a_busy_worker():
        for _ in range(6000):
            for address, tasks in client.processing().items():
                if tasks:
                    os.kill(processes[address], getattr(signal, "SIGKILL", signal.SIGTERM))
                    return address
            time.sleep(0.005)
        return None

    with ThreadPoolExecutor(1) as pool:
        victim = pool.submit(kill_a_busy_worker)
        there = on(client, sampled)
        assert victim.done()
    assert victim.result() in processes.keys() - client.nthreads().keys()
    assert all(a.equals(b) for a, b in zip(there, sampled(), strict=True))


def refusal(capsys, monkeypatch, address):
    monkeypatch.setattr(searching, "PATIENCE", 1)
    assert main(["regression", str(CRIME), "y ~ .", "--scheduler", address]) == 1
    out, err = capsys.readouterr()
    assert not out
    assert "Traceback" not in err
    return err


def test_an_unreachable_scheduler_is_an_error(capsys, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as closed:
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
    assert f"No Dask scheduler answers at {address!r}" in refusal(capsys, monkeypatch, address)


def test_a_scheduler_without_workers_is_an_error(capsys, monkeypatch):
    with distributed.LocalCluster(n_workers=0, **LOOPBACK) as empty:
        assert "has no workers" in refusal(capsys, monkeypatch, empty.scheduler_address)
