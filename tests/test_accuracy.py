import base64
import io
import json

import numpy as np
import onnx_ir as ir
import pytest
from PIL import Image
from support import sample, span, stored

from trt_workbench.core.accuracy.cases import range_cases, with_references
from trt_workbench.core.accuracy.compare import compare_output, compare_outputs
from trt_workbench.core.accuracy.records import Gate, Trial
from trt_workbench.core.accuracy.verdict import judge
from trt_workbench.core.errors import UsageError
from trt_workbench.core.inputs.pictures import Preprocessing, preprocessing
from trt_workbench.core.inputs.samples import keep_samples, load_samples, read_samples
from trt_workbench.core.model.sketch import Sketch

WANT = np.random.default_rng(0).standard_normal(1000).astype(np.float32)
FLAT = np.r_[np.zeros(999), 1e-3].astype(np.float32)


@pytest.mark.parametrize(
    ("want", "got", "options", "verdict"),
    [
        (WANT, WANT * 1.005, {}, "passed"),
        (WANT, WANT * 1.02, {}, "failed"),
        (WANT, WANT * 1.02, {"gate": Gate(relative_l2=0.05)}, "passed"),
        (WANT, np.r_[np.nan, WANT[1:]], {}, "failed"),
        (np.r_[-np.inf, WANT[1:]], np.r_[-np.inf, WANT[1:]], {}, "passed"),
        (WANT, WANT[1:], {}, "failed"),
        (np.float32([1e-7]), np.float32([3e-7]), {}, "passed"),
        (np.arange(1000), np.r_[5, 1:1000], {}, "passed"),
        (np.arange(10), np.r_[5, 1:10], {}, "failed"),
        (WANT, WANT, {"reduced": True}, "inconclusive"),
        (WANT, WANT * 1.02, {"reduced": True}, "failed"),
        (WANT, WANT, {"reduced": True, "real": True}, "passed"),
        (FLAT, FLAT * 2, {}, "inconclusive"),
        (np.r_[np.zeros(99_999), 0.9], np.r_[np.zeros(99_999), 0.88], {}, "inconclusive"),
        (np.r_[np.zeros(999), 0.9], np.r_[np.zeros(999), 0.88], {}, "failed"),
        (FLAT, FLAT + 1, {}, "failed"),
        (WANT, -WANT, {"repeatable": False}, "inconclusive"),
        (WANT, WANT * np.inf, {"repeatable": False}, "failed"),
    ],
    ids=lambda value: "" if isinstance(value, np.ndarray) else str(value),
)
def test_verdicts(want, got, options, verdict):
    trial = Trial(
        label="opt",
        real=options.get("real", False),
        repeatable=options.get("repeatable", True),
        outputs=(compare_output("y", want, got),),
    )
    assert judge([trial], options.get("gate", Gate()), options.get("reduced", False)).verdict == verdict


def test_the_figures_of_a_comparison():
    error = compare_output("y", np.float32([3, 4]), np.float32([3, 4.5]))
    assert (error.relative_l2, error.largest_difference) == (0.1, 0.5)
    assert error.cosine == pytest.approx(27 / 5 / np.hypot(3, 4.5))
    assert (error.histogram[0], error.histogram[8], sum(error.histogram)) == (1, 1, 2)


def test_a_batch_of_samples_is_judged_by_its_worst():
    want = WANT.reshape(10, 100)
    got = np.r_[want[:1] * 1.02, want[1:]]
    assert compare_outputs({"y": want}, {"y": got})[0].relative_l2 < 0.01
    assert compare_outputs({"y": want}, {"y": got}, rows=10)[0].relative_l2 == pytest.approx(0.02, rel=1e-3)


def test_a_random_model_is_noticed_and_a_huge_max_is_skipped(workspace, tmp_path):
    sketch = Sketch()
    x = sketch.input("x", ["batch", 1024])
    model = stored(workspace, sketch, y=sketch.op("/Add", x, sketch.op("/RandomNormalLike", x)))
    cases = with_references(
        model, range_cases(model.facts, [{"x": span((1, 1024), (2, 1024), (10**7, 1024))}], []), tmp_path
    )
    assert [(case.label, case.repeatable, bool(case.skipped)) for case in cases] == [
        ("opt", False, False),
        ("min", False, False),
        ("max", False, True),
    ]
    (only,) = range_cases(model.facts, [{"x": span(*[(10**7, 1024)] * 3)}], [])
    assert only.skipped and only.profile == 0


def written(name, write):
    file = io.BytesIO()
    write(file)
    return name, file


POINT = {"batch": 1, "height": 8, "width": 16}


def test_a_picture_is_turned_resized_and_normalised(workspace):
    image, exif = Image.new("RGB", (20, 40), (255, 0, 51)), Image.Exif()
    image.paste((0, 0, 0), (0, 20, 20, 40))
    exif[0x0112] = 6  # Stored on its side, as phones do.
    how = preprocessing("stretch", "1/255", "0.5", "0.5, 0.5, 0.25", "bgr")
    (found,) = read_samples(
        sample(workspace, "unet").facts.signature,
        POINT,
        [written("A.PNG", lambda f: image.save(f, "png", exif=exif))],
        how,
    )
    assert found["image"].shape == (1, 3, 8, 16)
    assert found["image"][0, :, 4, -1] == pytest.approx([-0.6, -1, 2])
    assert found["image"][0, :, 4, 0] == pytest.approx([-1, -1, -2])


