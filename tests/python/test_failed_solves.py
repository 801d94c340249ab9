"""What a solve that cannot succeed returns and says."""

import numpy as np
import pytest
import scipy.sparse as sp

import ferrule

POISSON = ferrule.model_problem("poisson2d:20")
NEUMANN = (POISSON - sp.diags(POISSON @ np.ones(400))).tocsr()
B = np.cos(np.arange(400)) + 0.01


def assert_least_residual(x):
    # No A x has a part along the constants.
    least = abs(B.sum()) / 20
    assert np.linalg.norm(B - NEUMANN @ x) == pytest.approx(least, rel=1e-3)
    assert least / np.linalg.norm(B) == pytest.approx(0.0141, abs=2e-3)


@pytest.mark.parametrize("precond", ["auto", "amg"])
def test_a_neumann_problem_with_no_solution_gets_the_least_residual(device, precond):
    x, result = ferrule.solve(NEUMANN, B, precond=precond, context=device)
    assert_least_residual(x)
    assert result.reason == "inconsistent" and "does not sum to zero" in result.message


@pytest.mark.parametrize("name", ["bicgstab", "cg", "gmres", "minres"])
def test_scipys_functions_call_that_no_convergence_and_no_breakdown(name):
    for inverse in (None, ferrule.amg(NEUMANN)):
        x, info = getattr(ferrule.scipy, name)(NEUMANN, B, M=inverse)
        assert_least_residual(x)
        assert info > 0


@pytest.mark.parametrize("value", [np.nan, np.inf])
@pytest.mark.parametrize("dtype", ["float64", "float32"])
def test_the_first_row_that_is_not_finite_is_named(device, value, dtype):
    matrix, b = POISSON.copy(), B.copy()
    matrix[37, 38] = matrix[90, 90] = b[123] = b[300] = value
    for a, right_side, row, name in ((matrix, B, 37, "A"), (POISSON, b, 123, "b")):
        x, result = ferrule.Solver(a, context=device, dtype=dtype).solve(right_side)
        assert result.reason == "not-finite" and np.isfinite(x).all()
        assert f"row {row} " in result.message and f"of {name} " in result.message


def test_an_empty_column_is_named_and_x_stays_finite(device):
    matrix, b = np.array([[3.0, 0], [2, 0]]), np.array([1.0, 2])
    x, result = ferrule.solve(matrix, b, context=device)
    assert not result and "column 1 " in result.message
    assert np.linalg.norm(b - matrix @ x) <= np.linalg.norm(b)
