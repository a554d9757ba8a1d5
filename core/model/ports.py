"""Work out from a graph what each input is for, and what to call its axes."""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterator

import onnx_ir as ir

from trt_workbench.core.model.signature import Axis, Port, Role
from trt_workbench.core.shapes.ops.elementwise import ARITHMETIC_OPS
from trt_workbench.core.shapes.step import SMALL
from trt_workbench.core.shapes.trace import Trace

SHAPE_ARGUMENTS = {
    "ConstantOfShape": (0,),
    "Expand": (1,),
    "OneHot": (1,),
    "Pad": (1,),
    "Range": (0, 1, 2),
    "Reshape": (1,),
    "Resize": (2, 3),
    "Slice": (1, 2, 4),
    "Split": (1,),
    "Tile": (1,),
    "TopK": (1,),
}
_SIZE_TYPES = (ir.DataType.INT32, ir.DataType.INT64)
_MOVES = frozenset({"Cast", "Expand", "Flatten", "Identity", "Reshape", "Slice", "Squeeze", "Transpose", "Unsqueeze"})
_COMPUTES = (
    _MOVES | ARITHMETIC_OPS | {"Clip", "Concat", "Gather", "ReduceMax", "ReduceMin", "ReduceProd", "ReduceSum", "Split"}
)
_LOGIC = _MOVES | {"And", "Not", "Or"}
_FORMULA = re.compile(r"[+*/]")
"""To TensorRT a name such as "past + 1" is only a name, and the graph may well disagree with it."""
_MADE_UP_NAME = re.compile(r"(unk__|p2o\.|DynamicDimension|dynamic_axes_|.*_dynamic_axes_|[su])[\w.]*?\d+")


def _uses(value: ir.Value, through: Callable[[ir.Node], bool]) -> Iterator[tuple[ir.Node, int]]:
    """Every use of a value, and of what the nodes that `through` accepts make of it."""
    pending, seen = [value], {value}
    while pending:
        for node, index in pending.pop().uses():
            yield node, index
            if through(node) and (index == 0 or node.op_type not in _MOVES):
                fresh = [output for output in node.outputs if output not in seen]
                seen.update(fresh)
                pending += fresh


def decides_a_shape(value: ir.Value, trace: Trace | None = None) -> bool:
    """Whether an input's values reach a shape. A trace rules out paths through tensors of data."""

    def through(node: ir.Node) -> bool:
        shape = trace[node.outputs[0]].shape if trace else ()
        return node.op_type in _COMPUTES and shape is not None and len(shape) <= 1

    shape = value.shape
    small = shape is not None and shape.is_static() and len(shape) <= 1 and math.prod(shape.numpy()) <= SMALL
    return small and any(index in SHAPE_ARGUMENTS.get(node.op_type, ()) for node, index in _uses(value, through))


def index_limit(value: ir.Value, trace: Trace) -> int | None:
    limits = []
    for node, index in _uses(value, lambda node: node.op_type in _MOVES):
        shape = trace[node.inputs[0]].shape
        if node.op_type in ("Gather", "GatherElements") and index == 1 and shape:
            limits.append(shape[node.attributes.get_int("axis", 0) % len(shape)])
    return min((limit for limit in limits if isinstance(limit, int)), default=None)


def choices(value: ir.Value, trace: Trace) -> tuple[int, ...]:
    """For an integer, each constant that it is compared with, then a value that equals none."""

    def decides(test: ir.Value) -> bool:
        uses = _uses(test, lambda node: node.op_type in _LOGIC)
        return any(node.op_type in ("If", "Where") and index == 0 for node, index in uses)

    if trace[value].shape not in ((), (1,)):
        return ()
    if value.dtype == ir.DataType.BOOL:
        return (1, 0) if decides(value) else ()
    constants = [
        known.item()
        for node, index in _uses(value, lambda node: node.op_type in _MOVES)
        if node.op_type == "Equal" and decides(node.outputs[0])
        if (known := trace[node.inputs[1 - index]].value) is not None and known.size == 1
    ]
    whole = list(dict.fromkeys(int(item) for item in constants if isinstance(item, int)))
    return (*whole, min(set(range(len(whole) + 1)) - set(whole))) if whole and value.dtype in _SIZE_TYPES else ()


def dtype_name(dtype: ir.DataType | None) -> str:
    """As NumPy calls it."""
    return dtype.numpy().name if dtype else "unknown"


def guess_role(name: str, input_name: str, dims: list[int | str], at: int) -> tuple[Role, str]:
    """An axis's role, which only sets where its sliders start, and a word for it."""
    name, rank = name.lower(), len(dims)
    if "batch" in name:
        return "batch", "batch"
    if at and re.search("past|cache", f"{name} {input_name.lower()}"):
        return "past", "past length"
    if re.search("seq|len|time|token|phoneme|sample|frame", name):
        return "length", "length"
    if at == 0:
        return ("batch", "batch") if rank > 1 or not name else ("length", "length")
    if rank not in (4, 5):
        return "length", "length"
    last = dims[-1] in (1, 3, 4) and dims[1] not in (1, 3, 4)
    sides = ["depth", "height", "width"][5 - rank :]
    word = (["", *sides, "channels"] if last else ["", "channels", *sides])[at]
    return "channels" if word == "channels" else "side" if rank == 4 else "volume side", word


def read_inputs(graph: ir.Graph) -> tuple[list[Port], dict[str, Axis]]:
    ports: list[Port] = []
    axes: dict[str, Axis] = {}

    def note(key: str, label: str, role: Role, place: tuple[str, int]) -> None:
        known = axes.get(key, Axis(key=key, label=label, role=role, places=()))
        axes[key] = known.but(places=(*known.places, place))

    for value in graph.inputs:
        name = value.name or ""
        if value.shape is None or not isinstance(value.type, ir.TensorType):
            ports.append(Port(name=name, dtype=dtype_name(value.dtype), dims=None))
            continue
        dims = [dim if isinstance(dim, int) else dim.value or f"{name}[{at}]" for at, dim in enumerate(value.shape)]
        for at, dim in enumerate(dims):
            if isinstance(dim, str):
                given = "" if dim == f"{name}[{at}]" or _MADE_UP_NAME.fullmatch(dim) else dim
                role, word = guess_role(given, name, dims, at)
                if _FORMULA.search(given):
                    given = f"{name} {guess_role('', name, dims, at)[1]}"
                note(dim, given or word, role, (name, at))
        count = math.prod(value.shape.numpy()) if value.dtype in _SIZE_TYPES and decides_a_shape(value) else 0
        values = [f"{name}[{at}] value" for at in range(count)]
        for at, key in enumerate(values):
            note(key, f"{name}[{at}]" if dims else name, "value", (name, at))
        ports.append(Port(name=name, dtype=dtype_name(value.dtype), dims=tuple(dims), values=tuple(values)))

    for qualified in ("{input} {label}", "{input}[{at}]"):
        taken = Counter(axis.label for axis in axes.values())
        for key, axis in axes.items():
            if taken[axis.label] > 1 and axis.label != key:
                input_name, at = axis.places[0]
                axes[key] = axis.but(label=qualified.format(input=input_name, label=axis.label, at=at))
    return ports, axes
