import math
import os
import subprocess

import numpy as np
import onnx
import onnx_ir as ir
import pytest
from pretend_gpu import pretend, run_here
from support import CASES, COMMAND, RTX, built, cli_json, open_page, press, sample, saved, shown, stored, tiny

from trt_workbench.core.engine.build import build
from trt_workbench.core.jobs.records import BuildRequest, EngineCard
from trt_workbench.core.model import store
from trt_workbench.core.model.reference import Reference
from trt_workbench.core.model.sketch import Sketch
from trt_workbench.core.precision.records import Conversion
from trt_workbench.core.precision.search import search
from trt_workbench.core.shapes.sizes import suggested_profile

FP16 = RTX.but(conversion=Conversion(precision="fp16"))


def convert(tmp_path, model, *options, precision="fp16"):
    source = saved(model, tmp_path / "m.onnx") if isinstance(model, ir.Model) else model
    report = cli_json("convert", source, "--precision", precision, "-o", tmp_path / "out.onnx", *options)
    onnx.checker.check_model(tmp_path / "out.onnx", full_check=True)
    return report, onnx.shape_inference.infer_shapes(onnx.load(tmp_path / "out.onnx")).graph


def computed_in(graph, name):
    types = {value.name: value.type.tensor_type.elem_type for value in (*graph.value_info, *graph.output)}
    return ir.DataType(types[next(node for node in graph.node if node.name == name).output[0]]).numpy().name


@pytest.mark.parametrize(("precision", "dtype"), [("fp16", "float16"), ("bf16", "bfloat16")])
@pytest.mark.parametrize("name", ["unet", "transformer"])
def test_samples_convert_with_their_port_types_and_build(workspace, tmp_path, name, precision, dtype):
    report, graph = convert(tmp_path, f"sample:{name}", precision=precision)
    assert report["converted"] > 20
    assert graph.output[0].type.tensor_type.elem_type == onnx.TensorProto.FLOAT
    assert computed_in(graph, next(node.name for node in graph.node if node.op_type in ("Conv", "MatMul"))) == dtype
    card = built(
        workspace,
        sample(workspace, name),
        settings=RTX.but(conversion=Conversion(precision=precision, convert_io=True)),
    ).result(EngineCard)
    assert (card.outputs[0].dtype, card.accuracy.verdict) == (dtype, "not checked")


def test_a_huge_variance_is_folded_and_not_clamped(tmp_path):
    sketch = Sketch()
    wide = sketch.op("/Conv", sketch.input("x", [1, 2, 4, 4]), np.float32([1e4, 2e4, -3e4, 1e4]).reshape(2, 2, 1, 1))
    model = sketch.finish(y=sketch.op("/BatchNormalization", wide, *np.float32([[1, 1], [0, 1], [5, 5], [9.8e7, 4e8]])))
    report, graph = convert(tmp_path, model)
    assert report["kept"] == {} and computed_in(graph, "/Conv") == "float16"
    feeds = {"x": np.random.default_rng(0).standard_normal((1, 2, 4, 4), np.float32)}
    assert Reference(tmp_path / "out.onnx").run(feeds)["y"] == pytest.approx(
        Reference(tmp_path / "m.onnx").run(feeds)["y"], abs=0.01
    )


def test_large_constants_and_measured_ranges_keep_their_nodes_in_fp32(tmp_path):
    sketch = Sketch()
    x = sketch.input("x", [1, 16])
    large = sketch.op("/small/Tanh", sketch.op("/scale/Mul", x, np.float32(1e6)))
    grown = sketch.op("/Sigmoid", sketch.op("/grow/Mul", x, np.float32(100)))
    model = sketch.finish(y=sketch.op("/Add", large, grown))
    assert set(convert(tmp_path, model)[0]["kept"]) == {"/scale/Mul", "/small/Tanh"}
    np.savez(tmp_path / "real.npz", x=np.full((1, 16), 900, np.float32))
    report, graph = convert(tmp_path, model, "--inputs", tmp_path / "real.npz")
    assert "reaches 9e+04" in report["kept"]["/grow/Mul"]
    assert [computed_in(graph, name) for name in ("/grow/Mul", "/Sigmoid", "/Add")] == ["float32", "float32", "float16"]


def test_positions_stay_exact_and_a_softened_mask_is_reported(tmp_path):
    sketch = Sketch()
    x, steps = sketch.input("x", [1, 8]), sketch.input("steps", [1, 8], ir.DataType.INT64)
    counted = sketch.op("/Cast", steps, to=ir.DataType.FLOAT)
    scores = sketch.op(
        "/Add", sketch.op("/Mul", x, sketch.op("/Sin", counted)), sketch.op("/mask/Mul", counted, np.float32(-3e38))
    )
    report, graph = convert(tmp_path, sketch.finish(y=sketch.op("/Softmax", scores)))
    assert (computed_in(graph, "/Sin"), computed_in(graph, "/Softmax")) == ("float32", "float16")
    assert "/mask/Mul only reaches Softmax" in report["notes"][0]


