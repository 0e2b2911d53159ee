"""Two of the lessons against scikit-image, on the photographs that it bundles."""

import functools
from pathlib import Path

import faltung
import numpy as np
import pytest
from scipy import ndimage
from skimage import color, data, registration, restoration


@functools.cache
def lesson(name):
    path = Path(__file__).parents[2] / "examples" / name
    return faltung.compile(path.read_text(), name=path.name)


@pytest.mark.parametrize("name", ["astronaut", "chelsea", "coffee", "immunohistochemistry"])
def test_wiener(name):
    rng = np.random.default_rng(0)
    sharp = getattr(data, name)()[100:228, 150:310] / 255  # One shape, since a software driver is slow to compile.
    psf = rng.random((7, 7)) ** 4  # Lopsided, so that a flip or a shift would show.
    psf /= psf.sum()
    blurred = ndimage.convolve(sharp, psf[:, :, None], mode="wrap") + rng.normal(0, 0.002, sharp.shape)

    got = lesson("06_wiener.fal")(blurred=blurred, psf=psf, noise=0.002)

    # The lesson takes the picture's spectrum to be flat. The default of `reg` is a Laplacian.
    channels = [restoration.wiener(c, psf, 0.002, reg=np.ones((1, 1))) for c in np.moveaxis(blurred, 2, 0)]
    difference = abs(got - np.stack(channels, 2).clip(0, 1)).max()
    print(f"{name}: greatest difference {difference:.2g}")
    assert difference < 1e-5
    assert np.linalg.norm(got - sharp) < np.linalg.norm(blurred - sharp) / 2


@pytest.mark.parametrize("name", ["astronaut", "camera", "coffee", "coins", "moon"])
def test_phase_correlation(name):
    photograph = getattr(data, name)() / 255
    grey = (color.rgb2gray(photograph) if photograph.ndim == 3 else photograph)[80:, 120:]
    corners = np.array([(20, 20), (27, 9), (0, 39), (33, 21), (20, 20)])
    shots = np.stack([grey[top : top + 128, left : left + 160] for top, left in corners])
    shots += np.random.default_rng(0).normal(0, 0.01, shots.shape)

    got = lesson("08_phase_correlation.fal")(shots=shots)

    # scikit-image gives the shift that moves a shot back, and the lesson how far it has moved.
    back = np.array([registration.phase_cross_correlation(shots[0], shot)[0] for shot in shots], int)
    np.testing.assert_array_equal(got.shifts, -back)
    np.testing.assert_array_equal(got.shifts, corners[0] - corners)
    stacked = np.mean([np.roll(shot, shift, (0, 1)) for shot, shift in zip(shots, back, strict=True)], 0)
    difference = abs(got.stacked - stacked).max()
    print(f"{name}: greatest difference {difference:.2g}")
    assert difference < 1e-5
