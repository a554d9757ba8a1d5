"""When a reduced precision fails the gate: search on the GPU for what to keep in FP32, and trace the error."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from trt_workbench.core.accuracy.cases import Case
from trt_workbench.core.accuracy.records import Trial
from trt_workbench.core.accuracy.verdict import trial_error
from trt_workbench.core.engine.lab import Lab, Outcome, Variant
from trt_workbench.core.errors import WorkbenchError
from trt_workbench.core.jobs.records import BuildSettings
from trt_workbench.core.jobs.task import Task
from trt_workbench.core.model.reference import Reference
from trt_workbench.core.precision.convert import TAP, Converter
from trt_workbench.core.precision.records import Conversion, TrailPoint
from trt_workbench.core.precision.search import search
from trt_workbench.core.shapes.profiles import pinned
from trt_workbench.core.text import percent_text

_TAPS = 40
_FAILING_SHAPES = 2


class Rescue:
    """Works at the shapes that failed worst, pinned, as such engines are the quickest to build."""

    def __init__(
        self,
        task: Task,
        lab: Lab,
        converter: Converter,
        settings: BuildSettings,
        cases: Sequence[Case],
        trials: Sequence[Trial],
    ) -> None:
        self._task, self._lab, self._converter, self._gate = task, lab, converter, settings.gate
        ranked = sorted(zip(cases, trials, strict=True), key=lambda pair: -trial_error(pair[1], self._gate))
        failing = [case for case, trial in ranked if trial_error(trial, self._gate) > self._gate.relative_l2] or [
            ranked[0][0]
        ]
        points = list({str(case.point): case.point for case in failing}.values())[:_FAILING_SHAPES]
        self._cases = [replace(case, profile=None) for case, _ in ranked if case.point in points]
        self._variant = Variant(settings, tuple(pinned(converter.stored.facts.signature, point) for point in points))

    def _error(self, outcome: Outcome) -> float:
        outcome.discard()
        return max((trial_error(trial, self._gate) for trial in outcome.trials), default=math.inf)

    def search(
        self, kept: Mapping[str, str], hurry: Callable[[], bool], give_up: Callable[[], bool] = bool
    ) -> list[dict[str, str]]:
        """Sets to keep in FP32 that passed here, the smallest first, with the reason for each node."""

        def measure(sets: Sequence[frozenset[str]]) -> list[float]:
            self._task.stage(f"Searching for nodes to keep in FP32: {len(sets)} engines")
            outcomes = self._lab.run(
                [replace(self._variant, kept=dict.fromkeys(nodes, "")) for nodes in sets], self._cases, give_up
            )
            return list(map(self._error, outcomes))

        def reason(error: float) -> str:
            adds = "gives NaN or Inf" if math.isinf(error) else f"adds {percent_text(error)} of error"
            return f"Narrowed alone on the GPU, its part of the graph {adds}."

        found = search(self._converter.nodes, kept, measure, self._gate.relative_l2, self._lab.width, hurry)
        return [dict(kept) | {node: reason(error) for node, error in chosen.items()} for chosen in found]

    def error(self) -> float:
        """With the settings as they are."""
        return self._error(self._lab.run([self._variant], self._cases)[0])

    def trail(self, before: Mapping[str, str], after: Mapping[str, str] | None) -> tuple[TrailPoint, ...]:
        """The error at nodes along the graph, in the worst case. Empty if engines with so many outputs fail."""
        self._task.stage("Tracing the error along the graph")
        nodes, case = self._converter.nodes, self._cases[0]
        positions = np.unique(np.linspace(0, len(nodes) - 1, _TAPS).astype(int)).tolist()
        taps = tuple(nodes[position] for position in positions)
        try:
            path = self._converter.write(Conversion(precision="fp32"), (), "taps", taps)
            case = replace(case, expected=Reference(path).run(case.feeds or {}))
        except WorkbenchError:
            return ()
        variants = [
            replace(self._variant, profiles=self._variant.profiles[:1], kept=dict(kept), taps=taps)
            for kept in (before, after)
            if kept is not None
        ]
        errors = [
            {
                output.name: math.inf if output.new_non_finite else output.relative_l2
                for trial in outcome.trials
                for output in trial.outputs
            }
            for outcome in self._lab.run(variants, [case])
        ]
        return tuple(
            TrailPoint(
                node=node,
                position=position + 1,
                before=first,
                after=errors[1].get(TAP + node) if after is not None else None,
            )
            for node, position in zip(taps, positions, strict=True)
            if (first := errors[0].get(TAP + node)) is not None
        )
