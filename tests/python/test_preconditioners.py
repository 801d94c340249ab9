from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import scipy.sparse as sp
import scipy.sparse.linalg as linalg

import ferrule

A = ferrule.model_problem("diffusion3d:8")
N = A.shape[0]
B = np.cos(np.arange(N))
EXACT = linalg.spsolve(A.tocsc(), B)
NAMES = ["jacobi", "block_jacobi", "chebyshev", "amg"]

pytestmark = pytest.mark.filterwarnings("error")
each_factory = pytest.mark.parametrize("name", NAMES)


def make(name, matrix=A, **more):
    return getattr(ferrule, name)(matrix, **more)


def test_each_applies_its_textbook_formula(device):
    dense = A.toarray()
    np.testing.assert_allclose(ferrule.jacobi(-A, context=device) @ B, -B / A.diagonal())
    np.testing.assert_allclose(ferrule.jacobi(-A, absolute=True) @ B, B / A.diagonal())
    blocks = dense * np.kron(np.eye(N // 4), np.ones((4, 4)))
    for inverse in (
        ferrule.block_jacobi(A, block_size=4, context=device),
        ferrule.block_jacobi(A.tobsr((4, 4)), context=device),
    ):
        np.testing.assert_allclose(inverse @ B, np.linalg.solve(blocks, B))
    polynomial = ferrule.chebyshev(A, degree=41, lowest_share=0.005, context=device)
    np.testing.assert_allclose(polynomial @ B, EXACT, atol=0.02 * abs(EXACT).max())
    np.testing.assert_allclose(ferrule.amg(A, coarsest_rows=N, context=device) @ B, EXACT)


@each_factory
@pytest.mark.parametrize("method", ["cg", "gmres", "minres", "bicgstab", "bicg"])
def test_serves_as_scipys_m(name, method):
    def run(inverse):
        steps = []
        more = {"callback_type": "pr_norm"} if method == "gmres" else {}
        x, info = getattr(linalg, method)(
            A, B, rtol=1e-12, M=inverse, callback=steps.append, **more
        )
        assert info == 0
        np.testing.assert_allclose(x, EXACT, atol=1e-8)
        return len(steps)

    assert run(make(name)) < run(None)


def test_preconditions_lobpcg(device):
    matrix = ferrule.model_problem("poisson2d:40")
    start = np.random.default_rng(1).random((1600, 3))
    inverse = ferrule.amg(matrix, context=device)
    # Without it, this many iterations end in a warning.
    values, _ = linalg.lobpcg(matrix, start, M=inverse, largest=False, tol=1e-7, maxiter=50)
    first, second = 2 - 2 * np.cos(np.pi * np.array([1, 2]) / 41)
    np.testing.assert_allclose(values, [2 * first, first + second, first + second])


@each_factory
def test_is_a_whole_linear_operator(device, name):
    small = ferrule.model_problem("poisson2d:6")
    skewed = small + 0.2j * sp.triu(small, 1) if name in NAMES[:2] else small
    more = {"coarsest_rows": 8} if name == "amg" else {}
    inverse = make(name, (1 + 0.5j * (name == "jacobi")) * skewed, context=device, **more)
    assert (inverse.shape, inverse.dtype, inverse.device) == ((36, 36), np.complex128, device)
    assert linalg.aslinearoperator(inverse) is inverse and name in repr(inverse).replace("-", "_")
    dense = np.stack([inverse.matvec(unit) for unit in np.eye(36)], axis=1)
    assert inverse.traits.linear and inverse.traits.hermitian == np.allclose(dense, dense.conj().T)
    block = np.random.default_rng(1).random((36, 3, 2)) @ [1, 1j]
    for x in (block, block[:, :1], block[:, 0], block[:, :0]):
        for got, expected in (
            (inverse @ x, dense @ x),
            (inverse(x), dense @ x),
            (inverse.H @ x, dense.conj().T @ x),
            (inverse.T @ x, dense.T @ x),
            (x.T @ inverse, x.T @ dense),
            ((2 * inverse @ linalg.aslinearoperator(small)) @ x, 2 * dense @ small @ x),
        ):
            np.testing.assert_allclose(got, expected, strict=True)
    np.testing.assert_allclose(inverse.matmat(block), dense @ block)
    np.testing.assert_allclose(inverse.rmatvec(block[:, 0]), dense.conj().T @ block[:, 0])


@pytest.mark.parametrize("scale", [1, 1e-50, 1e300, 1e-300j, 1 + 2j])
def test_takes_a_vector_of_a_wider_type(scale):
    y = ferrule.jacobi(A, dtype=np.float32) @ (scale * B)
    np.testing.assert_allclose(y, scale * B / A.diagonal(), rtol=1e-6, strict=True)


def test_takes_jaxs_vectors_and_columns(jax):
    inverse, block = ferrule.jacobi(A, dtype=np.float32), np.stack([B, B**2], axis=1)
    y = inverse @ jax.numpy.asarray(block)
    assert isinstance(y, jax.Array)
    np.testing.assert_allclose(y, block / A.diagonal()[:, None], rtol=1e-6)


@each_factory
def test_a_solve_applies_it_natively_with_the_bits_of_its_name(device, name, monkeypatch):
    inverse = make(name, context=device)
    monkeypatch.setattr(inverse, "_apply", None)
    expected, named = ferrule.solve(A, B, precond=name)
    for context in (None, "host"):
        x, result = ferrule.solve(A, B, precond=inverse, context=context)
        assert (result.method, result.device) == ("cg", context or device)
        assert result.iterations == named.iterations
        np.testing.assert_array_equal(x, expected)
    np.testing.assert_array_equal(ferrule.scipy.cg(A, B, M=inverse, rtol=1e-8)[0], expected)


def test_a_single_precision_one_serves_a_double_or_complex_solve(device):
    inverse = ferrule.amg(A, dtype=np.float32, context=device)
    for unit in (1, 1 + 1j):
        x, result = ferrule.solve(A, unit * B, precond=inverse, rtol=1e-12)
        assert result.method == "cg" and result.iterations < 30
        np.testing.assert_allclose(x, unit * EXACT, atol=1e-11)


@each_factory
def test_lags_until_it_is_refreshed(device, name):
    matrix = A.copy()
    inverse = make(name, matrix, context=device)
    before = inverse @ B
    matrix.data *= 4
    np.testing.assert_array_equal(inverse @ B, before)
    for new, factor in ((None, 4), (16 * A, 16), (64 * A.data, 64)):
        inverse.refresh(new)
        np.testing.assert_allclose(factor * (inverse @ B), before)
    with pytest.raises(ferrule.UsageError, match="another pattern"):
        inverse.refresh(sp.triu(A))
    np.testing.assert_allclose(64 * (inverse @ B), before)


def test_a_solver_follows_a_refresh_and_no_update_makes_one(device):
    inverse = ferrule.jacobi(sp.eye(N, format="csr"), context=device)
    solver = ferrule.Solver(sp.eye(N, format="csr"), precond=inverse)
    solver.update(A.diagonal())
    assert solver.solve(B)[1].iterations > 5
    inverse.refresh(A.diagonal())
    assert solver.solve(B)[1].iterations == 1
    with pytest.raises(ferrule.UsageError, match="while a solve uses it"):
        ferrule.solve(A, B, precond=inverse, monitor=lambda *progress: inverse.refresh())


def test_reports_options_that_make_it_again():
    modes = np.stack([np.ones(N), np.arange(N)], axis=1)
    inverse = ferrule.amg(
        A,
        near_null_space=modes,
        smoother={"degree": 3},
        max_levels=np.int64(4),
        options={"amg.max_levels": 9, "smoother.lowest_share": 0.125},
    )
    report = inverse.report
    assert report.name == "amg" and not report.has_stalled and report.levels[0] == (N, A.nnz)
    assert report.levels[1].rows == 2 * ferrule.amg(A).report.levels[1].rows
    keys = ("amg.smoother.degree", "amg.max_levels", "amg.smoother.lowest_share")
    assert [report.options[key] for key in keys] == [3, 4, 0.125]
    again = ferrule.Preconditioner(A, report.name, near_null_space=modes, options=report.options)
    np.testing.assert_array_equal(again @ B, inverse @ B)


def test_threads_with_contexts_of_their_own_take_turns(device):
    inverse = ferrule.amg(A, context=device)
    expected, _ = ferrule.solve(A, B, precond=inverse)
    with ThreadPoolExecutor(3) as pool:
        for x, _ in pool.map(
            lambda _: ferrule.solve(A, B, precond=inverse, context=device), range(6)
        ):
            np.testing.assert_array_equal(x, expected)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ferrule.chebyshev(A, degre=2), r"chebyshev\.degree"),
        (lambda: ferrule.chebyshev(A, degree=-1), r"chebyshev\.degree"),
        (lambda: ferrule.amg(A, rtol=0.1), "rtol is not an option of amg"),
        (lambda: ferrule.amg(A, options={"chebyshev.degree": 2}), "not an option of amg"),
        (lambda: ferrule.Preconditioner(A, "lu"), "jacobi"),
        (lambda: ferrule.jacobi(A[:, 1:]), "square"),
        (lambda: ferrule.jacobi(linalg.aslinearoperator(A)), "diagonal"),
        (lambda: ferrule.jacobi(A) @ B[1:], r"512 rows cannot be applied to the shape \(511,\)"),
        (lambda: ferrule.solve(A[1:, 1:], B[1:], precond=ferrule.jacobi(A)), "the preconditioner"),
    ],
)
def test_bad_input_names_its_cause(call, message):
    with pytest.raises(ferrule.UsageError, match=message):
        call()
