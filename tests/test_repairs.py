import numpy as np
import onnx_ir as ir
import pytest
from support import CASES, branching, built, cli, cli_json, sample, saved, span, stored

from trt_workbench.core.diagnose.check import carried_over, check
from trt_workbench.core.diagnose.finding import Repair, errors
from trt_workbench.core.jobs.records import Opened
from trt_workbench.core.model import store
from trt_workbench.core.model.edit import ints
from trt_workbench.core.model.reference import Reference
from trt_workbench.core.model.sketch import Sketch
from trt_workbench.core.repairs import needed_repairs, start_repair
from trt_workbench.core.shapes.sizes import suggested_profile


def attempt(workspace, model, profile, repair=None):
    job = start_repair(workspace, model, [profile], repair or needed_repairs(check(model.facts, [profile]))[0])
    job.wait()
    return job


def repaired(workspace, model, profile, repair=None):
    job = attempt(workspace, model, profile, repair)
    assert job.run.state == "done", job.run.error
    return workspace.model(job.result(Opened).model)


def test_a_freed_batch_is_proved_against_its_samples(workspace):
    sketch = Sketch()
    flat = sketch.op("/Reshape", sketch.conv("/c", sketch.input("x", [2, 3, 4, 4]), 3, 2), np.array([2, 32]))
    token = sketch.op("/Expand", sketch.weights("token", 1, 32), np.array([2, 32]))
    model, profile = (
        stored(workspace, sketch, y=sketch.op("/Concat", flat, token, axis=1)),
        {"x": span((1, 3, 4, 4), (2, 3, 4, 4), (9, 3, 4, 4))},
    )
    new = repaired(workspace, model, profile)
    assert new.record.lineage.parent == model.id and new.record.lineage.preserves_results
    assert "equals its samples run one by one" in new.record.lineage.proof
    assert errors(check(new.facts, [profile])) == []
    built(workspace, new, [profile])


def test_a_model_that_mixes_samples_is_refused(workspace):
    sketch = Sketch()
    model = stored(workspace, sketch, y=sketch.op("/Softmax", sketch.input("x", [2, 4]), axis=0))
    job = attempt(workspace, model, {"x": span((1, 4), (2, 4), (8, 4))})
    assert "mixes samples" in job.run.error
    assert [kept.id for kept in workspace.models()] == [model.id]


def test_a_repair_that_changes_results_is_never_applied_unasked(tmp_path):
    arguments = (
        "fix",
        CASES / "resize_baked_sizes.onnx",
        "--minShapes=x:1x3x32x32",
        "--optShapes=x:1x3x64x64",
        "--maxShapes=x:2x3x128x128",
        "-o",
        tmp_path / "o.onnx",
    )
    assert "--change-results" in cli_json(*arguments, status=1)["error"]
    assert not (tmp_path / "o.onnx").exists()
    assert [done["preserves_results"] for done in cli_json(*arguments, "--change-results")["repairs"]] == [False]


def test_axes_that_the_graph_needs_equal_are_not_renamed(workspace):
    sketch = Sketch()
    model = stored(
        workspace, sketch, y=sketch.op("/Concat", sketch.input("a", [1, "n"]), sketch.input("b", [1, "n"]), axis=0)
    )
    job = attempt(workspace, model, {"a": span((1, 1), (1, 2), (1, 4)), "b": span((1, 8), (1, 8), (1, 8))})
    assert "needs these axes to match" in job.run.error


def test_pinning_an_axis_carries_the_profile_over(workspace):
    model, repair = sample(workspace, "unet"), Repair(kind="pin_axes", sizes=(("image", 2, 64),))
    new = repaired(workspace, model, suggested_profile(model.facts), repair)
    assert new.facts.signature.inputs[0].dims == ("batch", 3, 64, "width")
    assert errors(check(new.facts, [carried_over(new.facts, suggested_profile(model.facts), repair)])) == []


def test_an_if_that_the_profile_decides_is_folded(workspace):
    model = store.add_file(workspace, CASES / "if_branch_ranks_differ.onnx")
    profile = suggested_profile(model.facts)
    new = repaired(workspace, model, profile, Repair(kind="fold"))
    assert "If" not in new.facts.operators
    built(workspace, new, [profile])


def test_fix_refuses_to_overwrite_the_model(tmp_path):
    sketch = Sketch()
    path = saved(sketch.finish(ir.DataType.FLOAT, y=sketch.op("/Relu", sketch.input("x", [1]))), tmp_path / "m.onnx")
    result = cli("fix", path, "-o", path)
    assert result.exit_code == 2 and "belongs to the model itself" in result.output


