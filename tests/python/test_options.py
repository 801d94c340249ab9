import dataclasses
import json
import pickle

import numpy as np
import pytest
import scipy.sparse as sp

import ferrule

A = ferrule.model_problem("poisson2d:24")
B = np.cos(np.arange(576))
TABLE = {row.key: row for row in ferrule.option_table()}


def test_the_table_has_typed_defaults_that_change_nothing():
    assert TABLE["restart"][:3] == ("restart", "integer", 30)
    kinds = {"integer": int, "real": float, "boolean": bool, "choice": str}
    assert all(type(row.default) is kinds[row.type] and row.help for row in TABLE.values())
    defaults = {key: row.default for key, row in TABLE.items()}
    x, _ = ferrule.solve(A, B, options=defaults)
    np.testing.assert_array_equal(x, ferrule.solve(A, B)[0])


@pytest.mark.parametrize("key", ["method", "precond"])
def test_every_choice_in_the_table_runs(key):
    # The last two need matrices of their own kinds, which test_hints.py has.
    for name in set(TABLE[key].range.split(", ")) - {"auto", "schur", "ams"}:
        result = ferrule.solve(A, B, **{key: name})[1]
        assert result.converged and getattr(result, key) == name


def test_keys_reach_a_preconditioners_own_options():
    def levels(options):
        return len(ferrule.solve(A, B, precond="amg", options=options)[1].levels)

    assert levels(None) == 2
    assert levels({"amg.coarsest_rows": 20}) == levels({"AMG": {"coarsest-rows": "20"}}) == 3


@pytest.mark.parametrize(
    ("key", "values", "expected"),
    [
        ("restart", [7, 7.0, np.int8(7), np.uint64(7), np.float32(7), np.array(7), "7"], 7),
        ("max_iterations", [2**62 + 1, np.int64(2**62 + 1)], 2**62 + 1),
        ("rtol", [2**-20, np.float32(2**-20), np.float64(2**-20), np.array(2**-20)], 2**-20),
        ("rtol", [0.1 + 0.2], 0.30000000000000004),
        ("atol", [1, np.int32(1), "1e0"], 1.0),
        ("keep_history", [True, np.True_, 1, "true"], True),
        ("method", ["gmres", "GMRES", np.str_("gmres")], "gmres"),
    ],
)
def test_takes_pythons_and_numpys_values(key, values, expected):
    for value in values:
        got = ferrule.solve(A, B, options={key: value})[1].options[key]
        assert got == expected and type(got) is type(expected)


def test_keywords_come_from_the_table_and_override_options():
    result = ferrule.solve(A, B, options={"RTOL": 0.5}, rtol=1e-3, row_scaled_factor=7)[1]
    assert (result.options["rtol"], result.options["row_scaled_factor"]) == (1e-3, 7)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"amg.smoother.degre": 3}, ferrule.UsageError, r"amg\.smoother\.degree"),
        ({"rtoll": None}, ferrule.UsageError, r"\brtol\b"),
        ({"restart": 0}, ferrule.UsageError, "1 to 1000"),
        ({"restart": 1.5}, ferrule.UsageError, "restart"),
        ({"rtol": float("nan")}, ferrule.UsageError, "rtol"),
        ({"rtol": None}, TypeError, "rtol cannot be None"),
        ({"rtol": np.complex128(1j)}, TypeError, "rtol cannot be"),
        ({"keep_history": 2}, TypeError, "keep_history cannot be 2"),
        ({"method": 1}, TypeError, "method cannot be 1"),
        ({1: 2}, TypeError, "key is a string"),
        ("rtol=1e-3", TypeError, "must map keys to values"),
    ],
)
def test_a_bad_option_names_its_cause(options, error, message):
    with pytest.raises(error, match=message):
        ferrule.Solver(A, options=options)


@pytest.mark.parametrize(
    ("matrix", "given"),
    [
        (A, {}),
        (A.astype(np.float32), {"precond": "chebyshev"}),
        (A + sp.triu(A, 1) / 2, {"restart": 5, "rtol": 1e-4, "precond": "jacobi"}),
        (A.tobsr((2, 2)), {"precond": "amg", "options": {"amg.smoother.degree": 3}}),
    ],
)
def test_a_results_options_repeat_the_solve(matrix, given):
    b = B.astype(matrix.dtype)
    x, result = ferrule.solve(matrix, b, **given)
    assert result.options["method"] == result.method
    stored = json.loads(json.dumps(result.options))
    again, repeated = ferrule.solve(matrix.tocsr(), b, options=stored)
    np.testing.assert_array_equal(again, x)
    assert repeated.options == result.options


def test_the_options_of_a_solve_with_an_operator_repeat_it_with_that_operator():
    inverse = ferrule.Diagonal(1 + B**2)
    x, result = ferrule.solve(A, B, precond=inverse, rtol=1e-3)
    np.testing.assert_array_equal(
        ferrule.solve(A, B, precond=inverse, options=result.options)[0], x
    )


def test_a_result_is_plain_data():
    result = ferrule.solve(A, B)[1]
    assert pickle.loads(pickle.dumps(result)) == result
    assert dataclasses.asdict(ferrule.solve(A, B)[1])["options"]["rtol"] == 1e-8
    assert dataclasses.replace(ferrule.solve(A, B)[1], message="mine").options == result.options
