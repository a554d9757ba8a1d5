"""Build and check many variants of one model, side by side where the runtime builds on the CPU.

Each variant is made in a process of its own, so a builder that crashes costs one variant and not the search.
"""

import multiprocessing
import os
import pickle
import queue
import secrets
import shutil
import time
from collections.abc import Callable, Sequence
from concurrent import futures
from dataclasses import dataclass, field
from pathlib import Path

import psutil

from trt_workbench.core.accuracy.cases import Case
from trt_workbench.core.accuracy.records import Trial
from trt_workbench.core.diagnose.finding import Finding
from trt_workbench.core.engine import api as apis
from trt_workbench.core.engine.builder import Network
from trt_workbench.core.engine.caches import cache_path
from trt_workbench.core.engine.device import open_device
from trt_workbench.core.engine.session import Engine
from trt_workbench.core.engine.trials import run_trials
from trt_workbench.core.errors import WorkbenchError
from trt_workbench.core.jobs import runner
from trt_workbench.core.jobs.orphans import die_with
from trt_workbench.core.jobs.records import BuildSettings, Tried, VariantRequest
from trt_workbench.core.jobs.targets import pool_targets
from trt_workbench.core.jobs.task import Task
from trt_workbench.core.machine import this_machine
from trt_workbench.core.model.signature import Port
from trt_workbench.core.precision.convert import Converter
from trt_workbench.core.records import write_atomically
from trt_workbench.core.runtimes import RUNTIMES
from trt_workbench.core.shapes.memory import GIB
from trt_workbench.core.shapes.profiles import Profile

_MOST_PROCESSES = 12
_PEER_SECONDS = 3
"""How long a candidate waits for another host before it is made here."""


@dataclass(frozen=True)
class Variant:
    settings: BuildSettings
    profiles: tuple[Profile, ...]
    kept: dict[str, str] = field(default_factory=dict)
    taps: tuple[str, ...] = ()


@dataclass(frozen=True)
class Outcome:
    variant: Variant
    plan: Path
    """Its runtime cache lies beside it."""
    ports: tuple[tuple[Port, ...], ...] = ()
    trials: tuple[Trial, ...] = ()
    seconds: float = 0
    error: str = ""
    findings: tuple[Finding, ...] = ()

    @property
    def cache(self) -> Path:
        return self.plan.with_suffix(".cache")

    def discard(self) -> None:
        for path in (self.plan, self.cache):
            path.unlink(missing_ok=True)


def _make(converter: Converter, variant: Variant, cases: Path, plan_path: Path, shared_cache: Path) -> Outcome:
    started, outcome = time.monotonic(), Outcome(variant, plan_path)
    try:
        api, path = (
            apis.load(variant.settings),
            converter.write(variant.settings.conversion, variant.kept, plan_path.stem, variant.taps),
        )
        api.operators = converter.stored.operators
        network = Network(api)
        network.parse(path)
        network.configure(variant.settings, variant.profiles)
        if not api.is_rtx:
            network.use_timing_cache(shared_cache)
        ports, plan = network.ports(), network.build()
        plan_path.write_bytes(plan)
        converter.discard(path)
        if not api.is_rtx:
            write_atomically(shared_cache, network.timing_cache())
        elif shared_cache.exists():
            shutil.copyfile(shared_cache, outcome.cache)
        seconds = time.monotonic() - started
        with open_device() as device:
            engine = Engine(api, device, plan, outcome.cache)
            trials = run_trials(
                engine, converter.stored.facts.signature, variant.profiles, pickle.loads(cases.read_bytes())
            )
            engine.save_cache()
        if api.is_rtx:
            write_atomically(shared_cache, outcome.cache.read_bytes())
    except WorkbenchError as error:
        return Outcome(variant, plan_path, error=str(error), findings=getattr(error, "findings", ()))
    return Outcome(variant, plan_path, ports, trials, seconds)


def try_variant(request: VariantRequest, task: Task) -> Tried:
    """The job that makes one variant for a search on another host."""
    task.stage("Building a candidate", 1)
    model, variant = (
        task.workspace.model(request.model),
        Variant(request.settings, request.profiles, request.kept, request.taps),
    )
    cache = cache_path(task.workspace, apis.load(request.settings), model.id)
    outcome = _make(Converter(model, task.scratch, ()), variant, task.job.cases_path, task.job.engine_path, cache)
    if outcome.error:
        raise WorkbenchError(outcome.error)
    if outcome.cache.exists():
        outcome.cache.rename(task.job.cache_path)
    return Tried(ports=outcome.ports, trials=outcome.trials, seconds=outcome.seconds)


def _process_id() -> int:
    """Asking for it also makes the process import this module, ahead of its first variant."""
    return os.getpid()


