"""Explain a TensorRT log: our own build's, a script's or trtexec's."""

import re
from collections.abc import Mapping

from trt_workbench.core.diagnose.finding import Finding, grouped, ranked
from trt_workbench.core.diagnose.messages import DRIVER_MISMATCH, FOLLOW_ON, MESSAGES, UNSUPPORTED_OPERATOR, Message
from trt_workbench.core.diagnose.operators import unsupported
from trt_workbench.core.text import shortened

_LONGEST_LINE = 2000
_IS_ERROR = re.compile(r"\[E\]|\bERROR\b|Error Code|\w+Error\b|^In node|Assertion failed")
_MAY_MATTER = re.compile(r"\w \w|bad_alloc")
_IS_CHATTER = re.compile(r"\[[IV]\]|\b(?:INFO|VERBOSE):")
_PARSING = re.compile(
    r'While parsing node number \d+ \[(?P<op>\w+)(?: -> "(?P<node>[^"]*)")?\]|\bname: "(?P<name>[^"]+)"|^Node name: '
    r"(?P<name2>.+)"
)
_IN_NODE = re.compile(r"In node -?\d+ with name: (?P<node>.*?) and operator: (?P<op>\w*)")
_LAYER = re.compile(
    r"I\w+Layer (?P<a>[^\s:]+):"
    r"|(?:constraints:|consistent\.|Error \(|Invalid Node -|ERROR:|Error Code \d+:|\[(?:E|TRT)\]) ?"
    r"(?P<b>[^\s:()\[]*[/_@\d][^\s:()]*)(?<!\.cpp)(?<!\.h)(?::|$)"
    r"|failed\. (?P<c>\S+?)(?:_\d+)? has no runners"
)
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_TRAILING_CUDA_ERROR = re.compile(r"(?<=\)) \[checkMacros\.cpp::catchCudaError.*")
"""Without a GPU, TensorRT-RTX's parser adds this to the text of the real fault."""
_DECORATION = re.compile(
    r"^(?:\[[^\]]*\]:? ?|ERROR: ?)+|\w+::\w+: |Error Code \d+: |\S+\.(?:cpp|h):\d+:? ?| In [\w()]+ at [^\s)]+|In "
    r"node .*?\(\w+\): |[A-Z_]{8,}: |In function \w+: \[\d+\] "
)


def _group(match: re.Match[str], name: str) -> str:
    """Alternatives of a pattern number their groups: node, node2…"""
    return next((text for key, text in match.groupdict().items() if text and key.rstrip("0123456789") == name), "")


def _culprit(line: str, operators: Mapping[str, str]) -> tuple[str, str]:
    """The node that a line is about, and its operator, as far as they can be told."""
    if match := _IN_NODE.search(line):
        return match["node"].strip(), operators.get(match["node"], match["op"])
    words = [word.rstrip(".:,") for word in re.findall(r"[^\s()\[\]{}]+", line.replace("...", " "))]
    for word in words:  # A layer is named after its node, perhaps with a suffix.
        for name in (word, *(word.rsplit("_", cut)[0] for cut in (1, 2))):
            if name in operators and not name.isalpha():
                return name, operators[name]
    match = _LAYER.search(line)
    return (next(filter(None, match.groups())) if match else ""), ""


def _finding(message: Message, match: re.Match[str], node: str) -> Finding:
    node = _group(match, "node") or node
    words = {key.rstrip("0123456789"): _group(match, key.rstrip("0123456789")) for key in match.groupdict()}
    return message.finding(node, words)


def _explain(line: str, node: str, op: str, rtx: bool, operators: Mapping[str, str]) -> Finding | None:
    if match := re.search(UNSUPPORTED_OPERATOR, line):
        domain, _, name = (
            op or _group(match, "op") or ("NonMaxSuppression" if "NMS" in line else "an operator")
        ).rpartition(".")
        return unsupported(node, name, domain, rtx)
    for message in MESSAGES:
        if match := re.search(message.pattern, line):
            blamed = (name for name, kind in operators.items() if kind == message.operator)
            return _finding(message, match, node or next(blamed, ""))
    return None


def explain_log(log: str, operators: Mapping[str, str] | None = None, rtx: bool | None = None) -> list[Finding]:
    """`operators` maps the model's node names to their operators, where the model is at hand."""
    rtx = bool(re.search("TensorRT.RTX", log, re.IGNORECASE)) if rtx is None else rtx
    known: list[Finding] = []
    unknown: list[Finding] = []
    parsing = ("", "")
    joined = re.sub(r"(In function \w+:)\s*\n", r"\1 ", _TRAILING_CUDA_ERROR.sub("", _COLOUR.sub("", log)))
    for line in (" ".join(line[:_LONGEST_LINE].split()) for line in joined.splitlines()):
        if match := _PARSING.search(line):  # Up to version 10, the node comes on lines before its error.
            parsing = _group(match, "name") or match["node"] or "", match["op"] or parsing[1]
        if _IS_CHATTER.search(line) or not _MAY_MATTER.search(line):
            continue
        node, op = _culprit(line, operators or {})
        node, op = node or parsing[0], op or parsing[1]
        if finding := _explain(line, node, op, rtx, operators or {}):
            known.append(finding)
        elif _IS_ERROR.search(line) and not re.search(f"{FOLLOW_ON}|{DRIVER_MISMATCH.pattern}|catchCudaError", line):
            said = shortened(_DECORATION.sub("", line).strip(), 400)
            unknown.append(
                Finding(severity="error", node=node or None, message=f"TensorRT refused {node or 'the model'}: {said}")
            )
    named = {finding.node for finding in known}
    if any(finding.severity == "error" for finding in known):
        unknown = [finding for finding in unknown if finding.node and finding.node not in named]
    found = [*known, *{finding.node: finding for finding in reversed(unknown)}.values()]
    # Without a GPU, TensorRT-RTX adds a CUDA error to every failure, so that counts only where nothing else does.
    match = re.search(DRIVER_MISMATCH.pattern, joined)
    if match and ("nullptr" in log or not known) and not (rtx and unknown):
        found = [_finding(DRIVER_MISMATCH, match, ""), *known]
    specific = [
        finding for finding in found if finding.node or not any(f.node and f.advice == finding.advice for f in found)
    ]
    if len(specific) > 1:
        specific = [finding for finding in specific if not finding.message.startswith("The network is empty")]
    return ranked(grouped(specific))
