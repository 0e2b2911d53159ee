"""The backward pass as a pipeline."""

import faltung
import numpy as np
import pytest

SQUARES = """
input x: f32[N]  # output
input n: i32[N]
param gain = 2.0
def grad(u) = u * u
output y: f16 = gain * grad(x) * n
"""


def test_it_gives_the_wanted_gradients_at_any_size():
    p = faltung.compile(SQUARES)
    assert p.vjp().outputs == ("d_x",)
    x, n, d_y = np.float32([1, 2, 3]), np.int32([1, 1, 2]), np.float32([1, 0, -1])
    d_x, d_gain = p.vjp("x", "gain")(x=x, n=n, d_y=d_y)
    np.testing.assert_allclose(d_x, 4 * x * n * d_y)
    np.testing.assert_allclose(d_gain, np.sum(x * x * n * d_y))


@pytest.mark.parametrize("name", ["n", "y", "N", "nothing"])
def test_it_refuses_what_has_no_gradient(name):
    with pytest.raises(faltung.UsageError, match="not a real or complex input"):
        faltung.compile(SQUARES).vjp(name)


def test_a_complex_param_is_set_whole_and_has_a_gradient():
    p = faltung.compile("input x: c64[N]\nparam z = 1j\nparam r = abs(3 + 4j)\noutput y = z * x + r")
    x = np.complex64([1, 2j])
    np.testing.assert_allclose(p(x=x), 1j * x + 5)
    np.testing.assert_allclose(p(x=x, z=2), 2 * x + 5)
    np.testing.assert_allclose(p(x=x, z=np.complex64(2 - 3j), r=1), (2 - 3j) * x + 1)
    np.testing.assert_allclose(p.vjp("z")(x=x, d_y=[1, 1], z=4j), np.sum(x.conj()))
    with pytest.raises(faltung.UsageError, match="needs a real number"):
        p(x=x, r=1j)
