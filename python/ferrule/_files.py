"""Files of matrices and vectors, in any format that the library reads, and the model problems."""

import errno
import os
import warnings
from typing import Any, Literal

import numpy as np
from numpy.typing import DTypeLike, NDArray

from . import _native
from ._errors import FileError, MissingFile, UsageError
from ._vectors import number_type

Path = str | bytes | os.PathLike[str] | os.PathLike[bytes]
PetscNumbers = Literal["auto", "real", "complex"]


def _open(
    path: Path, dtype: DTypeLike | None, numbers: str, *, for_rhs: bool = False
) -> tuple[_native.MatrixFile, str]:
    name = os.fsencode(path)
    if b"\0" in name:
        raise UsageError("a path cannot hold a null byte")
    if numbers not in ("auto", "real", "complex"):
        raise UsageError(f"petsc_numbers is {numbers!r}, but must be one of auto, real, complex")
    try:
        file = _native.MatrixFile(name, numbers)
    except FileError as error:
        if os.path.exists(name):
            raise
        missing = MissingFile(str(error))
        missing.errno, missing.filename = errno.ENOENT, os.fsdecode(name)
        raise missing from None
    if file.warning():
        warnings.warn(f"{os.fsdecode(name)}: {file.warning()}", stacklevel=3)
    usual = "complex128" if (file.is_rhs_complex() if for_rhs else file.is_complex()) else "float64"
    return file, usual if dtype is None else number_type(np.dtype(dtype))


def _csr_array(arrays: Any, shape: tuple[int, int]) -> Any:
    from scipy.sparse import csr_array

    values, columns, offsets = arrays
    # SciPy would widen the columns to match the offsets.
    if len(values) < 2**31:
        offsets = offsets.astype(columns.dtype)
    return csr_array((values, columns, offsets), shape=shape)


def read_matrix(
    path: Path, dtype: DTypeLike | None = None, *, petsc_numbers: PetscNumbers = "auto"
) -> Any:
    """Return a scipy.sparse.csr_array, in double precision unless `dtype` says otherwise."""
    file, number = _open(path, dtype, petsc_numbers)
    return _csr_array(*file.matrix(number))


def read_vector(
    path: Path, dtype: DTypeLike | None = None, *, petsc_numbers: PetscNumbers = "auto"
) -> NDArray[Any]:
    """Return the one column or row of a file."""
    file, number = _open(path, dtype, petsc_numbers)
    vector: NDArray[Any] = file.vector(number, False)
    return vector


def read_rhs(
    path: Path, dtype: DTypeLike | None = None, *, petsc_numbers: PetscNumbers = "auto"
) -> NDArray[Any]:
    """Return the vector that comes with the matrix in a file or an archive, or the first such."""
    file, number = _open(path, dtype, petsc_numbers, for_rhs=True)
    vector: NDArray[Any] = file.vector(number, True)
    return vector


def model_problem(name: str) -> Any:
    """Return poisson2d:M, poisson3d:M or diffusion3d:M as a scipy.sparse.csr_array."""
    return _csr_array(*_native.model_problem(name))
