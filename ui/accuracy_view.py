"""How close an engine is to its model, and what stayed in FP32 to get there."""

import math

import pandas as pd
import streamlit as st

from trt_workbench.core import builds
from trt_workbench.core.accuracy.records import DECADES, Accuracy, OutputError, Verdict
from trt_workbench.core.charts import base
from trt_workbench.core.charts.base import plot_text
from trt_workbench.core.jobs.job import Job
from trt_workbench.core.jobs.records import EngineCard
from trt_workbench.core.model.names import origin
from trt_workbench.core.precision.records import TrailPoint
from trt_workbench.core.text import counted, percent_text, shape_text
from trt_workbench.core.workspace import StoredModel, Workspace
from trt_workbench.ui import navigation, state
from trt_workbench.ui.charts import chart
from trt_workbench.ui.errors import reporting
from trt_workbench.ui.text import say, table

_COLOURS: dict[Verdict, str] = {"passed": "green", "failed": "red", "inconclusive": "orange", "not checked": "gray"}


def verdict_badge(verdict: Verdict) -> str:
    return f":{_COLOURS[verdict]}-badge[Accuracy: {verdict}]"


@reporting()
def build_again(model: StoredModel, card: EngineCard, **changes: object) -> None:
    started = builds.start_build(Workspace(), model, card.profiles, card.settings.but(**changes), state.target())
    state.select(build=started.id, run=None, tune=None)
    navigation.go("build")


def _cells(output: OutputError) -> list[str]:
    if output.shape_differs:
        return ["Another shape", "", "", ""]
    flat = " (flat reference)" if output.flat_error is not None else ""
    error = (
        f"{output.agreement:.2%} agree"
        if output.agreement is not None
        else percent_text(output.relative_l2 or 0) + flat
    )
    return [
        error,
        "" if output.cosine is None else f"{output.cosine:.6f}",
        f"{output.largest_difference:.3g}",
        f"{output.new_non_finite:,}",
    ]


def _histogram(output: OutputError) -> base.Figure:
    labels = [f"< 1e{DECADES[0]}", *(f"≥ 1e{power}" for power in DECADES)]
    bars = {
        "type": "bar",
        "x": labels,
        "y": output.histogram,
        "marker": {"color": base.ACCENT},
        "hovertemplate": "%{y:,} values",
    }
    return base.figure([bars], "Absolute difference", "Values", 260)


def _draw_trials(accuracy: Accuracy) -> None:
    left, right = st.columns([3, 2])
    with left.card("Against ONNX Runtime in FP32"):
        rows = []
        for trial in accuracy.trials:
            where = "\n".join([trial.label, *map(shape_text, list(trial.shapes.values())[:1])])
            rows += [[where, output.name, *_cells(output)] for output in trial.outputs] or [
                [where, trial.skipped or trial.crashed, *[""] * 4]
            ]
        table(rows[:400], ("Inputs", "Output", "Relative L2", "Cosine", "Largest difference", "New NaN or Inf"))
    charted = {
        f"{output.name} at {trial.label}": output
        for trial in accuracy.trials
        for output in trial.outputs
        if output.histogram
    }
    if charted:
        with right.card("Error histogram"):
            names = sorted(
                charted, key=lambda name: (charted[name].flat_error is not None, -(charted[name].relative_l2 or 0))
            )
            chart(_histogram(charted[st.selectbox("Output", names, label_visibility="collapsed")]), "histogram")


def _trail(points: tuple[TrailPoint, ...], limit: float) -> base.Figure:
    def line(name: str, errors: list[float | None], colour: str) -> dict[str, object]:
        shown = [None if error is None else 100 * min(max(error, 1e-7), 100) for error in errors]
        texts = [
            f"{plot_text(point.node)}<br>{'NaN or Inf' if math.isinf(error or 0) else percent_text(error or 0)}"
            for point, error in zip(points, errors, strict=True)
        ]
        return {
            "type": "scatter",
            "mode": "lines+markers",
            "name": name,
            "x": [point.position for point in points],
            "y": shown,
            "hovertext": texts,
            "hoverinfo": "text",
            "line": {"color": colour},
        }

    traces = [line("Before the search", [point.before for point in points], base.DANGER)]
    if any(point.after is not None for point in points):
        traces.append(line("With these nodes in FP32", [point.after for point in points], base.ACCENT))
    return base.figure(
        traces,
        "Node, in the order of the graph",
        "Relative L2 error (%)",
        yaxis=base.LOG_AXIS,
        shapes=[base.rule(y=100 * limit)],
    )


def _draw_kept(card: EngineCard, model: StoredModel) -> None:
    report, known = card.conversion, model.nodes.rows
    left, right = st.columns([3, 2]) if report.trail else (st.container(), None)
    with left.card("Kept in FP32", caption=f"{counted(report.converted, 'node')} narrowed, {len(report.kept):,} kept"):
        kept = {name: why for name, why in report.kept.items() if origin(name, known)}
        edited = (
            kept
            and st.data_editor(
                pd.DataFrame({"Keep": True, "Node": list(kept), "Why": list(kept.values())}),
                disabled=["Node", "Why"],
                hide_index=True,
                height=min(38 + 35 * len(kept), 250),
                column_config={"Keep": st.column_config.CheckboxColumn(width=50)},
            )
            .query("Keep")["Node"]
            .tolist()
        )
        if not kept:
            say("No node needed FP32.", "muted")
        with st.container(horizontal=True, vertical_alignment="bottom"):
            added = st.multiselect(
                "Keep more nodes",
                [name for name in list(known)[:5000] if name not in kept],
                accept_new_options=True,
                select_all=False,
                placeholder="Search nodes",
            )
            chosen = (*(edited or ()), *added)
            if st.button("Build with this set", disabled=set(chosen) == set(kept)):
                build_again(model, card, conversion=card.settings.conversion.but(keep_fp32=chosen))
    if right:
        with right.card("Where the error grows"):
            chart(_trail(report.trail, card.accuracy.gate.relative_l2), "trail")


def draw_details(job: Job, model: StoredModel) -> None:
    card = job.result(EngineCard)
    if card.accuracy.wants_samples:
        st.warning(
            "Add a few under “Accuracy and real samples”, and run this again.",
            icon=":material/add_photo_alternate:",
            title="A verdict needs real samples",
        )
    if card.accuracy.trials:
        _draw_trials(card.accuracy)
    if card.conversion.converted or card.conversion.kept:
        _draw_kept(card, model)
