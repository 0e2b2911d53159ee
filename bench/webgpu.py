"""Times exported WGSL through wgpu, beside Faltung's own SPIR-V on the same GPU. Needs wgpu and numpy.

The device has WebGPU's default limits, unless --profile names others. Results are compared before they are timed.
"""

import argparse
import json
import statistics
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import wgpu

# The batches are cut down to the 128 MiB that WebGPU binds.
ROWS = {
    "pulse-1024": ("pulse.fal", "B=16384 N=1024"),
    "optics-1024": ("optics.fal", "B=16 H=1024 W=1024"),
    "bloom-1080p": ("lens.fal", "H=1080 W=1920 K=65"),
}
DEFAULT_LIMITS = {
    "max-compute-workgroup-storage-size": 16384,
    "max-compute-invocations-per-workgroup": 256,
    "max-storage-buffers-per-shader-stage": 8,
    "max-storage-buffer-binding-size": 128 << 20,
}
DTYPES = {"i32": np.int32, "f32": np.float32, "f64": np.float64, "c64": np.complex64}


class Folder:
    """An export with no images and no loops of its own, on random data. The data is saved beside it."""

    def __init__(self, device: wgpu.GPUDevice, path: Path) -> None:
        self.device, self.path = device, path
        self.manifest = json.loads((path / "manifest.json").read_text())
        self.buffers = [self.allocate(number, buffer) for number, buffer in enumerate(self.manifest["buffers"])]
        self.setup, self.run = (
            [self.bind(step) for outer in self.manifest[part] for step in outer.get("steps", [outer])]
            for part in ("setup", "run")
        )  # A convolution's standby is a loop of one round, which every run dispatches.

    def allocate(self, number: int, buffer: dict[str, Any]) -> list[wgpu.GPUBuffer]:
        content = (self.path / buffer["file"]["name"]).read_bytes() if "file" in buffer else b""
        if buffer["role"] in ("input", "const"):
            [array] = (array for array in self.manifest["arrays"] if array["buffer"] == number)
            parts = np.random.default_rng(number).random(sum(buffer["pieces"]) // 4, np.float32)
            np.save(self.path / array["name"], parts.view(DTYPES[array["type"]]).reshape(array["shape"]))
            content = parts.tobytes()
        pieces = [
            self.device.create_buffer(size=size, usage="STORAGE|COPY_SRC|COPY_DST") for size in buffer["pieces"]
        ]
        for piece in pieces if content else []:
            self.device.queue.write_buffer(piece, 0, content[: piece.size])
            content = content[piece.size :]
        return pieces

    def bind(self, step: dict[str, Any]) -> tuple[wgpu.GPUComputePipeline, wgpu.GPUBindGroup, list[int]]:
        shader = self.manifest["shaders"][step["shader"]]
        module = self.device.create_shader_module(code=(self.path / shader["file"]["name"]).read_text())
        pipeline = self.device.create_compute_pipeline(layout="auto", compute={"module": module})
        slots = {slot: self.buffers[b["buffer"]][b["piece"]] for slot, b in enumerate(step["bindings"])}
        if block := bytearray(shader["params"]["bytes"]):
            for field in shader["params"]["fields"]:
                value = field["size"] if "size" in field else self.manifest["params"][field["param"]]["default"]
                np.frombuffer(block, DTYPES[field["type"]], 1, field["offset"])[0] = value
            slots[shader["params"]["binding"]] = self.device.create_buffer_with_data(data=block, usage="UNIFORM")
        entries = [{"binding": slot, "resource": {"buffer": buffer}} for slot, buffer in slots.items()]
        group = self.device.create_bind_group(layout=pipeline.get_bind_group_layout(0), entries=entries)
        return pipeline, group, step["groups"]

    def perform(self, steps: list[Any]) -> float:
        """The milliseconds from submitting the steps until their results can be read, by the host's clock."""
        encoder = self.device.create_command_encoder()
        compute = encoder.begin_compute_pass()
        for pipeline, group, groups in steps:
            compute.set_pipeline(pipeline)
            compute.set_bind_group(0, group)
            compute.dispatch_workgroups(*groups)
        compute.end()
        commands, start = encoder.finish(), time.perf_counter()
        self.device.queue.submit([commands])
        self.device.queue.read_buffer(self.buffers[0][0], 0, 4)
        return 1000 * (time.perf_counter() - start)

    def error(self) -> float:
        """The relative L2 difference of the output from its file."""
        [array] = (array for array in self.manifest["arrays"] if array["role"] == "output")
        want = np.load(self.path / f"{array['name']}.npy").ravel()
        got = b"".join(self.device.queue.read_buffer(piece) for piece in self.buffers[array["buffer"]])
        return float(np.linalg.norm(np.frombuffer(got, want.dtype) - want) / np.linalg.norm(want))


def race(device: wgpu.GPUDevice, options: argparse.Namespace, program: Path, sizes: list[str], path: Path) -> str:
    def tool(command: str, *words: str | Path) -> bytes:
        return subprocess.check_output([options.faltung, command, program, *sizes, *words])

    tool("export", "--target", "wgsl", "--profile", options.profile, "-o", path)
    folder = Folder(device, path)
    tool("run", "--backend=vulkan", *(f"{a['name']}={path}/{a['name']}.npy" for a in folder.manifest["arrays"]))
    folder.perform(folder.setup + folder.run)
    if not (error := folder.error()) < 2e-6:
        raise SystemExit(f"{program}: the results differ by {error:.1e}")
    batches = [folder.perform(folder.run * options.runs) / options.runs for _ in range(9)]
    wgsl = statistics.median(batches[4:])
    spirv = json.loads(tool("bench", "--backend=vulkan", "--json"))["median_ms"]
    return f"WGSL {wgsl:.3f} ms, SPIR-V {spirv:.3f} ms, ratio {wgsl / spirv:.2f}, difference {error:.1e}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", default=list(ROWS), help=", ".join(ROWS))
    parser.add_argument("--faltung", default="build/faltung")
    parser.add_argument("--profile", default="webgpu")
    parser.add_argument("--runs", type=int, default=150, help="in each of nine batches, of which four warm up")
    parser.add_argument("--sizes", help="in place of the row's own, such as 'B=4 N=64'")
    options = parser.parse_args()
    adapter = wgpu.gpu.request_adapter_sync(power_preference="high-performance")
    device = adapter.request_device_sync(required_limits=DEFAULT_LIMITS if options.profile == "webgpu" else {})
    print(adapter.summary)
    for row in options.rows:
        file, sizes = ROWS[row]
        with tempfile.TemporaryDirectory() as path:
            words = (options.sizes or sizes).split()
            print(
                f"{row}: {race(device, options, Path(__file__).parent / 'rows' / file, words, Path(path))}",
                flush=True,
            )


if __name__ == "__main__":
    main()
