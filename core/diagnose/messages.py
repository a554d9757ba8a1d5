"""TensorRT's messages from version 7 on, and what each means. The first pattern that matches a line explains it."""

from collections.abc import Mapping
from typing import NamedTuple

from trt_workbench.core.diagnose.finding import Finding, Repair, RepairKind, Severity


class Message(NamedTuple):
    pattern: str
    cause: str
    """A template of the pattern's named groups, and of {at}, which is the node or "a node"."""
    advice: str
    repair: RepairKind | None = None
    severity: Severity = "error"
    runtime_limit: bool = False
    operator: str = ""
    """What to blame where the message names no node."""

    def finding(self, node: str, words: Mapping[str, str]) -> Finding:
        cause = self.cause.format(at=node or ("A node" if self.cause.startswith("{at}") else "a node"), **words)
        return Finding(
            severity=self.severity,
            node=node or None,
            message=f"{cause}.",
            advice=self.advice,
            repair=self.repair and Repair(kind=self.repair),
            runtime_limit=self.runtime_limit,
        )


_DRIVER = "Run `trt-workbench doctor`, then update the driver or install the TensorRT build for its CUDA version."
_SIZES = "Choose sizes that the model can take; the Profile page shows them."
_MEMORY = "Lower the profile's max, or free memory."
_REBUILD = "Build the engine again with the runtime, version and GPU that will run it."

