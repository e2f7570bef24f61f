"""Calls on PyTorch's tensors. Most are made twice, since a warm call takes another way than the first."""

import concurrent.futures
import copy
import ctypes
import os
import pickle
import shutil
import subprocess
import sys

import pytest
import torch
from support import DEVICE, ON_GPU, assert_equal, driver_stream, integers, needs_test_driver
from torch.autograd import forward_ad
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode

import tuner

VIEWS = {
    "dense": lambda: integers(6, 4),
    "folded": lambda: integers(2, 3, 4),
    "one row": lambda: integers(4),
    "transposed": lambda: integers(4, 6).T,
    "permuted": lambda: integers(3, 4, 2).permute(2, 0, 1),
    "sliced": lambda: integers(6, 8)[:, 1::2],
    "unaligned": lambda: integers(25)[1:].view(6, 4),
    "negated": lambda: torch._neg_view(integers(6, 4)),
    "no rows": lambda: integers(2, 0, 4),
    "no columns": lambda: integers(6, 0),
}
READABLE_VIEWS = VIEWS | {
    "expanded": lambda: integers(4).expand(6, 4),
    "zeros with no memory": lambda: torch._efficientzerotensor((6, 4), device=DEVICE),
    "windows": lambda: integers(9).unfold(0, 4, 1),
    "parameter": lambda: torch.nn.Parameter(integers(6, 4), requires_grad=False),
}


@pytest.fixture(autouse=True)
def _warm(add, replace):
    """So that each odd tensor meets the warm call of a plain one with its extents."""
    add(integers(6, 4))
    add(integers(6, 4), out=integers(6, 4))
    replace(integers(6, 4), integers(6, 4))


@pytest.mark.parametrize("view", READABLE_VIEWS)
def test_any_view_can_be_read(add, view):
    for addend in (2, -0.5, True, float("-inf")):
        x = READABLE_VIEWS[view]()
        assert_equal(add(x, addend=addend), x + addend)
    assert_equal(tuner.run(add.family, x), x + 1)


@pytest.mark.parametrize("view", VIEWS)
def test_any_view_can_be_written(add, replace, view):
    for _ in range(2):
        y = VIEWS[view]()
        x = integers(*y.shape)
        assert add(x, out=y) is y
        assert_equal(y, x + 1)

        same, old = replace(x, y, addend=5)
        assert same is y
        assert_equal((y, old), (x + 5, x + 1))


def test_what_lies_between_written_elements_stays(replace):
    both = integers(12)
    x, before = integers(6), both.clone()
    replace(x, both[::2], out=both[1::2])
    assert_equal((both[::2], both[1::2]), (x, before[::2]))


@pytest.mark.parametrize("offset", [0, 4, 5])
def test_an_output_may_overlap_an_input(add, offset):
    memory = integers(32)
    x, y = memory[:24].view(6, 4), memory[offset : offset + 24].view(6, 4)
    for _ in range(2):
        expected = x + 1
        assert_equal(add(x, out=y), expected)


def test_an_output_of_an_empty_input_is_zero():
    assert_equal(tuner.run("sum", integers(0, 3)), torch.zeros(1, device=DEVICE))
    assert tuner.run("sum", integers(0), out=torch.ones((), device=DEVICE)).item() == 0
    assert tuner.run("scan", integers(0)).shape == (0,)


def test_an_output_that_another_input_may_decide_is_not_taken_for_zero(write_family):
    buffers = {"x": ("input", "f32", "n"), "updates": ("input", "f32", "k"), "y": ("output", "f32", "n")}
    steps = [{"copy": "x", "to": "y"}]
    x, strict = integers(5), tuner.op(write_family(buffers, shape={"n": {}, "k": {}}, steps=steps))
    with pytest.raises(ValueError, match="k is 0, so nothing can run, but y may still depend on x"):
        strict(x, integers(0))
    assert strict(integers(0), x).shape == (0,)
    assert_equal(tuner.run(write_family(buffers, shape={"n": {}, "k": {"min": 0}}, steps=steps), x, integers(0)), x)


def test_a_warm_call_stays_out_of_python(add, monkeypatch):
    monkeypatch.setattr(add, "_check_and_run", None)
    x = integers(6, 4)
    assert_equal(add(x, addend=3), x + 3)
    assert_equal(add(x.T.contiguous().T), x + 1)
    with torch.no_grad(), torch.device(DEVICE):
        assert_equal(add(torch.nn.Parameter(x), out=[integers(6, 4)]), x + 1)


