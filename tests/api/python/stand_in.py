"""As much of CuPy as the package uses, on the test driver, whose device memory is the host's."""

import contextlib
import ctypes
import math
from collections.abc import Sequence
from types import SimpleNamespace

allocations: list[tuple[int, ...]] = []
stream = ctypes.c_void_p()
cuda = SimpleNamespace(
    Device=lambda _: contextlib.nullcontext(), get_current_stream=lambda _: SimpleNamespace(ptr=stream.value or 0)
)


class ndarray:  # noqa: N801
    def __init__(self, shape: Sequence[int], dtype: str = "float32", *, offset: int = 0, device: int = 0) -> None:
        self.shape = self.strides = tuple(shape)
        self.dtype = dtype
        self.device = SimpleNamespace(id=device)
        self.flags = SimpleNamespace(c_contiguous=True)

        self._memory = ctypes.create_string_buffer(8 * math.prod(shape) + 512)
        self.data = SimpleNamespace(ptr=(ctypes.addressof(self._memory) + 255) // 256 * 256 + offset)

    def tolist(self) -> list[float]:
        element = ctypes.c_float if self.dtype == "float32" else ctypes.c_int32
        return list((element * math.prod(self.shape)).from_address(self.data.ptr))


def empty(shape: Sequence[int], dtype: str) -> ndarray:
    allocations.append(tuple(shape))
    return ndarray(shape, dtype)
