"""The same cases run on a GPU, and on the test driver, whose device memory is the host's.

There, PyTorch's CPU tensors stand for those of GPU 0.
"""

import json
import math
import pathlib
import shutil

import pytest
import torch
from support import ON_GPU, driver_stream

import tuner
from tuner import _torch


def allocate_as_on_a_gpu(form):
    """Scratch must be aligned to 256 bytes."""
    if form.type != "u8":
        return torch.empty(form.extents, dtype=_torch.dtype_of(form), device="cpu")
    memory = torch.empty(math.prod(form.extents) + 256, dtype=torch.uint8)
    return memory[-memory.data_ptr() % 256 :][: math.prod(form.extents)].view(form.extents)


if not ON_GPU:
    _check_gpu = _torch.TORCH.gpu_number
    _torch.TORCH.gpu_number = lambda device, name: 0 if device.type == "cpu" else _check_gpu(device, name)
    _torch.TORCH.autograd_keys += ("AutogradCPU",)
    _torch.TORCH.allocator = lambda form, device: lambda: allocate_as_on_a_gpu(form)
    _torch.TORCH.stream_getter = lambda device: lambda: driver_stream.value or 0


@pytest.fixture(autouse=True)
def _seed():
    torch.manual_seed(0)


@pytest.fixture(scope="session")
def write_family(tmp_path_factory):
    """The folder of a family with these buffers, each (role, type, count, ...). By default it clears the last."""

    def write(buffers, **manifest):
        folder = tmp_path_factory.mktemp("family")
        for source in ("plumbing.cu", "common.cuh"):
            shutil.copy(pathlib.Path("tests/families") / source, folder)
        described = {
            name: dict(zip(("role", "type", "count", "alignment", "zeroed"), buffer, strict=False))
            for name, buffer in buffers.items()
        }
        steps = manifest.pop("steps", [{"memset": list(buffers)[-1]}])
        head = {"format": 1, "name": "made", "source": "plumbing.cu", "reference": steps}
        (folder / "family.json").write_text(json.dumps(head | {"buffers": described, "steps": steps} | manifest))
        return str(folder)

    return write


def _add(count):
    return {"kernel": "add<1>", "grid": count, "block": 1, "args": ["x", "y", {"f32": "addend"}, {"i64": 0}]}


@pytest.fixture(scope="session")
def add(write_family):
    """y = x + addend, on [rows, cols]. Both must be aligned."""
    buffers = {"x": ("input", "f32", ["rows", "cols"], 16), "y": ("output", "f32", ["rows", "cols"], 16)}
    shape = {"rows": {}, "cols": {}}
    return tuner.op(
        write_family(buffers, name="add", shape=shape, scalars={"addend": 1.0}, steps=[_add("rows * cols")])
    )


@pytest.fixture(scope="session")
def replace(write_family):
    """old = y, and then y = x + addend in place."""
    buffers = {"x": ("input", "f32", ["n"]), "y": ("inout", "f32", ["n"], 16), "old": ("output", "f32", ["n"])}
    steps = [{"copy": "y", "to": "old"}, _add("n")]
    return tuner.op(write_family(buffers, name="replace", shape={"n": {}}, scalars={"addend": 0.0}, steps=steps))


@pytest.fixture(scope="session")
def clear(write_family):
    """y = 0 in place, with no output."""
    return tuner.op(write_family({"y": ("inout", "f32", "n")}, name="clear", shape={"n": {}}))
