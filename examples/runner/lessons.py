"""One function a lesson. Each makes its data, runs the lesson, checks the result, and returns a picture of it."""

from collections.abc import Callable

import numpy as np
from scipy import ndimage, signal, sparse, special
from scipy.sparse.linalg import spsolve

from . import algorithms, draw
from .data import chart, night, tune
from .tool import Array, Tool, error, expect


def diffraction(tool: Tool) -> Array:
    n = tool.size(192, 24)
    slot = np.zeros((n, n))
    slot[2:7, 3:15] = 1
    [star] = tool.run("01_diffraction", "star", aperture=slot)
    angle = 2 * np.pi * np.fft.fftshift(np.fft.fftfreq(4 * n))
    power = np.outer(special.diric(angle, 5), special.diric(angle, 12)) ** 2
    expect("error from a slot's analytic pattern", error(star, 1 + np.log10(np.maximum(power, 1e-6)) / 6), 1e-5)

    [aperture] = tool.run("data/mirror", "aperture", N=n)
    [star] = tool.run("01_diffraction", "star", aperture=aperture)
    expect("the middle's distance from full brightness", abs(star[2 * n, 2 * n] - 1), 1e-6)
    return draw.join(
        [draw.enlarge(draw.shade(0.75 * aperture, draw.EMBER), 2), draw.shade(star[n:-n, n:-n], draw.EMBER)]
    )


def blur(tool: Tool) -> Array:
    image, radius = chart(tool), tool.size(12, 5)
    dark, blurred = tool.run("02_blur", "dark", "blurred", image=image, R=radius)
    y, x = np.ogrid[-radius : radius + 1, -radius : radius + 1]
    disc = (np.hypot(x, y) <= radius)[:, :, None]
    for got, mode in ((dark, "constant"), (blurred, "mirror")):
        want = ndimage.convolve(image.astype(float), disc / disc.sum(), mode=mode)
        expect(f"error from SciPy's mode '{mode}'", error(got, want), 1e-6)
    return draw.join([image, dark, blurred])


def bloom(tool: Tool) -> Array:
    image = night(tool)
    [psf] = tool.run("demo/star", "psf", K=tool.size(151, 31))
    [result] = tool.run("03_bloom", "result", image=image, psf=psf, threshold=0.7, gain=120)
    glow = signal.fftconvolve(np.maximum(image.astype(float) - 0.7, 0), psf.astype(float), "same", (0, 1))
    expect(
        "error of the added light from SciPy's", error(result - image, (1 - image) * -np.expm1(-120 * glow)), 1e-5
    )
    wild, tame = image.copy(), image.copy()
    wild[5, 5], wild[9, 20], wild[20, 9] = np.inf, 1e7, np.nan
    tame[5, 5], tame[9, 20], tame[20, 9] = 1, 1, 0
    blooms = [tool.run("03_bloom", "result", image=picture, psf=psf)[0] for picture in (wild, tame)]
    expect("what wild pixels change", error(*blooms), 0)
    return draw.join([image, result])


def reverb(tool: Tool) -> Array:
    dry = tune(tool)
    [room] = tool.run("data/hall", "room", M=tool.size(32000, 3000))
    [sound] = tool.run("04_reverb", "sound", dry=dry[None], room=room)
    padded = np.pad(dry, (0, room.shape[1] - 1))
    want = [0.4 * padded + 0.6 * np.convolve(dry.astype(float), ear) for ear in room]
    expect("error from NumPy's direct sum", error(sound, want), 1e-6)
    return draw.join([draw.waveform(wave / np.abs(wave).max(), 840, 110) for wave in (padded, *sound)], 0)


def spectrogram(tool: Tool) -> Array:
    sound, length, hop = tune(tool), tool.size(640, 128), 76
    [picture] = tool.run("05_spectrogram", "picture", sound=sound, L=length, hop=hop)
    *_, spectra = signal.stft(sound.astype(float), 1, "hann", length, length - hop, boundary=None, padded=False)
    amplitude = 10 ** (4 * (picture[::-1].astype(float) - 1))
    expect("error from SciPy's amplitudes", error(amplitude, np.maximum(2 * np.abs(spectra), 1e-4)), 1e-5)

    t, sweep = np.arange(len(sound)), 0.4 / len(sound)
    chirp = np.cos(2 * np.pi * (0.05 * t + sweep * t**2 / 2))
    [ridge] = tool.run("05_spectrogram", "picture", sound=chirp, L=length, hop=hop)
    pitch = 0.05 + sweep * (length / 2 + hop * np.arange(ridge.shape[1]))
    expect("bins from a chirp's true pitch", np.abs(ridge[::-1].argmax(0) - length * pitch).max(), 0.51)
    return draw.shade(picture * 1.15, draw.EMBER)


