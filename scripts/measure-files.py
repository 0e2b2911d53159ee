#!/usr/bin/env python3
"""Prints the processor time and peak memory of `faltung run` as pixels and files grow, and on false headers.

Needs NumPy, Pillow and GNU time.
"""

import argparse
import os
import struct
import subprocess
import tempfile
import zlib
from pathlib import Path

import numpy as np
from PIL import Image

BLUR = 'input x: f32[H, W, 3]\noutput y = convolve(x, ones((3, 3, 1)) / 10, "same", axes=(0, 1))\n'


def measure(tool: Path, title: str, *bindings: str) -> None:
    command = ["time", "-o", "usage", "-f", "%U %S %M", str(tool), "run", "blur.fal", "--device", "0", *bindings]
    said = subprocess.run(command, capture_output=True, text=True, check=False).stderr
    user, system, kibibytes = map(float, Path("usage").read_text().split()[-3:])
    print(f"{title:24} {user + system:6.2f} s {kibibytes * 1024 / 1e6:6.0f} MB  {said.strip()}", flush=True)


def draw(path: str, height: int, width: int) -> None:
    Image.fromarray(np.random.default_rng(1).integers(100, 116, (height, width, 3), np.uint8)).save(path)


def measure_growth(tool: Path) -> None:
    for height in (1, 1000, 10000):
        draw("one.png", height, 1000)
        measure(tool, f"{height} x 1000 pixels", "x=one.png", "y=out.png")
    draw("one.png", 200, 300)
    for count in (10, 100, 1000):
        Path(f"in{count}").mkdir()
        for i in range(count):
            os.link("one.png", f"in{count}/{i}.png")
        measure(tool, f"{count} files", f"x=in{count}/*.png", "y=out/{stem}.png")


def false_headers(tool: Path) -> dict[str, bytes]:
    """Files of 1 MB or so that each promise hundreds of MB or more."""
    noise = np.random.default_rng(1).random((600, 600, 3), np.float32)
    np.save("noise.npy", noise)
    Path("write.fal").write_text(
        "input x: f32[H, W, 3]\noutput exr = x\noutput wav = reshape(x, (-1,))\noutput flac = reshape(x, (-1,))\n"
    )
    outputs = [f"{suffix}=noise.{suffix}" for suffix in ("exr", "wav", "flac")]
    subprocess.run([tool, "run", "write.fal", "x=noise.npy", *outputs, "--rate=8000", "--device=0"], check=True)
    picture = Image.fromarray((noise * 255).astype(np.uint8))
    picture.save("noise.png")
    picture.save("noise.jpg", progressive=True, quality=95)
    picture.save("noise.tif", compression="tiff_adobe_deflate", strip_size=1 << 30)

    def patched(suffix: str, *changes: tuple[bytes, int, bytes]) -> bytes:
        content = bytearray(Path(f"noise.{suffix}").read_bytes())
        for landmark, offset, new in changes:
            at = content.index(landmark) + offset
            content[at : at + len(new)] = new
        return bytes(content)

    header = b"IHDR" + struct.pack(">IIBBBBB", 600, 500000, 8, 2, 0, 0, 0)
    tags = [(struct.pack("<HHI", tag, 3, 1), 8, b"\x60\xea") for tag in (256, 257, 278)]
    return {
        "npy": patched("npy", (b"(600, ", 0, b"(99999999,600,3)}")),
        "png": patched("png", (b"IHDR", 0, header + struct.pack(">I", zlib.crc32(header)))),
        "jpg": patched("jpg", (b"\xff\xc2", 5, struct.pack(">HH", 20000, 20000))),
        "tif": patched("tif", *tags),
        "exr": patched("exr", (b"dataWindow", 29, struct.pack("<i", 200000))),
        "wav": patched("wav", (b"data", 4, struct.pack("<I", 4000000000))),
        "flac": patched("flac", (b"fLaC", 22, b"\xff")),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--faltung", type=Path, default=Path(__file__).parents[1] / "build/faltung")
    tool = parser.parse_args().faltung.resolve()
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        Path("blur.fal").write_text(BLUR)
        for suffix, content in false_headers(tool).items():
            Path("false").write_bytes(content)
            measure(tool, f"false {suffix} header", "x=false", "y=out.npy")
        measure_growth(tool)


if __name__ == "__main__":
    main()
