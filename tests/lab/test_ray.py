"""The server's private Ray: its fits, its manners, and its end."""

import ipaddress
import re
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import psutil
import pytest

import surefoot
from surefoot_engine.search import History, Problem, Range, Space, restarts
from surefoot_service.fitting import WorkersLost, fit_here, open_workers
from surefoot_service.fitting.schedule import LARGE_RUNS
from tests.lab.network import network
from tests.lab.support import fitted_on_ray, new_study
from tests.processes import descendants, free_port, is_alive, wait_until

PATIENCE = 240


def bowl(runs, dimensions=2):
    random = np.random.default_rng(runs)
    settings = random.random((runs, dimensions))
    heights = -np.sum((settings - 0.4) ** 2, axis=1, keepdims=True) + random.normal(0, 0.02, (runs, 1))
    history = History(
        np.arange(1, runs + 1),
        settings,
        np.empty((runs, 0)),
        settings[:, 0] < 0.8,
        heights,
        heights * np.nan,
        np.zeros(runs, bool),
    )
    return Problem(Space((Range(0, 1),) * dimensions)), history


def is_loopback(address):
    ip = ipaddress.ip_address(address)
    return (getattr(ip, "ipv4_mapped", None) or ip).is_loopback


def private_folder(processes):
    return next(Path(word) for process in processes for word in process.cmdline() if "/surefoot-" in word)


def test_off_needs_no_workers_and_a_bad_address_is_named():
    assert open_workers("off") is None
    with pytest.raises(ValueError, match="HOST:PORT"):
        open_workers("locl")


def test_fits_fail_at_once_while_a_cluster_is_away(caplog):
    workers = open_workers(f"127.0.0.1:{free_port()}")
    try:
        assert isinstance(workers.submit("study", *bowl(5)).exception(timeout=0), WorkersLost)
        wait_until(lambda: "cannot reach the Ray head" in caplog.text)
        assert not workers.ready
    finally:
        workers.close()


def test_the_server_never_imports_ray():
    check = "import sys, surefoot_service.server; sys.exit('ray' in sys.modules)"
    subprocess.run([sys.executable, "-c", check], check=True)


def test_a_private_ray_fits_on_loopback_and_dies_with_a_killed_server(serve):
    server = serve(ray="local")
    with surefoot.connect(server.address) as client:
        study = new_study(client)
        study.suggest().report(0.0)  # It answers before Ray is up.
        wait_until(lambda: "CPUs for fitting" in server.output, PATIENCE)
        wait_until(lambda: fitted_on_ray(study), PATIENCE)

    started = descendants(server.process.pid)
    folder = private_folder(started)
    fitter = psutil.Process(int(surefoot.connect(server.address).study("bowl").diagnostics().fitted_on.split()[2]))
    assert fitter in started
    assert fitter.nice() > psutil.Process().nice()
    sockets = [connection for process in started for connection in process.net_connections()]
    assert len(sockets) > 5
    assert all(is_loopback(end.ip) for connection in sockets for end in (connection.laddr, connection.raddr) if end)

    assert folder.is_dir()
    server.kill()
    wait_until(lambda: not any(map(is_alive, started)) and not folder.exists())


@pytest.mark.system
def test_ctrl_c_during_rays_start_leaves_nothing(serve):
    server = serve(ray="local")
    wait_until(lambda: descendants(server.process.pid, "gcs_server"), PATIENCE)
    started = descendants(server.process.pid)
    folder = private_folder(started)
    server.process.send_signal(signal.SIGINT)
    assert server.process.wait(60) == 0
    assert not folder.exists()
    wait_until(lambda: not any(map(is_alive, started)))
    assert "Traceback" not in server.output


@pytest.mark.system
def test_workers_make_the_same_fits_and_large_ones_hold_up_no_small_one():
    workers = open_workers("local")
    try:
        workers.wait_while_starting(PATIENCE)
        assert workers.ready
        runs = next(runs for runs in range(10, 5000, 10) if restarts(runs) > 1)
        assert workers.submit("medium", *bowl(runs)).result().fit.score == pytest.approx(
            fit_here(*bowl(runs)).fit.score
        )
        with pytest.raises(RuntimeError, match="AttributeError"):
            workers.submit("broken", None, bowl(5)[1]).result()

        large = [workers.submit(f"large-{index}", *bowl(3 * LARGE_RUNS, 20)) for index in range(40)]
        for _ in range(5):
            assert workers.submit("small", *bowl(10)).result().fit.count == 10
        assert not large[-1].done()
    finally:
        workers.close()
    assert isinstance(large[-1].exception(timeout=0), WorkersLost)


@pytest.mark.system
def test_a_private_ray_tries_to_reach_nothing_but_loopback(tmp_path):
    program = """
import time
from surefoot_service.fitting import open_workers
from tests.lab.test_ray import PATIENCE, bowl, wait_until
workers = open_workers("local")
wait_until(lambda: workers.ready, PATIENCE)
workers.submit("study", *bowl(10)).result()
time.sleep(5)  # Ray's reporting starts in the background.
workers.close()
"""
    trace = ["strace", "-f", "--seccomp-bpf", "-e", "trace=bind,connect,sendto,sendmmsg", "-o", tmp_path / "trace"]
    with network("server") as hosts:
        command = [*hosts["server"].prefix, *trace, sys.executable, "-c", program]
        subprocess.run(command, cwd=Path(__file__).parents[2], check=True, timeout=2 * PATIENCE)
    calls = [line for line in (tmp_path / "trace").read_text().splitlines() if "AF_INET" in line]
    assert sum("connect(" in call for call in calls) > 5
    addresses = {call: re.search(r'(?:inet_addr\(|AF_INET6, )"([^"]+)"', call)[1] for call in calls}
    assert [call for call, address in addresses.items() if not is_loopback(address)] == []
