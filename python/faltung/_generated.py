"""Runs the programs that `fftconvolve` and the SciPy backend write for each call."""

import functools
from collections.abc import Mapping

from ._dtypes import Array
from ._pipeline import Pipeline, Shape

MAX_AXES = 8


def declare(name: str, storage: str, ndim: int) -> str:
    """An input whose every extent is a free size, so that an array too large for the device can stream."""
    return f"input {name}: {storage}[{', '.join(f'{name}{axis}' for axis in range(ndim))}]"


def _pipeline(text: str, name: str, shapes: tuple[Shape, ...]) -> Pipeline:
    return Pipeline(text, name=name)


# A pipeline keeps device memory for its next run. So each serves one set of shapes, and few large ones stay.
_small = functools.lru_cache(128)(_pipeline)
_large = functools.lru_cache(4)(_pipeline)
_LARGE_ELEMENTS = 1 << 17


def run(name: str, lines: list[str], arrays: Mapping[str, Array], elements: int, **params: float) -> Array:
    """The one output of the program. `elements` is about the size of its largest array."""
    recent = _large if elements > _LARGE_ELEMENTS else _small
    pipeline = recent("\n".join(lines), f"<{name}>", tuple(array.shape for array in arrays.values()))
    return pipeline(**arrays, **params)
