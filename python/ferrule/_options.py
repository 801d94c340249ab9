"""Passes options to the library's one table of them, which knows their keys and ranges."""

import operator
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from . import _native
from ._errors import UsageError

OptionValue = bool | int | float | str


class OptionInfo(NamedTuple):
    """One row of the option table."""

    key: str
    type: str
    """One of integer, real, boolean and choice."""
    default: OptionValue
    range: str
    help: str


def option_table() -> list[OptionInfo]:
    """Return every option that `options=` takes."""
    return [OptionInfo(*row) for row in _native.option_table()]


def _integer(value: Any) -> str:
    try:
        return str(operator.index(value))
    except TypeError:
        # 1e5 is a count, and the table refuses 1.5.
        return _real(value).removesuffix(".0")


def _real(value: Any) -> str:
    if isinstance(value, complex | bytes):
        raise TypeError
    return repr(float(value))


def _boolean(value: Any) -> str:
    if value not in (False, True):
        raise TypeError
    return "true" if value else "false"


def _choice(value: Any) -> str:
    raise TypeError


_WRITER_OF_TYPE = {"integer": _integer, "real": _real, "boolean": _boolean, "choice": _choice}
_WRITERS: dict[str, Callable[[Any], str]] = {
    row.key: _WRITER_OF_TYPE[row.type] for row in option_table()
}


def _as_text(key: str, value: Any) -> str:
    try:
        # The table names the nearest key to one that it lacks.
        return value if isinstance(value, str) else _WRITERS.get(key, str)(value)
    except (TypeError, ValueError, OverflowError):
        raise TypeError(f"{key} cannot be {value!r}") from None


def tolerance(key: str, value: Any) -> float:
    if isinstance(value, str):
        raise TypeError(f"{key} cannot be {value!r}")
    return float(_as_text(key, value))


def canonical(name: str) -> str:
    return name.lower().replace("-", "_")


def flattened(options: Mapping[str, Any] | None, prefix: str = "") -> dict[str, Any]:
    """Return the options by their whole keys: {"amg": {"max_levels": 2}} has amg.max_levels."""
    if options is None:
        return {}
    if not isinstance(options, Mapping):
        raise TypeError(f"options must map keys to values, and cannot be {options!r}")
    flat = {}
    for name, value in options.items():
        if not isinstance(name, str):
            raise TypeError(f"an option's key is a string, and cannot be {name!r}")
        key = prefix + canonical(name)
        flat.update(flattened(value, key + ".") if isinstance(value, Mapping) else {key: value})
    return flat


def _native_options(dtype: str, block_size: int, settings: dict[str, Any]) -> _native.Options:
    if block_size > 0:
        settings.setdefault("block_size", block_size)
    return _native.Options(dtype, {key: _as_text(key, value) for key, value in settings.items()})


def solver_options(
    dtype: str, block_size: int, options: Mapping[str, Any] | None, keywords: dict[str, Any]
) -> _native.Options:
    """Keywords override `options`, which override the matrix's block size."""
    for name, value in keywords.items():
        if name not in _WRITERS:
            raise TypeError(f"there is no option named {name!r}")
        if isinstance(value, str) and _WRITERS[name] is not _choice:
            raise TypeError(f"{name} cannot be {value!r}")
    return _native_options(dtype, block_size, flattened(options) | keywords)


def preconditioner_options(
    dtype: str,
    name: str,
    block_size: int,
    options: Mapping[str, Any] | None,
    keywords: dict[str, Any],
) -> _native.Options:
    """The same for one preconditioner, whose keys need not begin with its name."""
    prefix = canonical(_as_text("precond", name)) + "."
    settings = {"precond": name}
    for key, value in [*flattened(options).items(), *flattened(keywords).items()]:
        own_key = prefix + key.removeprefix(prefix)
        if own_key not in _WRITERS and key in _WRITERS:
            raise UsageError(f"{key} is not an option of {name}")
        settings[own_key] = value
    return _native_options(dtype, block_size, settings)
