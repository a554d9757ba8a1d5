"""Have a job done in the pool, mirroring its folder here, so that it looks like a local one to everything else."""

import asyncio
import secrets
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from distributed import Queue

from trt_workbench.core.errors import WorkbenchError
from trt_workbench.core.jobs import runner
from trt_workbench.core.jobs.job import Job
from trt_workbench.core.jobs.records import BuildRequest, EngineCard, EngineRequest, Run, TuneRequest
from trt_workbench.core.pool import host
from trt_workbench.core.pool.connection import announced, client
from trt_workbench.core.records import digest, replacing, write_atomically
from trt_workbench.core.workspace import Workspace

T = TypeVar("T")
_ANSWER_SECONDS = 30
_ATTEMPTS = 2


class _LostError(Exception):
    """The worker, or the way to it, is gone."""


async def _in_thread(function: Callable[..., T], *arguments: Any) -> T:
    """File work must not hold up the worker's event loop."""
    return await asyncio.to_thread(function, *arguments)


class _Lease:
    """A GPU's slot on one worker."""

    def __init__(self, workspace: Workspace, job: Job, run: Run) -> None:
        self.workspace, self.job, self.run, self.address = workspace, job, run, ""
        self.pool, self.ticket = client(), f"{job.id}-{secrets.token_hex(3)}"
        self._where = Queue(self.ticket, self.pool)
        self._task = self.pool.submit(host.hold, self.ticket, resources={run.target: 1}, key=self.ticket)

    def call(self, function: Callable[..., T], *arguments: Any) -> T:
        async def ask() -> Any:
            return await self.pool.run(
                _in_thread, function, self.ticket, *arguments, workers=[self.address], on_error="return"
            )

        try:
            answer = self.pool.sync(ask, callback_timeout=_ANSWER_SECONDS)[self.address]
        except Exception as error:  # Dask has many ways to say that a peer went away.
            raise _LostError from error
        if isinstance(answer, OSError) and answer.errno and not isinstance(answer, ConnectionError):
            raise WorkbenchError(f"The worker at {self.address} could not go on: {answer.strerror}.")
        if isinstance(answer, BaseException):
            raise answer if isinstance(answer, WorkbenchError) else _LostError from answer
        return answer

    def _granted(self, seconds: float) -> str:
        """The address of the worker that has taken the task. A `get` that timed out would flood the scheduler's log."""
        deadline = time.monotonic() + seconds
        with suppress(OSError, KeyError):
            while not self._where.qsize() and time.monotonic() < deadline:
                time.sleep(0.02)
            return self._where.get(timeout=5) if self._where.qsize() else ""
        time.sleep(seconds)
        return ""

    def wait_for_a_worker(self) -> bool:
        while not self.job.cancel_path.exists():
            if address := self._granted(0.2):
                self.address = address
                return True
            if self.run.target not in announced() or self._task.done():
                raise WorkbenchError(
                    f"The pool has no worker with {self.run.target} any more. Start one, and try again."
                )
        return False

    def send(self, source: Path, path: str) -> None:
        with source.open("rb") as file:
            while not self.job.cancel_path.exists():
                data = file.read(host.CHUNK)
                self.call(host.receive, path, data, len(data) < host.CHUNK)
                if len(data) < host.CHUNK:
                    return

    def send_inputs(self) -> list[str]:
        """Returns where the job's plugins are on the worker."""
        workspace, job, request = self.workspace, self.job, self.run.request
        build = workspace.find_job(getattr(request, "build", ""))
        settings = build.result(EngineCard).settings if build else getattr(request, "settings", None)
        files = [build.engine_path, build.result_path, build.folder / "name.txt", build.run_path] if build else []
        if model := workspace.find_model(request.model or ""):
            samples = sorted((model.samples / settings.samples).iterdir()) if settings and settings.samples else []
            files += [
                model.path,
                model.weights,
                model.view_path,
                model.nodes_path,
                model.facts_path,
                *samples,
                model.record_path,
            ]
        shared = {file.relative_to(workspace.root).as_posix(): file for file in files if file.exists()}
        plugins = {
            f"caches/plugins/{digest(Path(path))}/{Path(path).name}": Path(path)
            for path in (settings.plugins if settings else ())
        }
        for path in self.call(host.lacking, [*shared, *plugins]):
            self.send((shared | plugins)[path], path)
        for file in (job.inputs_path, job.engine_path, job.cases_path):
            if file.exists():
                self.send(file, f"scratch/{self.ticket}/job/{file.name}")
        return list(plugins)

    def follow(self) -> Run:
        job, shown = self.job, "queued"
        growing = (job.log_path, job.events_path)
        for path in growing:
            path.write_bytes(b"")
        while True:
            sizes = {path.name: path.stat().st_size for path in growing} | {job.live_path.name: 0}
            there, fresh = self.call(
                host.poll, sizes, [path.name for path in (job.cancel_path, job.stop_path) if path.exists()]
            )
            for path in growing:
                with path.open("ab") as file:
                    file.write(fresh[path.name])
            if live := fresh[job.live_path.name]:
                write_atomically(job.live_path, live)
            if not there.active:
                return self.run.but(
                    state=there.state, seconds=there.seconds, error=there.error, findings=there.findings
                )
            if there.state != shown:
                self.run.but(state=(shown := there.state)).write(job.run_path)
            time.sleep(0.1)

    def fetch(self, path: Path) -> None:
        if data := self.call(host.read, path.name, 0):
            with replacing(path) as scratch, scratch.open("wb") as file:
                while data:
                    file.write(data)
                    data = self.call(host.read, path.name, file.tell())

    def end(self, answering: bool) -> None:
        with suppress(Exception):
            self._task.cancel()
            if answering:  # A slot that was granted just as its job was cancelled must be freed too.
                self.address = self.address or self._granted(0.3)
                if self.address:
                    self.call(host.release)
        with suppress(Exception):
            self._where.close()


def run_there(workspace: Workspace, job: Job, run: Run, needs_gpu: bool) -> Run:
    """If its worker is lost, the job is run once more on another."""
    lost = ""
    for _ in range(_ATTEMPTS):
        lease, answering = _Lease(workspace, job, run), True
        try:
            if not lease.wait_for_a_worker():
                return run.but(state="cancelled")
            plugins = lease.send_inputs()
            if job.cancel_path.exists():
                return run.but(state="cancelled")
            lease.call(host.begin, run, needs_gpu, plugins)
            if (ended := lease.follow()).state == "done":
                if run.request.kind != "engine":
                    lease.fetch(job.engine_path)
                for path in (job.cache_path, job.result_path):
                    lease.fetch(path)
                if plugins and isinstance(run.request, BuildRequest | TuneRequest | EngineRequest):
                    host.name_plugins(job, run.request.settings.plugins)
                if run.request.kind == "build" and (taken := lease.call(host.measurement)):
                    request, result = taken
                    runner.record(workspace, request.but(build=job.id), result)
            return ended
        except _LostError:
            lost, answering = f"The worker at {lease.address} was lost. ", False
            run.write(job.run_path)
        except WorkbenchError as error:
            raise WorkbenchError(f"{lost}{error}") from error
        finally:
            lease.end(answering)
    raise WorkbenchError(f"{lost}So was the one before it, so the job was given up.")