def test_outputs_are_ordinary_tensors_and_nothing_is_kept(add, replace):
    assert add(integers(6, 4)).resize_(100).shape == (100,)
    x, y = integers(6, 4), integers(6, 4)
    counts = sys.getrefcount(x), sys.getrefcount(y)
    made = replace(x, y)[1]
    assert (sys.getrefcount(x), sys.getrefcount(y), sys.getrefcount(made)) == (*counts, 2)


def test_a_wrong_argument_is_named(add, replace):
    x = integers(6, 4)
    for kind, message, op, inputs, keywords in [
        (TypeError, "add: x is of the type builtins.list; tuner takes", add, [[1.0]], {}),
        (TypeError, "no arrays", add, [], {}),
        (TypeError, "y is of the type builtins.int, but x is a torch.Tensor", replace, [x, 3], {}),
        (ValueError, r"inputs are \(x\), but 2 were given", add, [x, x], {}),
        (ValueError, "x has the type f64, but should have f32", add, [x.double()], {}),
        (ValueError, "x has the type complex64", add, [x.cfloat()], {}),
        (ValueError, "x is a sparse", add, [x.to_sparse()], {}),
        (ValueError, "y is on meta, but x on", replace, [x, x.to("meta")], {}),
        (ValueError, r"\[6, 4\], but should have \[6, 5\]", add, [x], {"shape": {"cols": 5}}),
        (TypeError, "shape must be a dict", add, [x], {"shape": (6, 4)}),
        (ValueError, r"y has the extents \[4, 6\], but should have \[6, 4\]", add, [x], {"out": integers(4, 6)}),
        (ValueError, "y has the type i32", add, [x], {"out": x.int()}),
        (ValueError, "out has 2", add, [x], {"out": (x, x)}),
        (ValueError, "out has 0", add, [x], {"out": ()}),
        (ValueError, "y is expanded", add, [x], {"out": integers(4).expand(6, 4)}),
        (ValueError, "y and old overlap", replace, [integers(6, 4), x], {"out": x}),
        (ValueError, 'no scalar "adend"; did you mean "addend"', add, [x], {"adend": 1}),
        (ValueError, "addend does not fit in 64 bits", add, [x], {"addend": 2**63}),
        (ValueError, "addend is NaN", add, [x], {"addend": float("nan")}),
        (ValueError, "with addend=1e.*39: .* does not fit in f32", add, [x], {"addend": 1e39}),
        (TypeError, "addend must be a number", add, [x], {"addend": x[0, 0]}),
        (TypeError, "a dimension goes in shape=", add, [integers(7, 3)], {"rows": 7}),
        *([(ValueError, "x is on the device cpu", add, [x.cpu()], {})] if ON_GPU else []),
    ]:
        with pytest.raises(kind, match=message):
            op(*inputs, **keywords)
    with pytest.raises(tuner.TunerError, match="scan"):
        tuner.run("scna", x)


def test_no_gradient_is_dropped(add, replace):
    x = integers(6, 4).requires_grad_()
    with pytest.raises(ValueError, match="x requires a gradient"):
        add(x)
    with pytest.raises(ValueError, match="y requires a gradient"):
        replace(x.detach(), x * 2)
    with pytest.raises(ValueError, match="x requires a gradient"):
        torch.func.grad(lambda x: add(x).sum())(x.detach())
    with pytest.raises(ValueError, match="x has a tangent"), forward_ad.dual_level():
        add(forward_ad.make_dual(x.detach(), x.detach()))
    with pytest.raises(ValueError, match="x has a tangent"):
        torch.func.jvp(add, (x.detach(),), (x.detach(),))
    with pytest.raises(ValueError, match="x has a tangent"):
        torch.func.jacfwd(lambda x: torch.func.grad(lambda w: (add(x) * w).sum())(x.detach()))(x.detach())
    with pytest.raises(RuntimeError, match="no autograd formula"):
        add.torch_op(x).sum().backward()


def test_autograd_notices_that_a_saved_tensor_is_overwritten(add, clear):
    for overwrite in 2 * [lambda y: add(torch.ones_like(y), out=y), clear, lambda y: clear(y.T)]:
        weight, saved = integers(6, 4).requires_grad_(), integers(6, 4)
        loss = (weight * saved).sum()
        add(saved)
        loss.backward(retain_graph=True)
        overwrite(saved)
        with pytest.raises(RuntimeError, match="modified by an inplace operation"):
            loss.backward()

    with torch.inference_mode():
        assert not clear(integers(6, 4)).any()


