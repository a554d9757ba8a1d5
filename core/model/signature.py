"""A model's inputs and outputs, and the dynamic axes that a profile must give a range for."""

from collections.abc import Mapping
from typing import Literal, TypeAlias

from trt_workbench.core.records import Record
from trt_workbench.core.text import shape_text

Role: TypeAlias = Literal["batch", "channels", "side", "volume side", "length", "past", "value"]
Point: TypeAlias = dict[str, int]
"""A size for every axis, by key."""


class Axis(Record):
    key: str
    label: str
    role: Role
    places: tuple[tuple[str, int], ...]
    """Each input that has this axis, and where. For the role "value", which element of the input it is."""

    @property
    def inputs(self) -> list[str]:
        return list(dict.fromkeys(name for name, _ in self.places))


class Port(Record):
    name: str
    dtype: str
    dims: tuple[int | str, ...] | None
    """For an input, sizes and axis keys; for an output, sizes and formulas. None if the rank is unknown."""
    values: tuple[str, ...] = ()
    """For an input whose values decide a shape, the axis key of each element."""
    index_limit: int | None = None
    """For an input that is used as indices, the size of the smallest table that it indexes."""
    choices: tuple[int, ...] = ()
    """For an input that chooses the branch of an If or a Where, a value for each branch."""

    @property
    def entries(self) -> tuple[int | str, ...]:
        """What this input's min, opt and max describe."""
        return self.values or self.dims or ()

    @property
    def dynamic(self) -> bool:
        return any(isinstance(entry, str) for entry in self.entries)

    def entries_at(self, point: Mapping[str, int]) -> tuple[int, ...]:
        return tuple(point[entry] if isinstance(entry, str) else entry for entry in self.entries)

    def shape_at(self, point: Mapping[str, int]) -> tuple[int, ...]:
        return tuple(point[dim] if isinstance(dim, str) else dim for dim in self.dims or ())


class Signature(Record):
    inputs: tuple[Port, ...]
    outputs: tuple[Port, ...]
    axes: dict[str, Axis]

    @property
    def names(self) -> list[str]:
        """Those of the inputs."""
        return [port.name for port in self.inputs]

    def input(self, name: str) -> Port | None:
        return next((port for port in self.inputs if port.name == name), None)

    def batch(self, point: Mapping[str, int]) -> int | None:
        return next((point[key] for key, axis in self.axes.items() if axis.role == "batch"), None)

    def dims_text(self, port: Port) -> str:
        if port.dims is None:
            return "unknown"
        return shape_text(self.axes[dim].label if dim in self.axes else dim for dim in port.dims)

    def point_text(self, point: Mapping[str, int]) -> str:
        return ", ".join(f"{self.axes[key].label} {size}" for key, size in point.items()) or "the model's fixed shape"
