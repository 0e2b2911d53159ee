"""The lessons from 12 on, which are whole algorithms. Each function is like those of lessons.py."""

import numpy as np

from . import draw
from .data import chart, night, tune
from .tool import Array, Tool, error, expect


def hologram(tool: Tool) -> Array:
    picture = chart(tool).mean(axis=-1)
    start = np.random.default_rng(0).uniform(0, 2 * np.pi, picture.shape).astype(np.float32)
    plate, wall = tool.run("12_hologram", "plate", "wall", picture=picture, start=start)
    thrown = np.abs(np.fft.fft2(np.exp(1j * plate.astype(float)), norm="ortho")) ** 2 * picture.mean()
    expect("error from the light that NumPy finds for the plate", error(wall, thrown), 1e-5)
    expect("that light's error from the picture", error(thrown, picture), 0.1)
    return draw.join([draw.shade(part, draw.EMBER) for part in (plate / (2 * np.pi), np.clip(wall, 0, 1))])


def ptychography(tool: Tool) -> Array:
    n, m = tool.size(176, 48), tool.size(64, 24)
    phases = 2 * (night(tool).mean(-1)[-n:, -n:] ** 0.5 - 0.4)
    [wheel] = tool.run("data/chart", "image", H=n, W=n)
    specimen = (0.3 + 0.7 * wheel.mean(-1)) * np.exp(1j * phases)
    squares = np.sum((np.indices((m, m)) / m - 0.5) ** 2, 0)
    probe = np.exp(-((squares / 0.17) ** 3) + 3j * m * squares)
    steps = np.arange(0, n - m + 1, m // 6)
    corners = np.stack(np.meshgrid(steps, steps), -1).reshape(-1, 2)
    corners = np.clip(corners + np.random.default_rng(0).integers(-2, 3, corners.shape), 0, n - m)
    patches = np.stack([specimen[row : row + m, column : column + m] for row, column in corners])
    patterns = np.abs(np.fft.fft2(patches * probe, norm="ortho")) ** 2
    given = {"patterns": patterns, "corners": corners, "probe": probe}
    [found] = tool.run("13_ptychography", "specimen", N=n, rounds=tool.size(200, 100), **given)

    lit = np.s_[m // 4 : -m // 4, m // 4 : -m // 4]
    found = found[lit] * np.exp(1j * np.angle(np.vdot(found[lit], specimen[lit])))  # No camera sees a common phase.
    expect("error from the specimen", error(found, specimen[lit]), 0.01)
    seen = np.log10(np.fft.fftshift(patterns[len(patterns) // 2 + 3]) + 1e-3) / 4.5 + 0.7
    return draw.join(
        [
            draw.shade(draw.enlarge(seen, len(found) // m + 1)[: len(found), : len(found)], draw.LASER),
            draw.shade(np.abs(found), draw.GREY),
            draw.shade(np.angle(found) / 2 + 0.4, draw.EMBER),
        ]
    )


def mri(tool: Tool) -> Array:
    n = tool.size(192, 24)
    head, _, _ = tool.run("data/phantom", "head", "degrees", "shadows", N=n)
    pixel = np.arange(n) - n // 2
    y, x = pixel[:, None] / n, pixel / n
    places = [(u, v) for u in (-0.5, 0.5) for v in (-0.5, 0.5)]
    coils = np.stack([np.exp(-((x - u) ** 2) - (y - v) ** 2 + 2j * (u * y - v * x)) for u, v in places])
    coils /= np.linalg.norm(coils, axis=0)

    # Spokes through the middle, too few for gridding alone. The transform along them is exact.
    spokes = n // 2
    radius, angle = np.meshgrid((np.arange(2 * n) + 0.5) / (2 * n) - 0.5, np.arange(spokes) * np.pi / spokes)
    path = np.stack([radius * np.sin(angle), radius * np.cos(angle)], -1).reshape(-1, 2).astype(np.float32)
    weights = np.abs(radius).ravel() * np.pi / (2 * n * spokes)
    down, across = (np.exp(-2j * np.pi * np.outer(frequency.astype(float), pixel)) for frequency in path.T)
    samples = np.sum(down @ (coils * head) * across, -1)

    given = {"samples": samples, "path": path, "weights": weights, "coils": coils}
    first, picture, rounds = tool.run("14_mri", "first", "picture", "rounds", **given)
    exact = np.sum(coils.conj() * ((down.conj().T * (samples * weights)[:, None]) @ across.conj()), 0)
    expect("gridding's error from an exact non-uniform transform", error(first, exact), 2e-5)
    expect("share of gridding's error that is left", error(picture, head) / error(first, head), 0.7)
    heard = np.sum(down @ (coils * picture) * across, -1)
    expect("error of the picture's samples", error(heard * weights**0.5, samples * weights**0.5), 0.01)
    expect("rounds, of the 40 allowed", float(rounds), 39)

    shown = path.reshape(spokes, -1, 2)[::2].reshape(-1, 2)
    visited = np.histogram2d(shown[:, 0], shown[:, 1], n, [[-0.5, 0.5]] * 2)[0]
    views = [draw.shade(2 * np.abs(view), draw.GREY) for view in (first, picture)]
    return draw.join([draw.shade(0.35 * visited**0.5, draw.ICE), *views])


def back_projection(tool: Tool) -> Array:
    n = tool.size(256, 48)
    head, degrees, shadows = tool.run("data/phantom", "head", "degrees", "shadows", N=n)
    [found] = tool.run("15_back_projection", "slice", shadows=shadows, degrees=degrees)
    expect("error from the head, whose shadows are exact", error(found, head), 1.6 / n**0.5)
    expect("mass gained or lost", error(found.sum(), head.sum()), 0.02)
    return draw.join([draw.shade(shadows[::2] / shadows.max(), draw.ICE), draw.shade(2 * found, draw.GREY)])


def streaming_reverb(tool: Tool) -> Array:
    [room] = tool.run("data/hall", "room", M=tool.size(32000, 1500))
    dry = np.pad(tune(tool), (0, room.shape[1]))
    blocks = dry[: len(dry) // 256 * 256].reshape(-1, 256)
    sound = np.hstack(list(tool.stream("16_streaming_reverb", "sound", "block", blocks, room=room)))
    dry = blocks.ravel().astype(float)
    want = [0.4 * dry + 0.6 * np.convolve(dry, ear)[: len(dry)] for ear in room]
    expect("error from NumPy's direct sum over the whole sound", error(sound, want), 1e-6)
    return draw.join([draw.waveform(wave / np.abs(wave).max(), 840, 110) for wave in (dry, sound[0])], 0)
