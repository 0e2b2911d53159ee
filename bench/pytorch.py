#!/usr/bin/env python3
"""Times the whole applications in Faltung and in PyTorch, eager and compiled, on one card.

faltung-bench checks and times Faltung. Each PyTorch result is checked against Faltung's on the same data, and then
timed by the same method. What depends only on constants is computed beforehand, as Faltung's setup is.
"""

import argparse
import json
import math
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, fft

Sizes = dict[str, int]


@dataclass
class Application:
    arrays: dict[str, Tensor]
    """The inputs and consts of the row's program."""
    inputs: list[Tensor]
    run: Callable[..., dict[str, Tensor]]
    """From the inputs to the outputs by name."""
    tolerance: float = 1e-4


def uniform(low: float, high: float, *shape: int) -> Tensor:
    return torch.rand(shape) * (high - low) + low


def fast_len(n: int) -> int:
    rest = n
    for prime in (2, 3, 5, 7):
        while rest % prime == 0:
            rest //= prime
    return n if rest == 1 else fast_len(n + 1)


def bloom(sizes: Sizes) -> Application:
    h, w, k = sizes["H"], sizes["W"], sizes["K"]
    image, psf = uniform(0, 2, h, w, 3), uniform(0, 8 / k**2, k, k)
    padded = (fast_len(h + k - 1), fast_len(w + k - 1))
    spectrum = fft.rfft2(psf, padded)

    def run(image: Tensor) -> dict[str, Tensor]:
        bright = (image.permute(2, 0, 1) - 0.8).clamp(min=0)
        glow = fft.irfft2(fft.rfft2(bright, padded) * spectrum, padded)
        lit = image + 0.3 * glow[:, k // 2 : k // 2 + h, k // 2 : k // 2 + w].permute(1, 2, 0)
        return {"result": lit / (1 + lit)}

    return Application({"image": image, "psf": psf}, [image], run)


def gated(sizes: Sizes) -> Application:
    b, c, n = sizes["B"], sizes["C"], sizes["L"]
    inputs = {name: uniform(-1, 1, b, c, n).half() for name in ("v", "gate_in", "gate_out")}
    k, skip = uniform(-1, 1, c, n), uniform(-1, 1, c)
    spectrum = fft.rfft(k, 2 * n)

    def run(v: Tensor, gate_in: Tensor, gate_out: Tensor) -> dict[str, Tensor]:
        x = v.float() * gate_in
        y = fft.irfft(fft.rfft(x, 2 * n) * spectrum, 2 * n)[..., :n]
        return {"y": ((y + x * skip[:, None]) * gate_out).half()}

    return Application(inputs | {"k": k, "skip": skip}, list(inputs.values()), run, 1e-3)


def registration(sizes: Sizes) -> Application:
    b, h, w = sizes["B"], sizes["H"], sizes["W"]
    reference = uniform(-1, 1, h, w)
    moving = torch.stack([reference.roll((3 * i + 1, 5 * i + 2), (0, 1)) for i in range(b)])
    spectrum = fft.rfft2(reference).conj().resolve_conj()

    def run(moving: Tensor) -> dict[str, Tensor]:
        cross = fft.rfft2(moving) * spectrum
        peak, at = fft.irfft2(cross / cross.abs().clamp(min=1e-12), (h, w)).flatten(1).max(1)
        return {"shift": torch.stack([at // w, at % w], 1), "peak": peak}

    return Application({"moving": moving, "reference": reference}, [moving], run)


def richardson_lucy(sizes: Sizes) -> Application:
    shape = (sizes["D"], sizes["H"], sizes["W"])
    observed, psf = uniform(100, 4000, *shape).short(), torch.zeros(shape)
    psf[:3, :3, :3] = uniform(0, 1, 3, 3, 3)
    otf = fft.rfftn(psf / psf.sum())
    adjoint = otf.conj().resolve_conj()

    def run(counts: Tensor) -> dict[str, Tensor]:
        estimate = seen = counts.float()
        for _ in range(10):
            ratio = seen / fft.irfftn(fft.rfftn(estimate) * otf, shape).clamp(min=1e-6)
            estimate = estimate * fft.irfftn(fft.rfftn(ratio) * adjoint, shape)
        return {"restored": estimate}

    return Application({"observed": observed, "psf": psf}, [observed], run)


def log_mel(sizes: Sizes) -> Application:
    pcm, mel = uniform(-32768, 32767, sizes["B"], sizes["N"]).short(), uniform(0, 0.1, 80, 201)
    window = torch.hann_window(400)

    def run(pcm: Tensor) -> dict[str, Tensor]:
        bins = torch.view_as_real(torch.stft(pcm / 32768, 400, 160, window=window, return_complex=True))
        return {"y": (mel @ bins.square().sum(-1)).clamp(min=1e-10).log10()}

    return Application({"pcm": pcm, "mel": mel}, [pcm], run)


def contrast_transfer(sizes: Sizes) -> Application:
    b, n = sizes["B"], sizes["N"]
    images, defocus = uniform(-1, 1, b, n, n), uniform(1, 3, b)
    s2 = fft.fftfreq(n)[:, None] ** 2 + fft.rfftfreq(n) ** 2

    def run(images: Tensor, defocus: Tensor) -> dict[str, Tensor]:
        return {"y": fft.irfft2(fft.rfft2(images) * torch.sin(20 * defocus[:, None, None] * s2 + 0.1), (n, n))}

    return Application({"images": images, "defocus": defocus}, [images, defocus], run)


APPLICATIONS = {
    "bloom.fal": bloom,
    "gated.fal": gated,
    "register.fal": registration,
    "richardson_lucy.fal": richardson_lucy,
    "spectrogram.fal": log_mel,
    "ctf.fal": contrast_transfer,
}


def batch_ms(work: Callable[[], object], runs: int) -> float:
    """The time of one run, by the device's clock if there is a device."""
    if not torch.cuda.is_available():
        begin = time.perf_counter()
        for _ in range(runs):
            work()
        return (time.perf_counter() - begin) * 1000 / runs
    start, stop = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
    start.record()
    for _ in range(runs):
        work()
    stop.record()
    stop.synchronize()
    return start.elapsed_time(stop) / runs


def median_ms(work: Callable[[], object], warm_up_ms: float) -> float:
    runs, warm = 1, time.perf_counter() + warm_up_ms / 1000
    while time.perf_counter() < warm:
        runs = min(math.ceil(8 / batch_ms(work, runs)), 256)
    return statistics.median(batch_ms(work, runs) for _ in range(9))


def faltung_outputs(build: Path, program: str, application: Application) -> dict[str, np.ndarray]:
    with tempfile.TemporaryDirectory() as folder:
        for name, array in application.arrays.items():
            np.save(f"{folder}/{name}.npy", array.cpu().numpy())
        outputs = list(application.run(*application.inputs))
        bindings = [f"{name}={folder}/{name}.npy" for name in [*application.arrays, *outputs]]
        subprocess.run([build / "faltung", "run", Path(__file__).parent / "rows" / program, *bindings], check=True)
        return {name: np.load(f"{folder}/{name}.npy") for name in outputs}


def checked_ms(
    run: Callable, application: Application, expected: dict[str, np.ndarray], warm_up_ms: float
) -> float:
    for name, result in run(*application.inputs).items():
        wanted = torch.as_tensor(expected[name]).double()
        error = float((result.double() - wanted).norm() / wanted.norm())
        if not error <= application.tolerance:
            raise SystemExit(f"PyTorch's {name} differs from Faltung's by {error:.1e}")
    return median_ms(lambda: run(*application.inputs), warm_up_ms)


def faltung_rows(options: argparse.Namespace) -> list[dict]:
    with tempfile.NamedTemporaryFile("r") as report:
        settings = [f"--shrink={options.shrink}", f"--warm-up={options.warm_up}", f"--json={report.name}"]
        subprocess.run([options.build / "faltung-bench", "--no-cufft", *settings, *options.rows], check=True)
        return [row for row in json.load(report)["rows"] if row["group"] == "applications"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", default=["applications"])
    parser.add_argument("--build", type=Path, default=Path("build"), help="the folder of faltung and faltung-bench")
    parser.add_argument("--shrink", type=int, default=1)
    parser.add_argument("--warm-up", type=float, default=700, help="milliseconds")
    options = parser.parse_args()

    rows = faltung_rows(options)
    torch.set_default_device("cuda" if torch.cuda.is_available() else "cpu")
    card = torch.cuda.get_device_name() if torch.cuda.is_available() else "the CPU"
    print(f"\nPyTorch {torch.__version__} on {card}")
    print("\n| Row | Faltung ms | Eager ms | Compiled ms | Speed-up |\n|---|--:|--:|--:|--:|")
    for row in rows:
        application = APPLICATIONS[row["program"]](row["sizes"])
        expected = faltung_outputs(options.build, row["program"], application)
        eager = checked_ms(application.run, application, expected, options.warm_up)
        compiled = checked_ms(torch.compile(application.run), application, expected, options.warm_up)
        ours = row["faltung"]["median_ms"]
        cells = f"{ours:.3f} | {eager:.3f} | {compiled:.3f} | {min(eager, compiled) / ours:.2f}x"
        print(f"| `{row['name']}` | {cells} |", flush=True)


if __name__ == "__main__":
    main()
