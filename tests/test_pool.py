"""A real scheduler and two real workers, all on 127.0.0.1, and each with a workspace of its own."""

import os
import signal
import subprocess
import sys
from contextlib import contextmanager

import psutil
import pytest
from support import COMMAND, HANG, RTX, built, cli, free_port, open_page, plugin, press, rerun, sample, tiny, until

from trt_workbench.core import builds
from trt_workbench.core.analysis.records import Measurement
from trt_workbench.core.jobs import runner, targets
from trt_workbench.core.jobs.records import EngineCard, MeasureRequest
from trt_workbench.core.measurements import newest_measurement, start_measurement
from trt_workbench.core.model import store
from trt_workbench.core.pool import connection, host
from trt_workbench.core.shapes.sizes import suggested_profile
from trt_workbench.core.tuning import start_tuning
from trt_workbench.core.workspace import Workspace
from trt_workbench.ui.text import ASSETS


@contextmanager
def running_pool(folder, monkeypatch, count=2, tls=()):
    port = free_port()
    flags = [
        word for pair in zip(("--tls-ca-file", "--tls-cert", "--tls-key"), map(str, tls), strict=False) for word in pair
    ]
    address = f"{'tls' if tls else 'tcp'}://127.0.0.1:{port}"
    scheduler = [
        sys.executable,
        "-m",
        "distributed.cli.dask_scheduler",
        "--host",
        "127.0.0.1",
        "--port",
        str(port),
        "--no-dashboard",
        "--dashboard-address",
        "127.0.0.1:0",
    ]
    processes = [subprocess.Popen([*scheduler, *flags])]
    for number in range(count):
        environment = os.environ | {
            "TRT_WORKBENCH_HOME": str(folder / f"host{number}"),
            "XDG_CACHE_HOME": str(folder / f"cache{number}"),
        }
        processes.append(subprocess.Popen([*COMMAND, "worker", address, *flags], env=environment))
    monkeypatch.setenv("TRT_WORKBENCH_POOL", "[]")
    targets.join_pool(address, *(tls or [None] * 3))
    try:
        until(lambda: targets.pool_targets() and len(connection.workers()) == count)
        yield processes
    finally:
        for client in connection._clients.values():
            client.close()
        for process in processes:
            process.kill()
            process.wait()


@pytest.fixture
def pool(tmp_path, monkeypatch):
    with running_pool(tmp_path, monkeypatch) as processes:
        yield processes


def send(workspace, model, **changes):
    return builds.start_build(
        workspace, model, [suggested_profile(model.facts)], RTX.but(**changes), next(iter(targets.targets()))
    )


def busy(pool):
    return [process for process in pool[1:] if psutil.Process(process.pid).children()]


def test_builds_spread_over_the_workers_and_a_model_travels_once(workspace, pool, tmp_path, monkeypatch):
    monkeypatch.setattr(host, "CHUNK", 2**18)
    model, slow = sample(workspace, "unet"), plugin(tmp_path, "sleep(2);")
    jobs = [send(workspace, model, optimization_level=level, plugins=(slow,)) for level in (1, 2)]
    assert [job.wait(120).state for job in jobs] == ["done"] * 2, jobs[0].run.error
    assert jobs[0].has_engine and jobs[0].result(EngineCard).settings.plugins == (slow,)
    assert "Building the engine" in jobs[0].log and jobs[0].events
    copies = {path: path.stat().st_ino for path in tmp_path.glob("host*/pool/models/*/weights.bin")}
    assert [path.read_bytes() for path in copies] == [model.weights.read_bytes()] * 2

    test = press(open_page("build", model=model.id), "Build for")
    assert rerun(test).sidebar.multiselect[0].options == [workspace.jobs("build")[0].run.target]
    assert workspace.jobs("build")[0].has_engine
    assert {path: path.stat().st_ino for path in copies} == copies
    until(lambda: not list(tmp_path.glob("host*/pool/runs/*")))


