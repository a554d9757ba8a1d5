"""What the tests share."""

import html
import json
import os
import socket
import subprocess
import sys
import time
import urllib.error
import urllib.request
import zipfile
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx_ir as ir
import psutil
from typer.testing import CliRunner

from trt_workbench.core import builds
from trt_workbench.core.cli.main import app
from trt_workbench.core.jobs.records import BuildSettings, OpenRequest
from trt_workbench.core.model import store
from trt_workbench.core.model.sketch import Sketch
from trt_workbench.core.model.sources import fetch
from trt_workbench.core.shapes.profiles import Range
from trt_workbench.core.shapes.sizes import suggested_profile
from trt_workbench.core.workspace import Workspace

ROOT = Path(__file__).parents[1]
CASES = ROOT / "tests" / "cases"
COMMAND = [sys.executable, "-m", "trt_workbench.core.cli.main"]
RTX = BuildSettings(runtime="tensorrt-rtx", check=False)
HANG = "for (;;) pause();"
HOSTILE = '=<img src=x onerror=alert(1)> **b** [l](http://example.invalid) :red[c] :smile: "q" $x$ %{y}'


def cli(*arguments, stdin=None):
    return CliRunner().invoke(app, list(map(str, arguments)), input=stdin, catch_exceptions=False)


def cli_json(*arguments, status=0):
    result = cli(*arguments, "--json")
    assert result.exit_code == status, result.output
    return json.loads(result.stdout)


def sample(workspace, name):
    return fetch(workspace, OpenRequest(source="sample", reference=name))


def stored(workspace, sketch, **outputs):
    return store.add(workspace, sketch.finish(**outputs), "model", "test")


def tiny(node="/Relu", name="x"):
    sketch = Sketch()
    y = sketch.op("/Relu", sketch.conv("/stem", sketch.input(name, ["batch", 3, 8, 8]), 3, 4))
    y.producer().name = node
    return sketch.finish(y=y)


def saved(model, path, **options):
    ir.save(model, path, **options)
    return path


def span(low, opt, high):
    return Range(min=low, opt=opt, max=high)


def built(workspace, model, profiles=None, settings=RTX):
    job = builds.start_build(workspace, model, profiles or [suggested_profile(model.facts)], settings)
    assert job.wait().state == "done", (job.run.error, job.run.findings, job.log[-2000:])
    return job


def until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "Waited in vain."
        time.sleep(0.05)
    return value


def native_library(folder, name, source, *flags):
    (folder / "source.cpp").write_text(source)
    subprocess.run(["g++", "-shared", "-fPIC", "-o", folder / name, folder / "source.cpp", *flags], check=True)
    return str(folder / name)


def plugin(folder, body):
    """A library that runs this C++ as it loads."""
    includes = "".join(f"#include <{header}>\n" for header in ("csignal", "new", "unistd.h"))
    return native_library(folder, "plugin.so", f"{includes}__attribute__((constructor)) static void go() {{ {body} }}")


def trtexec_files(folder, slow=4):
    """A layer file and a profile in trtexec's forms. Like trtexec, this does not escape the profile's names."""

    def layer(index, name, *nodes):
        tensors = [
            [{"Name": f"t{at}", "Dimensions": [1, 8, 4, 4], "Format/Datatype": "Half"}] for at in (index, index + 1)
        ]
        return {
            "Name": name,
            "LayerType": "CaskConvolution",
            "Inputs": tensors[0],
            "Outputs": tensors[1],
            "Weights": {"Type": "Half", "Count": 576},
            "Metadata": "\x1e".join(f"[ONNX Layer: {node}]" for node in nodes),
        }

    layers = [
        layer(0, "first", "/stem/Conv", "/stem/Relu"),
        layer(1, "second", "/body/block1/Conv"),
        layer(2, HOSTILE, HOSTILE),
        layer(3, "back\\slash", "/body/block2/Conv"),
    ]
    rows = [
        f', {{ "name" : "{entry["Name"]}", "timeMs" : {10 * ms}, "averageMs" : {ms}, "percentage" : 1 }}\n'
        for entry, ms in zip(layers, (1, slow, 0.5, 1), strict=True)
    ]
    (folder / "layers.json").write_text(json.dumps({"Layers": layers, "Bindings": ["t0", "t4"]}))
    (folder / "profile.json").write_text(f'[\n  {{ "count" : 10 }}\n{"".join(rows)}]\n')
    return [folder / "layers.json", folder / "profile.json"]


