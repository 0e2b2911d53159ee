#!/usr/bin/env python3
"""Compares the tool with Python's readers, on scikit-image's pictures and on files that either side writes.

Needs: pip install scikit-image imagecodecs soundfile OpenEXR
"""

import argparse
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import imagecodecs
import imageio.v3 as imageio
import numpy as np
import OpenEXR
import skimage
import soundfile
import tifffile
from PIL import Image, ImageOps

Case = tuple[Path, np.ndarray]
random = np.random.default_rng(1)


def by_pillow(path: Path) -> np.ndarray:
    picture = ImageOps.exif_transpose(Image.open(path))
    return np.asarray(picture.convert("RGB") if picture.mode == "P" else picture)


def by_openexr(path: Path) -> np.ndarray:
    return next(iter(OpenEXR.File(str(path)).channels().values())).pixels


def by_soundfile(path: Path) -> np.ndarray:
    return soundfile.read(path)[0].T


def shipped() -> Iterator[Case]:
    for path in sorted(Path(skimage.__file__).with_name("data").iterdir()):
        if path.suffix == ".npy":
            yield path, np.load(path)
        elif path.suffix == ".png" and path.read_bytes()[24] == 16:  # Pillow keeps only 8 bits of colour.
            yield path, imagecodecs.imread(path)
        elif path.suffix in (".png", ".jpg", ".gif"):
            yield path, skimage.io.imread(path)
        elif path.suffix == ".tif":
            with tifffile.TiffFile(path) as tiff:  # Samples that lie in planes come last, as in any picture.
                series = tiff.series[0]
                yield path, np.moveaxis(series.asarray(), series.axes.find("S"), -1)


def made_tiffs() -> Iterator[Case]:
    counts = random.integers(0, 65536, (2, 3, 37, 41), np.uint16)
    colour = random.integers(0, 256, (37, 41, 3), np.uint8)
    variants: dict[str, tuple[np.ndarray, dict[str, object]]] = {
        "tiled": (counts[0], {"tile": (16, 32), "compression": "lzw", "predictor": True, "byteorder": ">"}),
        "big": (counts[0].astype(np.uint32) * 65537, {"bigtiff": True, "compression": "zstd"}),
        "signed": (counts[0].view(np.int16), {"compression": "packbits", "rowsperstrip": 5}),
        "float": (random.normal(size=(3, 37, 41)).astype("f4"), {"compression": "zlib", "predictor": True}),
        "half": (random.normal(size=(3, 37, 41)).astype("f2"), {}),
        "imagej": (counts, {"imagej": True}),
        "ome": (counts, {"ome": True}),
        "shaped": (counts, {}),
        "jpeg": (colour, {"compression": "jpeg", "photometric": "rgb"}),
    }
    for name, (array, options) in variants.items():
        tifffile.imwrite(path := Path(f"{name}.tif"), array, **{"photometric": "minisblack", **options})
        yield path, tifffile.imread(path)


def made_pictures() -> Iterator[Case]:
    picture = Image.fromarray(random.integers(0, 256, (37, 41, 3), np.uint8))
    for orientation in range(1, 9):
        exif = Image.Exif()
        exif[0x112] = orientation
        picture.save(path := Path(f"turned{orientation}.jpg"), exif=exif, progressive=orientation % 2 == 0)
        yield path, by_pillow(path)
    for mode, name in (("P", "palette.png"), ("P", "palette.tif"), ("1", "bits.png"), ("LA", "alpha.tif")):
        picture.convert(mode).save(name)
        yield Path(name), by_pillow(Path(name))
    pixels = random.random((70, 41, 4)).astype("f2")
    for name in ("NO", "RLE", "ZIPS", "ZIP", "PIZ", "PXR24", "B44", "DWAA"):
        header = {"compression": getattr(OpenEXR, f"{name}_COMPRESSION"), "type": OpenEXR.scanlineimage}
        if name in ("ZIP", "PIZ"):
            header |= {"type": OpenEXR.tiledimage, "tiles": OpenEXR.TileDescription()}
        OpenEXR.File(header, {"RGBA": pixels.round(1)}).write(str(path := Path(f"{name}.exr")))
        yield path, by_openexr(path)


