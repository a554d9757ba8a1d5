"""The job that repairs a model. The new version enters the workspace only once its proof has passed."""

from collections.abc import Sequence

import onnx_ir as ir

from trt_workbench.core.diagnose.check import profile_findings
from trt_workbench.core.diagnose.finding import REPAIR_TITLES, Repair, errors
from trt_workbench.core.errors import WorkbenchError
from trt_workbench.core.jobs.records import Opened, RepairRequest
from trt_workbench.core.jobs.task import Task
from trt_workbench.core.model import ports, store
from trt_workbench.core.model.edit import sweep
from trt_workbench.core.model.records import Facts, Lineage
from trt_workbench.core.model.signature import Point
from trt_workbench.core.repair import simple
from trt_workbench.core.repair.branches import run_both_branches
from trt_workbench.core.repair.free import free_constants
from trt_workbench.core.repair.proof import Proof
from trt_workbench.core.repair.sequences import replace_sequences
from trt_workbench.core.shapes import sizes
from trt_workbench.core.shapes.memory import GIB
from trt_workbench.core.shapes.profiles import CORNERS, Profile, to_corners
from trt_workbench.core.workspace import StoredModel

_PROOF_MEMORY = GIB // 4


def repair(request: RepairRequest, task: Task) -> Opened:
    original, how = task.workspace.model(request.model), request.repair
    task.stage("Changing the graph", 0.4)
    model, point = store.load(original), _proof_point(original.facts, how, request.profiles)
    changes = _change(model, original.facts, how, request.profiles, point)
    if not changes:
        raise WorkbenchError(f"“{REPAIR_TITLES[how.kind]}” finds nothing to change in this model.")
    sweep(model)
    for value in model.graph.outputs if how.sizes or how.kind == "squeeze_axes" else ():
        value.shape = None
    draft = store.draft(task.scratch / "model", model)

    task.stage("Comparing in ONNX Runtime", 1)
    try:
        proof = Proof(original, draft, task.scratch)
        said = [proof.same_results(point), *_prove_new_sizes(proof, draft, how, request.profiles)]
    except WorkbenchError as error:
        advice = " Export the model again with that axis dynamic." if how.kind == "free_axes" else ""
        raise WorkbenchError(f"The repair was refused, and nothing has changed. {error}{advice}") from error
    if how.changes_results:
        said.append("At other sizes the results differ from the original's, by design.")
    lineage = Lineage(
        parent=original.id, changes=tuple(changes), proof=" ".join(said), preserves_results=not how.changes_results
    )
    name = original.record.name.removesuffix(" (repaired)") + " (repaired)"
    return Opened(model=store.keep(task.workspace, draft, name, original.record.origin, lineage=lineage).id)


def _keyed(facts: Facts, how: Repair) -> Point:
    """The repair's sizes, by the keys that their axes have in this model."""
    given = {(name, at): size for name, at, size in how.sizes}
    return {key: given[place] for key, axis in facts.signature.axes.items() for place in axis.places if place in given}


def _proof_point(facts: Facts, how: Repair, profiles: Sequence[Profile]) -> Point:
    """Sizes at which the original works: the profile's opt if it can be, and small enough for a CPU."""
    suggested = sizes.suggested_corners(facts)
    opt = to_corners(facts.signature, profiles[0], suggested)["opt"]
    if how.kind == "fold":  # ONNX Runtime skips the branch that stops TensorRT.
        return opt
    if facts.conditions.failure(opt):
        opt = suggested["opt"]
    point = sizes.fitted(facts, suggested["min"], opt, _PROOF_MEMORY)
    return facts.rules.complete(point | _keyed(facts, how)) if how.kind in ("free_axes", "pin_axes") else point


def _change(model: ir.Model, facts: Facts, how: Repair, profiles: Sequence[Profile], point: Point) -> list[str]:
    ranges = [to_corners(facts.signature, profile, sizes.suggested_corners(facts)) for profile in profiles]
    match how.kind:
        case "free_axes":
            return _free(model, how, profiles[0], point)
        case "rename_axes":
            return simple.rename_axes(model, how.sizes)
        case "pin_axes":
            return simple.pin_axes(model, how.sizes)
        case "unify_types":
            return simple.unify_types(model)
        case "widen":
            return simple.widen(model)
        case "fold":
            return simple.fold(model, ranges)
        case "both_branches":
            return run_both_branches(model)
        case "sequences":
            return replace_sequences(model)
        case "squeeze_axes":
            return simple.squeeze_axes(
                model, {key: max(corners["max"][key] for corners in ranges) for key in facts.signature.axes}
            )


def _free(model: ir.Model, how: Repair, profile: Profile, point: Point) -> list[str]:
    """Static axes with the same role, size and range become one axis."""
    changes, traced = [], dict(point)
    names: dict[object, str] = {}
    inputs = {port.name: list(port.dims or ()) for port in ports.read_inputs(model.graph)[0]}
    freed = set()
    for name, at, size in how.sizes:
        dim = inputs[name][at]
        if isinstance(dim, int):
            word = ports.guess_role("", name, inputs[name], at)[1].replace(" ", "_")
            asked = tuple(profile[name][corner][at] for corner in CORNERS) if name in profile else None
            taken = word in traced or any(other == word for other in inputs[name])
            dim = names.setdefault((word, size, asked), f"{name}_{word}{at}" if taken else word)
            simple.set_axis(model, name, at, dim)
            changes.append(f"Axis {at} of {name} is now the dynamic axis {dim}, not {size}.")
        traced[dim] = size
        freed.add(dim)
    return changes + free_constants(model, traced, frozenset(freed))


def _prove_new_sizes(proof: Proof, draft: StoredModel, how: Repair, profiles: Sequence[Profile]) -> list[str]:
    """A repair that is for more sizes has to deliver them."""
    facts = draft.facts
    if how.kind == "rename_axes" and (left := errors(profile_findings(facts, profiles[0]))) and facts.rules.links:
        raise WorkbenchError(f"The graph itself needs these axes to match. {left[0].message}")
    if how.kind != "free_axes":
        return []
    baked, small = _keyed(facts, how), sizes.suggested_corners(facts)["min"]
    batches = frozenset(key for key in baked if facts.signature.axes[key].role == "batch")
    said = []
    if batches:
        point = facts.rules.complete(small | baked | dict.fromkeys(batches, 4 if 3 in baked.values() else 3))
        _require_runs(facts, point)
        _require_runs(facts, facts.rules.complete(point | dict.fromkeys(batches, 1)))
        said.append(proof.batch_is_its_samples(point, batches))
    if others := {key: size * 2 for key, size in baked.items() if key not in batches}:
        point = facts.rules.complete(small | others)
        _require_runs(facts, point)
        said.append(proof.runs(point))
    return said


def _require_runs(facts: Facts, point: Point) -> None:
    if failure := facts.conditions.failure(point):
        raise WorkbenchError(
            f"{failure.node} would still stop with {facts.signature.point_text(point)}: {failure.reason}."
        )
