"""Contexts, and the ones that each thread keeps for calls that name none."""

import os
import threading
import weakref

from . import _native


def devices() -> list[str]:
    """Return the names of the devices present, best first."""
    return _native.devices()


class Context:
    """A stream of work on one device. Threads that share a context take turns.

    `device` is "host", "sim", "cuda", "cuda:1" or the like. "auto" takes the one in FERRULE_DEVICE,
    or else the best. `threads` is for "host", where zero takes OpenMP's default.
    """

    def __init__(self, device: str = "auto", *, threads: int = 0) -> None:
        self._native = _native.Context(device, threads)
        self._device = self._native.device()
        self._lock = threading.RLock()
        _lock_owners.add(self)

    @property
    def device(self) -> str:
        """The device's name."""
        return self._device

    def __repr__(self) -> str:
        return f"ferrule.Context({self.device!r})"


class Turns:
    """Lets one thread at a time use a set-up, and counts how deeply it does."""

    def __init__(self) -> None:
        self.depth = 0
        self._lock = threading.RLock()
        _lock_owners.add(self)

    def __enter__(self) -> None:
        self._lock.acquire()
        self.depth += 1

    def __exit__(self, *error: object) -> None:
        self.depth -= 1
        self._lock.release()


class _KeptContexts(threading.local):
    def __init__(self) -> None:
        self.by_name: dict[str, Context] = {}


_lock_owners: weakref.WeakSet[Context | Turns] = weakref.WeakSet()
_kept = _KeptContexts()


def usual_device(otherwise: str) -> str:
    return os.environ.get("FERRULE_DEVICE") or otherwise


def kept_context(device: str) -> Context:
    name = usual_device("auto") if device == "auto" else device
    if name not in _kept.by_name:
        _kept.by_name[name] = Context(name)
    return _kept.by_name[name]


def _unlock_after_fork() -> None:
    # A lock's thread may be gone, and the child must get as far as its error.
    for owner in _lock_owners:
        owner._lock = threading.RLock()


os.register_at_fork(after_in_child=_unlock_after_fork)
