"""The differentiable solves, against finite differences."""

import numpy as np
import pytest
import scipy.sparse as sp

import ferrule

N = 7
TIGHT = {"rtol": 1e-13}


def system(dtype, columns=()):
    rng = np.random.default_rng(1)
    a = sp.csr_array(
        sp.random_array((N, N), density=0.3, rng=rng, dtype=dtype) + 3 * sp.eye_array(N)
    )
    return a, rng.uniform(size=(N, *columns)).astype(dtype)


@pytest.fixture(params=["cpu", "cuda"])
def torch(request):
    module = pytest.importorskip("torch")
    if request.param == "cuda" and not module.cuda.is_available():
        pytest.skip("PyTorch has no GPU")
    with module.device(request.param):
        yield module


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("layout", ["csr", "csc", "coo", "dense"])
@pytest.mark.parametrize(("dtype", "columns"), [(np.float64, ()), (np.complex128, (2,))])
def test_pytorchs_gradients(torch, layout, dtype, columns):
    a, b = system(dtype, columns)
    if layout in ("csr", "csc"):
        # PyTorch cannot differentiate the making of a complex one.
        a = a.real.copy()
    a = a.tocsc() if layout == "csc" else a
    make = {
        "csr": lambda v: torch.sparse_csr_tensor(a.indptr, a.indices, v, a.shape),
        "csc": lambda v: torch.sparse_csc_tensor(a.indptr, a.indices, v, a.shape),
        "coo": lambda v: torch.sparse_coo_tensor(np.array(a.tocoo().coords), v, a.shape),
        "dense": lambda v: v,
    }[layout]

    def solve(values, right):
        return ferrule.torch.solve(make(values), right, **TIGHT)

    inputs = [
        torch.tensor(each, requires_grad=True)
        for each in (a.toarray() if layout == "dense" else a.data, b)
    ]
    np.testing.assert_allclose(a @ solve(*inputs).detach().cpu().numpy(), b)
    assert torch.autograd.gradcheck(solve, inputs, fast_mode=True, nondet_tol=1e-12)
    if layout == "dense":
        assert torch.autograd.gradgradcheck(solve, inputs, fast_mode=True, nondet_tol=1e-12)


def test_pytorchs_backward_pass_makes_no_second_solver_and_a_failure_raises(torch, monkeypatch):
    a, b = system(np.float64)
    right = torch.tensor(b, requires_grad=True)
    x = ferrule.torch.solve(a, right, precond="direct")
    with monkeypatch.context() as patch:
        patch.delattr(ferrule.Solver, "__init__")
        x.sum().backward()
    np.testing.assert_allclose(a.T @ right.grad.cpu().numpy(), 1)
    with pytest.raises(ferrule.NotConverged, match="iteration-limit"):
        ferrule.torch.solve(a, right, max_iterations=1)


@pytest.mark.parametrize("layout", ["bcoo", "bcsr", "csr", "dense"])
@pytest.mark.parametrize(("dtype", "columns"), [(np.float64, ()), (np.complex128, (2,))])
def test_jaxs_derivatives_under_jit(jax, layout, dtype, columns):
    from jax.experimental import sparse
    from jax.test_util import check_grads

    a, b = system(dtype, columns)
    make = {
        "bcoo": lambda v: sparse.BCOO((v, np.array(a.tocoo().coords).T), shape=a.shape),
        "bcsr": lambda v: sparse.BCSR((v, a.indices, a.indptr), shape=a.shape),
        "csr": lambda v: sparse.CSR((v, a.indices, a.indptr), shape=a.shape),
        "dense": lambda v: v,
    }[layout]
    solve = jax.jit(lambda values, right: ferrule.jax.solve(make(values), right, **TIGHT))
    inputs = a.toarray() if layout == "dense" else a.data, b
    np.testing.assert_allclose(a @ np.asarray(solve(*inputs)), b)
    check_grads(solve, inputs, order=2 if layout == "bcoo" else 1)


def test_jax_reuses_the_set_up_takes_padding_and_maps(jax, monkeypatch):
    from jax.experimental import sparse

    a, b = system(np.float64)
    padded = sparse.BCOO.fromdense(a.toarray(), nse=a.nnz + 3)
    made = []
    ferrule.jax.clear_cache()
    monkeypatch.setattr(
        ferrule.jax,
        "Solver",
        lambda *given, **more: made.append(1) or ferrule.Solver(*given, **more),
    )
    gradient = jax.jit(jax.grad(lambda right: ferrule.jax.solve(padded, right).sum()))(b)
    np.testing.assert_allclose(a.T @ np.asarray(gradient), 1)
    both = jax.vmap(lambda right: ferrule.jax.solve(padded, right))(np.stack([b, 2 * b]))
    np.testing.assert_allclose(a @ np.asarray(both[1]), 2 * b)
    assert len(made) == 1
    with pytest.raises(Exception, match="not converged"):
        ferrule.jax.solve(a, b, max_iterations=1).block_until_ready()
