"""From a graph to the facts that are shown about it."""

from collections import Counter
from collections.abc import Mapping

import numpy as np
import onnx
import onnx_ir as ir

from trt_workbench.core.diagnose.graph import graph_findings, rtx_range_findings
from trt_workbench.core.model import ports
from trt_workbench.core.model.records import Facts, NodeTable
from trt_workbench.core.model.signature import Port, Signature
from trt_workbench.core.shapes import expr as ex
from trt_workbench.core.shapes.compile import compile_conditions, compile_memory
from trt_workbench.core.shapes.derive import derive_rules
from trt_workbench.core.shapes.formula import formula
from trt_workbench.core.shapes.step import Tensor
from trt_workbench.core.shapes.trace import Edit, Trace
from trt_workbench.core.text import shape_text

_SHOWN_CONSTANT = 8


def trace_model(model: ir.Model, edit: Edit | None = None, point: Mapping[str, int] | None = None) -> Trace:
    """Axes that `point` gives a size for are traced at that size, and the others as symbols."""

    def size(entry: int | str) -> ex.Size:
        return entry if isinstance(entry, int) else (point or {}).get(entry, ex.axis(entry))

    tensors = {}
    for port, value in zip(ports.read_inputs(model.graph)[0], model.graph.inputs, strict=True):
        shape = None if port.dims is None else tuple(map(size, port.dims))
        values = (
            np.array(list(map(size, port.values)), dtype=object).reshape(port.shape_at({})) if port.values else None
        )
        tensors[port.name] = Tensor(shape, values, dtype=value.dtype)
    return Trace(model, tensors, edit)


def declare_outputs(model: ir.Model) -> None:
    """Give outputs that have no shape the inferred one, as ONNX's checker asks."""
    trace = trace_model(model)
    for value in model.graph.outputs:
        if value.shape is None and (shape := trace[value].shape) is not None:
            value.shape = ir.Shape([size if isinstance(size, int) else None for size in shape])


def _signature(model: ir.Model, trace: Trace) -> Signature:
    inputs, axes = ports.read_inputs(model.graph)
    labels = {key: axis.label for key, axis in axes.items()}
    outputs = [
        Port(name=value.name or "", dtype=ports.dtype_name(trace[value].dtype), dims=_dims(value, trace, labels))
        for value in model.graph.outputs
    ]
    inputs = [
        port.but(index_limit=ports.index_limit(v, trace), choices=() if port.values else ports.choices(v, trace))
        for port, v in zip(inputs, model.graph.inputs, strict=True)
    ]
    return Signature(inputs=tuple(inputs), outputs=tuple(outputs), axes=axes)


def _dims(value: ir.Value, trace: Trace, labels: dict[str, str]) -> tuple[int | str, ...] | None:
    declared = (
        None if value.shape is None else [dim if isinstance(dim, int) else dim.value or "?" for dim in value.shape]
    )
    shape = trace[value].shape
    if shape is None:
        return None if declared is None else tuple(declared)
    dims = [size if isinstance(size, int) else formula(size, labels) for size in shape]
    if declared and len(declared) == len(dims):
        return tuple(
            given if dim == "?" and isinstance(given, str) else dim for dim, given in zip(dims, declared, strict=True)
        )
    return tuple(dims)


def _parameters(value: ir.Value | None) -> int:
    tensor = ir.convenience.get_const_tensor(value) if value else None
    return tensor.size if tensor is not None and len(tensor.shape) and tensor.dtype != ir.DataType.INT64 else 0


def operator(node: ir.Node) -> str:
    return f"{node.domain}.{node.op_type}" if node.domain else node.op_type


def describe(model: ir.Model) -> tuple[Facts, NodeTable, onnx.ModelProto]:
    """The facts, the node table, and a copy for drawing. The model loses its weights on the way."""
    trace = trace_model(model)
    signature = _signature(model, trace)
    labels = {key: axis.label for key, axis in signature.axes.items()}
    nodes = list(model.graph.all_nodes())
    weights = {value: _parameters(value) for node in nodes for value in node.inputs if value}
    operators = Counter(map(operator, nodes))
    computed = [
        trace[value].dtype for node in nodes if node.op_type not in ("Constant", "Cast") for value in node.outputs
    ]
    floats = Counter(dtype for dtype in computed if dtype and dtype.is_floating_point())
    conditions = compile_conditions(trace)
    facts = Facts(
        producer=f"{model.producer_name or ''} {model.producer_version or ''}".strip(),
        opsets={domain or "ai.onnx": version for domain, version in model.opset_imports.items()},
        parameters=sum(weights.values()),
        float_type=ports.dtype_name(max(floats, key=floats.__getitem__, default=ir.DataType.FLOAT)),
        narrow_types=any(
            tensor.dtype in (ir.DataType.FLOAT16, ir.DataType.BFLOAT16) for tensor in trace.tensors.values()
        ),
        quantized="DequantizeLinear" in operators,
        operators=dict(operators.most_common()),
        signature=signature,
        conditions=conditions,
        rules=derive_rules(signature, conditions),
        memory=compile_memory(trace),
        findings=tuple(graph_findings(trace, signature)),
        rtx_range_findings=tuple(rtx_range_findings(trace)),
    )
    dims = {value: _dims(value, trace, labels) for node in nodes for value in node.outputs}
    table = NodeTable(
        name=[node.name or "" for node in nodes],
        op=list(map(operator, nodes)),
        inputs=[[value.name or "" for value in node.inputs if value] for node in nodes],
        outputs=[[value.name or "" for value in node.outputs] for node in nodes],
        dtype=[", ".join(ports.dtype_name(trace[value].dtype) for value in node.outputs) for node in nodes],
        shape=[
            ", ".join("unknown" if (d := dims[v]) is None else shape_text(d) for v in node.outputs) for node in nodes
        ],
        parameters=[sum(weights[value] for value in node.inputs if value) for node in nodes],
    )
    for value, shown in dims.items():
        if (dtype := trace[value].dtype) and shown is not None:
            value.dtype, value.shape = dtype, ir.Shape(shown)
    for port, value in zip(signature.inputs, model.graph.inputs, strict=True):
        if port.dims is not None:
            value.shape = ir.Shape([labels[dim] if isinstance(dim, str) else dim for dim in port.dims])
    return facts, table, _without_weights(model)


def _without_weights(model: ir.Model) -> onnx.ModelProto:
    def hollow(tensor: ir.TensorProtocol) -> ir.TensorProtocol:
        if tensor.size <= _SHOWN_CONSTANT and not (tensor.size > 1 and tensor.dtype.is_floating_point()):
            return tensor
        return ir.serde.TensorProtoTensor(
            onnx.TensorProto(name=tensor.name, data_type=tensor.dtype, dims=tensor.shape.numpy())
        )

    for graph in model.graphs():
        for value in graph.initializers.values():
            if value.const_value is not None:
                value.const_value = hollow(value.const_value)
        for node in graph:
            if node.op_type == "Constant" and "value" in node.attributes:
                node.attributes["value"] = ir.AttrTensor("value", hollow(node.attributes["value"].as_tensor()))
    return ir.to_proto(model)
