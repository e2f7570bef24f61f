"""Making and calling a Kernel that is not tuned."""

import copy
import inspect
import pickle
import runpy
import subprocess

import pytest
import torch
from described import FAMILIES, SOUND, SOURCE, randn, weigh
from support import DEVICE, assert_equal, compiled, needs_gpu
from tuner._installation import command

import tuner

ARGS = {"x": "f32[n]", "w": "f32[n]", "y": "out f32[n]", "n": "i32", "flaw": "i32 = 0"}


def check(kernel, shape):
    return subprocess.run(
        [command(), "check", kernel.op.family, "--shape", shape, "--variants", "0"], capture_output=True, text=True
    )


def softmax():
    return tuner.Kernel(
        (FAMILIES / "extension.cu").read_text(),
        "softmax_kernel<scalar_t>",
        parameters={"THREADS": [64, 256]},
        args={"x": "scalar_t[rows, cols]", "y": "out scalar_t[rows, cols]", "cols": "i64"},
        grid="rows",
        block="THREADS",
    )


def mix():
    args = {"a": "f16[n]", "b": "bf16[n]", "y": "out f16[n]", "n": "i32"}
    return tuner.Kernel(FAMILIES / "extension.cu", "mix_kernel", args=args, grid="cdiv(n, 64)", block=64)


def transpose():
    args = {"x": "T[rows, cols] as accessor32", "y": "out T[cols, rows] as accessor64"}
    return tuner.Kernel(FAMILIES / "extension.cu", "transpose_kernel<T>", args=args, grid="rows", block=32)


def test_it_runs_its_default_also_when_traced_copied_or_pickled():
    kernel, x, w = weigh("untuned", [SOUND, 1]), randn(3, 5), randn(3, 5)
    assert kernel.best(x, w)["match"] == "default"
    for each in (
        kernel,
        compiled(lambda x, w: kernel(x, w)),
        copy.deepcopy(kernel),
        pickle.loads(pickle.dumps(kernel)),
    ):
        assert_equal(each(x, w), x * w)
    torch.library.opcheck(kernel.torch_op, (x, w))


def test_launches_share_scratch_and_scalars_have_defaults():
    kernel = tuner.Kernel(
        SOURCE,
        [
            tuner.Launch("weigh", ["x", "w", "once", "n", "flaw"]),
            tuner.Launch("weigh", ["once", "w", "y", "n", "flaw"], grid=1, block="n"),
        ],
        args=ARGS | {"once": "scratch f32[n]"},
        grid="n",
        block=1,
    )
    x, w = randn(7), randn(7)
    assert_equal(kernel(x, w), x * w * w)
    assert_equal(kernel(x, w, flaw=1), x)


@pytest.mark.parametrize(("spelt", "number"), [(".5", 0.5), ("2.", 2), ("-1E-3", -0.001), ("1_000", 1000), ("true", 1)])
def test_a_default_may_be_spelt_as_in_python(spelt, number):
    kernel = tuner.Kernel(SOURCE, "weigh", args=ARGS | {"flaw": f"f32 = {spelt}"}, grid="n", block=1)
    assert kernel.op._signatures[None].scalars == {"flaw": number}


def test_it_does_not_take_the_name_of_a_built_in_family():
    assert repr(tuner.Kernel(SOURCE, "scan<1>", args=ARGS, grid="n", block=1)) == "<tuner.Kernel scan_kernel(x, w)>"


def test_an_ops_name_does_not_depend_on_which_was_used_first():
    """An exported program knows it by that alone."""
    names = [str(weigh("twin", [flaw]).torch_op) for flaw in (SOUND, 1)]
    assert not names[1].startswith(names[0].removesuffix(".default"))


