"""Linear solves."""

import sys
import warnings
import weakref
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, Literal, TypedDict, Unpack

import numpy as np
from numpy.typing import DTypeLike

from . import _native
from ._context import Context
from ._errors import UsageError
from ._hints import Hints
from ._inverses import user_inverse
from ._kept_matrix import KeptMatrix
from ._operators import FunctionOperator, UserOperator, user_operator
from ._options import solver_options, tolerance
from ._precision import apply_in, require_fit
from ._results import SolveResult, joint_result, solve_result
from ._vectors import (
    Output,
    UserVector,
    choose_context,
    columns_of,
    copy_out,
    first_column,
    number_type,
)

Trans = Literal["N", "T", "H"]
_ORIENTATIONS = {"N": 0, "T": 1, "H": 2}


def require_trans(trans: str) -> None:
    if trans not in _ORIENTATIONS:
        raise UsageError(f"trans is {trans!r}, but must be 'N', 'T' or 'H'")


class SolveOptions(TypedDict, total=False):
    """The usual keywords of `solve` and `Solver`, as types. `option_table` has every option."""

    options: Mapping[str, Any] | None
    """Any options, by their keys in the table. Keywords override them."""
    method: str
    precond: Any
    """A name in the table, or what applies an approximation of the inverse: a `Preconditioner`, a
    matrix, an operator, a function of a vector, a `Solver`, or the factors from splu or spilu."""
    rtol: float
    """1e-8, or 1e-5 in single precision."""
    atol: float
    max_iterations: int
    restart: int
    block_size: int
    constant_null_space: bool
    keep_history: bool
    monitor: Callable[[int, float], bool | None]
    """Receives the iteration count and the relative residual. Returning False stops the solve."""
    monitor_interval: int
    near_null_space: Any
    """For multigrid: a sequence of vectors, or an array with one in each column."""
    coordinates: Any
    """An array with a row for each node or each unknown, and a column for each axis."""
    fields: Any
    """Each unknown's field, from 0. A multiplier, such as a pressure, has the highest."""
    gradient: Any
    """For edge elements, the sparse matrix that takes values at nodes to edges."""
    schur_complement: Any
    """For a saddle point, a sparse matrix near the Schur complement or its negative."""


def _operators_of(A: Any, options: SolveOptions) -> list[UserOperator]:
    precond = options.get("precond", "auto")
    if precond is None:
        raise UsageError("precond cannot be None: say 'none' or 'auto'")
    a = user_operator(A)
    if isinstance(precond, str):
        return [a]
    return [a, a if precond is A else user_inverse(precond, a.shape)]


def _context_for(
    given: Context | str | None, operators: list[UserOperator], *gpus: str | None
) -> Context:
    return choose_context(
        given or operators[-1].context,
        *[each.gpu for each in operators],
        *gpus,
        usual=operators[0].usual_device,
    )


