"""The shape function, on numbers and on symbolic sizes."""

import ctypes
import itertools

import pytest
import torch
from torch._subclasses.fake_tensor import FakeTensorMode, unset_fake_temporarily
from torch.fx.experimental.symbolic_shapes import DimDynamic, ShapeEnv, StatelessSymbolicContext

import tuner


def meta(*extents, dtype=torch.float32):
    return torch.empty(extents, dtype=dtype, device="meta")


def symbolic(mode, *extents):
    context = StatelessSymbolicContext(dynamic_sizes=[DimDynamic.DYNAMIC] * len(extents))
    with unset_fake_temporarily():
        return mode.from_tensor(meta(*extents), symbolic_context=context)


def extents_of(layout):
    return [form.extents for form in layout.outputs.values()]


@pytest.mark.parametrize(
    ("family", "inputs", "outputs"),
    [
        ("scan", [meta(2, 3)], [(6,)]),
        ("sum", [meta(2, 3)], [(1,)]),
        ("sum", [meta(0)], [(1,)]),
        ("qr", [meta(5, 5)], [(5, 5), (5,)]),
        ("qr", [meta(1, 5, 5)], [(1, 5, 5), (1, 5)]),
        ("qr", [meta(2, 1, 3, 5, 5)], [(2, 1, 3, 5, 5), (2, 1, 3, 5)]),
        ("qr", [meta(2, 0, 5, 5)], [(2, 0, 5, 5), (2, 0, 5)]),
        ("grayscale", [meta(4, 5, 3)], [(4, 5)]),
        ("grayscale", [meta(3, 4, 3)], [(3, 4)]),
        ("grayscale", [meta(2, 7, 3, 4, 5, dtype=torch.uint8)], [(2, 7, 4, 5)]),
        ("mask_iou", [meta(6, 4, 5), meta(6), meta(6, dtype=torch.int64)], [(6, 4, 5), (6,), (6,)]),
    ],
)
def test_built_in_families_fold_and_unfold(family, inputs, outputs):
    assert extents_of(tuner.op(family).infer(*inputs)) == outputs
    result = tuner.run(family, *inputs)
    assert [each.shape for each in (result if len(outputs) > 1 else [result])] == outputs


def test_choices_follow_types_extents_and_the_caller():
    grayscale = tuner.op("grayscale")
    layout = grayscale.infer(meta(3, 4, 5, dtype=torch.uint8))
    assert layout.shape == {"batch": 1, "height": 4, "width": 5, "layout": "chw", "dtype": "u8"}
    assert layout.inputs == {"rgb": ("u8", (1, 3, 4, 5))}
    assert extents_of(grayscale.infer(meta(3, 4, 3), shape={"layout": "chw"})) == [(4, 3)]


def test_inputs_lend_their_axes_only_to_the_same_extent(write_family):
    buffers = {
        "x": ("input", "f32", ["rows", "cols"]),
        "bias": ("input", "f32", ["rows", "cols"]),
        "means": ("output", "f32", "rows"),
        "turned": ("output", "f32", ["cols", "rows"]),
    }
    op = tuner.op(write_family(buffers, shape={"rows": {}, "cols": {}}))
    assert extents_of(op.infer(meta(2, 3, 4), meta(6, 4))) == [(2, 3), (4, 6)]
    assert extents_of(op.infer(meta(6, 4), meta(2, 3, 4))) == [(2, 3), (4, 6)]
    with pytest.raises(ValueError, match=r"bias has the extents \[3, 2, 4\], but should have \[2, 3, 4\]"):
        op.infer(meta(2, 3, 4), meta(3, 2, 4))


def test_the_rows_of_a_square_do_not_fold(write_family):
    op = tuner.op(write_family({"a": ("inout", "f32", ["n", "n"])}, shape={"n": {}}))
    with pytest.raises(ValueError, match=r"a has the extents \[2, 4, 8\]"):
        op.infer(meta(2, 4, 8))


EXTENTS = [
    "cdiv(n, 4) + round_up(n, 8)",
    "min(n, 9) * max([n, 2, 11]) - abs(-n) + 20",
    "n // 3 + n % 3 + (n << 2) + (n >> 1) + 2 ** 3 + n ** 2",
    "(n & 6) + (n | 9) + (n ^ 5) + -~n",
    "int(n / 2) + int(float(n) * 1.5) + 2 * n / 2",
    "n if n > 7 and not n == 12 or n in [3, 5] else 1 + (n != 6) + (1 <= n < 7) + (n >= 2)",
    "sum([i * n for i in range(1, 6, 2) if i != 3]) + len(list(range(n))) + ([4, n] + [7])[-2]",
]


