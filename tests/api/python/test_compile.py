"""Families as custom ops: opcheck, torch.compile, torch.export and gradients."""

import pathlib
import subprocess
import sys

import pytest
import torch
from support import BACKEND, assert_equal, compiled, integers, needs_gpu
from torch._dynamo.testing import CompileCounterWithBackend
from torch._subclasses.fake_tensor import FakeTensorMode

import tuner


def test_ops_pass_opcheck(add, replace, clear):
    for op, arguments, keywords in [
        (add.torch_op, [integers(2, 3, 4)], {"addend": 2.5}),
        (add.torch_op, [integers(4, 6).T], {"rows": 6}),
        (add.torch_op, [integers(2, 0, 4)], {}),
        (add.torch_out_op, [integers(6, 4), integers(4, 6).T], {}),
        (replace.torch_op, [integers(5), integers(5)], {}),
        (replace.torch_out_op, [integers(5), integers(5), integers(5)], {"addend": 1}),
        (clear.torch_op, [integers(2, 3)], {}),
    ]:
        torch.library.opcheck(op, tuple(arguments), keywords)


def test_names_that_pytorch_or_python_keep_can_be_used(write_family):
    buffers = {"self": ("input", "f32", "from"), "lambda": ("inout", "f32", "from"), "func": ("output", "f32", 1)}
    op = tuner.op(write_family(buffers, shape={"from": {}, "mode": {"choices": ["a", "b"], "default": "a"}}))
    torch.library.opcheck(op.torch_op, (integers(3), integers(3)), {"arg_from": 3, "arg_mode": "b"})
    assert compiled(lambda x, y: op(x, y, shape={"mode": "b", "from": 3})[1])(integers(3), integers(3)).item() == 0


def test_every_way_to_call_compiles_once_for_all_sizes(add):
    family, results = add.family, tuner.Results()

    def chain(x):
        y = tuner.run(family, x * 2, addend=0.5)
        y = results.run(family, y.mT, shape={"cols": x.shape[1]}, addend=x.shape[0])
        return add(y).sum(-1)

    counter = CompileCounterWithBackend(BACKEND)
    function = compiled(chain, dynamic=True, backend=counter)
    for extents in [(2, 3, 4), (5, 7, 6), (3, 3, 9)]:
        x = integers(*extents)
        assert_equal(function(x), (x.mT * 2 + 1.5 + extents[0]).sum(-1))
    assert counter.frame_count == 1


def test_a_scalar_may_change_between_compiled_calls(add):
    function, x = compiled(lambda x, addend: add(x, addend=addend)), integers(6, 4)
    for addend in (0.5, 1.5, 2.5, 3, 4):
        assert_equal(function(x, addend), x + addend)


@pytest.mark.parametrize("dynamic", [False, True])
def test_writes_are_seen_by_the_compiler(add, replace, clear, dynamic):
    def update(x, y, z):
        before = y * 1
        same, old = replace(x, y)
        add(same, out=z.T)
        clear(x[0])
        return before, old, same + z.T

    x, y, z = integers(6, 4), integers(6, 4), integers(4, 6)
    copies = [each.clone() for each in (x, y, z)]
    assert_equal(compiled(update, dynamic=dynamic)(x, y, z), update(*copies))
    assert_equal([x, y, z], copies)


def test_a_compiled_call_may_write_over_its_input(add):
    def shift(memory):
        tuner.run(add.family, memory[:6], out=memory[1:])
        return add(memory, out=memory)

    memory = integers(7, 4)
    expected = torch.cat([memory[:1], memory[:6] + 1]) + 1
    assert_equal([compiled(shift)(memory), memory], [expected, expected])


@pytest.mark.skipif(torch.__version__ < "2.8", reason="its Dynamo cannot trace a Path")
def test_a_compiled_call_takes_a_path(add):
    folder, x = pathlib.Path(add.family), integers(6, 4)
    assert_equal(compiled(lambda x: tuner.run(folder, x))(x), x + 1)


def test_a_size_may_depend_on_data(add):
    x = integers(9, 4)
    with torch._dynamo.config.patch(capture_dynamic_output_shape_ops=True):
        assert_equal(compiled(lambda x: add(x[x[:, 0] > 0]))(x), x[x[:, 0] > 0] + 1)


