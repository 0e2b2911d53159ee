"""The exceptions. The extension raises them by name."""


class Error(Exception):
    """Any failure that Faltung reports."""


class ProgramError(Error, ValueError):
    """A fault in the program, or data that does not fit it."""


class UsageError(Error, TypeError, ValueError):
    """A call with a missing, unknown or unsuitable argument."""


class DeviceError(Error, RuntimeError):
    """There is no usable device, or it lacks a feature, ran out of memory or was lost."""
