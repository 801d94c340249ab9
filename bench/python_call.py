"""Times a whole Jacobi CG call from Python, conversion included, against CuPy's and SciPy's."""

import statistics
import sys
import time

import numpy as np
import scipy.sparse
import scipy.sparse.linalg

import ferrule

PROBLEM = "diffusion3d:128"
OPTIONS = {"method": "cg", "precond": "jacobi", "rtol": 1e-8}


def compare(title, turns, ours, theirs, check):
    times = ([], [])
    for turn in range(turns):
        for solve, samples in zip((ours, theirs), times, strict=True):
            start = time.perf_counter()
            x = solve()
            samples.append(time.perf_counter() - start)
            if turn == 0:
                check(x)
    own, peer = (statistics.median(samples) for samples in times)
    print(
        f"{title:<44} Ferrule {own:8.3f} s, peer {peer:8.3f} s, ratio {peer / own:.2f}", flush=True
    )


def compare_on_gpu(a, b, check):
    import cupy
    import cupyx.scipy.sparse as sparse
    from cupyx.scipy.sparse.linalg import cg

    def with_cupy(matrix, right_side):
        x, _ = cg(
            matrix, right_side, rtol=1e-8, M=sparse.diags(1 / matrix.diagonal(), format="csr")
        )
        cupy.cuda.Device().synchronize()
        return x

    compare(
        f"{PROBLEM} from the host, CuPy",
        5,
        lambda: ferrule.solve(a, b, **OPTIONS)[0],
        lambda: with_cupy(sparse.csr_matrix(a), cupy.asarray(b)).get(),
        check,
    )
    gpu_a, gpu_b = sparse.csr_matrix(a), cupy.asarray(b)
    compare(
        f"{PROBLEM} on the card, CuPy",
        5,
        lambda: ferrule.solve(gpu_a, gpu_b, **OPTIONS)[0],
        lambda: with_cupy(gpu_a, gpu_b),
        lambda x: check(x.get()),
    )


def compare_on_one_core(a, b, check):
    one_core = ferrule.Context("host", threads=1)
    compare(
        f"{PROBLEM} on one core, SciPy",
        1,
        lambda: ferrule.solve(a, b, context=one_core, **OPTIONS)[0],
        lambda: scipy.sparse.linalg.cg(a, b, rtol=1e-8, M=scipy.sparse.diags(1 / a.diagonal()))[0],
        check,
    )


def main(places):
    a = ferrule.model_problem(PROBLEM)
    b = a @ np.ones(a.shape[0])

    def check(x):
        assert np.linalg.norm(b - a @ x) <= 1.1e-8 * np.linalg.norm(b)

    if "gpu" in places and ferrule.devices()[0] == "cuda":
        compare_on_gpu(a, b, check)
    if "core" in places:
        compare_on_one_core(a, b, check)


if __name__ == "__main__":
    main(sys.argv[1:] or ["gpu", "core"])
