"""What the differentiable solves for PyTorch and JAX share."""

from typing import Any

import numpy as np

from ._errors import NotConverged
from ._solver import Solver, Trans


def solution(solver: Solver, b: Any, trans: Trans) -> Any:
    """Return x in the shape of b. With no result to look at, a failure must raise."""
    x, result = solver.solve(b, trans=trans)
    for column in result.columns or [result]:
        is_at_precision = 0 < column.backward_error <= 4 * np.finfo(solver._dtype).eps
        if not (column.converged or (column.reason == "stagnation" and is_at_precision)):
            raise NotConverged(
                f"not converged after {column.iterations} iterations ({column.reason}), at a "
                f"relative residual of {column.relative_residual:.1e}. {column.message}".strip()
            )
    return x.reshape(b.shape)
