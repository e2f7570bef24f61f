"""What a call needs from PyTorch, CuPy and JAX. None is imported here: whoever has their arrays has done that."""

import functools
import sys
from typing import Any, NamedTuple, Protocol

from tuner import _native
from tuner._signature import DTYPES, Form

DLPACK_CUDA_DEVICES = (2, 13)  # kDLCUDA and kDLCUDAManaged


class Memory(NamedTuple):
    """Where an array lies."""

    address: int
    is_dense: bool  # In C's order.
    has_repeats: bool  # It is expanded along an axis.


class Framework(Protocol):
    name: str
    array_type: type[Any]
    is_immutable: bool

    def device(self, array: Any, name: str) -> int:
        """The number of its GPU. Raises unless kernels can take such an array."""

    def memory(self, array: Any) -> Memory: ...

    def allocate(self, form: Form, device: int, *, zeroed: bool = False) -> Any: ...

    def dense_copy(self, array: Any) -> Any: ...

    def overwrite(self, array: Any, content: Any) -> None:
        """Gives one of the caller's arrays its new content: a number, an array, or itself if it has that already."""

    def current_stream(self, device: int) -> int | None:
        """None if it shows none. Its arrays are then ready when `memory` returns, and a call waits for its work."""


def _dlpack_device(array: Any, name: str) -> int:
    kind, number = array.__dlpack_device__()
    if kind not in DLPACK_CUDA_DEVICES:
        raise ValueError(f"{name} is on the device {array.device}; move it to a GPU")
    return int(number)


class CuPy:
    name = "cupy.ndarray"
    is_immutable = False

    def __init__(self, cupy: Any) -> None:
        self._cupy = cupy
        self.array_type: type = cupy.ndarray

    def device(self, array: Any, name: str) -> int:
        return _dlpack_device(array, name)

    def memory(self, array: Any) -> Memory:
        # The kernels join CuPy's current stream, so there is nothing to wait for.
        return Memory(*_native.read_dlpack(array.__dlpack__(stream=-1)))

    def allocate(self, form: Form, device: int, *, zeroed: bool = False) -> Any:
        with self._cupy.cuda.Device(device):
            return (self._cupy.zeros if zeroed else self._cupy.empty)(form.extents, DTYPES[form.type])

    def dense_copy(self, array: Any) -> Any:
        with array.device:
            return array.copy(order="C")

    def overwrite(self, array: Any, content: Any) -> None:
        if content is not array:
            with array.device:
                array[...] = content

    def current_stream(self, device: int) -> int:
        return int(self._cupy.cuda.get_current_stream(device).ptr)


class Jax:
    """Kernels write only arrays that were made for the call, and that nothing else has seen."""

    name = "jax.Array"
    is_immutable = True

    def __init__(self, jax: Any) -> None:
        self._jax = jax
        self.array_type: type = jax.Array

    def device(self, array: Any, name: str) -> int:
        if isinstance(array, self._jax.core.Tracer):
            raise TypeError(f"{name} is being traced; call tuner outside jax.jit, jax.grad and jax.vmap")
        if array.is_deleted() or len(array.devices()) != 1:
            raise ValueError(f"{name} has been deleted, or is spread over several devices")
        return _dlpack_device(array, name)

    def memory(self, array: Any) -> Memory:
        return Memory(*_native.read_dlpack(array.block_until_ready().__dlpack__()))

    def allocate(self, form: Form, device: int, *, zeroed: bool = False) -> Any:
        dtype = self._jax.numpy.dtype(DTYPES[form.type])
        if self._jax.dtypes.canonicalize_dtype(dtype) != dtype:
            raise ValueError(f"an output has the type {form.type}, for which JAX needs jax_enable_x64")
        gpu = next(each for each in self._jax.local_devices(backend="gpu") if each.local_hardware_id == device)
        return self._jax.numpy.zeros(form.extents, dtype, device=gpu).copy()  # The zeros alone may be shared.

    def dense_copy(self, array: Any) -> Any:
        return array.reshape(-1).copy().reshape(array.shape)

    def overwrite(self, array: Any, content: Any) -> None:
        raise TypeError("JAX's arrays are immutable")

    def current_stream(self, device: int) -> None:
        return None


def kind_of(thing: object) -> str:
    return f"of the type {type(thing).__module__}.{type(thing).__qualname__}"


@functools.cache
def _adapter(kind: type[CuPy | Jax], module: Any) -> Framework:
    return kind(module)


def framework_of(array: object, name: str = "the first array") -> Framework:
    if (torch := sys.modules.get("torch")) and isinstance(array, torch.Tensor):
        from tuner._torch import TORCH

        return TORCH
    if (cupy := sys.modules.get("cupy")) and isinstance(array, cupy.ndarray):
        return _adapter(CuPy, cupy)
    if (jax := sys.modules.get("jax")) and isinstance(array, jax.Array):
        return _adapter(Jax, jax)
    raise TypeError(f"{name} is {kind_of(array)}; tuner takes a torch.Tensor, a cupy.ndarray or a jax.Array")
