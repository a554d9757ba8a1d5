"""What to call the precision of an engine."""

from trt_workbench.core.jobs.records import BuildSettings
from trt_workbench.core.model.records import Facts
from trt_workbench.core.precision.records import Conversion, ConversionReport
from trt_workbench.core.text import counted

_SHORT = {"float64": "FP32", "float32": "FP32", "float16": "FP16", "bfloat16": "BF16"}


def own_precision(facts: Facts) -> str:
    return _SHORT.get(facts.float_type, facts.float_type)


def is_reduced(facts: Facts, how: Conversion) -> bool:
    return facts.quantized or how.reduced or (how.precision == "own" and facts.narrow_types)


def precision_label(facts: Facts, settings: BuildSettings, report: ConversionReport | None = None) -> str:
    """Without a report, the precision that is asked for."""
    asked, kept = settings.conversion.precision, len(report.kept) if report else 0
    if report and settings.conversion.reduced and not report.converted:
        asked = "fp32"
    name = own_precision(facts) if asked == "own" or facts.quantized else asked.upper()
    label = f"Quantized (Q/DQ) with {name}" if facts.quantized else name
    if name != "FP32" and kept:
        label += f", with {counted(kept, 'node')} in FP32"
    if settings.tf32:
        return f"{label}, TF32 allowed" if name == "FP32" else label
    return f"{label}, where NVIDIA_TF32_OVERRIDE=0 is set" if settings.runtime == "tensorrt-rtx" else label