class Lab:
    def __init__(
        self,
        task: Task,
        converter: Converter,
        settings: BuildSettings,
        cache: Path | None,
        activations: float,
        alone: bool = False,
    ) -> None:
        """Variants start from the runtime's `cache`, and each needs about `activations` bytes to run.

        All must share the TF32 setting, which is global to a process. `alone` is for a single variant.
        """
        self._task, self._converter = task, converter
        self._cache = cache or self._path("cache")
        gpu, size = this_machine().gpu, converter.stored.record.size
        limits = (
            (os.cpu_count() or 1) - 1,
            psutil.virtual_memory().available / (1.5 * GIB + 6 * size),
            (gpu.memory * 0.7 if gpu else 0) / (0.75 * GIB + 2 * size + activations),
        )
        side_by_side = RUNTIMES[settings.runtime].builds_without_gpu and not alone
        self.width = max(int(min(_MOST_PROCESSES, *limits)), 1) if side_by_side else 1
        self._peer = pool_targets().get(this_machine().target)
        self._peers = max(len(self._peer.gpus) - 1, 0) if self._peer else 0
        self._idle: queue.LifoQueue[futures.ProcessPoolExecutor] = queue.LifoQueue()
        for _ in range(self.width):
            self._idle.put(self._process())

    @staticmethod
    def _process() -> futures.ProcessPoolExecutor:
        process = futures.ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), die_with, (os.getpid(),))
        process.submit(_process_id)
        return process

    def _path(self, suffix: str) -> Path:
        """Never one that another lab used: kernels compiled with TF32 would be run from its cache, even with it off."""
        return self._task.scratch / f"variant-{secrets.token_hex(6)}.{suffix}"

    def _elsewhere(self, variant: Variant, cases: Path, give_up: Callable[[], bool]) -> Outcome | None:
        """From an idle host of the pool with a GPU like this one. None if it could not be had."""
        workspace, plan = self._task.workspace, self._path("engine")
        request = VariantRequest(
            model=self._converter.stored.id,
            profiles=variant.profiles,
            settings=variant.settings,
            kept=variant.kept,
            taps=variant.taps,
        )
        job = runner.start(
            workspace,
            request,
            needs_gpu=True,
            prepare=lambda job: shutil.copyfile(cases, job.cases_path),
            machine=self._peer,
        )
        asked = time.monotonic()
        while (run := job.wait(0.1)).active:
            if give_up() or (run.state == "queued" and time.monotonic() - asked > _PEER_SECONDS):
                job.cancel()
        outcome = None
        if run.state == "done":
            tried = job.result(Tried)
            outcome = Outcome(variant, job.engine_path.rename(plan), tried.ports, tried.trials, tried.seconds)
            if job.cache_path.exists():
                job.cache_path.rename(outcome.cache)
            print("[I] A candidate was built and checked on another host of the pool.")
        workspace.delete(job)
        return outcome

    def _one(self, variant: Variant, cases: Path, give_up: Callable[[], bool]) -> Outcome:
        plan, process = self._path("engine"), self._idle.get()
        try:
            if give_up():
                return Outcome(variant, plan, error="It was not tried.")
            pid = process.submit(_process_id).result()
            running = process.submit(_make, self._converter, variant, cases, plan, self._cache)
            while not futures.wait([running], 0.1).done:
                if give_up():
                    psutil.Process(pid).kill()
            return running.result()
        except (futures.process.BrokenProcessPool, psutil.NoSuchProcess):
            process = self._process()
            return Outcome(variant, plan, error="It was stopped." if give_up() else "The runtime crashed on it.")
        except Exception as error:  # One variant's surprise must not end the search.
            return Outcome(variant, plan, error=f"{type(error).__name__}: {error}")
        finally:
            self._idle.put(process)

    def run(
        self, variants: Sequence[Variant], cases: Sequence[Case], give_up: Callable[[], bool] = bool
    ) -> list[Outcome]:
        """In the order given. When this returns, no other process is using the GPU."""
        path = self._path("pickle")
        path.write_bytes(pickle.dumps(list(cases)))
        spare = min(self._peers, len(variants) - 1)  # This host always has a share of the work.

        def make(index: int) -> Outcome:
            return (index < spare and self._elsewhere(variants[index], path, give_up)) or self._one(
                variants[index], path, give_up
            )

        with futures.ThreadPoolExecutor(self.width + self._peers) as pool:
            running = [pool.submit(make, index) for index in range(len(variants))]
            while waiting := futures.wait(running, 0.5).not_done:
                self._task.progress(
                    1 - len(waiting) / len(running), f"{len(running) - len(waiting)} of {len(running)} built"
                )
        path.unlink()
        return [future.result() for future in running]
