"""Sparse linear solvers for CPUs and GPUs, with the same bits on each."""

from . import scipy
from ._context import Context, devices
from ._errors import (
    DeviceError,
    DeviceNotFound,
    Error,
    FileError,
    KernelError,
    OutOfMemory,
    UsageError,
)
from ._files import model_problem, read_matrix, read_rhs, read_vector
from ._native import version as _version
from ._operators import Diagonal
from ._options import OptionInfo, option_table
from ._reductions import adot, anorm, dot, norm2
from ._results import Attempt, MultigridLevel, SolveResult
from ._solver import SolveOptions, Solver, solve

__version__ = _version

__all__ = [
    "Attempt",
    "Context",
    "DeviceError",
    "DeviceNotFound",
    "Diagonal",
    "Error",
    "FileError",
    "KernelError",
    "MultigridLevel",
    "OptionInfo",
    "OutOfMemory",
    "SolveOptions",
    "SolveResult",
    "Solver",
    "UsageError",
    "adot",
    "anorm",
    "devices",
    "dot",
    "model_problem",
    "norm2",
    "option_table",
    "read_matrix",
    "read_rhs",
    "read_vector",
    "scipy",
    "solve",
]
