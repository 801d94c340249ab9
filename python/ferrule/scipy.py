"""The solvers of scipy.sparse.linalg, with its signatures and return values.

Each iterative one returns (x, info). info is 0 if the recomputed residual meets the tolerance, the
number of iterations if it does not, as when the system has no solution, and negative after a
breakdown.
"""

import math
import sys
import warnings
from collections.abc import Callable
from typing import Any, Literal

import numpy as np

from ._errors import UsageError
from ._factorisations import factorized, spilu, splu, spsolve
from ._inverses import user_inverse
from ._operators import FunctionOperator, UserOperator, user_operator
from ._reductions import adots_of_pair
from ._results import SolveResult
from ._solver import SolveOptions, solver_for
from ._vectors import UserVector

__all__ = ["bicgstab", "cg", "factorized", "gmres", "minres", "spilu", "splu", "spsolve"]

Callback = Callable[[Any], object]

_LONGEST_RESTART = 1000
_MOST_ITERATIONS = 2**62


def _multiplier(A: Any) -> Any:
    if hasattr(A, "matvec"):
        return A.matvec
    return (np.asarray(A) if isinstance(A, np.matrix) else A).__matmul__


def _precondition(M: Any, b: UserVector) -> Any:
    inverse = user_inverse(M, (b.size, b.size))
    apply = inverse.function if isinstance(inverse, FunctionOperator) else _multiplier(M)
    return UserVector(apply(b.array), "M b").array


def _run(
    A: Any, b: Any, x0: Any, M: Any, callback: Callback | None, options: SolveOptions
) -> tuple[Any, SolveResult]:
    UserVector(b, "b")  # these take one column
    if M is None and hasattr(A, "psolve"):
        M = FunctionOperator(A.psolve, A.shape, np.dtype("bool"), takes_numpy=True)
    if isinstance(x0, str):
        if x0 != "Mb":
            raise UsageError(f"x0 is {x0!r}, but the only name it can have is 'Mb'")
        x0 = UserVector(b, "b").array.reshape(-1)
        if M is not None:
            x0 = _precondition(M, UserVector(x0, "b"))
    if options["rtol"] == math.inf:
        options["rtol"] = sys.float_info.max
    options["max_iterations"] = min(options["max_iterations"], _MOST_ITERATIONS)
    options["precond"] = "none" if M is None else M
    if callback is not None:

        def monitor(iteration: int, residual: float) -> None:
            callback(solver.current_solution())

        options["monitor"] = monitor
    solver = solver_for(A, b, x0, None, options)
    return solver.solve(b, x0)


def _info(result: SolveResult, iterations_per_count: int = 1) -> int:
    if result.converged:
        return 0
    if result.reason in ("iteration-limit", "stagnation", "inconsistent"):
        return max(1, math.ceil(result.iterations / iterations_per_count))
    return -1


def _absolute_tolerance(atol: Any) -> float:
    if atol is None or isinstance(atol, str) or not atol >= 0:
        raise UsageError(f"invalid `atol`={atol}; it must be a real number that is not negative")
    return min(float(atol), sys.float_info.max)


def _limit(maxiter: int | None, b: Any, per_row: int) -> int:
    return per_row * UserVector(b, "b").size if maxiter is None else int(maxiter)


def cg(
    A: Any,
    b: Any,
    x0: Any = None,
    *,
    rtol: float = 1e-5,
    atol: float = 0.0,
    maxiter: int | None = None,
    M: Any = None,
    callback: Callback | None = None,
) -> tuple[Any, int]:
    """Conjugate gradients, for a Hermitian definite A. `callback` receives each iterate."""
    atol = _absolute_tolerance(atol)
    options = SolveOptions(method="cg", rtol=rtol, atol=atol, max_iterations=_limit(maxiter, b, 10))
    x, result = _run(A, b, x0, M, callback, options)
    return x, _info(result)


def bicgstab(
    A: Any,
    b: Any,
    x0: Any = None,
    *,
    rtol: float = 1e-5,
    atol: float = 0.0,
    maxiter: int | None = None,
    M: Any = None,
    callback: Callback | None = None,
) -> tuple[Any, int]:
    """BiCGStab, for any A. `callback` receives each iterate."""
    limit, atol = _limit(maxiter, b, 10), _absolute_tolerance(atol)
    options = SolveOptions(method="bicgstab", rtol=rtol, atol=atol, max_iterations=limit)
    x, result = _run(A, b, x0, M, callback, options)
    return x, _info(result)


