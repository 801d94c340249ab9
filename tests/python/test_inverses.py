"""Functions, solvers and factors as `precond`."""

from types import SimpleNamespace

import numpy as np
import pytest
from scipy.sparse.linalg import LinearOperator, factorized, spilu, splu, spsolve

import ferrule

A = ferrule.model_problem("diffusion3d:6").tocsc()
B = np.cos(np.arange(216))
EXACT = spsolve(A, B)

pytestmark = pytest.mark.filterwarnings("error")


def test_a_function_acts_as_the_same_linear_operator_does(device):
    def scale(r):
        return r / A.diagonal()

    expected, _ = ferrule.solve(A, B, precond=LinearOperator(A.shape, scale, dtype=float))
    for precond in (scale, SimpleNamespace(solve=scale)):
        x, result = ferrule.solve(A, B, precond=precond, context=device)
        assert result.converged and result.precond == "user"
        np.testing.assert_array_equal(x, expected)
    x, info = ferrule.scipy.minres(A, B, "Mb", M=scale, rtol=1e-10, check=True)
    assert info == 0
    np.testing.assert_allclose(x, EXACT, atol=1e-9)


@pytest.mark.parametrize("factor", [splu, factorized, lambda a: spilu(a, drop_tol=1e-6)])
@pytest.mark.parametrize("dtype", ["float64", "float32"])
@pytest.mark.parametrize("scale", [1, 1e-100, 2 - 1j])
def test_factors_solve_in_a_few_iterations_whatever_their_type(factor, dtype, scale):
    x, result = ferrule.solve(A, scale * B, precond=factor(A.astype(dtype)), rtol=1e-11)
    assert result.converged and result.iterations <= 4
    np.testing.assert_allclose(x / scale, EXACT, atol=1e-10)


@pytest.mark.parametrize("dtype", ["float64", "float32"])
def test_a_solver_is_an_inner_iteration_that_gets_gmres(device, dtype):
    inner = ferrule.Solver(A, context=device, dtype=dtype, rtol=1e-2)
    for precond in (inner, inner.solve):
        x, result = ferrule.solve(A, B, precond=precond, rtol=1e-11)
        assert (result.method, result.device) == ("gmres", device) and result.iterations <= 7
        np.testing.assert_allclose(x, EXACT, atol=1e-10)


def test_the_matrix_as_its_own_preconditioner_gets_a_hint():
    for result in (
        ferrule.Solver(A, precond=A, max_iterations=20).solve(B)[1],
        ferrule.solve(A, B, precond=A, max_iterations=20)[1],
    ):
        assert (result.converged, result.iterations) == (False, 20)
        assert "amg" in result.message and "jacobi" in result.message


@pytest.mark.parametrize(
    ("precond", "message"),
    [
        (lambda r: r[1:], "215"),
        (lambda r: None, "an operator's result must be a vector"),
        (splu(A[1:, 1:]), "the preconditioner"),
        (3, "two dimensions"),
    ],
)
def test_a_bad_preconditioner_names_its_cause(precond, message):
    with pytest.raises(ferrule.UsageError, match=message):
        ferrule.solve(A, B, precond=precond)
