"""Inputs of a higher precision than the work's."""

import numpy as np
import pytest
import scipy.sparse as sp

import ferrule

A = ferrule.model_problem("poisson2d:4")
B = np.linspace(1, 2, 16)
EXACT = np.linalg.solve(A.toarray(), B)

pytestmark = pytest.mark.filterwarnings("error")
out_of_range = pytest.mark.parametrize("scale", [1e-50, 1e-42, 1e50])


@out_of_range
@pytest.mark.parametrize(("dtype", "unit"), [("float32", 1), ("complex64", 1), ("complex64", 1j)])
def test_a_right_hand_side_that_does_not_fit_is_refused(scale, dtype, unit):
    solver = ferrule.Solver(A.astype(dtype))
    with pytest.raises(ferrule.UsageError, match=f"b does not fit in {dtype}: .* is 2e"):
        solver.solve(unit * scale * B)


@pytest.mark.parametrize("scale", [1e-30, 1e30, 0])
def test_a_right_hand_side_that_fits_is_solved(scale):
    x, result = ferrule.Solver(A, dtype=np.float32).solve(scale * B)
    assert result.converged and x.dtype == np.float32
    np.testing.assert_allclose(x, scale * EXACT, rtol=1e-4)


def test_a_guess_may_vanish_but_not_overflow():
    solver = ferrule.Solver(A, dtype=np.float32)
    np.testing.assert_allclose(solver.solve(B, 1e-50 * B)[0], EXACT, rtol=1e-4)
    with pytest.raises(ferrule.UsageError, match="x0 does not fit in float32"):
        solver.solve(B, 1e50 * B)


@out_of_range
def test_a_row_that_does_not_fit_is_named(scale):
    scales = np.where(np.arange(16) >= 5, scale, 1)
    for matrix in (sp.diags(scales) @ A, scales[:, None] * A.toarray(), ferrule.Diagonal(scales)):
        with pytest.raises(ferrule.UsageError, match="row 5 of .* does not fit in float32"):
            ferrule.Solver(matrix, dtype=np.float32)
        with pytest.raises(ferrule.UsageError, match="row 5 of .* does not fit in float32"):
            ferrule.Solver(A, precond=matrix, dtype=np.float32)
    with pytest.raises(ferrule.UsageError, match="near null space does not fit"):
        ferrule.Solver(A, dtype=np.float32, precond="amg", near_null_space=[scale * B])


def test_negligible_entries_may_vanish():
    b = np.append(B[:-1], 1e-60)
    x, _ = ferrule.Solver(A.toarray() + 1e-60, dtype=np.float32).solve(b)
    np.testing.assert_allclose(x, np.linalg.solve(A.toarray(), b), rtol=1e-4)


@pytest.mark.skipif(np.finfo(np.longdouble).maxexp <= 1024, reason="long double is double")
def test_long_doubles_must_fit_in_doubles():
    with pytest.raises(ferrule.UsageError, match="b does not fit in float64: .* is 2e-400"):
        ferrule.solve(A, np.longdouble("1e-400") * B)


def test_a_solution_must_fit_in_the_type_that_jax_allows(jax):
    jax.config.update("jax_enable_x64", False)
    try:
        b = jax.device_put(B, jax.devices("cpu")[0])
        np.testing.assert_allclose(ferrule.solve(A, b)[0], EXACT, rtol=1e-5)
        with pytest.raises(ferrule.UsageError, match="the solution does not fit in float32"):
            ferrule.solve(1e60 * A, b)
    finally:
        jax.config.update("jax_enable_x64", True)
