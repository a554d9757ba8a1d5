"""The best engine so far, and the race that a candidate must win to take its place."""

from collections.abc import Sequence
from pathlib import Path

from trt_workbench.core.accuracy.records import Accuracy
from trt_workbench.core.accuracy.verdict import judge
from trt_workbench.core.engine.api import Api
from trt_workbench.core.engine.device import Device
from trt_workbench.core.engine.lab import Outcome, Variant
from trt_workbench.core.engine.race import Laps, Racer, race
from trt_workbench.core.errors import WorkbenchError
from trt_workbench.core.inputs.samples import Feeds
from trt_workbench.core.jobs.records import RunSettings
from trt_workbench.core.model.records import Facts
from trt_workbench.core.precision.labels import is_reduced, precision_label
from trt_workbench.core.tune.records import Candidate, Step, Tuning


class Standings:
    def __init__(
        self, api: Api, device: Device, facts: Facts, report: Tuning, feeds: Sequence[Feeds], live_path: Path
    ) -> None:
        """`feeds` are for the report's shapes. The report is kept up to date at `live_path`."""
        self._api, self._device, self._facts, self._feeds, self._live_path = api, device, facts, feeds, live_path
        self.report, self.launch = report, RunSettings(cuda_graph=False)
        self.taken: list[tuple[Step, Variant]] = []

    def judge(self, outcome: Outcome) -> Accuracy:
        settings = outcome.variant.settings
        return judge(outcome.trials, settings.gate, is_reduced(self._facts, settings.conversion))

    def racer(self, outcome: Outcome, launch: RunSettings) -> Racer:
        return Racer(self._api, self._device, outcome, launch, self._facts.signature, self.report.shapes, self._feeds)

    def publish(self, **changes: object) -> None:
        self.report = self.report.but(steps=tuple(step for step, _ in self.taken), **changes)
        self.report.write(self._live_path)

    def note(self, title: str, outcome: Outcome, **facts: object) -> None:
        label = precision_label(self._facts, outcome.variant.settings).split(",")[0]
        candidate = Candidate(title=title, precision=label).but(**facts)
        if outcome.trials:
            accuracy = self.judge(outcome)
            candidate = candidate.but(verdict=accuracy.verdict, error=accuracy.error)
        self.publish(candidates=(*self.report.candidates, candidate))

    def start(self, default: Outcome) -> None:
        """The default build is the first best engine.

        By default TensorRT-RTX runs slow fallback kernels until it has compiled the real ones. The default build is
        timed with those compiled, so that no gain is only a matter of waiting.
        """
        accuracy = self.judge(default)
        self.baseline = self._best = self.racer(default, self.launch)
        self.best_passes = accuracy.verdict != "failed"
        step = Step(title="Default build", ms=race([self.baseline])[0].ms)
        self.taken.append((step, default.variant))
        self.note(step.title, default, ms=step.ms, taken=True, note="" if self.best_passes else accuracy.reason)

    def challenge(
        self, title: str, outcome: Outcome, launch: RunSettings | None = None, may_take: bool = True
    ) -> float:
        """Race a candidate against the best and the default. Returns how many times faster than the best it is, if
        that is beyond noise and it has not failed the gate; otherwise 0."""
        try:
            racer = self.racer(outcome, launch or self.launch)
            result, best, *_ = race([racer, *dict.fromkeys((self._best, self.baseline))])
        except WorkbenchError as error:
            self.note(title, outcome, note=str(error))
            return 0
        accuracy = self.judge(outcome)
        passes = accuracy.verdict not in ("failed", "not checked")
        if passes and not self.best_passes:  # Any engine that is right beats one that is not.
            gain = best.ms / result.ms
        else:
            gain = result.speedup_over(best) if passes or launch else 0
        outcome_text = "" if gain else "No faster, beyond noise."
        self.note(
            title,
            outcome,
            ms=result.ms,
            taken=bool(gain and may_take),
            note=outcome_text if passes else accuracy.reason,
        )
        if gain and may_take:
            self._best, self.best_passes, self.launch = racer, passes, racer.launch
            self.taken.append((Step(title=title, ms=self.taken[-1][0].ms / gain), outcome.variant))
            self.publish()
        return gain

    def final_race(self, winner: Outcome, default: Outcome) -> tuple[Laps, Laps]:
        """Both loaded afresh."""
        if len(self.taken) == 1:
            self.launch = self.baseline.launch
        tuned, plain = race([self.racer(winner, self.launch), self.racer(default, self.baseline.launch)], 1.5)
        return tuned, plain
