"""The job that tunes.

Candidates are pinned to the shapes that matter, which makes them quick to build. Only the winner is then built for
the whole range, checked there, and raced afresh against the default build.
"""

import shutil
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from trt_workbench.core.accuracy.cases import Case, case_at, range_cases, with_references
from trt_workbench.core.accuracy.records import Accuracy
from trt_workbench.core.accuracy.verdict import likely_error
from trt_workbench.core.cards import make_card
from trt_workbench.core.engine import api as apis
from trt_workbench.core.engine.caches import cache_path
from trt_workbench.core.engine.device import Device, open_device
from trt_workbench.core.engine.lab import Lab, Outcome, Variant
from trt_workbench.core.engine.rescue import Rescue
from trt_workbench.core.errors import WorkbenchError
from trt_workbench.core.inputs.samples import feeds_at, load_samples
from trt_workbench.core.jobs.records import EngineCard, TuneRequest
from trt_workbench.core.jobs.task import AgainError, Task, TaskError, with_cause
from trt_workbench.core.machine import sharing_note, this_machine
from trt_workbench.core.precision.convert import converter_for
from trt_workbench.core.precision.search import MARGIN
from trt_workbench.core.records import replacing
from trt_workbench.core.shapes.profiles import pinned
from trt_workbench.core.text import percent_text
from trt_workbench.core.tune.moves import Move, graph_moves, precision_moves, setting_moves
from trt_workbench.core.tune.records import Tuning
from trt_workbench.core.tune.standings import Standings

_MOST_SCREENED_SAMPLES = 8


def tune(request: TuneRequest, task: Task) -> EngineCard:
    task.stage("Loading the runtime", 0.02)
    with open_device() as device:
        return _Tuner(request, task, device).run()


def _objection(accuracy: Accuracy, variant: Variant) -> str:
    """Why an engine may not win. Of many tried, one may suit the samples by luck, so a reduced precision needs room."""
    if accuracy.verdict in ("failed", "not checked"):
        return accuracy.reason
    likely = likely_error(accuracy.trials, accuracy.gate)
    if variant.settings.conversion.reduced and likely > MARGIN * accuracy.gate.relative_l2:
        return (
            f"The errors of your samples scatter so that one other input in twenty may reach {percent_text(likely)}, "
            "which leaves too little room under the limit."
        )
    return ""


