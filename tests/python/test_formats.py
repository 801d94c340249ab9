"""The formats of other programs. SciPy, NumPy and the standard library write them."""

import bz2
import gzip
import io
import lzma
import os
import pathlib
import subprocess
import tarfile
import xml.etree.ElementTree as ET
import zipfile

import numpy as np
import pytest
import scipy.io
import scipy.sparse as sp

import ferrule

A = sp.csr_array(sp.random_array((6, 6), density=0.4, rng=1) + 3 * sp.eye_array(6))
B = np.cos(np.arange(12.0)).reshape(6, 2)

HARWELL_BOEING = """\
A symmetric matrix, with fields that touch                              TOUCH
             5             1             1             2             1
RSA                        3             3             4             0
(4I1)           (4I1)           (1P,2D10.3)         (1P3F6.1)
F                          1             0
1345
1323
 4.000D+00-1.000D+00
 5.000D 00 6.000+100
  10.0 -20.0  30.0
"""
SYMMETRIC = [[4, 0, -1], [0, 5, 0], [-1, 0, 6e100]]


def market(matrix):
    text = io.BytesIO()
    scipy.io.mmwrite(text, matrix)
    return text.getvalue()


def archive(path, members):
    if path.suffix == ".zip":
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as packed:
            for name, content in members.items():
                packed.writestr(name, content)
        return path
    with tarfile.open(path, "w:" + path.suffix[1:].replace("tar", "")) as packed:
        for name, content in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            packed.addfile(member, io.BytesIO(content))
    return path


def expect_matrix(path, expected):
    dense = expected.toarray() if sp.issparse(expected) else expected
    np.testing.assert_array_equal(ferrule.read_matrix(path).toarray(), dense)


def refusal(path, content=None):
    if content is not None:
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    with pytest.raises(ferrule.FileError) as raised:
        ferrule.read_matrix(path)
    return str(raised.value)


def command(*words):
    program = pathlib.Path(os.environ["FERRULE_PROGRAMS"]) / "ferrule"
    return subprocess.run([program, *words], capture_output=True, check=False)


@pytest.mark.parametrize("module", [bz2, lzma, gzip])
def test_a_compressed_file_is_read_and_a_damaged_one_refused(tmp_path, module):
    large = sp.random_array((300, 300), density=0.5, rng=1)
    packed = module.compress(market(large))
    (tmp_path / "a").write_bytes(packed)
    expect_matrix(tmp_path / "a", large)
    assert "cut short" in refusal(tmp_path / "a", packed[:-2000])
    assert "a" in refusal(tmp_path / "a", packed[:5000] + b"!" * 9 + packed[5009:])


@pytest.mark.parametrize("name", ["m.tar.gz", "m.tar", "m.tar.xz", "m.tar.bz2", "m.zip"])
def test_an_archive_gives_its_matrix_and_its_right_hand_sides(tmp_path, name):
    members = {
        "m/m_b.mtx": market(1j * B),
        "m/._m.mtx": b"what a desktop adds",
        "m/m_coord.mtx": market(B),
        "m/README.txt": b"words",
        "m/m.mtx": market(A),
    }
    path = archive(tmp_path / name, members)
    expect_matrix(path, A)
    np.testing.assert_array_equal(ferrule.read_rhs(path), 1j * B[:, 0])
    assert command("solve", path, "--output", tmp_path / "x.npy").returncode == 0
    np.testing.assert_allclose(A @ np.load(tmp_path / "x.npy"), 1j * B, atol=1e-7)
    assert sorted(each.name for each in tmp_path.iterdir()) == [name, "x.npy"]


def test_an_archive_that_is_ambiguous_empty_or_endless_is_refused(tmp_path):
    path = tmp_path / "m.tar.gz"
    assert "both 'a.mtx' and 'b.mtx'" in refusal(archive(path, {"a.mtx": b"", "b.mtx": b""}))
    assert "no file" in refusal(archive(path, {"a.txt": b"", "b.txt": b""}))
    assert "'a.mtx':3: " in refusal(archive(path, {"a.mtx": market(A).replace(b"6 6", b"6 x")}))
    for _ in range(3):
        archive(path, {"inner.tar.gz": path.read_bytes()})
    assert "layers" in refusal(path)


@pytest.mark.parametrize("kind", ["csr", "csc", "coo", "dia", "bsr"])
@pytest.mark.parametrize("dtype", [np.float64, np.complex64, np.int16])
def test_each_of_scipys_sparse_formats(tmp_path, kind, dtype):
    matrix = (9 * A[:4]).astype(dtype)
    stored = matrix.tobsr((2, 3)) if kind == "bsr" else matrix.asformat(kind)
    for order in "CF":
        stored.data = np.asarray(stored.data, order=order)
        sp.save_npz(tmp_path / "a.npz", stored, compressed=order == "C")
        expect_matrix(tmp_path / "a.npz", matrix)


@pytest.mark.parametrize("dtype", ["<f8", ">f4", ">c16", "<c8", ">i2", "<u4", "<i8", "?"])
def test_numpys_arrays_in_any_type_and_order(tmp_path, dtype):
    dense = (9 * A[:4].toarray()).astype(dtype)
    for order in "CF":
        np.save(tmp_path / "a.npy", np.asarray(dense, order=order))
        expect_matrix(tmp_path / "a.npy", dense)
    np.savez(tmp_path / "b.npz", dense[0])
    np.testing.assert_array_equal(ferrule.read_vector(tmp_path / "b.npz"), dense[0])