class Solver:
    """Solves A x = b for one b after another, and keeps its set-up.

    It copies the matrix, and `update` gives it new values. It works in `dtype`, which is the
    matrix's unless given.
    """

    def __init__(
        self,
        A: Any,
        *,
        context: Context | str | None = None,
        dtype: DTypeLike | None = None,
        **options: Unpack[SolveOptions],
    ) -> None:
        operators = _operators_of(A, options)
        self._dtype = number_type(
            *([each.dtype for each in operators] if dtype is None else [np.dtype(dtype)])
        )
        self._ctx = ctx = _context_for(context, operators)
        self._functions = [each for each in operators if each.calls_back]
        self._precond_turns = operators[-1].turns
        self._solving: UserVector | None = None
        plain: dict[str, Any] = dict(options)
        hints = Hints(plain, operators[0].shape[0])
        self._monitor = plain.pop("monitor", None)
        if len(operators) > 1:
            plain["precond"] = "auto"
        by_key = plain.pop("options", None)
        native_options = solver_options(self._dtype, operators[0].block_size, by_key, plain)
        self._rtol, self._atol = native_options.rtol, native_options.atol
        self._last_tolerance = self._rtol, self._atol
        if self._monitor is not None:
            # The collector cannot follow a cycle through native code.
            weak = weakref.proxy(self)
            native_options.set_monitor(
                lambda iteration, residual: weak._goes_on(iteration, residual)
            )
        # The history for a result's picture costs a GPU some waits, which only a notebook repays.
        draws = ctx.device == "host" or "IPython" in sys.modules
        with ctx._lock:
            self._matrix = KeptMatrix(A, operators[0], ctx, self._dtype)
            precond = None
            if len(operators) > 1:
                # The library notices when it is given one matrix for both.
                is_a = operators[1] is operators[0]
                precond = self._matrix.native if is_a else operators[1].to_native(ctx, self._dtype)
            self._native = _native.Solver.make(
                self._matrix.native,
                precond,
                native_options,
                hints.to_native(ctx, self._dtype),
                draws,
            )

    def _goes_on(self, iteration: int, residual: float) -> bool:
        answer = self._monitor(iteration, residual)
        return answer is None or bool(answer)

    def _require_idle(self) -> None:
        if self._solving is not None:
            raise UsageError("a solver cannot be used from within its own solve")

    def update(self, A: Any = None) -> None:
        """Take new values, and keep the part of the set-up that rests on the pattern.

        A is a matrix of the same pattern, or values in the order of the last matrix's `data`.
        Without it, that matrix is read again. Another pattern raises UsageError, and changes
        nothing. A preconditioner that was given as an object stays as it is.
        """
        with self._ctx._lock:
            self._require_idle()
            self._matrix.update(A)

    def solve(
        self,
        b: Any,
        x0: Any = None,
        *,
        rtol: float | None = None,
        atol: float | None = None,
        trans: Trans = "N",
    ) -> tuple[Any, SolveResult]:
        """Return x and how the solve went, starting from x0 or zero.

        x is in the library and on the device of b, and is flat unless b has several columns. Not
        converging raises nothing. A tolerance that is given here holds for this solve alone. With
        `trans` "T" or "H", it solves with A's transpose or adjoint, on the same set-up.
        """
        if self._matrix.has_source_changed():
            warnings.warn(
                "the matrix has changed in place, but this Solver still has its old values: call "
                "update() to take the new ones, or give the Solver a copy to keep the old",
                RuntimeWarning,
                stacklevel=2,
            )
        rtol = self._rtol if rtol is None else tolerance("rtol", rtol)
        atol = self._atol if atol is None else tolerance("atol", atol)
        require_trans(trans)
        return self._solve(b, x0, rtol, atol, trans)

    def _as_inverse(self) -> UserOperator:
        def solve_for(trans: Trans, b: Any) -> Any:
            return self._solve(b, None, self._rtol, self._atol, trans)[0]

        function = partial(apply_in, self._dtype, partial(solve_for, "N"))
        inverse = FunctionOperator(function, self._matrix.shape, np.dtype(self._dtype))
        inverse.adjoint = partial(apply_in, self._dtype, partial(solve_for, "H"))
        inverse.is_linear, inverse.context = False, self._ctx
        return inverse

    def _solve(
        self, b: Any, x0: Any, rtol: float, atol: float, trans: Trans
    ) -> tuple[Any, SolveResult]:
        ctx, dtype, columns = self._ctx, self._dtype, columns_of(b, "b")
        first = columns[0]
        with ctx._lock, self._precond_turns:
            self._require_idle()
            if (rtol, atol) != self._last_tolerance:
                self._native.set_tolerance(rtol, atol)
                self._last_tolerance = rtol, atol
            for column in columns:
                require_fit(column, dtype)
            for function in self._functions:
                function.expect(first)
            outputs = [Output(ctx, column, first.size, dtype) for column in columns]
            x = [output.vector_on(ctx) for output in outputs]
            if x0 is not None:
                self._start_from(columns_of(x0, "x0"), first.size, x)
            self._solving = first
            try:
                resident = [column.resident(ctx, dtype) for column in columns]
                fields = self._native.solve(ctx._native, resident, x, _ORIENTATIONS[trans])
            finally:
                self._solving = None
            for output, solution in zip(outputs, x, strict=True):
                output.take(ctx, solution)
                if (narrowed := first.library.result_type(dtype)) != dtype:
                    require_fit(UserVector(output.array, "the solution"), narrowed)
            if len(columns) == 1:
                return outputs[0].release(), solve_result(fields[0], ctx.device)
            stacked = first.library.stack([output.release() for output in outputs])
            return stacked, joint_result(fields, ctx.device)

    def _start_from(self, guesses: list[UserVector], size: int, x: list[_native.Vector]) -> None:
        if len(guesses) != len(x):
            raise UsageError(f"x0 has {len(guesses)} columns, but b has {len(x)}")
        for guess, column in zip(guesses, x, strict=True):
            if guess.size != size:
                raise UsageError(f"x0 has {guess.size} elements, but b has {size}")
            require_fit(guess, self._dtype, may_vanish=True)
            column.assign(self._ctx._native, guess.borrow(self._ctx, self._dtype))

    def current_solution(self) -> Any:
        """Return a copy of the x that the solve has reached. Only its monitor may ask."""
        with self._ctx._lock:
            if self._solving is None:
                raise UsageError("only a monitor can ask for the current solution")
            x = self._native.current_solution(self._ctx._native)
            return copy_out(self._ctx, x, self._solving, self._dtype)


def solver_for(
    A: Any, b: Any, x0: Any, context: Context | str | None, options: SolveOptions
) -> Solver:
    """Make a solver whose type and device suit the vectors too."""
    operators = _operators_of(A, options)
    vectors = [first_column(b, "b")] + ([] if x0 is None else [first_column(x0, "x0")])
    inputs: list[UserOperator | UserVector] = [*operators, *vectors]
    if len(operators) > 1:
        options = {**options, "precond": operators[1]}
    ctx = _context_for(context, operators, *[each.gpu for each in vectors])
    dtype = number_type(*(each.dtype for each in inputs))
    return Solver(operators[0], context=ctx, dtype=dtype, **options)


def solve(
    A: Any,
    b: Any,
    x0: Any = None,
    *,
    context: Context | str | None = None,
    trans: Trans = "N",
    **options: Unpack[SolveOptions],
) -> tuple[Any, SolveResult]:
    """Solve A x = b once, with a `Solver` of its own, and return x and how the solve went.

    A is a sparse or dense matrix, a `Diagonal`, or an object with `shape` and `matvec`. `context`
    is a `Context` or a device's name. Without it, the solve runs on the GPU that holds an input, or
    else on the best device. b may have several columns.
    """
    return solver_for(A, b, x0, context, options).solve(b, x0, trans=trans)
