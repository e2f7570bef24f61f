"""Moves elements between the host's memory and the arrays of PyTorch, CuPy, JAX or NumPy."""

import contextlib
import sys
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tuner._signature import DTYPES

# Flat. A type that NumPy lacks is held as unsigned integers of its size.
Elements = NDArray[Any]

_HELD_AS = {"bf16": "uint16", "f8_e4m3": "uint8", "f8_e5m2": "uint8"}


def storage_type(element: str) -> np.dtype[Any]:
    return np.dtype(_HELD_AS.get(element, DTYPES[element]))


def numbers_of(elements: Elements, element: str) -> Elements:
    """Their values, in a type that NumPy has."""
    if element == "bf16":
        return (elements.astype(np.uint32) << 16).view(np.float32)
    if element in _HELD_AS:
        bits = elements.astype(np.uint16)
        if element == "f8_e5m2":
            return (bits << 8).view(np.float16)
        scaled = ((bits & 0x80) << 8 | (bits & 0x7F) << 7).view(np.float16) * np.float32(256)
        return np.where(bits & 0x7F == 0x7F, np.nan, scaled)
    return elements


def _module_of(array: object, name: str, type_name: str) -> Any:
    module = sys.modules.get(name)
    return module if module and isinstance(array, getattr(module, type_name)) else None


def _as_tensor(torch: Any, elements: Elements, element: str) -> Any:
    return torch.from_numpy(elements.view(np.uint8)).view(getattr(torch, DTYPES[element]))


def device_of(array: Any) -> int | None:
    """The number of its GPU. None for one in the host's memory."""
    kind, number = array.__dlpack_device__()
    return int(number) if kind in (2, 13) else None  # kDLCUDA, kDLCUDAManaged


def store(array: Any, elements: Elements, element: str) -> None:
    """Copies any array, or a number, in C's order, and converts it to the type."""
    if elements.size == 0:
        return
    if torch := _module_of(array, "torch", "Tensor"):
        _as_tensor(torch, elements, element).view(array.shape).copy_(array.detach())
    elif (torch := sys.modules.get("torch")) and element in _HELD_AS and np.asarray(array).dtype.kind != "V":
        store(torch.as_tensor(np.array(array)), elements, element)
    else:
        on_host = array.get() if _module_of(array, "cupy", "ndarray") else np.asarray(array)
        elements.view(DTYPES[element])[:] = on_host.reshape(-1)


class ArrayMaker:
    """Makes arrays of the framework, and on the device, of a given one."""

    def __init__(self, model: Any) -> None:
        self._torch = _module_of(model, "torch", "Tensor")
        self._cupy = _module_of(model, "cupy", "ndarray")
        self._jax = _module_of(model, "jax", "Array")
        self._device = getattr(model, "device", None)

    def make(self, elements: Elements, element: str, shape: Sequence[int], *, on_host: bool) -> Any:
        """`on_host` is for PyTorch, the only one that answers a bad index by ending its CUDA context."""
        if self._torch:
            tensor = _as_tensor(self._torch, elements, element).view(tuple(shape))
            return tensor.to("cpu" if on_host else self._device, copy=True)
        array = elements.view(DTYPES[element]).reshape(shape)
        if self._cupy:
            with self._device or contextlib.nullcontext():
                return self._cupy.asarray(array)
        return self._jax.device_put(array.copy(), self._device) if self._jax else array.copy()


@contextlib.contextmanager
def without_gradients() -> Iterator[None]:
    with torch.no_grad() if (torch := sys.modules.get("torch")) else contextlib.nullcontext():
        yield


def release_cached_memory() -> None:
    """Returns to the driver what the reference's calls have left in the frameworks' pools."""
    if (torch := sys.modules.get("torch")) and torch.cuda.is_initialized():
        torch.cuda.empty_cache()
    if cupy := sys.modules.get("cupy"):
        cupy.get_default_memory_pool().free_all_blocks()
