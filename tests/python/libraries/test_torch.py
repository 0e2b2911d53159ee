"""PyTorch's tensors, on the host and on CUDA where there is that."""

import faltung
import pytest

torch = pytest.importorskip("torch")
needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA device")

FILTER = """
input x: c64[B, N]
const H: c64[N]
param gain = 1.0
output y = x |> fft |> mul(H * gain) |> ifft
"""
# It has scratch.
PLANES = "input x: c64[B, H, W]\noutput y = ifft2(fft2(x) * 2)"


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=needs_cuda)])
def device(request):
    torch.manual_seed(0)
    torch.compiler.reset()
    return request.param


@pytest.fixture(scope="module")
def p():
    return faltung.compile(FILTER)


def noise(*shape, device="cuda"):
    return torch.randn(shape, dtype=torch.complex64, device=device)


def filtered(x, h, gain=1):
    return torch.fft.ifft(torch.fft.fft(x) * h * gain)


def check(got, want):
    torch.testing.assert_close(got, want, rtol=1e-5, atol=1e-4)


def test_a_stream_keeps_its_state_beside_the_tensors(device):
    stream = faltung.compile("input x: f32[N]\nstate total: f32[N]\ntotal = total + x\noutput y = total").stream()
    x = torch.tensor([1.0, 2.0], device=device)
    assert [stream(x=x).tolist() for _ in range(3)] == [[1, 2], [2, 4], [3, 6]]


def test_views_of_every_kind(p, device):
    x, h = noise(6, 65, device=device), noise(32, device=device)
    views = [x[:, :32], x[1:, 1:33], x[::2, :64:2], x[:, :32].conj(), torch._neg_view(x[:, :32])]
    for view in [*views, x[:1, :32].expand(5, 32), noise(32, 6, device=device).T]:
        for _ in range(2):
            check(p(x=view, H=h, gain=2), filtered(view, h, 2))
    check(p(x=views[0], H=h.conj()), filtered(views[0], h.conj()))
    empty = p(x=x[:0, :32], H=h)
    assert (empty.shape, empty.dtype, empty.device) == ((0, 32), x.dtype, x.device)


@pytest.mark.parametrize("storage", ["bool", "u8", "i8", "i16", "i32", "i64", "f16", "bf16", "f64"])
def test_each_storage_at_an_odd_offset(device, storage):
    names = {"u": "uint", "i": "int", "f": "float", "bf": "bfloat"}
    kind = storage.rstrip("0123456789")
    dtype = getattr(torch, names.get(kind, kind) + storage[len(kind) :])
    x, y = (torch.randint(0, 2 if kind == "bool" else 100, (40,), device=device).to(dtype) for _ in range(2))
    want = torch.cat([y[:3], x[1:34].flip(0), y[36:]])
    faltung.compile(f"input x: {storage}[N]\noutput y: {storage} = flip(x)")(x=x[1:34], y=y[3:36])
    assert torch.equal(y, want)


def test_any_leading_axes_and_any_storage(device):
    generic = faltung.compile("input x: real[..., N]\noutput y = rfft(x)")
    compiled = torch.compile(lambda x: generic(x=x), fullgraph=True, backend="aot_eager")
    for shape, dtype in ((8,), torch.float32), ((2, 3, 8), torch.float64), ((4, 3, 8), torch.bfloat16):
        x = torch.randn(shape, device=device).to(dtype)
        for y in generic(x=x), generic(x=x), compiled(x):
            check(y, torch.fft.rfft(x.float() if dtype == torch.bfloat16 else x))


def test_a_const_that_changes_behind_autograd_is_seen_unless_it_is_bound(p, device):
    x, h = noise(3, 32, device=device), noise(32, device=device)
    bound, before = p.bind(H=h), p(x=x, H=h)
    h.data *= 2
    check(p(x=x, H=h), 2 * before)
    check(bound(x=x), before)
    check(p(x=x, H=h.cpu().numpy()), 2 * before)


