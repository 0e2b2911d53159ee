"""The transforms of scipy.fft as programs.

Each program is an unscaled transform times a param, so all the norms of a transform share its kernels.
"""

import math
from typing import NamedTuple

from . import _generated
from ._dtypes import Array


class Transform(NamedTuple):
    """A call whose arguments are valid and explicit."""

    x: Array
    storage: str
    lengths: tuple[int, ...]
    """Along each axis. For a real transform, of the real side."""
    axes: tuple[int, ...]
    inverse: bool
    norm: str

    def scale(self, period: int) -> float:
        if self.norm == "ortho":
            return 1 / math.sqrt(period)
        return 1 / period if self.inverse == (self.norm == "backward") else 1

    def cropped(self, extents: tuple[int, ...]) -> Array:
        """What the transform reads of x, which is all that has to reach the device."""
        kept = dict(zip(self.axes, extents, strict=True))
        return self.x[tuple(slice(kept.get(axis)) for axis in range(self.x.ndim))]

    def run(self, x: Array, lines: list[str], **params: float) -> Array:
        head = [_generated.declare("x", self.storage, x.ndim), *(f"param {name} = 1.0" for name in params)]
        lines_count = math.prod(n for axis, n in enumerate(x.shape) if axis not in self.axes)
        return _generated.run("scipy.fft", head + lines, {"x": x}, lines_count * math.prod(self.lengths), **params)


# By family and whether it is the inverse.
_FOURIER = {
    ("fft", False): "fftn(x, {})",
    ("fft", True): 'ifftn(x, {}, "forward")',
    ("rfft", False): "rfftn(x, {})",
    ("rfft", True): 'irfftn(x, {}, "forward")',
    ("hfft", False): 'irfftn(conj(x), {}, "forward")',
    ("hfft", True): "conj(rfftn(x, {}))",
}
REAL_TO_HALF = {("rfft", False), ("hfft", True)}
HALF_TO_REAL = {("rfft", True), ("hfft", False)}


def fourier(family: str, transform: Transform) -> Array:
    lengths, kind = transform.lengths, (family, transform.inverse)
    x = transform.cropped((*lengths[:-1], lengths[-1] // 2 + 1) if kind in HALF_TO_REAL else lengths)
    unscaled = _FOURIER[kind].format(f"{lengths}, {transform.axes}")
    return transform.run(x, [f"output y = {unscaled} * scale"], scale=transform.scale(math.prod(lengths)))


# To be orthogonal, a transform multiplies these ends of its input by sqrt(2), and divides these of its output.
_UNEVEN_ENDS: dict[tuple[str, int], tuple[list[int], list[int]]] = {
    ("dct", 1): ([0, -1], [0, -1]),
    ("dct", 2): ([], [0]),
    ("dct", 3): ([0], []),
    ("dst", 2): ([], [-1]),
    ("dst", 3): ([-1], []),
}


def cosine(family: str, type: int, orthogonalize: bool, transform: Transform) -> Array:
    """A "dct" or a "dst"."""
    if transform.inverse:
        type = {2: 3, 3: 2}.get(type, type)
    excess = {("dct", 1): -1, ("dst", 1): 1}.get((family, type), 0)
    period = math.prod(2 * (n + excess) for n in transform.lengths)
    x = transform.cropped(transform.lengths)
    lengths = dict(zip(transform.axes, transform.lengths, strict=True))
    widths = tuple((0, lengths.get(axis, n) - n) for axis, n in enumerate(x.shape))
    before, after = _UNEVEN_ENDS.get((family, type), ([], []))
    lines = [
        f"def transformed(v) = {family}n(v, {type}, axes={transform.axes})",
        f"v = pad(x, {widths}){_weights(transform, before, 'raised')}",
        "w = complex(transformed(real(v)), transformed(imag(v)))" if x.dtype.kind == "c" else "w = transformed(v)",
        f"output y = w * (scale{_weights(transform, after, 'lowered')})",
    ]
    weight = 2 if orthogonalize else 1
    return transform.run(x, lines, scale=transform.scale(period), raised=weight**0.5, lowered=weight**-0.5)


def _weights(transform: Transform, ends: list[int], param: str) -> str:
    """Factors that are the param at those ends of each axis, and 1 elsewhere."""
    factors = ""
    for axis, n in zip(transform.axes, transform.lengths, strict=True):
        if ends:
            at_end = " | ".join(f"(arange({n}) == {end % n})" for end in ends)
            factors += f" * where({at_end}, {param}, 1.0)[:{', None' * (transform.x.ndim - 1 - axis)}]"
    return factors
