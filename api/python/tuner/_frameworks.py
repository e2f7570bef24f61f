"""What a call needs from PyTorch and CuPy. Neither is imported here: whoever has their arrays has done that."""

import functools
import sys
from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

from tuner import _library


@functools.cache
def _manifest_type(dtype: str) -> str:
    return next((name for name, known in _library.dtypes().items() if known == dtype), dtype)


class Form(NamedTuple):
    """All of a dense array that decides which plan takes it."""

    type: str  # As manifests spell it, if they can.
    extents: tuple[int, ...]
    device: int


class Framework(Protocol):
    def form(self, array: Any, name: str) -> Form:
        """Raises unless the array is this framework's, dense, and on a GPU."""

    def address(self, array: Any) -> int: ...

    def allocate(self, element: str, extents: Sequence[int], device: int) -> Any: ...

    def current_stream(self, device: int) -> int: ...

    def mark_overwritten(self, array: Any) -> None:
        """Tells the framework that an array of the caller's has new content."""


class Torch:
    def __init__(self, torch: Any) -> None:
        self._torch = torch

    def form(self, array: Any, name: str) -> Form:
        if not isinstance(array, self._torch.Tensor):
            raise TypeError(f"{name} is {_kind(array)}, but the first array is a torch.Tensor")
        if not array.is_cuda:
            raise ValueError(f"{name} is on the device {array.device}; move it to a GPU with .cuda()")
        if array.layout != self._torch.strided or array.is_neg():
            raise ValueError(f"{name} is not a plain, dense tensor")
        if not array.is_contiguous():
            raise ValueError(f"{name} is not contiguous: its strides are {array.stride()}; use .contiguous()")
        if array.requires_grad and self._torch.is_grad_enabled():
            raise ValueError(f"{name} requires a gradient, which tuner does not compute; use .detach()")
        element = str(array.dtype).removeprefix("torch.")
        return Form(_manifest_type(element), tuple(array.shape), array.get_device())

    def address(self, array: Any) -> int:
        return int(array.data_ptr())

    def allocate(self, element: str, extents: Sequence[int], device: int) -> Any:
        return self._torch.empty(
            extents, dtype=getattr(self._torch, _library.dtypes()[element]), device=f"cuda:{device}"
        )

    def current_stream(self, device: int) -> int:
        return int(self._torch.cuda.current_stream(device).cuda_stream)

    def mark_overwritten(self, array: Any) -> None:
        # Autograd then refuses a backward pass that saved the old content. Inference tensors have no version.
        if not array.is_inference():
            self._torch.autograd.graph.increment_version(array)


class CuPy:
    def __init__(self, cupy: Any) -> None:
        self._cupy = cupy

    def form(self, array: Any, name: str) -> Form:
        if not isinstance(array, self._cupy.ndarray):
            raise TypeError(f"{name} is {_kind(array)}, but the first array is a cupy.ndarray")
        if not array.flags.c_contiguous:
            raise ValueError(f"{name} is not contiguous: its strides are {array.strides}; use cupy.ascontiguousarray")
        element = str(array.dtype)
        return Form(_manifest_type(element), tuple(array.shape), array.device.id)

    def address(self, array: Any) -> int:
        return int(array.data.ptr)

    def allocate(self, element: str, extents: Sequence[int], device: int) -> Any:
        with self._cupy.cuda.Device(device):
            return self._cupy.empty(extents, _library.dtypes()[element])

    def current_stream(self, device: int) -> int:
        return int(self._cupy.cuda.get_current_stream(device).ptr)

    def mark_overwritten(self, array: Any) -> None:
        pass


def _kind(thing: object) -> str:
    return f"of the type {type(thing).__module__}.{type(thing).__qualname__}"


def framework_of(array: object) -> Framework:
    if (torch := sys.modules.get("torch")) and isinstance(array, torch.Tensor):
        return Torch(torch)
    if (cupy := sys.modules.get("cupy")) and isinstance(array, cupy.ndarray):
        return CuPy(cupy)
    raise TypeError(f"the first array is {_kind(array)}; tuner takes a torch.Tensor or a cupy.ndarray")
