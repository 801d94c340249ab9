"""Passes users' matrices and linear operators to the native module."""

import weakref
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import numpy as np

from . import _native
from ._context import Context
from ._errors import UsageError
from ._libraries import CUPY, JAX, NUMPY, library_of
from ._precision import require_rows_fit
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
    block_size = 0
    """The unknowns at a node, if the matrix's format tells."""
    context: Context | None = None
    """Where it has been set up, if it is Ferrule's own."""
    turns: AbstractContextManager[None] = nullcontext()
    """What a solve holds while it uses a set-up that others share."""

    def expect(self, like: UserVector) -> None:
        """Note the kind of vector that the caller uses."""

    def to_native(self, ctx: Context, dtype: str, *, for_one_use: bool = False) -> _native.Operator:
        raise NotImplementedError


class _DiagonalOperator(UserOperator):
    def __init__(self, diagonal: Diagonal) -> None:
        self._entries = diagonal._entries
        self.shape, self.dtype, self.gpu = diagonal.shape, diagonal.dtype, self._entries.gpu

    def to_native(self, ctx: Context, dtype: str, *, for_one_use: bool = False) -> _native.Operator:
        require_rows_fit(self._entries, dtype, lambda: np.arange(self._entries.size))
        take = self._entries.borrow if for_one_use else self._entries.snapshot
        return _native.Operator.from_diagonal(take(ctx, dtype))


class CompressedOperator(UserOperator):
    """A matrix in CSR form, or in CSC form if it is compressed by columns."""

    def __init__(
        self, shape: Any, offsets: Any, indices: Any, values: Any, *, by_columns: bool = False
    ) -> None:
        self._offsets = UserVector(offsets, "a matrix's offsets")
        self._indices = UserVector(indices, "a matrix's indices")
        self._values = UserVector(values, "the matrix")
        self._by_columns = by_columns
        self.shape, self.dtype, self.gpu = tuple(shape), self._values.dtype, self._values.gpu

    def to_native(self, ctx: Context, dtype: str, *, for_one_use: bool = False) -> _native.Operator:
        require_rows_fit(self._values, dtype, self._row_of_each_value)
        offsets, indices = (
            each.export(ctx, "int64" if each.dtype.itemsize == 8 else "int32")
            for each in (self._offsets, self._indices)
        )
        outer, inner = self.shape[::-1] if self._by_columns else self.shape
        values = self._values.borrow(ctx, dtype)
        home = self._offsets.home(ctx)
        return _native.Operator.from_csr(
            ctx._native, outer, inner, home, offsets, indices, values, self._by_columns
        )

    def _row_of_each_value(self) -> Any:
        if self._by_columns:
            return self._indices.library.to_numpy(self._indices.array)
        offsets = self._offsets.library.to_numpy(self._offsets.array)
        return np.searchsorted(offsets, np.arange(self._values.size), side="right") - 1


class FunctionOperator(UserOperator):
    calls_back = True
    # On a GPU, a function of NumPy's arrays would wait for two copies at each product.
    usual_device = "host"
    is_hermitian = False
    is_linear = True
    adjoint: Any = None

    def __init__(
        self, function: Any, shape: Any, dtype: np.dtype[Any], *, takes_numpy: bool = False
    ) -> None:
        """A dtype of bool, the smallest, leaves the choice to the vectors."""
        self.function, self._takes_numpy = function, takes_numpy
        self.shape, self.dtype = tuple(shape), dtype
        self._like = UserVector(np.zeros(0), "x")

    def replace(self, new: "FunctionOperator") -> None:
        self.function, self._takes_numpy, self._like = new.function, new._takes_numpy, new._like
        self.adjoint = new.adjoint

    def expect(self, like: UserVector) -> None:
        if not self._takes_numpy:
            self._like = like

    def to_native(self, ctx: Context, dtype: str, *, for_one_use: bool = False) -> _native.Operator:
        # The collector cannot follow a cycle through native code, so the caller keeps this alive.
        weak = weakref.proxy(self)

        def apply(x: _native.Vector, y: _native.Vector, is_adjoint: bool) -> None:
            function = weak.adjoint if is_adjoint else weak.function
            if function is None:
                raise UsageError("a transposed or adjoint solve needs an operator with rmatvec")
            product = function(copy_out(ctx, x, weak._like, dtype))
            y.assign(ctx._native, UserVector(product, "an operator's result").borrow(ctx, dtype))

        rows, cols = self.shape
        return _native.Operator.from_function(
            rows, cols, dtype, apply, self.is_hermitian, self.is_linear
        )


