"""Devices, and the default one of each process."""

import os
import threading
from typing import NamedTuple, NoReturn

from . import _core
from ._errors import UsageError


class DeviceInfo(NamedTuple):
    number: int
    """Its place in `list_devices()`."""
    name: str
    driver: str
    kind: str
    memory_bytes: int
    f64: bool
    """Whether it computes in double precision."""


def list_devices() -> list[DeviceInfo]:
    """Every device that has Vulkan 1.1. With none, raises a DeviceError that says what to install."""
    return [DeviceInfo(*info) for info in _core.list_devices()]


class Device:
    """An open device: the best, or that of this number in `list_devices()`. Any thread may use it."""

    def __init__(self, number: int | None = None) -> None:
        self._handle = _core.Device(number)
        self.info = DeviceInfo(*self._handle.info())

    def __repr__(self) -> str:
        return f"<faltung.Device {self.info.number}: {self.info.name}>"

    def __reduce__(self) -> NoReturn:
        raise UsageError("a Device cannot be pickled or copied: each process opens its own")


_default: Device | None = None
_opening = threading.Lock()


def default_device() -> Device:
    """The best device, or that whose number is in $FALTUNG_DEVICE. A process opens it once, on first use."""
    global _default
    with _opening:
        if _default is None:
            number = os.environ.get("FALTUNG_DEVICE")
            if number and not (number.isdecimal() and len(number) < 10):
                raise UsageError(f"FALTUNG_DEVICE is {number!r}, which is not the number of a device")
            _default = Device(int(number) if number else None)
        return _default


def _renew_lock() -> None:
    """A fork may have caught another thread holding it."""
    global _opening
    _opening = threading.Lock()


os.register_at_fork(after_in_child=_renew_lock)
