"""A finding, and the remedies that one can offer."""

from collections.abc import Iterable
from typing import Literal, TypeAlias

from trt_workbench.core.records import Record

Severity: TypeAlias = Literal["error", "warning", "info"]
RepairKind: TypeAlias = Literal[
    "free_axes", "rename_axes", "pin_axes", "unify_types", "squeeze_axes", "fold", "sequences", "widen", "both_branches"
]
REPAIR_TITLES: dict[RepairKind, str] = {
    "unify_types": "Unify the types",
    "sequences": "Replace the sequence operators",
    "squeeze_axes": "Add Squeeze's axes",
    "rename_axes": "Give the axes their own names",
    "fold": "Fold constants and Ifs",
    "free_axes": "Make it dynamic",
    "pin_axes": "Pin the axis",
    "widen": "Compute it in FP32",
    "both_branches": "Run both branches",
}
"""In the order that they are applied: those that let the model load and trace come first."""


class Repair(Record):
    """A change to the model."""

    kind: RepairKind
    sizes: tuple[tuple[str, int, int], ...] = ()
    """The axes that it is about: an input, a position, and the size that is baked in or is to be pinned."""
    changes_results: bool = False


class Finding(Record):
    severity: Severity
    node: str | None
    """The node, input or initializer at fault."""
    message: str
    advice: str = ""
    also: tuple[str, ...] = ()
    """Further nodes with the same fault."""
    runtime_limit: bool = False
    """The model is sound, and this runtime cannot take it."""
    repair: Repair | None = None
    mends_profile: bool = False
    """A nearby profile avoids it."""


def errors(findings: Iterable[Finding]) -> list[Finding]:
    return [finding for finding in findings if finding.severity == "error"]


def ranked(findings: Iterable[Finding]) -> list[Finding]:
    """Errors first, and each message once."""
    unique = {finding.message: finding for finding in findings}
    return sorted(unique.values(), key=lambda finding: ("error", "warning", "info").index(finding.severity))


def grouped(findings: Iterable[Finding]) -> list[Finding]:
    """One finding for all the nodes that have the same advice, and so the same kind of fault."""
    groups: dict[tuple[str, str], Finding] = {}
    for finding in findings:
        first = groups.setdefault(key := (finding.severity, finding.advice or finding.message), finding)
        others = [node for node in (finding.node, *finding.also) if node and node != first.node]
        groups[key] = first.but(also=tuple(dict.fromkeys((*first.also, *others))))
    return list(groups.values())
