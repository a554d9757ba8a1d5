"""A build: while it runs, when it has failed, and the engine that it made."""

import streamlit as st

from trt_workbench.core.cards import card_rows
from trt_workbench.core.jobs.job import Job
from trt_workbench.core.jobs.records import EngineCard
from trt_workbench.core.runtimes import RUNTIMES
from trt_workbench.core.text import file_stem
from trt_workbench.core.workspace import StoredModel
from trt_workbench.ui import exports, findings, jobs
from trt_workbench.ui.accuracy_view import build_again, verdict_badge
from trt_workbench.ui.errors import reporting, show_error
from trt_workbench.ui.text import table
from trt_workbench.ui.web.downloads import bundle_url, engine_url


def draw_card(job: Job, model: StoredModel) -> None:
    card = job.result(EngineCard)
    failed = card.accuracy.verdict == "failed"
    with st.card(f"{RUNTIMES[card.runtime].title} engine", icon=":material/deployed_code:", height="content") as frame:
        frame.header_extras.markdown(verdict_badge(card.accuracy.verdict))
        if failed:
            show_error(card.accuracy.reason, "This engine does not match its model")
        if card.accuracy.blames_tf32 and st.button("Build without TF32", type="primary", icon=":material/build:"):
            build_again(model, card, tf32=False)
        with st.container(horizontal=True):
            main, other = ("bundle", "engine") if card.tuning else ("engine", "bundle")
            urls = {"engine": engine_url(job), "bundle": bundle_url(job)}
            st.link_button(
                f"Download the {main}",
                urls[main],
                type="secondary" if failed else "primary",
                icon=":material/download:",
            )
            st.link_button(
                other.title(),
                urls[other],
                icon=":material/download:",
                help="The bundle holds the engine, its cache, its card and a Python script that runs it.",
            )
            name = f"{file_stem(model.record.name)}.card.json"
            st.download_button(
                "Card", card.model_dump_json(indent=2), name, icon=":material/download:", on_click="ignore"
            )
        table(card_rows(card))


def draw_build(job: Job, model: StoredModel) -> None:
    if job.run.active:
        jobs.follow(job, with_log=True)
        return
    if job.run.state == "done":
        draw_card(job, model)
    else:
        jobs.draw_ending(job, "build")
        findings.draw_findings(job.run.findings, model, "failed")
    _draw_folded(job, model)


@st.fragment
@reporting()
def _draw_folded(job: Job, model: StoredModel) -> None:
    """Each part is drawn once it is opened, as a browser is slow to lay out code."""
    if job.run.state == "done":
        with st.expander(
            "Commands that reproduce it", icon=":material/code:", key="commands", on_change="rerun"
        ) as part:
            if part.open:
                exports.draw_commands(job.result(EngineCard), model.record.name)
    with st.expander("Log", icon=":material/terminal:", key="log", on_change="rerun") as part:
        if part.open:
            jobs.draw_log(job)
