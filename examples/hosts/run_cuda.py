"""Runs a folder from `faltung export --target cuda`, with CuPy and nothing of Faltung's.

python run_cuda.py FOLDER x=x.npy gain=0.5 y=y.npy [--check TOLERANCE] [--time]

For several runs, name each input and output once for each. A state goes from one run to the next, and consts and
params keep their last values. Extents come from the inputs' shapes, or are given as params are.
"""

import argparse
import json
import statistics
import sys
import time
import zlib
from pathlib import Path
from typing import Any

import cupy  # type: ignore[import-not-found, import-untyped, unused-ignore]
import numpy as np
from numpy.typing import NDArray

DTYPES = {
    "bool": "?", "u8": "u1", "u16": "u2", "i8": "i1", "i16": "i2", "i32": "i4", "i64": "i8",
    "f16": "f2", "f32": "f4", "f64": "f8", "c64": "c8", "c128": "c16",
}  # fmt: skip
PLAIN = {"add": 0, "divide": 1, "times": 1, "plus": 0}


class Pipeline:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.manifest = manifest = json.loads((folder / "manifest.json").read_text())
        if manifest["version"] not in (1, 2) or manifest["target"] != "cuda":
            raise ValueError(f"{folder} is not a CUDA export of version 1 or 2")
        self.arrays = {array["name"]: array for array in manifest["arrays"]}
        self.states = {name: array["state"] for name, array in self.arrays.items() if "state" in array}
        self.params = {param["name"]: float(param["default"]) for param in manifest["params"]}
        self.kernels = [self._compile(shader) for shader in manifest["shaders"]]
        self.buffers = [[cupy.zeros(size, np.uint8) for size in buffer["pieces"]] for buffer in manifest["buffers"]]
        for number, buffer in enumerate(manifest["buffers"]):
            if buffer["role"] == "table":
                self._upload(number, np.frombuffer(self._load(buffer["file"]), np.uint8))

    def _load(self, file: dict[str, Any]) -> bytes:
        content: bytes = (self.folder / file["name"]).read_bytes()
        if zlib.crc32(content) != file["crc32"]:
            raise ValueError(f"{file['name']} is damaged")
        return content

    def _compile(self, shader: dict[str, Any]) -> Any:
        kernel = cupy.RawKernel(self._load(shader["file"]).decode(), shader["entry"])
        kernel.compile()
        if shader["shared_bytes"] > 48 * 1024:
            kernel.max_dynamic_shared_size_bytes = shader["shared_bytes"]
        return kernel

    def _upload(self, buffer: int, data: NDArray[np.uint8]) -> None:
        for piece in self.buffers[buffer]:
            piece.set(data[: piece.size])
            data = data[piece.size :]

    def _extent(self, dimension: int | dict[str, int]) -> int:
        if isinstance(dimension, int):
            return dimension
        extent = int(self.params[self.manifest["params"][dimension["param"]]["name"]])
        return dimension["times"] * ((extent + dimension["add"]) // dimension["divide"]) + dimension["plus"]

    def set(self, name: str, value: float) -> None:
        """Gives a param or an extent its value."""
        [param] = (param for param in self.manifest["params"] if param["name"] == name)
        if "least" in param and not param["least"] <= value <= param["default"]:
            raise ValueError(f"{name} is from {param['least']} to {param['default']}, not {value:g}")
        self.params[name] = value

    def take_extents(self, name: str, shape: tuple[int, ...]) -> None:
        """Sets those that are a whole dimension of the array."""
        for dimension, size in zip(self.arrays[name].get("dimensions", []), shape, strict=False):
            if isinstance(dimension, dict) and dimension == {**dimension, **PLAIN}:
                self.set(self.manifest["params"][dimension["param"]]["name"], size)

    def _view(self, name: str, data: NDArray[np.uint8]) -> NDArray[Any]:
        array = self.arrays[name]
        dtype = np.dtype(DTYPES[array["type"]])
        if "dimensions" in array:
            return np.ndarray([self._extent(dimension) for dimension in array["dimensions"]], dtype, data)
        strides = [stride * dtype.itemsize for stride in array["strides"]]
        return np.ndarray(array["shape"], dtype, data, array["offset"], strides)

    def write(self, name: str, values: NDArray[Any]) -> None:
        buffer = self.arrays[name]["buffer"]
        data = np.zeros(sum(self.manifest["buffers"][buffer]["pieces"]), np.uint8)
        view = self._view(name, data)
        if values.shape != view.shape:
            raise ValueError(f"{name} has the shape {view.shape}, not {values.shape}")
        np.copyto(view, values, casting="same_kind")
        self._upload(buffer, data)

    def read(self, name: str) -> NDArray[Any]:
        return self._view(
            name, np.concatenate([piece.get() for piece in self.buffers[self.arrays[name]["buffer"]]])
        )

    def _launch(self, steps: list[dict[str, Any]]) -> None:
        """A stream runs its kernels in order, which is all that a barrier asks."""
        params = [self.params[param["name"]] for param in self.manifest["params"]]
        for step in steps:
            if "repeat" in step:
                rounds = step["repeat"]
                count = rounds["count"] if "count" in rounds else int(params[rounds["param"]])
                for _ in range(0, count, rounds.get("rounds_a_pass", 1)):
                    self._launch(step["steps"])
                continue
            shader = self.manifest["shaders"][step["shader"]]
            slots = [self.buffers[binding["buffer"]][binding["piece"]] for binding in step["bindings"]]
            values = [
                np.dtype(DTYPES[field["type"]]).type(field["size"] if "size" in field else params[field["param"]])
                for field in shader["params"]["fields"]
            ]
            grid, block = tuple(step["groups"]), (shader["threads"], 1, 1)
            self.kernels[step["shader"]](grid, block, (*slots, *values), shared_mem=shader["shared_bytes"])

    def set_up(self) -> None:
        """Call it after writing the consts."""
        self._launch(self.manifest["setup"])

    def run(self) -> None:
        """Each state starts as zeros, and then takes the value that the run before left for it."""
        self._launch(self.manifest["run"])
        for pair in self.states.items():
            for now, then in zip(*(self.buffers[self.arrays[name]["buffer"]] for name in pair), strict=True):
                cupy.copyto(now, then)

    def time(self) -> float:
        """Milliseconds a run by the device's clock: the median of nine batches, after 700 ms of warming up."""

        def batch(runs: int) -> float:
            start, stop = cupy.cuda.Event(), cupy.cuda.Event()
            self.run()  # The device then has work while the timed runs are queued.
            start.record()
            for _ in range(runs):
                self.run()
            stop.record()
            stop.synchronize()
            return float(cupy.cuda.get_elapsed_time(start, stop)) / runs

        runs, warm = 1, time.monotonic() + 0.7
        while time.monotonic() < warm:
            runs = min(256, int(8 / max(batch(runs), 1e-3)) + 1)
        return statistics.median(batch(runs) for _ in range(9))


def relative_error(found: NDArray[Any], expected: NDArray[Any]) -> float:
    if found.shape != expected.shape:
        raise ValueError(f"a result has the shape {found.shape}, and its reference {expected.shape}")
    wide = expected.astype(np.complex128)
    return float(np.linalg.norm(found - wide) / max(float(np.linalg.norm(wide)), sys.float_info.min))


def run_once(pipeline: Pipeline, given: dict[str, str], first: bool, tolerance: float | None) -> None:
    roles = {name: pipeline.arrays[name]["role"] for name in given if name in pipeline.arrays}
    inputs = {name: np.load(given[name]) for name, role in roles.items() if role != "output"}
    for name, values in inputs.items():
        pipeline.take_extents(name, values.shape)
    for name in given.keys() - roles.keys():
        pipeline.set(name, float(given[name]))
    for name, values in inputs.items():
        pipeline.write(name, values)
    if first or "const" in roles.values():
        pipeline.set_up()
    pipeline.run()
    for name in roles.keys() - inputs.keys():
        if tolerance is None:
            np.save(given[name], pipeline.read(name))
            continue
        error = relative_error(pipeline.read(name), np.load(given[name]))
        print(f"{name}: relative error {error:.2e}")
        if not error <= tolerance:
            sys.exit(f"{name} is wrong")


def main() -> None:
    parser = argparse.ArgumentParser(description="Runs an exported CUDA folder on .npy files.")
    parser.add_argument("folder", type=Path)
    parser.add_argument("bindings", nargs="*", metavar="NAME=VALUE", help="a file for each array; a param's number")
    parser.add_argument("--check", type=float, metavar="TOLERANCE", help="compare with the outputs' files")
    parser.add_argument("--time", action="store_true", help="print the time of a run")
    options = parser.parse_args()

    pipeline = Pipeline(options.folder)
    values: dict[str, list[str]] = {}
    for name, value in (binding.split("=", 1) for binding in options.bindings):
        values.setdefault(name, []).append(value)
    optional = {*pipeline.params, *pipeline.states, *pipeline.states.values()}
    if wrong := (values.keys() ^ pipeline.arrays.keys()) - optional:
        parser.error(f"missing or unknown: {', '.join(sorted(wrong))}")
    runs = max(map(len, values.values()))
    for name in pipeline.arrays.keys() - optional:
        if pipeline.arrays[name]["role"] != "const" and len(values[name]) != runs:
            parser.error(f"{name} needs a file for each of the {runs} runs")
    for number in range(runs):
        given = {name: each[number] for name, each in values.items() if number < len(each)}
        run_once(pipeline, given, number == 0, options.check)
    if options.time:
        print(f"{pipeline.time():.4f} ms a run")


if __name__ == "__main__":
    main()