def test_the_overflowing_layer_norm_is_caught_and_repaired(tmp_path):
    source = CASES / "fp16_layernorm_overflow.onnx"
    assert cli_json("check", source)["findings"][0]["repair"] == "widen"
    assert computed_in(convert(tmp_path, source)[1], "/norm/Pow") == "float32"


def test_more_weights_than_the_shell_allows_open_files(tmp_path):
    sketch = Sketch()
    x = sketch.input("x", [1, 32])
    for layer in range(80):
        x = sketch.linear(f"/layer{layer}", x, 32, 32)
    arguments = [
        "convert",
        saved(sketch.finish(y=x), tmp_path / "m.onnx"),
        "--precision=bf16",
        "-o",
        tmp_path / "out.onnx",
    ]
    done = subprocess.run(
        ["sh", "-c", 'ulimit -Sn 50; exec "$@"', "sh", *COMMAND, *arguments], capture_output=True, text=True
    )
    assert (done.returncode, done.stderr) == (0, "")


def test_a_quantized_model_passes_through_intact(tmp_path):
    sketch = Sketch()
    scale = np.float32(0.1), np.int8(0)
    model = sketch.finish(
        y=sketch.op("/DequantizeLinear", sketch.op("/QuantizeLinear", sketch.input("x", [1, 8]), *scale), *scale)
    )
    report, graph = convert(tmp_path, model)
    assert "intact" in report["notes"][0]
    assert graph.node == onnx.load(tmp_path / "m.onnx").graph.node


@pytest.mark.parametrize(
    "culprits", [{"n40": 0.05}, {"n3": 0.02, "n150": math.inf}, {f"n{i}": 0.004 for i in range(100, 120)}]
)
def test_the_search_finds_a_small_set(culprits):
    nodes = [f"n{index}" for index in range(200)]

    def error(kept):
        return math.sqrt(0.001**2 + sum(culprits.get(node, 0.0002) ** 2 for node in nodes if node not in kept))

    smallest = search(nodes, (), lambda sets: list(map(error, sets)), 0.01, 12, bool)[0]
    assert error(smallest) < 0.01
    assert len(smallest) <= len(culprits) + 15


def test_the_search_gives_up_where_fp32_fails_too():
    assert search(["a", "b"], (), lambda sets: [0.5] * len(sets), 0.01, 1, bool) == []


def test_a_failed_gate_is_rescued_shown_and_editable(workspace, monkeypatch):
    sketch = Sketch()
    x = sketch.linear("/first", sketch.input("x", [4, 16]), 16, 16)
    x = sketch.op("/back/Sub", sketch.op("/far/Add", x, np.float32(2049)), np.float32(2048.5))
    model = stored(workspace, sketch, y=sketch.linear("/last", x, 16, 16))
    pretend(monkeypatch)
    job = run_here(workspace, build, BuildRequest(model=model.id, profiles=({},), settings=FP16))
    card = job.result(EngineCard)
    assert card.accuracy.verdict == "inconclusive" and card.accuracy.error < 0.01
    assert {"/far/Add", "/back/Sub"} <= set(card.conversion.kept) and card.conversion.converted
    assert card.conversion.trail[-1].before > 0.1 > card.conversion.trail[-1].after

    page = open_page("build", build=job.id)
    assert "Accuracy: inconclusive" in shown(page) and "Add a few" in shown(page)
    assert len(page.get("plotly_chart")) == 2
    more = next(box for box in page.multiselect if box.label == "Keep more nodes")
    more.select(more.options[0])
    page.run()
    press(page, "Build with this set")
    assert set(workspace.jobs("build")[0].result(EngineCard).conversion.kept) == {
        *card.conversion.kept,
        more.options[0],
    }


def test_tf32_is_blamed_only_when_the_engine_passes_without_it(workspace, monkeypatch):
    model = store.add(workspace, tiny(), "m", "test")
    request = BuildRequest(model=model.id, profiles=(suggested_profile(model.facts),), settings=RTX)
    errors = {"": 0.06, "0": 0.05}
    pretend(monkeypatch, spoil=lambda _, made: {"y": made["y"] * (1 + errors[os.environ["NVIDIA_TF32_OVERRIDE"]])})
    assert "fails without TF32 too" in run_here(workspace, build, request).result(EngineCard).accuracy.reason
    errors["0"] = 0
    monkeypatch.setenv("NVIDIA_TF32_OVERRIDE", "")
    page = open_page("build", build=run_here(workspace, build, request).id)
    assert "TF32 is the cause: without it, the error there is 0%" in shown(page)
    press(page, "Build without TF32")
    assert "NVIDIA_TF32_OVERRIDE=0" in workspace.engines()[0].result(EngineCard).precision
