"""Gradients of pipelines, by PyTorch's autograd."""

import runpy
from pathlib import Path

import faltung
import pytest

torch = pytest.importorskip("torch")

LAYER = """
input x: real[..., C, L]
const k: real[C, L]
param gain = 1.0
output y = tanh(gain * convolve(x, k, axes=-1)[..., :L])
output loudest = argmax(y)
"""
OPTICS = """
input field: c128[N, N]
input phase: f64[N, N]
output far = fft2(field * exp(1j * phase))
output power = sum(abs2(far[:2]))
"""


def leaf(*shape, dtype=torch.float64):
    generator = torch.Generator().manual_seed(len(shape))
    return (0.5 * torch.randn(shape, dtype=dtype, generator=generator)).requires_grad_()


def test_a_layer_passes_gradcheck():
    p = faltung.compile(LAYER)
    assert torch.autograd.gradcheck(
        lambda x, k, gain: p(x=x, k=k, gain=gain).y, (leaf(2, 2, 5), leaf(2, 5), leaf())
    )


def test_a_complex_pipeline_passes_gradcheck():
    p = faltung.compile(OPTICS)
    assert torch.autograd.gradcheck(
        lambda field, phase: tuple(p(field=field, phase=phase)), (leaf(3, 3, dtype=torch.complex128), leaf(3, 3))
    )


def test_a_complex_param_passes_gradcheck():
    p = faltung.compile("input x: c128[N]\nparam z = 1j\noutput y = fft(x * exp(z)) * conj(z)")
    x = leaf(3, dtype=torch.complex128)
    assert torch.autograd.gradcheck(lambda x, z: p(x=x, z=z), (x, leaf(dtype=torch.complex128)))
    assert torch.autograd.gradcheck(lambda x: p(x=x, z=0.5 - 1j), (x,))


@pytest.mark.parametrize("compiled", [False, True])
def test_only_the_wanted_gradient_is_computed(compiled):
    p = faltung.compile(LAYER)
    x, k = leaf(3, 2, 5, dtype=torch.float32).detach(), leaf(2, 5, dtype=torch.float32)

    def loss(x, k):
        return p(x=x, k=k, gain=0.5).y.sum()

    (torch.compile(loss, fullgraph=True, backend="aot_eager") if compiled else loss)(x, k).backward()
    causal = torch.fft.irfft(torch.fft.rfft(x, 10) * torch.fft.rfft(k, 10))[..., :5]
    torch.testing.assert_close(k.grad, torch.autograd.grad(torch.tanh(0.5 * causal).sum(), k)[0])
    assert [backward.outputs for backward in p._backward.values()] == [("d_k",)]


def test_the_lesson_learns_its_echo_and_passes_gradcheck():
    lesson = runpy.run_path(str(Path(__file__).parents[3] / "examples/pytorch_layer.py"))
    assert lesson["train"]("cpu") < 1e-3
    assert torch.autograd.gradcheck(lambda x, taps: lesson["LAYER"](x=x, taps=taps), (leaf(2, 2, 5), leaf(2, 5)))
