"""The user's real samples: read from their files, kept with the model, and fitted to any shape."""

import base64
import io
import json
import tempfile
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path, PurePath
from typing import Any, BinaryIO, TypeAlias

import numpy as np

from trt_workbench.core.errors import UsageError, WorkbenchError
from trt_workbench.core.inputs import pictures
from trt_workbench.core.inputs.arrays import arrays_in, assign, point_of_feeds
from trt_workbench.core.inputs.generate import make_feeds
from trt_workbench.core.inputs.store import load_feeds, save_feeds
from trt_workbench.core.model.signature import Point, Signature
from trt_workbench.core.records import digest
from trt_workbench.core.workspace import StoredModel

Feeds: TypeAlias = dict[str, np.ndarray]
MOST_SAMPLES = 64
SUFFIXES = ("npy", "npz", "json", *pictures.SUFFIXES)


def _polygraphy(name: str, file: BinaryIO) -> list[Feeds]:
    def decode(entry: dict[str, Any]) -> Any:
        if isinstance(entry.get("array"), str):
            return np.load(io.BytesIO(base64.b64decode(entry["array"])), allow_pickle=False)
        return entry.get("values", entry.get("outputs")) if "polygraphy_class" in entry else entry

    with suppress(ValueError, EOFError, RecursionError):
        found = json.loads(file.read(), object_hook=decode)
        found = found if isinstance(found, list) else [found]
        if found and all(
            isinstance(entry, dict) and entry and all(isinstance(a, np.ndarray) for a in entry.values())
            for entry in found
        ):
            return found
    raise UsageError(f"{name} is not Polygraphy's input JSON, as `polygraphy run --save-inputs` writes it.")


def _one_by_one(signature: Signature, feeds: Feeds) -> Iterator[Feeds]:
    """A batch as its samples, where the inputs have a batch of any size or of 1."""
    firsts = [(port.dims or (None,))[0] for port in signature.inputs if port.name in feeds]
    batched = all(first == 1 or (isinstance(first, str) and signature.axes[first].role == "batch") for first in firsts)
    counts = {len(array) for array in feeds.values()} if batched else ()
    if len(counts) != 1:
        yield feeds
    else:
        yield from ({name: array[index : index + 1] for name, array in feeds.items()} for index in range(max(counts)))


def read_samples(
    signature: Signature, point: Point, files: Sequence[tuple[str, BinaryIO]], how: pictures.Preprocessing
) -> list[Feeds]:
    """Pictures get the size that `point` has. For a model with several inputs, the .npy files make one sample."""
    found: list[Feeds] = []
    loose: list[tuple[str, str, np.ndarray]] = []
    for name, file in files:
        file.seek(0)
        suffix = PurePath(name).suffix.lower()[1:]
        if suffix in pictures.SUFFIXES:
            port = pictures.picture_port(signature, point)
            found.append({port.name: pictures.read_picture(name, file, port, point, how)})
        elif suffix == "npy" and len(signature.inputs) > 1:
            loose += [(name, key, array) for key, array in arrays_in(name, file).items()]
        else:
            groups = _polygraphy(name, file) if suffix == "json" else [arrays_in(name, file)]
            found += [assign(signature, [(name, *item) for item in group.items()], any_batch=True) for group in groups]
        if len(found) > MOST_SAMPLES:
            break
    if loose:
        found.append(assign(signature, loose, any_batch=True))
    samples = [sample for feeds in found for sample in _one_by_one(signature, feeds)]
    if not 0 < len(samples) <= MOST_SAMPLES:
        raise UsageError(f"Give 1 to {MOST_SAMPLES} samples. These files hold {'more' if samples else 'none'}.")
    for sample in samples:
        point_of_feeds(signature, sample)
        if empty := [
            name for name, array in sample.items() if not np.isfinite(array.astype(np.float32)).any() and array.size
        ]:
            raise UsageError(f"A sample of {empty[0]} holds nothing but NaN or Inf.")
    return samples


def keep_samples(model: StoredModel, samples: Sequence[Feeds]) -> str:
    """Store them with the model, and return the name that settings know them by."""
    model.samples.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=model.samples, prefix=".") as scratch:
        (draft := Path(scratch, "samples")).mkdir()
        for index, sample in enumerate(samples):
            save_feeds(draft / f"{index:03}.npz", sample)
        name = digest(*sorted(draft.iterdir()))
        if not (model.samples / name).exists():
            draft.rename(model.samples / name)
    return name


def load_samples(model: StoredModel, name: str | None) -> list[Feeds]:
    paths = sorted((model.samples / name).glob("*.npz")) if name else []
    if name and not paths:
        raise WorkbenchError("The samples are no longer in the workspace. Add them again.")
    return list(map(load_feeds, paths))


def samples_zip(model: StoredModel, name: str | None) -> bytes:
    """A folder, samples, in the form that `read_samples` takes."""
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        for number, sample in enumerate(load_samples(model, name), 1):
            with archive.open(f"samples/{number:03}.npz", "w") as file, zipfile.ZipFile(file, "w") as arrays:
                for key, array in sample.items():
                    with arrays.open(f"{key}.npy", "w") as entry:
                        np.save(entry, array)
    return data.getvalue()


def feeds_at(
    signature: Signature, point: Point, samples: Sequence[Feeds], fills: Mapping[str, Sequence[float]] | None = None
) -> Feeds:
    """Inputs of exactly these sizes. Samples are stacked, then cropped or repeated; what they lack is generated."""
    feeds = make_feeds(signature, point, fills)
    same_sizes = len(samples) == 1 and point_of_feeds(signature, samples[0]).items() <= point.items()
    for port in signature.inputs:
        shape, arrays = port.shape_at(point), [sample[port.name] for sample in samples if port.name in sample]
        # A vector of lengths describes its own sample, and would be wrong for a cropped one.
        describes_sizes = len(shape) < 2 and np.dtype(port.dtype).kind in "iu" and not (same_sizes or port.choices)
        if (
            arrays
            and port.name not in (fills or ())
            and not port.values
            and not describes_sizes
            and all(array.size for array in arrays)
        ):
            rows = [
                array[
                    np.ix_(
                        *map(np.arange, array.shape[:1]),
                        *(np.arange(to) % size for to, size in zip(shape[1:], array.shape[1:], strict=True)),
                    )
                ]
                for array in arrays[: max(shape[:1], default=1) or 1]
            ]
            feeds[port.name] = np.resize(np.concatenate(rows) if shape else rows[0], shape)
    return feeds
