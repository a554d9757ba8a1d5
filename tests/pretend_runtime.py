"""A stand-in for TensorRT's runtime and for CUDA, so that the code around a loaded engine runs anywhere.

"Device" memory is the host's, and an engine runs its model in ONNX Runtime. A launch moves the clock on by a
millisecond for each sample of its batch.
"""

import ctypes
import itertools
import json
from contextlib import nullcontext
from types import SimpleNamespace
from unittest import mock

import numpy as np
import tensorrt_rtx as trt

from trt_workbench.core.engine import build, measure, sweep, timing
from trt_workbench.core.model.reference import Reference
from trt_workbench.core.tune import standalone


def _at(address, shape):
    return np.ctypeslib.as_array(ctypes.cast(address, ctypes.POINTER(ctypes.c_float)), shape)


class Device:
    name, stream = "pretend", 1

    def __init__(self):
        self.now, self._blocks = 0.0, []

    def allocate(self, size):
        self._blocks.append(self.pinned(size))
        return self._blocks[-1].ctypes.data

    def pinned(self, size):
        return np.zeros(size, np.uint8)

    def upload(self, address, host):
        ctypes.memmove(address, host.ctypes.data, host.nbytes)

    def download(self, host, address):
        ctypes.memmove(host.ctypes.data, address, host.nbytes)

    def event(self):
        return []

    def record(self, event):
        event[:] = [self.now]

    def elapsed_ms(self, start, end):
        return end[0] - start[0]

    def synchronize(self):
        pass


class Context:
    """For a model from a float x to a float y."""

    profiler = None

    def __init__(self, model, device):
        self._model, self._device, self._reference, self._addresses = model, device, Reference(model.path), {}

    def set_optimization_profile_async(self, index, stream):
        return True

    def set_input_shape(self, name, shape):
        self._shape = tuple(shape)
        return True

    def infer_shapes(self):
        return []

    def get_tensor_shape(self, name):
        return self._reference.run({"x": np.zeros(self._shape)})[name].shape

    def set_tensor_address(self, name, address):
        self._addresses[name] = address

    def execute_async_v3(self, stream):
        y = self._reference.run({"x": _at(self._addresses["x"], self._shape)})["y"]
        _at(self._addresses["y"], y.shape)[...] = y
        self._device.now += len(y)
        for node in self._model.nodes.name if self.profiler else ():
            self.profiler.report_layer_time(f"layer of {node}", 0.5)
        return True


def _driver(device):
    """What the bundle's script calls. Each call gives a status, then a value."""
    calls = {
        "cuMemAlloc": device.allocate,
        "cuMemcpyHtoDAsync": lambda target, source, size, stream: ctypes.memmove(target, source, size),
        "cuMemcpyDtoH": ctypes.memmove,
        "cuEventCreate": lambda flags: device.event(),
        "cuEventRecord": lambda event, stream: device.record(event),
        "cuEventElapsedTime": device.elapsed_ms,
    }
    idle = "Init DeviceGet DevicePrimaryCtxRetain CtxSetCurrent StreamCreate StreamSynchronize MemFree"
    calls |= {f"cu{name}": lambda *_: 1 for name in idle.split()}
    wrapped = {name: lambda *given, call=call: (0, call(*given)) for name, call in calls.items()}
    return SimpleNamespace(CUresult=SimpleNamespace(CUDA_SUCCESS=0), **wrapped)


def pretend_runtime(monkeypatch, model):
    """Every plan loads as this model."""
    device, engine = Device(), mock.Mock(trt.ICudaEngine, num_io_tensors=2)
    layers = [{"Name": f"layer of {node}", "Metadata": f"[ONNX Layer: {node}]"} for node in model.nodes.name]
    engine.get_tensor_name = "xy".__getitem__
    engine.get_tensor_mode = {"x": trt.TensorIOMode.INPUT, "y": trt.TensorIOMode.OUTPUT}.get
    engine.get_tensor_dtype.return_value = trt.DataType.FLOAT
    engine.get_tensor_location.return_value = trt.TensorLocation.DEVICE
    engine.is_shape_inference_io.return_value = False
    engine.get_device_memory_size_for_profile_v2.return_value = 0
    engine.create_execution_context = lambda config: Context(model, device)
    engine.create_runtime_config().create_runtime_cache().serialize.return_value = b"kernels"
    engine.create_engine_inspector().get_engine_information.return_value = json.dumps({"Layers": layers})
    monkeypatch.setattr(trt, "Runtime", lambda logger: SimpleNamespace(deserialize_cuda_engine=lambda plan: engine))
    monkeypatch.setattr(timing, "time", SimpleNamespace(perf_counter=itertools.count().__next__))
    monkeypatch.setattr(standalone, "cuda", _driver(device))
    for module in (build, measure, sweep):
        monkeypatch.setattr(module, "open_device", lambda: nullcontext(device))
