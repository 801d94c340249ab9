"""A solve that PyTorch can differentiate."""

from typing import Any, NamedTuple, Unpack

import torch

from ._context import Context
from ._differentiable import solution
from ._solver import SolveOptions, Solver, Trans, solver_for

__all__ = ["solve"]


class _System(NamedTuple):
    solver: Solver
    rows: Any = None
    """Of each value, if the matrix is sparse and needs a gradient."""
    columns: Any = None


def _expanded(offsets: Any) -> Any:
    return torch.repeat_interleave(offsets.diff().long())


def _entries_of(A: Any) -> tuple[Any, Any, Any]:
    """Return the values, within PyTorch's graph, and their rows and columns."""
    if A.layout == torch.strided:
        return A, None, None
    if A.layout == torch.sparse_csr:
        return A.values(), _expanded(A.crow_indices()), A.col_indices().long()
    if A.layout == torch.sparse_csc:
        return A.values(), A.row_indices().long(), _expanded(A.ccol_indices())
    triplets = (A if A.layout == torch.sparse_coo else A.to_sparse_coo()).coalesce()
    return triplets.values(), *triplets.indices()


def _like(gradient: Any, dtype: Any, device: Any) -> Any:
    return (gradient if dtype.is_complex else gradient.real).to(device, dtype)


class _Solve(torch.autograd.Function):  # type: ignore[misc]
    @staticmethod
    def forward(ctx: Any, values: Any, b: Any, system: _System, trans: Trans) -> Any:
        x = solution(system.solver, b, trans)
        ctx.system, ctx.trans, ctx.of_b = system, trans, (b.dtype, b.device)
        ctx.save_for_backward(values, x)
        return x

    # For x = A⁻¹b and y = A⁻ᴴg, b's gradient is y, and A's is -y xᴴ.
    @staticmethod
    def backward(ctx: Any, gradient: Any) -> tuple[Any, Any, None, None]:
        values, x = ctx.saved_tensors
        system, is_plain = ctx.system, ctx.trans == "N"
        y = _Solve.apply(values, gradient, system, "H" if is_plain else "N")
        of_values = None
        if ctx.needs_input_grad[0]:
            left, right = (
                each.reshape(len(each), -1).to(values.device)
                for each in ((y, x) if is_plain else (x, y))
            )
            if system.rows is None:
                outer = left @ right.mH
            else:
                outer = (left[system.rows] * right[system.columns].conj()).sum(1)
            of_values = _like(-outer, values.dtype, values.device)
        return of_values, _like(y, *ctx.of_b), None, None


def solve(
    A: Any, b: Any, *, context: Context | str | None = None, **options: Unpack[SolveOptions]
) -> Any:
    """Return the x of A x = b, with gradients for b and for the stored values of A.

    A is a sparse or dense tensor. It may also be anything that `ferrule.solve` takes, or a `Solver`
    whose set-up is to be kept, and then gets no gradient. b may have several columns. The backward
    pass is an adjoint solve on the same set-up. A solve that fails raises `NotConverged`.
    """
    b = torch.as_tensor(b)
    if isinstance(A, Solver):
        if options or context is not None:
            raise TypeError("a Solver has its own options and context")
        return _Solve.apply(None, b, _System(A), "N")
    if not isinstance(A, torch.Tensor):
        return _Solve.apply(None, b, _System(solver_for(A, b, None, context, options)), "N")
    matrix = A.detach().resolve_conj()
    stored = matrix.to_sparse_csr() if A.layout == torch.strided else matrix
    solver = solver_for(stored, b, None, context, options)
    values, rows, columns = _entries_of(A) if A.requires_grad else (None, None, None)
    return _Solve.apply(values, b, _System(solver, rows, columns), "N")
