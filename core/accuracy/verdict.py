"""Judge trials against the gate."""

import math
import statistics
from collections.abc import Sequence

from trt_workbench.core.accuracy.records import Accuracy, Gate, OutputError, Trial
from trt_workbench.core.text import counted, percent_text

_FEWEST_FOR_SPREAD = 3
_ROUNDINGS_APART = 2
"""Two independent roundings are about 1.4 times as far from each other as from no rounding."""


def counted_error(output: OutputError, gate: Gate, repeatable: bool = True) -> float:
    """The number that is held against the gate."""
    if output.new_non_finite or (output.shape_differs and repeatable):
        return math.inf
    if not repeatable or output.largest_difference <= gate.floor:
        return 0
    if output.agreement is not None:
        return 1 - output.agreement
    return (output.relative_l2 or 0) if output.flat_error is None else output.flat_error


def trial_error(trial: Trial, gate: Gate) -> float:
    return (
        math.inf
        if trial.crashed
        else max((counted_error(output, gate, trial.repeatable) for output in trial.outputs), default=0)
    )


def _tells(trial: Trial) -> bool:
    return any(output.flat_error is None for output in trial.outputs)


def likely_error(trials: Sequence[Trial], gate: Gate) -> float:
    """What 19 of 20 further samples would stay under, taking errors as log-normal. 0 if there are too few to tell."""
    errors = [trial_error(trial, gate) for trial in trials if trial.sample and _tells(trial)]
    if len(errors) < _FEWEST_FOR_SPREAD or not max(errors):
        return 0
    logs = [math.log(max(error, max(errors) / 4)) for error in errors]  # How small the small ones are says nothing.
    freedom = len(logs) - 1
    student = 1.645 + 1.524 / freedom + 1.42 / freedom**2  # The 95% quantile of Student's t, by its series.
    return math.exp(statistics.fmean(logs) + student * statistics.stdev(logs) * math.sqrt(1 + 1 / len(logs)))


def output_text(error: OutputError) -> str:
    if error.shape_differs:
        return "another shape"
    if error.agreement is not None:
        return f"{error.agreement:.2%} of its values in agreement"
    if error.new_non_finite:
        return counted(error.new_non_finite, "new NaN or Inf value")
    flat = ", of a nearly constant reference" if error.flat_error is not None else ""
    return f"{percent_text(error.relative_l2 or 0)} relative L2 error{flat}"


def not_checked(reason: str) -> Accuracy:
    return Accuracy(verdict="not checked", reason=reason)


def _over_the_limit(trials: Sequence[Trial], gate: Gate) -> dict[str, str]:
    """The verdict and its reason. The least difference tips a rounding the other way, and that tips more in each later
    layer, so two correct runtimes can be as far apart as a quantized model is from its unrounded twin."""
    over = [
        (error, trial.label, output, max(each.rounding.get(output.name, 0) for each in trials))
        for trial in trials
        for output in trial.outputs
        if (error := counted_error(output, gate, trial.repeatable)) > gate.relative_l2
    ]
    faults = [entry for entry in over if entry[0] > _ROUNDINGS_APART * entry[3]]
    _, label, output, rounding = max(faults or over, key=lambda entry: entry[0])
    found = f"At {label}, {output.name} has {output_text(output)}"
    if faults:
        return {"verdict": "failed", "reason": f"{found}; the limit is {percent_text(gate.relative_l2)}."}
    return {
        "reason": f"{found}, but the model's own rounding moves that output by {percent_text(rounding)}, so correct "
        "runtimes differ that much. Judge this engine by its score on your task."
    }


def judge(trials: Sequence[Trial], gate: Gate, reduced: bool) -> Accuracy:
    """`reduced` is for an engine in less than FP32, which generated inputs can fail but cannot pass."""
    ran = [trial for trial in trials if not trial.skipped]
    if not ran:
        return not_checked(trials[0].skipped).but(trials=tuple(trials))
    worst = max(ran, key=lambda trial: trial_error(trial, gate))
    error, limit = trial_error(worst, gate), percent_text(gate.relative_l2)
    result = Accuracy(verdict="inconclusive", reason="", gate=gate, error=error, trials=tuple(trials))
    if worst.crashed:
        return result.but(verdict="failed", reason=f"The engine cannot run at {worst.label}. {worst.crashed}")
    if error > gate.relative_l2:
        return result.but(**_over_the_limit(ran, gate))
    if not all(trial.repeatable for trial in ran):
        return result.but(
            error=None,
            reason=(
                "Two runs of the model itself differ, so there is nothing to match. The engine gave no new NaN or Inf."
            ),
        )
    telling = list(filter(_tells, ran))
    if not telling:
        return result.but(
            error=None,
            wants_samples=True,
            reason=(
                "The model's output is nearly constant on these inputs, so a match proves nothing. "
                "Check it on real samples."
            ),
        )
    within = f"The worst error is {percent_text(error)}, within the limit of {limit}"
    if reduced and not any(trial.real for trial in telling):
        return result.but(
            wants_samples=True,
            reason=(
                f"{within}, but only on generated inputs, which cannot clear a reduced precision. "
                "Check it on real samples."
            ),
        )
    if (likely := likely_error(ran, gate)) > gate.relative_l2:
        return result.but(
            reason=(
                f"{within}, but the errors of your samples scatter so that one other input in twenty may reach "
                f"{percent_text(likely)}. Check it on more samples, or use a wider precision or limit."
            ),
        )
    inputs = "your samples" if any(trial.real for trial in telling) else "generated inputs"
    skipped = f" Not checked at {', '.join(t.label for t in trials if t.skipped)}." if len(ran) < len(trials) else ""
    return result.but(
        verdict="passed", reason=f"{within}, over {counted(len(telling), 'comparison')} on {inputs}.{skipped}"
    )
