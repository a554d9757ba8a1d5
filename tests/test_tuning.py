import itertools

import numpy as np
import pytest
from pretend_gpu import pretend, run_here
from support import RTX, cli_json, open_page, shown, span, stored

from trt_workbench.core.engine.race import Laps
from trt_workbench.core.errors import WorkbenchError
from trt_workbench.core.inputs.samples import keep_samples
from trt_workbench.core.jobs.records import EngineCard, TuneRequest
from trt_workbench.core.jobs.task import AgainError
from trt_workbench.core.model.sketch import Sketch
from trt_workbench.core.tune.tuner import tune

RANGE = {"x": span((1, 3, 8, 8), (2, 3, 8, 8), (4, 3, 8, 8))}


@pytest.fixture
def request_(workspace):
    sketch = Sketch()
    x = sketch.op("/Relu", sketch.conv("/stem", sketch.input("x", ["batch", 3, 8, 8]), 3, 8, stride=2))
    model = stored(workspace, sketch, y=sketch.conv("/mix", x, 8, 8, size=1))
    return TuneRequest(
        model=model.id, profiles=(RANGE,), shapes=({"batch": 1},), settings=RTX, seconds=600, precisions=("fp16",)
    )


def scripted(variant, launch):
    how = variant.settings.conversion
    gains = [
        (launch.cuda_graph, 0.8),
        (any(profile["x"].min == profile["x"].max for profile in variant.profiles), 0.7),
        (how.precision == "fp16", 0.5),
        ("stem" in how.rewrites, 0.9),
        ("pointwise" in how.rewrites, 1.2),
        (variant.settings.aux_streams == 0, 0.95),
        (variant.settings.optimization_level == 5, 0.995),
    ]
    return float(np.prod([gain for applies, gain in gains if applies]))


def test_only_real_gains_are_taken_and_the_winner_serves_the_whole_range(workspace, monkeypatch, request_):
    pretend(monkeypatch, scripted)
    job = run_here(workspace, tune, request_)
    card = job.result(EngineCard)
    titles = [
        "Default build",
        "CUDA graph",
        "Profile pinned to the shape",
        "FP16",
        "First convolution on 2 × 2 blocks",
        "+ No auxiliary streams",
    ]
    assert [step.title for step in card.tuning.steps] == titles
    assert card.tuning.speedup == pytest.approx(1 / (0.8 * 0.7 * 0.5 * 0.9 * 0.95))
    assert card.profiles == (RANGE, {"x": span(*[(1, 3, 8, 8)] * 3)})
    assert {"min", "opt", "max"} <= {trial.label for trial in card.accuracy.trials}
    assert (card.accuracy.verdict, card.size) == ("inconclusive", job.engine_path.stat().st_size)
    page = open_page("tune", tune=job.id)
    assert page.metric[0].value == "4.18×" and "Accuracy: inconclusive" in shown(page)


def test_a_winner_that_fails_elsewhere_in_the_range_gives_way(workspace, monkeypatch, request_):
    def spoil(path, outputs):
        return {"y": outputs["y"] * 2} if b"SpaceToDepth" in path.read_bytes() and len(outputs["y"]) == 4 else outputs

    pretend(monkeypatch, scripted, spoil)
    card = run_here(workspace, tune, request_).result(EngineCard)
    assert card.tuning.steps[-1].title == "FP16"
    assert card.accuracy.verdict != "failed" and card.settings.conversion.rewrites == ()


def test_with_no_gain_the_default_build_wins(workspace, monkeypatch, request_):
    pretend(monkeypatch, lambda variant, launch: 1.0)
    card = run_here(workspace, tune, request_).result(EngineCard)
    assert (card.tuning.speedup, card.profiles, card.accuracy.verdict) == (1, (RANGE,), "passed")
    assert "Nothing was faster" in card.tuning.ending


def test_stopping_keeps_the_best_so_far(workspace, monkeypatch, request_):
    def stop_at_fp16(variant, launch):
        if variant.settings.conversion.reduced:
            workspace.jobs("tune")[0].stop()
        return scripted(variant, launch)

    pretend(monkeypatch, stop_at_fp16)
    card = run_here(workspace, tune, request_).result(EngineCard)
    assert (card.tuning.steps[-1].title, card.tuning.ending, len(card.profiles)) == ("FP16", "Stopped early.", 2)


def test_a_difference_within_noise_is_no_win():
    steady = Laps(np.ones((9, 1)))
    assert Laps(np.full((9, 1), 0.9)).speedup_over(steady) == pytest.approx(1 / 0.9)
    assert Laps(np.full((9, 1), 0.995)).speedup_over(steady) == 0
    assert Laps(np.array([[0.9]] * 6 + [[1.1]] * 3)).speedup_over(steady) == 0


@pytest.mark.no_gpu
def test_tuning_says_that_it_needs_a_gpu(tmp_path):
    assert "needs a GPU" in cli_json("tune", "sample:unet", "-o", tmp_path / "bundle", status=1)["error"]
    assert not (tmp_path / "bundle").exists()


def test_a_default_build_that_fails_the_gate_cannot_win(workspace, monkeypatch, request_):
    original = workspace.model(request_.model).path
    pretend(
        monkeypatch,
        lambda variant, launch: 1.0,
        lambda path, outputs: {"y": outputs["y"] * (2 if path == original else 1)},
    )
    card = run_here(workspace, tune, request_).result(EngineCard)
    assert (card.precision, card.tuning.ending) == ("FP16", "The default build fails the gate.")
    with pytest.raises(AgainError) as raised:
        run_here(workspace, tune, request_.but(precisions=(), seconds=0))
    assert not raised.value.request.settings.tf32
    with pytest.raises(WorkbenchError, match="No engine passed the gate"):
        run_here(workspace, tune, raised.value.request)


@pytest.mark.parametrize("shares", [(0.002, 0.009, 0.004), (0.0075,)])
def test_a_precision_that_only_the_samples_forgive_cannot_win(workspace, monkeypatch, request_, shares):
    model, random = workspace.model(request_.model), np.random.default_rng(0)
    samples = keep_samples(model, [{"x": random.standard_normal((1, 3, 8, 8), np.float32)} for _ in range(6)])
    errors = itertools.cycle(shares)

    def spoil(path, outputs):
        return {"y": outputs["y"] * (1 + next(errors))} if b"Cast" in path.read_bytes() else outputs

    pretend(monkeypatch, scripted, spoil)
    card = run_here(workspace, tune, request_.but(settings=RTX.but(samples=samples))).result(EngineCard)
    assert (card.tuning.steps[-1].title, card.accuracy.verdict) == ("Profile pinned to the shape", "passed")
    assert any("scatter" in candidate.note for candidate in card.tuning.candidates)
