"""Do a job in a worker process on this host, and watch it until it ends in any way."""

import os
import shutil
import time
from contextlib import ExitStack, suppress

import platformdirs
import psutil
from filelock import FileLock, Timeout

from trt_workbench.core.jobs import processes
from trt_workbench.core.jobs.deaths import explain_death, explain_hang
from trt_workbench.core.jobs.job import Job
from trt_workbench.core.jobs.records import Fault, Run
from trt_workbench.core.machine import Gpu, Machine
from trt_workbench.core.workspace import Workspace

_POLL_SECONDS = 0.02
_BUSY_PATIENCE = 15
"""A silent worker that still uses the CPU gets this many times as long as an idle one."""


def gpu_lock(gpu: Gpu) -> FileLock:
    """Shared by all of a user's workspaces, so that no job disturbs another's timings."""
    return FileLock(platformdirs.user_cache_path("trt-workbench", False, ensure_exists=True) / f"{gpu.uuid}.lock")


def _free_gpu(job: Job, machine: Machine, held: ExitStack) -> Gpu | None:
    """Wait for the first of the machine's GPUs that no job has. None if the job is cancelled meanwhile."""
    while not job.cancel_path.exists():
        for gpu in machine.gpus:
            with suppress(Timeout):
                held.enter_context(gpu_lock(gpu).acquire(blocking=False))
                return gpu
        time.sleep(2 * _POLL_SECONDS)
    return None


def run_here(workspace: Workspace, job: Job, run: Run, machine: Machine, needs_gpu: bool) -> Run:
    with ExitStack() as held:
        gpu, started = _free_gpu(job, machine, held) if needs_gpu and machine.gpus else machine.gpu, time.monotonic()
        if job.cancel_path.exists():
            return run.but(state="cancelled")
        run.but(state="running").write(job.run_path)
        held.callback(processes.replenish)
        return _work(workspace, job, run, gpu).but(seconds=time.monotonic() - started)


def _work(workspace: Workspace, job: Job, run: Run, gpu: Gpu | None) -> Run:
    with processes.assign(workspace, job, gpu) as worker:
        watch = _HangWatch(job, worker)
        while worker.poll() is None:
            if job.cancel_path.exists() or (silence := watch.hung_for()):
                _kill(worker)
                return (
                    run.but(state="cancelled")
                    if job.cancel_path.exists()
                    else run.but(state="failed", error=explain_hang(job, silence))
                )
            time.sleep(_POLL_SECONDS)
    if job.fault_path.exists():
        fault = Fault.read(job.fault_path)
        if fault.again:
            for path in (job.fault_path, job.result_path):
                path.unlink(missing_ok=True)
            shutil.rmtree(job.scratch, ignore_errors=True)
            (run := run.but(request=fault.again, state="running")).write(job.run_path)
            return _work(workspace, job, run, gpu)
        return run.but(state="failed", error=fault.message, findings=fault.findings)
    if job.result_path.exists():
        return run.but(state="done")
    return run.but(state="failed", error=explain_death(job, worker.returncode))


def _kill(worker: psutil.Process) -> None:
    with suppress(psutil.NoSuchProcess):
        for process in (*worker.children(recursive=True), worker):
            with suppress(psutil.NoSuchProcess):
                process.kill()


class _HangWatch:
    def __init__(self, job: Job, worker: psutil.Process) -> None:
        self._job, self._worker = job, worker
        self._patience = float(os.environ.get("TRT_WORKBENCH_HANG_SECONDS", 120))
        self._output, self._cpu = 0, 0.0
        self._spoke = self._worked = time.monotonic()

    def hung_for(self) -> float:
        """How long the worker has been silent, once that is too long. Otherwise 0."""
        now = time.monotonic()
        output = sum(path.stat().st_size for path in (self._job.log_path, self._job.events_path) if path.exists())
        if output != self._output:
            self._output, self._spoke, self._worked = output, now, now
        with suppress(psutil.Error):
            if (cpu := sum(self._worker.cpu_times()[:4])) > self._cpu + 0.1:
                self._cpu, self._worked = cpu, now
        hung = now - self._worked > self._patience or now - self._spoke > self._patience * _BUSY_PATIENCE
        return now - self._spoke if hung else 0
