import json

import pytest
from support import CASES, cli

from trt_workbench.core.diagnose.logs import explain_log

LOGS = {
    "7, no profile": (
        "[TensorRT] ERROR: Network has dynamic or shape inputs, but no optimization profile has been "
        "defined.\n[TensorRT] ERROR: Network validation failed.",
        None,
        "no optimization profile",
    ),
    "RTX, a convolution in a branch": (
        "[E] IExecutionContext::enqueueV3: Error Code 1: Myelin ([cudnn_graph.cpp:648: ixn_initialize_impl] In "
        "ixn_conv_cudnn_graph_t `$$myelin$$(Unnamed IfConditional* 0)^$$myelin$$then^16k//stft/Conv`: Error "
        "constructing instruction: cudnn_graph.cpp:850: CHECK(is_nhwc_format(shape.dims, shape.strides)) failed.",
        "16k//stft/Conv",
        "inside an If",
    ),
    "7, reshape": (
        "[TensorRT] ERROR: Reshape_12: reshape would change volume\n[E] Engine creation failed",
        "Reshape_12",
        "baked",
    ),
    "7, concat": (
        "[E] [TRT] Concat_40: all concat input tensors must have the same dimensions except on the "
        "concatenation axis (1)",
        "Concat_40",
        "differ in size",
    ),
    "7, operator": (
        "While parsing node number 9 [GridSample]:\nERROR: ModelImporter.cpp:134 In function parseGraph:\n[8] No "
        "importer registered for op: GridSample",
        "GridSample",
        "GridSample",
    ),
    "8, plugin": (
        '[01/02/2023-10:00:00] [E] [TRT] ModelImporter.cpp:726: While parsing node number 3 [MyOp -> "5"]:\n'
        '[01/02/2023-10:00:00] [E] [TRT] ModelImporter.cpp:728: input: "4"\noutput: "5"\nname: "MyOp_3"\nop_type: '
        '"MyOp"\n'
        "[01/02/2023-10:00:00] [E] [TRT] ModelImporter.cpp:731: ERROR: "
        "builtin_op_importers.cpp:5427 In function importFallbackPluginImporter:\n"
        '[8] Assertion failed: creator && "Plugin not found, are the plugin name, version, and namespace correct?"',
        "MyOp_3",
        "MyOp",
    ),
    "8, static": (
        "[E] Static model does not take explicit shapes since the shape of inference tensors will be determined by "
        "the model itself",
        None,
        "fixed",
    ),
    "8, workspace": (
        "[E] Error[10]: [optimizer.cpp::computeCosts::2011] Error Code 10: "
        "Internal Error (Could not find any implementation for node Conv_7.)",
        "Conv_7",
        "no kernel",
    ),
    "driver": (
        "Traceback (most recent call last):\n    builder = trt.Builder(logger)\nTypeError: pybind11::init(): "
        "factory function returned nullptr",
        None,
        "not at fault",
    ),
    "from a web page": ("[E]\xa0[TRT]\xa0Reshape_12:\xa0reshape\xa0would\xa0change\xa0volume", "Reshape_12", "baked"),
    "colours": ("\x1b[31m[E] [TRT] Reshape_12: reshape would change volume\x1b[0m\r\n", "Reshape_12", "baked"),
}


@pytest.mark.parametrize(("log", "node", "words"), LOGS.values(), ids=LOGS)
def test_a_pasted_log_gets_one_explanation(log, node, words):
    (finding,) = explain_log(log)
    assert (finding.node, finding.severity) == (node, "error")
    assert words in finding.message


def test_recorded_failures_are_all_recognised():
    for path in CASES.glob("*.json"):
        said = json.loads(path.read_text())["rtx_result"]
        if "error: " in said[:20]:
            findings = explain_log("[E] " + said.partition(": ")[2].replace(" | ", "\n"), rtx=True)
            assert findings and not findings[0].message.startswith("TensorRT refused"), (path.stem, findings)


def test_the_cuda_error_that_follows_any_failure_without_a_gpu_is_not_the_cause():
    log = "[E] Reshape_1: reshape would change volume\n[E] catchCudaError: CUDA initialization failure with error: 35"
    assert [finding.node for finding in explain_log(log)] == ["Reshape_1"]


def test_explain_reads_standard_input():
    assert cli("explain", "-", stdin="[I] Engine built").exit_code == 0
    result = cli("explain", "-", stdin=LOGS["7, reshape"][0])
    assert result.exit_code == 1 and "Reshape_12" in result.stdout
