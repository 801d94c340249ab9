"""Solves the systems that engineers assemble.

    field.py PROBLEMS_FOLDER counts            iterations of each named preconditioner
    field.py PROBLEMS_FOLDER habits            the same for ordinary habits of assembly
    field.py PROBLEMS_FOLDER defaults LEVEL    all of them, with their hints and no options
    field.py PROBLEMS_FOLDER pyamg             multigrid on one core, against smoothed aggregation

Times include the set-up. But for the last, they are on the best device.
"""

import importlib
import sys
import time

import numpy as np
import scipy.sparse as sp

import ferrule

NAMED = {
    "anisotropic": "amg",
    "boundary_layer": "amg",
    "elasticity_slender": "amg",
    "convection_upwind": "amg",
    "convection_supg": "amg",
    "stokes": "schur",
    "stokes_3d": "schur",
    "darcy": "schur",
    "elasticity_rigid_end": "schur",
    "navier_stokes": "schur",
    "maxwell": "ams",
}


def hints_of(problem):
    return {
        "block_size": problem.block_size if problem.block_size > 1 else 0,
        "coordinates": problem.coordinates if problem.gradient is None else problem.vertices,
        "fields": problem.fields,
        "gradient": problem.gradient,
        "near_null_space": problem.near_null_space,
        "constant_null_space": problem.singular,
    }


def report(name, a, b, **options):
    start = time.perf_counter()
    x, result = ferrule.solve(a, b, **options)
    seconds = time.perf_counter() - start
    residual = np.linalg.norm(b - a @ x) / np.linalg.norm(b)
    end = "" if result.converged else f"{result.reason}, backward {result.backward_error:.0e}"
    print(
        f"{name:34}{a.shape[0]:8} {result.method:>10} {result.precond:>7} {result.iterations:5} "
        f"{residual:9.1e} {result.setup_seconds:7.3f} {seconds:7.3f}  {end}",
        flush=True,
    )


def counts(problems):
    for name, precond in NAMED.items():
        for level in (1, 2):
            problem = problems[name](level)
            hints = {"fields": problem.fields} if precond == "schur" else hints_of(problem)
            report(name, problem.A, problem.b, precond=precond, **hints)


def habits():
    def solve(name, a):
        b = a @ np.random.default_rng(1).uniform(-1, 1, a.shape[0])
        report(name, sp.csr_array(a), b, precond="amg")

    grid = ferrule.model_problem("poisson2d:200")
    inner = np.pad(np.ones((198, 198)), 1).ravel()
    solve("plain", grid)
    solve("identity rows, the others by 1e9", sp.diags(1e9 * inner) @ grid + sp.diags(1 - inner))
    solve("times i", 1j * grid)
    grid = ferrule.model_problem("poisson2d:500")
    line = np.full((grid.shape[0], 1), -1 / grid.shape[0])
    corner = np.array([[2.0]])
    solve("plain", grid)
    solve("a dense row and column", sp.bmat([[grid, line], [line.T, corner]]))
    solve("a dense row", sp.bmat([[grid, None], [line.T, corner]]))


def defaults(problems, level):
    for name, make in problems.items():
        problem = make(level)
        report(name, problem.A, problem.b, **hints_of(problem))


def against_pyamg(module):
    pyamg = importlib.import_module("pyamg")

    def theirs(problem):
        size = problem.block_size
        a = problem.A.tobsr((size, size)) if size > 1 else problem.A
        levels = pyamg.smoothed_aggregation_solver(a, B=problem.near_null_space)
        return levels.solve(problem.b, tol=1e-8, accel="cg")

    def ours(problem):
        hints = {"near_null_space": problem.near_null_space, "block_size": problem.block_size}
        return ferrule.solve(problem.A, problem.b, precond="amg", **hints)[0]

    for name, problem in (
        ("elasticity", module.elasticity(80_000)),
        ("quadratic tetrahedra", module.poisson(80_000, dim=3, degree=2)),
    ):
        seconds = {ours: [], theirs: []}
        for solve in 5 * [ours, theirs]:
            start = time.perf_counter()
            x = solve(problem)
            seconds[solve].append(time.perf_counter() - start)
            assert np.linalg.norm(problem.b - problem.A @ x) < 1e-7 * np.linalg.norm(problem.b)
        own, peer = (np.median(seconds[solve]) for solve in (ours, theirs))
        print(f"{name:34}{len(problem.b):8} {own:7.3f} s, PyAMG {peer:7.3f} s: {peer / own:.2f}")


if __name__ == "__main__":
    folder, task, *level = sys.argv[1:]
    sys.path.insert(0, folder)
    field_problems = importlib.import_module("field_problems")
    all_problems = field_problems.PROBLEMS
    if task == "pyamg":
        sys.exit(against_pyamg(field_problems))
    print(f"\n{task:34}{'rows':>8} {'':18} {'its':>5} {'residual':>9} {'set-up':>7} {'seconds':>7}")
    if task == "counts":
        counts(all_problems)
    elif task == "habits":
        habits()
    else:
        defaults(all_problems, int(level[0]))
