"""What a solve and a preconditioner report."""

from dataclasses import dataclass, field, fields
from typing import TYPE_CHECKING, Any, NamedTuple

from ._options import OptionValue


class Attempt(NamedTuple):
    """One method's part in a solve."""

    method: str
    reason: str
    iterations: int


class MultigridLevel(NamedTuple):
    """The size of one matrix of a multigrid hierarchy."""

    rows: int
    nnz: int


@dataclass(frozen=True, kw_only=True)
class OperatorTraits:
    """The properties of a preconditioner that a solver asks for."""

    hermitian: bool
    linear: bool


@dataclass(frozen=True, kw_only=True)
class FactorReport:
    """What `direct` has found."""

    kind: str
    """One of cholesky, ldl and lu."""
    entries: int
    flops: float
    bytes: int
    positive_eigenvalues: int
    """With the next, the inertia, unless the kind is lu."""
    negative_eigenvalues: int
    zero_pivots: int
    """Those that were zero to rounding, and were replaced."""
    delayed_pivots: int
    unmatched_row: int
    """For a structurally singular matrix, a row that no column is left for. Otherwise -1."""
    condition: float
    """An estimate in the 1-norm, with the option direct.estimate_condition."""
    analysis_seconds: float
    factor_seconds: float


def factor_report(native_fields: dict[str, Any] | None) -> FactorReport | None:
    return None if native_fields is None else FactorReport(**native_fields)


@dataclass(frozen=True, kw_only=True)
class PreconditionerReport:
    """What a preconditioner's latest set-up did."""

    name: str
    options: dict[str, OptionValue]
    """All of its own, by their keys in the table."""
    setup_seconds: float
    levels: list[MultigridLevel]
    """Multigrid's, finest first."""
    has_stalled: bool
    """Whether multigrid's coarsening stopped at a level that its smoother cannot solve alone."""
    factors: FactorReport | None = None
    incomplete_entries: int = 0
    """Those of `ilu`'s triangles."""
    shift: float = 0.0
    """The share of the diagonal that `ilu` has added to it, to avoid a breakdown."""


@dataclass(frozen=True, kw_only=True)
class SolveResult:
    """How a solve went. It is true if the solve converged.

    The residuals are recomputed from the x that is returned. For several right-hand sides, it is
    that of the worst: one that has failed, or else the one with the largest relative residual.
    """

    converged: bool
    reason: str
    iterations: int
    residual: float
    relative_residual: float
    method: str
    precond: str
    device: str
    setup_seconds: float
    solve_seconds: float
    attempts: list[Attempt]
    history: list[float]
    levels: list[MultigridLevel]
    message: str = ""
    """Why it failed, or why it was slow. Often empty otherwise."""
    options: dict[str, OptionValue] = field(default_factory=dict)
    """What repeats the solve when it is given as `options=`."""
    steps: tuple[str, ...] = ()
    """For each attempt, what ran and why."""
    backward_error: float = 0.0
    """Where a solve with a matrix has not converged, |b - Ax| over the norm of |A||x| + |b|."""
    factors: FactorReport | None = None
    columns: "tuple[SolveResult, ...]" = ()
    """Each column's own result, where b has several."""

    def __bool__(self) -> bool:
        return self.converged

    def _repr_svg_(self) -> str | None:
        """Return the residual's history with the policy's steps marked, which a notebook shows."""
        picture = vars(self).get("_picture")
        return None if picture is None else str(picture.svg())

    if not TYPE_CHECKING:
        # To spell out the options takes as long as a small solve, so it waits until they are read.
        def __getattr__(self, name: str) -> Any:
            if name != "options" or "_options" not in vars(self):
                raise AttributeError(f"'SolveResult' object has no attribute {name!r}")
            return vars(self).setdefault(name, self._options.values())

    def __getstate__(self) -> dict[str, Any]:
        return {each.name: getattr(self, each.name) for each in fields(self)}


def solve_result(native_fields: dict[str, Any], device: str) -> SolveResult:
    result = object.__new__(SolveResult)
    vars(result).update(
        native_fields,
        device=device,
        attempts=[Attempt(*each) for each in native_fields["attempts"]],
        levels=[MultigridLevel(*each) for each in native_fields["levels"]],
        factors=factor_report(native_fields["factors"]),
    )
    return result


def joint_result(of_columns: list[dict[str, Any]], device: str) -> SolveResult:
    worst = max(of_columns, key=lambda each: (not each["converged"], each["relative_residual"]))
    columns = tuple(solve_result(each, device) for each in of_columns)
    return solve_result({**worst, "columns": columns}, device)
