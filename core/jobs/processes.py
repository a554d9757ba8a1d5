"""Start worker processes, ahead of their jobs where that is known to pay: their imports take half a second."""

import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import psutil

from trt_workbench.core.jobs.job import Job
from trt_workbench.core.machine import Gpu, this_machine
from trt_workbench.core.workspace import Workspace

# Linux kills a worker when the thread that started it ends, so one lasting thread starts them all and owns the spare.
_starter = ThreadPoolExecutor(1)
_spare: list[tuple[dict[str, str], psutil.Popen]] = []
_serving = threading.Event()


def _environment(gpu: Gpu | None) -> dict[str, str]:
    settings = {"PYTHONUNBUFFERED": "1", "PYTHONIOENCODING": "utf-8", "HF_HUB_DISABLE_PROGRESS_BARS": "1"}
    return os.environ | settings | ({"CUDA_VISIBLE_DEVICES": gpu.uuid} if gpu else {})


def _start(environment: dict[str, str], *kinds: str) -> psutil.Popen:
    command = [sys.executable, "-P", "-m", "trt_workbench.core.jobs.worker", str(os.getpid()), *kinds]
    return psutil.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, env=environment, start_new_session=True
    )


def _start_spare(*kinds: str) -> None:
    environment = _environment(this_machine().gpu)
    if _spare and _spare[0][0] != environment:
        _spare.pop()[1].stdin.close()  # With no order, it ends.
    if not _spare:
        _spare.append((environment, _start(environment, *kinds)))


def _take(environment: dict[str, str]) -> psutil.Popen:
    if _spare and _spare[0][1].poll() is not None:
        _spare.clear()
    return _spare.pop()[1] if _spare and _spare[0][0] == environment else _start(environment)


def expect(kind: str) -> None:
    """Have a worker ready for the next job, with the code for this kind loaded."""
    _starter.submit(_start_spare, kind)


def keep_ready() -> None:
    """For a server: from now on, have a worker ready between jobs."""
    _serving.set()
    replenish()


def replenish() -> None:
    if _serving.is_set():
        _starter.submit(_start_spare, "open", "build", "measure")


def assign(workspace: Workspace, job: Job, gpu: Gpu | None) -> psutil.Popen:
    """A worker that has been told to do this job, and sees only this GPU."""
    # A server's probe runs unasked, and a click on Build would find the spare gone.
    unasked = _serving.is_set() and job.run.request.kind == "probe"
    worker = _starter.submit(_start if unasked else _take, _environment(gpu)).result()
    with worker.stdin as orders:
        orders.write(os.fsencode(workspace.root / job.id))
    return worker