def branching(size_when_wide=3):
    """Convolutions in an If that an input decides, one of them in a further If."""
    sketch = Sketch()
    x, rate = sketch.input("x", ["batch", 8, "length"]), sketch.input("rate", [], ir.DataType.INT64)
    random = np.random.default_rng(0)

    def graph(name, node, *weights):
        node.outputs[0].name, node.outputs[0].dtype = name, ir.DataType.FLOAT
        return ir.Graph([], node.outputs, nodes=[node], initializers=weights, name=name)

    def conv(name, size):
        weights = ir.val(f"{name}.w", const_value=ir.tensor(random.standard_normal((8, 8, size), np.float32)))
        return graph(name, ir.node("Conv", [x, weights], {"pads": [1, 1]}, name=f"/{name}/Conv"), weights)

    wide, narrow = (sketch.op("/Equal", rate, np.int64(hertz)) for hertz in (16000, 8000))
    inner = ir.node("If", [narrow], {"then_branch": conv("narrow", 3), "else_branch": conv("other", 3)}, name="/inner")
    return sketch.finish(
        y=sketch.op("/If", wide, then_branch=conv("wide", size_when_wide), else_branch=graph("rest", inner))
    )


def workers(job):
    return [
        process
        for process in psutil.process_iter(["open_files"])
        if any(file.path == str(job.log_path) and file.fd == 1 for file in process.info["open_files"] or ())
    ]


def unpack_first_format(workspace):
    """Real runs of every kind, of a tiny model on an H200."""
    zipfile.ZipFile(ROOT / "tests" / "workspace-format-1.zip").extractall(workspace.root)


def free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]


@dataclass
class Server:
    url: str
    workspace: Workspace
    process: subprocess.Popen

    def ask(self, path, data=None, method=None, **headers):
        """The status and the body."""
        request = urllib.request.Request(
            self.url + path, data, {key.replace("_", "-"): v for key, v in headers.items()}, method=method
        )
        try:
            with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as response:
                return response.status, response.read()
        except urllib.error.HTTPError as error:
            return error.code, error.read()

    def answers(self):
        assert self.process.poll() is None, "The server ended."
        with suppress(OSError):
            return self.ask("/_stcore/health")


@contextmanager
def serving(home, *arguments, command=COMMAND, cwd=None, **environment):
    port = free_port()
    environment = os.environ | {"TRT_WORKBENCH_HOME": str(home), "STREAMLIT_SERVER_HEADLESS": "true"} | environment
    with subprocess.Popen(
        [*command, "ui", *map(str, arguments), "--port", str(port)], env=environment, cwd=cwd or home
    ) as process:
        try:
            server = Server(f"http://127.0.0.1:{port}", Workspace(home), process)
            until(server.answers)
            yield server
        finally:
            process.kill()


def open_page(name, **query):
    """The app in Streamlit's test harness, from its entry point."""
    from streamlit.testing.v1 import AppTest

    from trt_workbench.ui.navigation import script

    test = AppTest.from_string("from trt_workbench.ui.shell import draw\ndraw()", default_timeout=60).run()
    test.switch_page(str(script(name)))
    test.query_params.update(query)
    return rerun(test)


def rerun(test):
    test.run()
    assert not test.exception, test.exception[0].stack_trace
    return test


def button(test, label):
    return next(found for found in test.button if found.label.startswith(label))


def press(test, label):
    """Click a button, and wait for any job that it starts."""
    button(test, label).click()
    rerun(test)
    for job in Workspace().jobs():
        job.wait()
    return rerun(test)


def shown(test):
    """All the text on a page."""
    texts = [
        element.proto.body
        for kind in ("html", "markdown", "caption", "error", "warning", "info", "success")
        for element in test.get(kind)
    ]
    return html.unescape("\n".join(texts).replace("<wbr>", "")).replace("\\", "").replace("\u2060", "")
