import shutil

import numpy as np
import pytest
from pretend_gpu import run_here
from pretend_runtime import pretend_runtime
from support import RTX, built, open_page, shown, span, tiny

from trt_workbench.core.analysis.records import Measurement, Sweep
from trt_workbench.core.bundle import bundle_files
from trt_workbench.core.engine import build as building
from trt_workbench.core.engine.measure import measure
from trt_workbench.core.engine.sweep import sweep
from trt_workbench.core.inputs.store import save_feeds
from trt_workbench.core.jobs.records import BuildRequest, EngineCard, MeasureRequest, SweepRequest
from trt_workbench.core.model import store
from trt_workbench.core.model.reference import Reference
from trt_workbench.core.tune import standalone

pytestmark = pytest.mark.no_gpu


@pytest.fixture
def model(workspace, monkeypatch):
    stored = store.add(workspace, tiny(), "m", "test")
    pretend_runtime(monkeypatch, stored)
    return stored


@pytest.fixture
def build(workspace, model):
    wide, pin = span((1, 3, 8, 8), (2, 3, 8, 8), (32, 3, 8, 8)), span(*[(4, 3, 8, 8)] * 3)
    return built(workspace, model, [{"x": wide}, {"x": pin}])


@pytest.mark.parametrize(("profile", "compare"), [(0, True), (1, False)])
def test_a_measurement_times_compares_and_attributes(workspace, model, build, profile, compare):
    request = MeasureRequest(model=model.id, build=build.id, profile=profile, point={"batch": 4}, compare=compare)
    job = run_here(workspace, measure, request, lambda job: save_feeds(job.inputs_path, {}))
    result = job.result(Measurement)
    assert (result.gpu_ms.median, result.shapes) == (4, {"x": (4, 3, 8, 8)})
    assert [layer.shares for layer in result.layers] == [{"/stem/Conv": 1}, {"/Relu": 1}]
    assert [output.relative_l2 for output in result.outputs] == ([0] if compare else [])
    assert open_page("latency", run=job.id).metric[0].value == "4.000 ms"


@pytest.mark.parametrize(("batch", "timed"), [(2, True), (32, False)])
def test_a_checked_build_comes_with_its_layers_unless_it_is_slow(workspace, model, monkeypatch, batch, timed):
    monkeypatch.setattr(building, "check_obstacle", lambda settings: None)
    profile = {"x": span((1, 3, 8, 8), (batch, 3, 8, 8), (32, 3, 8, 8))}
    job = run_here(workspace, building.build, BuildRequest(model=model.id, profiles=(profile,), settings=RTX))
    assert job.result(EngineCard).accuracy.verdict == "passed"
    assert len(workspace.dependents(job)) == timed
    assert ("2.000 ms on the GPU" in shown(open_page("build", build=job.id))) == timed
    if timed:
        page = open_page("latency", build=job.id)
        assert page.metric[0].value == "2.000 ms" and "recorded" not in shown(page)


def test_a_sweep_bisects_for_the_largest_size_within_a_time(workspace, model, build):
    request = SweepRequest(
        model=model.id, build=build.id, point={"batch": 2}, sizes={"batch": (1, 4, 32)}, limit_ms=11.5
    )
    job = run_here(workspace, sweep, request)
    assert all(point.gpu_ms.median == point.sizes[0] for point in job.result(Sweep).points)
    assert "The largest batch under 11.5 ms is 11" in shown(open_page("latency", run=job.id))


def test_the_script_of_a_bundle_picks_a_profile_for_each_shape(model, build, monkeypatch, tmp_path):
    for name, path in bundle_files(build).items():
        shutil.copyfile(path, tmp_path / name)
    monkeypatch.setattr(standalone, "HERE", tmp_path)
    runner = standalone.Runner()
    for batch, profile in ((4, 1), (7, 0), (1, 0)):
        feeds = {"x": np.random.default_rng(batch).standard_normal((batch, 3, 8, 8), np.float32)}
        assert runner.profile_for(feeds) == profile
        assert np.array_equal(runner(feeds)["y"], Reference(model.path).run(feeds)["y"])
        assert runner.median_ms(3) == batch
    with pytest.raises(ValueError, match="No profile takes"):
        runner({"x": np.zeros((33, 3, 8, 8))})