def test_a_bias_that_onnx_runtime_quantized_is_named_and_folded(tmp_path):
    sketch = Sketch()
    bias = sketch.op("/DequantizeLinear", np.arange(4, dtype=np.int32), np.float32(0.5), np.int32(0))
    path = saved(sketch.finish(y=sketch.op("/Add", sketch.input("x", [1, 4]), bias)), tmp_path / "m.onnx")
    (finding,) = cli_json("check", path, status=1)["findings"]
    assert (finding["node"], finding["repair"]) == ("/DequantizeLinear", "fold")
    assert cli_json("fix", path, "-o", tmp_path / "out.onnx")["findings"] == []


@pytest.mark.parametrize(
    ("make", "meant"),
    [
        (lambda s, x: s.op("/AveragePool", x, kernel_shape=[8], strides=[8]), lambda x: x.mean(2, keepdims=True)),
        (lambda s, x: s.op("/MaxPool", x, kernel_shape=[8]), lambda x: x.max(2, keepdims=True)),
        (lambda s, x: s.op("/Slice", x, ints(1), ints(8), ints(2)), lambda x: x[..., 1:]),
        (lambda s, x: s.op("/Slice", x, ints(7), ints(8), ints(2)), lambda x: x[..., -1:]),
        (lambda s, x: s.op("/Div", s.op("/ReduceSum", x, ints(2), keepdims=0), np.float32(8)), lambda x: x.mean(2)),
        (
            lambda s, x: s.op("/Mul", s.op("/ReduceSum", x, ints(1, 2), keepdims=0), np.float32(1 / 16)),
            lambda x: x.mean((1, 2)),
        ),
        (lambda s, x: s.op("/Div", s.op("/ReduceSum", x, ints(1), keepdims=0), np.float32(8)), lambda x: x.sum(1) / 8),
    ],
)
def test_a_traced_size_that_would_run_anywhere_follows_the_freed_axis(workspace, make, meant):
    sketch, profile = Sketch(), {"x": span((1, 2, 8), (1, 2, 8), (1, 2, 32))}
    new = repaired(workspace, stored(workspace, sketch, y=make(sketch, sketch.input("x", [1, 2, 8]))), profile)
    x = np.random.default_rng(0).standard_normal((1, 2, 21), np.float32)
    np.testing.assert_allclose(Reference(new.path).run({"x": x})["y"], meant(x), atol=1e-6)
    built(workspace, new, [profile])


def test_a_position_table_is_named_as_the_reason_for_a_refusal(workspace):
    sketch = Sketch()
    model = stored(
        workspace, sketch, y=sketch.op("/Add", sketch.input("x", [1, 8, 4]), sketch.weights("places", 1, 8, 4))
    )
    assert "/Add uses places" in attempt(workspace, model, {"x": span((1, 8, 4), (1, 8, 4), (1, 16, 4))}).run.error


def test_convolutions_in_a_branch_are_named_for_rtx_and_taken_out(workspace):
    model = store.add(workspace, branching(), "m", "test")
    ranged, pinned = {"x": span((1, 8, 4), (2, 8, 16), (4, 8, 64))}, {"x": span(*[(1, 8, 4)] * 3)}
    (finding,) = errors(check(model.facts, [ranged], runtime="tensorrt-rtx"))
    assert finding.node == "/wide/Conv" and finding.runtime_limit
    assert not errors(check(model.facts, [ranged], runtime="tensorrt"))
    assert not errors(check(model.facts, [pinned], runtime="tensorrt-rtx"))
    new = repaired(workspace, model, ranged, finding.repair)
    assert "If" not in new.facts.operators and not errors(check(new.facts, [ranged], runtime="tensorrt-rtx"))
    assert new.facts.signature.input("rate").choices == (16000, 8000, 0)
    built(workspace, new, [ranged])


def test_branches_of_different_shapes_cannot_both_be_run(workspace):
    model, profile = store.add(workspace, branching(1), "m", "test"), {"x": span((1, 8, 4), (2, 8, 16), (4, 8, 64))}
    assert "different shapes" in attempt(workspace, model, profile, Repair(kind="both_branches")).run.error


def test_onnx_runtime_keeps_no_telemetry(workspace, tmp_path, monkeypatch):
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY", raising=False)
    monkeypatch.delenv("CI", raising=False)
    repaired(workspace, store.add(workspace, branching(), "m", "test"), {}, Repair(kind="both_branches"))
    assert not list(tmp_path.glob("cache/**/.onnxruntime"))