def made_sounds() -> Iterator[Case]:
    samples = random.uniform(-1, 1, (3000, 2))
    kinds = [
        ("wav", "WAV", kind) for kind in ("PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT", "ULAW", "IMA_ADPCM")
    ]
    kinds += [("wav", "RF64", "DOUBLE"), ("wav", "WAVEX", "PCM_24"), ("flac", "FLAC", "PCM_24")]
    for suffix, container, kind in kinds:
        soundfile.write(path := Path(f"{container}-{kind}.{suffix}"), samples, 44100, kind, format=container)
        yield path, by_soundfile(path)


def copy(tool: Path, rank: int, source: Path, target: Path, *options: str) -> str:
    """Returns what the tool said."""
    Path("copy.fal").write_text(f"input x: f64[{', '.join('ABCDE'[:rank])}]\noutput y = x\n")
    command = [str(tool), "run", "copy.fal", f"x={source}", f"y={target}", "--device", "0", *options]
    return subprocess.run(command, capture_output=True, text=True, check=False).stderr.strip()


def difference(found: np.ndarray, wanted: np.ndarray) -> float:
    found, wanted = skimage.img_as_float64(found), skimage.img_as_float64(wanted)
    return float(np.abs(found - wanted).max()) if found.shape == wanted.shape else np.inf


def read_by_us(tool: Path) -> Iterator[tuple[str, float | str]]:
    for cases in (shipped, made_tiffs, made_pictures, made_sounds):
        for path, wanted in cases():
            said = copy(tool, wanted.ndim, path, Path("read.npy"))
            yield f"{cases.__name__} {path.name}", said or difference(np.load("read.npy"), wanted)


def written_by_us(tool: Path) -> Iterator[tuple[str, float | str]]:
    def levels(*shape: int) -> np.ndarray:
        return random.integers(0, 256, shape) / 255

    sound = random.integers(-128, 128, (2, 500)) / 128
    pictures: list[Callable[[Path], np.ndarray]] = [by_pillow, imageio.imread]
    cases: list[tuple[str, np.ndarray, str, list[Callable[[Path], np.ndarray]]]] = [
        ("a.png", levels(9, 7, 4), "8", pictures),
        ("b.png", levels(9, 7), "16", pictures),
        ("a.jpg", np.full((9, 7, 3), 0.2), "8", pictures),
        ("a.tif", levels(9, 7, 4), "8", [*pictures, tifffile.imread]),
        ("b.tif", levels(9, 7), "16", [*pictures, tifffile.imread]),
        ("c.tif", levels(5, 9, 7), "32", [tifffile.imread]),
        ("d.tif", levels(2, 5, 9, 7), "16", [tifffile.imread]),
        ("a.exr", levels(40, 7, 4).astype("f4"), "32", [by_openexr]),
        ("a.wav", sound, "8", [by_soundfile]),
        ("b.wav", sound, "16", [by_soundfile]),
        ("c.wav", sound, "24", [by_soundfile]),
        ("d.wav", sound, "32", [by_soundfile]),
        ("a.flac", sound, "24", [by_soundfile]),
        ("a.csv", levels(9, 7), "32", [lambda path: np.loadtxt(path, delimiter=",")]),
    ]
    for name, array, depth, readers in cases:
        np.save("written.npy", array)
        said = copy(tool, array.ndim, Path("written.npy"), Path(name), "--depth", depth, "--rate", "8000")
        yield f"written {name} {depth}", said or max(difference(read(Path(name)), array) for read in readers)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--faltung", type=Path, default=Path(__file__).parents[1] / "build/faltung")
    tool = parser.parse_args().faltung.resolve()
    failures = 0
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for comparison in (read_by_us, written_by_us):
            for name, outcome in comparison(tool):
                # scikit-image multiplies by 1 / 255 where the tool divides, which differs in the last bit.
                good = "it is a GIF" in outcome if isinstance(outcome, str) else outcome < 1e-15
                failures += not good
                print("ok  " if good else "FAIL", name, outcome, flush=True)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