def test_an_op_that_writes_in_place_refuses_a_gradient(clear):
    with FakeTensorMode():
        y = torch.empty(3, device="cuda")
        clear.torch_op(y)
        with pytest.raises(ValueError, match="no argument may require a gradient"):
            clear.torch_op(y.requires_grad_())


def test_a_warm_op_returns_and_refuses_what_a_cold_one_does(add, replace):
    add, replace = (tuner.Results().op(each.family) for each in (add, replace))
    for _ in range(2):
        x, y = integers(6, 4), integers(6, 4)
        assert_equal(add.torch_op(x, addend=3), x + 3)
        assert add.torch_out_op(x, y) is None
        version = y._version
        assert_equal([replace.torch_op(x, y), y], [x + 1, x])
        assert y._version > version

        with pytest.raises(ValueError, match="no argument may require a gradient"):
            replace.torch_op(x.requires_grad_(), y)
        with pytest.raises(RuntimeError, match="no autograd formula"):
            add.torch_op(x).sum().backward()


def test_a_warm_op_ends_before_autograd(add, monkeypatch):
    op, x = add.torch_op, integers(6, 4)
    op(x)
    monkeypatch.setattr(op, "redispatch", None)
    assert_equal(op(x, addend=2), x + 2)


def test_tracing_a_call_does_not_read_the_table_of_modules(add):
    """Any import changes it, also while Dynamo walks it."""
    torch.compiler.reset()
    guards = torch._dynamo.explain(lambda x: add(x))(integers(6, 4)).out_guards
    assert guards
    assert not [guard.name for guard in guards if "modules" in guard.name]


def test_the_first_use_may_be_in_a_compiled_function():
    script = """
import tuner, torch
f = lambda x: (tuner.run("scan", x), tuner.op("sum")(x), tuner.linalg.geqrf(x).tau)
assert [y.shape for y in torch.compile(f, fullgraph=True, backend="eager")(torch.empty(3, 3, device="meta"))] == [
    (9,), (1,), (3,)]
"""
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize("strict", [False, True])
def test_a_module_is_exported_with_the_op(add, strict):
    class Model(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.add = add

        def forward(self, x):
            return self.add(x, addend=3)

    sizes = {"x": {0: torch.export.Dim("batch")}}
    program = torch.export.export(Model(), (integers(2, 3, 4),), dynamic_shapes=sizes, strict=strict)
    assert add.torch_op in [node.target for node in program.graph.nodes]
    x = integers(5, 3, 4)
    assert_equal(program.module()(x), x + 3)


def test_a_registered_gradient_is_used_and_a_missing_one_is_an_error(add):
    op = tuner.Results().op(add.family)
    x = integers(6, 4).requires_grad_()
    with pytest.raises(Exception, match="x requires a gradient"):
        compiled(op)(x)

    op.register_autograd(lambda ctx, gradient: gradient)
    torch.library.opcheck(op.torch_op, (x,))
    for function in (op, compiled(op)):
        assert_equal(torch.autograd.grad(function(x).square().sum(), x)[0], 2 * (x + 1))
    with pytest.raises(ValueError, match="x requires a gradient"):
        op(x, out=integers(6, 4))


def test_a_gradient_may_use_the_inputs_and_the_scalars(add):
    def save(ctx, inputs, output):
        ctx.factor = inputs[0].detach()

    def save_scalar(ctx, inputs, keyword_only_inputs, output):
        ctx.factor = keyword_only_inputs["addend"]

    op, x = tuner.Results().op(add.family), integers(6, 4).requires_grad_()
    for setup_context, scalars, factor in [(save, {}, x), (save_scalar, {}, 1), (save_scalar, {"addend": 7}, 7)]:
        op.register_autograd(lambda ctx, gradient: gradient * ctx.factor, setup_context=setup_context)
        assert_equal(torch.autograd.grad(op(x, **scalars).sum(), x)[0], torch.ones_like(x) * factor)


@needs_gpu
def test_the_compiler_may_capture_graphs(replace):
    def step(x, a):
        y = tuner.run("scan", x * 2)
        _, old = replace(x, y)
        return old + y, tuner.run("sum", y), tuner.run("qr", a)[0].abs()

    function = compiled(step, mode="reduce-overhead")
    for count in [1 << 20] * 4 + [1001] * 4:
        x, a = integers(count), torch.randn(4, 176, 176, device="cuda")
        torch.testing.assert_close(function(x, a), step(x, a))
    assert not torch._dynamo.utils.counters["inductor"]["cudagraph_skips"]
