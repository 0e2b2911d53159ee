"""By transforms, what is not finite reaches the results that it does by a direct sum."""

import faltung
import numpy as np
import pytest

# The lines, with `conv` for a convolution by either method; the shape of x for a batch of B; and that of k.
PROGRAMS = {
    "channels": ("y = conv(x, k, 'same', (1, 2), 'reflect')", (30, 41, 3), (1, 4, 9, 1)),
    "complex": ("y = abs(conv(x * 1j, k + 1j, 'valid', (1, 2, 3)))", (9, 12, 10), (1, 3, 2, 4)),
    "a long filter": ("y = conv(x, k, 'full', 1)[:, :50]", (40,), (1, 70)),
    "the filter first": ("y = conv(k, x, 'full', 1)", (300,), (1, 7)),
    "summed": ("y = sum(conv(x, k, 'same', 2), 1)", (6, 300), (1, 6, 11)),
    "a loop": ("y = x\nrepeat 5 as i {\ny = conv(y, k / 9, 'same', 1, 'wrap')\nuntil i > 1\n}", (500,), (1, 9)),
}


def compare(name, batch):
    lines, shape, taps = PROGRAMS[name]
    random = np.random.default_rng(0)
    x, k = random.random((batch, *shape), "f4"), random.random(taps, "f4") + 0.1
    x.flat[[3, x.size // 2 + 17, -1]] = np.nan, np.inf, -np.inf
    text = f"""
        input x: f32{list(x.shape)}
        const k: f32{list(taps)}
        def conv(a, b, mode, axes, boundary="zero") = convolve(a, b, mode, axes, boundary, "{{}}")
        """
    found, wanted = (
        faltung.compile(text.format(method) + lines + "\noutput out = y")(x=x, k=k) for method in ("fft", "direct")
    )
    finite = np.isfinite(wanted)
    assert np.array_equal(np.isfinite(found), finite)
    np.testing.assert_allclose(found[finite], wanted[finite], atol=1e-4)


@pytest.mark.parametrize("name", PROGRAMS)
def test_nans_stay_local(name):
    compare(name, 2)