def test_modes_subclasses_and_transforms_see_the_op(add):
    seen = []

    class Watch(TorchDispatchMode):
        def __torch_dispatch__(self, func, types, args=(), kwargs=None):
            seen.append(func)
            return func(*args, **(kwargs or {}))

    class WatchFunctions(TorchFunctionMode):
        __torch_function__ = Watch.__torch_dispatch__

    class Marked(torch.Tensor):
        pass

    x = integers(6, 4)
    with Watch():
        y = add(x)
    assert seen == [add.torch_op]
    assert_equal(y, x + 1)
    with WatchFunctions():
        add(x)
    assert seen.count(add.torch_op) == 2
    assert type(add(x.as_subclass(Marked))) is Marked
    with torch.device("meta"):
        assert_equal(add(x), x + 1)
    stack = integers(3, 6, 4)
    assert_equal(torch.vmap(add)(stack), stack + 1)


def test_threads_share_an_op(add):
    def all_right(columns):
        x = integers(3, columns)
        return all(torch.equal(add(x, addend=turn), x + turn) for turn in range(50))

    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        assert all(pool.map(all_right, [5, 5, 6, 7]))


def test_a_model_that_holds_an_op_can_be_copied(add):
    assert copy.deepcopy(add) is add
    assert pickle.loads(pickle.dumps(add)) is add


def test_an_output_may_depend_on_the_gpu(write_family):
    op = tuner.op(write_family({"x": ("input", "f32", 1), "y": ("output", "i32", "sm_count")}))
    count = torch.cuda.get_device_properties(0).multi_processor_count if ON_GPU else 2
    assert op(integers(1)).tolist() == [0] * count


def test_results_open_and_close(add):
    with pytest.raises(tuner.TunerError, match="No such file"):
        tuner.Results("absent")
    with pytest.raises(ValueError, match="NUL"):
        tuner.Results("a\0b")
    with pytest.raises(ValueError, match="one name with one value"):
        tuner.best("sum", {"n": "4,m=1"})

    x = integers(6, 4)
    with tuner.Results() as results:
        op = results.op(add.family)
        assert_equal([op(x), results.run(add.family, x)], [x + 1, x + 1])
    for call in (lambda: op(x), lambda: results.run(add.family, x), lambda: results.best("sum"), op.reload):
        with pytest.raises(ValueError, match="closed"):
            call()


def test_importing_it_imports_no_framework():
    subprocess.run(
        [sys.executable, "-c", "import sys, tuner; assert not {'torch', 'numpy'} & {*sys.modules}"], check=True
    )


@needs_test_driver
def test_the_winner_runs_and_a_new_one_follows_a_reload(tmp_path):
    """binding_test.c has stored a winner that adds twice."""
    family, x = os.environ["FAMILY"], integers(64)
    assert_equal((tuner.run(family, x), tuner.run(family, x[:3])), (x + 2, x[:3] + 1))
    assert tuner.best("add", {"n": 128})["config"] == {"TIMES": 2}
    assert tuner.best("add", {"n": 128}, gpu="NVIDIA A100", cc=8.0)["match"] == "default"

    database = tmp_path / "results.db"
    database.touch()
    with tuner.Results(database) as results:
        op = results.op(family)
        assert_equal([op(x), op(x), op.torch_op(x)], [x + 1] * 3)
        shutil.copy(os.environ["TUNER_DB"], database)
        assert_equal(op(x), x + 1)
        op.reload()
        assert_equal([op.torch_op(x), op(x)], [x + 2] * 2)


@needs_test_driver
def test_scratch_is_by_stream_and_large_scratch_is_the_frameworks(write_family):
    steps = [{"kernel": "count_runs", "grid": 1, "block": 1, "args": ["runs", "count", {"i64": 0}]}]
    buffers = {"count": ("output", "i32", 1), "runs": ("scratch", "i32", "size", 4, True)}
    counter = write_family(buffers, shape={"size": {}}, steps=steps, reference=[{"memset": "count"}])

    def counts(size):
        return [tuner.run(counter, shape={"size": size}, out=torch.zeros(1).int()).item() for _ in range(3)]

    assert counts(1) == [1, 2, 3]
    ctypes.CDLL("libcuda.so.1").cuStreamCreate(ctypes.byref(driver_stream), 0)
    try:
        assert counts(1) == [1, 2, 3]
    finally:
        driver_stream.value = None
    assert counts(1 << 20) == [1, 1, 1]
