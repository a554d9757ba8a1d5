"""trt-workbench build"""

import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from trt_workbench.core import builds, commands
from trt_workbench.core.accuracy.records import Gate
from trt_workbench.core.analysis.records import Measurement
from trt_workbench.core.analysis.summary import latency_text
from trt_workbench.core.cards import card_rows
from trt_workbench.core.cli import options, output, precision_options
from trt_workbench.core.diagnose.check import check
from trt_workbench.core.diagnose.finding import Finding, errors
from trt_workbench.core.errors import WorkbenchError
from trt_workbench.core.jobs.job import Job
from trt_workbench.core.jobs.records import BuildSettings, EngineCard
from trt_workbench.core.jobs.task import TaskError
from trt_workbench.core.measurements import newest_measurement
from trt_workbench.core.records import replacing
from trt_workbench.core.runtimes import RUNTIMES, choose_runtime
from trt_workbench.core.shapes.profiles import Profile
from trt_workbench.core.workspace import StoredModel, Workspace


def checked_build(
    workspace: Workspace,
    model: StoredModel,
    profiles: Sequence[Profile],
    settings: BuildSettings,
    source: str,
    force: bool = False,
) -> tuple[Job, list[Finding]]:
    findings = check(model.facts, profiles, runtime=settings.runtime)
    if errors(findings) and not force:
        hint = " `trt-workbench fix` can repair it." if any(finding.repair for finding in errors(findings)) else ""
        raise TaskError(f"The build would fail, or give a broken engine.{hint} --force builds anyway.", findings)
    output.print_findings(findings)
    if obstacle := builds.build_obstacle(RUNTIMES[settings.runtime]):
        command = commands.trtexec(source, profiles, settings)
        raise WorkbenchError(
            f"{obstacle}\nOr run this where the engine will run:\n{command}"
            if settings.runtime == "tensorrt"
            else obstacle
        )
    return output.finish(builds.start_build(workspace, model, profiles, settings)), findings


def build(
    model: options.Model,
    out: Annotated[Path, typer.Option("--output", "-o", help="The engine file to write.")],
    profile: options.ProfileFile = None,
    min_shapes: options.MinShapes = "",
    opt_shapes: options.OptShapes = "",
    max_shapes: options.MaxShapes = "",
    runtime: options.Runtime = None,
    precision: precision_options.Choice = "own",
    convert_io: precision_options.ConvertIo = False,
    keep_fp32: precision_options.KeepFp32 = None,
    rewrites: precision_options.Rewrites = None,
    inputs: precision_options.Inputs = None,
    resize: precision_options.Resize = "stretch",
    scale: precision_options.Scale = "1/255",
    mean: precision_options.Mean = "0",
    std: precision_options.Std = "1",
    order: precision_options.Order = "rgb",
    tolerance: precision_options.Tolerance = 1.0,
    accuracy: Annotated[bool, typer.Option(help="Compare the engine with the model, where there is a GPU.")] = True,
    tf32: options.Tf32 = True,
    workspace_mib: Annotated[
        int | None, typer.Option("--workspace", min=1, max=2**30, help="Scratch memory limit, in MiB.")
    ] = None,
    optimization_level: Annotated[int, typer.Option(min=0, max=5, help="Higher levels build for longer.")] = 3,
    aux_streams: Annotated[int | None, typer.Option(min=0, max=64, help="The most auxiliary streams to use.")] = None,
    targets: options.Targets = None,
    plugins: options.Plugins = None,
    cache: Annotated[bool, typer.Option(help="Reuse the runtime's cache, and an identical earlier build.")] = True,
    force: Annotated[
        bool, typer.Option("--force", help="Build in spite of errors, and keep an engine that fails the gate.")
    ] = False,
    as_json: options.Json = False,
) -> None:
    """Check a model and its profile, and build an engine."""
    with output.reporting(as_json):
        options.check_output(out, model)
        workspace = Workspace()
        stored = options.open_model(workspace, model)
        profiles = options.chosen_profiles(stored, profile, min_shapes, opt_shapes, max_shapes)
        settings = BuildSettings(
            runtime=choose_runtime(runtime).name,
            tf32=tf32,
            workspace_mib=workspace_mib,
            optimization_level=optimization_level,
            targets=tuple(targets or ()),
            plugins=tuple(plugins or ()),
            use_cache=cache,
            aux_streams=aux_streams,
            conversion=precision_options.conversion(precision, convert_io, keep_fp32, rewrites),
            check=accuracy,
            gate=Gate(relative_l2=tolerance / 100),
            samples=precision_options.kept_samples(stored, profiles, inputs, resize, scale, mean, std, order),
        )
        job, findings = checked_build(workspace, stored, profiles, settings, model, force)
        card = job.result(EngineCard)
        if card.accuracy.verdict == "failed" and not force:
            reason = " ".join([*card.conversion.notes, card.accuracy.reason])
            remedy = "--no-tf32 turns it off." if card.accuracy.blames_tf32 else "--force writes it anyway."
            raise WorkbenchError(f"The engine fails the accuracy gate. {reason} {remedy}")
        with replacing(out) as scratch:
            shutil.copyfile(job.engine_path, scratch)
        if as_json:
            output.print_json({"engine": str(out), **output.card_json(job), "findings": output.findings_json(findings)})
        else:
            rows = [("Engine", out), *card_rows(card), *precision_options.kept_rows(card.conversion)]
            if timed := newest_measurement(workspace, job):
                rows.append(("Latency", latency_text(timed.result(Measurement))))
            output.print_table([*rows, ("Run", job.id)])
