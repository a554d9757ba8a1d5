import itertools
import json
import subprocess
import sys

import numpy as np
import onnx_ir as ir
import pytest
from support import (
    CASES,
    RTX,
    branching,
    built,
    button,
    cli_json,
    open_page,
    press,
    rerun,
    sample,
    shown,
    span,
    stored,
    tiny,
    until,
)

from trt_workbench.core.analysis.records import Measurement
from trt_workbench.core.inputs.samples import keep_samples
from trt_workbench.core.jobs.records import EngineCard
from trt_workbench.core.measurements import start_measurement
from trt_workbench.core.model import store
from trt_workbench.core.model.reference import Reference
from trt_workbench.core.model.samples import SAMPLES
from trt_workbench.core.model.sketch import Sketch
from trt_workbench.core.precision.records import Conversion
from trt_workbench.core.shapes.sizes import suggested_profile
from trt_workbench.core.tune.records import Tuning
from trt_workbench.core.tuning import start_tuning

pytestmark = pytest.mark.gpu


@pytest.fixture(params=["pycuda", "cuda-bindings"])
def cuda_library(request, monkeypatch):
    if request.param == "pycuda":
        pytest.importorskip("pycuda")
    monkeypatch.setenv("TRT_WORKBENCH_CUDA", request.param)
    return request.param


def measured(workspace, build, point=None, **options):
    job = start_measurement(workspace, build, point or {}, seconds=0.1, **options)
    assert job.wait().state == "done", (job.run.error, job.log[-2000:])
    return job.result(Measurement)


def attributed(result):
    return sum(layer.ms for layer in result.layers if layer.shares) / result.layers_ms


def card_of(workspace, model, samples=(), **conversion):
    settings = RTX.but(
        check=True, conversion=Conversion(**conversion), samples=keep_samples(model, samples) if samples else None
    )
    return built(workspace, model, settings=settings).result(EngineCard)


def test_each_profile_runs_matches_and_joins_its_layers(workspace, cuda_library):
    profiles = [
        {"image": span((1, 3, 32, 32), (2, 3, 64, 64), (4, 3, 128, 128))},
        {"image": span(*[(1, 3, 96, 96)] * 3)},
    ]
    build = built(workspace, sample(workspace, "unet"), profiles)
    for profile in (0, 1):
        result = measured(workspace, build, profile=profile)
        assert result.cuda_library.lower() == cuda_library
        assert result.shapes == {"image": profiles[profile]["image"].opt}
        assert result.outputs[0].relative_l2 < 0.01
        assert 0 < result.gpu_ms.median <= result.gpu_ms.p90 <= result.gpu_ms.p99
        assert result.layers and all(layer.inspected for layer in result.layers)
        assert attributed(result) > 0.95


def test_an_input_whose_values_decide_a_shape(workspace, cuda_library):
    model = store.add_file(workspace, CASES / "shape_input_needs_values.onnx")
    (error,) = measured(workspace, built(workspace, model)).outputs
    assert not error.shape_differs and error.relative_l2 < 0.01


def test_without_tf32_the_engine_is_true_fp32(workspace):
    result = measured(workspace, built(workspace, sample(workspace, "transformer"), settings=RTX.but(tf32=False)))
    assert result.outputs[0].relative_l2 < 2e-5


def test_one_job_uses_the_gpu_at_a_time(workspace):
    model = sample(workspace, "transformer")
    build = built(workspace, model, [suggested_profile(model.facts)])
    jobs = [start_measurement(workspace, build, {}, seconds=0.1, compare=False) for _ in range(2)]
    assert [job.wait().state for job in jobs] == ["done"] * 2
    for earlier, later in itertools.pairwise(sorted((job.events for job in jobs), key=lambda events: events[0].time)):
        assert earlier[-1].time < later[0].time


def test_the_command_line_measures_an_engine_file_on_given_inputs(tmp_path):
    np.save(tmp_path / "input_ids.npy", np.arange(48).reshape(2, 24))
    assert cli_json("build", "sample:transformer", "-o", tmp_path / "m.engine")["accuracy"]["verdict"] == "passed"
    result = cli_json(
        "measure",
        tmp_path / "m.engine",
        "--inputs",
        tmp_path / "input_ids.npy",
        "--set",
        "attention_mask=1",
        "--csv",
        tmp_path / "l.csv",
        "--seconds",
        0.1,
    )
    assert result["shapes"] == {"input_ids": [2, 24], "attention_mask": [2, 24]}
    assert len((tmp_path / "l.csv").read_text().splitlines()) == len(result["layers"]) + 1


def test_the_pages_build_measure_and_chart(workspace):
    test = press(open_page("build", model=sample(workspace, "transformer").id), "Build for")
    test = open_page("latency", **test.query_params)
    assert test.get("plotly_chart")
    test = press(test, "Measure")
    assert len(workspace.jobs("measure")) == 2
    assert "recorded" not in shown(test)
    assert test.metric[0].value.endswith(" ms") and test.get("plotly_chart")


def test_the_overflowing_layer_norm_fails_as_it_is_and_passes_converted(workspace):
    model = store.add_file(workspace, CASES / "fp16_layernorm_overflow.onnx")
    (port,) = model.facts.signature.inputs
    shape = port.shape_at(model.facts.rules.base)
    samples = [{port.name: (300 * np.random.default_rng(0).standard_normal(shape)).astype(port.dtype)}]
    assert card_of(workspace, model, samples).accuracy.verdict == "failed"
    assert card_of(workspace, model, samples, precision="fp16").accuracy.verdict == "passed"


