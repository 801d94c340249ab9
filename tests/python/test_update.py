"""A Solver's new values."""

import gc
import weakref

import numpy as np
import pytest
import scipy.sparse as sp
from scipy.sparse.linalg import LinearOperator, aslinearoperator

import ferrule

POISSON = ferrule.model_problem("poisson2d:6")
A = (POISSON + sp.triu(POISSON, 1) / 2).tocsr()
B = np.cos(np.arange(36))

pytestmark = pytest.mark.filterwarnings("error")


def perturbed(values):
    return values * np.random.default_rng(1).uniform(0.9, 1.1, values.shape)


def assert_solves(solver, dense):
    x, _ = solver.solve(B)
    np.testing.assert_allclose(x, np.linalg.solve(dense, B), atol=1e-6)


def scrambled():
    """Each entry is stored twice, and the columns descend."""
    offsets = 2 * A.indptr
    order = np.concatenate(
        [np.arange(*ends)[::-1] for ends in zip(A.indptr, A.indptr[1:], strict=False)]
    )
    return sp.csr_array((A.data[order].repeat(2) / 2, A.indices[order].repeat(2), offsets))


@pytest.mark.parametrize(
    "make",
    [A.copy, A.tocsc, lambda: A.tocsc().tocoo(), lambda: A.tobsr((2, 2)), A.todia, scrambled],
)
@pytest.mark.parametrize("way", ["matrix", "values", "values alone", "in place"])
def test_takes_new_values_in_each_way(device, make, way):
    old, new = make(), make()
    solver = ferrule.Solver(old, context=device)
    assert_solves(solver, A.toarray())
    new.data = perturbed(new.data)
    if way == "in place":
        old.data[:] = new.data
        solver.update()
    elif way == "matrix":
        solver.update(new)
    else:
        old = old if way == "values" else None
        solver.update(new.data.reshape(-1))
    assert_solves(solver, new.toarray())


def test_values_follow_a_matrix_that_scipy_has_put_in_order():
    matrix = scrambled()
    solver = ferrule.Solver(matrix)
    matrix.sum_duplicates()
    solver.update(list(2 * matrix.data))
    assert_solves(solver, 2 * A.toarray())


def test_takes_dense_diagonal_and_function_operators(device):
    dense = A.toarray()
    solver = ferrule.Solver(dense, context=device)
    solver.update(2 * A)
    assert_solves(solver, 2 * dense)

    solver = ferrule.Solver(ferrule.Diagonal(2 + B), context=device)
    assert_solves(solver, np.diag(2 + B))
    solver.update(3 + B)
    assert_solves(solver, np.diag(3 + B))

    solver = ferrule.Solver(LinearOperator(A.shape, dense.dot, dtype=float), context=device)
    assert_solves(solver, dense)
    dense *= 1e-3
    solver.update()
    assert_solves(solver, dense)
    solver.update(aslinearoperator(POISSON))
    assert_solves(solver, POISSON.toarray())


def test_multigrid_keeps_its_aggregates():
    matrix = ferrule.model_problem("poisson2d:30")
    line = sp.diags([-1.0, 2.0, -1.0], [-1, 0, 1], (30, 30))
    stretched = (sp.kron(line, sp.eye(30)) + 1e-3 * sp.kron(sp.eye(30), line)).tocsr()
    stretched.eliminate_zeros()
    solver, b = ferrule.Solver(matrix, precond="amg"), np.ones(900)
    before = solver.solve(b)[1].levels
    solver.update(stretched)
    x, result = solver.solve(b)
    np.testing.assert_allclose(stretched @ x, b, atol=1e-6)
    assert result.levels == before != ferrule.solve(stretched, b, precond="amg")[1].levels


@pytest.mark.parametrize(
    ("new", "error", "message"),
    [
        (sp.triu(A), ferrule.UsageError, "another pattern"),
        (A[:, ::-1], ferrule.UsageError, "another pattern"),
        (aslinearoperator(A), ferrule.UsageError, "another kind"),
        (ferrule.Diagonal(B), ferrule.UsageError, "another kind"),
        (A[1:, 1:], ferrule.UsageError, r"shape \(35, 35\), not \(36, 36\)"),
        (A.data[1:], ferrule.UsageError, "has 156 values, but got 155"),
        (1j * A, TypeError, "complex"),
    ],
)
def test_a_refused_update_changes_nothing(new, error, message):
    solver = ferrule.Solver(A)
    with pytest.raises(error, match=message):
        solver.update(new)
    assert_solves(solver, A.toarray())


def test_says_when_it_cannot_find_the_values():
    with pytest.raises(ferrule.UsageError, match="no longer exists"):
        ferrule.Solver(A.copy()).update()
    with pytest.raises(ferrule.UsageError, match="no array of values"):
        ferrule.Solver(A.tolil()).update(A.data)
    solver = ferrule.Solver(A, monitor=lambda iteration, residual: solver.update())
    with pytest.raises(ferrule.UsageError, match="within its own solve"):
        solver.solve(B)


@pytest.mark.parametrize("cells", [6, 40])
@pytest.mark.parametrize("form", ["csr", "coo", "dense"])
def test_a_change_in_place_is_warned_of_once(cells, form):
    old, b = ferrule.model_problem(f"poisson2d:{cells}"), np.ones(cells**2)
    matrix = old.toarray() if form == "dense" else old.asformat(form, copy=True)
    solver = ferrule.Solver(matrix)
    (matrix if form == "dense" else matrix.data)[:] *= 2
    with pytest.warns(RuntimeWarning, match=r"call update\(\)"):
        solver.solve(b)
    np.testing.assert_allclose(old @ solver.solve(b)[0], b, atol=1e-6)


def test_does_not_keep_the_users_values_alive():
    matrix = A.copy()
    solver, values = ferrule.Solver(matrix), weakref.ref(matrix.data)
    del matrix
    gc.collect()
    assert values() is None
    assert_solves(solver, A.toarray())


def test_takes_a_jax_matrixs_values(jax):
    from jax.experimental import sparse

    matrix = sparse.CSR.fromdense(jax.numpy.asarray(A.toarray())).T
    solver = ferrule.Solver(matrix)
    solver.update(2 * matrix.data)
    assert_solves(solver, 2 * A.toarray().T)
