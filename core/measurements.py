"""Start measurements. The pages and the command line both come through here."""

from collections.abc import Mapping, Sequence

import numpy as np

from trt_workbench.core.engine_facts import facts_of
from trt_workbench.core.errors import UsageError, WorkbenchError
from trt_workbench.core.inputs.arrays import point_of_feeds
from trt_workbench.core.inputs.generate import filled
from trt_workbench.core.inputs.store import save_feeds
from trt_workbench.core.jobs import runner
from trt_workbench.core.jobs.job import Job
from trt_workbench.core.jobs.records import EngineCard, MeasureRequest
from trt_workbench.core.jobs.targets import machine_of, targets
from trt_workbench.core.model.records import Facts
from trt_workbench.core.model.signature import Point
from trt_workbench.core.runtimes import RUNTIMES
from trt_workbench.core.shapes.profiles import Profile, best_profile, to_corners
from trt_workbench.core.text import listed
from trt_workbench.core.workspace import Workspace


def target_of(build: Job) -> str:
    """An engine runs on the kind of GPU that built it, while there is one."""
    return build.run.target if build.run.target in targets() else ""


def run_obstacle(build: Job) -> str | None:
    """Why this engine cannot run."""
    card, machine = build.result(EngineCard), machine_of(target_of(build))
    runtime = RUNTIMES[card.runtime]
    obstacle, version = machine.obstacle(runtime), machine.version(runtime)
    if not obstacle and version and version.split(".")[:2] != card.version.split(".")[:2]:
        return f"{runtime.title} {card.version} built this engine, and {version} is installed. Build it again."
    return obstacle


def require_gpu(build: Job) -> None:
    if obstacle := run_obstacle(build):
        raise WorkbenchError(f"Measuring needs a GPU that can run the engine. {obstacle}")


def newest_measurement(workspace: Workspace, build: Job) -> Job | None:
    found = (job for job in workspace.dependents(build) if job.run.request.kind == "measure")
    return next((job for job in found if job.run.state == "done"), None)


def twins(workspace: Workspace, build: Job, wanted: Sequence[str]) -> list[Job]:
    """The engine, then the same one as built on each other wanted target."""
    others = {
        job.run.target: job
        for job in reversed(workspace.engines(build.run.request.model))
        if job.run.request == build.run.request
    }
    return [build, *(others[target] for target in wanted if target in others and target != build.run.target)]


def place(facts: Facts, profiles: Sequence[Profile], asked: Point, profile: int | None = None) -> tuple[int, Point]:
    """The profile to use and the full shape. Axes that were not asked for are at that profile's opt."""
    signature = facts.signature
    if profile is not None and not 0 <= profile < len(profiles):
        raise UsageError(f"The engine has no profile {profile + 1}; it has {len(profiles)}.")
    among = range(len(profiles)) if profile is None else [profile]
    found = best_profile(signature, [profiles[index] for index in among], asked)
    index = among[found or 0]
    low, opt, high = to_corners(signature, profiles[index]).values()
    point = (facts.rules.complete(opt | asked) if asked else opt) | asked
    for key, size in point.items():
        if not low[key] <= size <= high[key]:
            raise UsageError(
                f"{signature.axes[key].label} is {size}, and the engine's profile takes {low[key]} to {high[key]}."
            )
    if failure := facts.conditions.failure(point):
        raise WorkbenchError(
            f"{failure.node} cannot run with {signature.point_text(point)}: {failure.reason}.", failure.node
        )
    return index, point


def start_measurement(
    workspace: Workspace,
    build: Job,
    point: Point,
    profile: int | None = None,
    feeds: Mapping[str, np.ndarray] | None = None,
    fills: Mapping[str, tuple[float, ...]] | None = None,
    *,
    seconds: float = 1.0,
    cuda_graph: bool = True,
    compare: bool = True,
) -> Job:
    """Given arrays decide their own axes. The other inputs are generated, or filled with the values in `fills`."""
    card, facts = build.result(EngineCard), facts_of(workspace, build)
    signature, feeds, fills = facts.signature, feeds or {}, dict(fills or {})
    profile, point = place(facts, card.profiles, point | point_of_feeds(signature, feeds), profile)
    for name, values in fills.items():
        port = signature.input(name)
        if port is None or port.values:
            settable = listed([port.name for port in signature.inputs if not port.values], "or")
            raise UsageError(
                f"Cannot set the values of {name}. Set those of {settable}; the others follow from the shape."
            )
        filled(port, port.shape_at(point), values)
    require_gpu(build)
    request = MeasureRequest(
        model=build.run.request.model,
        build=build.id,
        profile=profile,
        point=point,
        fills=fills,
        seconds=seconds,
        cuda_graph=cuda_graph,
        compare=compare,
    )
    return runner.start(
        workspace,
        request,
        needs_gpu=True,
        target=target_of(build),
        prepare=lambda job: save_feeds(job.inputs_path, feeds),
    )
