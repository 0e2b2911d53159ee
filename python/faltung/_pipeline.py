"""A program that is called like a function."""

import functools
import os
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from . import _core
from ._array import DeviceArray
from ._device import Device, default_device
from ._dtypes import DTYPES, Array, convert, storage_of
from ._errors import UsageError
from ._signature import Signature

Shape = tuple[int, ...]


class Output(NamedTuple):
    name: str
    storage: str
    shape: Shape


class TuneReport(NamedTuple):
    default_ms: float
    tuned_ms: float
    tried: int
    """The other schedules that were timed."""
    rejected: int
    """Those among them whose result was not the default's."""


class Pipeline:
    """A program, compiled once for each set of shapes that it meets. Any number of threads may call it at once.

    It pickles as its text, and then runs on the default device of the process that loads it.
    """

    def __init__(self, text: str, *, name: str = "<source>", device: Device | None = None) -> None:
        if not isinstance(text, str):
            raise UsageError(f"a pipeline needs the text of a program as a str, not {type(text).__name__}")
        self._text, self._name, self._device = text, name, device
        self._handle = _core.Pipeline(text, name)
        self._signature = Signature(self._handle.declarations())

    def __call__(self, /, **arguments: Any) -> Any:
        """Runs the program, and returns its output or a named tuple of several.

        Each input and const takes an array, and a param or a size may take a number. An output may take an array to
        fill. The other outputs are device arrays if any input is one, and otherwise NumPy arrays.
        """
        given = self._signature.sort(arguments)
        arrays = {
            name: value if isinstance(value, DeviceArray) else convert(name, value, self._signature.storages[name])
            for name, value in given.arrays.items()
        }
        device = self._device_for([*arrays.values(), *given.outputs.values()])
        resident = any(isinstance(arrays[name], DeviceArray) for name in self.inputs)
        sizes = self._handle.sizes_for({name: array.shape for name, array in arrays.items()}, given.sizes)

        targets: dict[str, Array | DeviceArray] = {}
        for output in (Output(name, storage, tuple(shape)) for name, storage, shape in self._handle.outputs(sizes)):
            if output.name in given.outputs:
                targets[output.name] = _target(output, given.outputs[output.name], arrays | targets)
            elif resident:
                targets[output.name] = DeviceArray(output.shape, DTYPES[output.storage], device)
            else:
                targets[output.name] = np.empty(output.shape, DTYPES[output.storage])

        handles = {name: a._handle for name, a in (arrays | targets).items() if isinstance(a, DeviceArray)}
        numbers = {**given.params, **given.sizes}
        self._handle.run(device._handle, numbers, _on_host(arrays), _on_host(targets), handles)
        for name, array in given.outputs.items():
            if array is not targets[name]:
                array[...] = targets[name]
        return self._signature.results(list((targets | given.outputs).values()))

    def tune(self, folder: str | os.PathLike[str] | None = None, /, **arguments: Any) -> TuneReport:
        """Times other schedules on random data, and takes the fastest for these shapes from now on.

        The arguments are those of a call, of which only the shapes and sizes count. With a folder, the winner is
        also exported there as SPIR-V.
        """
        given = self._signature.sort(arguments)
        sizes = self._handle.sizes_for({name: np.shape(array) for name, array in given.arrays.items()}, given.sizes)
        device = self._device_for(given.arrays.values())
        return TuneReport(*self._handle.tune(device._handle, sizes, os.fspath(folder or "")))

    def _device_for(self, arrays: Iterable[object]) -> Device:
        devices = {array.device for array in arrays if isinstance(array, DeviceArray)}
        if self._device is not None:
            devices.add(self._device)
        if len(devices) > 1:
            raise UsageError("a pipeline and its device arrays must share one Device")
        return devices.pop() if devices else default_device()

    @property
    def text(self) -> str:
        return self._text

    @property
    def inputs(self) -> tuple[str, ...]:
        return self._signature.names("input")

    @property
    def consts(self) -> tuple[str, ...]:
        return self._signature.names("const")

    @property
    def params(self) -> tuple[str, ...]:
        return self._signature.names("param")

    @property
    def outputs(self) -> tuple[str, ...]:
        return self._signature.names("output")

    def __repr__(self) -> str:
        taken = ", ".join(self.inputs + self.consts + self.params)
        return f"<faltung.Pipeline {self._name}: ({taken}) -> {', '.join(self.outputs)}>"

    def __reduce__(self) -> tuple[Callable[[str, str], "Pipeline"], tuple[str, str]]:
        return _unpickle, (self._text, self._name)


def compile(text: str, *, name: str = "<source>", device: Device | None = None) -> Pipeline:
    """The pipeline that the text describes. It needs no device until it is called.

    `name` stands for the text in messages. Without `device`, a call runs where its device arrays are, or else on
    the default device. Raises a ProgramError for any fault that no choice of sizes would mend.
    """
    return Pipeline(text, name=name, device=device)


@functools.lru_cache(8)
def _unpickle(text: str, name: str) -> Pipeline:
    """Shared, since a worker loads its pipeline anew with every task and should compile it once."""
    return Pipeline(text, name=name)


def _target(output: Output, array: object, others: Mapping[str, Array | DeviceArray]) -> Array | DeviceArray:
    """What to run into, for the caller's array: itself, or a stand-in if it is not dense or is also in use."""
    dtype = DTYPES[output.storage]
    if not isinstance(array, np.ndarray | DeviceArray):
        raise UsageError(f"the output {output.name!r} needs an array to fill, not {type(array).__name__}")
    if array.shape != output.shape or array.dtype.newbyteorder("=") != dtype:
        raise UsageError(
            f"the output {output.name!r} is {dtype} of shape {output.shape}, "
            f"but was given {array.dtype} of shape {array.shape}"
        )
    if isinstance(array, DeviceArray):
        for name, other in others.items():
            if other is array:
                raise UsageError(f"the output {output.name!r} was given the same device array as {name!r}")
        return array
    if not array.flags.writeable:
        raise UsageError(f"the output {output.name!r} was given a read-only array")
    shared = any(isinstance(other, np.ndarray) and np.may_share_memory(array, other) for other in others.values())
    dense = type(array) in (np.ndarray, np.memmap) and array.flags.carray and array.dtype.isnative
    return array if dense and not shared else np.empty(output.shape, dtype)


def _on_host(arrays: Mapping[str, Array | DeviceArray]) -> dict[str, tuple[Array, str]]:
    return {name: (a, storage_of(a.dtype)) for name, a in arrays.items() if isinstance(a, np.ndarray)}