DRIVER_MISMATCH = Message(
    r"factory function returned nullptr|CUDA initialization failure|driver version is insufficient|cudaError 35\b"
    r"|no CUDA-capable device|forward compatibility was attempted",
    "TensorRT could not start CUDA: the driver is missing or does not match its CUDA version. "
    "The model is not at fault",
    _DRIVER,
)
CONVOLUTION_IN_A_BRANCH = Message(
    r"IfCondit[^`]*\^(?P<node>[^`^]+)`.*is_nhwc_format",
    "{at} is a convolution inside an If. TensorRT-RTX builds that for a range of shapes, and then cannot run it",
    "Run both branches, make min, opt and max equal, or build with standard TensorRT.",
    repair="both_branches",
    runtime_limit=True,
)
UNSUPPORTED_OPERATOR = (
    r"No importer registered for op: (?P<op>\w+)|Op type (?P<op2>\w+) is not supported|could not find "
    r"plugin:? (?P<op3>\w+)"
    r"|(?P<op4>\w+) plugin (?:creator|was not found)|Plugin not found|has no runners that implement|"
    r"(?:UNSUPPORTED_NODE:|: \[8\]) false"
    r"|Cannot find plugin: (?P<op5>\w+)"
)
MESSAGES = (
    Message(
        r"(?:[Uu]nsupported|not support\w*).{0,40}(?:compute capability|\bSM)|(?:compute capability|\bSM) "
        r"?[\d.]+.{0,40}not support|no kernel image",
        "This release of the runtime does not support this GPU. The model is not at fault",
        "Use a runtime that does: standard TensorRT for data-centre cards and Jetson, or TensorRT-RTX 1.6.1.",
        runtime_limit=True,
    ),
    Message(
        r"(?P<lib>lib(?:nvinfer|cudnn|cublas|cudart|nvonnx)[\w.]*): cannot open shared object",
        "The library {lib} is not installed or not on the library path",
        _DRIVER,
    ),
    Message(
        r"magicTag|[Vv]ersion tag does not match|not compatible with this version|generated on an incompatible "
        r"device|stdVersionRead",
        "The engine was built by another runtime, version or GPU, or the file is not a bare engine",
        _REBUILD,
    ),
    Message(
        r"bad_alloc", "The host ran out of memory, most often because the profile's max makes a huge tensor", _MEMORY
    ),
    Message(r"out of memory|OutOfMemory|could not be allocated", "The GPU ran out of memory", _MEMORY),
    Message(
        r"insufficient workspace|Try increasing the workspace|[Ii]ncreasing workspace size may",
        "No kernel for {at} fits in the workspace",
        "Raise the workspace limit, or lower the profile's max.",
    ),
    Message(
        r"MODEL_DESERIALIZE_FAILED|Failed to parse (?:the )?ONNX model|ParseFromCodedStream|Error parsing "
        r"(?:message|text-format)",
        "The file is not a readable ONNX model: it may be truncated, or a Git LFS pointer",
        "Open the file on the Model page, which says which.",
    ),
    Message(
        r"Failed to open file: (?P<file>\S+)",
        "The model's external data file {file} is missing",
        "Put it beside the .onnx file.",
    ),
    Message(
        r"no optimization profile has been defined",
        "The model has dynamic inputs, and the build had no optimization profile",
        "Give a min, an opt and a max for each dynamic input.",
    ),
    Message(
        r"(?:[Ii]nput tensor )?(?P<node>\S+?):? (?:dynamic input )?is missing (?:dimensions|values|min|shape)|Cannot "
        r"find input tensor with name \"(?P<node2>[^\"]+)",
        "The profile and the model disagree about the input {at}: it has no range, or goes by another name",
        "Use the exact input names, with any :0 at their end.",
    ),
    Message(
        r"Input tensor (?P<node>\S+) has static dimensions|Static model does not take explicit shapes|"
        r"(?P<node2>\S+): for dimension number \d+ in profile \d+ does not match"
        r"|(?P<node3>\S+): k(?:MIN|OPT|MAX) dimensions in profile \d+ are .* but input has static dimensions",
        "The profile gives a range to an axis that is fixed in {at}",
        "Make that axis dynamic, or keep the profile at its fixed size.",
    ),
    Message(
        r"[Dd]imensions with name (?P<name>\S+) must be equal",
        "Axes named {name} are one axis to TensorRT, and the profile gives them different sizes",
        "Give them the same range, or different names.",
    ),
    Message(
        r"[Mm]in.{0,30}<=.{0,30}[Oo]pt|MIN <= OPT <= MAX|[Oo]pt.{0,30}<=.{0,30}[Mm]ax",
        "The profile does not keep min ≤ opt ≤ max",
        "Put every axis's sizes in order.",
    ),
    Message(
        r"does not satisfy any optimization profiles|profileM(?:in|ax)Dims|Supplied binding dimension|[Ss]tatic "
        r"dimension mismatch",
        "An input's shape lies outside the engine's profile",
        "Use a shape inside the profile, or build with a wider one.",
    ),
    Message(
        r"reshape (?:would change volume|changes volume|wildcard|dimension)|reshaping failed|volume mismatch|Reshape "
        r"would change volume",
        "The Reshape at {at} does not fit its input, most often because the traced batch or size is baked into it",
        "Use the size that the model was exported with, or make that axis dynamic.",
    ),
    Message(
        r"must be equal for concatenation|concat input tensors must have the same dimensions|"
        r"IConcatenationLayer.*(?:violated|dimensions)",
        "The tensors joined at {at} differ in size, as in a U-Net whose input is not a multiple of its total stride",
        _SIZES,
    ),
    Message(
        r"not compatible for elementwise|must be conformable|elementwise inputs must have same dimensions|broadcast "
        r"has incompatible",
        "The operands of {at} do not broadcast at these sizes",
        _SIZES,
    ),
    Message(
        r"must have same input types|incompatible types|must (?:be of|have) (?:the )?same (?:data )?type",
        "The operands of {at} have different types",
        "Cast them to one type.",
        "unify_types",
    ),
    Message(
        r"Cannot infer squeeze dimensions",
        "{at} squeezes a dynamic shape without naming its axes",
        "Name the axes: write squeeze(dim) in place of squeeze().",
        "squeeze_axes",
    ),
    Message(
        r"I?(?:If)?ConditionalOutputLayer.*(?:same shape|equal ranks)|then-branch and else-branch",
        "The branches of {at} give tensors of different shapes",
        "Fold the If, or fix the axis that it tests. squeeze(dim) on a dynamic axis is exported this way.",
        "fold",
    ),
    Message(
        r"K exceeds the maximum|k > 0 && k <= (?:kMAX_TOPK_K|MAX_TOPK_K)|ITopKLayer.*3840",
        "The K of {at} is above 3840, the most that TensorRT's TopK takes",
        "Keep at most 3840, or do that step outside the engine.",
        runtime_limit=True,
    ),
    Message(
        r"[Aa]ntialias",
        "{at} resizes with antialiasing, which TensorRT does not implement",
        "Export with antialias=False, which changes the result, or resize before the engine.",
        runtime_limit=True,
    ),
    Message(
        r"must be an? (?:initializer|constant)|is_weights\(\)|must be (?:a )?build.time constant|requires? .{0,40}to "
        r"be (?:an? )?(?:initializer|constant)",
        "{at} needs a constant where the graph computes a value",
        "Fold constants.",
        "fold",
    ),
    Message(
        r"channel dimension.{0,30}(?:dynamic|build.time)|number of channels.{0,40}(?:dynamic|constant|match)|"
        r"channel.{0,60}must be static",
        "The channel count of {at} is dynamic, or does not match its weights",
        "Pin the channel axis to the count that the weights take.",
    ),
    Message(
        r"volume exceeds|exceeds.{0,30}2\^31|[Tt]ensor.{0,60}too large",
        "A tensor at {at} has more than 2³¹ elements",
        "Lower the profile's max.",
    ),
    Message(
        r"only supports symmetric|[Nn]on-zero zero point|shiftIsAllZeros|operator: (?:Deq|Q)uantizeLinear.*UINT8",
        "{at} quantizes to uint8 or with a zero point, and TensorRT needs symmetric quantization",
        "Quantize again to symmetric int8. In ONNX Runtime's quantize_static, that is QInt8 for both types, with the "
        "extra options ActivationSymmetric=True and QuantizeBias=False.",
        runtime_limit=True,
    ),
    Message(
        r"[Uu]nsupported ONNX data type:? (?P<dtype>\w+)|Found unsupported input type of (?P<dtype2>\w+)|"
        r"(?P<dtype3>U[Ii][Nn][Tt]8).{0,60}(?:only|not)",
        "TensorRT cannot compute in {dtype} at {at}",
        "Cast to a float or to int32 at the model's input.",
        runtime_limit=True,
    ),
    CONVOLUTION_IN_A_BRANCH,
    Message(
        r"cudnn_impl.*dtype == myelinTypeFloat",
        "{at} (Conv) is quantized to INT8, and TensorRT-RTX has no INT8 convolution",
        "Build with standard TensorRT, or use the unquantized model in FP16.",
        runtime_limit=True,
        operator="Conv",
    ),
    Message(
        r"input has type Int32 but must have type FP8",
        "{at} dequantizes a bias that is stored as int32, and TensorRT needs it as a float",
        "Fold constants, which gives the same values.",
        "fold",
    ),
    Message(
        r"Network input (?P<node>\S+) is a shape tensor and must have type",
        "The input {at} decides a shape, so TensorRT needs it as an integer",
        "Export it as int64.",
    ),
    Message(
        r"EXPLICIT_BATCH|hasImplicitBatchDimension",
        "The network was created with an implicit batch, which the ONNX parser refuses",
        "Create it with the EXPLICIT_BATCH flag.",
    ),
    Message(
        r"must have at least one output",
        "The network is empty, because parsing failed and the script built it anyway",
        "Check the result of parser.parse(), and print parser.get_error(i).",
    ),
    Message(
        r"has no attribute '(?P<name>max_workspace_size|build_cuda_engine|build_engine|num_bindings|get_binding_\w+|"
        r"FP16|INT8|max_batch_size)'",
        "The script uses {name}, which this version of TensorRT has removed",
        "Build here instead, or port the script to the current API.",
    ),
    Message(
        r"Could not find any implementation for node (?P<node>\{.*?\}|\S+?)\.?(?:\)|$| )",
        "TensorRT has no kernel for {at} with these types, sizes and this workspace",
        "Raise the workspace limit, lower the profile's max, or try a newer runtime.",
    ),
    Message(
        r"illegal memory access",
        "A kernel read or wrote outside its buffer, often because an index or a buffer's size is wrong",
        "Check the inputs' values, and each buffer's size and type.",
    ),
    Message(
        r"violate shape constraints|not self-consistent|Shape Error", "{at} cannot run at the profile's sizes", _SIZES
    ),
    Message(
        r"layernorm.{0,60}FP16.{0,40}overflow",
        "A hand-written layer norm runs in FP16, where its squares can overflow",
        "Compute it in FP32.",
        "widen",
        "warning",
    ),
    Message(
        r"FP32 infinity|larger than largest finite FP16",
        "Some weights are too large for FP16 and were clamped, which can ruin the results",
        "Convert the precision here, which keeps such nodes in FP32.",
        severity="warning",
    ),
)
FOLLOW_ON = (
    r"engine != nullptr|Engine (?:could not be created|creation failed|set up failed)|[Nn]etwork validation failed|"
    r"Building engine failed"
    r"|Failed to (?:create engine|parse onnx file)|Parsing model failed|&&&& FAILED|--- (?:Begin|End) node|"
    r"While parsing node"
    r"|ModelImporter\.cpp:\d+: (?:input|output|name|op_type)|'NoneType' object|^\W*(?:ERROR|\[E\]|\[TRT\]|\W)*$"
)
"""Lines that only say that something else went wrong."""
