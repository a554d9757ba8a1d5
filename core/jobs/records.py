"""What a job is asked to do, and how it went."""

from datetime import datetime
from typing import Annotated, Literal, TypeAlias

from pydantic import Field

from trt_workbench.core.accuracy.records import Accuracy, Gate, Trial
from trt_workbench.core.diagnose.finding import Finding, Repair
from trt_workbench.core.model.signature import Point, Port
from trt_workbench.core.precision.records import Conversion, ConversionReport, Precision
from trt_workbench.core.records import Record
from trt_workbench.core.runtimes import RuntimeName
from trt_workbench.core.shapes.profiles import Profile
from trt_workbench.core.tune.records import Tuning

State: TypeAlias = Literal["queued", "running", "done", "failed", "cancelled", "interrupted"]


class BuildSettings(Record):
    runtime: RuntimeName
    tf32: bool = True
    workspace_mib: int | None = None
    optimization_level: int = 3
    targets: tuple[str, ...] = ()
    plugins: tuple[str, ...] = ()
    use_cache: bool = True
    aux_streams: int | None = None
    conversion: Conversion = Conversion()
    check: bool = True
    """Compare the engine with the model, where there is a GPU."""
    gate: Gate = Gate()
    samples: str | None = None


class RunSettings(Record):
    cuda_graph: bool = True
    eager: bool = True
    """TensorRT-RTX compiles kernels for a shape before its first run, not in the background."""


class OpenRequest(Record):
    kind: Literal["open"] = "open"
    model: None = None
    source: Literal["path", "upload", "hub", "sample"]
    reference: str


class BuildRequest(Record):
    kind: Literal["build"] = "build"
    model: str
    profiles: tuple[Profile, ...]
    settings: BuildSettings


class TuneRequest(Record):
    kind: Literal["tune"] = "tune"
    model: str
    profiles: tuple[Profile, ...]
    shapes: tuple[Point, ...]
    settings: BuildSettings
    seconds: float
    precisions: tuple[Precision, ...]
    note: str = ""
    """Why it differs from what the user asked for."""


class MeasureRequest(Record):
    kind: Literal["measure"] = "measure"
    model: str | None
    """None for an engine that was opened from a file."""
    build: str
    profile: int
    point: Point
    fills: dict[str, tuple[float, ...]] = {}
    """Values set by hand, by input."""
    seconds: float = 1.0
    cuda_graph: bool = True
    compare: bool = True


class SweepRequest(Record):
    kind: Literal["sweep"] = "sweep"
    model: str | None
    build: str
    point: Point
    sizes: dict[str, tuple[int, ...]]
    """For one or two axes, by key."""
    limit_ms: float | None = None
    cuda_graph: bool = True


class VariantRequest(Record):
    """Build and check one candidate for a search that runs on another host. Its cases are in the job's folder."""

    kind: Literal["variant"] = "variant"
    model: str
    profiles: tuple[Profile, ...]
    settings: BuildSettings
    kept: dict[str, str]
    taps: tuple[str, ...]


class EngineRequest(Record):
    """Open an engine that was built elsewhere. Its plan is in the job's folder."""

    kind: Literal["engine"] = "engine"
    model: None = None
    settings: BuildSettings
    version: str


class ImportRequest(Record):
    kind: Literal["import"] = "import"
    model: None = None
    files: tuple[str, ...]


class ProbeRequest(Record):
    """Ask a runtime what it refuses. With profiles, its builder is asked as well as its parser."""

    kind: Literal["probe"] = "probe"
    model: str
    profiles: tuple[Profile, ...] | None
    settings: BuildSettings


class RepairRequest(Record):
    kind: Literal["repair"] = "repair"
    model: str
    profiles: tuple[Profile, ...]
    repair: Repair


Request: TypeAlias = (
    OpenRequest
    | BuildRequest
    | TuneRequest
    | MeasureRequest
    | SweepRequest
    | VariantRequest
    | EngineRequest
    | ImportRequest
    | ProbeRequest
    | RepairRequest
)


class Run(Record):
    request: Annotated[Request, Field(discriminator="kind")]
    created: datetime
    key: str = ""
    """Equal for runs that would give the same result."""
    target: str = ""
    """The kind of machine that it was sent to."""
    state: State = "queued"
    seconds: float = 0
    error: str = ""
    findings: tuple[Finding, ...] = ()

    @property
    def active(self) -> bool:
        return self.state in ("queued", "running")


class Event(Record):
    time: float
    stage: str
    detail: str = ""
    fraction: float


class Fault(Record):
    """What a worker leaves in place of a result."""

    message: str
    findings: tuple[Finding, ...] = ()
    again: TuneRequest | None = None
    """What a fresh worker is to do instead."""


class Opened(Record):
    model: str


class Tried(Record):
    ports: tuple[tuple[Port, ...], ...]
    trials: tuple[Trial, ...]
    seconds: float


class Probed(Record):
    findings: tuple[Finding, ...]


class EngineCard(Record):
    runtime: RuntimeName
    version: str
    built_on: str | None
    """The GPU of the building machine."""
    targets: str
    precision: str
    profiles: tuple[Profile, ...]
    inputs: tuple[Port, ...]
    outputs: tuple[Port, ...]
    size: int
    build_seconds: float
    cache: str
    settings: BuildSettings
    accuracy: Accuracy
    conversion: ConversionReport
    run: RunSettings = RunSettings()
    tuning: Tuning | None = None
