"""The inputs that an engine is checked on, each with what the model gives for it in ONNX Runtime."""

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import psutil

from trt_workbench.core.accuracy.compare import compare_outputs
from trt_workbench.core.accuracy.records import Gate, Trial
from trt_workbench.core.accuracy.verdict import counted_error
from trt_workbench.core.errors import WorkbenchError
from trt_workbench.core.inputs.arrays import point_of_feeds
from trt_workbench.core.inputs.generate import other_branches
from trt_workbench.core.inputs.samples import Feeds, feeds_at
from trt_workbench.core.machine import this_machine
from trt_workbench.core.model.records import Facts
from trt_workbench.core.model.reference import Reference, reference_for
from trt_workbench.core.model.signature import Point
from trt_workbench.core.shapes import sizes
from trt_workbench.core.shapes.profiles import Profile, best_profile, to_corners
from trt_workbench.core.text import size_text
from trt_workbench.core.workspace import StoredModel

_LARGEST_REFERENCE = 4 * 2**30
"""Activations beyond this would take a CPU minutes."""
_FEW_VALUES = 8


@dataclass(frozen=True)
class Case:
    label: str
    point: Point
    real: bool
    profile: int | None = None
    """None for whichever profile suits the point best."""
    feeds: Mapping[str, np.ndarray] | None = None
    expected: Mapping[str, np.ndarray] | None = None
    repeatable: bool = True
    rounding: Mapping[str, float] = field(default_factory=dict)
    skipped: str = ""
    sample: bool = False
    rows: int = 0
    """If given, the batch is this many samples, and each is judged alone as it would be outside a batch."""

    @property
    def trial(self) -> Trial:
        shapes = {name: array.shape for name, array in (self.feeds or {}).items()}
        return Trial(
            label=self.label,
            real=self.real,
            sample=self.sample,
            shapes=shapes,
            repeatable=self.repeatable,
            rounding=dict(self.rounding),
            skipped=self.skipped,
        )


def case_at(facts: Facts, label: str, point: Point, samples: Sequence[Feeds], profile: int | None = None) -> Case:
    gpu, peak = this_machine().gpu, facts.memory.peak(point)
    if peak > min(_LARGEST_REFERENCE, psutil.virtual_memory().available / 4, gpu.memory / 2 if gpu else peak):
        reason = f"Its activations take about {size_text(peak)}, too much for a reference run."
        return Case(label, point, False, profile, skipped=reason)
    return Case(label, point, bool(samples), profile, feeds_at(facts.signature, point, samples))


def _inside(facts: Facts, profiles: Sequence[Profile], given: Point) -> Point:
    """A sample's own sizes, or else the nearest that the first profile takes."""
    low, opt, high = to_corners(facts.signature, profiles[0]).values()
    point = facts.rules.complete(opt | given)
    if best_profile(facts.signature, profiles, point) is not None and not facts.conditions.failure(point):
        return point
    return sizes.toward(facts, opt, {key: min(max(size, low[key]), high[key]) for key, size in point.items()})


def range_cases(facts: Facts, profiles: Sequence[Profile], samples: Sequence[Feeds]) -> list[Case]:
    """Each sample, then each profile's opt, min and max, then the other branches that an input can choose."""
    cases = [
        case_at(facts, f"sample {number}", _inside(facts, profiles, point_of_feeds(facts.signature, sample)), [sample])
        for number, sample in enumerate(samples, 1)
    ]
    cases = [replace(case, sample=True) for case in cases]
    for index, profile in enumerate(profiles):
        corners, seen = to_corners(facts.signature, profile), []
        for corner in ("opt", "min", "max"):
            if (point := corners[corner]) not in seen:
                seen.append(point)
                cases.append(
                    case_at(
                        facts, corner + (f" of profile {index + 1}" if len(profiles) > 1 else ""), point, samples, index
                    )
                )
    opt = next(case for case in cases if case.profile == 0)
    branches = other_branches(facts.signature, opt.feeds) if opt.feeds else ()
    return cases + [replace(opt, label=f"{opt.label}, with {change}", feeds=feeds) for change, feeds in branches]


def _rounding(reference: Reference, twin: Reference, case: Case) -> dict[str, float]:
    """A few output values may come out close by chance, so those are also tried on rotated inputs."""
    if case.feeds is None or case.expected is None:
        return {}
    errors = compare_outputs(case.expected, twin.run(case.feeds), case.rows)
    for turn in range(1, 4) if min(array.size for array in case.expected.values()) < _FEW_VALUES else ():
        feeds = {name: np.roll(array, turn, -1) if array.ndim > 1 else array for name, array in case.feeds.items()}
        errors += compare_outputs(reference.run(feeds), twin.run(feeds), case.rows)
    counted = sorted((counted_error(error, Gate()), error.name) for error in errors)
    return {name: error for error, name in counted if math.isfinite(error)}


def with_references(model: StoredModel, cases: Sequence[Case], scratch: Path) -> list[Case]:
    try:
        reference = reference_for(model, scratch)
    except WorkbenchError as error:
        return [replace(case, skipped=str(error)) for case in cases]
    answered: list[Case] = []
    repeatable = None
    for case in cases:
        try:
            expected = reference.run(case.feeds) if case.feeds is not None else None
            if repeatable is None and expected and case.feeds is not None:
                again = compare_outputs(expected, reference.run(case.feeds))
                repeatable = all(counted_error(output, Gate()) < 1e-4 for output in again)
            answered.append(replace(case, expected=expected, repeatable=repeatable is not False))
        except WorkbenchError as error:
            answered.append(replace(case, skipped=str(error)))
    with suppress(WorkbenchError):  # The plain limit then holds.
        if model.facts.quantized:
            twin = reference_for(model, scratch, unrounded=True)
            return [replace(case, rounding=_rounding(reference, twin, case)) for case in answered]
    return answered
