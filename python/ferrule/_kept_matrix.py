"""The copy of a user's matrix that a solver or a preconditioner keeps, and its new values."""

import weakref
from collections.abc import Callable
from typing import Any

import numpy as np

from ._context import Context
from ._errors import UsageError
from ._libraries import NUMPY, TORCH, library_of
from ._operators import CompressedOperator, Diagonal, FunctionOperator, UserOperator, user_operator

# Reading every value of a large matrix could take longer than a solve on a GPU.
_MOST_COMPARED_IN_FULL = 4096
_SAMPLES = 256

Refill = Callable[[Any], Any]


def _sample_values(matrix: Any) -> bytes | None:
    """Return some of its values, if NumPy holds them."""
    values = matrix.entries if isinstance(matrix, Diagonal) else matrix
    if not isinstance(values, np.ndarray):
        values = getattr(values, "data", None) if hasattr(values, "tocsr") else None
    if not isinstance(values, np.ndarray) or values.dtype.hasobject:
        return None
    if values.size > _MOST_COMPARED_IN_FULL:
        values = (values if values.ndim == 1 else values.flat)[:: values.size // _SAMPLES | 1]
    return bytes(values.tobytes())


def _refill_of(matrix: Any) -> Refill | None:
    """Return what makes a matrix of this pattern from values."""
    if isinstance(matrix, Diagonal):
        return Diagonal
    if library_of(matrix) is TORCH:
        if str(matrix.layout) != "torch.sparse_csr":
            return None
        pattern = matrix.shape, matrix.crow_indices(), matrix.col_indices()
        return lambda values: CompressedOperator(*pattern, values)
    if not hasattr(matrix, "tocsr") and not hasattr(matrix, "indptr"):
        return None
    # Only the indices stay alive.
    kind, members = type(matrix), {**getattr(matrix, "__dict__", {})}
    old = members.pop("data", None)
    if not hasattr(old, "dtype") or old.dtype == object:
        return None
    shape, count = old.shape, old.size
    needs_numpy = library_of(old) is NUMPY and getattr(matrix, "format", None) != "csr"

    def refill(values: Any) -> Any:
        if np.prod(values.shape) != count:
            raise UsageError(f"the matrix has {count} values, but got {np.prod(values.shape)}")
        filled = object.__new__(kind)
        values = library_of(values).to_numpy(values) if needs_numpy else values
        vars(filled).update(members, data=values.reshape(shape))
        return filled

    return refill


def _as_values(given: Any) -> Any:
    """Return the array if it is a matrix's values, which are flat or in blocks, and else None."""
    if isinstance(given, list | tuple):
        given = np.asarray(given)
    is_values = hasattr(given, "__dlpack__") and given.ndim in (1, 3)
    return library_of(given).adopt(given) if is_values else None


class KeptMatrix:
    def __init__(self, given: Any, operator: UserOperator, ctx: Context, dtype: str) -> None:
        self._ctx, self._dtype, self.shape = ctx, dtype, operator.shape
        self.function = operator if isinstance(operator, FunctionOperator) else None
        self.native = operator.to_native(ctx, dtype)
        self._source: Callable[[], Any] = lambda: None
        self._refill: Refill | None = None
        self._sample: bytes | None = None
        if given is not operator:
            self._remember(given)

    def _remember(self, matrix: Any) -> None:
        try:
            self._source = weakref.ref(matrix)
        except TypeError:
            self._source = lambda: None
        self._refill = _refill_of(matrix)
        self._sample = _sample_values(matrix)

    def has_source_changed(self) -> bool:
        """Whether the user's matrix is seen to have changed in place since the last look."""
        if self._sample is None or (matrix := self._source()) is None:
            return False
        before, self._sample = self._sample, _sample_values(matrix)
        return self._sample != before

    def update(self, given: Any) -> None:
        """Take a matrix, or its values, or for None those that the last matrix has now."""
        source = self._source()
        if given is None and self.function is not None:
            self.native.mark_changed()
        elif given is None and source is None:
            raise UsageError("the matrix that was given no longer exists: give it, or its values")
        elif (values := _as_values(given)) is None:
            matrix = source if given is None else given
            self._take(user_operator(matrix))
            self._remember(matrix)
        else:
            # SciPy may have put the entries in another order since.
            refill = self._refill if source is None else _refill_of(source)
            if refill is None:
                raise UsageError("this kind of matrix has no array of values: give the matrix")
            self._take(user_operator(refill(values)))
            self.has_source_changed()

    def _take(self, new: UserOperator) -> None:
        if new.shape != self.shape:
            raise UsageError(f"the new matrix has the shape {new.shape}, not {self.shape}")
        if self.function is not None and isinstance(new, FunctionOperator):
            self.function.replace(new)
            self.native.mark_changed()
        elif not self.native.take_values(self._ctx._native, new.to_native(self._ctx, self._dtype)):
            raise UsageError(
                "the new matrix has another pattern or is of another kind, so it needs a new "
                "solver or preconditioner; a sum or a dense matrix leaves out entries that are zero"
            )