def test_a_scalar_without_a_default_must_be_given():
    kernel = tuner.Kernel(SOURCE, "weigh", args=ARGS | {"flaw": "i32"}, grid="n", block=1)
    with pytest.raises(TypeError, match="needs the scalar flaw"):
        kernel(randn(2), randn(2))
    x, w = randn(2), randn(2)
    assert_equal(compiled(lambda x, w: kernel(x, w, flaw=0))(x, w), x * w)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"args": ARGS | {"x": "float32[n]"}}, 'the type of x is one of .* write "f32"'),
        ({"args": ARGS | {"x": "f32[n"}}, r'x is "f32\[n", but should be like'),
        ({"args": ARGS | {"x": "zeroed f32[n]"}}, "x is zeroed"),
        ({"args": ARGS | {"budget": "i32"}}, "cannot be called budget"),
        ({"grid": "cdiv(m, 32)"}, r'^[^/]*"m"'),
        ({"grid": lambda meta: 1}, "expressions are strings"),
        ({"paramters": {"A": [1]}}, 'did you mean "parameters"'),
        ({"block": None}, 'needs "block"'),
        ({"reference": "default"}, "takes no reference="),
        ({"kernel": [tuner.Launch("weigh", ["xx"])]}, 'takes "xx", which is not in args; did you mean "x"'),
        ({"source": "absent.cu"}, "No such file"),
    ],
)
def test_a_mistake_is_named(changes, message):
    given = {"source": SOURCE, "kernel": "weigh", "args": ARGS, "grid": "n", "block": 1} | changes
    with pytest.raises((TypeError, ValueError, FileNotFoundError), match=message):
        tuner.Kernel(**given)


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (ARGS | {"n": "f32"}, 'argument 4 of weigh: f32 is passed, but the kernel takes i32; write "i32"'),
        (ARGS | {"y": "out f16[n]"}, r"y holds f16, but the kernel takes a pointer to f32; write f32\[...\]"),
        (ARGS | {"flaw": "scratch i32[n]"}, "the buffer flaw is passed, but the kernel takes i32"),
        (ARGS | {"more": "i32 = 0"}, '"args" has 6 arguments, but weigh takes 5'),
    ],
)
def test_a_call_refuses_args_that_the_kernel_does_not_take(args, message):
    kernel = tuner.Kernel(SOURCE, "weigh", args=args, grid="n", block=1)
    for n in (4, 4, 5):
        with pytest.raises((ValueError, tuner.TunerError), match=message):
            kernel(randn(n), randn(n))


def test_an_integers_sign_is_no_reason_to_refuse():
    x, w = randn(4), randn(4)
    assert_equal(tuner.Kernel(SOURCE, "weigh", args=ARGS | {"n": "u32"}, grid="n", block=1)(x, w), x * w)


def test_the_compiler_names_the_line_of_this_file():
    line = inspect.currentframe().f_lineno + 4
    source = """
        #include <torch/extension.h>
        __global__ void broken(float *y) {
            y[0] = missing;
        }"""
    kernel = tuner.Kernel(source, "broken", args={"y": "inout f32[n]"}, grid=1, block=1)
    for use in (lambda: kernel(randn(1)), lambda: kernel.tune(randn(1), reference=lambda y: y)):
        with pytest.raises(
            (ValueError, tuner.TunerError), match=rf'test_describing.py:{line}: error: identifier "missing"'
        ):
            use()


def test_included_files_are_read_when_it_is_made(tmp_path):
    (tmp_path / "own").mkdir()
    (tmp_path / "own/k.cu").write_text('#include "../near.cuh"\n#include <described.cu>\n')
    (tmp_path / "near.cuh").write_text("\n")
    before = weigh("including", [SOUND], tmp_path / "own/k.cu", include=[FAMILIES])
    (tmp_path / "near.cuh").write_text("\nstatic_assert(false);\n")

    x, w = randn(4), randn(4)
    assert_equal(before(x, w), x * w)
    with pytest.raises((ValueError, tuner.TunerError), match=f"{tmp_path}/near.cuh:2: error"):
        weigh("including", [SOUND], str(tmp_path / "own/k.cu"), include=FAMILIES)(x, w)


def test_nvrtc_builds_an_extension_and_the_example():
    example = runpy.run_path("examples/rmsnorm/rmsnorm.py")["rmsnorm"]
    for kernel, shape in [
        (softmax(), "rows=2,cols=9,dtype=bf16"),
        (mix(), "n=9"),
        (transpose(), "rows=2,cols=3,dtype=f16"),
        (example, "rows=2,cols=8,dtype=f16"),
    ]:
        checked = check(kernel, shape)
        assert checked.returncode == 0, checked.stderr
        assert " nvrtc " in checked.stdout
        assert " nvcc " not in checked.stdout


@needs_gpu
def test_an_extensions_types_compute_as_pytorchs():
    for dtype in (torch.float16, torch.bfloat16, torch.float32, torch.float64):
        x = torch.randn(5, 300, device=DEVICE, dtype=dtype)
        torch.testing.assert_close(softmax()(x), x.softmax(-1), atol=2e-3, rtol=2e-2)
        assert_equal(transpose()(x), x.T)
    a, b = randn(1000).half(), randn(1000).bfloat16()
    total = (a * 2).float().add(a).half() + (-a * a / 4)
    torch.testing.assert_close(mix()(a, b), torch.where(b < 0, total, (total + b.float() * torch.pi).half()))
