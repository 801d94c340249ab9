"""The forms in which a matrix may come."""

from types import SimpleNamespace

import numpy as np
import pytest
import scipy.sparse as sp

import ferrule

# Not symmetric, so that its transpose has another solution.
DENSE = np.array([[4.0, 1, 0], [0, 3, 2], [-1, 0, 5]])
B = np.array([1.0, 2, 3])


def parts_of(matrix, **more):
    names = ("shape", "indptr", "indices", "data")
    return SimpleNamespace(**{name: getattr(matrix, name) for name in names}, **more)


@pytest.mark.parametrize("form", ["csr", "csc"])
def test_compressed_arrays_are_read_as_their_format_says(device, form):
    dense = DENSE + 1j * DENSE**2
    matrix = parts_of(sp.csr_array(dense).asformat(form), format=form)
    x, _ = ferrule.solve(matrix, B, context=device, rtol=1e-12)
    np.testing.assert_allclose(x, np.linalg.solve(dense, B))


@pytest.mark.parametrize("more", [{}, {"format": "bsr"}])
def test_a_format_is_never_guessed(more):
    with pytest.raises(ferrule.UsageError, match="cannot tell how a SimpleNamespace stores"):
        ferrule.solve(parts_of(sp.csc_array(DENSE), **more), B)


@pytest.mark.parametrize("form", ["CSR", "CSC", "BCSR", "COO", "BCOO"])
@pytest.mark.parametrize("padding", [0, 2])
def test_takes_each_of_jaxs_formats(jax, form, padding):
    from jax.experimental import sparse

    matrix = getattr(sparse, form).fromdense(jax.numpy.asarray(DENSE), nse=6 + padding)
    if form == "COO":  # on a GPU, JAX leaves this padding unset
        parts = (each.at[6:].set(0) for each in (matrix.data, matrix.row, matrix.col))
        matrix = sparse.COO(tuple(parts), shape=matrix.shape)
    x, _ = ferrule.solve(matrix, jax.numpy.asarray(B), rtol=1e-12)
    np.testing.assert_allclose(x, np.linalg.solve(DENSE, B))
    if form != "BCSR":
        x, _ = ferrule.solve(matrix.T, jax.numpy.asarray(B), rtol=1e-12)
        np.testing.assert_allclose(x, np.linalg.solve(DENSE.T, B))


def coupled_laplacians(block):
    coupling = np.full((block, block), 0.9) + 0.1 * np.eye(block)
    return sp.bsr_array(
        sp.kron(ferrule.model_problem("poisson2d:16"), coupling), blocksize=(block, block)
    )


@pytest.mark.parametrize("precond", ["amg", "block-jacobi"])
def test_a_bsr_matrix_gives_its_block_size(precond):
    blocked = coupled_laplacians(4)
    b = np.cos(np.arange(blocked.shape[0]))

    def iterations(matrix, **more):
        return ferrule.solve(matrix, b, precond=precond, **more)[1].iterations

    assert iterations(blocked) == iterations(blocked.tocsr(), block_size=4)
    assert iterations(blocked, block_size=1) == iterations(blocked.tocsr(), block_size=1)
    assert iterations(blocked) < iterations(blocked.tocsr())


@pytest.mark.parametrize("block_shape", [(2, 4), (64, 64)])
def test_blocks_that_are_no_nodes_are_ignored(block_shape):
    matrix = ferrule.model_problem("poisson2d:8")
    x, _ = ferrule.solve(matrix.tobsr(block_shape), np.ones(64), precond="block-jacobi")
    np.testing.assert_array_equal(x, ferrule.solve(matrix, np.ones(64), precond="block-jacobi")[0])
