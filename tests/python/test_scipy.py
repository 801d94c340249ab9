import gc
import inspect
import sys
import weakref

import numpy as np
import pytest
import scipy.sparse as sp
import scipy.sparse.linalg as theirs

import ferrule
import ferrule.scipy as ours

A = ferrule.model_problem("diffusion3d:5")
N = A.shape[0]
B = np.random.default_rng(1).random(N)
M = sp.diags(1 / A.diagonal())

each_method = pytest.mark.parametrize("name", ["bicgstab", "cg", "gmres", "minres"])


@pytest.fixture(autouse=True)
def on_each_device(device, monkeypatch):
    monkeypatch.setenv("FERRULE_DEVICE", device)


@each_method
def test_has_scipys_signature(name):
    def described(module):
        parameters = inspect.signature(getattr(module, name)).parameters.values()
        return [(each.name, each.kind, each.default) for each in parameters]

    assert described(ours) == described(theirs)


@each_method
@pytest.mark.parametrize("wrap", [lambda matrix: matrix, theirs.aslinearoperator])
def test_agrees_with_scipy(name, wrap):
    expected, _ = getattr(theirs, name)(A, B, rtol=1e-12, M=M)
    x, info = getattr(ours, name)(wrap(A), B.reshape(N, 1), "Mb", rtol=1e-10, M=wrap(M))
    assert info == 0 and x.shape == (N,)
    np.testing.assert_allclose(x, expected, rtol=1e-7)
    x, info = getattr(ours, name)(wrap(A), 0 * B, B)
    assert info == 0 and not x.any()


@pytest.mark.parametrize(
    ("name", "more"),
    [
        ("cg", {"M": M}),
        ("minres", {"shift": -0.5}),
        ("bicgstab", {"M": M}),
        ("gmres", {"restart": 4, "callback_type": "x"}),
        ("gmres", {"restart": 4, "callback_type": "pr_norm"}),
        ("gmres", {"restart": 4, "callback_type": "legacy"}),
    ],
)
def test_calls_back_and_stops_as_scipy_does(name, more):
    def run(module):
        seen = []
        solve = getattr(module, name)
        x, info = solve(A, B, maxiter=3, callback=lambda value: seen.append(np.copy(value)), **more)
        return info, x, np.array(seen)

    for got, expected in zip(run(ours), run(theirs), strict=True):
        np.testing.assert_allclose(got, expected, rtol=1e-9, strict=True)


def test_minres_shifts_an_operator_and_checks_symmetry():
    x, info = ours.minres(theirs.aslinearoperator(A), B, shift=3, rtol=1e-10, check=True)
    assert info == 0
    np.testing.assert_allclose(A @ x - 3 * x, B, rtol=1e-6)
    with pytest.raises(ValueError, match="non-symmetric matrix"):
        ours.minres(sp.triu(A), B, check=True)


def test_a_breakdown_is_negative():
    assert ours.cg(sp.diags([1.0, -1.0]), [1, 1])[1] < 0


def test_keeps_nothing_alive_after_a_callback():
    def callback(x):
        pass

    ours.cg(A, B, callback=callback)
    watched = weakref.ref(callback)
    del callback
    gc.collect()
    assert watched() is None


@pytest.mark.parametrize("solve", [ours.cg, ours.bicgstab, ours.gmres])
def test_takes_and_refuses_the_limits_that_scipy_does(solve):
    for atol in (None, "legacy", -1):
        with pytest.raises(ValueError, match="atol"):
            solve(A, B, atol=atol)
    for loose in ({"atol": np.inf}, {"rtol": np.inf}):
        x, info = solve(A, B, **loose)
        assert (info, np.any(x)) == (0, False)
    assert solve(A, B, maxiter=sys.maxsize)[1] == 0


@pytest.mark.parametrize("solve", [ours.cg, ours.bicgstab, ours.gmres, ours.minres])
def test_uses_the_operators_own_psolve(solve):
    operator = theirs.aslinearoperator(A)
    operator.psolve = theirs.factorized(A.tocsc())
    assert solve(operator, B, maxiter=1, rtol=1e-10)[1] == 0


def test_gmres_warns_of_a_callback_with_no_type():
    seen = []
    with pytest.warns(DeprecationWarning, match="callback_type"):
        ours.gmres(A, B, callback=seen.append)
    assert {type(each) for each in seen} == {np.float64}
