"""A Q/DQ model's twin that clips its activations as the model does, and does not round them."""

import numpy as np
import onnx_ir as ir

from trt_workbench.core.model.describe import trace_model
from trt_workbench.core.model.edit import Editor, constant_array, sweep
from trt_workbench.core.shapes.trace import Trace


def _unround(trace: Trace, node: ir.Node) -> None:
    source = node.inputs[0].producer() if node.op_type == "DequantizeLinear" and node.inputs[0] else None
    if source is None or source.op_type != "QuantizeLinear" or constant_array(source.inputs[0]) is not None:
        return
    scale, zero = map(constant_array, (*source.inputs, None)[1:3])
    editor, value, dtype = Editor(trace, node), source.inputs[0], trace[node.inputs[0]].dtype
    if scale is not None and scale.size == 1 and dtype:
        offset = 0 if zero is None else zero.item()
        low, high = (np.asarray((float(end) - offset) * scale.item(), scale.dtype) for end in (dtype.min, dtype.max))
        editor.replace(editor.op("Min", editor.op("Max", value, low), high))


def unround(model: ir.Model) -> None:
    """Weights stay quantized, and so do activations whose scale is not one constant."""
    trace_model(model, _unround)
    sweep(model)
