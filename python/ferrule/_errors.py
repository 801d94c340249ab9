"""The exceptions, which the native module raises by name."""


class Error(Exception):
    """The base of Ferrule's exceptions."""


class UsageError(Error, ValueError):
    """The call breaks a rule, as mismatched sizes or a bad option do."""


class FileError(Error, OSError):
    """A file cannot be read, or its content is wrong."""


class MissingFile(FileError, FileNotFoundError):
    """There is no such file."""

    def __str__(self) -> str:
        return str(self.args[0])


class NotConverged(Error, RuntimeError):
    """A solve that returns only x has not reached its tolerance."""


class OutOfMemory(Error, MemoryError):
    """The host or a device has no room."""


class DeviceNotFound(Error, RuntimeError):
    """The device is unknown, absent or not part of this build."""


class KernelError(Error, RuntimeError):
    """A work item failed."""


class DeviceError(Error, RuntimeError):
    """A call to the GPU's runtime failed."""
