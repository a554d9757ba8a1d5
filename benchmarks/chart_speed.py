"""From an edited profile to a per-layer chart, against Polygraphy: `python benchmarks/chart_speed.py MODEL...`

Needs a GPU and Polygraphy. The pages run in Streamlit's test harness, with their defaults, and have built and measured
the suggested profile once. Each turn then lowers a max, so that no engine is reused. Times are medians.
"""

import os
import statistics
import sys
import tempfile
import time
from pathlib import Path

from driving import open_page, press, rerun, timed

from trt_workbench.core.jobs import processes
from trt_workbench.core.jobs.records import EngineCard
from trt_workbench.core.model import store
from trt_workbench.core.shapes.profiles import CORNERS
from trt_workbench.core.workspace import Workspace

_TURNS = 3


def through_the_pages(model: str, lowered_by: int) -> float:
    page = open_page("profile", model=model)
    box = next(box for box in page.number_input if box.label.startswith("Max"))
    started = time.perf_counter()
    box.set_value(box.value - lowered_by)
    page = press(open_page("build", **rerun(page).query_params), "Build for")
    page = open_page("latency", **page.query_params)
    assert page.get("plotly_chart") or press(page, "Measure").get("plotly_chart")
    return time.perf_counter() - started


def through_polygraphy(path: Path) -> float:
    """With the profile of the newest engine."""
    (profile,) = Workspace().engines()[0].result(EngineCard).profiles
    command = ["polygraphy", "run", path, "--trt"]
    for flag, corner in {"--input-shapes": "opt", **{f"--trt-{corner}-shapes": corner for corner in CORNERS}}.items():
        command += [flag, *(f"{name}:{list(entry[corner])}".replace(" ", "") for name, entry in profile.items())]
    return timed(command, Workspace().root)[0]


with tempfile.TemporaryDirectory() as home:
    os.environ.update(TRT_WORKBENCH_HOME=home, POLYGRAPHY_USE_TENSORRT_RTX="1")
    processes.keep_ready()
    print("| Model | Polygraphy (s) | The pages (s) | Of which the builder | Ratio |\n|---|---|---|---|---|")
    for path in map(Path, sys.argv[1:]):
        model = store.add_file(Workspace(), path).id
        turns = [(through_the_pages(model, turn), through_polygraphy(path)) for turn in range(_TURNS + 1)]
        ours, theirs = map(statistics.median, zip(*turns[1:], strict=True))
        builder = statistics.median(job.result(EngineCard).build_seconds for job in Workspace().engines(model)[:_TURNS])
        print(f"| {path.stem} | {theirs:.1f} | {ours:.1f} | {builder:.1f} | {ours / theirs:.2f}× |", flush=True)
