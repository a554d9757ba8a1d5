"""The process that does one job: `python -m trt_workbench.core.jobs.worker PARENT_PID [KIND...]`.

It loads the code for those kinds of job, then reads WORKSPACE/JOB_ID from its standard input."""

import faulthandler
import gc
import os
import pkgutil
import sys
import traceback
from contextlib import suppress
from pathlib import Path

import psutil

from trt_workbench.core.errors import WorkbenchError
from trt_workbench.core.jobs.deaths import OUT_OF_MEMORY
from trt_workbench.core.jobs.job import Job
from trt_workbench.core.jobs.orphans import die_with, die_with_starting_thread
from trt_workbench.core.jobs.records import Fault
from trt_workbench.core.jobs.task import AgainError, Task, TaskError
from trt_workbench.core.workspace import Workspace

# Named, not imported: a worker loads only the libraries that its own job needs.
_TASKS = {
    "open": "trt_workbench.core.model.sources:open_model",
    "build": "trt_workbench.core.engine.build:build",
    "tune": "trt_workbench.core.tune.tuner:tune",
    "measure": "trt_workbench.core.engine.measure:measure",
    "sweep": "trt_workbench.core.engine.sweep:sweep",
    "engine": "trt_workbench.core.engine.foreign:open_engine",
    "variant": "trt_workbench.core.engine.lab:try_variant",
    "probe": "trt_workbench.core.engine.probe:probe",
    "repair": "trt_workbench.core.repair.apply:repair",
}


def _do(workspace: Workspace, job: Job) -> Fault | None:
    request = job.run.request
    try:
        pkgutil.resolve_name(_TASKS[request.kind])(request, Task(workspace, job)).write(job.result_path)
    except AgainError as error:
        return Fault(message="", again=error.request)
    except TaskError as error:
        return Fault(message=str(error), findings=error.findings)
    except WorkbenchError as error:
        return Fault(message=str(error))
    except MemoryError as error:
        return Fault(message=f"The worker ran out of host memory ({error or 'MemoryError'}). {OUT_OF_MEMORY}")
    except OSError as error:
        return Fault(message=f"The job could not go on: {error}.")
    except Exception as error:
        traceback.print_exc()
        return Fault(
            message=f"The job stopped on an unexpected {type(error).__name__}: {error}. The log has the details."
        )
    return None


def main(parent: str, *expected: str) -> None:
    die_with_starting_thread()
    die_with(int(parent))
    gc.set_threshold(100_000)  # A graph is a mass of objects that all stay alive.
    for kind in expected:
        with suppress(ImportError):  # The job that needs it will say so.
            pkgutil.resolve_name(_TASKS[kind])
    if not (order := os.fsdecode(sys.stdin.buffer.read())):
        return
    workspace = Workspace(Path(order).parent)
    job = workspace.job(Path(order).name)
    with job.log_path.open("ab") as log:
        for stream in (sys.stdout, sys.stderr):
            os.dup2(log.fileno(), stream.fileno())
    faulthandler.enable()
    if fault := _do(workspace, job):
        fault.write(job.fault_path)
    for child in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            child.kill()
    os._exit(0)  # Native destructors take time and can crash, and the system frees everything anyway.


if __name__ == "__main__":
    main(*sys.argv[1:])
