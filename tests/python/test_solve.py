import numpy as np
import pytest
import scipy.sparse as sp
from scipy.sparse.linalg import LinearOperator, aslinearoperator, spsolve

import ferrule

A = ferrule.model_problem("diffusion3d:5")
N = A.shape[0]
B = np.random.default_rng(1).random(N)
EXACT = spsolve(A.tocsc(), B)


def test_gives_the_same_bits_on_every_device(device):
    x, result = ferrule.solve(A, B, context=device, rtol=1e-12)
    assert (result.converged, result.method, result.device) == (True, "cg", device)
    assert result.attempts == [("cg", "converged", result.iterations)]
    np.testing.assert_allclose(x, EXACT, rtol=1e-9)
    on_host, _ = ferrule.solve(A, B, context=ferrule.Context("host", threads=3), rtol=1e-12)
    assert x.tobytes() == on_host.tobytes()


@pytest.mark.filterwarnings("ignore::PendingDeprecationWarning")
@pytest.mark.parametrize("kind", ["csr", "csc", "coo", "bsr", "lil", "dok", "dia"])
def test_takes_every_kind_of_matrix(kind):
    expected, _ = ferrule.solve(A, B)
    for matrix in (A.asformat(kind), sp.csr_matrix(A).asformat(kind), A.toarray()):
        np.testing.assert_array_equal(ferrule.solve(matrix, B)[0], expected)


def test_sums_duplicates_in_any_order_and_leaves_the_matrix_alone():
    columns = np.array([1, 0, 0, 1], dtype=np.int64)
    matrix = sp.csr_array(([1.0, 1.0, 1.0, 4.0], columns, np.array([0, 3, 4])), shape=(2, 2))
    np.testing.assert_allclose(ferrule.solve(matrix, [4, 8])[0], [1, 2])
    assert matrix.indices.tolist() == [1, 0, 0, 1]


def test_takes_vectors_as_users_have_them(device):
    whole = np.arange(N)
    expected, _ = ferrule.solve(A, whole.astype(float), context=device)
    read_only = whole.astype(float)
    read_only.flags.writeable = False
    unaligned = np.frombuffer(b"\0" + read_only.tobytes(), offset=1)
    strided = np.repeat(read_only, 2)[::2]
    backwards = read_only[::-1].copy()[::-1]
    column = read_only.reshape(N, 1)
    swapped = read_only.astype(">f8")
    kinds = (whole, list(whole), read_only, unaligned, strided, backwards, column, swapped)
    for b in (*kinds, sp.csr_array(column)):
        x, _ = ferrule.solve(A, b, context=device)
        assert x.shape == (N,) and x.flags.writeable
        np.testing.assert_array_equal(x, expected)


@pytest.mark.parametrize(
    ("of_a", "of_b", "of_x"),
    [
        ("int32", "int64", "float64"),
        ("float32", "float32", "float32"),
        ("float32", "float64", "float64"),
        ("float64", "complex64", "complex128"),
        ("complex64", "float32", "complex64"),
    ],
)
def test_promotes_types_as_numpy_does(device, of_a, of_b, of_x):
    matrix = ferrule.model_problem("poisson2d:4").astype(of_a)
    x, result = ferrule.solve(matrix, np.ones(16, of_b), context=device)
    assert result.converged and x.dtype == of_x
    np.testing.assert_allclose(matrix @ x, 1, rtol=1e-4)


def test_a_solver_keeps_its_set_up_and_its_own_copy(device):
    matrix = ferrule.model_problem("poisson2d:30")
    solver = ferrule.Solver(matrix, context=device, precond="amg", near_null_space=[np.ones(900)])
    b = matrix @ np.ones(900)
    matrix.data[:] = 0
    with pytest.warns(RuntimeWarning, match="changed in place"):
        x, first = solver.solve(b)
    np.testing.assert_allclose(x, 1, rtol=1e-6)
    assert first.levels[0] == (900, 4380)
    guess = x.copy()
    assert solver.solve(b, guess)[1].iterations == 0
    solver.solve(2 * b, guess)
    np.testing.assert_array_equal(guess, x)


def test_a_tolerance_holds_for_one_solve(device):
    solver = ferrule.Solver(A, context=device, rtol=1e-6)
    for given in ({"rtol": np.float32(1e-2)}, {}, {"atol": 0.5}, {"rtol": 0, "atol": 1e-11}, {}):
        x, result = solver.solve(B, **given)
        expected, fresh = ferrule.solve(A, B, **{"rtol": 1e-6, **given})
        np.testing.assert_array_equal(x, expected)
        assert result.options == fresh.options


