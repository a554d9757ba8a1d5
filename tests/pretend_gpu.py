"""A stand-in for the GPU, so that the logic of checking, searching and tuning runs anywhere.

Conversions and builds are real. An "engine" runs its converted model in ONNX Runtime, and takes the time that the
test's own function gives for its variant.
"""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from datetime import UTC, datetime
from types import SimpleNamespace

import numpy as np

from trt_workbench.core.accuracy.compare import compare_outputs
from trt_workbench.core.engine import build, lab
from trt_workbench.core.engine.builder import Network
from trt_workbench.core.engine.race import Laps
from trt_workbench.core.jobs.records import Run
from trt_workbench.core.jobs.task import Task
from trt_workbench.core.model.reference import Reference
from trt_workbench.core.precision.convert import Converter
from trt_workbench.core.tune import standings, tuner


def pretend(monkeypatch, milliseconds=None, spoil=lambda path, outputs: outputs):
    """`spoil` may change an engine's outputs, given the path of its model."""
    monkeypatch.setenv("NVIDIA_TF32_OVERRIDE", "")  # So that it is restored.
    parse, parsed = Network.parse, threading.local()
    monkeypatch.setattr(Network, "parse", lambda network, path: setattr(parsed, "path", path) or parse(network, path))

    def engine(api, device, plan, cache):
        return SimpleNamespace(path=parsed.path, save_cache=cache.touch)

    def run_trials(loaded, signature, profiles, cases, report=None):
        reference = Reference(loaded.path)
        return tuple(
            case.trial.but(outputs=tuple(compare_outputs(case.expected, spoil(loaded.path, reference.run(case.feeds)))))
            for case in cases
        )

    def racer(api, device, outcome, launch, *_):
        return type("Racer", (), {"launch": launch, "ms": milliseconds(outcome.variant, launch)})

    for module in (build, lab, tuner):
        monkeypatch.setattr(module, "open_device", nullcontext)
    for module in (build, lab):
        monkeypatch.setattr(module, "Engine", engine)
        monkeypatch.setattr(module, "run_trials", run_trials)
    monkeypatch.setattr(build, "check_obstacle", lambda settings: None)
    monkeypatch.setattr(Converter, "discard", lambda *_: None)
    monkeypatch.setattr(lab, "_MOST_PROCESSES", 1)
    monkeypatch.setattr(lab.Lab, "_process", staticmethod(ThreadPoolExecutor))
    monkeypatch.setattr(standings, "Racer", racer)
    monkeypatch.setattr(
        standings, "race", lambda racers, seconds=0: [Laps(np.full((9, 1), each.ms)) for each in racers]
    )


def run_here(workspace, work, request, prepare=lambda job: None):
    """Do a job in this process, and leave it in the workspace as a worker would."""
    job = workspace.new_job(f"{request.kind}-{len(workspace.jobs())}")
    run = Run(request=request, created=datetime.now(UTC))
    with job.ownership():
        run.write(job.run_path)
        prepare(job)
        work(request, Task(workspace, job)).write(job.result_path)
        run.but(state="done").write(job.run_path)
    return job
