"""A solve that JAX can differentiate, also under jit and vmap."""

import threading
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Unpack

import jax
import jax.numpy as jnp
import numpy as np
import scipy.sparse
from jax.experimental import sparse

from ._context import Context
from ._differentiable import solution
from ._errors import UsageError
from ._solver import SolveOptions, Solver, Trans

__all__ = ["clear_cache", "solve"]

_MOST_KEPT = 4


def _key_of(value: Any) -> Any:
    if isinstance(value, Mapping):
        return tuple(sorted((key, _key_of(each)) for key, each in value.items()))
    return value if isinstance(value, str | float | int | None) else id(value)


@dataclass
class _SetUp:
    key: Any
    options: dict[str, Any]
    """It keeps alive the objects whose identities are in the key."""
    places: tuple[Any, Any]
    values: Any
    solver: Solver


# A compiled function cannot hand an object from its forward pass to its backward one, so the
# set-ups are found again by their matrices. The latest is last.
_set_ups: list[_SetUp] = []
_lock = threading.Lock()


def clear_cache() -> None:
    """Free the set-ups that are kept for backward passes and later solves."""
    with _lock:
        _set_ups.clear()


@dataclass(frozen=True)
class _Callback:
    """Equal ones share JAX's compiled code."""

    key: Any
    trans: Trans
    options: dict[str, Any] = field(compare=False)

    def __call__(self, values: Any, rows: Any, columns: Any, b: Any) -> Any:
        with _lock:
            solver = self._solver_for(
                np.asarray(values), np.asarray(rows), np.asarray(columns), len(b)
            )
            return solution(solver, np.asarray(b), self.trans)

    def _solver_for(self, values: Any, rows: Any, columns: Any, size: int) -> Solver:
        key = self.key, size, values.dtype
        alike = [
            k
            for k, each in enumerate(_set_ups)
            if each.key == key and all(map(np.array_equal, each.places, (rows, columns)))
        ]
        for k in alike:
            if np.array_equal(_set_ups[k].values, values):
                _set_ups.append(_set_ups.pop(k))
                return _set_ups[-1].solver
        # JAX pads a matrix with entries that lie outside it.
        inside = (rows < size) & (columns < size)
        matrix = scipy.sparse.coo_array(
            (values[inside], (rows[inside], columns[inside])), (size, size)
        )
        if len(_set_ups) == _MOST_KEPT and alike:
            solver = _set_ups.pop(alike[0]).solver
            solver.update(matrix)
        else:
            del _set_ups[: 1 - _MOST_KEPT]
            solver = Solver(matrix, **self.options)
        _set_ups.append(
            _SetUp(key, self.options, (rows.copy(), columns.copy()), values.copy(), solver)
        )
        return solver


def _triplets_of(A: Any) -> tuple[Any, Any, Any]:
    if scipy.sparse.issparse(A):
        A = A.tocoo()
    if isinstance(A, sparse.BCSR):
        A = A.to_bcoo()
    if isinstance(A, sparse.BCOO):
        if A.n_sparse != 2:
            raise UsageError("a BCOO matrix must have no batch or dense dimensions; use vmap")
        return A.data, A.indices[:, 0], A.indices[:, 1]
    if isinstance(A, sparse.CSR | sparse.CSC):
        lines = jnp.searchsorted(A.indptr, jnp.arange(A.data.size), side="right") - 1
        return (
            (A.data, lines, A.indices) if isinstance(A, sparse.CSR) else (A.data, A.indices, lines)
        )
    if hasattr(A, "row"):
        return jnp.asarray(A.data), jnp.asarray(A.row), jnp.asarray(A.col)
    rows, columns = jnp.indices(A.shape).reshape(2, -1)
    return jnp.ravel(A), rows, columns


def solve(
    A: Any, b: Any, *, context: Context | str | None = None, **options: Unpack[SolveOptions]
) -> Any:
    """Return the x of A x = b, differentiable in b and in the stored values of A.

    A is a matrix of jax.experimental.sparse or of SciPy, or a dense array. b may have several
    columns. Derivatives take further solves on the same set-up. The arrays pass through the host.
    A solve that fails raises JAX's runtime error, with the message of `NotConverged`.
    """
    b = jnp.asarray(b)
    if b.ndim not in (1, 2) or tuple(A.shape) != (len(b), len(b)):
        raise UsageError(f"A has the shape {tuple(A.shape)}, which does not suit b's {b.shape}")
    values, rows, columns = _triplets_of(A)
    dtype = jnp.result_type(values, b, float)
    dtype = jnp.promote_types(dtype, jnp.float32)
    values, b = values.astype(dtype), b.astype(dtype)
    settings = {**options, "context": context}

    def multiply(x: Any) -> Any:
        terms = values.reshape((-1,) + (1,) * (x.ndim - 1)) * x.at[columns].get(
            mode="fill", fill_value=0
        )
        return jnp.zeros_like(x).at[rows].add(terms, mode="drop")

    def solver(trans: Trans) -> Any:
        callback = _Callback(_key_of(settings), trans, settings)
        return lambda _, right: jax.pure_callback(
            callback,
            jax.ShapeDtypeStruct(right.shape, dtype),
            values,
            rows,
            columns,
            right,
            vmap_method="sequential",
        )

    return jax.lax.custom_linear_solve(multiply, b, solver("N"), solver("T"))
