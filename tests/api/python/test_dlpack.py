"""Calls on CuPy's and JAX's arrays. On the test driver, NumPy stands in for CuPy."""

import contextlib
import os
import sys
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from support import ON_GPU, integers, needs_gpu, needs_test_driver

import tuner


class StandInArray(np.ndarray):
    device = contextlib.nullcontext()
    gpu = 0

    def __dlpack_device__(self):
        return 2, self.gpu

    def __dlpack__(self, stream):
        return super().__dlpack__()

    def get(self):
        return np.array(self)


class StandInCuPy:
    ndarray = StandInArray
    cuda = SimpleNamespace(Device=contextlib.nullcontext, get_current_stream=lambda _: SimpleNamespace(ptr=0))
    array = staticmethod(lambda values: np.array(values).view(StandInArray))
    empty = zeros = staticmethod(lambda *form: np.zeros(*form).view(StandInArray))


@pytest.fixture
def cupy(monkeypatch):
    if not ON_GPU:
        monkeypatch.setitem(sys.modules, "cupy", StandInCuPy)
    return pytest.importorskip("cupy")


@pytest.fixture
def jax():
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    return pytest.importorskip("jax")


def numbers(*extents):
    return integers(*extents).cpu().numpy()


@pytest.mark.parametrize(
    "view",
    [
        lambda a: a,
        lambda a: a.T,
        lambda a: a[0, ::-1, 1::2],
        lambda a: a.reshape(-1)[1:21].reshape(5, 4),
        lambda a: a[:0],
    ],
)
def test_cupy_views_are_read_and_written(cupy, add, replace, view):
    x, y = view(cupy.array(numbers(2, 3, 4))), view(cupy.array(numbers(2, 3, 4)))
    before = y.get()
    made = add(x, addend=np.float32(2))
    assert isinstance(made, cupy.ndarray)
    np.testing.assert_array_equal(made.get(), x.get() + 2, strict=True)

    same, old = replace(x, y)
    assert same is y
    np.testing.assert_array_equal([y.get(), old.get()], [x.get(), before])
    assert add(y, out=y) is y
    np.testing.assert_array_equal(y.get(), x.get() + 1)


@needs_gpu
def test_a_compiled_function_leaves_cupys_arrays_out_of_its_graph(cupy, add):
    function = torch.compile(lambda tensor, array: (add(tensor), add(array)), backend="eager")
    tensor = integers(4)
    from_torch, from_cupy = function(tensor, cupy.array(tensor.cpu().numpy()))
    assert from_torch.tolist() == from_cupy.get().tolist() == (tensor + 1).tolist()


def test_frameworks_do_not_mix(cupy, replace):
    with pytest.raises(TypeError, match=r"y is of the type torch\.Tensor, but x is a cupy\.ndarray"):
        replace(cupy.array(numbers(4)), integers(4))
    with pytest.raises(TypeError, match=r"x is of the type numpy\.ndarray"):
        replace(numbers(4), numbers(4))


@needs_test_driver
def test_the_arrays_choose_the_gpu_and_must_agree(cupy, add, replace):
    here, there = cupy.array(numbers(4)), cupy.array(numbers(4))
    there.gpu = 1
    add(here)
    with pytest.raises(tuner.TunerError, match="no GPU 1"):
        add(there)
    with pytest.raises(ValueError, match=r"y is on .*, but x on"):
        replace(here, there)


@needs_gpu
def test_cupys_current_stream_is_used(cupy):
    pause = cupy.RawKernel(
        'extern "C" __global__ void pause() { for (long long t = clock64(); clock64() - t < 50000000;); }', "pause"
    )
    x = cupy.zeros(1001, "float32")
    with cupy.cuda.Stream(non_blocking=True):
        for value in (1, 2):
            pause((1,), (1,), ())
            x.fill(value)
            assert tuner.run("sum", x).item() == 1001 * value
    with pytest.raises(ValueError, match="y is expanded"):
        tuner.run("scan", x, out=cupy.broadcast_to(x[:1], x.shape))


@needs_gpu
def test_jax_arrays_are_never_changed(jax, add, replace, clear):
    x, y = jax.numpy.array(numbers(2, 3, 4)), jax.numpy.array(numbers(2, 3, 4))
    before = np.array(y + 0)
    new, old = replace(x, y, addend=2)
    assert isinstance(new, jax.Array)
    np.testing.assert_array_equal([new, old, y + 0], [x + 2, before, before])
    np.testing.assert_array_equal([clear(y), y + 0], [0 * before, before])
    np.testing.assert_array_equal(add(x.T), x.T + 1, strict=True)
    assert add(x[:0]).shape == (0, 3, 4)

    totals = [tuner.run("sum", jax.numpy.float32(value)) for value in (3, 4)]
    assert [*totals, jax.numpy.zeros((), "float32")] == [3, 4, 0]


@needs_gpu
def test_jax_waits_and_is_waited_for(jax):
    a = jax.numpy.ones((4096, 4096), "float32")
    for turn in range(1, 4):
        slow = (a @ a @ a * turn / 4096**2).reshape(-1)[: 1 << 22]
        assert (tuner.run("scan", slow) * 1)[-1] == turn << 22


@needs_gpu
def test_what_jax_cannot_do_is_named(jax, add, write_family):
    x = jax.numpy.ones((6, 4), "float32")
    with pytest.raises(TypeError, match="immutable"):
        add(x, out=x + 1)
    for transform in (jax.jit, jax.grad):
        with pytest.raises(TypeError, match="x is being traced"):
            transform(add)(x)
    with pytest.raises(ValueError, match="x is on the device"):
        add(jax.device_put(x, jax.devices("cpu")[0]))
    with pytest.raises(ValueError, match="jax_enable_x64"):
        tuner.run(write_family({"x": ("input", "f32", 24), "y": ("output", "f64", 8)}), x)
