"""Dot products and norms, with the same bits on every device."""

from typing import Any

from . import _native
from ._context import Context
from ._operators import UserOperator, user_operator
from ._vectors import UserVector, choose_context, number_type


def _reduce(reduction: Any, context: Context | str | None, matrix: Any, **given: Any) -> Any:
    operators = [] if matrix is None else [user_operator(matrix)]
    vectors = [UserVector(vector, name) for name, vector in given.items()]
    inputs: list[UserOperator | UserVector] = [*operators, *vectors]
    dtype = number_type(*(each.dtype for each in inputs))
    # One pass over the host's memory is sooner done than a copy of it.
    ctx = choose_context(context, *(each.gpu for each in inputs), usual="host")
    with ctx._lock:
        for operator in operators:
            operator.expect(vectors[0])
        return reduction(
            ctx._native,
            *(operator.to_native(ctx, dtype, for_one_use=True) for operator in operators),
            *(vector.borrow(ctx, dtype) for vector in vectors),
        )


def dot(x: Any, y: Any, *, context: Context | str | None = None) -> float | complex:
    """Return the sum of conj(y[i]) * x[i], which is numpy.vdot(y, x)."""
    value: float | complex = _reduce(_native.dot, context, None, x=x, y=y)
    return value


def norm2(x: Any, *, context: Context | str | None = None) -> float:
    """Return the Euclidean norm. It overflows or underflows only if the result does."""
    return float(_reduce(_native.norm2, context, None, x=x))


def adot(A: Any, x: Any, y: Any, *, context: Context | str | None = None) -> float | complex:
    """Return dot(A @ x, y), in one pass for a Diagonal."""
    value: float | complex = _reduce(_native.adot, context, A, x=x, y=y)
    return value


def adots_of_pair(A: Any, x: Any, y: Any) -> list[float | complex]:
    """Return adot of (x, x), (x, y), (y, x) and (y, y), with one conversion of A."""

    def each_pair(ctx: _native.Context, a: _native.Operator, *pair: _native.Vector) -> Any:
        return [_native.adot(ctx, a, left, right) for left in pair for right in pair]

    values: list[float | complex] = _reduce(each_pair, None, A, x=x, y=y)
    return values


def anorm(A: Any, x: Any, *, context: Context | str | None = None) -> float:
    """Return the root of adot(A, x, x), or raise UsageError if that is negative."""
    return float(_reduce(_native.anorm, context, A, x=x))