def test_a_measurement_that_a_host_took_comes_back_with_its_engine(workspace, pool, tmp_path):
    model, go = store.add(workspace, tiny(), "m", "test"), tmp_path / "go"
    job = send(workspace, model, plugins=(plugin(tmp_path, f'while (access("{go}", F_OK)) usleep(10000);'),))
    (there,) = until(lambda: list(tmp_path.glob("host*/pool/runs/build-*")))
    request = MeasureRequest(model=model.id, build=there.name, profile=0, point={"batch": 1})
    runner.record(Workspace(there.parents[1]), request, taken := Measurement.read(ASSETS / "recorded.json"))
    go.touch()
    assert job.wait(120).state == "done"
    assert newest_measurement(workspace, job).result(Measurement) == taken
    until(lambda: not list(tmp_path.glob("host*/pool/runs/*")))


def test_cancel_and_lost_workers(workspace, pool, tmp_path):
    model, hang = store.add(workspace, tiny(), "m", "test"), plugin(tmp_path, HANG)
    jobs = [send(workspace, model, plugins=(hang,), optimization_level=level) for level in (1, 2, 3)]
    until(lambda: sorted(job.run.state for job in jobs) == ["queued", "running", "running"])
    for job in sorted(jobs, key=lambda job: job.run.state):
        job.cancel()
    assert [job.wait(60).state for job in jobs] == ["cancelled"] * 3
    until(lambda: not busy(pool))

    job = send(workspace, model, plugins=(hang,))
    first = until(lambda: job.events and busy(pool))[0]
    first.send_signal(signal.SIGKILL)
    first.wait()
    pool = [process for process in pool if process is not first]
    until(lambda: busy(pool))[0].send_signal(signal.SIGKILL)
    assert job.wait(90).state == "failed" and "was lost" in job.run.error


def test_tls(workspace, tmp_path, monkeypatch):
    certificate, key = tmp_path / "cert.pem", tmp_path / "key.pem"
    subprocess.run(
        [
            "openssl",
            "req",
            "-x509",
            "-newkey",
            "rsa:2048",
            "-nodes",
            "-subj",
            "/CN=pool",
            "-keyout",
            key,
            "-out",
            certificate,
        ],
        check=True,
        capture_output=True,
    )
    with running_pool(tmp_path, monkeypatch, 1, (certificate, certificate, key)):
        assert send(workspace, store.add(workspace, tiny(), "m", "test")).wait(120).state == "done"


@pytest.mark.parametrize(
    "arguments",
    [
        ("worker", "tcp://pool.invalid:8786"),
        ("ui", "--scheduler", "pool.invalid:8786"),
        ("worker", "tls://pool.invalid:8786"),
    ],
)
def test_off_loopback_nothing_connects_without_tls(arguments):
    result = cli(*arguments)
    assert result.exit_code == 2 and "tls" in result.output


def test_with_no_scheduler_jobs_run_here_and_the_page_says_so(workspace, monkeypatch):
    monkeypatch.setenv("TRT_WORKBENCH_POOL", f'["tcp://127.0.0.1:{free_port()}"]')
    assert "No worker answers" in open_page("model").sidebar.warning[0].value
    built(workspace, store.add(workspace, tiny(), "m", "test"))


@pytest.mark.gpu
def test_measuring_and_tuning_in_the_pool(workspace, pool):
    model = store.add(workspace, tiny(), "m", "test")
    build = send(workspace, model, check=True)
    assert build.wait(120).state == "done" and build.result(EngineCard).accuracy.verdict == "passed"
    assert newest_measurement(workspace, build).result(Measurement).layers
    run = start_measurement(workspace, build, {}, seconds=0.1)
    assert run.wait(120).state == "done" and run.result(Measurement).gpu_ms.median > 0
    tuning = start_tuning(workspace, model, [suggested_profile(model.facts)], [], RTX, 10, target=build.run.target)
    assert tuning.wait(300).state == "done", tuning.run.error
    assert "on another host of the pool" in tuning.log and tuning.has_engine


def test_a_worker_that_loses_its_scheduler_fails_so_that_it_can_be_restarted(tmp_path, monkeypatch):
    with running_pool(tmp_path, monkeypatch, 1) as (scheduler, worker):
        scheduler.terminate()
        assert worker.wait(90) == 1
