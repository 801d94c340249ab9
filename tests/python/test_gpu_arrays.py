"""Arrays of CuPy, PyTorch and JAX. Each test is skipped without a GPU or without that library."""

import os

import numpy as np
import pytest
import scipy.sparse

import ferrule

A = ferrule.model_problem("diffusion3d:12")
N = A.shape[0]
B = np.random.default_rng(1).random(N)
SLOW_CYCLES = 400_000_000


class CuPy:
    def __init__(self):
        self.cupy = pytest.importorskip("cupy")
        self.array = self.cupy.asarray
        self.to_numpy = self.cupy.asnumpy
        self._spin = self.cupy.RawKernel(
            'extern "C" __global__ void spin(long long cycles) {'
            "  for (long long start = clock64(); clock64() - start < cycles;) {} }",
            "spin",
        )

    def matrix(self, csr):
        import cupyx.scipy.sparse

        return cupyx.scipy.sparse.csr_matrix(csr)

    def side_stream(self):
        return self.cupy.cuda.Stream(non_blocking=True)

    def late(self, array):
        result = self.cupy.zeros_like(array)
        self._spin((1,), (1,), (np.int64(SLOW_CYCLES),))
        result += array
        return result

    def is_pending(self, array):
        return not self.cupy.cuda.get_current_stream().done

    def address(self, array):
        return array.data.ptr


class Torch:
    def __init__(self):
        self.torch = pytest.importorskip("torch")

    def array(self, values):
        return self.torch.as_tensor(values, device="cuda")

    def to_numpy(self, array):
        return array.cpu().numpy()

    def matrix(self, csr):
        parts = map(self.array, (csr.indptr, csr.indices, csr.data))
        return self.torch.sparse_csr_tensor(*parts, csr.shape, check_invariants=True)

    def side_stream(self):
        return self.torch.cuda.stream(self.torch.cuda.Stream())

    def late(self, array):
        result = self.torch.zeros_like(array)
        self.torch.cuda._sleep(SLOW_CYCLES)
        result += array
        return result

    def is_pending(self, array):
        return not self.torch.cuda.current_stream().query()

    def address(self, array):
        return array.data_ptr()


class Jax:
    def __init__(self):
        os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
        self.jax = pytest.importorskip("jax")
        self.jax.config.update("jax_enable_x64", True)
        self.array = self.jax.numpy.asarray
        self.to_numpy = np.asarray
        self._after = self.jax.jit(lambda array, big: array + 0 * (big @ big @ big @ big).max())

    def matrix(self, csr):
        from jax.experimental import sparse

        parts = tuple(map(self.array, (csr.data, csr.indices, csr.indptr)))
        return sparse.CSR(parts, shape=csr.shape)

    def side_stream(self):
        return self.jax.default_device(self.jax.devices()[0])

    def late(self, array):
        return self._after(array, self.jax.numpy.full((12_000, 12_000), 1e-4))

    def is_pending(self, array):
        return not array.is_ready()

    def address(self, array):
        return array.unsafe_buffer_pointer()


@pytest.fixture(params=[CuPy, Torch, Jax], scope="module")
def library(request):
    if not ferrule.devices()[0].startswith("cuda"):
        pytest.skip("there is no CUDA device")
    return request.param()


def test_solves_where_the_arrays_are(library):
    expected, _ = ferrule.solve(A, B, context="host")
    b = library.array(B)
    for context in (None, "host"):
        x, result = ferrule.solve(library.matrix(A), b, context=context)
        assert type(x) is type(b) and result.device == (context or "cuda")
        np.testing.assert_array_equal(library.to_numpy(x), expected)


def test_waits_for_a_slow_producer_and_is_ready_for_any_consumer(library):
    expected, _ = ferrule.solve(A, B, context="host")
    solver = ferrule.Solver(library.matrix(A))
    for turn in range(2):

        def late(array, is_first=turn == 0):
            result = library.late(array)
            # The first time, loading a kernel may wait for the device.
            assert is_first or library.is_pending(result)
            return result

        with library.side_stream():
            b = library.array(B)
            assert ferrule.dot(late(b), b) == ferrule.dot(B, B)
            x, _ = solver.solve(late(b))
        with library.side_stream():
            np.testing.assert_array_equal(library.to_numpy(x + 0), expected)


def test_a_result_outlives_its_name_while_a_slow_consumer_needs_it(library):
    solver = ferrule.Solver(library.matrix(A))
    b, other = library.array(B), library.array(5 * B)
    with library.side_stream():
        copy = library.late(solver.solve(b)[0])
    solver.solve(other)
    with library.side_stream():
        library.to_numpy(library.late(b))  # by now the first is done too
    np.testing.assert_array_equal(library.to_numpy(copy), ferrule.solve(A, B)[0])


def test_waits_for_a_matrix_behind_a_slow_kernel(library):
    if isinstance(library, Jax):
        pytest.skip("a JAX matrix cannot be changed in place")
    with library.side_stream():
        matrix = library.matrix(A)
        values = matrix.data if isinstance(library, CuPy) else matrix.values()
        values += library.late(values)
        x, _ = ferrule.solve(matrix, B)
    np.testing.assert_array_equal(x, ferrule.solve(2 * A, B)[0])


def test_vectors_are_not_copied(library):
    from ferrule._vectors import UserVector

    b = library.array(B)
    vector = UserVector(b, "b")
    assert library.address(vector.library.flat(vector.array, "float64")) == library.address(b)
    assert vector.is_on(ferrule.Context("cuda"))