class _Tuner:
    def __init__(self, request: TuneRequest, task: Task, device: Device) -> None:
        self.request, self.task, self.started = request, task, time.monotonic()
        self.model, self.api = task.workspace.model(request.model), apis.load(request.settings)
        self.facts, self.samples = self.model.facts, load_samples(self.model, request.settings.samples)
        self.converter = converter_for(self.model, task.scratch, request.profiles, self.samples)
        self.cache = cache_path(task.workspace, self.api, self.model.id) if request.settings.use_cache else None
        memory = max(map(self.facts.memory.peak, request.shapes))
        self.lab = Lab(task, self.converter, request.settings, self.cache, memory)
        self.pins = tuple(pinned(self.facts.signature, point) for point in request.shapes)
        feeds = [feeds_at(self.facts.signature, point, self.samples) for point in request.shapes]
        gpu = this_machine().gpu
        report = Tuning(shapes=request.shapes, gpu=gpu.name if gpu else "")
        self.standings = Standings(self.api, device, self.facts, report, feeds, task.job.live_path)
        self.notes = (request.note, *sharing_note())  # Later, the lab's own processes would count as others.
        self.reserve = 0.0
        """The seconds to leave for the last build."""

    def out_of_time(self) -> bool:
        return self.task.job.stop_path.exists() or time.monotonic() - self.started > self.request.seconds - self.reserve

    def run(self) -> EngineCard:
        self.task.stage("Running the model in ONNX Runtime", 0.08)
        self.hot_cases = with_references(self.model, self._hot_cases(), self.task.scratch)
        moves = [Move("Profile pinned to the shape")] if self.facts.signature.axes else []
        moves += precision_moves(self.converter, self.request.precisions)
        self.task.stage("Building the default engine, and each precision", 0.35)
        with ThreadPoolExecutor(2) as beside:
            wide = beside.submit(
                with_references,
                self.model,
                range_cases(self.facts, self.request.profiles, self.samples),
                self.task.scratch,
            )
            default = beside.submit(
                self.lab.run, [Variant(self.request.settings, self.request.profiles)], self.hot_cases
            )
            outcomes = self._try([move.on(Variant(self.request.settings, self.pins)) for move in moves])
        self.all_cases = [*self.hot_cases, *wide.result()]
        self.task.stage("Timing them", 0.45)
        self._start(default.result()[0])
        for move, outcome in zip(moves, outcomes, strict=True):
            self._challenge(move.title, outcome)
            failed = outcome.trials and self.standings.judge(outcome).verdict == "failed"
            if failed and move.conversion.get("precision") == "fp16" and not self.out_of_time():
                self._rescue(outcome)
        if not self.standings.best_passes:
            self._again_without_tf32()
        if not self.out_of_time():
            self.task.stage("Trying changes to the graph and the builder", 0.7)
            self._choose_moves()
        self.task.stage("Building the winner for the whole range", 0.95)
        return self._finish()

    def _again_without_tf32(self) -> None:
        """Returns only if TF32 is off already, or the user has had enough."""
        request = self.request
        if request.settings.tf32 and not self.task.job.stop_path.exists():
            self.task.stage("Nothing passes the gate with TF32, so starting again without it")
            raise AgainError(
                request.but(
                    settings=request.settings.but(tf32=False),
                    seconds=max(request.seconds - (time.monotonic() - self.started), 0),
                    note="No engine passed the gate with TF32, so it is off here and in the default build.",
                )
            )

    def _hot_cases(self) -> list[Case]:
        """What candidates are screened on: each shape, filled from the samples in turn."""
        signature, samples = self.facts.signature, self.samples
        cases = [
            case_at(
                self.facts,
                signature.point_text(point) + (f", from sample {first + 1}" if samples else ""),
                point,
                samples[first:] + samples[:first],
            )
            for point in self.request.shapes
            for first in range(0, min(len(samples), _MOST_SCREENED_SAMPLES) or 1, signature.batch(point) or 1)
        ]
        return [replace(case, rows=(signature.batch(case.point) or 0) * bool(samples)) for case in cases]

    def _start(self, default: Outcome) -> None:
        """The default build, and the launch settings that suit it."""
        if default.error:
            raise TaskError(f"The default build failed. {default.error}", default.findings)
        standings = self.standings
        if (accuracy := standings.judge(default)).verdict == "not checked":
            raise WorkbenchError(f"Tuning needs ONNX Runtime's results to check its engines against. {accuracy.reason}")
        self.default, self.reserve = default, 1.5 * (time.monotonic() - self.started)
        standings.start(default)
        if accuracy.verdict != "failed":
            ending = "Tuning ended early, so this is the default build, checked only at the tuned shapes."
            self._card(default, ending).write(self.task.job.result_path)
        standings.challenge("CUDA graph", default, standings.launch.but(cuda_graph=True))
        if self.api.is_rtx:
            standings.challenge(
                "Lazy kernel specialisation", default, standings.launch.but(eager=False), may_take=False
            )

    def _challenge(self, title: str, outcome: Outcome, may_take: bool = True) -> float:
        if not outcome.error:
            return self.standings.challenge(title, outcome, may_take=may_take)
        if not self.out_of_time():
            self.standings.note(title, outcome, note=with_cause(TaskError(outcome.error, outcome.findings)))
        return 0

    def _try(self, variants: Sequence[Variant]) -> list[Outcome]:
        return self.lab.run(variants, self.hot_cases, self.out_of_time)

    def _rescue(self, failed: Outcome) -> None:
        rescue = Rescue(self.task, self.lab, self.converter, failed.variant.settings, self.hot_cases, failed.trials)
        halfway = (time.monotonic() + self.started + self.request.seconds) / 2
        for kept in rescue.search(failed.variant.kept, lambda: time.monotonic() > halfway, self.out_of_time)[:1]:
            self._challenge(f"FP16, with {len(kept)} nodes in FP32", self._try([replace(failed.variant, kept=kept)])[0])

    def _choose_moves(self) -> None:
        """Each move alone, then those that gained, piled up from the best."""
        start = replace(self.standings.taken[-1][1], profiles=self.pins)
        moves = [*graph_moves(self.converter, start), *setting_moves(start)]
        outcomes = self._try([move.on(start) for move in moves])
        gains = [
            self._challenge(move.title, outcome, may_take=False) for move, outcome in zip(moves, outcomes, strict=True)
        ]
        order = sorted((index for index, gain in enumerate(gains) if gain), key=lambda index: -gains[index])
        if not order:
            return
        self._challenge(moves[order[0]].title, outcomes[order[0]])
        waiting = [moves[index] for index in order[1:]]
        while waiting and not self.out_of_time():
            self.task.stage("Combining the changes that gained")
            piles = [replace(self.standings.taken[-1][1], profiles=self.pins)]
            for move in waiting:
                piles.append(move.on(piles[-1]))
            for outcome in self._try(piles[1:]):
                if not self._challenge(f"+ {waiting.pop(0).title}", outcome):
                    break  # The later piles hold this move too, so they are built again without it.

    def _finish(self) -> EngineCard:
        """The last step whose whole-range engine passes everywhere and is faster beyond noise."""
        standings, taken = self.standings, self.standings.taken
        profiles = tuple({str(profile): profile for profile in (*self.request.profiles, *self.pins)}.values())
        cut_short = (
            "Stopped early. "
            if self.task.job.stop_path.exists()
            else "The time budget ended the search; a longer one tries more. "
        )
        stopped, problem = cut_short if self.out_of_time() else "", ""
        default_passes = standings.judge(self.default).verdict != "failed"
        built: list[Outcome] = []

        def whole(variant: Variant) -> Variant:
            return variant if variant == self.default.variant else replace(variant, profiles=profiles)

        while taken:
            step, variant = taken[-1]
            # After a first failure, all the steps to fall back on are built side by side.
            wanted = [whole(earlier) for _, earlier in taken[-self.lab.width if problem else -1 :]]
            if not any(done.variant == whole(variant) for done in built):
                built += self.lab.run(
                    [each for at, each in enumerate(wanted) if each not in wanted[:at]], self.all_cases
                )
            outcome = next(done for done in built if done.variant == whole(variant))
            if objection := outcome.error or _objection(standings.judge(outcome), variant):
                problem = objection
                standings.note(f"{step.title}, over the whole range", outcome, note=problem)
                if taken.pop()[1] == self.default.variant:
                    break
                continue
            self.task.stage("Measuring the winner afresh", 1)
            tuned, default = standings.final_race(outcome, self.default)
            if len(taken) == 1:
                standings.publish(default_ms=default.each_ms, tuned_ms=default.each_ms)
                return self._card(outcome, f"{stopped}Nothing was faster than the default build, beyond noise.")
            if tuned.speedup_over(default) or not default_passes:
                standings.publish(default_ms=default.each_ms, tuned_ms=tuned.each_ms, speedup=default.ms / tuned.ms)
                return self._card(
                    outcome, stopped.strip() if default_passes else f"{stopped}The default build fails the gate."
                )
            del taken[1:]
        self._again_without_tf32()
        raise WorkbenchError(
            f"No engine passed the gate, not even the default build. {problem} "
            "Check it on real samples, or raise the limit."
        )

    def _card(self, outcome: Outcome, ending: str) -> EngineCard:
        job, variant = self.task.job, outcome.variant
        for source, target in ((outcome.plan, job.engine_path), (outcome.cache, job.cache_path)):
            if source.exists():
                with replacing(target) as scratch:
                    shutil.copyfile(source, scratch)
        report = self.converter.report(variant.settings.conversion, variant.kept)
        cache = "Runtime cache in the bundle" if self.api.is_rtx else "Timing cache"
        size, accuracy = outcome.plan.stat().st_size, self.standings.judge(outcome)
        card = make_card(
            self.facts,
            variant.settings,
            self.api.version,
            variant.profiles,
            outcome.ports,
            size,
            outcome.seconds,
            cache,
            accuracy,
            report,
        )
        self.standings.publish(seconds=time.monotonic() - self.started)
        return card.but(
            run=self.standings.launch,
            tuning=self.standings.report.but(ending=" ".join(filter(None, (*self.notes, ending)))),
        )
