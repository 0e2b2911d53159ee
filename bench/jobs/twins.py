"""Each job's maths as a user of PyTorch would write it.

A twin has its job's name, and takes by name what it wants of the job's arrays and sizes. If there is a
`prepare_NAME`, that takes them instead, does the untimed work on constants, and gives the twin's arguments.
"""

from typing import Any

import torch
import torch.nn.functional as F
from scipy.fft import next_fast_len
from torch import Tensor, fft

Arguments = dict[str, Any]


def beamform(traces: Tensor, sensors: Tensor, N: int) -> Tensor:
    t, across = traces.shape[-1], torch.arange(N, device=traces.device) / N
    delay = t / 3 * (across[:, None] + (across[:, None] ** 2 + (across - sensors[:, None, None]) ** 2).sqrt())
    first, sensor = delay.floor(), torch.arange(len(sensors), device=traces.device)[:, None, None]
    at = first.long()
    return (traces[:, sensor, at] * (1 + first - delay) + traces[:, sensor, at + 1] * (delay - first)).sum(1)


def blocks(x: Tensor, q: Tensor) -> Tensor:
    k = torch.arange(8.0, device=x.device)
    c = torch.cos(torch.pi * k[:, None] * (2 * k + 1) / 16) * torch.where(k == 0, 0.125, 0.25).sqrt()[:, None]
    both = torch.kron(c, c)
    h, w = x.shape
    b = x.view(h // 8, 8, w // 8, 8).transpose(1, 2).reshape(-1, 64) @ (both.T * q.flatten() @ both)
    return b.view(h // 8, w // 8, 8, 8).transpose(1, 2).reshape(h, w)


def channeliser(x: Tensor, h: Tensor) -> Tensor:
    n, r = len(x) - len(h) + 1, torch.view_as_real(x)
    return fft.fft(torch.view_as_complex(sum(r[t : t + n] * h[t, :, None] for t in range(len(h)))))


def correlator(v: Tensor) -> Tensor:
    s = fft.fft(v)
    return torch.einsum("afn,bfn->abn", s, s.conj())


def prepare_deblur(seen: Tensor, psf: Tensor) -> Arguments:
    return dict(seen=seen, otf=fft.fft2(psf / psf.sum()))


def deblur(seen: Tensor, otf: Tensor) -> Tensor:
    x = before = seen
    for _ in range(10):
        ahead, before = x + 0.5 * (x - before), x
        misfit = fft.ifft2(fft.fft2(ahead) * otf).real - seen
        x = (ahead - fft.ifft2(fft.fft2(misfit) * otf.conj()).real).clamp(min=0)
    return x


def decimate(x: Tensor, h: Tensor) -> Tensor:
    mixed = x.view(-1, 8) * torch.exp(-2j * torch.pi * torch.arange(8, device=x.device) / 8)
    parts = torch.view_as_real(mixed).view(-1, 2).T[:, None]
    return torch.complex(*F.conv1d(parts, h.flip(0)[None, None], stride=16, padding=len(h) // 2)[:, 0])


def denoise(x: Tensor) -> Tensor:
    w = torch.hann_window(1024, device=x.device)
    s = fft.rfft(x.unfold(1, 1024, 256) * w)
    p = s.real**2 + s.imag**2
    pieces = fft.irfft(s * (p / (p + 100)), 1024) * w
    return F.fold(pieces.transpose(1, 2), (1, x.shape[1]), (1, 1024), stride=(1, 256))[:, 0, 0]


def doppler(iq: Tensor, wr: Tensor, wp: Tensor) -> Tensor:
    s = fft.fft2(torch.view_as_complex(iq.float() * (wr * wp[:, None])[..., None]))
    return 10 * fft.fftshift((s.real**2 + s.imag**2).sum(1), 1).log10()


def envelope(x: Tensor) -> Tensor:
    t, k = len(x), torch.arange(len(x), device=x.device)
    h = torch.where((k == 0) | (2 * k == t), 1.0, torch.where(2 * k < t, 2.0, 0.0))
    return fft.ifft(fft.fft(x.float(), dim=0) * h[:, None], dim=0).abs()


def gaussian(image: Tensor, g: Tensor) -> Tensor:
    k, r = (g / g.sum()).flip(0), len(g) // 2
    x = F.pad(image.permute(2, 0, 1)[:, None].float(), (r, r, r, r), "replicate")
    x = F.conv2d(F.conv2d(x, k[None, None, None, :]), k[None, None, :, None])
    return x[:, 0].permute(1, 2, 0).round().to(torch.uint8).contiguous()


def prepare_layer(x: Tensor, k: Tensor) -> Arguments:
    size = (x.shape[-1] + k.shape[-1] // 2 + 15) // 16 * 16
    return dict(x=x, spectrum=fft.rfft2(k, (size, size)), size=size, r=k.shape[-1] // 2)


def layer(x: Tensor, spectrum: Tensor, size: int, r: int) -> Tensor:
    n, mixed = x.shape[-1], torch.einsum("biyx,oiyx->boyx", fft.rfft2(x, (size, size)), spectrum)
    return fft.irfft2(mixed, (size, size))[..., r : r + n, r : r + n].contiguous()


def prepare_logmel(pcm: Tensor) -> Arguments:
    edges, bins = 17.5 * (1 + 200 / 17.5) ** (torch.arange(82.0).double() / 81) - 17.5, torch.arange(201)
    rise = (bins - edges[:-2, None]) / (edges[1:-1] - edges[:-2])[:, None]
    fall = (edges[2:, None] - bins) / (edges[2:] - edges[1:-1])[:, None]
    return dict(pcm=pcm, mel=torch.minimum(rise, fall).clamp(min=0).float(), window=torch.hann_window(400))


def logmel(pcm: Tensor, mel: Tensor, window: Tensor) -> Tensor:
    parts = torch.view_as_real(torch.stft(pcm / 32768, 400, 160, window=window, return_complex=True))
    return (mel @ parts.square().sum(-1)).clamp(min=1e-10).log10()


def matched(x: Tensor, bank: Tensor) -> Tensor:
    z = fft.ifft(fft.fft(x) * bank.conj())
    return (z.real**2 + z.imag**2).amax(-1)


def mixer(v: Tensor, gate: Tensor, k: Tensor) -> Tensor:
    n = len(k)
    y = fft.irfft(fft.rfft(v.mT.float(), 2 * n) * fft.rfft(k.T, 2 * n), 2 * n)[..., :n]
    return (gate * y.mT).half()


def modulus(waves: Tensor, measured: Tensor) -> Tensor:
    f = fft.fft2(waves)
    return fft.ifft2(f * (measured / ((f.real**2 + f.imag**2).sum(1) + 1e-6).sqrt())[:, None])


def operator(x: Tensor, w: Tensor) -> Tensor:
    m, spectrum = w.shape[-1], fft.rfft2(x)
    out = torch.zeros_like(spectrum)
    out[:, :, :m, :m] = torch.einsum("biyx,ioyx->boyx", spectrum[:, :, :m, :m], w[:, :, :m])
    out[:, :, -m:, :m] = torch.einsum("biyx,ioyx->boyx", spectrum[:, :, -m:, :m], w[:, :, m:])
    return fft.irfft2(out, x.shape[2:])


def exact_operator(x: Tensor, w: Tensor) -> Tensor:
    """cuFFT's real inverse does not ignore the imaginary part of bin 0, as NumPy's and the processor's do."""
    return operator(x.cpu(), w.cpu())


def prepare_resample(x: Tensor, h: Tensor) -> Arguments:
    reach = len(h) // 80 + 1
    i = len(h) // 2 + 37 * torch.arange(40)[:, None] - 40 * torch.arange(-reach, reach + 37)
    return dict(x=x, bank=torch.where((i >= 0) & (i < len(h)), h[i.clamp(0, len(h) - 1)], 0), reach=reach)


def resample(x: Tensor, bank: Tensor, reach: int) -> Tensor:
    y = F.conv1d(F.pad(x, (reach, reach + 37))[:, None], bank[:, None], stride=37)
    return y.mT.reshape(len(x), -1)[:, : x.shape[1] * 40 // 37]


def prepare_reverb(x: Tensor, hall: Tensor) -> Arguments:
    n = len(x) + len(hall) - 1
    return dict(x=x, n=n, size=next_fast_len(n, real=True), spectrum=fft.rfft(hall.T, next_fast_len(n, real=True)))


def reverb(x: Tensor, n: int, size: int, spectrum: Tensor) -> Tensor:
    return fft.irfft(fft.rfft(x.T, size) * spectrum, size)[:, :n].T.contiguous()


def scattering(film: Tensor) -> Tensor:
    x, t = film.float(), len(film)
    s = fft.rfft(x - x.mean(0), 2 * t, 0)
    return fft.irfft(s.real**2 + s.imag**2, 2 * t, 0)[:t].contiguous()


def sense(x: Tensor, maps: Tensor, mask: Tensor) -> Tensor:
    return (maps.conj() * fft.ifft2(mask * fft.fft2(maps * x[:, None]))).sum(1)


def sobel(x: Tensor) -> Tensor:
    p = F.pad(x, (1, 1, 1, 1))
    a, b = p[:-2] + 2 * p[1:-1] + p[2:], p[:, :-2] + 2 * p[:, 1:-1] + p[:, 2:]
    return ((a[:, 2:] - a[:, :-2]) ** 2 + (b[2:] - b[:-2]) ** 2).sqrt()


def welch(x: Tensor) -> Tensor:
    f = x.unfold(1, 4096, 2048)
    s = fft.rfft((f - f.mean(-1, keepdim=True)) * torch.hann_window(4096, device=x.device))
    return (s.real**2 + s.imag**2).mean(1)


def zoom(x: Tensor, centre: Tensor, R: int) -> Tensor:
    n = x.shape[-1]
    steps, places = torch.arange(R, device=x.device) / R, torch.arange(n, device=x.device) / n
    a, b = (torch.exp(-2j * torch.pi * (c[:, None] + steps)[:, :, None] * places) for c in centre.T)
    return a @ x @ b.mT


def prepare_morlet(eeg: Tensor, wavelets: Tensor) -> Arguments:
    return dict(
        eeg=eeg,
        spectra=fft.fft(wavelets, next_fast_len(eeg.shape[-1] + wavelets.shape[-1] // 2)),
        r=wavelets.shape[-1] // 2,
    )


def morlet(eeg: Tensor, spectra: Tensor, r: int) -> Tensor:
    z = fft.ifft(fft.fft(eeg, spectra.shape[-1])[:, :, None] * spectra)[..., r : r + eeg.shape[-1]]
    return (z.real**2 + z.imag**2).mean(0)


def motifs(bases: Tensor, motifs: Tensor) -> Tensor:
    hot = (bases[:, None] == torch.arange(4, device=bases.device)[:, None]).float()
    return F.conv1d(hot, motifs).amax(-1)


def ofdm(samples: Tensor, weights: Tensor, S: int) -> Tensor:
    n = len(weights)
    spectra = fft.fft(samples.view(len(samples), S, -1)[..., -n:], norm="ortho")
    return torch.einsum("nua,asn->usn", weights, spectra).contiguous()


def prepare_projection(u: Tensor) -> Arguments:
    f = torch.sin(2 * torch.pi * fft.fftfreq(u.shape[-1]).double()).float()
    return dict(u=u, k=torch.stack(torch.meshgrid(f, f, f, indexing="ij")))


def projection(u: Tensor, k: Tensor) -> Tensor:
    s = fft.fftn(u, dim=(1, 2, 3))
    return fft.ifftn(s - k * (k * s).sum(0) / ((k**2).sum(0) + 1e-6), dim=(1, 2, 3)).real.contiguous()


def seismic(noise: Tensor, L: int) -> Tensor:
    spectra = fft.rfft(noise, 2 * noise.shape[-1])
    white = spectra / (spectra.abs() + 1)
    lags = fft.irfft(white[:, :, None] * white[:, None].conj())
    return torch.cat([lags[..., -L:], lags[..., : L + 1]], -1).sum(0)


def ssim(a: Tensor, b: Tensor) -> Tensor:
    g = torch.exp(-((torch.arange(11.0, device=a.device) - 5) ** 2) / 4.5)
    g = g / g.sum()

    def blur(x: Tensor) -> Tensor:
        return F.conv2d(F.conv2d(x[:, None], g[None, None, :, None]), g[None, None, None])[:, 0]

    ma, mb = blur(a), blur(b)
    va, vb, cov = blur(a * a) - ma**2, blur(b * b) - mb**2, blur(a * b) - ma * mb
    return ((2 * ma * mb + 1e-4) * (2 * cov + 0.09) / ((ma**2 + mb**2 + 1e-4) * (va + vb + 0.09))).mean((1, 2))


def structure(atoms: Tensor, q: Tensor) -> Tensor:
    phase = 10 * (q[None, :, None] * atoms[:, None]).sum(-1)
    return (phase.cos().sum(-1) ** 2 + phase.sin().sum(-1) ** 2).mean(0) / atoms.shape[1]


def tucker(x: Tensor, a: Tensor, b: Tensor, c: Tensor) -> Tensor:
    return torch.einsum("pjk,jq->pqk", torch.einsum("ijk,ip->pjk", x, a), b) @ c


def velocimetry(a: Tensor, b: Tensor) -> Tensor:
    def windows(x: Tensor) -> Tensor:
        w = x.unfold(1, 32, 32).unfold(2, 32, 32).float()
        return w - w.mean((-2, -1), keepdim=True)

    return fft.fftshift(fft.ifft2(fft.fft2(windows(a)).conj() * fft.fft2(windows(b))).real, (-2, -1)).mean(0)


def volatility(prices: Tensor, K: int) -> Tensor:
    returns = prices.log().diff(dim=0)
    z = returns[K - 1 :] / F.avg_pool2d((returns**2)[None], (K, 1), 1)[0].sqrt()
    return z.T @ z / len(z)
