"""Build, measure and tune models on a GPU, with every default: `python benchmarks/real_models.py MODEL...`

The command line builds, measures and tunes, and the bundle's own script then runs. The pages build and measure too.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

from driving import cli_json, open_page, press

from trt_workbench.core.analysis.records import Measurement
from trt_workbench.core.analysis.summary import shapes_text
from trt_workbench.core.jobs.records import EngineCard
from trt_workbench.core.text import percent_text
from trt_workbench.core.workspace import Workspace

COLUMNS = (
    "Model",
    "Shape",
    "Layers joined",
    "Time attributed (named)",
    "Default build",
    "Command line (ms)",
    "Pages (ms)",
    "Tuned (ms)",
    "Bundle's script (ms)",
    "Speed-up",
    "Tuned engine",
    "Tuning (s)",
)


def layer_cells(result: Measurement) -> list[str]:
    named, placed = (
        sum(layer.ms or 0 for layer in result.layers if layer.shares and (layer.onnx_nodes or any_way))
        / result.layers_ms
        for any_way in (False, True)
    )
    return [f"{sum(layer.inspected for layer in result.layers)} of {len(result.layers)}", f"{placed:.1%} ({named:.1%})"]


def verdict(card: EngineCard) -> str:
    error = card.accuracy.error
    return f"{card.precision.split(',')[0]}, {card.accuracy.verdict}" + (f", {percent_text(error)}" if error else "")


def cells(path: Path, bundle: Path) -> list[str]:
    workspace = Workspace()
    run = workspace.job(cli_json("measure", path)["run"])
    result, model = run.result(Measurement), run.run.request.model
    for name in ("model", "profile"):
        open_page(name, model=model)
    page = press(open_page("build", model=model), "Build for")
    default = workspace.engines(model)[0].result(EngineCard)
    assert press(open_page("latency", **page.query_params), "Measure").get("plotly_chart")
    shown = workspace.jobs("measure", model)[0].result(Measurement)
    tuning = workspace.job(cli_json("tune", path, "-o", bundle)["run"])
    tuned = tuning.result(EngineCard)
    alone = json.loads(subprocess.check_output([sys.executable, bundle / "run.py"]))["median_ms"]
    return [
        path.stem,
        shapes_text(result),
        *layer_cells(result),
        verdict(default),
        *(f"{ms:.3f}" for ms in (result.gpu_ms.median, shown.gpu_ms.median, *tuned.tuning.tuned_ms, alone)),
        f"{tuned.tuning.speedup:.2f}×",
        verdict(tuned),
        f"{tuning.run.seconds:.0f}",
    ]


print(f"| {' | '.join(COLUMNS)} |\n{'|---' * len(COLUMNS)}|")
for given in sys.argv[1:]:
    with tempfile.TemporaryDirectory() as folder:
        print(f"| {' | '.join(cells(Path(given), Path(folder, 'bundle')))} |", flush=True)