def test_a_near_null_space_may_be_columns_rows_or_a_list():
    matrix, b = ferrule.model_problem("poisson3d:10"), np.ones(1000)
    x, y, z = np.indices((10, 10, 10), float).reshape(3, -1)
    columns = np.stack([x**0, x, y, z, x * y, y * z], axis=1)

    def levels(space):
        return ferrule.solve(matrix, b, precond="amg", near_null_space=space)[1].levels

    expected = levels(list(columns.T))
    assert expected[1].rows == 6 * levels(None)[1].rows
    for space in (columns, columns.T, columns.tolist(), sp.csr_array(columns), iter(columns.T)):
        assert levels(space) == expected
    for space in (columns[:, 0], columns[:, :1], columns[:, 0].tolist(), []):
        assert levels(space) == levels(None)
    with pytest.raises(ferrule.UsageError, match="near null space has 6 elements, but A has 1000"):
        levels(columns[1:])


def test_operators_serve_as_matrix_and_preconditioner(device):
    inverse = 1 / A.diagonal()
    _, expected = ferrule.solve(A, B, precond="jacobi")
    function = LinearOperator(A.shape, lambda r: inverse * r, dtype=float)
    for precond in (function, ferrule.Diagonal(inverse), sp.diags(inverse)):
        x, result = ferrule.solve(
            aslinearoperator(A), B, method="cg", precond=precond, context=device
        )
        assert (result.precond, result.iterations) == ("user", expected.iterations)
        np.testing.assert_allclose(x, EXACT, rtol=1e-6)


def test_a_monitor_stops_the_solve(device):
    _, result = ferrule.solve(A, B, context=device, keep_history=True, monitor=lambda k, _: k < 3)
    assert (result.converged, result.reason, len(result.history)) == (False, "stopped", 4)


def test_a_result_is_true_only_if_it_converged():
    assert ferrule.solve(A, B)[1]
    assert not ferrule.solve(A, B, max_iterations=1)[1]


def test_an_operators_exception_arrives_whole(device):
    def fail(x):
        raise ZeroDivisionError("mine")

    with pytest.raises(ZeroDivisionError, match="mine"):
        ferrule.solve(LinearOperator(A.shape, fail, dtype=float), B, context=device)
    assert ferrule.solve(A, B, context=device)[1].converged


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: ferrule.solve(A, B[1:]), ValueError, "expected 125, got 124"),
        (lambda: ferrule.solve(A, B, B[1:]), ValueError, "x0 has 124"),
        (lambda: ferrule.solve(A[:, 1:], B), ValueError, "square"),
        (lambda: ferrule.solve(A, np.ones((N, 2, 2))), ValueError, r"shape \(125, 2, 2\)"),
        (lambda: ferrule.solve(B, B), ValueError, "two dimensions"),
        (lambda: ferrule.solve(A, ["one"] * N), TypeError, "numbers"),
        (lambda: ferrule.solve(A, B, method="lu"), ferrule.UsageError, "auto, cg, minres"),
        (lambda: ferrule.solve(A, B, rtol=-1), ferrule.UsageError, "rtol"),
        (lambda: ferrule.solve(A, B, restart="soon"), TypeError, "restart cannot be 'soon'"),
        (lambda: ferrule.solve(A, B, tol=1), TypeError, "no option named 'tol'"),
        (lambda: ferrule.solve(A, B, context="abacus"), ferrule.DeviceNotFound, "abacus"),
        (lambda: ferrule.Solver(A).solve(1j * B), TypeError, "b is complex"),
        (lambda: ferrule.Solver(A).solve(B, rtol=-1), ferrule.UsageError, "rtol"),
        (lambda: ferrule.Solver(A).solve(B, atol="0"), TypeError, "atol cannot be '0'"),
        (lambda: ferrule.Solver(A).current_solution(), ferrule.UsageError, "monitor"),
        (lambda: ferrule.anorm(-A, B), ferrule.UsageError, "not positive"),
    ],
)
def test_bad_input_names_its_cause(call, error, message):
    with pytest.raises(error, match=message):
        call()


def test_an_empty_system_is_solved(device):
    x, result = ferrule.solve(sp.csr_array((0, 0)), [], context=device)
    assert x.shape == (0,) and result.converged


def tree_sum(terms):
    if len(terms) == 1:
        return terms[0]
    half = 1 << (len(terms) - 1).bit_length() - 1
    return tree_sum(terms[:half]) + tree_sum(terms[half:])


def test_reductions_follow_the_one_order(device):
    x, y, w = np.random.default_rng(2).random((3, N))
    assert ferrule.dot(x, y, context=device) == tree_sum(y * x)
    assert ferrule.adot(ferrule.Diagonal(w), x, y, context=device) == tree_sum(y * w * x)
    assert ferrule.anorm(ferrule.Diagonal(w), x, context=device) == np.sqrt(tree_sum(x * w * x))
    assert ferrule.adot(A, x, y, context=device) == pytest.approx(y @ A @ x)
    assert ferrule.dot(1j * x, x + 1j * y, context=device) == pytest.approx(
        np.vdot(x + 1j * y, 1j * x)
    )
    assert ferrule.norm2([3e200, 4e200], context=device) == pytest.approx(5e200)