def test_arrays_in_each_form_become_samples_that_reach_every_corner(workspace):
    model, batch = sample(workspace, "unet"), WANT[:768].reshape(4, 3, 8, 8)
    encoded = base64.b64encode(written("", lambda f: np.save(f, batch[:1]))[1].getvalue()).decode()
    files = [
        written("many.npy", lambda f: np.save(f, batch)),
        written("one.npz", lambda f: np.savez(f, batch[0])),
        (
            "inputs.json",
            io.BytesIO(json.dumps([{"image": {"array": encoded, "polygraphy_class": "ndarray"}}]).encode()),
        ),
    ]
    samples = load_samples(
        model, keep_samples(model, read_samples(model.facts.signature, POINT, files, Preprocessing()))
    )
    assert [found["image"].shape for found in samples] == [(1, 3, 8, 8)] * 6
    largest = range_cases(model.facts, [{"image": span((1, 3, 8, 8), (1, 3, 8, 8), (2, 3, 16, 8))}], samples)[-1]
    assert largest.real and np.array_equal(largest.feeds["image"], np.tile(batch[:2], (1, 1, 2, 1)))


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.png", b"text", "cannot be read as a picture"),
        ("a.json", b'{"a": 1}', "not Polygraphy's"),
        ("a.npz", b"", "not a NumPy"),
    ],
)
def test_bad_samples_name_the_cause(workspace, name, content, cause):
    with pytest.raises(UsageError, match=cause):
        read_samples(sample(workspace, "unet").facts.signature, POINT, [(name, io.BytesIO(content))], Preprocessing())


@pytest.mark.parametrize(
    ("percents", "verdict"),
    [
        ((0.39, 0.4, 0.42, 0.39, 0.34, 0.39, 0.43, 0.43), "passed"),  # Recorded: the tuned PP-OCRv4 detector.
        ((0.33, 0.49, 0.6, 0.9, 0.53, 0.68, 0.82, 0.32), "inconclusive"),  # Its recogniser, 3.5% wrong on others.
        ((0, 0.0001, 0.05), "passed"),
        ((0.9,), "passed"),
    ],
)
def test_errors_that_scatter_up_to_the_limit_do_not_pass(percents, verdict):
    trials = [
        Trial(label="sample", real=True, sample=True, outputs=(compare_output("y", WANT, WANT * (1 + percent / 100)),))
        for percent in percents
    ]
    assert judge(trials, Gate(), reduced=True).verdict == verdict


def test_outputs_longer_than_a_block_compare_as_a_whole():
    want = np.random.default_rng(1).standard_normal(100_000).astype(np.float32)
    got = want.copy()
    got[[0, -1]] += 3, 4
    got[50_000] = np.nan
    error = compare_output("y", want, got)
    assert error.relative_l2 == pytest.approx(5 / np.linalg.norm(want), rel=1e-4)
    assert (error.largest_difference, error.new_non_finite) == (pytest.approx(4), 1)
    assert (error.histogram[0], error.histogram[9], sum(error.histogram)) == (99_997, 2, 99_999)


@pytest.mark.parametrize(("factor", "verdict"), [(1.05, "inconclusive"), (1.5, "failed"), (np.nan, "failed")])
def test_a_quantized_engine_may_differ_by_the_models_own_rounding(workspace, tmp_path, factor, verdict):
    sketch, grid = Sketch(), (np.float32(0.25), np.int8(0))
    wide = sketch.op("/Mul", sketch.input("x", [4, 256]), np.float32([1] * 255 + [1000]))  # One column is clipped.
    model = stored(
        workspace, sketch, y=sketch.op("/DequantizeLinear", sketch.op("/QuantizeLinear", wide, *grid), *grid)
    )
    (case,) = with_references(model, range_cases(model.facts, [{}], []), tmp_path)
    assert case.rounding["y"] == pytest.approx(0.25 / 12**0.5 / np.sqrt(np.mean(case.expected["y"] ** 2)), rel=0.1)
    trial = case.trial.but(outputs=tuple(compare_outputs(case.expected, {"y": case.expected["y"] * factor})))
    assert judge([trial], Gate(), reduced=True).verdict == verdict


@pytest.mark.parametrize(("dtype", "values"), [(ir.DataType.INT64, [16000, 0]), (ir.DataType.BOOL, [True, False])])
def test_each_branch_that_an_input_chooses_is_checked(workspace, tmp_path, dtype, values):
    sketch = Sketch()
    x, rate = sketch.input("x", [2, 8]), sketch.input("rate", [], dtype)
    branches = {}
    for name, op in (("then_branch", "Relu"), ("else_branch", "Neg")):
        node = ir.node(op, [x], outputs=[ir.val(name, ir.DataType.FLOAT)])
        branches[name] = ir.Graph([], node.outputs, nodes=[node], name=name)
    test = rate if dtype == ir.DataType.BOOL else sketch.op("/Equal", rate, np.int64(16000))
    model = stored(workspace, sketch, y=sketch.op("/If", test, **branches))
    first, other = with_references(model, range_cases(model.facts, [{}], []), tmp_path)
    assert [case.feeds["rate"].item() for case in (first, other)] == values
    assert first.expected["y"].min() == 0 > other.expected["y"].min()