def test_takes_columns_strides_integers_and_functions(library):
    whole = np.arange(2 * N)
    expected, _ = ferrule.solve(A, whole[::2])
    x, _ = ferrule.solve(A, library.array(whole)[::2].reshape(N, 1))
    np.testing.assert_array_equal(library.to_numpy(x), expected)

    x, info = ferrule.scipy.cg(library.array(A.toarray()), library.array(B), rtol=1e-10)
    assert info == 0
    np.testing.assert_allclose(A @ library.to_numpy(x), B, atol=1e-8)
    z = B + 1j * B[::-1]
    diagonal = ferrule.Diagonal(library.array(B))
    assert ferrule.anorm(diagonal, library.array(z)) == ferrule.anorm(ferrule.Diagonal(B), z)


def test_a_transposed_matrix_is_solved_as_such(library):
    skewed = (A + scipy.sparse.triu(A, 1) / 2).tocsr()
    matrix = library.matrix(skewed)
    transposed = matrix.transpose(0, 1) if isinstance(library, Torch) else matrix.T
    x, _ = ferrule.solve(transposed, library.array(B))
    np.testing.assert_allclose(skewed.T @ library.to_numpy(x), B, atol=1e-6)


@pytest.mark.parametrize("name", ["jacobi", "block_jacobi", "chebyshev", "amg"])
def test_a_preconditioner_takes_vectors_and_columns_where_they_are(library, name):
    on_host = getattr(ferrule, name)(A, context="host")
    inverse = getattr(ferrule, name)(library.matrix(A))
    assert inverse.device == "cuda"
    for given in (B, B.reshape(N, 1), np.stack([B, B**2, 1 - B], axis=1)):
        x = library.array(given)
        for y in (inverse @ x, on_host @ x):
            assert type(y) is type(x)
            np.testing.assert_array_equal(library.to_numpy(y), on_host @ given, strict=True)
        np.testing.assert_array_equal(inverse @ given, on_host @ given)
        np.testing.assert_array_equal(library.to_numpy(inverse.rmatvec(x)), on_host.rmatvec(given))
    x, _ = ferrule.solve(library.matrix(A), library.array(B), precond=inverse)
    np.testing.assert_array_equal(library.to_numpy(x), ferrule.solve(A, B, precond=on_host)[0])


def test_a_preconditioner_waits_for_a_slow_producer(library):
    inverse = ferrule.jacobi(library.matrix(A))
    with library.side_stream():
        y = inverse @ library.late(library.array(B))
    np.testing.assert_allclose(library.to_numpy(y), B / A.diagonal())


def test_single_precision_scales_or_refuses_a_wider_vector(library):
    inverse = ferrule.jacobi(library.matrix(A), dtype=np.float32)
    for given in (1e-50 * B, (1 + 2j) * B):
        y = library.to_numpy(inverse @ library.array(given))
        np.testing.assert_allclose(y, given / A.diagonal(), rtol=1e-6)
    x, _ = ferrule.solve(A, library.array(B), precond=inverse)
    np.testing.assert_allclose(A @ library.to_numpy(x), B, atol=1e-6)

    solver = ferrule.Solver(library.matrix(A), dtype=np.float32)
    assert solver.solve(library.array(B), rtol=1e-3)[1].converged
    with pytest.raises(ferrule.UsageError, match="b does not fit in float32"):
        solver.solve(library.array(1e-50 * B))
    with pytest.raises(ferrule.UsageError, match="row 0 of the matrix does not fit"):
        ferrule.Solver(library.matrix(1e-50 * A), dtype=np.float32)


def test_takes_new_values_where_they_are(library):
    matrix = library.matrix(A)
    solver, inverse = ferrule.Solver(matrix), ferrule.jacobi(matrix)
    for new, factor in (
        (library.matrix(2 * A), 2),
        (library.array(3 * A.data), 3),
        (5 * A.data, 5),
    ):
        solver.update(new)
        inverse.refresh(new)
        np.testing.assert_array_equal(solver.solve(B)[0], ferrule.solve(factor * A, B)[0])
        np.testing.assert_allclose(factor * (inverse @ B), B / A.diagonal())
    with pytest.raises(ferrule.UsageError, match="another pattern"):
        solver.update(library.matrix(scipy.sparse.triu(A, format="csr")))


def test_takes_a_near_null_space_and_functions_of_its_arrays(library):
    columns = np.stack([np.ones(N), np.arange(N)], axis=1)
    expected = ferrule.amg(A, near_null_space=columns).report.levels
    assert ferrule.amg(A, near_null_space=library.array(columns)).report.levels == expected
    weights = library.array(1 / A.diagonal())
    for precond in (lambda r: weights * r, ferrule.Solver(library.matrix(A), rtol=0.1)):
        x, _ = ferrule.solve(library.matrix(A), library.array(B), precond=precond)
        np.testing.assert_allclose(A @ library.to_numpy(x), B, atol=1e-6)


def test_a_preconditioner_serves_as_cupys_m(library):
    if not isinstance(library, CuPy):
        pytest.skip("it is for CuPy's solvers")
    from cupyx.scipy.sparse.linalg import cg

    matrix = library.matrix(A)
    x, info = cg(matrix, library.array(B), M=ferrule.amg(matrix), maxiter=30)
    assert info == 0
    np.testing.assert_allclose(A @ library.to_numpy(x), B, atol=1e-3)


def test_a_torch_bsr_matrix_gives_its_block_size(library):
    if not isinstance(library, Torch):
        pytest.skip("only PyTorch has BSR on a GPU")
    x, result = ferrule.solve(library.array(A.toarray()).to_sparse_bsr((4, 4)), B)
    assert result.options["block_size"] == 4
    np.testing.assert_allclose(A @ x, B, atol=1e-6)
