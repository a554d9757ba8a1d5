"""Take convolutions out of Ifs: compute both branches, and choose between their results."""

import onnx_ir as ir

from trt_workbench.core.diagnose.graph import branch_convolution
from trt_workbench.core.errors import WorkbenchError
from trt_workbench.core.model.describe import trace_model
from trt_workbench.core.model.edit import Editor, ints, sweep
from trt_workbench.core.shapes.trace import Trace


def _hoist(branch: ir.Graph, before: ir.Node) -> list[ir.Value]:
    """Move a branch's nodes and weights in front of its If, and return its results."""
    results, nodes, graph = list(branch.outputs), list(branch), before.graph
    assert graph is not None
    branch.outputs.clear()
    for name in list(branch.initializers):
        value = branch.initializers.pop(name)
        value.name = f"{before.name}/{branch.name}/{len(graph.initializers)}/{name}"
        graph.register_initializer(value)
    branch.remove(nodes)
    before.prepend(nodes)
    return results


def _replace(node: ir.Node, trace: Trace) -> None:
    then, otherwise = (node.attributes[name].as_graph() for name in ("then_branch", "else_branch"))
    for first, second in zip(then.outputs, otherwise.outputs, strict=True):
        if not trace[first].resolved or trace[first].shape != trace[second].shape:
            raise WorkbenchError(
                f"The branches of {node.name} give {first.name} different shapes, so one result cannot stand for the "
                "other. Export each branch as its own model, or build with standard TensorRT."
            )
    editor = Editor(trace, node)
    pairs = zip(_hoist(then, node), _hoist(otherwise, node), strict=True)
    test = editor.op("Reshape", node.inputs[0], ints())
    editor.replace(*(editor.op("Where", test, *pair) for pair in pairs))


def run_both_branches(model: ir.Model) -> list[str]:
    """From the outside in, as an If may hold others."""
    changes: list[str] = []
    while True:
        trace = trace_model(model)
        node = next((node for node in model.graph if branch_convolution(node, trace)), None)
        if node is None:
            return changes
        _replace(node, trace)
        sweep(model)
        changes.append(f"{node.name} now computes both branches, and takes the results of the one that it chooses.")