def wiener(tool: Tool) -> Array:
    image = chart(tool)
    [psf] = tool.run("data/shake", "psf", K=tool.size(25, 11))
    blurred = ndimage.convolve(image, psf[:, :, None], mode="wrap")
    blurred += np.random.default_rng(0).normal(0, 0.001, image.shape)
    [restored] = tool.run("06_wiener", "restored", blurred=blurred, psf=psf, noise=0.0002)
    expect("share of the blur's error that is left", error(restored, image) / error(blurred, image), 0.2)

    even = np.zeros((4, 4))
    even[1, 1:3] = 0.8, 0.2
    smeared = ndimage.convolve(image, even[:, :, None], mode="wrap", origin=(-1, -1, 0))
    [unmoved] = tool.run("06_wiener", "restored", blurred=smeared, psf=even, noise=1e-7)
    expect("error after a blur of an even size", error(unmoved, image), 1e-5)

    shown = blurred.copy()
    inset = draw.enlarge(draw.shade(psf / psf.max(), draw.GREY), 2)
    shown[: len(inset), : len(inset)] = inset
    return draw.join([image, shown, restored])


def ten_rounds(observed: Array, psf: Array) -> Array:
    estimate, (height, width), start = observed, observed.shape, len(psf) // 2
    for _ in range(10):
        ratio = observed / signal.convolve2d(estimate, psf, "same")
        estimate = estimate * signal.correlate2d(ratio, psf)[start : start + height, start : start + width]
    return estimate


def richardson_lucy(tool: Tool) -> Array:
    [sky] = tool.run("data/galaxy", "sky", H=tool.size(224, 48))
    reach = tool.size(10, 3)
    y, x = np.ogrid[-reach : reach + 1, -reach : reach + 1]
    psf = (1 + ((x + 0.3 * y - 0.4) ** 2 + y**2) / 7) ** -2.5
    psf /= psf.sum()
    observed = np.random.default_rng(0).poisson(signal.fftconvolve(sky, psf, "same")).astype(float)
    results = [observed]
    for rounds in (10, 200):
        results += tool.run("07_richardson_lucy", "restored", observed=observed, psf=psf, rounds=rounds)
        left = error(results[-1], sky) / error(results[-2], sky)
        expect(f"error after {rounds} rounds, as a share of the one before", left, 0.95)
        expect("light gained or lost", error(results[-1].sum(dtype=float), observed.sum()), 1e-5)
    expect("error from ten rounds in SciPy", error(results[1], ten_rounds(observed, psf)), 1e-5)

    dark = np.random.default_rng(1).poisson(3, (40, 40)).astype(float)
    dark[8:16, 8:16] += 1e8 * np.outer(*2 * [np.hanning(10)[1:-1]]) / 20
    even = dark[8:16, 8:16] / dark[8:16, 8:16].sum()
    [restored] = tool.run("07_richardson_lucy", "restored", observed=dark, psf=even, rounds=10)
    want = ten_rounds(dark, even)
    expect("error beside a star of 1e8, at worst", np.max(np.abs(restored - want) / (want + 1e-3)), 1e-4)
    return draw.join([draw.shade(np.arcsinh(result / 700) / 3.8, draw.ICE) for result in results])


