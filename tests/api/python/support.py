"""What the cases share."""

import ctypes

import pytest
import torch

ON_GPU = torch.cuda.is_available()
DEVICE = "cuda" if ON_GPU else "cpu"
BACKEND = "inductor" if ON_GPU else "aot_eager"

needs_gpu = pytest.mark.skipif(not ON_GPU, reason="needs a GPU")
needs_test_driver = pytest.mark.skipif(ON_GPU, reason="needs the test driver")

driver_stream = ctypes.c_void_p()  # The current stream, on the test driver.


def integers(*extents):
    """Small ones, whose sums are exact in any order."""
    return torch.randint(-3, 4, extents, device=DEVICE).float()


def assert_equal(found, expected):
    torch.testing.assert_close(found, expected, rtol=0, atol=0)


def compiled(function, **options):
    torch.compiler.reset()
    return torch.compile(function, fullgraph=True, **{"backend": BACKEND} | options)
