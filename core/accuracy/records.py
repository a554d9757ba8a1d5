"""How far an engine is from its model, and the verdict on that."""

from typing import Literal, TypeAlias

from trt_workbench.core.records import Record

Verdict: TypeAlias = Literal["passed", "failed", "inconclusive", "not checked"]
DECADES = range(-8, 3)
"""A histogram counts differences below 1e-8, then in each decade, then of 1e2 and more."""


class Gate(Record):
    relative_l2: float = 0.01
    """For integer outputs, the share of values that may differ."""
    floor: float = 1e-5
    """An output whose values all differ by less than this passes."""


class OutputError(Record):
    """How far one output is from the reference."""

    name: str
    relative_l2: float | None = None
    cosine: float | None = None
    largest_difference: float = 0
    agreement: float | None = None
    """For integers and booleans, the share of equal elements."""
    new_non_finite: int = 0
    shape_differs: bool = False
    histogram: tuple[int, ...] = ()
    flat_error: float | None = None
    """Given if the reference is nearly constant, so that a relative error says nothing: the error against 1."""


class Trial(Record):
    label: str
    real: bool
    """Its inputs are the user's samples, or made from them."""
    sample: bool = False
    """Its inputs are one sample, and no other such trial has the same."""
    shapes: dict[str, tuple[int, ...]] = {}
    outputs: tuple[OutputError, ...] = ()
    repeatable: bool = True
    rounding: dict[str, float] = {}
    """For a quantized model, the error that rounding its activations gives each output in ONNX Runtime."""
    skipped: str = ""
    crashed: str = ""
    """Why the engine could not run what the model can."""


class Accuracy(Record):
    verdict: Verdict
    reason: str
    gate: Gate = Gate()
    error: float | None = None
    """The worst that counts toward the verdict."""
    trials: tuple[Trial, ...] = ()
    wants_samples: bool = False
    blames_tf32: bool = False
    """It failed, and passes where it failed worst once TF32 is off."""