def test_a_gradient_is_never_dropped_silently(p, device):
    x, h = noise(3, 32, device=device), torch.nn.Parameter(noise(32, device=device))
    with torch.no_grad():
        check(p(x=x, H=h), filtered(x, h))
    assert p(x=x, H=h).requires_grad
    with pytest.raises(faltung.UsageError, match="H requires a gradient"):
        p.bind(H=h)
    loss = (x * h).abs().sum()
    p(x=x.clone(), H=h.detach(), y=x)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


def test_one_graph_serves_many_batches_and_params(p, device):
    h = noise(32, device=device)
    compiled = torch.compile(lambda x, gain: p(x=x + 1, H=h, gain=gain) * 2, fullgraph=True, backend="aot_eager")
    for batch in range(2, 14):  # More than PyTorch would compile again for.
        x = noise(batch, 32, device=device)
        check(compiled(x, batch / 7), 2 * filtered(x + 1, h, batch / 7))


@needs_cuda
@pytest.mark.parametrize("mode", ["default", "reduce-overhead"])
def test_between_the_kernels_of_inductor(mode):
    spectrum = faltung.compile("input x: f32[B, N]\nparam gain = 1\noutput y = abs(rfft(x)) * gain")
    compiled = torch.compile(lambda x: spectrum(x=x.cos(), gain=3) + 1, fullgraph=True, mode=mode)
    for _ in range(4):
        x = torch.randn(5, 32, device="cuda")
        check(compiled(x), 3 * torch.fft.rfft(x.cos()).abs() + 1)


def test_compiling_with_sizes_bound_consts_and_several_outputs(device):
    text = "input x: f32[B, N]\nconst k: f32[N]\nsize M = 4\noutput a = rfft(x * k, M)\noutput b = sum(x, 0)"
    k = torch.randn(10, device=device)
    bound = faltung.compile(text).bind(k=k)

    @torch.compile(fullgraph=True, backend="aot_eager")
    def run(x, b):
        return bound(x=x, M=16, b=b).a + 1

    for batch in 3, 4, 5:
        x, b = torch.randn(batch, 10, device=device), torch.empty(10, device=device)
        check(run(x, b), torch.fft.rfft(x * k, 16) + 1)
        check(b, x.sum(0))


@needs_cuda
def test_a_side_stream_needs_no_waiting_and_keeps_its_arrays():
    planes, side = faltung.compile(PLANES), torch.cuda.Stream()
    x = noise(4, 512, 512)
    want = 2 * x
    planes(x=x)
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        torch.cuda._sleep(200_000_000)
        y, late = planes(x=x), planes(x=want * 3)
        assert not side.query()
    del x
    litter = [torch.zeros_like(want) for _ in range(8)]
    torch.cuda.synchronize()
    check(y, want)
    check(late, 6 * want)
    assert not any(tensor.any() for tensor in litter)


@needs_cuda
@pytest.mark.parametrize("warm", [True, False])
def test_a_captured_graph_replays_and_outlives_its_pipeline(warm):
    planes, pulse, graph = faltung.compile(PLANES), faltung.compile(FILTER), torch.cuda.CUDAGraph()
    x, h = noise(2, 512, 512), noise(512)
    if warm:
        pulse(x=planes(x=x)[1], H=h)
    with torch.cuda.graph(graph):
        y = pulse(x=planes(x=x)[1], H=h)
    del planes, pulse
    for _ in range(2):
        x.copy_(noise(2, 512, 512))
        h.copy_(noise(512))
        graph.replay()
        check(y, filtered(2 * x[1], h))


@needs_cuda
def test_two_devices_and_exhausted_memory_are_refused_and_leak_nothing(p):
    x, h = noise(3, 32), noise(32)
    before = torch.cuda.memory_allocated()
    with pytest.raises(faltung.UsageError, match="x is of torch on cuda:0, and H of torch on the host"):
        p(x=x, H=h.cpu())
    with pytest.raises((faltung.DeviceError, torch.OutOfMemoryError)):
        p(x=x[:1].expand(1 << 30, 32), H=h)
    assert torch.cuda.memory_allocated() == before
    check(p(x=x, H=h), filtered(x, h))
