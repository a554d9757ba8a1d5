"""Inputs that a model can take: valid indices, full masks and true lengths."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import ml_dtypes  # noqa: F401  (gives NumPy bfloat16 and float8)
import numpy as np

from trt_workbench.core.errors import UsageError
from trt_workbench.core.model.signature import Port, Signature
from trt_workbench.core.text import counted, shape_text

SETTINGS_SIZE = 4
"""A vector of up to this many numbers is taken for settings, such as scales, and not for data."""


class Recipe(NamedTuple):
    text: str
    constant: Sequence[float] | None = None
    below: int | None = None


def is_float(dtype: np.dtype) -> bool:
    return "float" in dtype.name


def recipe(signature: Signature, port: Port, point: Mapping[str, int]) -> Recipe:
    """How an input is filled unless the user says otherwise."""
    dtype, shape, name = np.dtype(port.dtype), port.shape_at(point), port.name.lower()
    if port.values:
        return Recipe("the chosen values", port.entries_at(point))
    if port.index_limit:
        return Recipe(f"random indices below {port.index_limit:,}", below=port.index_limit)
    if (
        "mask" in name
        or dtype.kind == "b"
        or (len(shape) <= 1 and is_float(dtype) and math.prod(shape) <= SETTINGS_SIZE)
    ):
        return Recipe("all 1", [1])
    if is_float(dtype):
        return Recipe("random, normal")
    lengths = [point[key] for key, axis in signature.axes.items() if axis.role == "length"]
    if lengths and len(shape) <= 1 and re.search("len(gth)?s?($|[^a-z])", name):
        return Recipe(f"the full length, {lengths[0]}", lengths[:1])
    if port.choices:
        return Recipe(f"{port.choices[0]}, which chooses a branch", port.choices[:1])
    if dtype == np.uint8:
        return Recipe("random, 0 to 255", below=256)
    return Recipe("all 0", [0])


def parse_fill(name: str, text: str) -> tuple[float, ...]:
    """Numbers as typed: `1`, `0.667, 1, 0.8`, `[3 4]` or `true`."""
    words = re.split(r"[\s,;]+", text.strip().strip("[]()").strip(" ,").lower().replace("−", "-"))
    try:
        return tuple(float({"true": 1, "false": 0}.get(word, word)) for word in words)
    except ValueError as error:
        raise UsageError(f"The value for {name}, {text!r}, is not a number or a list such as 0.5, 1, 2.") from error


def fit_type(port: Port, array: np.ndarray) -> np.ndarray:
    """The array in the input's type. Refuses what would change more than by rounding a float."""
    dtype = np.dtype(port.dtype)
    if array.dtype.kind not in "biuf":
        raise UsageError(f"{port.name} takes {dtype}, and the data given for it is not numeric ({array.dtype}).")
    with np.errstate(all="ignore"):
        cast = array.astype(dtype, order="C")
    changed = np.isfinite(cast) != np.isfinite(array) if is_float(dtype) else cast != array
    if changed.any():
        raise UsageError(f"{port.name} takes {dtype}, which cannot hold {array[changed].flat[0]:g}.")
    if port.index_limit and (outside := (cast >= port.index_limit) | (cast.astype(np.int64) < -port.index_limit)).any():
        raise UsageError(
            f"{port.name} indexes a table of {port.index_limit:,} rows, so it cannot hold {cast[outside].flat[0]}."
        )
    return cast


def filled(port: Port, shape: tuple[int, ...], values: Sequence[float]) -> np.ndarray:
    """One value for all elements, one for each along the last axis, or one for each element."""
    array = fit_type(port, np.array(values))
    if array.size == math.prod(shape):
        return array.reshape(shape)
    if array.size not in (1, *shape[-1:]):
        wanted = f"one value, or {shape[-1]} for its last axis" if shape else "one value"
        raise UsageError(
            f"{port.name} is {shape_text(shape)}, so it takes {wanted}, not {counted(array.size, 'value')}."
        )
    return np.broadcast_to(array, shape)


def make_feeds(
    signature: Signature, point: Mapping[str, int], fills: Mapping[str, Sequence[float]] | None = None, seed: int = 0
) -> dict[str, np.ndarray]:
    random, feeds = np.random.default_rng(seed), {}
    for port in signature.inputs:
        shape, how = port.shape_at(point), recipe(signature, port, point)
        if constant := (fills or {}).get(port.name) or how.constant:
            array = filled(port, shape, constant)
        else:
            array = random.integers(how.below, size=shape) if how.below else random.standard_normal(shape, np.float32)
        feeds[port.name] = np.asarray(array, port.dtype, order="C")
    return feeds


def other_branches(
    signature: Signature, feeds: Mapping[str, np.ndarray]
) -> Iterator[tuple[str, dict[str, np.ndarray]]]:
    """These inputs with one changed so that it chooses another branch, and that change in words."""
    for port in signature.inputs:
        for choice in port.choices:
            values = np.full_like(feeds[port.name], choice)
            if not np.array_equal(values, feeds[port.name]):
                yield f"{port.name} {choice}", {**feeds, port.name: values}
