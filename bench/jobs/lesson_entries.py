"""One function a race. Each makes its data, and returns Faltung's call and the same maths in PyTorch."""

import math
import runpy
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple, TypeAlias

import faltung
import torch
from torch import Tensor, fft
from torch.nn import functional

EXAMPLES = Path(__file__).parents[2] / "examples"

Results: TypeAlias = Tensor | tuple[Tensor, ...]
Call = Callable[[], Results]
Size = Callable[[int, int], int]
"""Takes the realistic size, or the small one."""


class Entry(NamedTuple):
    size: str
    ours: Call
    theirs: Call
    most_error: float = 1e-4


def lesson(name: str) -> faltung.Pipeline:
    return faltung.compile((EXAMPLES / f"{name}.fal").read_text())


def hologram(size: Size) -> Entry:
    n, rounds = size(1024, 32), size(20, 3)
    picture, start = torch.rand(n, n) + 0.5, 6 * torch.rand(n, n)
    pipeline = lesson("12_hologram")

    def light(phase: Tensor) -> Tensor:
        return fft.fft2(torch.exp(1j * phase), norm="ortho").abs()

    def theirs() -> Tensor:
        wanted, phase, velocity = (picture / picture.mean()).sqrt(), start.clone(), torch.zeros_like(start)
        for _ in range(rounds):
            [slope] = torch.autograd.grad(((light(phase.requires_grad_()) - wanted) ** 2).sum(), phase)
            velocity = 0.9 * velocity - 0.4 * slope
            phase = phase.detach() + velocity
        return light(phase) ** 2 * picture.mean()

    # The descent amplifies rounding errors from round to round.
    return Entry(
        f"{n} x {n}, {rounds} rounds",
        lambda: pipeline(picture=picture, start=start, rounds=rounds).wall,
        theirs,
        0.1,
    )


def patch_places(corners: Tensor, m: int, n: int) -> Tensor:
    """The flat index of each pixel of each m x m patch in an n x n image."""
    rows, columns = (corners[:, axis, None] + torch.arange(m, device=corners.device) for axis in (0, 1))
    return rows[:, :, None] * n + columns[:, None, :]


