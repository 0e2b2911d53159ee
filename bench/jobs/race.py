#!/usr/bin/env python3
"""Races ordinary programs against the same maths in PyTorch, eager and compiled.

On CUDA a job is called from Python on PyTorch's tensors, and on Vulkan the tool times it. Both results are checked
against PyTorch's. Each job has a process: they check and compile side by side, and are then timed one by one.

A job's `#sizes` line binds its sizes, and its `#small` line binds them for --small. Its arrays hold random numbers
between -1 and 1, or as a line `#range NAME LOW HIGH` says.
"""

import argparse
import contextlib
import importlib
import inspect
import json
import math
import multiprocessing
import os
import re
import signal
import statistics
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import faltung
import numpy as np
import torch
import twins

HERE = Path(__file__).parent
DTYPES = dict(u8=torch.uint8, i16=torch.int16, f16=torch.float16, f32=torch.float32, c64=torch.complex64)
MOST_ERROR = {torch.uint8: 1e-3, torch.float16: 1e-3}

Row = dict[str, Any]
Call = Callable[[], Any]


def wanted_by(function: Callable[..., Any], arguments: dict[str, Any]) -> dict[str, Any]:
    return {name: arguments[name] for name in inspect.signature(function).parameters}


def median_ms(work: Call, warm_up_ms: float) -> float:
    def batch(calls: int) -> float:
        begin = time.perf_counter()
        for _ in range(calls):
            work()
        if torch.cuda.is_available():
            torch.cuda.synchronize()
        return (time.perf_counter() - begin) * 1000 / calls

    calls, warm = math.ceil(10 / batch(1)), time.perf_counter() + warm_up_ms / 1000
    while time.perf_counter() < warm:
        calls = math.ceil(10 / batch(calls))
    return statistics.median(batch(calls) for _ in range(5))


def give_up(*_: object) -> None:
    raise TimeoutError("torch.compile takes too long")


