"""Check, build and download an engine."""

import streamlit as st

from trt_workbench.core import builds
from trt_workbench.core.analysis.records import Measurement
from trt_workbench.core.analysis.summary import latency_text
from trt_workbench.core.diagnose.finding import errors
from trt_workbench.core.diagnose.logs import explain_log
from trt_workbench.core.measurements import newest_measurement, run_obstacle
from trt_workbench.core.precision.labels import precision_label
from trt_workbench.core.text import counted
from trt_workbench.core.workspace import Workspace
from trt_workbench.ui import (
    accuracy_view,
    build_settings,
    engine_card,
    findings,
    navigation,
    opening,
    precision_settings,
    queue,
    state,
)
from trt_workbench.ui.errors import reporting
from trt_workbench.ui.text import heading, say


def draw_log_explainer() -> None:
    with st.expander("Explain a log from trtexec or your own script", icon=":material/troubleshoot:"):
        with st.form("log", border=False):
            log = st.text_area(
                "Log", placeholder="Paste the output of a failed build, from TensorRT 7 or later", height=140
            )
            st.form_submit_button("Explain")
        if log:
            explained = explain_log(log)
            findings.draw_findings(explained, None, "pasted")
            if not explained:
                st.info("There is no TensorRT error in that text. Paste the lines marked [E].")


model = state.model()
heading("Build", "Problems are named before the builder starts, and the engine is built in a process of its own.")
if model is None:
    navigation.offer_model()
    draw_log_explainer()
    st.stop()
opening.await_model()
findings.draw_lineage(model)
profiles, job = state.profiles(model), state.job("build")

left, right = st.columns(2, gap="medium")
built, checks = right.container(), right.container()
with left, reporting():
    runtime = build_settings.ask_runtime()
    conversion = precision_settings.ask_precision(model)
    settings = precision_settings.ask_accuracy(model, build_settings.ask_settings(runtime)).but(conversion=conversion)
    with checks:
        blocking = errors(findings.draw_checks(model, settings, ask_builder=not builds.settles(job, profiles)))
    if obstacle := builds.build_obstacle(runtime, state.target()):
        build_settings.draw_elsewhere(model, profiles, settings, obstacle)
    else:
        busy = job is not None and job.run.active
        with st.container(horizontal=True, vertical_alignment="center"):
            start = st.button(
                f"Build for {runtime.title}",
                type="secondary" if job and job.has_engine else "primary",
                icon=":material/build:",
                disabled=busy or bool(blocking),
            )
            if blocking:
                start = st.button("Build anyway", disabled=busy)
            say(
                f"{counted(len(blocking), 'error')} found" if blocking else precision_label(model.facts, settings),
                "muted",
            )
        if start:
            started = [
                builds.start_build(Workspace(), model, profiles, settings, name) for name in state.chosen_targets()
            ]
            state.select(build=started[0].id, run=None)
            st.rerun()
with built:
    if job:
        engine_card.draw_build(job, model)
        queue.draw_queue(but=job)
    elif state.lost("build"):
        st.warning("The build in this link is no longer in the workspace.", icon=":material/link_off:")

if job and job.run.state == "done":
    accuracy_view.draw_details(job, model)
draw_log_explainer()
if job and job.run.state == "done":
    if timed := newest_measurement(Workspace(), job):
        said = f"{latency_text(timed.result(Measurement))}. Next, see which layers take that time."
        navigation.next_step("latency", "See its layers", said)
    elif run_obstacle(job):
        navigation.next_step("latency", "Import a run", "Next, time it where it can run, and bring the results here.")
    else:
        navigation.next_step("latency", "Measure its latency", "Next, time the engine and each of its layers.")
