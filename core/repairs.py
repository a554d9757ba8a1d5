"""Start repairs. The pages and the command line both come through here."""

from collections.abc import Sequence

from trt_workbench.core.diagnose.finding import REPAIR_TITLES, Finding, Repair
from trt_workbench.core.jobs import runner
from trt_workbench.core.jobs.job import Job
from trt_workbench.core.jobs.records import RepairRequest
from trt_workbench.core.shapes.profiles import Profile
from trt_workbench.core.workspace import StoredModel, Workspace


def start_repair(workspace: Workspace, model: StoredModel, profiles: Sequence[Profile], repair: Repair) -> Job:
    return runner.start(workspace, RepairRequest(model=model.id, profiles=tuple(profiles), repair=repair))


def needed_repairs(findings: Sequence[Finding], change_results: bool = False) -> list[Repair]:
    """The repairs for errors and warnings, in the order to apply them."""
    repairs = {
        f.repair
        for f in findings
        if f.repair and f.severity != "info" and (change_results or not f.repair.changes_results)
    }
    order = list(REPAIR_TITLES)
    return sorted(repairs, key=lambda repair: (order.index(repair.kind), repair.sizes))
