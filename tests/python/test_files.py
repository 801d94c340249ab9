import os

import numpy as np
import pytest
import scipy.io

import ferrule

BANNER = "%%MatrixMarket matrix array real general\n"


@pytest.mark.parametrize("name", ["1138_bus.mtx", "lp_e226.mtx", "jpwh_991.mtx.gz"])
def test_reads_what_scipy_reads(data, name):
    path = data / "matrices" / name
    matrix = ferrule.read_matrix(path)
    assert matrix.indices.dtype == np.int32
    np.testing.assert_array_equal(matrix.toarray(), scipy.io.mmread(path).toarray(), strict=True)


def test_reads_complex_and_petsc_files(data):
    path = data / "formats" / "coordinate_hermitian_row.mtx"
    np.testing.assert_array_equal(
        ferrule.read_matrix(path).toarray(), scipy.io.mmread(path).toarray()
    )
    path = data / "matrices" / "e05r0000_petsc"
    assert ferrule.read_rhs(path).shape == (ferrule.read_matrix(path).shape[0],)


def test_reads_a_vector_from_any_path(tmp_path):
    path = tmp_path / os.fsdecode(b"caf\xe9.mtx")
    path.write_text(BANNER + "2 1\n1.5\n2\n")
    vector = ferrule.read_vector(path, np.float32)
    np.testing.assert_array_equal(vector, np.float32([1.5, 2]), strict=True)
    path.write_text(BANNER + "0 1\n")
    assert ferrule.read_vector(path).shape == (0,)
    path.write_text(BANNER + "2 1\n1,5\n2\n")
    with pytest.raises(ferrule.FileError, match=r"\.mtx:3: the value"):
        ferrule.read_vector(path)
    with pytest.raises(OSError, match="cannot open"):
        ferrule.read_matrix(tmp_path / "absent")
    with pytest.raises(ValueError, match="null byte"):
        ferrule.read_matrix(f"{path}\0.gz")
