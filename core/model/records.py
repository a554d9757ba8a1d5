"""What is kept about a model."""

from collections import Counter, defaultdict
from datetime import datetime
from functools import cached_property

from trt_workbench.core.diagnose.finding import Finding
from trt_workbench.core.model.signature import Signature
from trt_workbench.core.records import Record
from trt_workbench.core.shapes.conditions import Conditions
from trt_workbench.core.shapes.memory import MemoryPlan
from trt_workbench.core.shapes.rules import Rules

MOST_DRAWN = 3000
"""Netron takes long over more nodes than this, and stalls at about 5,000."""


class Lineage(Record):
    """How a model version came from another."""

    parent: str
    changes: tuple[str, ...]
    proof: str
    preserves_results: bool


class ModelRecord(Record):
    id: str
    name: str
    created: datetime
    origin: str
    size: int
    lineage: Lineage | None = None


class Facts(Record):
    """Everything that the pages need from a graph, so that they never load one. Derived, and so only a cache."""

    producer: str
    opsets: dict[str, int]
    parameters: int
    float_type: str
    """The floating-point type that most of the model computes in."""
    narrow_types: bool
    """Some tensor is float16 or bfloat16."""
    quantized: bool
    operators: dict[str, int]
    signature: Signature
    conditions: Conditions
    rules: Rules
    memory: MemoryPlan
    findings: tuple[Finding, ...]
    """Those that hold whatever the profile."""
    rtx_range_findings: tuple[Finding, ...] = ()
    """Those that hold in TensorRT-RTX, for any profile that is not pinned."""

    @property
    def allowed(self) -> tuple[str, ...]:
        """The rules in words, or else why there are none."""
        if self.rules.base is None:
            return self.rules.sentences or ("No size runs.",)
        anything = "Any size, on every dynamic axis." if self.signature.axes else "Only its fixed shapes."
        return self.rules.sentences or (anything,)


class NodeTable(Record):
    """The graph as columns, with one row a node."""

    name: list[str]
    op: list[str]
    inputs: list[list[str]]
    outputs: list[list[str]]
    dtype: list[str]
    shape: list[str]
    parameters: list[int]

    @cached_property
    def rows(self) -> dict[str, int]:
        return {name: row for row, name in enumerate(self.name)}

    @cached_property
    def producers(self) -> dict[str, int]:
        """The row that makes each tensor."""
        return {value: row for row, values in enumerate(self.outputs) for value in values}

    @cached_property
    def readers(self) -> dict[str, list[int]]:
        """The rows that read each tensor."""
        readers = defaultdict(list)
        for row, values in enumerate(self.inputs):
            for value in values:
                readers[value].append(row)
        return dict(readers)

    @cached_property
    def modules(self) -> list[str]:
        """The starts of the names of the largest modules that are small enough to draw."""
        counts = Counter(name[: at + 1] for name in self.name for at, letter in enumerate(name) if letter == "/" and at)
        small = {start: None for start, count in counts.items() if count <= MOST_DRAWN}
        return [start for start in small if start[: start.rstrip("/").rfind("/") + 1] not in small][:200]
