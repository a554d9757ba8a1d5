"""All that can be said about a model and its profiles without a runtime, and the nearest profile that works."""

from collections.abc import Sequence

from trt_workbench.core.diagnose.entries import entry_findings, meant_inputs
from trt_workbench.core.diagnose.finding import Finding, Repair, errors, ranked
from trt_workbench.core.diagnose.ranges import range_findings
from trt_workbench.core.model.records import Facts
from trt_workbench.core.shapes import sizes
from trt_workbench.core.shapes.memory import GIB, LARGEST_GPU
from trt_workbench.core.shapes.profiles import CORNERS, Corners, Profile, from_corners, moved, ordered, to_corners

_UNKNOWN_GPU = 8 * GIB
_HEADROOM = 0.5
"""The share of a GPU that a mended profile's activations may take. Weights and workspace need the rest."""


def profile_findings(facts: Facts, profile: Profile, memory: int | None = None) -> list[Finding]:
    found = list(entry_findings(facts.signature, profile))
    return found or list(range_findings(facts, to_corners(facts.signature, profile), memory))


def check(
    facts: Facts,
    profiles: Sequence[Profile],
    memory: int | None = None,
    probed: Sequence[Finding] = (),
    runtime: str = "",
) -> list[Finding]:
    """`memory` is the target GPU's. `probed` is what a runtime said, which counts where it adds a culprit."""
    found = list(facts.findings)
    if runtime == "tensorrt-rtx" and any(entry.min != entry.max for each in profiles for entry in each.values()):
        found += facts.rtx_range_findings
    for number, profile in enumerate(profiles, 1):
        prefix = f"Profile {number}: " if len(profiles) > 1 else ""
        found += [finding.but(message=prefix + finding.message) for finding in profile_findings(facts, profile, memory)]
    if len(profiles) > 1 and not any(port.dynamic for port in facts.signature.inputs):
        found.append(
            Finding(
                severity="error",
                node=None,
                message="The model has no dynamic input, so it takes only one profile.",
                advice="Remove the others.",
            )
        )
    judged = {node for finding in errors(found) for node in (finding.node, *finding.also)}
    found += [finding for finding in errors(probed) if not {finding.node, *finding.also} <= judged]
    if node := facts.conditions.unchecked_from:
        counts = f"{facts.conditions.resolved_count:,} of {facts.conditions.node_count:,} nodes are resolved"
        advice = (
            "Sizes beyond it depend on the data or on an operator with no shape rule, "
            "so measure the engine at min and max."
        )
        found.append(
            Finding(
                severity="info", node=node, message=f"Shapes are not checked past node {node}; {counts}.", advice=advice
            )
        )
    return ranked(found)


def carried_over(facts: Facts, profile: Profile, repair: Repair) -> Profile:
    """A profile for the repaired model. It stays as it was, unless the repair was not made to serve it."""
    signature = facts.signature
    newly_dynamic = repair.kind == "free_axes" and any(name not in profile for name, _, _ in repair.sizes)
    if repair.kind != "pin_axes" and not newly_dynamic:
        return profile
    corners = to_corners(signature, profile, sizes.suggested_corners(facts))
    traced = {(name, at): size for name, at, size in repair.sizes if name not in profile}
    for key, axis in signature.axes.items():
        if axis.places[0] in traced:
            corners = moved(corners, key, "opt", traced[axis.places[0]])
    return from_corners(signature, corners)


def mended(facts: Facts, profile: Profile, memory: int | None = None) -> Profile:
    """The nearest profile that has no errors, where the model has one."""
    signature, meant = facts.signature, meant_inputs(facts.signature, profile)
    suggested = sizes.suggested_corners(facts)
    asked = to_corners(signature, {meant.get(name, name): entry for name, entry in profile.items()}, suggested)
    asked = {c: {key: size if size >= 0 else suggested[c][key] for key, size in asked[c].items()} for c in CORNERS}
    return from_corners(signature, sizes.steadied(facts, _runnable(facts, ordered(asked), memory)))


def _runnable(facts: Facts, asked: Corners, memory: int | None) -> Corners:
    if facts.rules.base is None:
        return asked

    def near(start: dict[str, int], goal: dict[str, int]) -> dict[str, int]:
        return sizes.toward(facts, start, goal) if facts.conditions.failure(goal) else goal

    opt = near(facts.rules.base, asked["opt"])
    low = near(opt, {key: min(size, opt[key]) for key, size in asked["min"].items()})
    high = near(opt, {key: max(size, opt[key]) for key, size in asked["max"].items()})
    if facts.memory.peak(high) > min(memory or LARGEST_GPU, LARGEST_GPU):
        room = (memory or _UNKNOWN_GPU) * _HEADROOM
        opt = sizes.fitted(facts, low, opt, room)
        high = sizes.fitted(facts, opt, high, room)
    return {"min": low, "opt": opt, "max": high}