def ptychography(size: Size) -> Entry:
    steps, m, rounds = size(32, 4), size(128, 16), size(20, 3)
    n = (steps - 1) * m // 4 + m
    corners = torch.cartesian_prod(*2 * [torch.arange(steps) * (m // 4)]).int()
    probe = torch.exp(6j * torch.rand(m, m))
    specimen = torch.exp(0.5j * torch.rand(n * n))
    patterns = fft.fft2(specimen[patch_places(corners, m, n)] * probe, norm="ortho").abs() ** 2
    pipeline = lesson("13_ptychography").bind(probe=probe)

    def theirs() -> Tensor:
        places, heights = patch_places(corners, m, n), patterns.sqrt()

        def assembled(patches: Tensor) -> Tensor:
            return patches.new_zeros(n * n).index_add_(0, places.ravel(), patches.expand(places.shape).ravel())

        light = assembled(probe.abs() ** 2)
        light = light + 1e-6 * light.max()
        guess = estimate = probe.new_ones(n * n)
        for _ in range(rounds):
            far = fft.fft2(guess[places] * probe, norm="ortho")
            better = assembled(probe.conj() * fft.ifft2(heights * far.sgn(), norm="ortho")) / light
            guess, estimate = better + 0.9 * (better - estimate), better
        return estimate.reshape(n, n)

    return Entry(
        f"{steps**2} patterns of {m} x {m}, {rounds} rounds",
        lambda: pipeline(patterns=patterns, corners=corners, N=n, rounds=rounds),
        theirs,
        1e-2,
    )


def gridder(path: Tensor, n: int, beta: float = 13.855) -> Callable[[Tensor], Tensor]:
    place = 2 * n * path[:, :, None]
    near = place.floor().long() + torch.arange(-2, 4)
    bump = torch.i0(beta * (1 - ((near - place) / 3) ** 2).clamp(min=0).sqrt())
    bumps = (bump[:, 0, :, None] * bump[:, 1, None, :]).flatten(1)
    cells = (near[:, 0, :, None] % (2 * n) * 2 * n + near[:, 1, None, :] % (2 * n)).ravel()
    root = (beta**2 - (3 * math.pi * (torch.arange(n) - n // 2) / n) ** 2).sqrt()
    taper = torch.outer(*2 * [6 * root.sinh() / root])

    def gridded(values: Tensor) -> Tensor:
        spread = (values[:, :, None] * bumps).flatten(1)
        grid = spread.new_zeros(len(values), 4 * n * n).index_add_(1, cells, spread).unflatten(1, (2 * n, 2 * n))
        return fft.ifft2(grid, norm="forward").roll((n // 2, n // 2), (1, 2))[:, :n, :n] / taper

    return gridded


def mri(size: Size) -> Entry:
    count, n, spokes = size(16, 2), size(256, 16), size(128, 8)
    radius, angle = (torch.arange(2 * n) + 0.5) / (2 * n) - 0.5, torch.arange(spokes)[:, None] * math.pi / spokes
    path = torch.stack([radius * angle.sin(), radius * angle.cos()], -1).reshape(-1, 2)
    weights = radius.abs().repeat(spokes) * math.pi / (2 * n * spokes)
    pixel = torch.arange(n) - n // 2
    spots = torch.exp(2j * math.pi * torch.arange(count) / count)[:, None, None]
    places = torch.complex(*torch.meshgrid(2 * [pixel / n], indexing="ij"))
    coils = functional.normalize(torch.exp(-((places - spots / 2).abs() ** 2) + 2j * (places * spots).imag), dim=0)
    down, across = (torch.exp(-2j * math.pi * frequency[:, None] * pixel) for frequency in path.T)
    samples = (down @ (coils * (places.abs() < 0.4) * torch.rand(n, n)) * across).sum(-1)
    pipeline = lesson("14_mri").bind(path=path, weights=weights, coils=coils)
    transfer = fft.fft2(fft.ifftshift(gridder(path, 2 * n)(weights[None]))).real
    gridded = gridder(path, n)

    def theirs() -> Tensor:
        residual = direction = (coils.conj() * gridded(samples * weights)).sum(0)
        estimate, misfit = torch.zeros_like(residual), residual.norm() ** 2
        goal = 1e-6 * misfit
        for _ in range(40):
            spectra = fft.fft2(coils * direction, (2 * n, 2 * n))
            change = (coils.conj() * fft.ifft2(spectra * transfer)[:, :n, :n]).sum(0)
            stride = misfit / torch.vdot(direction.ravel(), change.ravel()).real
            estimate, residual = estimate + stride * direction, residual - stride * change
            before, misfit = misfit, residual.norm() ** 2
            direction = residual + misfit / before * direction
            if misfit <= goal:
                break
        return estimate

    rounds = int(pipeline(samples=samples).rounds)
    return Entry(
        f"{count} coils, {spokes} spokes, {n} x {n}, {rounds} rounds of 40",
        lambda: pipeline(samples=samples).picture,
        theirs,
        1e-3,
    )


def back_projection(size: Size) -> Entry:
    angles, n = size(720, 20), size(512, 16)
    shadows, degrees = torch.rand(angles, n), torch.arange(angles) * 180 / angles
    pipeline = lesson("15_back_projection").bind(degrees=degrees)
    lag = torch.arange(-n - 1, n + 2)
    ramp = fft.rfft(torch.where(lag == 0, 0.25, -(lag % 2) / (math.pi * lag.abs().clamp(min=1)) ** 2), 4 * n)
    x, angle = torch.arange(n) - n // 2, degrees.deg2rad()[:, None, None]
    place = (x * angle.cos() - x[:, None] * angle.sin()) / (n // 2 + 1)
    grid = torch.stack([place, torch.zeros_like(place)], -1)
    scale = (x**2 + x[:, None] ** 2 <= (n // 2) ** 2) * (math.pi / angles)

    def theirs() -> Tensor:
        sharp = fft.irfft(fft.rfft(shadows, 4 * n) * ramp)[:, None, None, n : 2 * n + 3]
        return functional.grid_sample(sharp, grid, align_corners=True).sum((0, 1)) * scale

    return Entry(f"{angles} angles, {n} x {n}", lambda: pipeline(shadows=shadows), theirs, 1e-3)


def streaming_reverb(size: Size) -> Entry:
    n, parts = 256, size(375, 3)
    block, room = torch.randn(n), torch.randn(2, parts * n)
    stream = lesson("16_streaming_reverb").bind(room=room).stream()
    filters = fft.rfft(room.reshape(2, parts, n), 2 * n)
    before, spectra = torch.zeros(n), torch.zeros(parts, n + 1, dtype=torch.complex64)

    def theirs() -> Tensor:
        nonlocal before, spectra
        before, spectra = block, torch.cat([fft.rfft(torch.cat([before, block]))[None], spectra[:-1]])
        return 0.4 * block + 0.6 * fft.irfft((spectra * filters).sum(1))[:, n:]

    return Entry(f"a block of {n}, an echo of {parts * n}", lambda: stream(block=block), theirs)


def pytorch_layer(size: Size) -> Entry:
    batch, channels, n = size(32, 2), size(256, 2), size(4096, 64)
    x, taps = torch.randn(batch, channels, n), (torch.randn(channels, n) / n).requires_grad_()
    seed = torch.randn_like(x)
    layer = runpy.run_path(str(EXAMPLES / "pytorch_layer.py"))["LAYER"]

    def theirs() -> Tensor:
        y = fft.irfft(fft.rfft(x, 2 * n) * fft.rfft(taps, 2 * n))[..., :n].tanh()
        return torch.autograd.grad(y, taps, seed)[0]

    return Entry(
        f"{batch} x {channels} x {n}, forward and backward",
        lambda: torch.autograd.grad(layer(x=x, taps=taps), taps, seed)[0],
        theirs,
    )


def causal_gradients(size: Size) -> Entry:
    batch, channels, n = size(32, 2), size(768, 2), size(4096, 64)
    x, k = torch.randn(batch, channels, n).requires_grad_(), (torch.randn(channels, n) / n).requires_grad_()
    seed = torch.randn_like(x)
    layer = faltung.compile(
        "input x: f32[B, C, L]\ninput k: f32[C, L]\noutput y = convolve(x, k, axes=-1)[..., :L]"
    )

    def with_gradients(y: Tensor) -> tuple[Tensor, ...]:
        return y.detach(), *torch.autograd.grad(y, (x, k), seed)

    return Entry(
        f"{batch} x {channels} x {n}, forward and both gradients",
        lambda: with_gradients(layer(x=x, k=k)),
        lambda: with_gradients(fft.irfft(fft.rfft(x, 2 * n) * fft.rfft(k, 2 * n))[..., :n]),
    )


def cumsum(size: Size) -> Entry:
    x = torch.rand(2 ** size(27, 10))
    pipeline = faltung.compile("input x: f32[N]\noutput y = cumsum(x)")
    return Entry(f"{len(x)} floats", lambda: pipeline(x=x), lambda: x.cumsum(0))


def copy(size: Size) -> Entry:
    x = torch.rand(2 ** size(27, 10))
    pipeline = faltung.compile("input x: f32[N]\noutput y = x")
    return Entry(f"{len(x)} floats", lambda: pipeline(x=x), x.clone)


def patches(size: Size) -> Entry:
    count, m, n = size(4096, 5), size(128, 8), size(2048, 32)
    values, corners = torch.randn(count, m, m), torch.randint(n - m, (count, 2), dtype=torch.int32)
    places = patch_places(corners, m, n).ravel()
    pipeline = faltung.compile("""
        input patches: f32[J, M, M]
        input corners: i32[J, 2]
        rows = corners[:, 0, None, None] + arange(M)[:, None]
        output image = zeros((N, N)).at[rows, corners[:, 1, None, None] + arange(M)].add(patches)""")
    return Entry(
        f"{count} of {m} x {m} into {n} x {n}",
        lambda: pipeline(patches=values, corners=corners, N=n),
        lambda: values.new_zeros(n * n).index_add_(0, places, values.ravel()).reshape(n, n),
    )


ENTRIES = {
    make.__name__: make
    for make in (
        hologram,
        ptychography,
        mri,
        back_projection,
        streaming_reverb,
        pytorch_layer,
        causal_gradients,
        cumsum,
        copy,
        patches,
    )
}
