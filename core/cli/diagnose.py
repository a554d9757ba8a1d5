"""trt-workbench check and explain"""

import shlex
from collections.abc import Sequence
from typing import Annotated

import typer

from trt_workbench.core import builds
from trt_workbench.core.cli import options, output
from trt_workbench.core.diagnose.check import check as check_profiles
from trt_workbench.core.diagnose.finding import Finding, errors
from trt_workbench.core.diagnose.logs import explain_log
from trt_workbench.core.errors import UsageError, WorkbenchError
from trt_workbench.core.jobs.records import BuildSettings
from trt_workbench.core.runtimes import RUNTIMES, choose_runtime
from trt_workbench.core.shapes import profiles as profile_files
from trt_workbench.core.shapes import trtexec
from trt_workbench.core.shapes.memory import GIB
from trt_workbench.core.shapes.profiles import Profile
from trt_workbench.core.shapes.sizes import suggested_profile
from trt_workbench.core.workspace import StoredModel, Workspace


def all_findings(
    workspace: Workspace,
    model: StoredModel,
    profiles: Sequence[Profile],
    settings: BuildSettings,
    memory: int | None = None,
) -> list[Finding]:
    probe = builds.start_probe(workspace, model, profiles, settings)
    probed = builds.probed_findings(probe and output.wait(probe))
    found = check_profiles(model.facts, profiles, memory, probed, settings.runtime)
    if probe is None:
        message = f"Operator support is not checked. {builds.build_obstacle(RUNTIMES[settings.runtime])}"
        found.append(Finding(severity="info", node=None, message=message))
    return found


def check(
    model: options.Model,
    profile: options.ProfileFile = None,
    min_shapes: options.MinShapes = "",
    opt_shapes: options.OptShapes = "",
    max_shapes: options.MaxShapes = "",
    runtime: options.Runtime = None,
    plugins: options.Plugins = None,
    gpu_memory: Annotated[
        float | None, typer.Option(min=0.5, max=1e6, help="The target GPU's memory, in GiB. Default: this GPU's.")
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Say which shapes a model can take, and what would go wrong in a build. Exits 1 on an error."""
    rules: Sequence[str] = ()
    suggested: Profile = {}
    stored = None
    with output.reporting(as_json):
        workspace = Workspace()
        try:
            stored = options.open_model(workspace, model)
        except UsageError:
            raise
        except WorkbenchError as error:
            findings = [Finding(severity="error", node=error.culprit, message=str(error))]
        else:
            rules, suggested = stored.facts.rules.sentences, suggested_profile(stored.facts)
            profiles = options.given_profiles(stored, profile, min_shapes, opt_shapes, max_shapes) or [suggested]
            settings = BuildSettings(runtime=choose_runtime(runtime).name, plugins=tuple(plugins or ()))
            findings = all_findings(
                workspace, stored, profiles, settings, int(gpu_memory * GIB) if gpu_memory else builds.local_memory()
            )
    if as_json:
        output.print_json(
            {
                "findings": output.findings_json(findings),
                "rules": rules,
                "suggested_profile": profile_files.as_json(suggested),
            }
        )
    else:
        output.print_findings(findings, output.results)
        rows = [("Rules", "\n".join(stored.facts.allowed))] if stored else []
        output.print_table([*rows, ("Result", "Errors found" if errors(findings) else "No errors found")])
        if stored and suggested:  # Outside the table, which would break the line that is to be copied.
            flags = trtexec.to_flags([suggested], stored.facts.signature.names)
            output.results.print(output.plain(f"\nSuggested profile:\n{shlex.join(flags)}"))
    raise typer.Exit(bool(errors(findings)))


def explain(
    log: Annotated[
        typer.FileBinaryRead, typer.Argument(help="A log of trtexec or of your own script, or - for standard input.")
    ],
    as_json: options.Json = False,
) -> None:
    """Explain the errors in a TensorRT log. Exits 1 if it has any."""
    findings = explain_log(log.read().decode(errors="replace"))
    if as_json:
        output.print_json({"findings": output.findings_json(findings)})
    elif findings:
        output.print_findings(findings, output.results)
    else:
        output.results.print("There is no TensorRT error in that log.")
    raise typer.Exit(bool(errors(findings)))
