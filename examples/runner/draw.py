"""Turns arrays into the gallery's pictures. A panel is an array of [H, W, 3] from 0 to 1."""

from pathlib import Path

import numpy as np
from PIL import Image

from .tool import Array

GREY = ("000000", "ffffff")
EMBER = ("04030f", "2b1160", "8a226a", "e2513c", "fbae2a", "fffbd8")
ICE = ("02030a", "12285c", "2f78b7", "9fd8ee", "ffffff")
LASER = ("000502", "04481c", "1fb53c", "b4f58c", "ffffff")
POLES = ("14306e", "4f9bd0", "f7f5ef", "ee8a58", "8c1526")


def shade(values: Array, ramp: tuple[str, ...]) -> Array:
    """Colours values from 0 to 1."""
    colours = np.array([list(bytes.fromhex(colour)) for colour in ramp]) / 255
    stops = np.linspace(0, 1, len(ramp))
    return np.stack([np.interp(values, stops, channel) for channel in colours.T], -1)


def enlarge(panel: Array, factor: int) -> Array:
    return panel.repeat(factor, 0).repeat(factor, 1)


def waveform(sound: Array, width: int, height: int) -> Array:
    """Each column shows how much of its time the sound spends beyond each level."""
    columns = sound[: len(sound) // width * width].reshape(width, -1)
    levels = np.linspace(1, -1, height)[:, None, None]
    beyond = np.mean(columns * np.sign(levels) >= np.abs(levels), -1)
    return shade(np.sqrt(1.6 * beyond), ICE)


def contours(values: Array) -> Array:
    """1 on the lines where the values are a whole number and a half, and 0 a pixel away."""
    slope = np.hypot(*np.gradient(values)) + 1e-9
    return np.clip(1 - np.abs(values % 1 - 0.5) / slope, 0, 1)


def filings(down: Array, right: Array) -> Array:
    """Noise smeared along the lines of a field, from 0 to 1."""
    height, width = down.shape
    noise = np.random.default_rng(0).standard_normal(down.shape)
    strength = np.hypot(down, right) + 1e-30
    total = np.zeros(down.shape)
    for sign in (1, -1):
        y, x = np.indices(down.shape) + 0.5
        for _ in range(24):
            at = np.clip(y, 0, height - 1).astype(int), np.clip(x, 0, width - 1).astype(int)
            total += noise[at] * (y >= 0) * (y < height) * (x >= 0) * (x < width)
            y, x = y + sign * down[at] / strength[at], x + sign * right[at] / strength[at]
    return np.clip(0.5 + total / (5 * total.std()), 0, 1)


def join(panels: list[Array], axis: int = 1) -> Array:
    """Sets panels side by side, or with an axis of 0 one above another."""
    gap = np.ones_like(np.take(panels[0], range(4), axis))
    return np.concatenate([part for panel in panels for part in (gap, panel)][1:], axis)


def save(panel: Array, path: Path) -> None:
    """Writes a PNG, with a palette if that loses little."""
    exact = Image.fromarray(np.round(255 * np.clip(panel, 0, 1)).astype(np.uint8))
    few = exact.quantize(256, Image.Quantize.MAXCOVERAGE, kmeans=1, dither=Image.Dither.NONE)
    loss = np.abs(np.asarray(few.convert("RGB"), int) - np.asarray(exact, int)).mean()
    (few if loss < 1.2 else exact).save(path, optimize=True)
