"""Findings that hold whatever the profile: types, operators that no profile can help, and FP16 hazards."""

from collections import defaultdict
from collections.abc import Iterator

import onnx_ir as ir

from trt_workbench.core.diagnose.finding import Finding, Repair, grouped
from trt_workbench.core.diagnose.half import half_findings
from trt_workbench.core.diagnose.messages import CONVOLUTION_IN_A_BRANCH
from trt_workbench.core.diagnose.operators import SEQUENCE_OPS, unsupported
from trt_workbench.core.model.ports import decides_a_shape, dtype_name
from trt_workbench.core.model.signature import Signature
from trt_workbench.core.shapes import dtypes
from trt_workbench.core.shapes.expr import Expr
from trt_workbench.core.shapes.trace import Trace
from trt_workbench.core.text import listed


def graph_findings(trace: Trace, signature: Signature) -> list[Finding]:
    found = [*_port_findings(signature), *half_findings(trace)]
    for value in trace.model.graph.inputs:
        if value.dtype and value.dtype.is_floating_point() and decides_a_shape(value, trace):
            message = (
                f"The input {value.name} decides a tensor's shape, and TensorRT only takes such an input as "
                "int32 or int64."
            )
            found.append(
                Finding(
                    severity="error",
                    node=value.name,
                    message=message,
                    advice="Export it as an integer size, or fix it as a constant.",
                )
            )
    for node in trace.nodes:
        found += _node_findings(node, trace)
    return grouped(found)


def _port_findings(signature: Signature) -> Iterator[Finding]:
    for port in signature.inputs:
        if port.dims is None:
            message = f"The input {port.name} is not a tensor of a declared rank, which TensorRT needs."
            yield Finding(
                severity="error",
                node=port.name,
                message=message,
                advice="Export the model with a shape for every input.",
            )
    for port in (*signature.inputs, *signature.outputs):
        if port.dtype == "float64":
            yield Finding(
                severity="warning",
                node=port.name,
                message=f"{port.name} is float64, which TensorRT does not have, so in the engine it is float32.",
                advice="Pass and read float32 buffers: float64 ones would be read as nonsense, with no error.",
            )


def mixed_types(node: ir.Node, trace: Trace) -> list[ir.DataType]:
    """The types of operands that must have one type, if they have several."""
    bound: dict[str, dict[ir.DataType, None]] = defaultdict(dict)
    for param, value in zip(dtypes.input_params(node, trace.opset(node)), node.inputs, strict=True):
        if param and (dtype := trace[value].dtype):
            bound[param][dtype] = None
    return next((list(types) for types in bound.values() if len(types) > 1), [])


def squeezes_blindly(node: ir.Node) -> bool:
    return node.op_type == "Squeeze" and "axes" not in node.attributes and not any(node.inputs[1:])


def branch_convolution(node: ir.Node, trace: Trace) -> ir.Node | None:
    """For an If that can go either way, its first convolution with a dynamic input."""
    if node.op_type != "If":
        return None
    test = trace[node.inputs[0]].value
    if test is not None and not isinstance(test.item(), Expr):
        return None
    inside = (inner for branch in node.attributes.values() for inner in branch.as_graph().all_nodes())
    return next((inner for inner in inside if inner.op_type == "Conv" and _is_dynamic(trace, inner)), None)


def _is_dynamic(trace: Trace, node: ir.Node) -> bool:
    return any(isinstance(size, Expr) for size in trace[node.inputs[0]].shape or ())


def rtx_range_findings(trace: Trace) -> list[Finding]:
    """What TensorRT-RTX builds without complaint for a range of shapes, and then cannot run."""
    found = (branch_convolution(node, trace) for node in trace.model.graph)
    return grouped(CONVOLUTION_IN_A_BRANCH.finding(inner.name or "", {}) for inner in found if inner)


def _node_findings(node: ir.Node, trace: Trace) -> Iterator[Finding]:
    types = mixed_types(node, trace)
    floats = all(dtype.is_floating_point() for dtype in types)
    if types:
        yield Finding(
            severity="error",
            node=node.name,
            message=(
                f"{node.name} ({node.op_type}) mixes {listed(map(dtype_name, types))} operands, "
                "which must have one type."
            ),
            advice="Cast them to one type."
            + (" A constant that model.half() left alone often does this." if floats else ""),
            repair=Repair(kind="unify_types") if floats else None,
        )
    if node.op_type in SEQUENCE_OPS and not node.domain:
        yield unsupported(node.name or "", node.op_type)
    if squeezes_blindly(node) and _is_dynamic(trace, node):
        yield Finding(
            severity="error",
            node=node.name,
            message=(
                f"{node.name} squeezes a dynamic shape without naming its axes, so the rank of its result is not fixed."
            ),
            advice="Name the axes: write squeeze(dim) in place of squeeze().",
            repair=Repair(kind="squeeze_axes"),
        )
    if (
        node.op_type == "If"
        and (truth := trace[node.inputs[0]].value) is not None
        and not isinstance(truth.item(), Expr)
    ):
        yield Finding(
            severity="info",
            node=node.name,
            message=f"{node.name} always takes the same branch.",
            advice="Folding it removes a branch that TensorRT would otherwise have to accept.",
            repair=Repair(kind="fold"),
        )
