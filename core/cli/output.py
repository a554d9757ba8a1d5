"""What commands print. Results go to standard output, and everything else to standard error."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import typer
from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn
from rich.table import Table
from rich.text import Text

from trt_workbench.core.diagnose.finding import Finding
from trt_workbench.core.errors import UsageError, WorkbenchError
from trt_workbench.core.jobs.job import Job
from trt_workbench.core.jobs.records import EngineCard
from trt_workbench.core.jobs.task import TaskError
from trt_workbench.core.text import listed

results = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
notes = Console(markup=False, highlight=False, emoji=False, soft_wrap=True, stderr=True)
_STYLES = {"error": "bold red", "warning": "bold yellow", "info": "bold blue"}


def plain(text: object, style: str = "") -> Text:
    """Names come from users' files, and must not steer the terminal."""
    return Text(re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", "�", str(text)), style)


def print_json(data: Any) -> None:
    print(json.dumps(data, indent=2))


def card_json(job: Job) -> dict[str, Any]:
    """In every command's JSON, `run` is a run's id."""
    card = job.result(EngineCard).model_dump(mode="json")
    return card | {"run": job.id, "launch": card["run"]}


def print_findings(findings: Iterable[Finding], console: Console = notes) -> None:
    for finding in findings:
        console.print(plain(f"{finding.severity}:", _STYLES[finding.severity]), plain(finding.message))
        if finding.also:
            console.print(plain(f"  Also: {listed(finding.also)}", "dim"))
        if finding.advice:
            console.print(plain(f"  {finding.advice}", "dim"))


def print_table(rows: Iterable[Sequence[object]], headings: Sequence[str] = ()) -> None:
    table = Table(box=None, show_header=bool(headings), pad_edge=False)
    for heading in headings or ("", ""):
        table.add_column(plain(heading), overflow="fold")
    for first, *rest in rows:
        table.add_row(plain(first, "" if headings else "bold"), *map(plain, rest))
    results.print(table, soft_wrap=False)


def findings_json(findings: Iterable[Finding]) -> list[dict[str, Any]]:
    return [
        finding.model_dump(mode="json", exclude={"repair", "mends_profile"})
        | {"repair": finding.repair and finding.repair.kind}
        for finding in findings
    ]


@contextmanager
def reporting(as_json: bool) -> Iterator[None]:
    """Turn an error into a message and an exit status."""
    try:
        yield
    except (WorkbenchError, OSError) as error:
        findings = error.findings if isinstance(error, TaskError) else ()
        message = (
            f"{error.filename}: {error.strerror}." if isinstance(error, OSError) and error.filename else str(error)
        )
        print_findings(findings)
        notes.print(plain("Error:", "bold red"), plain(message))
        if as_json:
            print_json({"error": message, "findings": findings_json(findings)})
        raise typer.Exit(2 if isinstance(error, UsageError) else 1) from error


def wait(job: Job) -> Job:
    """Show a job's progress until it ends. Ctrl-C cancels it; tuning first gets to finish with the best so far."""
    columns = (TextColumn("{task.description}", markup=False), BarColumn(), TimeElapsedColumn())
    try:
        with Progress(*columns, console=notes, transient=True, disable=not notes.is_terminal) as progress:
            bar = progress.add_task("Starting", total=1)
            while (run := job.wait(0.1)).active:
                if run.state == "queued":
                    progress.update(bar, description="Waiting for the GPU")
                elif events := job.events:
                    progress.update(bar, description=events[-1].stage, completed=events[-1].fraction)
    except KeyboardInterrupt:
        if job.run.request.kind == "tune" and not job.stop_path.exists():
            notes.print("Finishing with the best engine so far. Press Ctrl-C again to cancel.")
            job.stop()
            return wait(job)
        job.cancel()
        job.wait(5)
        raise
    return job


def finish(job: Job) -> Job:
    """Wait for a job, and raise unless it is done."""
    run = wait(job).run
    if run.state != "done":
        raise TaskError(f"{run.error or 'The job was cancelled.'} Log: {job.log_path}", run.findings)
    return job
