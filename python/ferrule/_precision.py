"""Refuses or scales numbers that would turn into zero or infinity in a lower precision.

An entry may underflow beside a larger one that does not, since rounding that one loses as much.
NaN and infinity pass, for the solver to name.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._context import Context
from ._errors import UsageError
from ._libraries import library_of
from ._vectors import UserVector, number_type

# NumPy's codes of the types that are wider than each one that Ferrule works in.
_WIDER = {"float32": "dgDG", "complex64": "dgDG", "float64": "gG", "complex128": "gG"}
_RANGES = {name: (float(np.finfo(name).tiny), float(np.finfo(name).max)) for name in _WIDER}


def is_wider(given: np.dtype[Any], dtype: str) -> bool:
    return given.char in _WIDER[dtype]


def largest_modulus(vector: UserVector) -> Any:
    return vector.library.largest_modulus(vector.array) if vector.size > 0 else 0.0


def _refusal(name: str, largest: Any, dtype: str) -> UsageError:
    size = np.format_float_scientific(largest, precision=1, trim="-")
    least, most = _RANGES[dtype]
    return UsageError(
        f"{name} does not fit in {dtype}: its largest entry is {size}, outside {least:.1e} to "
        f"{most:.1e}; scale it, or work in a higher precision"
    )


def require_fit(vector: UserVector, dtype: str, *, may_vanish: bool = False) -> None:
    if not is_wider(vector.dtype, dtype):
        return
    least, most = _RANGES[dtype]
    largest = largest_modulus(vector)
    if most < largest < np.inf or (0 < largest < least and not may_vanish):
        raise _refusal(vector.name, largest, dtype)


def snapshots(vectors: list[UserVector], ctx: Context, dtype: str) -> list[_native.Vector]:
    for vector in vectors:
        require_fit(vector, dtype)
    return [vector.snapshot(ctx, dtype) for vector in vectors]


def _are_unfit(moduli: Any, dtype: str) -> Any:
    least, most = _RANGES[dtype]
    return (moduli > most) | ((moduli < least) & (moduli > 0))


def require_rows_fit(values: UserVector, dtype: str, rows: Callable[[], NDArray[Any]]) -> None:
    """`rows` returns the row of each of a matrix's values."""
    if not is_wider(values.dtype, dtype) or values.size == 0:
        return
    with values.library.device_of(values.array):
        moduli = abs(values.array)
        if not _are_unfit(moduli, dtype).any():
            return
        moduli = values.library.to_numpy(moduli).reshape(-1)
    row_of = rows()
    if row_of.shape != moduli.shape:
        return  # the conversion says what is wrong with the pattern
    present, place = np.unique(row_of, return_inverse=True)
    largest = np.zeros(len(present), moduli.dtype)
    np.maximum.at(largest, place, np.where(np.isfinite(moduli), moduli, 1))
    unfit = _are_unfit(largest, dtype)
    if unfit.any():
        first = unfit.argmax()
        raise _refusal(f"row {present[first]} of {values.name}", largest[first], dtype)


def apply_in(dtype: str, linear_map: Callable[[Any], Any], given: Any) -> Any:
    """Apply a map that works in `dtype` to a vector of any type. The result has the wider type."""
    vector = UserVector(given, "x")
    wide, library = number_type(dtype, vector.dtype), vector.library
    if wide == dtype:
        return linear_map(vector.array)
    # A power of two changes no digit. It and its reciprocal must both be finite.
    exponent = math.frexp(largest_modulus(vector))[1] if is_wider(vector.dtype, dtype) else 0
    factor = 2.0 ** max(-1000, min(exponent, 1000))

    def apply(part: Any) -> Any:
        image = linear_map(library_of(part).flat(part, dtype))
        return library_of(image).flat(image, wide)

    with library.device_of(vector.array):
        x = library.flat(vector.array, wide) / factor
        splits = wide.startswith("complex") and not dtype.startswith("complex")
        y = (apply(x.real) + 1j * apply(x.imag) if splits else apply(x)) * factor
    return y if vector.gpu else library.from_numpy(y, vector.array)
