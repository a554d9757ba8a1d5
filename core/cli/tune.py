"""trt-workbench tune"""

import shutil
from pathlib import Path
from typing import Annotated

import typer

from trt_workbench.core.accuracy.records import Gate
from trt_workbench.core.bundle import bundle_files
from trt_workbench.core.cards import card_rows
from trt_workbench.core.cli import options, output, precision_options
from trt_workbench.core.errors import UsageError
from trt_workbench.core.inputs.arrays import point_of
from trt_workbench.core.jobs.records import BuildSettings, EngineCard
from trt_workbench.core.runtimes import choose_runtime
from trt_workbench.core.shapes.trtexec import parse_shapes
from trt_workbench.core.text import ms_text
from trt_workbench.core.tuning import DEFAULT_SECONDS, start_tuning
from trt_workbench.core.workspace import Workspace


def tune(
    model: options.Model,
    out: Annotated[
        Path, typer.Option("--output", "-o", help="A new folder for the engine, its cache, its card and a runner.")
    ],
    shapes: Annotated[
        list[str] | None, typer.Option(help="A shape that matters most: x:1x3x224x224. Repeat it. Default: opt.")
    ] = None,
    seconds: Annotated[float, typer.Option(min=10, max=86400, help="The time budget.")] = DEFAULT_SECONDS,
    profile: options.ProfileFile = None,
    min_shapes: options.MinShapes = "",
    opt_shapes: options.OptShapes = "",
    max_shapes: options.MaxShapes = "",
    runtime: options.Runtime = None,
    reduced: Annotated[bool, typer.Option(help="Try FP16 and BF16.")] = True,
    inputs: precision_options.Inputs = None,
    resize: precision_options.Resize = "stretch",
    scale: precision_options.Scale = "1/255",
    mean: precision_options.Mean = "0",
    std: precision_options.Std = "1",
    order: precision_options.Order = "rgb",
    tolerance: precision_options.Tolerance = 1.0,
    tf32: options.Tf32 = True,
    targets: options.Targets = None,
    plugins: options.Plugins = None,
    as_json: options.Json = False,
) -> None:
    """Search on the GPU for the fastest engine that passes the gate and serves the whole range."""
    with output.reporting(as_json):
        if out.exists() and (out.is_file() or any(out.iterdir())):
            raise UsageError(f"{out} already exists and is not an empty folder. Choose another.")
        options.check_output(out.absolute().with_name(f".{out.name}.probe"), "")
        workspace = Workspace()
        stored = options.open_model(workspace, model)
        profiles = options.chosen_profiles(stored, profile, min_shapes, opt_shapes, max_shapes)
        settings = BuildSettings(
            runtime=choose_runtime(runtime).name,
            tf32=tf32,
            targets=tuple(targets or ()),
            plugins=tuple(plugins or ()),
            gate=Gate(relative_l2=tolerance / 100),
            samples=precision_options.kept_samples(stored, profiles, inputs, resize, scale, mean, std, order),
        )
        points = [point_of(stored.facts.signature, parse_shapes(text, "--shapes")) for text in shapes or ()]
        job = output.finish(
            start_tuning(workspace, stored, profiles, points, settings, seconds, ("fp16", "bf16") if reduced else ())
        )
        out.mkdir(exist_ok=True)
        for name, path in bundle_files(job).items():
            shutil.copyfile(path, out / name)
        card = job.result(EngineCard)
        if as_json:
            output.print_json({"bundle": str(out), **output.card_json(job)})
        elif tuning := card.tuning:
            output.print_table([(step.title, ms_text(step.ms)) for step in tuning.steps], ("Step", "GPU time"))
            output.results.print()
            result = f"{tuning.speedup:.2f}× as fast as the default build, measured afresh. {tuning.ending}"
            output.print_table([("Result", result), ("Bundle", out), *card_rows(card), ("Run", job.id)])
