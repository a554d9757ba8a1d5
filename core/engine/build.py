"""The job that builds an engine and, on a GPU, checks it against its model and times it."""

import time
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from trt_workbench.core.accuracy.cases import Case, range_cases, with_references
from trt_workbench.core.accuracy.records import Accuracy
from trt_workbench.core.accuracy.verdict import judge, not_checked
from trt_workbench.core.builds import check_obstacle
from trt_workbench.core.cards import make_card
from trt_workbench.core.engine import api as apis
from trt_workbench.core.engine.builder import Network
from trt_workbench.core.engine.caches import cache_path
from trt_workbench.core.engine.device import Device, open_device
from trt_workbench.core.engine.measure import measure_at_once, start_costs
from trt_workbench.core.engine.session import Engine
from trt_workbench.core.engine.trials import run_trials
from trt_workbench.core.errors import WorkbenchError
from trt_workbench.core.inputs.samples import load_samples
from trt_workbench.core.jobs.records import BuildRequest, BuildSettings, EngineCard
from trt_workbench.core.jobs.task import Task, TaskError, with_cause
from trt_workbench.core.precision.labels import is_reduced
from trt_workbench.core.precision.records import Conversion, ConversionReport
from trt_workbench.core.records import write_atomically
from trt_workbench.core.shapes.profiles import to_corners
from trt_workbench.core.text import percent_text

if TYPE_CHECKING:
    from trt_workbench.core.engine.rescue import Rescue
    from trt_workbench.core.precision.convert import Converter

_SEARCH_SECONDS = 120
"""After this long, the search stops cutting the graph finer."""


class _Build:
    def __init__(self, request: BuildRequest, task: Task, held: ExitStack) -> None:
        self.held, self.started = held, time.monotonic()
        self.engine: Engine | None = None
        self.request, self.task, self.settings = request, task, request.settings
        self.model, self.how = task.workspace.model(request.model), request.settings.conversion
        self.samples = load_samples(self.model, self.settings.samples)
        task.stage("Loading the runtime", 0.05)
        self.api = apis.load(self.settings)
        self.api.operators = self.model.operators
        self.cache = cache_path(task.workspace, self.api, self.model.id) if self.settings.use_cache else None

    @cached_property
    def converter(self) -> "Converter":
        from trt_workbench.core.precision.convert import (
            converter_for,  # A build in the model's own precision needs none.
        )

        return converter_for(self.model, self.task.scratch, self.request.profiles, self.samples)

    def plan(self, path: Path, until: float) -> memoryview:
        self.task.stage("Parsing the model")
        network = Network(self.api)
        try:
            network.parse(path)
        except TaskError as error:  # The parser stops at its first complaint.
            from trt_workbench.core.engine.probe import refusals

            raise TaskError(str(error), refusals(self.api, self.task, self.model) or error.findings) from error
        network.configure(self.settings, self.request.profiles)
        timings = None if self.api.is_rtx else self.cache
        if timings:
            network.use_timing_cache(timings)
        self.task.stage("Building the engine", until)
        self.ports, plan = network.ports(), network.build(self.task.progress)
        if timings:
            write_atomically(timings, network.timing_cache())
        return plan

    @cached_property
    def device(self) -> Device:
        return self.held.enter_context(open_device())

    def check(self, plan: memoryview, cases: Sequence[Case], until: float) -> Accuracy:
        """The engine stays loaded unless it fails."""
        self.task.stage("Checking the engine against the model", until)
        try:
            engine = Engine(self.api, self.device, plan, self.cache)
            trials = run_trials(engine, self.model.facts.signature, self.request.profiles, cases, self.task.progress)
            engine.save_cache()
        except WorkbenchError as error:
            return not_checked(with_cause(error))
        accuracy = judge(trials, self.settings.gate, is_reduced(self.model.facts, self.how))
        self.engine = None if accuracy.verdict == "failed" else engine
        return accuracy

    def _rescue(
        self, settings: BuildSettings, cache: Path | None, failed: Accuracy, cases: Sequence[Case], alone: bool = False
    ) -> "Rescue":
        from trt_workbench.core.engine.lab import Lab
        from trt_workbench.core.engine.rescue import Rescue

        memory = max(self.model.facts.memory.peak(case.point) for case in cases if not case.skipped)
        lab = Lab(self.task, self.converter, settings, cache, memory, alone)
        return Rescue(self.task, lab, self.converter, settings, cases, failed.trials)

    def rescue(
        self, plan: memoryview, accuracy: Accuracy, kept: Mapping[str, str], cases: Sequence[Case]
    ) -> tuple[memoryview, Accuracy, ConversionReport]:
        rescue, chosen = self._rescue(self.settings, self.cache, accuracy, cases), None
        searched, deadline = self.how.keep_fp32 is None, time.monotonic() + _SEARCH_SECONDS
        for chosen in rescue.search(kept, lambda: time.monotonic() > deadline) if searched else ():
            plan = self.plan(self.converter.write(self.how, chosen, "searched"), 0.85)
            if (accuracy := self.check(plan, cases, 0.9)).verdict != "failed":
                break
        report = self.converter.report(self.how, chosen or kept).but(trail=rescue.trail(kept, chosen))
        if searched and not chosen:
            report = report.but(notes=(*report.notes, "Even with every node in FP32 the engine fails the gate."))
            accuracy = self.suspect_tf32(accuracy, cases)
        return plan, accuracy, report

    def suspect_tf32(self, failed: Accuracy, cases: Sequence[Case]) -> Accuracy:
        """The engine is not swapped for one without: TensorRT-RTX leaves that switch to whoever runs it."""
        if not self.settings.tf32 or any(trial.crashed for trial in failed.trials):
            return failed
        self.task.stage("Checking whether TF32 is the cause")
        exact = self.settings.but(tf32=False, conversion=Conversion())
        error = self._rescue(exact, None, failed, cases, alone=True).error()
        if error > self.settings.gate.relative_l2:
            return failed.but(reason=f"{failed.reason} It fails without TF32 too.")
        reason = f"{failed.reason} TF32 is the cause: without it, the error there is {percent_text(error)}."
        return failed.but(reason=reason, blames_tf32=True)

    def cache_text(self, existed: bool) -> str:
        if not self.cache:
            return "Off"
        kind = "Runtime cache" if self.api.is_rtx else "Timing cache"
        if existed:
            return f"{kind} reused"
        return f"{kind} started" if self.cache.exists() else f"{kind} starts at the first run"


