"""The preconditioners that have a function of their own. `Preconditioner` makes any by its name.

Each takes `context`, `dtype` and `options`, and its own options in `option_table` as keywords.
"""

from typing import Any

from ._preconditioner import Preconditioner


def jacobi(A: Any, **options: Any) -> Preconditioner:
    """Divide by the diagonal. A zero there counts as one."""
    return Preconditioner(A, "jacobi", **options)


def block_jacobi(A: Any, **options: Any) -> Preconditioner:
    """Invert the diagonal blocks of `block_size` rows. A singular block falls back to Jacobi."""
    return Preconditioner(A, "block_jacobi", **options)


def chebyshev(A: Any, **options: Any) -> Preconditioner:
    """Apply a polynomial of that `degree` in the Jacobi-scaled matrix, which is definite."""
    return Preconditioner(A, "chebyshev", **options)


def amg(A: Any, *, near_null_space: Any = None, **options: Any) -> Preconditioner:
    """Apply one V-cycle of algebraic multigrid. It also takes `coordinates` and `fields`.

    `near_null_space` is a sequence of vectors, or an array with one in each column.
    """
    return Preconditioner(A, "amg", near_null_space=near_null_space, **options)


def schur(A: Any, **options: Any) -> Preconditioner:
    """Invert a block triangle of a saddle point, by its `fields` or the zeros on its diagonal."""
    return Preconditioner(A, "schur", **options)


def ams(A: Any, *, gradient: Any, coordinates: Any, **options: Any) -> Preconditioner:
    """Apply multigrid in the auxiliary spaces of a curl-curl matrix on edge elements."""
    return Preconditioner(A, "ams", gradient=gradient, coordinates=coordinates, **options)


def ilu(A: Any, **options: Any) -> Preconditioner:
    """Apply an incomplete LU or Cholesky factorisation with that many `levels` of fill."""
    return Preconditioner(A, "ilu", **options)


def direct(A: Any, **options: Any) -> Preconditioner:
    """Apply the inverse, by a Cholesky, LDL or LU factorisation."""
    return Preconditioner(A, "direct", **options)
