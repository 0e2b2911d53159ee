"""Reads `axes` arguments as SciPy does."""

import operator
from typing import Any

import numpy as np


def integers(values: Any, name: str) -> list[int]:
    """From one integer or several."""
    try:
        return [operator.index(value) for value in (values if np.iterable(values) else [values])]
    except TypeError:
        raise ValueError(f"{name} must be an integer or a sequence of integers") from None


def distinct_axes(axes: Any, ndim: int) -> list[int]:
    """In the given order, and counted from the first."""
    given = integers(axes, "axes")
    if not given:
        raise ValueError("axes cannot be empty")
    if not all(-ndim <= axis < ndim for axis in given):
        raise ValueError(f"axes {given} exceeds dimensionality {ndim}")
    counted = [axis % ndim for axis in given]
    if len(set(counted)) < len(counted):
        raise ValueError(f"axes {given} must be unique")
    return counted
