"""Times a solve with no options against SciPy's splu, and against Ferrule's best named choice.

    defaults.py FOLDER...

It takes each matrix in the folders on one core, with the set-up counted. b is in NAME_b, or else is
A times seeded random numbers. Named choices that could not finish in time are cut short.
"""

import math
import re
import statistics
import sys
import time
from pathlib import Path

import numpy as np
import scipy.io
import scipy.sparse.linalg

import ferrule

HINTS = "b|near_null_space|coordinates|fields|gradient|vertices|block_size|singular|schur|mass"


def systems(folder):
    for path in sorted(Path(folder).glob("*.mtx*")):
        name, _, ending = path.name.partition(".")
        if re.search(f"_({HINTS})$", name):
            continue
        a = scipy.sparse.csr_array(scipy.io.mmread(path))
        if a.shape[0] != a.shape[1]:
            continue
        rhs = path.with_name(f"{name}_b.{ending}")
        if rhs.exists():
            b = scipy.sparse.csr_array(scipy.io.mmread(rhs)).toarray()[:, 0]
        else:
            b = a @ np.random.default_rng(1).uniform(-1, 1, a.shape[0])
        yield name, a, b


def timed(solve):
    """Return the result, and the least time of as many calls as fit in a third of a second."""
    least, total = math.inf, 0.0
    while total < 0.3:
        start = time.perf_counter()
        result = solve()
        seconds = time.perf_counter() - start
        least, total = min(least, seconds), total + max(seconds, 0.03)
    return result, least


def with_splu(a, b):
    by_columns = a.tocsc()
    try:
        x, seconds = timed(lambda: scipy.sparse.linalg.splu(by_columns).solve(b))
    except RuntimeError:
        return 0.0, math.nan
    return np.linalg.norm(b - a @ x) / np.linalg.norm(b), seconds


def best_named(a, b, context, seconds_to_beat, enough):
    best = "auto", seconds_to_beat
    for precond, products in (("direct", 0), ("amg", 8), ("jacobi", 1), ("ilu", 3)):
        most = int(best[1] / (3e-10 * a.nnz * products)) + 1 if products else 100
        options = {"precond": precond, "max_iterations": most, "context": context}
        (_, result), seconds = timed(lambda options=options: ferrule.solve(a, b, **options))
        if result.relative_residual <= enough and seconds < best[1]:
            best = precond, seconds
    return best


def compare(folder, context, uses_splu):
    print(f"\n{folder}: milliseconds, and the others' over the default's")
    print(f"{'':27}{'rows':>7} {'took':>7} {'its':>5} {'residual':>8} {'ms':>8} {'splu':>7}  named")
    ratios, missed, worst = [], [], 1.0
    for name, a, b in systems(folder):
        (_, result), seconds = timed(lambda a=a, b=b: ferrule.solve(a, b, context=context))
        needs_splu = uses_splu or result.relative_residual > 1e-8
        residual, splu_seconds = with_splu(a, b) if needs_splu else (0.0, math.nan)
        enough = max(1e-8, 10 * residual)
        named, named_seconds = best_named(a, b, context, seconds, enough)
        if not result.relative_residual <= enough:
            missed.append(name)
        if not math.isnan(splu_seconds):
            ratios.append(splu_seconds / seconds)
        worst = max(worst, seconds / named_seconds)
        print(
            f"{name:27}{a.shape[0]:7} {result.precond:>7} {result.iterations:5} "
            f"{result.relative_residual:8.1e} {1e3 * seconds:8.2f} {splu_seconds / seconds:7.2f}  "
            f"{named_seconds / seconds:.2f} {named}",
            flush=True,
        )
    if uses_splu:
        print(f"splu over the default, geometric mean: {statistics.geometric_mean(ratios):.2f}")
    print(f"the default over the best named choice, at the most: {worst:.2f}")
    print("missed both 1e-8 and ten times splu's residual:", ", ".join(missed) or "none")


if __name__ == "__main__":
    one_core = ferrule.Context("host", threads=1)
    for each in sys.argv[1:]:
        # It takes minutes for some of the larger field problems.
        compare(each, one_core, uses_splu=Path(each).name != "1")
