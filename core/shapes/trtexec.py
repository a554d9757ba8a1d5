"""Profiles in the form of trtexec's --minShapes, --optShapes and --maxShapes."""

import difflib
import re
from collections.abc import Mapping, Sequence

from pydantic import ValidationError

from trt_workbench.core.errors import UsageError, first_problem
from trt_workbench.core.shapes.profiles import CORNERS, Profile, Range
from trt_workbench.core.text import starred

_FLAG = re.compile(r"--(profile|(?:min|opt|max)Shapes|shapes)(?:=|\s+)(.*?)(?=\s+\W?--|\s+\d?[|>&;]|\s*$)", re.DOTALL)
_ENTRY = re.compile(r"\s*(.+?):\s*(scalar|-?\d+(?:\s*[xX×]\s*-?\d+)*)\s*(?:,|$)", re.DOTALL)
_QUOTES = "'\"‘’“”\\"


def parse_shapes(text: str, flag: str) -> dict[str, tuple[int, ...]]:
    """`name:1x3x224x224,'other:0':1x8`. The last colon of an entry ends its name."""
    shapes, rest = {}, text.strip().strip(_QUOTES)
    while rest:
        match = _ENTRY.match(rest)
        name = match[1].strip().strip(_QUOTES) if match else ""
        if not match or not name or re.search(r":.*,", name):
            raise UsageError(
                f"Cannot read {rest!r} in {flag}. Write each input as name:1x3x224x224, with commas between inputs."
            )
        if name in shapes:
            raise UsageError(f"{flag} gives {name} twice.")
        shapes[name] = tuple(map(int, re.findall(r"-?\d+", match[2])))
        rest = rest[match.end() :]
    return shapes


def from_flags(flags: Mapping[str, str], names: Sequence[str]) -> Profile:
    """One profile from the values of its flags. As in trtexec, a name may hold a `*`, and a flag may be left out."""
    given = {corner: parse_shapes(flags.get(f"{corner}Shapes", ""), f"--{corner}Shapes") for corner in CORNERS}
    if not any(given.values()):
        given["opt"] = parse_shapes(flags.get("shapes", ""), "--shapes")
    given["opt"] = given["opt"] or given["max"] or given["min"]
    profile: Profile = {}
    for name in dict.fromkeys(name for shapes in given.values() for name in shapes):
        missing = [corner for corner in CORNERS if name not in given[corner]]
        if missing != ["min", "max"] and (lacking := [corner for corner in missing if given[corner]]):
            raise UsageError(f"{name} is missing from --{lacking[0]}Shapes. Give min, opt and max, or opt alone.")
        try:
            entry = Range(**{corner: given[corner].get(name, given["opt"][name]) for corner in CORNERS})
        except ValidationError as error:
            raise UsageError(f"{name}: {first_problem(error)}.") from error
        pattern = re.compile(".*".join(map(re.escape, name.split("*"))))
        matches = [
            other for other in names if pattern.fullmatch(other) and (other == name or other not in given["opt"])
        ]
        profile |= dict.fromkeys(matches or [name], entry)
    return profile


def from_command(text: str, names: Sequence[str]) -> list[Profile]:
    """The profiles in pasted flags or a whole trtexec command, from any shell."""
    groups: list[dict[str, str]] = [{}]
    text = re.sub(r"(?<!\w)[–—]-?(?=[a-z])", "--", text)  # Editors turn -- into a dash.
    text = re.sub(r"[\\^`][ \t]*\r?\n", " ", text)
    known = [f"--{corner}Shapes" for corner in CORNERS]
    for typed in re.findall(r"(?<![\w.:/-])-+[\w-]+", text):
        if typed.removesuffix("Calib") not in (*known, "--shapes") and (
            meant := difflib.get_close_matches(typed, known, 1, 0.85)
        ):
            raise UsageError(f"There is no flag {typed}. Did you mean {meant[0]}?")
    for flag, value in _FLAG.findall(text):
        if flag == "profile":
            groups.append({})
        elif flag in groups[-1]:
            raise UsageError(f"--{flag} is given twice. Start each further profile with --profile=N.")
        else:
            groups[-1][flag] = value
    if not any(groups):
        raise UsageError("There is no --minShapes, --optShapes or --maxShapes in that text.")
    return [from_flags(group, names) for group in groups if group]


def to_flags(profiles: Sequence[Profile], names: Sequence[str] = ()) -> list[str]:
    """Given the names of all the model's inputs, many with one range share an entry."""
    flags = []
    for index, profile in enumerate(starred(each, names) if names else each for each in profiles):
        if len(profiles) > 1:
            flags.append(f"--profile={index}")
        for corner in CORNERS if profile else ():
            entries = [f"{name}:{'x'.join(map(str, entry[corner])) or 'scalar'}" for name, entry in profile.items()]
            flags.append(f"--{corner}Shapes={','.join(entries)}")
    return flags
