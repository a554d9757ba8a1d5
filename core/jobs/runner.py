"""Start a job, on this host or in the pool, with a thread that sees it to its end."""

import secrets
import shutil
import threading
from collections.abc import Callable
from contextlib import ExitStack, suppress
from datetime import UTC, datetime

from filelock import FileLock

from trt_workbench.core.errors import WorkbenchError
from trt_workbench.core.jobs.job import Job
from trt_workbench.core.jobs.local import run_here
from trt_workbench.core.jobs.records import Request, Run
from trt_workbench.core.jobs.targets import machine_of
from trt_workbench.core.machine import Machine
from trt_workbench.core.records import Record
from trt_workbench.core.workspace import Workspace


def _new(workspace: Workspace, request: Request, key: str = "") -> tuple[Job, Run]:
    run = Run(request=request, created=datetime.now(UTC), key=key)
    return workspace.new_job(f"{request.kind}-{run.created:%Y%m%d-%H%M%S}-{secrets.token_hex(3)}"), run


def record(workspace: Workspace, request: Request, result: Record, name: str = "") -> Job:
    """Keep a result that took no worker of its own."""
    job, run = _new(workspace, request)
    result.write(job.result_path)
    job.rename(name)
    run.but(state="done").write(job.run_path)
    return job


def start(
    workspace: Workspace,
    request: Request,
    key: str = "",
    needs_gpu: bool = False,
    prepare: Callable[[Job], object] | None = None,
    target: str = "",
    machine: Machine | None = None,
) -> Job:
    """`prepare` puts files in the job's folder before it starts. `machine` overrides the one that `target` names."""
    machine = machine or machine_of(target)
    job, run = _new(workspace, request, key)
    run = run.but(target=machine.target)
    with ExitStack() as held:
        held.enter_context(job.ownership())
        try:
            if prepare:
                prepare(job)
            run.write(job.run_path)
        except BaseException:
            shutil.rmtree(job.folder, ignore_errors=True)
            raise
        arguments = (workspace, job, run, machine, needs_gpu, held.pop_all())
    threading.Thread(target=_supervise, args=arguments, name=job.id, daemon=True).start()
    return job


def start_once(
    workspace: Workspace, request: Request, key: str, needs_gpu: bool = False, target: str = "", retry: bool = True
) -> Job:
    """The job with this key that is running or has its engine, or else a new one.

    Without `retry`, any that ended by itself counts.
    """
    with FileLock(workspace.scratch / "start.lock"):
        for job in workspace.jobs(request.kind, request.model):
            if job.run.key == key and (
                job.run.active or (job.has_engine if retry else job.run.state in ("done", "failed"))
            ):
                return job
        return start(workspace, request, key, needs_gpu, target=target)


def _supervise(workspace: Workspace, job: Job, run: Run, machine: Machine, needs_gpu: bool, held: ExitStack) -> None:
    with held:
        try:
            if machine.announced is None:
                ended = run_here(workspace, job, run, machine, needs_gpu)
            else:
                from trt_workbench.core.pool.remote import run_there

                ended = run_there(workspace, job, run, needs_gpu)
        except WorkbenchError as error:
            ended = run.but(state="failed", error=str(error))
        except OSError as error:
            ended = run.but(state="failed", error=f"The job could not go on: {error.strerror or error}.")
        shutil.rmtree(job.scratch, ignore_errors=True)
        if ended.state != "done":
            for partial in (job.engine_path, job.cache_path, *job.folder.glob(".*")):
                partial.unlink(missing_ok=True)
        with suppress(OSError):  # With no room even for this, the job shows as interrupted.
            ended.write(job.run_path)
