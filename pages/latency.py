"""Time an engine, and see where its time goes."""

from functools import partial

import streamlit as st

from trt_workbench.core.analysis.records import Measurement
from trt_workbench.core.cards import card_rows
from trt_workbench.core.history import run_name
from trt_workbench.core.jobs.records import EngineCard
from trt_workbench.core.measurements import newest_measurement, run_obstacle
from trt_workbench.core.runtimes import RUNTIMES
from trt_workbench.core.text import shortened
from trt_workbench.core.workspace import Workspace
from trt_workbench.ui import bringing, findings, jobs, latency_view, measure_form, navigation, queue, state, sweep_view
from trt_workbench.ui.text import ASSETS, heading, md, table

with st.container(horizontal=True, vertical_alignment="center"):
    heading("Latency", "How long an engine takes, and which parts of the model take it.")
    if st.button("Import", icon=":material/upload:", help="trtexec's files, or an engine built elsewhere"):
        bringing.bring()

model, build, run = state.model(), state.job("build"), state.job("run")
if model and not build and not run and (engines := Workspace().engines(model.id)):
    state.select(build=(build := engines[0]).id)
if build and not run and not state.lost("run") and (run := newest_measurement(Workspace(), build)):
    state.select(run=run.id)
card = build.result(EngineCard) if build and build.run.state == "done" else None
obstacle = run_obstacle(build) if build and card else state.machine().obstacle(state.runtime())

if state.lost("run"):
    st.warning("The run in this link is no longer in the workspace.", icon=":material/link_off:")
if build and card:
    about = f"{RUNTIMES[card.runtime].title} · {card.precision} · accuracy {card.accuracy.verdict}"
    with st.expander(md(f"Engine: {shortened(run_name(Workspace(), build), 50)} · {about}"), type="compact"):
        table(card_rows(card))
    if not obstacle:
        measure_form.draw_form(build, busy=run is not None and run.run.active)

job = run or (build if build and not card and build.run.request.kind == "engine" else None)
if job and job.run.active:
    jobs.follow(job)
    queue.draw_queue(but=job)
elif job and job.run.state != "done":
    jobs.draw_ending(job, "measurement" if run else "opening of the engine")
    findings.draw_findings(job.run.findings, model, "failed")
    jobs.draw_log(job)
elif job and job.run.request.kind == "sweep":
    sweep_view.draw_sweep(job)
    if model:
        navigation.next_step("tune", "Tune it", "Next, search for a faster engine at the shapes that matter most.")
elif job:
    latency_view.draw_measurement(job.result(Measurement), job)
    if job.id in state.compared_runs()[:1] and len(state.compared_runs()) > 1:
        navigation.next_step("compare", "Compare the GPUs", "The same shape was measured on each target.")
    elif model:
        navigation.next_step("tune", "Tune it", "Next, search for a faster engine that is still right.")
    else:
        navigation.next_step(
            "compare", "Compare", "Next, set this run beside another.", partial(state.select, runs=job.id)
        )
elif obstacle:
    recorded = Measurement.read(ASSETS / "recorded.json")
    st.info(
        f"{md(obstacle)} Opening, checking, repairing, building and importing still work. "
        f"Below is a **recorded run** of the {recorded.model_name} sample on an {recorded.gpu}, "
        "not a run of your model.",
        icon=":material/videocam:",
        title="Engines cannot run here",
    )
    st.subheader(f"Example: the {recorded.model_name} sample", anchor=False)
    latency_view.draw_measurement(recorded)
elif not card and model:
    navigation.next_step("build", "Build an engine", "There is no engine to time yet.")
elif not card:
    navigation.offer_model()
