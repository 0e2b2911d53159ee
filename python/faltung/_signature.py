"""What a program takes and gives, and how a call's keywords are sorted into that."""

import functools
import numbers
import operator
from collections import namedtuple
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

from ._errors import UsageError

NEXT = ".next"
"""Ends the name of the output that holds what a state has become."""


class Arguments(NamedTuple):
    arrays: dict[str, Any]
    """The inputs and consts, in source order."""
    outputs: dict[str, Any]
    params: dict[str, float]
    sizes: dict[str, int]


class Signature:
    def __init__(self, declarations: Sequence[tuple[str, str, str]]) -> None:
        self.kinds = {name: kind for name, kind, _ in declarations}
        self.storages = {name: storage for name, kind, storage in declarations if kind in ("input", "const")}
        self.complex_params = {name for name, kind, storage in declarations if (kind, storage) == ("param", "c128")}
        self._declarations = declarations
        self.states = tuple(name for name in self.storages if name + NEXT in self.kinds)
        self.results_type = _results_type(self.names("output"))

    def names(self, kind: str) -> tuple[str, ...]:
        return tuple(name for name, declared in self.kinds.items() if declared == kind)

    def without(self, names: Collection[str]) -> "Signature":
        return Signature([declaration for declaration in self._declarations if declaration[0] not in names])

    def check_names(self, given: Collection[str]) -> None:
        for name in given:
            if name not in self.kinds:
                raise UsageError(f"the program has no {name!r}; it has {', '.join(self.kinds)}")
        for name in self.storages:
            if name not in given and name in self.states:
                raise UsageError(f"the state {name!r} needs an array; `stream()` gives a pipeline that keeps it")
            if name not in given:
                raise UsageError(f"the {self.kinds[name]} {name!r} needs an array")

    def sort(self, given: Mapping[str, Any]) -> Arguments:
        self.check_names(given)
        return Arguments(
            {name: given[name] for name in self.storages},
            {name: value for name, value in given.items() if self.kinds[name] == "output"},
            self._params({name: value for name, value in given.items() if self.kinds[name] == "param"}),
            {name: _whole(name, value) for name, value in given.items() if self.kinds[name] == "size"},
        )

    def _params(self, given: Mapping[str, Any]) -> dict[str, float]:
        """A complex one travels as its two parts."""
        params: dict[str, float] = {}
        for name, value in given.items():
            if name in self.complex_params:
                number = _number(name, value, numbers.Complex)
                params |= {f"{name}.real": number.real, f"{name}.imag": number.imag}
            else:
                params[name] = _number(name, value, numbers.Real).real
        return params

    def results(self, values: Sequence[Any]) -> Any:
        """The only output, or a named tuple of several."""
        return values[0] if len(values) == 1 else self.results_type(*values)


def _number(name: str, value: Any, kind: Any) -> complex:
    number: Any = value.item() if getattr(value, "ndim", None) == 0 and hasattr(value, "item") else value
    if not isinstance(number, kind):
        raise UsageError(f"the param {name!r} needs a {kind.__name__.lower()} number, not {type(number).__name__}")
    try:
        return complex(number)
    except OverflowError:
        raise UsageError(f"the param {name!r} is too large") from None


def _whole(name: str, value: Any) -> int:
    try:
        size = operator.index(value)
    except TypeError:
        raise UsageError(f"the size {name!r} needs an integer, not {type(value).__name__}") from None
    if abs(size) > 2**53:  # It travels as a double.
        raise UsageError(f"the size {name!r} is too large")
    return size


def _results(names: tuple[str, ...], values: tuple[Any, ...]) -> Any:
    return _results_type(names)(*values)


@functools.lru_cache(256)
def _results_type(names: tuple[str, ...]) -> Any:
    def reduce(self: tuple[Any, ...]) -> tuple[Any, ...]:
        """Pickle finds a class by its name, and this one is in no module."""
        return _results, (names, tuple(self))

    return type("Outputs", (namedtuple("Outputs", names, rename=True),), {"__slots__": (), "__reduce__": reduce})
