"""A measurement in words."""

from trt_workbench.core.analysis.records import Measurement, Sweep
from trt_workbench.core.text import count_text, counted, listed, ms_text


def shapes_text(result: Measurement) -> str:
    return listed((f"{name} {'×'.join(map(str, shape)) or 'scalar'}" for name, shape in result.shapes.items()), most=3)


def conditions_text(result: Measurement) -> str:
    if result.imported:
        return " · ".join(filter(None, ["Imported from trtexec's files", result.precision, shapes_text(result)]))
    graph = "CUDA graph" if result.cuda_graph else "no CUDA graph"
    inputs = "your inputs" if result.given_inputs else "generated inputs"
    return " · ".join([result.gpu, result.runtime, result.precision, shapes_text(result), graph, inputs])


def latency_text(result: Measurement) -> str:
    return f"{ms_text(result.gpu_ms.median)} on the GPU, with {shapes_text(result)}" if result.gpu_ms else "Not timed"


def headlines(result: Measurement) -> list[tuple[str, str, str]]:
    """A label, a value and a remark for each main figure that the run has."""
    gpu, rate, timed = result.gpu_ms, result.runs_per_second, sum(layer.ms is not None for layer in result.layers)
    if gpu is None or rate is None:
        total = [("Sum of layers", ms_text(result.layers_ms), f"mean of {counted(result.layer_runs, 'run')}")]
        return [*(total if timed else ()), ("Layers", f"{len(result.layers):,}", f"{timed:,} with a time")]
    samples = f"{count_text(rate * result.batch)} samples/s" if result.batch and result.batch > 1 else ""
    return [
        ("Median GPU time", ms_text(gpu.median), f"over {counted(gpu.runs, 'run')}"),
        ("p90", ms_text(gpu.p90), f"p99 {ms_text(gpu.p99)}"),
        ("Throughput", f"{rate:,.0f} runs/s" if rate < 10_000 else f"{count_text(rate)} runs/s", samples),
        (
            "Transfers",
            ms_text(result.upload_ms + result.download_ms),
            f"{result.upload_ms:.3f} in, {result.download_ms:.3f} out",
        ),
        ("With transfers", ms_text((result.total_ms or gpu).median), "median"),
    ]


def layers_text(result: Measurement) -> str:
    whole = f", against {ms_text(result.gpu_ms.median)} for a whole run" if result.gpu_ms else ""
    return f"{counted(len(result.layers), 'layer')} add up to {ms_text(result.layers_ms)} when timed one by one{whole}"


def attribution_text(result: Measurement) -> str:
    total = result.layers_ms or 1
    named = sum(layer.ms or 0 for layer in result.layers if layer.shares and layer.onnx_nodes) / total
    placed = sum(layer.ms or 0 for layer in result.layers if layer.shares) / total
    return (
        f"{placed:.1%} of layer time is attributed: {named:.1%} as TensorRT names it, "
        "and the rest by neighbouring layers"
    )


def answers(sweep: Sweep, limit: float) -> list[str]:
    """The largest size within a time, in words."""
    exact = limit == sweep.limit_ms and len(sweep.axes) == 1
    lines = [
        f"{f'With {sweep.axes[1]} {rest[0]}, the' if rest else 'The'} largest "
        f"{'' if exact else 'measured '}{sweep.axes[0]} "
        f"under {limit:g} ms is {point.sizes[0]}, at {ms_text(point.gpu_ms.median)}."
        for rest, point in sorted(sweep.largest_under(limit).items())
    ]
    return lines or [f"No {sweep.axes[0]} runs in under {limit:g} ms."]


def sweep_table(sweep: Sweep) -> tuple[list[tuple[object, ...]], tuple[str, ...]]:
    """The rows and their headings."""
    rows: list[tuple[object, ...]] = [
        (*point.sizes, ms_text(point.gpu_ms.median), ms_text(point.gpu_ms.p99), f"{point.per_second:,.0f}")
        for point in sweep.points
    ]
    return rows, (*sweep.axes, "Median", "p99", sweep.rate_unit)