def build(request: BuildRequest, task: Task) -> EngineCard:
    with ExitStack() as held:
        return _build(_Build(request, task, held))


def _build(job: _Build) -> EngineCard:
    request, task = job.request, job.task
    model, how, obstacle = job.model, job.how, check_obstacle(request.settings)
    cached, path, kept, report = bool(job.cache and job.cache.exists()), model.path, {}, ConversionReport()
    cases = costs = None
    if not obstacle:
        beside, opt = ThreadPoolExecutor(1), to_corners(model.facts.signature, request.profiles[0])["opt"]
        cases = beside.submit(
            lambda: with_references(model, range_cases(model.facts, request.profiles, job.samples), task.scratch)
        )
        costs = start_costs(beside, model, opt)
    if how != Conversion():
        task.stage("Converting the precision", 0.2)
        kept = job.converter.kept(how)
        path, report = job.converter.write(how, kept, "converted"), job.converter.report(how, kept)
    plan, seconds = job.plan(path, 0.6 if cases else 0.95), time.monotonic() - job.started
    accuracy = not_checked(obstacle or "")
    if cases:
        task.stage("Running the model in ONNX Runtime", 0.65)
        accuracy = job.check(plan, cases.result(), 0.8)
        if accuracy.verdict == "failed" and report.converted:
            plan, accuracy, report = job.rescue(plan, accuracy, kept, cases.result())
        elif accuracy.verdict == "failed":
            accuracy = job.suspect_tf32(accuracy, cases.result())
    task.stage("Saving the engine", 0.92 if job.engine else 1)
    write_atomically(task.job.engine_path, plan)
    if job.api.is_rtx and job.cache and job.cache.exists():
        write_atomically(task.job.cache_path, job.cache.read_bytes())
    card = make_card(
        model.facts,
        request.settings,
        job.api.version,
        request.profiles,
        job.ports,
        plan.nbytes,
        seconds,
        job.cache_text(cached),
        accuracy,
        report,
    )
    if cases and costs and job.engine:
        card.write(task.job.result_path)  # The build stands even if timing it crashes the runtime.
        measure_at_once(task, job.engine, next(case for case in cases.result() if case.profile == 0), costs)
    return card