def phase_correlation(tool: Tool) -> Array:
    scene, reach, count = night(tool).mean(-1), tool.size(12, 4), tool.size(32, 6)
    random = np.random.default_rng(0)
    shifts = random.integers(-reach, reach + 1, (count, 2))
    shifts[0] = 0
    shots = np.stack([np.roll(scene, shift, (0, 1)) for shift in shifts])
    shots += random.normal(0, 0.06, shots.shape)
    found, stacked = tool.run("08_phase_correlation", "shifts", "stacked", shots=shots)
    expect("pixels from the true shifts", np.abs(found - shifts).max(), 0)
    want = np.mean([np.roll(shot, -shift, (0, 1)) for shot, shift in zip(shots, shifts, strict=True)], 0)
    expect("error from the true stack", error(stacked, want), 1e-5)
    height, width = scene.shape
    part = np.s_[height // 6 :, width * 5 // 12 :]
    return draw.join([draw.shade(2 * view[part], draw.GREY) for view in (shots[0], shots.mean(0), stacked)])


def propagation(tool: Tool) -> Array:
    n, pitch, wavelength = tool.size(280, 48), 8e-6, 532e-9
    y, x = pitch * (np.indices((n, n)) - n // 2)
    radius = np.hypot(x, y)

    # A Gaussian beam stays one. This form is paraxial, which is true here to a few parts in a million.
    waist, z = 5 * pitch, 2.0**-7
    [arrived, _] = tool.run("09_propagation", "arrived", "intensity", field=np.exp(-((radius / waist) ** 2)), z=z)
    q = 1 + 1j * z * wavelength / (np.pi * waist**2)
    beam = np.exp(2j * np.pi * z / wavelength - (radius / waist) ** 2 / q) / q
    expect("error from a Gaussian beam, phase included", error(arrived, beam), 5e-5)

    sides = np.max([x * np.cos(a) + y * np.sin(a) for a in np.arange(6) * np.pi / 3], 0)
    iris = special.expit(0.33 * n - sides / pitch)
    distances = np.array([0.025, 0.075, 0.2]) * n / 280
    planes = [tool.run("09_propagation", "arrived", "intensity", field=iris, z=z)[1] for z in distances]
    expect("light gained or lost", error(planes[0].sum(dtype=float), np.sum(iris**2)), 1e-3)
    return draw.join([draw.shade(plane / 2.4, draw.LASER) for plane in planes])


def poisson(tool: Tool) -> Array:
    height, width = tool.size(319, 23), tool.size(839, 44)
    y, x = np.indices((height, width)) + 1.0
    arch_y, arch_x = y * (height + 1 - y), x * (width + 1 - x)
    [potential] = tool.run("10_poisson", "potential", charge=2 * (arch_y + arch_x))
    expect("error from an analytic solution", error(potential, arch_y * arch_x), 1e-6)

    charges = [
        (0.35, 0.14, 1),
        (0.68, 0.3, -1),
        (0.3, 0.47, -0.8),
        (0.62, 0.6, 1.1),
        (0.4, 0.84, -1),
        (0.75, 0.88, 0.6),
    ]
    spread = (height / 20) ** 2
    charge = np.sum(
        [q * np.exp(-((y - v * height) ** 2 + (x - u * width) ** 2) / spread) for v, u, q in charges], 0
    )
    [potential] = tool.run("10_poisson", "potential", charge=charge)
    along_x, along_y = (sparse.diags([-1.0, 2.0, -1.0], [-1, 0, 1], (n, n)) for n in (width, height))
    want = spsolve(sparse.kronsum(along_x, along_y, "csc"), charge.ravel()).reshape(charge.shape)
    expect("error from a sparse solver", error(potential, want), 1e-6)
    level = potential / np.abs(potential).max()
    return draw.shade(0.5 + level / 2, draw.POLES) * (1 - 0.45 * draw.contours(14 * level))[:, :, None]


def demagnetisation(tool: Tool) -> Array:
    depth, height, width = 3, tool.size(160, 10), tool.size(420, 12)
    [tensor] = tool.run("data/newell", "tensor", D=depth, H=height, W=width)

    direction = np.array([2, -3, 6]) / 7
    cube = np.zeros((3, depth, height, width))
    cube[:, :, :depth, :depth] = direction[:, None, None, None]
    [h] = tool.run("11_demagnetisation", "h", m=cube, tensor=tensor)
    expect(
        "error from a cube's factor of 1/3", error(h[:, :, :depth, :depth].mean((1, 2, 3)), -direction / 3), 1e-5
    )
    away = np.array([0, 7, 9])
    dipole = (
        depth**3 * (3 * away * (away @ direction) / (away @ away) - direction) / (4 * np.pi * (away @ away) ** 1.5)
    )
    expect("error from a dipole's field, some way off", error(h[:, 1, 8, 10], dipole), 5e-3)

    # A horseshoe that faces the end of a bar.
    y, x = (np.indices((height, width)) + 0.5) / height
    y, bend = y - 0.5, np.minimum(x - 0.6, 0)
    radius = np.hypot(y, bend) + 1e-9
    horseshoe = special.expit(2 * height * (0.06 - np.abs(radius - 0.22))) * (x < 1.05)
    bar = (np.abs(y) < 0.06) & (np.abs(x - 1.95) < 0.3)
    m = np.stack([0 * y, horseshoe * bend / radius, horseshoe * -y / radius + bar])
    [h] = tool.run("11_demagnetisation", "h", m=np.repeat(m[:, None], depth, 1), tensor=tensor)
    down, right = (ndimage.zoom(part, 2, order=1) for part in (h[:, 1] + m)[1:])
    strength = np.clip(1.05 + np.log10(np.hypot(down, right) + 1e-12) / 6, 0, 1)
    return draw.shade(strength * (0.55 + 0.6 * draw.filings(down, right)), draw.EMBER)


LESSONS: dict[str, Callable[[Tool], Array]] = {
    "01_diffraction": diffraction,
    "02_blur": blur,
    "03_bloom": bloom,
    "04_reverb": reverb,
    "05_spectrogram": spectrogram,
    "06_wiener": wiener,
    "07_richardson_lucy": richardson_lucy,
    "08_phase_correlation": phase_correlation,
    "09_propagation": propagation,
    "10_poisson": poisson,
    "11_demagnetisation": demagnetisation,
    "12_hologram": algorithms.hologram,
    "13_ptychography": algorithms.ptychography,
    "14_mri": algorithms.mri,
    "15_back_projection": algorithms.back_projection,
    "16_streaming_reverb": algorithms.streaming_reverb,
}