@pytest.mark.parametrize("extent", EXTENTS)
def test_extents_have_pythons_meaning(write_family, extent):
    op = tuner.op(write_family({"x": ("input", "f32", "n"), "y": ("output", "f32", extent)}, shape={"n": {}}))
    names = {"cdiv": lambda a, b: -(-a // b), "round_up": lambda a, b: -(-a // b) * b}
    for n in (2, 3, 6, 12, 13):
        expected = eval(extent, names | {"n": n})
        assert extents_of(op.infer(meta(n))) == [(expected,)]
        with FakeTensorMode(shape_env=ShapeEnv()) as mode:
            assert int(op(symbolic(mode, n)).shape[0]) == expected


@pytest.mark.parametrize(("extent", "size", "n"), [("4 * n + 1", 21, 5), ("n * (n + 1) // 2", 21, 6), ("n - 1", 0, 1)])
def test_a_dimension_is_solved_from_a_growing_extent(write_family, extent, size, n):
    op = tuner.op(write_family({"x": ("inout", "f32", extent)}, shape={"n": {}}))
    assert op.infer(meta(size)).shape == {"n": n}


def test_symbolic_sizes_stay_symbolic(write_family):
    buffers = {
        "x": ("input", "f32", ["rows", "2 * half + 1"]),
        "y": ("output", "f16", ["rows", "cdiv(half, 4)", "min(rows, half)"]),
    }
    op = tuner.op(write_family(buffers, shape={"rows": {"max": 100}, "half": {}}))
    with FakeTensorMode(shape_env=ShapeEnv()) as mode:
        x = symbolic(mode, 2, 3, 41)
        y = op(x)
    sizes = {size.node.expr: value for size, value in zip(x.shape, (5, 7, 19), strict=True)}
    assert [size.node.expr.subs(sizes) for size in y.shape[:3]] == [5, 7, 3]
    if torch.__version__ >= "2.8":  # Before that, sym_min guards on the order, and so compiles again.
        assert y.shape[3].node.expr.subs(sizes) == 9
    assert y.dtype == torch.float16


def test_a_size_that_depends_on_data_is_taken_on_trust(add):
    with FakeTensorMode(shape_env=ShapeEnv()) as mode:
        rows = mode.shape_env.create_unbacked_symint()
        torch._check(rows >= 0)
        assert add(meta(rows, 4)).shape[0].node.expr == rows.node.expr


def test_what_the_arrays_do_not_tell_must_be_given(write_family):
    buffers = {"x": ("input", "f32", "cdiv(n, 4)"), "y": ("output", "f32", ["n", "k"])}
    shape = {"n": {}, "k": {"default": "2 * n"}, "way": {"choices": ["up", "down"]}}
    op = tuner.op(write_family(buffers, shape=shape))
    assert extents_of(op.infer(meta(3), shape={"n": 10, "way": "up"})) == [(10, 20)]
    for spelt in ("2^3+2", " 1_0", "1e1", 10.0):
        assert op.infer(meta(3), shape={"N": spelt, "way": "Up"}).shape == {"n": 10, "k": 20, "way": "up"}
    for message, known in [
        ("do not tell n", {"way": "up"}),
        ("both way=up and way=down", {"n": 10}),
        ("way is one of up, down, not 'left'", {"way": "left"}),
        ('no dimension "wya"; did you mean "way"', {"wya": "up"}),
        ('n must be a whole number .* not "1.5"', {"n": 1.5}),
        ("make n -1, but it must be at least 1", {"n": -1, "way": "up"}),
        (r"x has the extents \[3\], but should have \[5\]", {"n": 20, "way": "up"}),
    ]:
        with pytest.raises(ValueError, match=message):
            op.infer(meta(3), shape=known)


class Array(ctypes.Structure):
    _fields_ = (("type", ctypes.c_char_p), ("rank", ctypes.c_size_t), ("extents", ctypes.POINTER(ctypes.c_int64)))


@pytest.mark.parametrize(("family", "most_axes"), [("grayscale", 4), ("qr", 3), ("sum", 2)])
def test_it_agrees_with_libtuner_where_nothing_folds(family, most_axes):
    library, results, spelt = ctypes.CDLL("libtuner.so.0"), ctypes.c_void_p(), ctypes.c_char_p()
    assert library.tuner_open(None, ctypes.byref(results), None) == 0
    for rank, (element, dtype) in itertools.product(
        range(most_axes + 1), [(b"f32", torch.float), (b"u8", torch.uint8)]
    ):
        for extents in itertools.product((1, 3, 4), repeat=rank):
            array = Array(element, rank, (ctypes.c_int64 * rank)(*extents))
            inputs = ctypes.byref(array), ctypes.c_size_t(1)
            library.tuner_infer_shape(results, family.encode(), None, *inputs, ctypes.byref(spelt), None)
            try:
                shape = tuner.op(family).infer(meta(*extents, dtype=dtype)).shape
            except ValueError:
                assert spelt.value is None
            else:
                assert spelt.value.decode() == ",".join(f"{name}={value}" for name, value in shape.items())
