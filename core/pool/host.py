"""A GPU host in the pool. Dask's scheduler hands it jobs, which it runs exactly as local ones, in its own workspace."""

import asyncio
import logging
import os
import shutil
import time
from collections.abc import Mapping
from pathlib import Path
from urllib.parse import urlsplit

from distributed import Queue, Worker, get_worker

from trt_workbench.core.analysis.records import Measurement
from trt_workbench.core.errors import WorkbenchError
from trt_workbench.core.jobs import runner
from trt_workbench.core.jobs.job import Job
from trt_workbench.core.jobs.records import EngineCard, Request, Run
from trt_workbench.core.jobs.targets import pool_address
from trt_workbench.core.machine import local_machines
from trt_workbench.core.measurements import newest_measurement
from trt_workbench.core.network import is_loopback
from trt_workbench.core.pool.connection import ANNOUNCEMENT, security
from trt_workbench.core.workspace import Workspace

CHUNK = 8 * 2**20
_GREETING_SECONDS, _ABANDONED_SECONDS = 5, 60
_heard: dict[str, float] = {}
_jobs: dict[str, Job] = {}


def _workspace() -> Workspace:
    """Apart from the host's own, so that the team's jobs stay out of its owner's history."""
    return Workspace(Workspace().root / "pool")


def serve() -> None:
    machines, address = local_machines(), pool_address()[0]
    slots = {machine.target: max(len(machine.gpus), 1) for machine in machines}
    told = [machine.announce().model_dump_json() for machine in machines]

    async def run() -> None:
        async with Worker(
            address,
            host="127.0.0.1" if is_loopback(urlsplit(address).hostname or "") else None,
            security=security(),
            nthreads=sum(slots.values()),
            resources={target: float(count) for target, count in slots.items()},
            memory_limit=0,
            startup_information={ANNOUNCEMENT: lambda _: told},
            dashboard_address="127.0.0.1:0",
            local_directory=str(_workspace().scratch),
            death_timeout=60,
        ) as worker:
            await worker.finished()

    logging.getLogger("distributed.worker").addFilter(lambda record: "out-of-band" not in str(record.msg))
    try:
        asyncio.run(run())
    except (OSError, RuntimeError) as error:
        raise WorkbenchError(f"Could not join the scheduler at {address}: {error}") from error
    raise WorkbenchError(f"The scheduler at {address} has gone, or has dismissed this worker.")


def hold(ticket: str) -> None:
    """Dask's task. It takes a GPU's slot, says where, and keeps it until the sender lets go or falls silent."""
    # When a worker is lost, Dask runs its task again elsewhere. Nobody answers that one, so it must end soon.
    _heard[ticket] = time.monotonic() - _ABANDONED_SECONDS + _GREETING_SECONDS
    where = Queue(ticket)
    where.put(get_worker().address)
    where.close()
    while time.monotonic() - _heard.get(ticket, -_ABANDONED_SECONDS) < _ABANDONED_SECONDS:
        time.sleep(0.05)
    release(ticket)


def release(ticket: str) -> None:
    _heard.pop(ticket, None)
    if job := _jobs.pop(ticket, None):
        _workspace().delete(job)
    shutil.rmtree(_workspace().scratch / ticket, ignore_errors=True)


def _inside(relative: str) -> Path:
    root = _workspace().root
    if not (path := (root / relative).resolve()).is_relative_to(root.resolve()):
        raise WorkbenchError(f"{relative} is outside the worker's workspace.")
    return path


def lacking(ticket: str, paths: list[str]) -> list[str]:
    """Models, samples and plugins are named by their content, so what is here need not come again."""
    _heard[ticket] = time.monotonic()
    return [path for path in paths if not _inside(path).exists()]


def receive(ticket: str, path: str, data: bytes, last: bool) -> None:
    _heard[ticket] = time.monotonic()
    (part := _workspace().scratch / ticket / "part").parent.mkdir(exist_ok=True)
    with part.open("ab") as file:
        file.write(data)
    if last:
        _inside(path).parent.mkdir(parents=True, exist_ok=True)
        os.replace(part, _inside(path))


def name_plugins(build: Job, paths: tuple[str, ...]) -> None:
    """A card names its plugins by their paths on the machine that holds it."""
    card = build.result(EngineCard)
    card.but(settings=card.settings.but(plugins=paths)).write(build.result_path)


def begin(ticket: str, run: Run, needs_gpu: bool, plugins: list[str]) -> None:
    workspace, request = _workspace(), run.request
    if here := tuple(str(_inside(path)) for path in plugins):
        if build := workspace.find_job(getattr(request, "build", "")):
            name_plugins(build, here)
        else:
            request = request.but(settings=request.settings.but(plugins=here))  # type: ignore[union-attr]

    def prepare(job: Job) -> None:
        for path in (workspace.scratch / ticket / "job").glob("*"):
            path.rename(job.folder / path.name)

    machine = next(machine for machine in local_machines() if machine.target == run.target)
    _jobs[ticket] = runner.start(workspace, request, needs_gpu=needs_gpu, prepare=prepare, machine=machine)


def poll(ticket: str, sizes: Mapping[str, int], signals: list[str]) -> tuple[Run, dict[str, bytes]]:
    """The job's state, and what its files have beyond these sizes."""
    _heard[ticket], job = time.monotonic(), _jobs[ticket]
    for name in signals:
        (job.folder / name).touch()
    return job.run, {name: read(ticket, name, size) for name, size in sizes.items()}


def read(ticket: str, name: str, offset: int) -> bytes:
    _heard[ticket], path = time.monotonic(), _jobs[ticket].folder / Path(name).name
    if not path.exists():
        return b""
    with path.open("rb") as file:
        file.seek(offset)
        return file.read(CHUNK)


def measurement(ticket: str) -> tuple[Request, Measurement] | None:
    """The one that a build took of its own engine."""
    job = newest_measurement(_workspace(), _jobs[ticket])
    return (job.run.request, job.result(Measurement)) if job else None
