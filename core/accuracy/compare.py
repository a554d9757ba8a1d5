"""Compare outputs with a reference."""

from collections.abc import Mapping

import numpy as np

from trt_workbench.core.accuracy.records import DECADES, OutputError
from trt_workbench.core.inputs.generate import is_float

_BLOCK = 2**15
"""Values at a time. Within the CPU's cache, the logits of a language model compare several times sooner."""


def _flat_scale(values: np.ndarray, mean: float, mean_square: float) -> float | None:
    """If nearly all values are the same and the rest add up to little, their size or 1, whichever is larger."""
    scale = max(abs(mean), 1)
    if values.size < 2 or mean_square - mean**2 > (1e-2 * scale) ** 2:
        return None
    low, middle, high = np.percentile(values.astype(np.float64), [1, 50, 99])
    return scale if high - low <= max(1e-5, 1e-3 * abs(middle)) else None


def compare_output(name: str, expected: np.ndarray, actual: np.ndarray) -> OutputError:
    if expected.shape != actual.shape:
        return OutputError(name=name, shape_differs=True)
    if not is_float(expected.dtype):
        largest = float(np.abs(actual.astype(np.float64) - expected).max(initial=0))
        return OutputError(
            name=name, largest_difference=largest, agreement=float((expected == actual).mean()) if expected.size else 1
        )
    expected, actual = expected.ravel(), actual.ravel()
    wanted = np.isfinite(expected)
    if not (finite := wanted & np.isfinite(actual)).all():
        expected, actual = expected[finite], actual[finite]
    sums, reaching, largest = np.zeros(5), np.zeros(len(DECADES), int), 0.0
    for start in range(0, expected.size, _BLOCK):
        want, got = (values[start : start + _BLOCK].astype(np.float64) for values in (expected, actual))
        apart = np.abs(got - want)
        pairs = (want, want), (got, got), (apart, apart), (want, got)
        sums += [*(np.einsum("i,i", *pair) for pair in pairs), want.sum()]
        reaching += [np.count_nonzero(apart >= 10.0**power) for power in DECADES]
        largest = max(largest, float(apart.max()))
    scale, other, distance = np.sqrt(sums[:3]).tolist()
    count = max(expected.size, 1)
    flat = _flat_scale(expected, float(sums[4]) / count, scale**2 / count)
    return OutputError(
        name=name,
        relative_l2=distance / max(scale, 1e-30),
        cosine=float(sums[3] / (scale * other)) if scale and other else float(scale == other),
        largest_difference=largest,
        new_non_finite=np.count_nonzero(wanted) - expected.size,
        histogram=tuple((-np.diff([expected.size, *reaching, 0])).tolist()),
        flat_error=flat and distance / count**0.5 / flat if expected.size else 0,
    )


def _worst_row(name: str, expected: np.ndarray, actual: np.ndarray, rows: int) -> OutputError:
    if rows < 2 or expected.shape != actual.shape or expected.shape[:1] != (rows,) or not is_float(expected.dtype):
        return compare_output(name, expected, actual)
    errors = [compare_output(name, want, got) for want, got in zip(expected, actual, strict=True)]
    return max(errors, key=lambda error: (error.new_non_finite, error.flat_error is None, error.relative_l2 or 0))


def compare_outputs(
    expected: Mapping[str, np.ndarray], actual: Mapping[str, np.ndarray], rows: int = 0
) -> list[OutputError]:
    """Given the size of a batch, an output that has one is judged by its worst sample."""
    return [_worst_row(name, want, actual[name], rows) for name, want in expected.items() if name in actual]
