"""Passes users' matrices and linear operators to the native module."""

import weakref
from typing import Any

import numpy as np

from . import _native
from ._context import Context
from ._errors import UsageError
from ._libraries import NUMPY, library_of
from ._vectors import UserVector, copy_out


class Diagonal:
    """A diagonal matrix. It refers to its entries, which are a vector of any library."""

    def __init__(self, entries: Any) -> None:
        self._entries = UserVector(entries, "a diagonal")

    @property
    def entries(self) -> Any:
        """The vector of entries."""
        return self._entries.array

    @property
    def shape(self) -> tuple[int, int]:
        """Its rows and columns."""
        return self._entries.size, self._entries.size

    @property
    def dtype(self) -> np.dtype[Any]:
        """The type of its entries."""
        return self._entries.dtype


class UserOperator:
    """Any of the things that can stand for a matrix."""

    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    gpu: str | None = None
    calls_back = False
    usual_device = "auto"

    def expect(self, like: UserVector) -> None:
        """Note the kind of vector that the caller uses."""

    def to_native(self, ctx: Context, dtype: str, *, for_one_use: bool = False) -> _native.Operator:
        raise NotImplementedError


class _DiagonalOperator(UserOperator):
    def __init__(self, diagonal: Diagonal) -> None:
        self._entries = diagonal._entries
        self.shape, self.dtype, self.gpu = diagonal.shape, diagonal.dtype, self._entries.gpu

    def to_native(self, ctx: Context, dtype: str, *, for_one_use: bool = False) -> _native.Operator:
        take = self._entries.borrow if for_one_use else self._entries.snapshot
        return _native.Operator.from_diagonal(take(ctx, dtype))


class _CsrOperator(UserOperator):
    def __init__(self, shape: Any, offsets: Any, columns: Any, values: Any) -> None:
        self._offsets = UserVector(offsets, "a matrix's row offsets")
        self._columns = UserVector(columns, "a matrix's columns")
        self._values = UserVector(values, "the matrix")
        self.shape, self.dtype, self.gpu = tuple(shape), self._values.dtype, self._values.gpu

    def to_native(self, ctx: Context, dtype: str, *, for_one_use: bool = False) -> _native.Operator:
        offsets, columns = (
            indices.export(ctx, "int64" if indices.dtype.itemsize == 8 else "int32")
            for indices in (self._offsets, self._columns)
        )
        rows, cols = self.shape
        values = self._values.borrow(ctx, dtype)
        home = self._values.home(ctx)
        return _native.Operator.from_csr(ctx._native, rows, cols, home, offsets, columns, values)


class _FunctionOperator(UserOperator):
    calls_back = True
    # On a GPU, a function of NumPy's arrays would wait for two copies at each product.
    usual_device = "host"

    def __init__(self, given: Any, function: Any) -> None:
        self._function = function
        self.shape = tuple(given.shape)
        # The smallest type leaves the choice to the vectors.
        has_dtype = getattr(given, "dtype", None) is not None
        self.dtype = library_of(given).dtype(given) if has_dtype else np.dtype("bool")
        self._takes_numpy = any(
            kind.__module__.startswith("scipy.") for kind in type(given).__mro__
        )
        self._like = UserVector(np.zeros(0), "x")

    def expect(self, like: UserVector) -> None:
        if not self._takes_numpy:
            self._like = like

    def to_native(self, ctx: Context, dtype: str, *, for_one_use: bool = False) -> _native.Operator:
        # The collector cannot follow a cycle through native code, so the caller keeps this alive.
        weak = weakref.proxy(self)

        def apply(x: _native.Vector, y: _native.Vector) -> None:
            product = weak._function(copy_out(ctx, x, weak._like, dtype))
            y.assign(ctx._native, UserVector(product, "an operator's result").borrow(ctx, dtype))

        rows, cols = self.shape
        return _native.Operator.from_function(rows, cols, dtype, apply)


def _recognise(given: Any) -> UserOperator:
    if isinstance(given, Diagonal):
        return _DiagonalOperator(given)
    if hasattr(given, "matvec"):
        return _FunctionOperator(given, given.matvec)
    if hasattr(given, "tocsr") or hasattr(given, "indptr"):
        csr = given.tocsr() if hasattr(given, "tocsr") else given
        # SciPy's arrays may have room to spare.
        count = int(csr.indptr[-1]) if library_of(csr.indptr) is NUMPY else None
        return _CsrOperator(csr.shape, csr.indptr, csr.indices[:count], csr.data[:count])
    if str(getattr(given, "layout", "")).startswith("torch.sparse"):
        csr = given.detach().to_sparse_csr()
        return _CsrOperator(csr.shape, csr.crow_indices(), csr.col_indices(), csr.values())
    library = library_of(given)
    dense = library.adopt(given)
    if dense.ndim != 2:
        raise UsageError(f"a matrix must have two dimensions, not {dense.ndim}")
    if library is not NUMPY:
        return _FunctionOperator(dense, dense.__matmul__)
    rows, columns = np.nonzero(dense)
    offsets = np.searchsorted(rows, np.arange(len(dense) + 1))
    return _CsrOperator(dense.shape, offsets, columns, dense[rows, columns])


def user_operator(given: Any) -> UserOperator:
    operator = given if isinstance(given, UserOperator) else _recognise(given)
    if len(operator.shape) != 2:
        raise UsageError(f"a matrix must have two dimensions, not {len(operator.shape)}")
    return operator