def test_the_search_rescues_an_engine_that_fp16_spoils(workspace):
    sketch = Sketch()
    x = sketch.op("/far/Add", sketch.linear("/first", sketch.input("x", [4, 16]), 16, 16), np.float32(2049))
    card = card_of(
        workspace, stored(workspace, sketch, y=sketch.linear("/last", sketch.op("/Sin", x), 16, 16)), precision="fp16"
    )
    assert card.accuracy.verdict == "inconclusive" and card.accuracy.error < 0.01
    assert "/far/Add" in card.conversion.kept and card.conversion.converted
    assert card.conversion.trail[-1].before > 0.05 > card.conversion.trail[-1].after


def test_tf32_is_named_as_the_cause_and_tuning_does_without_it(workspace):
    sketch = Sketch()
    x = sketch.op("/Add", sketch.input("x", [256, 256]), np.float32(1000))
    model = stored(workspace, sketch, y=sketch.op("/Sin", sketch.linear("/mix", x, 256, 256)))
    page = press(open_page("build", model=model.id), "Build for")
    assert "TF32 is the cause" in shown(page)
    press(page, "Build without TF32")
    assert workspace.engines()[0].result(EngineCard).accuracy.verdict == "passed"
    job = start_tuning(workspace, model, [{}], [], RTX, seconds=10, precisions=())
    assert job.wait().state == "done", job.run.error
    card = job.result(EngineCard)
    assert (card.settings.tf32, card.accuracy.verdict) == (False, "passed") and "with TF32" in card.tuning.ending
    assert {candidate.verdict for candidate in card.tuning.candidates} == {"passed"}


def test_convolutions_run_once_they_are_out_of_their_branches(workspace, tmp_path):
    ir.save(branching(), tmp_path / "m.onnx")
    cli_json("fix", tmp_path / "m.onnx", "-o", tmp_path / "fixed.onnx")
    accuracy = cli_json("build", tmp_path / "fixed.onnx", "-o", tmp_path / "m.engine")["accuracy"]
    assert accuracy["verdict"] == "passed" and len(accuracy["trials"]) == 5


def test_a_tuned_bundle_runs_alone_at_any_shape_of_its_range(workspace, tmp_path):
    card = cli_json(
        "tune", "sample:transformer", "--shapes", "input_ids:2x32", "--seconds", 25, "-o", tmp_path / "bundle"
    )
    assert card["tuning"]["speedup"] > 1 and card["accuracy"]["verdict"] != "failed"
    for shape in ((2, 32), (3, 17)):
        feeds = {"input_ids": np.arange(np.prod(shape)).reshape(shape), "attention_mask": np.ones(shape, np.int64)}
        np.savez(tmp_path / "in.npz", **feeds)
        printed = subprocess.check_output([sys.executable, tmp_path / "bundle" / "run.py", "in.npz"], cwd=tmp_path)
        assert json.loads(printed)["median_ms"] > 0
        for name, want in Reference(sample(workspace, "transformer").path).run(feeds).items():
            assert np.linalg.norm(np.load(tmp_path / "outputs.npz")[name] - want) < 0.01 * np.linalg.norm(want)


def test_the_tune_page_stops_with_the_best_so_far(workspace):
    test = open_page("tune", model=sample(workspace, "transformer").id)
    button(test, "Tune for").click()
    rerun(test)
    job = workspace.jobs("tune")[0]
    until(lambda: not job.run.active or (job.live_path.exists() and len(Tuning.read(job.live_path).steps) > 1), 300)
    assert rerun(test).get("plotly_chart")
    assert "Stopped early" in shown(press(test, "Stop and keep"))
    assert float(test.metric[0].value[:-1]) > 1


def test_an_engine_file_with_a_header_is_opened_and_swept(workspace, tmp_path):
    plan = built(workspace, sample(workspace, "transformer")).engine_path.read_bytes()
    (tmp_path / "yolo.engine").write_bytes((2).to_bytes(4, "little") + b"{}" + plan)
    result = cli_json("sweep", tmp_path / "yolo.engine", "--axis", "batch=1,4", "--under", 1000)
    assert [point["sizes"] for point in result["points"]] == [[1], [4]] and result["largest_under"] == [[4]]
    measurement = measured(workspace, workspace.jobs("engine")[0])
    assert measurement.shapes == {"input_ids": (1, 128), "attention_mask": (1, 128)} and attributed(measurement) > 0.9
    (tmp_path / "bad.engine").write_bytes(plan[:32] + bytes(len(plan) - 32))
    assert "does not load" in cli_json("measure", tmp_path / "bad.engine", status=1)["error"]


def test_unnamed_nodes_are_attributed_and_two_axes_are_swept(workspace):
    graph = SAMPLES["transformer"].make()
    for node in graph.graph:
        node.name = ""
    build = built(workspace, store.add(workspace, graph, "unnamed", "test"))
    assert attributed(measured(workspace, build)) > 0.95
    assert len(cli_json("sweep", build.id, "--axis", "batch", "--axis", "sequence=16,32", "--steps", 2)["points"]) == 4


def test_a_corrupt_cache_a_shared_gpu_and_a_full_one(workspace):
    from cuda.bindings import driver

    from trt_workbench.core.engine.device_bindings import BindingsDevice

    build = built(workspace, store.add(workspace, tiny(), "m", "test"), settings=RTX.but(check=True))
    (cache,) = workspace.caches.rglob("*.cache")
    cache.write_bytes(cache.read_bytes()[:100] + b"damaged" * 100)
    device = BindingsDevice()
    assert "Another process" in measured(workspace, build).notes[0]
    hog = device.allocate(driver.cuMemGetInfo()[1] - 32 * 2**20)
    run = start_measurement(workspace, build, {}).wait()
    del hog
    assert (
        run.state == "failed"
        and "memory" in " ".join([run.error, *(finding.message for finding in run.findings)]).lower()
    )
