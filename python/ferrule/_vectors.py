"""Passes users' vectors to the native module and back."""

from functools import lru_cache
from typing import Any

import numpy as np

from . import _native
from ._context import Context, kept_context, usual_device
from ._errors import UsageError
from ._libraries import library_of


@lru_cache
def number_type(*dtypes: Any) -> str:
    """Return the type to work in, by NumPy's promotion. Integers count as doubles."""
    common = np.result_type(*dtypes)
    if common.kind not in "biufc":
        raise TypeError(f"ferrule needs numbers, not {common}")
    if common.kind == "c":
        return "complex64" if common.itemsize == 8 else "complex128"
    return "float32" if common.kind == "f" and common.itemsize <= 4 else "float64"


class UserVector:
    """An array of any library, with one dimension or one column."""

    def __init__(self, given: Any, name: str) -> None:
        self.name = name
        self.library = library_of(given)
        self.array = self.library.adopt(given)
        shape = tuple(self.array.shape)
        if len(shape) == 0 or shape[1:] not in [(), (1,)]:
            raise UsageError(f"{name} must be a vector or one column, but has the shape {shape}")
        self.size: int = shape[0]
        self.dtype = self.library.dtype(self.array)
        self.gpu = self.library.gpu(self.array)

    def is_on(self, ctx: Context) -> bool:
        return ctx._device == (self.gpu or "host")

    def home(self, ctx: Context) -> _native.Context | None:
        """Return a context on its GPU, or None for the host."""
        if self.gpu is None:
            return None
        return (ctx if self.is_on(ctx) else kept_context(self.gpu))._native

    def export(self, ctx: Context, dtype: str) -> object:
        """Return its memory, with its home's stream ordered behind the work that fills it."""
        if self.dtype.kind == "c" and not dtype.startswith("complex"):
            raise TypeError(f"{self.name} is complex, but the work is in {dtype}")
        home = self.home(ctx)
        if home is None:
            return self.library.flat(self.array, dtype)
        return self.library.capsule(self.array, dtype, home.stream())

    def borrow(self, ctx: Context, dtype: str) -> _native.Vector:
        """For one use. On another device than its own, each use would copy it."""
        return _native.Vector.borrow(self.home(ctx), self.export(ctx, dtype), dtype)

    def snapshot(self, ctx: Context, dtype: str) -> _native.Vector:
        return self.borrow(ctx, dtype).clone(ctx._native)

    def resident(self, ctx: Context, dtype: str) -> _native.Vector:
        """For many uses."""
        return self.borrow(ctx, dtype) if self.is_on(ctx) else self.snapshot(ctx, dtype)


def columns_of(given: Any, name: str) -> list[UserVector]:
    """Return a vector, or the columns of an array, of which there is at least one."""
    library = library_of(given)
    array = library.adopt(given)
    if len(array.shape) != 2 or array.shape[1] <= 1:
        return [UserVector(array, name)]
    by_columns = np.asfortranarray(array) if isinstance(array, np.ndarray) else array
    return [UserVector(by_columns[:, k], name) for k in range(array.shape[1])]


def first_column(given: Any, name: str) -> UserVector:
    array = library_of(given).adopt(given)
    return UserVector(array[:, 0] if len(array.shape) == 2 and array.shape[1] > 1 else array, name)


def null_vectors(given: Any, size: int) -> list[UserVector]:
    """Return a near null space's vectors: a sequence's items, or an array's columns or rows."""
    if given is None:
        return []
    if not hasattr(given, "shape"):
        given = list(given)
        if given and not (hasattr(given[0], "__len__") and len(given[0]) == size):
            # A nested list may have a row for each unknown, as an array does.
            given = np.asarray(given) if len(given) == size else given
    if hasattr(given, "shape"):
        array = library_of(given).adopt(given)
        if array.ndim == 1 and array.dtype != object:
            given = [array] if len(array) > 0 else []
        else:
            has_columns = array.ndim == 2 and array.shape[1] != size and array.shape[0] == size
            given = array.T if has_columns else array
    vectors = [UserVector(each, "a vector of the near null space") for each in given]
    for vector in vectors:
        if vector.size != size:
            raise UsageError(f"{vector.name} has {vector.size} elements, but A has {size} rows")
    return vectors


class Output:
    """A new vector of zeros, in the library and on the device of another.

    That library allocates it, and so knows when its own streams are done with the memory.
    """

    def __init__(self, ctx: Context, like: UserVector, size: int, dtype: str) -> None:
        self._like, self._size, self._dtype = like, size, dtype
        self._home = like.home(ctx)
        if self._home is None:
            self.array: Any = np.zeros(size, dtype)
            self.vector = _native.Vector.borrow(None, self.array, dtype)
            return
        self.array = like.library.zeros(size, dtype, like.array)
        if self.array is None:
            self.vector = _native.Vector.zeros(size, dtype)
        else:
            self.vector = UserVector(self.array, "the result").borrow(ctx, dtype)

    def vector_on(self, ctx: Context) -> _native.Vector:
        """Return zeros for kernels to work on, which are its own if it is on that device."""
        return (
            self.vector if self._like.is_on(ctx) else _native.Vector.zeros(self._size, self._dtype)
        )

    def take(self, ctx: Context, vector: _native.Vector) -> None:
        if vector is not self.vector:
            self.vector.assign(ctx._native, vector)

    def release(self) -> Any:
        if self._home is None:
            return self._like.library.from_numpy(self.array, self._like.array)
        return self.vector.give_to_jax(self._home) if self.array is None else self.array


def copy_out(ctx: Context, vector: _native.Vector, like: UserVector, dtype: str) -> Any:
    output = Output(ctx, like, vector.size(), dtype)
    output.take(ctx, vector)
    return output.release()


def choose_context(given: Context | str | None, *gpus: str | None, usual: str = "auto") -> Context:
    """Take the context given, or else the GPU that holds an input, or else the usual device."""
    if isinstance(given, Context):
        return given
    return kept_context(given or next(filter(None, gpus), None) or usual_device(usual))
