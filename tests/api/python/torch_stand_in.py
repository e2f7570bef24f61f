"""As much of PyTorch as the package uses, over the arrays of stand_in.py."""

from collections.abc import Sequence
from types import SimpleNamespace

import stand_in

strided = "strided"
float32 = "float32"
cuda = SimpleNamespace(current_stream=lambda _: SimpleNamespace(cuda_stream=0))


class Tensor(stand_in.ndarray):
    is_cuda = True
    layout = strided
    requires_grad = False
    version = 0

    def is_neg(self) -> bool:
        return False

    def is_inference(self) -> bool:
        return False

    def is_contiguous(self) -> bool:
        return True

    def get_device(self) -> int:
        return 0

    def data_ptr(self) -> int:
        return self.data.ptr


def empty(shape: Sequence[int], dtype: str, device: str) -> Tensor:
    return Tensor(shape, dtype, device=int(device.removeprefix("cuda:")))


def _increment_version(tensor: Tensor) -> None:
    tensor.version += 1


autograd = SimpleNamespace(graph=SimpleNamespace(increment_version=_increment_version))
