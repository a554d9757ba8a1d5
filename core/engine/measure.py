"""The job that times an engine and its layers at one shape."""

import pkgutil
from collections.abc import Callable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from datetime import UTC, datetime
from typing import TypeAlias

import numpy as np

from trt_workbench.core.accuracy.cases import Case
from trt_workbench.core.accuracy.compare import compare_outputs
from trt_workbench.core.analysis.attribution import attribute
from trt_workbench.core.analysis.layers import join_layers
from trt_workbench.core.analysis.records import Measurement, Spread
from trt_workbench.core.engine import timing
from trt_workbench.core.engine.ceilings import ceilings
from trt_workbench.core.engine.device import open_device
from trt_workbench.core.engine.session import Engine, Session
from trt_workbench.core.engine.subject import Subject
from trt_workbench.core.errors import WorkbenchError
from trt_workbench.core.inputs.store import load_feeds
from trt_workbench.core.jobs import runner
from trt_workbench.core.jobs.records import MeasureRequest
from trt_workbench.core.jobs.task import Task
from trt_workbench.core.machine import sharing_note, this_machine
from trt_workbench.core.model.reference import reference_for
from trt_workbench.core.model.signature import Point
from trt_workbench.core.workspace import StoredModel

_PROFILED_RUNS = 30
_SHORT_SECONDS = 0.25
_LONGEST_UNASKED_MS = 30
"""A measurement takes about a hundred launches, however slow they are."""

Expected: TypeAlias = tuple[dict[str, np.ndarray], str]
"""ONNX Runtime's outputs, or why there are none."""


def _expected(reference: Future | None, model: StoredModel | None) -> Expected:
    if reference is None:
        return {}, "The comparison was switched off." if model else "There is no model to compare with."
    try:
        return reference.result(), ""
    except WorkbenchError as error:
        return {}, str(error)


def start_costs(pool: ThreadPoolExecutor, model: StoredModel, point: Point) -> Future:
    """The ONNX library is imported in the thread too, while the main one waits for the runtime."""
    return pool.submit(lambda: pkgutil.resolve_name("trt_workbench.core.analysis.costs:costs_at")(model, point))


def measure(request: MeasureRequest, task: Task) -> Measurement:
    task.stage("Loading the engine", 0.2)
    subject, given = Subject(task, request.build), load_feeds(task.job.inputs_path)
    model, feeds = subject.model, subject.feeds(request.point, request.fills) | given
    with ThreadPoolExecutor(2) as pool:
        costs = start_costs(pool, model, request.point) if model else None
        reference = (
            pool.submit(lambda: reference_for(model, task.scratch).run(feeds)) if model and request.compare else None
        )

        def ready(session: Session) -> Expected:
            session.engine.save_cache()
            task.stage("Waiting for ONNX Runtime" if reference else "Warming up", 0.6)
            pool.shutdown()  # A busy CPU would disturb the timing.
            return _expected(reference, model)

        with open_device() as device:
            engine = subject.load(device)
            task.stage("Preparing kernels", 0.5)
            result = _timed(request, task, subject, engine, feeds, costs, ready)
    return result.but(given_inputs=tuple(given)) if given else result


def measure_at_once(task: Task, engine: Engine, case: Case, costs: Future) -> None:
    """Keep a short measurement of the engine that this job has just built, while its kernels are still loaded."""
    subject = Subject(task, task.job.id)
    request = MeasureRequest(
        model=task.job.run.request.model, build=task.job.id, profile=0, point=case.point, seconds=_SHORT_SECONDS
    )

    def ready(session: Session) -> Expected:
        costs.result()
        if timing.gpu_times(session, 1)[0] > _LONGEST_UNASKED_MS:
            raise WorkbenchError("It would hold up the build.")
        return dict(case.expected or {}), case.skipped

    try:
        if case.feeds is not None:
            runner.record(task.workspace, request, _timed(request, task, subject, engine, case.feeds, costs, ready))
    except Exception as error:  # Nobody asked for it, so it must not cost them the engine.
        print(f"[I] The engine was not timed. {error}")


def _timed(
    request: MeasureRequest,
    task: Task,
    subject: Subject,
    engine: Engine,
    feeds: Mapping[str, np.ndarray],
    costs: Future | None,
    ready: Callable[[Session], Expected],
) -> Measurement:
    """`ready` is called once the kernels are compiled, and returns when the CPU is idle."""
    model, machine, session = subject.model, this_machine(), Session(engine, request.profile, request.cuda_graph)
    session.run(feeds)
    expected, unchecked = ready(session)
    task.stage("Timing", 0.95)
    shared = sharing_note()
    runs = timing.runs_in(request.seconds * 0.6, timing.warm_up(session))
    gpu, enqueue = timing.gpu_times(session, runs), timing.enqueue_ms(session)
    trips = timing.round_trips(session, timing.runs_in(request.seconds * 0.4, timing.round_trips(session, 3).sum() / 3))
    outputs, graph, shared = session.outputs(), session.cuda_graph, shared or sharing_note()
    task.stage("Profiling layers", 1)
    if graph:
        del session
        session = Session(engine, request.profile)
        session.run(feeds)
    samples = session.layer_times(min(runs, _PROFILED_RUNS) + 2)[2:]
    layers = join_layers(session.inspect(), samples, request.profile)
    return Measurement(
        model_name=subject.name,
        measured=datetime.now(UTC),
        gpu=machine.gpu.name if machine.gpu else "",
        driver=machine.driver or "",
        runtime=f"{subject.api.runtime.title} {subject.api.version}",
        cuda_library=engine.device.name,
        precision=subject.card.precision,
        shapes={name: array.shape for name, array in feeds.items()},
        batch=subject.facts.signature.batch(request.point),
        given_inputs=tuple(subject.samples[0] if subject.samples else ()),
        cuda_graph=graph,
        gpu_ms=Spread.of(gpu),
        total_ms=Spread.of(trips.sum(axis=1)),
        upload_ms=float(np.median(trips[:, 0])),
        download_ms=float(np.median(trips[:, 2])),
        enqueue_ms=enqueue,
        layers=tuple(attribute(layers, model.nodes, costs.result()) if model and costs else attribute(layers)),
        layer_runs=len(samples),
        outputs=tuple(compare_outputs(expected, outputs)),
        not_compared=unchecked,
        notes=shared,
        ceilings=ceilings(machine.gpu.capability) if machine.gpu else None,
        device_memory=engine.memory(request.profile),
        profile=subject.card.profiles[request.profile],
    )
