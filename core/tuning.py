"""Start tuning. The page and the command line both come through here."""

from collections.abc import Sequence

from trt_workbench.core.builds import build_obstacle, check_obstacle, checked_settings
from trt_workbench.core.diagnose.check import check
from trt_workbench.core.diagnose.finding import errors
from trt_workbench.core.errors import UsageError, WorkbenchError
from trt_workbench.core.jobs import runner
from trt_workbench.core.jobs.job import Job
from trt_workbench.core.jobs.records import BuildSettings, TuneRequest
from trt_workbench.core.jobs.task import TaskError
from trt_workbench.core.measurements import place
from trt_workbench.core.model.signature import Point
from trt_workbench.core.precision.records import Conversion, Precision
from trt_workbench.core.runtimes import RUNTIMES
from trt_workbench.core.shapes.profiles import Profile
from trt_workbench.core.workspace import StoredModel, Workspace

MOST_SHAPES = 4
DEFAULT_SECONDS = 110


def start_tuning(
    workspace: Workspace,
    model: StoredModel,
    profiles: Sequence[Profile],
    shapes: Sequence[Point],
    settings: BuildSettings,
    seconds: float = DEFAULT_SECONDS,
    precisions: Sequence[Precision] = ("fp16", "bf16"),
    target: str = "",
) -> Job:
    """An axis that a shape leaves out is at the profile's opt."""
    findings = check(model.facts, profiles, runtime=settings.runtime)
    if errors(findings):
        raise TaskError("The range has errors, so there is nothing to tune yet.", errors(findings))
    points = list(
        {str(point): point for point in (place(model.facts, profiles, shape)[1] for shape in shapes or [{}])}.values()
    )
    if len(points) > MOST_SHAPES:
        raise UsageError(f"Tune for at most {MOST_SHAPES} shapes at a time.")
    settings = settings.but(conversion=Conversion(), check=True)
    if obstacle := build_obstacle(RUNTIMES[settings.runtime], target) or check_obstacle(settings, target):
        raise WorkbenchError(f"Tuning measures engines, so it needs a GPU that can run them. {obstacle}")
    request = TuneRequest(
        model=model.id,
        profiles=tuple(profiles),
        shapes=tuple(points),
        settings=checked_settings(settings, target),
        seconds=seconds,
        precisions=tuple(precisions),
    )
    return runner.start(workspace, request, needs_gpu=True, target=target)