class _Shifted:
    def __init__(self, A: Any, shift: float, dtype: Any) -> None:
        self._multiply = _multiplier(A)
        self._shift = shift
        self.shape, self.dtype = A.shape, dtype

    def matvec(self, x: Any) -> Any:
        return self._multiply(x).reshape(-1) - self._shift * x


def _shifted(A: Any, shift: float) -> Any:
    import scipy.sparse

    if scipy.sparse.issparse(A):
        return A - shift * scipy.sparse.identity(A.shape[0], dtype=A.dtype, format="csr")
    return _Shifted(A, shift, user_operator(A).dtype)


def _require_symmetry(A: UserOperator, b: Any, name: str) -> None:
    x = UserVector(b, "b").array.reshape(-1)
    y = x * abs(x) + 1
    of_x, forward, backward, of_y = adots_of_pair(A, x, y)
    tolerance = 1e-2 if A.dtype.name in ("float32", "complex64") else 1e-5
    scale = math.sqrt(abs(of_x * of_y)) + abs(forward)
    if abs(forward - backward.conjugate()) > tolerance * scale:
        raise UsageError(f"non-symmetric {name}")


def minres(
    A: Any,
    b: Any,
    x0: Any = None,
    *,
    rtol: float = 1e-5,
    shift: float = 0.0,
    maxiter: int | None = None,
    M: Any = None,
    callback: Callback | None = None,
    show: bool = False,
    check: bool = False,
) -> tuple[Any, int]:
    """MINRES, for (A - shift I) x = b with a Hermitian A. `callback` receives each iterate."""
    if check:
        _require_symmetry(user_operator(A), b, "matrix")
    if check and M is not None:
        _require_symmetry(user_inverse(M, user_operator(A).shape), b, "preconditioner")
    options = SolveOptions(method="minres", rtol=rtol, max_iterations=_limit(maxiter, b, 5))
    x, result = _run(_shifted(A, shift) if shift else A, b, x0, M, callback, options)
    if show:
        print(
            f"minres: {result.reason} after {result.iterations} iterations, "
            f"relative residual {result.relative_residual:.3e}"
        )
    return x, _info(result)


def gmres(
    A: Any,
    b: Any,
    x0: Any = None,
    *,
    rtol: float = 1e-5,
    atol: float = 0.0,
    restart: int | None = None,
    maxiter: int | None = None,
    M: Any = None,
    callback: Callback | None = None,
    callback_type: Literal["x", "pr_norm", "legacy"] | None = None,
) -> tuple[Any, int]:
    """Restarted GMRES, for any A. `maxiter` counts cycles of `restart` iterations.

    With `callback_type` "x", `callback` receives the iterate after each cycle. Otherwise it
    receives the relative residual after each iteration, and unless the type is "pr_norm",
    `maxiter` then counts iterations.
    """
    if callback_type not in (None, "x", "pr_norm", "legacy"):
        raise UsageError(f"unknown callback_type: {callback_type!r}")
    if callback is not None and callback_type is None:
        warnings.warn(
            "gmres was called without specifying `callback_type`, whose default SciPy is to "
            "change: say callback_type='legacy' to keep this behaviour, or 'pr_norm' or 'x'",
            DeprecationWarning,
            stacklevel=2,
        )
    atol = _absolute_tolerance(atol)
    rows = max(1, UserVector(b, "b").size)
    cycle = min(20 if restart is None else int(restart), rows, _LONGEST_RESTART)
    per_count = 1 if callback is not None and callback_type in (None, "legacy") else cycle
    limit = _limit(maxiter, b, 10) * per_count
    options = SolveOptions(
        method="gmres", rtol=rtol, atol=atol, restart=cycle, max_iterations=limit
    )
    on_iterate = callback if callback_type == "x" else None
    if on_iterate is not None:
        options["monitor_interval"] = cycle
    elif callback is not None:

        def monitor(iteration: int, residual: float) -> None:
            callback(np.float64(residual))

        options["monitor"] = monitor
    x, result = _run(A, b, x0, M, on_iterate, options)
    if on_iterate is not None and result.iterations % cycle != 0:
        on_iterate(x)
    return x, _info(result, per_count)
