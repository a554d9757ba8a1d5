"""What the code of a job gets to work with, inside the worker."""

import time
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from trt_workbench.core.diagnose.finding import Finding
from trt_workbench.core.errors import WorkbenchError
from trt_workbench.core.jobs.job import Job
from trt_workbench.core.jobs.records import Event, TuneRequest
from trt_workbench.core.workspace import Workspace

_EVENT_GAP_SECONDS = 0.2


class TaskError(WorkbenchError):
    """A failure with findings that explain it."""

    def __init__(self, message: str, findings: Sequence[Finding]) -> None:
        super().__init__(message)
        self.findings = tuple(findings)


class AgainError(Exception):
    """The job must start over in a fresh process, as some of a runtime's settings are global to one."""

    def __init__(self, request: TuneRequest) -> None:
        self.request = request


def with_cause(error: WorkbenchError) -> str:
    """The message, then the first finding that explains it."""
    findings = error.findings if isinstance(error, TaskError) else ()
    return " ".join([str(error), *(finding.message for finding in findings[:1])])


class Task:
    def __init__(self, workspace: Workspace, job: Job) -> None:
        self.workspace, self.job = workspace, job
        self._last = Event(time=0, stage="", fraction=0)
        self._start = self._end = 0.0

    @cached_property
    def scratch(self) -> Path:
        """A folder that is deleted when the job ends, however it ends."""
        self.job.scratch.mkdir(exist_ok=True)
        return self.job.scratch

    def stage(self, name: str, until: float = 0) -> None:
        """Begin a stage that ends at this fraction of the whole job, or that leaves the bar where it is."""
        self._start, self._end = self._end, max(until, self._end)
        print(f"[I] {name}")
        self._emit(Event(time=time.time(), stage=name, fraction=self._start))

    def progress(self, fraction: float, detail: str = "") -> None:
        """Say how far the current stage is."""
        if time.time() - self._last.time > _EVENT_GAP_SECONDS:
            overall = max(self._start + (self._end - self._start) * min(fraction, 1), self._last.fraction)
            self._emit(self._last.but(time=time.time(), detail=detail, fraction=overall))

    def _emit(self, event: Event) -> None:
        self._last = event
        with self.job.events_path.open("a", encoding="utf-8") as file:
            file.write(event.model_dump_json() + "\n")
