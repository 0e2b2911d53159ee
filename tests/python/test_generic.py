"""Declarations that take any leading axes, or any storage."""

import dask.array as da
import faltung
import numpy as np
import pytest
from support import assert_close, noise

WINDOWED = faltung.compile("input x: real[..., N]\nconst w: real[N]\noutput y = rfft(x * w)")


@pytest.mark.parametrize("leading", [(), (3,), (2, 1, 3), (2, 0)])
@pytest.mark.parametrize("dtype, result", [("f4", "c8"), ("f8", "c16"), ("f2", "c8"), ("u1", "c8")])
def test_rank_and_precision_follow_the_data(leading, dtype, result):
    x, w = noise((*leading, 8), dtype), noise((8,), seed=1)
    for y in WINDOWED(x=x, w=w), WINDOWED.bind(w=w)(x=x):
        assert y.dtype == result
        assert_close(y, np.fft.rfft(x.astype(float) * w))


def test_literals_have_the_precision_of_the_data():
    p, x = faltung.compile("input z: complex[...]\noutput y = z * pi / 3"), noise((2, 3), float)
    for given, dtype in (x, "c16"), (x.astype("f4"), "c8"), (x + 1j, "c16"), (faltung.to_device(x, "c8"), "c8"):
        y = np.asarray(p(z=given))
        assert y.dtype == dtype
        assert_close(y, np.asarray(given).astype(complex) * np.pi / 3)


def test_leading_axes_broadcast_and_dask_cuts_them_together():
    p = faltung.compile("input a: real[..., N]\ninput b: f32[..., N]\noutput y = sum(a * b, -1)")
    a, b = noise((3, 10, 4)), noise((10, 4), seed=1)
    for other in b, b[:1], b[0], np.stack([b] * 3):
        assert_close(p(a=a, b=other), (a.astype(float) * other).sum(-1))
    lazy = faltung.dask.apply(p, a=da.from_array(a.astype(float), (2, 4, 4)), b=b)
    assert (lazy.chunks, lazy.dtype) == (((2, 1), (4, 4, 2)), float)
    assert_close(lazy.compute(), (a.astype(float) * b).sum(-1))


def test_a_program_may_need_some_leading_axes():
    p, x = faltung.compile("input x: f32[..., N]\noutput y = x[0, :] + sum(x, -2)"), noise((3, 4))
    assert_close(p(x=x), x[0] + x.sum(0))
    with pytest.raises(faltung.ProgramError):
        p(x=x[0])


@pytest.mark.parametrize(
    "x, w, message",
    [
        (np.ones(4, complex), np.ones(4), "x is real, but was given complex128"),
        (np.ones(()), np.ones(4), r"shape \[\], but it is declared as \[\.\.\., N\]"),
        (np.ones((1,) * 9), np.ones(1), "9 axes"),
        (np.ones((2, 3, 4)), np.ones(5), "5 is not 4"),
    ],
)
def test_misfits(x, w, message):
    with pytest.raises(faltung.Error, match=message):
        WINDOWED(x=x, w=w)


@pytest.mark.parametrize(
    "text, message",
    [
        ("input x: f32[N, ...]\noutput y = x", "so it comes first"),
        ("input x: f32[..., N]\noutput y: real = x", "unknown type `real`"),
        ("input x: real[..., N]\noutput y = fft(x, norm=3)", "norm"),
    ],
)
def test_faults_are_found_with_no_data(text, message):
    with pytest.raises(faltung.ProgramError, match=message):
        faltung.compile(text)


def test_a_capital_in_a_shape_is_a_free_size():
    p = faltung.compile("input x: f32[2]\noutput y = ones((R, 2)) * x + R")
    assert p(x=[1, 2], R=3).tolist() == [[4, 5]] * 3
    with pytest.raises(faltung.UsageError, match="nothing gives the size `R`"):
        p(x=[1, 2])
    with pytest.raises(faltung.ProgramError, match="unknown name `r`"):
        faltung.compile("output y = ones((r, 2))")
