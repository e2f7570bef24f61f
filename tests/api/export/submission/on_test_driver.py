"""on_test_driver.py FOLDER: calls the submissions there, on the test driver, whose device memory is the host's."""

import contextlib
import importlib
import io
import sys
from ctypes import byref, c_void_p

import pytest
import torch

sys.path.insert(0, sys.argv.pop())
sys.tracebacklimit = 1


def load(name):
    module = importlib.import_module(name)
    module.SUBMISSION.device_type = "cpu"
    module.ALIGNMENT, module.FLUSH_BYTES, module.RUNS = 64, 1024, 1
    context = c_void_p()
    module.cuda("cuInit", 0)
    module.cuda("cuDevicePrimaryCtxRetain", byref(context), 0)
    module.cuda("cuCtxSetCurrent", context)
    return module


def run_locally(name):
    module = load(name)
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        return module.main(module.SUBMISSION), printed.getvalue()


negate = load("negate").custom_kernel
x = torch.arange(2050.0)
assert negate(x[:1023]).equal(-x[:1023])
assert negate(x[1:1025]).equal(-x[1:1025])
assert negate(x[::2]).equal(-x[::2])

out = torch.zeros(2048)[::2]
assert negate((x[:1024], out)) is out
assert out.equal(-x[:1024])

for wrong in (x[:7], x[:1024].double(), (x[:1024], x[:1023])):
    with pytest.raises(ValueError, match="must fit one shape"):
        negate(wrong)
with pytest.raises(TypeError, match="tensor"):
    negate((x, 3))

y, z = load("lanes").custom_kernel(x[:64])
assert y.equal(x[:64] + 2 * 0.25 - 3 * 1.5)
assert z.equal(torch.cat([y[32:], torch.zeros(32)]))

status, printed = run_locally("lanes")
assert status == 0 and "agrees with the default" in printed, printed
status, printed = run_locally("right")
assert status == 0 and "1 passed, 0 failed" in printed, printed
for fault, buffer in (("half_written", "y"), ("far_off", "y"), ("changed_input", "x")):
    status, printed = run_locally(fault)
    assert status == 1 and f"wrong {buffer}" in printed, printed

with pytest.raises(RuntimeError, match="is for the B200"):
    load("other_gpu").custom_kernel(x[:1000])
