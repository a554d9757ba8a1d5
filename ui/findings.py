"""Findings, with the buttons that put them right."""

from collections.abc import Sequence
from typing import Literal

import streamlit as st

from trt_workbench.core import builds
from trt_workbench.core.diagnose.check import check, mended
from trt_workbench.core.diagnose.finding import REPAIR_TITLES, Finding, Repair, Severity
from trt_workbench.core.jobs.job import Job
from trt_workbench.core.jobs.records import BuildSettings
from trt_workbench.core.repairs import start_repair
from trt_workbench.core.text import listed
from trt_workbench.core.workspace import StoredModel, Workspace
from trt_workbench.ui import jobs, state
from trt_workbench.ui.errors import reporting
from trt_workbench.ui.neighbourhood import draw_neighbourhood
from trt_workbench.ui.text import paragraph, table
from trt_workbench.ui.web.downloads import model_url

_BADGES: dict[Severity, tuple[str, Literal["red", "orange", "blue"], str]] = {
    "error": ("Error", "red", ":material/error:"),
    "warning": ("Warning", "orange", ":material/warning:"),
    "info": ("Note", "blue", ":material/info:"),
}


def target_memory() -> int | None:
    return st.session_state.get("target-memory") or (gpu.memory if (gpu := state.machine().gpu) else None)


def repair_model(model: StoredModel, repair: Repair) -> None:
    state.select(job=start_repair(Workspace(), model, state.profiles(model), repair).id)
    st.rerun()


def _remedies(model: StoredModel, finding: Finding, key: str) -> None:
    repair = finding.repair
    kind: Literal["primary", "secondary"] = "primary" if finding.severity == "error" else "secondary"
    with st.container(horizontal=True):
        if repair:
            label = REPAIR_TITLES[repair.kind] + (" (changes results)" if repair.changes_results else "")
            if st.button(
                label,
                key=f"{key}-repair",
                type=kind,
                icon=":material/healing:",
                help="Makes a new version, and checks it against this one.",
            ):
                repair_model(model, repair)
        if finding.mends_profile and st.button(
            "Use the nearest profile that works", key=f"{key}-mend", type="secondary" if repair else kind
        ):
            state.set_profiles([mended(model.facts, profile, target_memory()) for profile in state.profiles(model)])
            st.rerun()


def draw_findings(findings: Sequence[Finding], model: StoredModel | None, key: str) -> None:
    for number, finding in enumerate(findings):
        label, colour, icon = _BADGES[finding.severity]
        with st.container(border=True):
            limit = " :gray-badge[A limit of this runtime, not a fault of the model]" if finding.runtime_limit else ""
            st.markdown(f":{colour}-badge[{icon} {label}]{limit}")
            also = paragraph(f"Also: {listed(finding.also, most=12)}", "muted", "small") if finding.also else ""
            st.html(paragraph(finding.message, "strong") + paragraph(finding.advice, "muted") + also)
            if model and finding.node:
                graph = st.expander(
                    "In the graph",
                    finding.severity == "error",
                    type="compact",
                    key=f"{key}-{number}-{finding.severity}",
                    on_change="rerun",
                )
                if graph.open:
                    with graph:
                        draw_neighbourhood(model, finding.node)
            if model and (finding.repair or finding.mends_profile):
                _remedies(model, finding, f"{key}-{number}")


@st.fragment(run_every=2 * jobs.POLL_SECONDS)
@reporting()
def _await_probe(probe: Job) -> None:
    jobs.rerun_once_ended(probe)
    st.caption(f":material/hourglass_top: Asking {state.runtime().title} about every operator…")


def draw_checks(model: StoredModel, settings: BuildSettings, ask_builder: bool) -> list[Finding]:
    """The findings for the selected profiles. The runtime's own join them when its worker has answered."""
    profiles = state.profiles(model)
    probe = builds.start_probe(Workspace(), model, profiles if ask_builder else None, settings)
    waiting = probe is not None and probe.run.active
    findings = check(model.facts, profiles, target_memory(), builds.probed_findings(probe), settings.runtime)
    if probe and waiting:
        _await_probe(probe)
    elif not findings:
        runtime = state.runtime().title
        asked = (
            f"and {runtime} accepts every operator" if probe else f"but {runtime} is not here to ask about operators"
        )
        st.success(
            f"No problems found in the graph or the profile. Every node can run at min, opt and max, {asked}.",
            icon=":material/check_circle:",
        )
    draw_findings(findings, model, "check")
    return findings


def draw_lineage(model: StoredModel) -> None:
    """What a repair changed, if this model came from one."""
    if lineage := model.record.lineage:
        title = "Repaired, with the same results" if lineage.preserves_results else "Repaired, with other results"
        with st.card(title, icon=":material/healing:", height="content") as card:
            card.header_extras.link_button("Download ONNX", model_url(model), icon=":material/download:")
            if original := Workspace().find_model(lineage.parent):
                card.header_extras.button("Open the original", on_click=state.select_model, args=(original,))
            changes = [
                *lineage.changes[:12],
                *([f"And {len(lineage.changes) - 12} more."] if len(lineage.changes) > 12 else []),
            ]
            table([("Changed", "\n".join(changes)), ("ONNX Runtime", lineage.proof)])