def _require_two_dimensions(shape: Any) -> None:
    if len(shape) != 2:
        raise UsageError(f"a matrix must have two dimensions, not {len(shape)}")


def _from_compressed(given: Any, *, by_columns: bool) -> UserOperator:
    _require_two_dimensions(given.shape)
    offsets, indices, values = given.indptr, given.indices, given.data
    # SciPy's arrays may have room to spare, and JAX's padding. To ask CuPy would wait for the GPU.
    if library_of(offsets) is not CUPY and (count := int(offsets[-1])) < len(values):
        indices, values = indices[:count], values[:count]
    return CompressedOperator(given.shape, offsets, indices, values, by_columns=by_columns)


def _is_by_columns(given: Any) -> bool:
    """CSR, CSC and BSR all have an `indptr`, so a matrix must say which it is."""
    form = getattr(given, "format", None)
    if library_of(given) is JAX:
        forms = {"CSR": "csr", "BCSR": "csr", "CSC": "csc"}
        form = next(filter(None, (forms.get(kind.__name__) for kind in type(given).__mro__)), None)
    if form not in ("csr", "csc"):
        raise UsageError(
            f"cannot tell how a {type(given).__name__} stores its entries: it needs a method "
            "tocsr, or a format of 'csr' or 'csc'"
        )
    return bool(form == "csc")


def _with_blocks(operator: UserOperator, block_shape: Any) -> UserOperator:
    rows, columns = block_shape
    if rows == columns and 1 < rows <= _native.max_block_size:
        operator.block_size = rows
    return operator


def _from_torch(given: Any) -> UserOperator:
    _require_two_dimensions(given.shape)
    matrix = given.detach()
    if str(matrix.layout) in ("torch.sparse_bsr", "torch.sparse_bsc"):
        return _with_blocks(_from_torch(matrix.to_sparse_coo()), matrix.values().shape[1:])
    csr = matrix.to_sparse_csr()
    return CompressedOperator(csr.shape, csr.crow_indices(), csr.col_indices(), csr.values())


def _from_jax_coo(given: Any) -> UserOperator:
    """JAX's own product with a padded COO matrix is wrong on a GPU, so its entries are read."""
    import scipy.sparse

    values, rows, columns = (np.asarray(each) for each in (given.data, given.row, given.col))
    operator = user_operator(scipy.sparse.coo_array((values, (rows, columns)), shape=given.shape))
    operator.gpu = JAX.gpu(given.data)
    return operator


def _from_method(given: Any, multiply: Any) -> UserOperator:
    _require_two_dimensions(given.shape)
    has_dtype = getattr(given, "dtype", None) is not None
    dtype = library_of(given).dtype(given) if has_dtype else np.dtype("bool")
    is_scipys = any(kind.__module__.startswith("scipy.") for kind in type(given).__mro__)
    operator = FunctionOperator(multiply, given.shape, dtype, takes_numpy=is_scipys)
    operator.adjoint = getattr(given, "rmatvec", None)
    return operator


def _from_dense(given: Any) -> UserOperator:
    library = library_of(given)
    dense = library.adopt(given)
    _require_two_dimensions(dense.shape)
    if library is not NUMPY:
        return _from_method(dense, dense.__matmul__)
    rows, columns = np.nonzero(dense)
    offsets = np.searchsorted(rows, np.arange(len(dense) + 1))
    return CompressedOperator(dense.shape, offsets, columns, dense[rows, columns])


def user_operator(given: Any) -> UserOperator:
    if isinstance(given, UserOperator):
        return given
    if isinstance(given, Diagonal):
        return _DiagonalOperator(given)
    if hasattr(given, "matvec"):
        return _from_method(given, given.matvec)
    if hasattr(given, "tocsr"):
        operator = _from_compressed(given.tocsr(), by_columns=False)
        return _with_blocks(operator, given.blocksize) if hasattr(given, "blocksize") else operator
    if hasattr(given, "to_scipy_sparse"):
        return user_operator(given.to_scipy_sparse())
    if hasattr(given, "indptr"):
        return _from_compressed(given, by_columns=_is_by_columns(given))
    if library_of(given) is JAX and hasattr(given, "row"):
        return _from_jax_coo(given)
    if str(getattr(given, "layout", "")).startswith("torch.sparse"):
        return _from_torch(given)
    return _from_dense(given)
