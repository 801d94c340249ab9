"""Preconditioners that are set up apart from a solve."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import DTypeLike
from scipy.sparse.linalg import LinearOperator

from . import _native
from ._context import Context, Turns
from ._errors import UsageError
from ._hints import Hints
from ._kept_matrix import KeptMatrix
from ._libraries import NUMPY, library_of
from ._operators import FunctionOperator, UserOperator, user_operator
from ._options import preconditioner_options
from ._precision import apply_in
from ._results import MultigridLevel, OperatorTraits, PreconditionerReport, factor_report
from ._vectors import Output, UserVector, choose_context, number_type


class _Inverse(FunctionOperator):
    """A solve in the same number type applies it natively, and any other through Python."""

    def __init__(self, owner: "Preconditioner") -> None:
        super().__init__(owner.matvec, owner.shape, owner.dtype)
        self._owner, self.context, self.turns = owner, owner._ctx, owner._turns
        self.adjoint = owner.rmatvec

    def to_native(self, ctx: Context, dtype: str, *, for_one_use: bool = False) -> _native.Operator:
        if dtype == self._owner._dtype and not for_one_use:
            return self._owner._native.as_operator()
        traits = self._owner.traits
        self.is_hermitian, self.is_linear = traits.hermitian, traits.linear
        return super().to_native(ctx, dtype)


class Preconditioner(LinearOperator):  # type: ignore[misc]
    """An approximation of A's inverse, with its set-up. It is a SciPy LinearOperator.

    `name` is any that `precond` takes. Its options are those under that name in `option_table`,
    as keywords or in `options`, where the name may be left out of a key. Hints are keywords, as in
    `solve`. It copies the matrix, and stays as it is until it is refreshed. It works in `dtype`,
    which is the matrix's unless given.
    """

    def __init__(
        self,
        A: Any,
        name: str,
        *,
        context: Context | str | None = None,
        dtype: DTypeLike | None = None,
        options: Mapping[str, Any] | None = None,
        **keywords: Any,
    ) -> None:
        operator = user_operator(A)
        self._dtype = number_type(operator.dtype if dtype is None else np.dtype(dtype))
        super().__init__(self._dtype, operator.shape)
        self._ctx = ctx = choose_context(context, operator.gpu, usual=operator.usual_device)
        self._turns = Turns()
        hints = Hints(keywords, operator.shape[0])
        settings = preconditioner_options(self._dtype, name, operator.block_size, options, keywords)
        with ctx._lock:
            self._matrix = KeptMatrix(A, operator, ctx, self._dtype)
            self._native = _native.Preconditioner.make(
                ctx._native, self._matrix.native, settings, hints.to_native(ctx, self._dtype)
            )

    @property
    def device(self) -> str:
        """The name of the device that it works on."""
        return self._ctx.device

    @property
    def traits(self) -> OperatorTraits:
        """The properties by which a solver chooses its method."""
        with self._ctx._lock, self._turns:
            return OperatorTraits(**self._native.traits(self._ctx._native))

    @property
    def report(self) -> PreconditionerReport:
        """What the latest set-up did."""
        with self._turns:
            fields = self._native.report()
        fields["levels"] = [MultigridLevel(*each) for each in fields["levels"]]
        fields["factors"] = factor_report(fields["factors"])
        return PreconditionerReport(**fields)

    def refresh(self, A: Any = None) -> None:
        """Repeat the set-up for new values, which it takes as `Solver.update` does.

        Solvers that hold it follow.
        """
        with self._ctx._lock, self._turns:
            if self._turns.depth > 1:
                raise UsageError("a preconditioner cannot be refreshed while a solve uses it")
            self._matrix.update(A)
            self._native.refresh(self._ctx._native)

    def _as_inverse(self) -> UserOperator:
        return _Inverse(self)

    def _apply_to_vector(self, is_adjoint: bool, given: Any) -> Any:
        ctx, dtype, x = self._ctx, self._dtype, UserVector(given, "x")
        with ctx._lock, self._turns:
            output = Output(ctx, x, x.size, dtype)
            y = output.vector_on(ctx)
            self._native.apply(ctx._native, x.resident(ctx, dtype), y, is_adjoint)
            output.take(ctx, y)
            return output.release()

    def _apply(self, given: Any, *, is_adjoint: bool = False) -> Any:
        library = library_of(given)
        x = library.adopt(given)
        if x.ndim not in (1, 2) or x.shape[0] != self.shape[0]:
            raise UsageError(
                f"a preconditioner of {self.shape[0]} rows cannot be applied to the shape "
                f"{tuple(x.shape)}"
            )
        apply = partial(apply_in, self._dtype, partial(self._apply_to_vector, is_adjoint))
        if x.ndim == 1:
            return apply(x)
        return library.stack([apply(x[:, k]) for k in range(x.shape[1])]) if x.shape[1] > 0 else x

    # LinearOperator's own would turn every array into NumPy's.

    def matvec(self, x: Any) -> Any:
        """Return M x, for a vector or columns of any library, in that library and on its device."""
        return self._apply(x)

    def rmatvec(self, x: Any) -> Any:
        """Return the same for M's adjoint."""
        return self._apply(x, is_adjoint=True)

    matmat = _matmat = _matvec = matvec
    rmatmat = _rmatmat = _rmatvec = rmatvec

    def dot(self, x: Any) -> Any:
        """Return M x for an array, or the product with a scalar or a LinearOperator."""
        is_array = library_of(x) is not NUMPY or (isinstance(x, np.ndarray) and x.ndim == 1)
        return self._apply(x) if is_array else super().dot(x)

    def __repr__(self) -> str:
        name, rows = self.report.name, self.shape[0]
        return f"<ferrule.Preconditioner {name}: {rows} rows, {self.dtype}, {self.device}>"
