"""Sparse linear solvers for CPUs and GPUs, with the same bits on each."""

import importlib
from typing import TYPE_CHECKING

from . import scipy
from ._context import Context, devices
from ._errors import (
    DeviceError,
    DeviceNotFound,
    Error,
    FileError,
    KernelError,
    NotConverged,
    OutOfMemory,
    UsageError,
)
from ._files import model_problem, read_matrix, read_rhs, read_vector
from ._native import version as _version
from ._operators import Diagonal
from ._options import OptionInfo, option_table
from ._reductions import adot, anorm, dot, norm2
from ._results import (
    Attempt,
    FactorReport,
    MultigridLevel,
    OperatorTraits,
    PreconditionerReport,
    SolveResult,
)
from ._solver import SolveOptions, Solver, solve

if TYPE_CHECKING:
    from ._factories import amg, ams, block_jacobi, chebyshev, direct, ilu, jacobi, schur
    from ._preconditioner import Preconditioner
else:
    # The preconditioners wait for their first use, since they import most of SciPy. So do the
    # modules for PyTorch and JAX.
    def __getattr__(name: str) -> object:
        if name in ("jax", "torch"):
            return importlib.import_module(f"{__name__}.{name}")
        if name not in __all__:
            raise AttributeError(f"module 'ferrule' has no attribute {name!r}")
        from . import _factories

        return getattr(_factories, name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})


__version__ = _version

__all__ = [
    "Attempt",
    "Context",
    "DeviceError",
    "DeviceNotFound",
    "Diagonal",
    "Error",
    "FactorReport",
    "FileError",
    "KernelError",
    "MultigridLevel",
    "NotConverged",
    "OperatorTraits",
    "OptionInfo",
    "OutOfMemory",
    "Preconditioner",
    "PreconditionerReport",
    "SolveOptions",
    "SolveResult",
    "Solver",
    "UsageError",
    "adot",
    "amg",
    "ams",
    "anorm",
    "block_jacobi",
    "chebyshev",
    "devices",
    "direct",
    "dot",
    "ilu",
    "jacobi",
    "model_problem",
    "norm2",
    "option_table",
    "read_matrix",
    "read_rhs",
    "read_vector",
    "schur",
    "scipy",
    "solve",
]
