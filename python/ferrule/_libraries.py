"""What differs between the array libraries. None is imported before one of its arrays is seen."""

from contextlib import nullcontext
from functools import lru_cache
from typing import Any

import numpy as np


class Library:
    """NumPy, which also takes lists and whatever else it can convert."""

    def adopt(self, given: Any) -> Any:
        return np.asarray(given.toarray() if hasattr(given, "toarray") else given)

    def dtype(self, array: Any) -> np.dtype[Any]:
        dtype: np.dtype[Any] = np.dtype(array.dtype)
        return dtype

    def gpu(self, array: Any) -> str | None:
        """Return the name of the device that holds the array, or None for the host."""
        return None

    def device_of(self, array: Any) -> Any:
        """Return a context manager in which the array's device is the library's current one."""
        return nullcontext()

    def capsule(self, array: Any, dtype: str, stream: int) -> object:
        """Return a GPU array for DLPack, with `stream` ordered behind the work that fills it."""
        # On another current device, PyTorch refuses, and CuPy orders that device's stream.
        with self.device_of(array):
            return self.flat(array, dtype).__dlpack__(stream=stream)

    def flat(self, array: Any, dtype: str) -> Any:
        """Return a contiguous array of that type, which is a copy only if it must be."""
        flat = np.ascontiguousarray(array, dtype).ravel()
        # NumPy's flag is quick to read, but asks less of complex numbers than kernels do.
        is_complex = dtype.startswith("complex")
        is_aligned = flat.ctypes.data % flat.itemsize == 0 if is_complex else flat.flags.aligned
        return flat if is_aligned else flat.copy()

    def largest_modulus(self, array: Any) -> Any:
        """Return it as a Python or NumPy scalar. The array is not empty."""
        moduli = abs(array)
        return moduli.item(moduli.argmax())

    def zeros(self, size: int, dtype: str, like: Any) -> Any:
        """Return a GPU array for Ferrule to fill, or None if arrays cannot be changed."""
        return None

    def stack(self, columns: list[Any]) -> Any:
        return np.stack(columns, axis=1)

    def to_numpy(self, array: Any) -> Any:
        return np.asarray(array)

    def from_numpy(self, array: Any, like: Any) -> Any:
        return array

    def result_type(self, dtype: str) -> str:
        """Return the type that `from_numpy` turns this one into."""
        return dtype


class _DLPackLibrary(Library):
    def adopt(self, given: Any) -> Any:
        return given

    def gpu(self, array: Any) -> str | None:
        kind, number = array.__dlpack_device__()
        name = {2: "cuda", 13: "cuda", 10: "hip"}.get(int(kind))  # 13 is managed memory
        return f"{name}:{number}" if name and number > 0 else name

    def largest_modulus(self, array: Any) -> Any:
        with self.device_of(array):
            return float(abs(array).max())


class _CuPy(_DLPackLibrary):
    def device_of(self, array: Any) -> Any:
        return array.device

    def flat(self, array: Any, dtype: str) -> Any:
        import cupy

        return cupy.ascontiguousarray(array, dtype).reshape(-1)

    def zeros(self, size: int, dtype: str, like: Any) -> Any:
        import cupy

        with like.device:
            return cupy.zeros(size, dtype)

    def stack(self, columns: list[Any]) -> Any:
        import cupy

        with columns[0].device:
            return cupy.stack(columns, axis=1)

    def to_numpy(self, array: Any) -> Any:
        return array.get()


class _Torch(_DLPackLibrary):
    def adopt(self, given: Any) -> Any:
        return given.detach().resolve_conj().resolve_neg()

    def dtype(self, array: Any) -> np.dtype[Any]:
        name = str(array.dtype).removeprefix("torch.")
        return np.dtype("float16" if name == "bfloat16" else name)

    def device_of(self, array: Any) -> Any:
        import torch

        is_elsewhere = array.is_cuda and array.get_device() != torch.cuda.current_device()
        return torch.cuda.device(array.get_device()) if is_elsewhere else nullcontext()

    def flat(self, array: Any, dtype: str) -> Any:
        import torch

        flat = array.to(getattr(torch, dtype)).reshape(-1).contiguous()
        return flat if self.gpu(flat) else super().flat(flat.numpy(), dtype)

    def zeros(self, size: int, dtype: str, like: Any) -> Any:
        import torch

        return torch.zeros(size, dtype=getattr(torch, dtype), device=like.device)

    def stack(self, columns: list[Any]) -> Any:
        import torch

        return torch.stack(columns, dim=1)

    def to_numpy(self, array: Any) -> Any:
        return array.cpu().numpy()

    def from_numpy(self, array: Any, like: Any) -> Any:
        import torch

        return torch.from_numpy(array)


class _Jax(_DLPackLibrary):
    def dtype(self, array: Any) -> np.dtype[Any]:
        return np.dtype("float16" if array.dtype.name == "bfloat16" else array.dtype)

    def flat(self, array: Any, dtype: str) -> Any:
        if not self.gpu(array):
            return super().flat(array, dtype)
        if self.result_type(dtype) != dtype:
            raise TypeError(f"this call needs {dtype}, which JAX has only with jax_enable_x64")
        return array.astype(dtype).reshape(-1)

    def stack(self, columns: list[Any]) -> Any:
        import jax

        return jax.numpy.stack(columns, axis=1)

    def from_numpy(self, array: Any, like: Any) -> Any:
        import jax

        return jax.device_put(array, like.device)

    def result_type(self, dtype: str) -> str:
        import jax

        return str(jax.dtypes.canonicalize_dtype(dtype).name)


NUMPY, CUPY, TORCH, JAX = Library(), _CuPy(), _Torch(), _Jax()
_BY_PACKAGE = {"cupy": CUPY, "torch": TORCH, "jax": JAX, "jaxlib": JAX}


@lru_cache
def _library_of_type(kind: type) -> Library:
    for base in kind.__mro__:
        library = _BY_PACKAGE.get(base.__module__.partition(".")[0])
        if library is not None:
            return library
    return NUMPY


def library_of(given: object) -> Library:
    kind: type = type(given)
    return _library_of_type(kind)