class Job:
    def __init__(self, path: Path, options: argparse.Namespace) -> None:
        self.path, self.options, self.text = path, options, path.read_text()
        self.bindings = re.findall(r"^#small (.*)" if options.small else r"^#sizes (.*)", self.text, re.M)[
            0
        ].split()
        self.sizes = {name: int(value) for name, value in (binding.split("=") for binding in self.bindings)}
        self.row: Row = {}
        self.calls: dict[str, Call] = {}
        self.folder = tempfile.TemporaryDirectory()
        self.files: list[str] = []

    def tool(self, command: str, *words: str) -> Any:
        line = [self.options.tool, command, self.path, *self.bindings, *words, "--json"]
        return json.loads(subprocess.run(line, stdout=subprocess.PIPE, check=True, timeout=120).stdout)

    def random_array(self, port: dict[str, Any]) -> torch.Tensor:
        ranges = re.findall(rf"^#range {port['name']} (\S+) (\S+)", self.text, re.M)
        low, high = map(float, ranges[0]) if ranges else (-1, 1)
        dtype = DTYPES[port["type"]]
        parts = [torch.rand(port["shape"]) * (high - low) + low for _ in range(1 + dtype.is_complex)]
        array = (torch.complex(*parts) if dtype.is_complex else parts[0]).to(dtype)
        if ranges and dtype.is_floating_point:  # The tool's own random numbers could make NaNs, which take longer.
            np.save(path := f"{self.folder.name}/{port['name']}.npy", array.cpu().numpy())
            self.files.append(f"{port['name']}={path}")
        return array

    def check(self, backend: str, result: Any, wanted: torch.Tensor) -> None:
        got, exact = (torch.as_tensor(y).to(wanted.device, torch.complex64) for y in (result, wanted))
        error = self.row[f"{backend}_error"] = float((got - exact).norm() / exact.norm())
        if not error <= MOST_ERROR.get(wanted.dtype, 2e-4):
            raise ArithmeticError(f"the result on {backend} differs from PyTorch's by {error:.1e}")

    def prepare(self) -> None:
        plan = self.tool("explain", "--profile=nvidia")
        self.row["port_bytes"] = sum(math.prod(a["shape"]) * DTYPES[a["type"]].itemsize for a in plan["arrays"])
        self.row["scratch_bytes"] = plan["scratch_bytes"]
        arrays = {a["name"]: self.random_array(a) for a in plan["arrays"] if a["role"] != "output"}

        twin, given = getattr(twins, self.path.stem), arrays | self.sizes
        if prepare := getattr(twins, f"prepare_{self.path.stem}", None):
            given = prepare(**wanted_by(prepare, given))
        given = wanted_by(twin, given)
        wanted = getattr(twins, f"exact_{self.path.stem}", twin)(**given)
        if self.options.peer != "none":
            self.calls["eager"] = lambda: twin(**given)

        if "vulkan" in self.options.backends:
            on_vulkan = faltung.compile(self.text, device=faltung.Device(backend="vulkan"))
            self.check("vulkan", on_vulkan(**{n: a.cpu().numpy() for n, a in arrays.items()}, **self.sizes), wanted)
        if "cuda" in self.options.backends:
            ours = faltung.compile(self.text)
            if ours.consts:
                ours = ours.bind(**{name: arrays.pop(name) for name in ours.consts})
            self.calls["cuda"] = lambda: ours(**arrays, **self.sizes)
            self.check("cuda", self.calls["cuda"](), wanted)

        if self.options.peer == "compiled":
            signal.signal(signal.SIGALRM, give_up)
            signal.alarm(self.options.limit // 2)
            try:
                compiled = torch.compile(twin)
                compiled(**given)
                self.calls["compiled"] = lambda: compiled(**given)
            except Exception as fault:
                self.row["not_compiled"] = repr(fault)[:200]
            signal.alarm(0)

    def time(self) -> None:
        for backend in set(self.options.backends) & ({"cuda", "vulkan"} if self.options.kernels else {"vulkan"}):
            report = self.tool("bench", *self.files, f"--backend={backend}", f"--warm-up={self.options.warm_up}")
            self.row |= {f"{backend}_ms": report["median_ms"], "compile_ms": report["compile_ms"]}
            self.row[f"{backend}_kernels"] = report["kernels"]
        self.row |= {f"{name}_ms": median_ms(call, self.options.warm_up) for name, call in self.calls.items()}


def serve(path: Path, options: argparse.Namespace, pipe: Connection) -> None:
    """Does each step that is asked of one job, and answers with all its figures so far."""
    torch.set_default_device("cuda" if torch.cuda.is_available() else "cpu")
    torch.backends.cudnn.allow_tf32 = False
    job = Job(path, options)
    with job.folder:
        while step := pipe.recv():
            begin = time.perf_counter()
            try:
                step(job)
            except Exception as fault:
                job.row["fault"] = repr(fault)[:300]
            torch.cuda.empty_cache()
            pipe.send(job.row | {f"seconds_to_{step.__name__}": time.perf_counter() - begin})


class Lane:
    """A job's process, which is ended if a step takes too long."""

    def __init__(self, path: Path, options: argparse.Namespace) -> None:
        self.name, self.limit = path.stem, options.limit
        self.row: Row = {}
        self.pipe, other_end = multiprocessing.Pipe()
        self.process = multiprocessing.get_context("fork").Process(target=serve, args=(path, options, other_end))
        self.process.start()
        other_end.close()

    def take(self, step: Callable[[Job], None]) -> None:
        if "fault" in self.row:
            return
        try:
            self.pipe.send(step)
            if not self.pipe.poll(self.limit):
                raise TimeoutError(f"it takes over {self.limit} s to {step.__name__}")
            self.row |= self.pipe.recv()
        except (EOFError, OSError) as fault:
            self.row["fault"] = repr(fault)
            self.process.kill()

    def close(self) -> None:
        with contextlib.suppress(OSError):
            self.pipe.send(None)
        self.process.join()


def print_table(rows: dict[str, Row], backends: list[str]) -> None:
    heads = [f"{backend} ms | Over PyTorch" for backend in backends]
    print(f"| Job | PyTorch ms | {' | '.join(heads)} | Scratch over arrays | Compile ms |")
    print("|---|" + "--:|" * (3 + 2 * len(backends)))
    ratios: dict[str, list[float]] = {backend: [] for backend in backends}
    for name, row in rows.items():
        if "fault" in row:
            print(f"| {name} | {row['fault']} |")
            continue
        peer = min(row.get("eager_ms", math.nan), row.get("compiled_ms", math.inf))
        cells = [name, f"{peer:.3f}"]
        for backend in backends:
            ratios[backend].append(peer / row[f"{backend}_ms"])
            cells += [f"{row[f'{backend}_ms']:.3f}", f"{ratios[backend][-1]:.2f}x"]
        cells += [f"{row['scratch_bytes'] / row['port_bytes']:.1f}", f"{row.get('compile_ms', math.nan):.0f}"]
        print(f"| {' | '.join(cells)} |")
    for backend, each in ratios.items():
        if each:
            print(f"\nOn {backend} the geometric mean is {math.prod(each) ** (1 / len(each)):.2f}x over PyTorch.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    both = ["cuda", "vulkan"]
    parser.add_argument("jobs", nargs="*", help="by name; all if none is given")
    parser.add_argument("--tool", default="build/faltung")
    parser.add_argument("--backends", nargs="+", choices=both, default=both)
    parser.add_argument("--peer", choices=["compiled", "eager", "none"], default="compiled", help="how far to go")
    parser.add_argument("--kernels", action="store_true", help="has the tool time each kernel on CUDA too")
    parser.add_argument("--warm-up", type=float, default=700, help="milliseconds")
    parser.add_argument("--limit", type=int, default=180, help="seconds to prepare a job, and to time it")
    parser.add_argument("--small", action="store_true", help="sizes that need no GPU, with --backends vulkan")
    parser.add_argument("--json", type=Path, help="a file for every figure")
    options = parser.parse_args()

    # Each process would otherwise import the compiler by itself. A process that has opened CUDA cannot be forked.
    os.environ.update(FALTUNG_CACHE="off", TORCHINDUCTOR_COMPILE_THREADS="1", PYTORCH_NVML_BASED_CUDA_CHECK="1")
    if options.peer == "compiled":
        importlib.import_module("torch._inductor.compile_fx")
    torch.set_num_threads(1)
    warnings.filterwarnings("ignore", module="torch._inductor")
    paths = [HERE / f"{name}.fal" for name in options.jobs] or sorted(HERE.glob("*.fal"))
    lanes = [Lane(path, options) for path in paths]
    with ThreadPoolExecutor(os.cpu_count()) as cores:
        list(cores.map(lambda lane: lane.take(Job.prepare), lanes))
    rows: dict[str, Row] = {}
    for lane in lanes:
        lane.take(Job.time)
        rows[lane.name] = lane.row
        if options.json:
            options.json.write_text(json.dumps(rows, indent=1))
    with ThreadPoolExecutor(len(lanes)) as cores:
        list(cores.map(Lane.close, lanes))
    print_table(rows, options.backends)
    sys.exit(any("fault" in row for row in rows.values()))


if __name__ == "__main__":
    main()
