"""The factorisations of scipy.sparse.linalg, with its signatures.

Arguments that tune SuperLU, such as `permc_spec`, are accepted and have no effect.
"""

import warnings
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from ._errors import Error
from ._libraries import library_of
from ._operators import UserOperator, user_operator
from ._results import SolveResult
from ._solver import SolveOptions, Solver, Trans, require_trans, solver_for
from ._vectors import first_column, number_type

if TYPE_CHECKING:
    from ._preconditioner import Preconditioner


class SingularMatrix(Error, RuntimeError):
    """The matrix is singular, and the system has no solution."""


def _tolerance(dtype: Any) -> float:
    """Refinement goes on to about the rounding error."""
    return float(32 * np.finfo(dtype).eps)


def _has_no_solution(result: SolveResult, dtype: Any) -> bool:
    is_singular = result.factors is not None and result.factors.zero_pivots > 0
    return is_singular and result.relative_residual > np.finfo(dtype).eps ** (1 / 3)


def _shaped_like(b: Any, x: Any) -> Any:
    return x.reshape(-1, 1) if len(library_of(b).adopt(b).shape) == 2 and x.ndim == 1 else x


def _has_no_columns(b: Any) -> bool:
    return tuple(getattr(b, "shape", ()))[1:] == (0,)


class Factors:
    """What `splu` and `spilu` return. The triangles stay inside, so it has no `L` or `U`."""

    def __init__(self, inverse: "Preconditioner", solver: Solver | None) -> None:
        self._inverse, self._solver = inverse, solver
        report = inverse.report
        self.shape: tuple[int, int] = inverse.shape
        self.nnz = report.factors.entries if report.factors else report.incomplete_entries

    def solve(self, rhs: Any, trans: Trans = "N") -> Any:
        """Return x with the shape of `rhs`, for A, its transpose ("T") or its adjoint ("H")."""
        require_trans(trans)
        if self._solver is None or _has_no_columns(rhs):
            return self._apply(library_of(rhs).adopt(rhs), trans)
        x, result = self._solver.solve(rhs, trans=trans)
        if _has_no_solution(result, self._inverse.dtype):
            raise SingularMatrix(f"the matrix is singular: {result.message or result.reason}")
        return _shaped_like(rhs, x)

    def _apply(self, rhs: Any, trans: Trans) -> Any:
        if trans == "T":
            return self._inverse.rmatvec(rhs.conj()).conj()
        return self._inverse.matvec(rhs) if trans == "N" else self._inverse.rmatvec(rhs)

    def _as_inverse(self) -> UserOperator:
        return self._inverse._as_inverse()


def splu(
    A: Any,
    permc_spec: str | None = None,
    diag_pivot_thresh: float | None = None,
    relax: int | None = None,
    panel_size: int | None = None,
    options: dict[str, Any] | None = None,
) -> Factors:
    """Factor A. A structurally singular matrix raises RuntimeError.

    Each solve is refined. It raises RuntimeError if A is singular and there is no solution.
    """
    from ._factories import direct

    operator = user_operator(A)
    inverse = direct(operator)
    factors = inverse.report.factors
    if factors is not None and factors.unmatched_row >= 0:
        raise SingularMatrix(
            f"Factor is exactly singular: no column is left for row {factors.unmatched_row}"
        )
    return Factors(inverse, Solver(operator, precond=inverse, rtol=_tolerance(inverse.dtype)))


def spilu(
    A: Any,
    drop_tol: float | None = None,
    fill_factor: float | None = None,
    drop_rule: str | None = None,
    permc_spec: str | None = None,
    diag_pivot_thresh: float | None = None,
    relax: int | None = None,
    panel_size: int | None = None,
    options: dict[str, Any] | None = None,
) -> Factors:
    """Return ILU(k), with a k whose factors have at most `fill_factor` times A's entries.

    That is 10 unless given. Fill is dropped by its level, and not by its size, but with a
    `drop_tol` of zero, A is factored completely.
    """
    from ._factories import direct, ilu

    if drop_tol == 0:
        return Factors(direct(A), None)
    return Factors(ilu(A, levels=100, fill_limit=10 if fill_factor is None else fill_factor), None)


def factorized(A: Any) -> Callable[[Any], Any]:
    """Factor A, and return a function that solves with it."""
    return splu(A).solve


def spsolve(A: Any, b: Any, permc_spec: str | None = None, use_umfpack: bool = True) -> Any:
    """Solve A x = b by a factorisation. x is sparse if b is, and has several columns.

    If A is singular and there is no solution, it warns with MatrixRankWarning, and x is NaN.
    """
    if _has_no_columns(b):
        return b.copy()
    operator, dense_b = user_operator(A), library_of(b).adopt(b)
    dtype = number_type(operator.dtype, first_column(dense_b, "b").dtype)
    options = SolveOptions(precond="direct", rtol=_tolerance(dtype))
    x, result = solver_for(operator, dense_b, None, None, options).solve(dense_b)
    if _has_no_solution(result, dtype):
        from scipy.sparse.linalg import MatrixRankWarning

        warnings.warn("Matrix is exactly singular", MatrixRankWarning, stacklevel=2)
        x = x * np.nan
    if x.ndim == 2 and hasattr(b, "tocsr"):
        return (type(A) if getattr(A, "format", None) in ("csr", "csc") else type(b))(x)
    return x
