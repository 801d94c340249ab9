"""Arrays of CuPy, PyTorch and JAX. Each test is skipped without a GPU or without that library."""

import os

import numpy as np
import pytest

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
        return csr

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
        pytest.skip("JAX has no CSR matrix of its own")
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
