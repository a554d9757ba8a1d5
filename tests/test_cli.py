import json
import subprocess

import pytest
from support import CASES, COMMAND, cli, cli_json, saved, tiny

from trt_workbench.core.cli.main import app
from trt_workbench.core.runtimes import Runtime
from trt_workbench.core.workspace import Workspace


@pytest.fixture
def model(tmp_path):
    return saved(tiny(name="x:0"), tmp_path / "m.onnx")


def test_build_prints_the_suggestion_and_only_json_on_standard_output(model, tmp_path):
    done = subprocess.run(
        [*COMMAND, "build", model, "-o", tmp_path / "m.engine", "--json"], capture_output=True, text=True
    )
    assert done.returncode == 0
    assert "--minShapes=x:0:1x3x8x8" in done.stderr
    assert json.loads(done.stdout)["size"] == (tmp_path / "m.engine").stat().st_size


def test_shape_options(model, tmp_path):
    shapes = [f"--{corner}Shapes=x:0:{batch}x3x8x8" for corner, batch in (("min", 1), ("opt", 3), ("max", 5))]
    card = cli_json("build", model, *shapes, "-o", tmp_path / "m.engine")
    assert card["profiles"][0]["x:0"]["opt"] == [3, 3, 8, 8]
    assert Workspace().job(card["run"]).has_engine and card["launch"]["cuda_graph"]


def test_errors_stop_a_build_unless_it_is_forced(tmp_path):
    case = json.loads((CASES / "seq_beyond_position_table.json").read_text())
    (tmp_path / "p.json").write_text(json.dumps(case["profile"]))
    arguments = (
        "build",
        CASES / "seq_beyond_position_table.onnx",
        "--profile",
        tmp_path / "p.json",
        "-o",
        tmp_path / "m.engine",
    )
    assert cli_json(*arguments, status=1)["findings"][0]["node"] == case["culprit"]
    assert not (tmp_path / "m.engine").exists()
    assert cli_json(*arguments, "--force")["size"]


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        (["build", "{model}"], 2, "--output"),
        (["build", "{model}", "-o", "{model}"], 2, "belongs to the model"),
        (["build", "{model}", "-o", "absent/m.engine"], 2, "folder does not exist"),
        (["build", "{model}", "-o", "m.engine", "--optShapes", "nonsense"], 2, "Cannot read"),
        (["build", "absent.onnx", "-o", "m.engine"], 1, "There is no file"),
        (["check", "sample:absent"], 2, "no sample absent"),
        (["measure", "absent"], 2, "neither a file"),
    ],
)
def test_faults_have_a_status_and_a_cause(model, tmp_path, monkeypatch, arguments, status, words):
    monkeypatch.chdir(tmp_path)
    result = cli(*(argument.format(model=model) for argument in arguments))
    assert (result.exit_code, words in result.output) == (status, True), result.output


def test_a_missing_runtime_is_never_swapped_for_the_other(model, tmp_path, monkeypatch):
    monkeypatch.setattr(Runtime, "version", property(lambda runtime: "1.6" if runtime.builds_without_gpu else None))
    error = cli_json("build", model, "--runtime", "tensorrt", "-o", tmp_path / "m.engine", status=1)["error"]
    assert "pip install" in error and "trtexec" in error
    assert not (tmp_path / "m.engine").exists()


def test_without_any_runtime_a_check_still_works(model, monkeypatch):
    monkeypatch.setattr(Runtime, "version", None)
    report = cli_json("check", model)
    assert [finding["severity"] for finding in report["findings"]] == ["info"]
    assert report["suggested_profile"]["x:0"]["min"] == [1, 3, 8, 8]


@pytest.mark.no_gpu
def test_without_a_gpu_doctor_and_measure_say_why(model, workspace):
    report = cli_json("doctor")
    assert report["workspace"] == str(workspace.root)
    assert report["runtimes"]["tensorrt-rtx"]["cannot_build"] is None
    assert report["no_gpu_reason"] in cli("doctor").stdout.replace("\n", " ")
    assert report["no_gpu_reason"] in cli_json("measure", model, status=1)["error"]


@pytest.mark.parametrize("command", [command.callback.__name__ for command in app.registered_commands])
def test_every_command_has_its_help(command):
    result = cli(command, "--help")
    assert result.exit_code == 0 and f"{command} [OPTIONS]" in result.output
