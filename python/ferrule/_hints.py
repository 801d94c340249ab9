"""Passes what users know of a system, besides its matrix, to the native module."""

from typing import Any

import numpy as np

from . import _native
from ._context import Context
from ._errors import UsageError
from ._libraries import library_of
from ._operators import CompressedOperator, user_operator
from ._precision import snapshots
from ._vectors import UserVector, null_vectors

_MOST_AXES = 3


def _on_host(given: Any) -> Any:
    library = library_of(given)
    return library.to_numpy(library.adopt(given))


def _axes(coordinates: Any) -> list[UserVector]:
    """The points are an array's rows, or its columns if they cannot be its rows."""
    if coordinates is None:
        return []
    points = _on_host(coordinates)
    if points.ndim == 1:
        points = points[:, None]
    if points.ndim != 2 or min(points.shape) > _MOST_AXES:
        raise UsageError(f"coordinates need up to three axes, but have the shape {points.shape}")
    axes = points.T if points.shape[1] <= _MOST_AXES else points
    return [UserVector(axis, "an axis of the coordinates") for axis in axes]


def _fields(fields: Any) -> list[int] | None:
    if fields is None:
        return None
    labels = _on_host(UserVector(fields, "fields").array).ravel()
    is_real = labels.dtype.kind in "biuf"
    if not is_real or not np.all((labels >= 0) & (labels < 2**31) & (labels == labels // 1)):
        raise UsageError("fields must be whole numbers from 0")
    return list(labels.astype(np.int32).tolist())


def _matrix(given: Any, name: str, ctx: Context, dtype: str) -> _native.Operator | None:
    if given is None:
        return None
    operator = user_operator(given)
    if not isinstance(operator, CompressedOperator):
        raise UsageError(f"{name} must be a sparse matrix")
    return operator.to_native(ctx, dtype)


class Hints:
    """The hints among some keywords, which it removes from them."""

    def __init__(self, keywords: dict[str, Any], rows: int) -> None:
        self._modes = null_vectors(keywords.pop("near_null_space", None), rows)
        self._axes = _axes(keywords.pop("coordinates", None))
        self._fields = _fields(keywords.pop("fields", None))
        self._gradient = keywords.pop("gradient", None)
        self._schur_complement = keywords.pop("schur_complement", None)

    def to_native(self, ctx: Context, dtype: str) -> _native.Hints:
        return _native.Hints(
            snapshots(self._modes, ctx, dtype),
            [axis.snapshot(ctx, "float64") for axis in self._axes],
            self._fields,
            _matrix(self._gradient, "gradient", ctx, dtype),
            _matrix(self._schur_complement, "schur_complement", ctx, dtype),
        )
