"""Compare a repaired model with its original in ONNX Runtime."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from trt_workbench.core.accuracy.compare import compare_output
from trt_workbench.core.errors import WorkbenchError
from trt_workbench.core.inputs.generate import make_feeds, other_branches
from trt_workbench.core.model.reference import Reference, reference_for
from trt_workbench.core.model.signature import Point, Signature
from trt_workbench.core.text import percent_text
from trt_workbench.core.workspace import StoredModel

_HALF_TOLERANCE, _TOLERANCE = 1e-2, 1e-4


def _distance(expected: Mapping[str, np.ndarray], actual: Mapping[str, np.ndarray]) -> tuple[float, str]:
    """The worst output's error, and its name. Axes of size 1 do not count as a difference."""
    worst = (0.0, "")
    for name, want in expected.items():
        error = compare_output(name, np.squeeze(want), np.squeeze(actual[name]))
        broken = error.shape_differs or error.new_non_finite
        share = 1 - error.agreement if error.agreement is not None else error.relative_l2 or 0
        worst = max(worst, (np.inf if broken else share * (error.largest_difference > 1e-6), name))
    return worst


class Proof:
    def __init__(self, original: StoredModel, repaired: StoredModel, scratch: Path) -> None:
        self._before = reference_for(original, scratch)
        self.against = "the original's all-FP32 form" if original.facts.narrow_types else "the original"
        self._after = Reference(repaired.path)
        self._old, self._new = original.facts.signature, repaired.facts.signature
        self._tolerance = _HALF_TOLERANCE if original.facts.narrow_types else _TOLERANCE

    def same_results(self, point: Point) -> str:
        """At sizes of the original's axes, down each branch that an input chooses. Raises if the results differ."""
        feeds = make_feeds(self._old, point)
        distances = [_distance(self._before.run(feeds), self._after.run(feeds))]
        for _, other in other_branches(self._old, feeds):
            try:
                expected = self._before.run(other)
            except WorkbenchError:  # That branch takes other sizes.
                continue
            distances.append(_distance(expected, self._after.run(other)))
        error, name = max(distances)
        where = self._old.point_text(point)
        if error > self._tolerance:
            size = "another shape, or NaN" if error == np.inf else f"an error of {percent_text(error)}"
            raise WorkbenchError(f"With {where}, the output {name} would differ from {self.against}: it has {size}.")
        return f"With {where}, the outputs match {self.against} (largest relative error {percent_text(error)})."

    def runs(self, point: Point) -> str:
        """At sizes of the repaired model's axes."""
        self._after.run(make_feeds(self._new, point))
        return (
            f"It runs with {self._new.point_text(point)}, where the original gives nothing to compare with, so check "
            "one such size against your framework."
        )

    def batch_is_its_samples(self, point: Point, keys: frozenset[str]) -> str:
        """Raises unless a batch gives what its samples give one by one."""
        count, feeds = point[min(keys)], make_feeds(self._new, point)
        singles = [self._after.run(_sample(self._new, feeds, keys, index)) for index in range(count)]
        together, joined = self._after.run(feeds), {}
        for name, output in together.items():
            first = singles[0][name]
            grown = [
                axis
                for axis in range(first.ndim)
                if output.ndim == first.ndim and output.shape[axis] != first.shape[axis]
            ]
            if not grown and any(_distance({name: output}, single)[0] > self._tolerance for single in singles):
                raise WorkbenchError(f"The output {name} does not grow with the batch, so it mixes or drops samples.")
            joined[name] = np.concatenate([single[name] for single in singles], grown[0]) if grown else first
        error, name = _distance(joined, together)
        if error > self._tolerance:
            raise WorkbenchError(
                f"A batch of {count} gives another {name} than its samples do one by one, so the model mixes samples."
            )
        return f"A batch of {count} equals its samples run one by one (largest relative error {percent_text(error)})."


def _sample(
    signature: Signature, feeds: Mapping[str, np.ndarray], keys: frozenset[str], index: int
) -> dict[str, np.ndarray]:
    sample = dict(feeds)
    for key in keys:
        for name, at in signature.axes[key].places:
            sample[name] = sample[name].take([index], at)
    return sample
