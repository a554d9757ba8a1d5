"""Search for the fastest engine that is still right."""

from functools import partial

import streamlit as st

from trt_workbench.core import builds, tuning
from trt_workbench.core.cards import profile_text
from trt_workbench.core.diagnose.check import check
from trt_workbench.core.diagnose.finding import errors
from trt_workbench.core.jobs.records import EngineCard, TuneRequest
from trt_workbench.core.shapes.profiles import to_corners
from trt_workbench.core.workspace import Workspace
from trt_workbench.ui import (
    accuracy_view,
    build_settings,
    engine_card,
    findings,
    jobs,
    measure_form,
    navigation,
    opening,
    precision_settings,
    state,
    tune_view,
)
from trt_workbench.ui.errors import reporting
from trt_workbench.ui.text import md, say

model = navigation.require_model(
    "Tune", "Precision, graph, profiles and launch settings, searched on the GPU under your accuracy limit."
)
opening.await_model()
facts, profiles, job, runtime = model.facts, state.profiles(model), state.job("tune"), state.runtime()
request = job.run.request if job and isinstance(job.run.request, TuneRequest) else None

if job and request and job.run.active:
    tune_view.follow(job, request.settings.gate.relative_l2)
    st.stop()
if job and request and job.run.state == "done":
    tune_view.draw_result(job.result(EngineCard), facts.signature)
    engine_card.draw_card(job, model)
    accuracy_view.draw_details(job, model)
    navigation.next_step(
        "latency",
        "Measure its layers",
        "Next, see where the tuned engine's time goes.",
        before=partial(state.select, build=job.id, run=None),
    )
    st.subheader("Tune again", anchor=False)
elif job:
    jobs.draw_ending(job, "tuning")
    findings.draw_findings(job.run.findings, model, "failed")

if blocking := errors(check(facts, profiles, runtime=state.runtime().name)):
    findings.draw_findings(blocking, model, "check")
    st.stop()

notice = st.container()
left, right = st.columns(2, gap="medium")
with left:
    with st.card("The range to support", height="content") as frame:
        say("\n".join(map(profile_text, profiles)), "small")
        if frame.header_extras.button("Change"):
            navigation.go("profile")
    shapes = []
    if facts.signature.axes:
        with st.card(
            "The shapes that matter most", caption="Each gets a pinned profile beside the range", height="content"
        ) as frame:
            count = frame.header_extras.segmented_control(
                "Shapes", range(1, tuning.MOST_SHAPES + 1), default=1, required=True, label_visibility="collapsed"
            )
            for number in range(count):
                corners = to_corners(facts.signature, profiles[min(number, len(profiles) - 1)])
                shapes.append(measure_form.ask_point(facts, corners, f"hot/{model.id}/{number}"))
with right:
    settings = precision_settings.ask_accuracy(model, build_settings.ask_settings(runtime), optional=False)
    with st.container(horizontal=True, vertical_alignment="bottom", gap="medium"):
        seconds = st.number_input("Time budget (s)", 10, 86400, tuning.DEFAULT_SECONDS, 30, width=170)
        reduced = not facts.quantized and st.toggle("Try FP16 and BF16", True)

if obstacle := builds.build_obstacle(runtime, state.target()) or builds.check_obstacle(settings, state.target()):
    with notice:
        st.info(md(obstacle), icon=":material/power_off:", title="Tuning needs a GPU that can run engines")
        navigation.next_step("build", "Build an engine", "FP16 conversion and several profiles still work here.")
if st.button(f"Tune for {runtime.title}", type="primary", icon=":material/bolt:", disabled=bool(obstacle)):
    with reporting():
        started = tuning.start_tuning(
            Workspace(), model, profiles, shapes, settings, seconds, ("fp16", "bf16") if reduced else (), state.target()
        )
        state.select(tune=started.id)
        st.rerun()
