"""PyTorch as a framework, and what decides whether a call may pass its dispatcher by."""

import functools
import math
from collections.abc import Callable
from typing import Any

import torch
from torch.autograd import forward_ad
from torch.utils._device import DeviceContext

from tuner import _native
from tuner._frameworks import Memory
from tuner._launch import Launch
from tuner._signature import DTYPES, Form

PLAIN_TYPES = (torch.Tensor, torch.nn.Parameter)


class Torch:
    name = "torch.Tensor"
    array_type: type = torch.Tensor
    is_immutable = False
    autograd_keys: tuple[str, ...] = ("AutogradCUDA",)

    def device(self, array: Any, name: str) -> int:
        if array.layout != torch.strided or array.is_nested:
            raise ValueError(f"{name} is a sparse or nested tensor")
        return self.gpu_number(array.device, name)

    def gpu_number(self, device: torch.device, name: str) -> int:
        if device.type not in ("cuda", "meta"):
            raise ValueError(f"{name} is on the device {device}; move it to a GPU with .cuda()")
        return device.index

    def memory(self, array: Any) -> Memory:
        if array.is_contiguous():
            return Memory(array.data_ptr(), not array.is_neg() and not array._is_zerotensor(), False)
        has_repeats = any(size > 1 and stride == 0 for size, stride in zip(array.shape, array.stride(), strict=True))
        return Memory(array.data_ptr(), False, has_repeats)

    def allocator(self, form: Form, device: int) -> Callable[[], torch.Tensor]:
        """On the current GPU it takes Inductor's way, which costs the host a third of torch.empty."""
        extents, dtype = form.extents, dtype_of(form)
        strides = tuple(math.prod(filter(None, extents[axis + 1 :])) for axis in range(len(extents)))
        current_device = torch._C._cuda_getDevice
        allocate_there = torch._C._dynamo.guards._empty_strided_cuda  # type: ignore[attr-defined]

        def allocate() -> Any:
            if current_device() == device:
                return allocate_there(extents, strides, dtype)
            return torch.empty(extents, dtype=dtype, device=torch.device("cuda", device))

        return allocate

    def allocate(self, form: Form, device: int, *, zeroed: bool = False) -> Any:
        allocated = self.allocator(form, device)()
        return allocated.zero_() if zeroed else allocated

    def dense_copy(self, array: Any) -> Any:
        return array.clone(memory_format=torch.contiguous_format)

    def overwrite(self, array: Any, content: Any) -> None:
        if content is array:
            torch.autograd.graph.increment_version(array)  # Autograd then refuses to use the content that it saved.
        else:
            array[...] = content

    def stream_getter(self, device: int) -> Callable[[], int]:
        return functools.partial(torch._C._cuda_getCurrentRawStream, device)

    def current_stream(self, device: int) -> int:
        return self.stream_getter(device)()


TORCH = Torch()


def dtype_of(form: Form) -> Any:
    return getattr(torch, DTYPES[form.type])


_count_dispatch_modes = torch._C._len_torch_dispatch_stack
_has_function_mode = torch._C._is_torch_function_mode_enabled
has_transform = torch._C._are_functorch_transforms_active
_is_jit_tracing = torch._C._is_tracing


def _is_traced() -> bool:
    return bool(_count_dispatch_modes() or has_transform() or _is_jit_tracing() or forward_ad._current_level >= 0)


def _is_watched() -> bool:
    """The mode of torch.set_default_device has no interest in our ops."""
    for level in range(torch._C._len_torch_function_stack()):
        if type(torch._C._get_function_stack_at(level)) is not DeviceContext:
            return True
    return False


def is_intercepted() -> bool:
    """Whether a mode, a transform, a tracer or forward differentiation wants to see each op."""
    return _is_traced() or (_has_function_mode() and _is_watched())


def needs_gradient(tensor: torch.Tensor) -> bool:
    return tensor.requires_grad and torch.is_grad_enabled()


def has_tangent(tensor: torch.Tensor) -> bool:
    """A tensor of torch.func hides the tangents of outer transforms, so it is taken to have one."""
    if forward_ad._current_level < 0:
        return False
    if torch._C._functorch.is_functorch_wrapped_tensor(tensor):
        return True
    return forward_ad.unpack_dual(tensor).tangent is not None  # type: ignore[no-untyped-call]


class WarmCalls:
    """The calls of one op that C can repeat."""

    def __init__(self) -> None:
        self._calls = _native.WarmCalls(
            PLAIN_TYPES, torch.is_grad_enabled, TORCH.dense_copy, torch.autograd.graph.increment_version
        )
        self.run = self._calls.run
        self.clear = self._calls.clear

    def run_unless_intercepted(self, inputs: object, shape: object, out: object, scalars: dict[str, Any]) -> Any:
        if _is_traced():
            return None
        if not _has_function_mode():
            return self.run(inputs, shape, out, scalars)
        if _is_watched():
            return None
        with torch._C.DisableTorchFunction():  # Else the mode would be asked about each attribute that is read.
            return self.run(inputs, shape, out, scalars)

    def add(self, inputs: object, shape: object, out: object, launch: Launch, given: list[str]) -> None:
        """`given` names the inputs and `out`."""
        operands = tuple(
            (given.index(name), None, is_written, size, alignment)
            if name in given
            else (-1, TORCH.allocator(launch.layout.outputs[name], launch.device), is_written, size, alignment)
            for name, is_written, size, alignment in launch.operands
        )
        scratch = TORCH.allocator(launch.scratch, launch.device) if launch.scratch else None
        self._calls.add(inputs, shape, out, (launch.plan, operands, TORCH.stream_getter(launch.device), scratch))
