import numpy as np
import pytest
import scipy.sparse
import scipy.sparse.linalg

import ferrule
import ferrule.scipy


def windy(n=40, dtype=np.float64):
    """Unsymmetric, with its rows shifted so that the diagonal is empty."""
    wind = 0.3 + 0.2j if np.dtype(dtype).kind == "c" else 0.3
    bands = [-1 - wind, -0.5, 4.0, -1 + wind, -0.7]
    a = scipy.sparse.diags_array(bands, offsets=[-6, -1, 0, 1, 6], shape=(n, n), dtype=dtype)
    return scipy.sparse.csc_array(a.tocsr()[np.roll(np.arange(n), 9)])


def random(*shape):
    return np.random.default_rng(1).uniform(-1, 1, shape)


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.complex128])
def test_splu_agrees_with_scipys(dtype):
    a = windy(dtype=dtype)
    ours, theirs = ferrule.scipy.splu(a), scipy.sparse.linalg.splu(a)
    assert ours.shape == a.shape
    assert ours.nnz >= a.nnz
    for shape in [(40,), (40, 1), (40, 5)]:
        b = random(*shape).astype(dtype)
        for trans in "NTH":
            x, expected = ours.solve(b, trans), theirs.solve(b, trans)
            assert (x.shape, x.dtype) == (expected.shape, expected.dtype)
            np.testing.assert_allclose(x, expected, atol=100 * np.finfo(dtype).eps)
    np.testing.assert_array_equal(ferrule.scipy.factorized(a)(b), ours.solve(b))


def test_spsolve_returns_what_scipys_does():
    a = windy()
    sparse_b = scipy.sparse.csc_array(np.eye(40)[:, :3])
    for b in [random(40), random(40, 1), random(40, 3), 1j * random(40), sparse_b]:
        x, expected = ferrule.scipy.spsolve(a, b), scipy.sparse.linalg.spsolve(a, b)
        assert (type(x), x.shape, x.dtype) == (type(expected), expected.shape, expected.dtype)
        assert abs(x - expected).max() < 1e-13
    with pytest.raises(ValueError, match="40"):
        ferrule.scipy.spsolve(a, random(39))


def test_a_singular_matrix_is_reported_as_scipy_does():
    a = scipy.sparse.csc_array([[1.0, 2.0], [2.0, 4.0]])
    with pytest.warns(scipy.sparse.linalg.MatrixRankWarning):
        assert np.isnan(ferrule.scipy.spsolve(a, np.array([1.0, 0.0]))).all()
    np.testing.assert_allclose(a @ ferrule.scipy.spsolve(a, np.array([1.0, 2.0])), [1, 2])
    with pytest.raises(RuntimeError, match="singular"):
        ferrule.scipy.splu(a).solve(np.array([1.0, 0.0]))
    with pytest.raises(RuntimeError, match="row 1"):
        ferrule.scipy.splu(scipy.sparse.csc_array([[1.0, 2.0], [0.0, 0.0]]))


def test_spilu_preconditions_either_librarys_methods():
    a, b = windy(400), random(400)
    factors = ferrule.scipy.spilu(a, fill_factor=1.5)
    assert a.nnz <= factors.nnz <= 1.5 * a.nnz
    M = scipy.sparse.linalg.LinearOperator(a.shape, factors.solve)
    assert scipy.sparse.linalg.gmres(a, b, M=M, restart=12, maxiter=2)[1] == 0
    assert ferrule.solve(a, b, precond=factors)[1].iterations < 8
    exact = ferrule.scipy.spilu(a, drop_tol=0)
    np.testing.assert_allclose(a.T @ exact.solve(b, "T"), b, atol=1e-13)


def test_each_column_has_the_bits_of_its_own_solve():
    a, b = windy(), random(40, 6)
    solver = ferrule.Solver(a, precond="ilu")
    x, result = solver.solve(b, trans="T")
    assert result.converged
    assert result.relative_residual == max(each.relative_residual for each in result.columns)
    for k in range(6):
        np.testing.assert_array_equal(x[:, k], solver.solve(b[:, k], trans="T")[0])
    assert solver.solve(b, x, trans="T")[1].iterations == 0
    with pytest.raises(ferrule.UsageError, match="x0 has 2 columns"):
        solver.solve(b, x[:, :2])


def test_an_operator_gives_its_adjoint_through_rmatvec():
    a, b = scipy.sparse.csr_array(windy()[np.roll(np.arange(40), -9)]), random(40)
    x, result = ferrule.solve(scipy.sparse.linalg.aslinearoperator(a), b, trans="H")
    assert result.converged
    np.testing.assert_allclose(a.T @ x, b, atol=1e-7)


def test_a_result_says_what_was_factored_and_why():
    result = ferrule.solve(windy(), random(40))[1]
    assert result.steps == ("refinement with direct: A has zeros on its diagonal",)
    assert result.factors.kind == "lu"
    assert ferrule.direct(windy()).report.factors.entries == result.factors.entries