def test_a_bad_array_is_named(tmp_path):
    path = tmp_path / "a.npy"
    for array, cause in (
        (np.array(A), "save_npz"),
        (np.zeros((2, 2, 2)), "3 dimensions"),
        (np.array([1, np.nan]), "(2, 1), counted from 1, is not finite"),
        (np.zeros(3, "f8,f8"), "its type"),
    ):
        np.save(path, array)
        assert cause in refusal(path)
    np.save(path, np.ones(9))
    whole = path.read_bytes()
    assert "after 8 of its 9" in refusal(path, whole[:-1])
    assert "limit" in refusal(path, whole.replace(b"(9,), }" + b" " * 10, b"(99999999999,), }"))
    arrays = {"format": "csr", "shape": (2, 2), "data": [1.0], "indptr": [0, 1, 1], "indices": [2]}
    np.savez(tmp_path / "a.npz", **arrays)
    assert "the index 2 is outside 0 to 1" in refusal(tmp_path / "a.npz")


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r", " \n\n"])
def test_harwell_boeing_with_its_right_hand_side(tmp_path, line_end):
    path = tmp_path / "a.rsa"
    for text in (HARWELL_BOEING, "\ufeff" + HARWELL_BOEING.lower(), HARWELL_BOEING[77:]):
        path.write_bytes(text.replace("\n", line_end).encode())
        expect_matrix(path, SYMMETRIC)
        np.testing.assert_array_equal(ferrule.read_rhs(path), [1, -2, 3])


def test_harwell_boeing_as_scipy_writes_it_and_rutherford_boeing(tmp_path):
    scipy.io.hb_write(tmp_path / "a.hb", sp.csc_array(-A))
    expect_matrix(tmp_path / "a.hb", -A)
    start = "title\n3 1 1 1\n{} 2 2 2 0\n(40I2) (40I2) {}\n 1 3 3\n 1 2\n{}"
    for code, form, values, expected in (
        ("cha", "(4E9.1)", "1.0 0.0 2.0 3.0", [[1, 2 - 3j], [2 + 3j, 0]]),
        ("pua", "", "", [[1, 0], [1, 0]]),
        ("iza", "(9I3)", "0 7", [[0, -7], [7, 0]]),
    ):
        (tmp_path / "a.rb").write_text(start.format(code, form, values))
        expect_matrix(tmp_path / "a.rb", expected)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("RSA", "RSE", ":3: the matrix is a list of elements"),
        ("(1P,2D10.3)", "(2A10)", ":4: the format '(2A10)'"),
        ("1345", "1435", ":6: the column pointer 3"),
        ("1323", "1324", ":7: the row index 4 is outside 1 to 3"),
        (" 4.000D+00", "      4000", ":8: the value '4000' is ambiguous"),
        ("D 00 6.000+100", "D+00", ":9: the line ends after 1 of its 2"),
    ],
)
def test_a_fault_in_harwell_boeing_has_its_line(tmp_path, old, new, cause):
    assert cause in refusal(tmp_path / "a.rsa", HARWELL_BOEING.replace(old, new))


def test_a_plain_column_as_people_save_it(tmp_path):
    path = tmp_path / "b.txt"
    for text in (
        "1\n-2.5\n3e2",
        "\ufeff# b\r\n 1.0 \r\n\r\n-2.5D0\r\n+300\r\n",
        '"1",\n"-2.5",\n300,',
    ):
        path.write_text(text, encoding="utf-8", newline="")
        np.testing.assert_array_equal(ferrule.read_vector(path), [1, -2.5, 300])
    assert ":2: a column has one number" in refusal(path, "1\n2 3\n")
    assert ":1: the value '1,5' is not a number" in refusal(path, "1,5\n2\n")


def test_a_missing_file_is_also_pythons_own_error(tmp_path):
    with pytest.raises(FileNotFoundError, match="cannot open") as raised:
        ferrule.read_matrix(tmp_path / "absent.mtx")
    assert isinstance(raised.value, ferrule.FileError)


@pytest.mark.parametrize(("precision", "dtype"), [("double", np.float64), ("single", np.float32)])
def test_the_solution_is_written_as_numpys_array(tmp_path, precision, dtype):
    path = tmp_path / "x.npy"
    command("solve", "poisson2d:5", "--precision", precision, "--output", path)
    x = np.load(path)
    assert (x.shape, x.dtype) == ((25,), dtype)
    np.testing.assert_allclose(x, 1, rtol=1e-4)
    np.testing.assert_array_equal(ferrule.read_vector(path), x)


def texts_and_points(svg):
    root = ET.fromstring(svg)
    curves = root.iterfind("{*}polyline")
    return " ".join(root.itertext()), sum(len(each.get("points").split()) for each in curves)


def test_the_plot_marks_the_steps_and_keeps_a_files_name_as_text(tmp_path):
    indefinite = ferrule.model_problem("poisson2d:40") - 0.7 * sp.eye_array(1600)
    path = tmp_path / os.fsdecode(b"<b>&\x01\xff.mtx")
    path.write_bytes(market(indefinite))
    run = command("solve", path, "--plot", tmp_path / "p.svg")
    assert run.returncode == 0
    assert b"after 0" not in run.stdout
    text, points = texts_and_points((tmp_path / "p.svg").read_bytes())
    assert "<b>& \ufffd.mtx" in text
    assert command("solve", path, "--plot", path).returncode == 2

    _, result = ferrule.solve(indefinite, indefinite @ np.ones(1600), context="host")
    shown, shown_points = texts_and_points(result._repr_svg_())
    assert points == shown_points == result.iterations + len(result.steps)
    for step in ("1. cg with jacobi", "with direct"):
        assert step in text
        assert step in shown
    assert result.history == []
