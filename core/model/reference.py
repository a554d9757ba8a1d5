"""ONNX Runtime on the CPU, as the judge of what a model should give. Native code, so for workers only."""

import os
import re
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from trt_workbench.core.errors import WorkbenchError
from trt_workbench.core.workspace import StoredModel


def _plain(error: Exception) -> str:
    text = re.sub(r"\[ONNXRuntimeError\] : \d+ : \w+ : |Load model from .*? failed:", "", str(error))
    return " ".join(text.split())[:400]


class Reference:
    def __init__(self, path: Path, as_written: bool = False) -> None:
        """`as_written` runs the nodes in the file's order. Its own order can keep every watched tensor to the end."""
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # The import alone would start an uploader and store a device id.
        import onnxruntime as ort

        ort.disable_telemetry_events()  # For Windows' own tracing, which ignores the variable.
        ort.set_seed(0)
        options = ort.SessionOptions()
        options.log_severity_level = 4
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        if as_written:
            options.execution_order = ort.ExecutionOrder.PRIORITY_BASED
            options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
        try:
            self._session = ort.InferenceSession(path, options, providers=["CPUExecutionProvider"])
        except Exception as error:  # Its errors share no base class.
            raise WorkbenchError(f"ONNX Runtime cannot load the model: {_plain(error)}") from error

    def run(self, feeds: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
        names = [output.name for output in self._session.get_outputs()]
        floats = {port.name for port in self._session.get_inputs() if port.type == "tensor(float)"}
        typed = {name: np.asarray(array, np.float32) if name in floats else array for name, array in feeds.items()}
        try:
            return dict(zip(names, self._session.run(names, typed), strict=True))
        except Exception as error:
            raise WorkbenchError(f"ONNX Runtime cannot run the model: {_plain(error)}") from error


def reference_for(model: StoredModel, scratch: Path, unrounded: bool = False) -> Reference:
    """A model with float16 or bfloat16 tensors is judged by its all-FP32 form, which always loads."""
    if not (model.facts.narrow_types or unrounded):
        return Reference(model.path)
    from trt_workbench.core.model import files, store
    from trt_workbench.core.model.retype import to_fp32
    from trt_workbench.core.model.unround import unround

    wide, path = store.load(model), scratch / f"{model.id}-{'unrounded' if unrounded else 'fp32'}.onnx"
    if model.facts.narrow_types:
        to_fp32(wide)
    if unrounded:
        unround(wide)
    files.save_split(wide, path, f"{path.name}.data")
    return Reference(path)
