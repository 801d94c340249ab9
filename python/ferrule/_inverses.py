"""Recognises what may be given as `precond`, besides a name."""

import sys
from functools import partial
from typing import Any

import numpy as np

from ._operators import FunctionOperator, UserOperator, user_operator
from ._precision import apply_in
from ._vectors import number_type


def _is_superlu(given: Any) -> bool:
    module = sys.modules.get("scipy.sparse.linalg")
    return module is not None and isinstance(given, module.SuperLU)


def _from_superlu(factors: Any) -> UserOperator:
    # It tells its type only through a result, or by copying out a factor.
    dtype = factors.solve(np.zeros(factors.shape[0], np.float32)).dtype
    solve = partial(apply_in, number_type(dtype), factors.solve)
    return FunctionOperator(solve, factors.shape, dtype, takes_numpy=True)


def user_inverse(given: Any, shape: tuple[int, ...]) -> UserOperator:
    """Return an approximate inverse of a matrix of that shape."""
    if isinstance(given, UserOperator):
        return given
    # A bound `solve`, such as SciPy's `factorized` returns, stands for its object.
    is_solve = getattr(given, "__name__", None) == "solve"
    owner = getattr(given, "__self__", given) if is_solve else given
    if hasattr(owner, "_as_inverse"):
        inverse: UserOperator = owner._as_inverse()
        return inverse
    if _is_superlu(owner):
        return _from_superlu(owner)
    is_operator = any(hasattr(given, name) for name in ("matvec", "ndim", "tocsr", "indptr"))
    function = getattr(given, "solve", given)
    if is_operator or not callable(function):
        return user_operator(given)
    return FunctionOperator(function, getattr(given, "shape", shape), np.dtype("bool"))
