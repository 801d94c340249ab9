import numpy as np
import pytest
import scipy.sparse as sp

import ferrule

pytestmark = pytest.mark.filterwarnings("error")

SIDE = 24
STEP = sp.eye(SIDE, SIDE - 1) - sp.eye(SIDE, SIDE - 1, k=-1)
INNER, CELLS = sp.identity(SIDE - 1), sp.identity(SIDE)
GRADIENT = sp.vstack([sp.kron(INNER, STEP), sp.kron(STEP, INNER)]).tocsr()
CURL = sp.hstack([sp.kron(STEP, CELLS), -sp.kron(CELLS, STEP)])
NODES = np.array([(i, j) for j in range(SIDE - 1) for i in range(SIDE - 1)])
EDGES = GRADIENT.shape[0]
MAXWELL = (CURL.T @ CURL + 1e-3 * sp.identity(EDGES)).tocsr()
# The curl of edges is the divergence of faces, turned by a right angle.
DIVERGENCE = CURL.tocsr()[1:]
STOKES = sp.bmat([[MAXWELL + GRADIENT @ GRADIENT.T, DIVERGENCE.T], [DIVERGENCE, None]]).tocsr()
FIELDS = np.arange(STOKES.shape[0]) >= EDGES


def iterations(a, **options):
    b = np.cos(np.arange(a.shape[0]))
    x, result = ferrule.solve(a, b, **options)
    assert np.linalg.norm(b - a @ x) <= 1.1e-8 * np.linalg.norm(b)
    return result.iterations


def test_ams_takes_its_hints_in_a_solve_or_a_factory(device):
    hints = {"gradient": GRADIENT, "coordinates": NODES}
    count = iterations(MAXWELL, precond="ams", context=device, **hints)
    assert count <= 25
    assert iterations(MAXWELL, precond=ferrule.ams(MAXWELL, context=device, **hints)) == count
    as_others_keep_them = {
        "gradient": GRADIENT.astype(int).tocoo(),
        "coordinates": NODES.T.tolist(),
    }
    assert iterations(MAXWELL, precond="ams", **as_others_keep_them) == count


def test_schur_takes_fields_a_complement_and_nested_options(device):
    count = iterations(STOKES, precond="schur", context=device)
    assert count <= 60
    assert iterations(STOKES, precond="schur", fields=FIELDS) == count
    exact = ferrule.schur(
        STOKES,
        schur_complement=sp.identity(DIVERGENCE.shape[0]),
        primary={"precond": "direct"},
        context=device,
    )
    assert exact.report.options["schur.primary.precond"] == "direct"
    assert iterations(STOKES, precond=exact) <= 10


@pytest.mark.parametrize(
    ("hints", "cause"),
    [
        ({"fields": [0.5] * EDGES}, "whole numbers"),
        ({"fields": [-1] * EDGES}, "whole numbers"),
        ({"fields": [0, 1]}, "fields"),
        ({"coordinates": np.zeros((EDGES, 4))}, "three axes"),
        ({"coordinates": NODES}, "529 points"),
        ({"gradient": GRADIENT}, "needs coordinates"),
        ({"gradient": GRADIENT.T, "coordinates": NODES}, "gradient's rows"),
        ({"gradient": ferrule.Diagonal(np.ones(EDGES))}, "sparse matrix"),
    ],
)
def test_a_hint_that_does_not_fit_is_named(hints, cause):
    with pytest.raises(ferrule.UsageError, match=cause):
        ferrule.Solver(MAXWELL, **hints)
