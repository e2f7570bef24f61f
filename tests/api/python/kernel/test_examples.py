"""Further inputs like the given ones, and the identity of a reference. None of this needs a worker."""

import functools

import numpy as np
import pytest
import torch
from tuner._signature import DTYPES, form_of
from tuner.kernel import _arrays
from tuner.kernel._agreement import clearly_agree
from tuner.kernel._example import Example, NoSuchInputError
from tuner.kernel._identity import identity


def example(tensor, others=(), **shape):
    """It is x[n]. `others` are the extents of further inputs."""
    buffers = {"x": {"role": "input", "count": ["n"]}, "y": {"role": "output", "count": ["n"]}}
    buffers |= {each: {"role": "input", "count": each.split()} for each in others}
    return Example("x", tensor, form_of(tensor), shape, 10_000, buffers)


def draw(tensor, shape, other_shape, extents, others=()):
    drawn = example(tensor, others, **shape).draw(other_shape, extents, np.random.default_rng(1))
    return np.resize(drawn, extents)


@pytest.mark.parametrize("element", DTYPES)
def test_every_type_goes_there_and_back(element):
    tensor = torch.arange(12.0).reshape(3, 4).to(getattr(torch, DTYPES[element])).T
    given = example(tensor)
    assert _arrays.numbers_of(given.elements, element).tolist() == tensor.double().flatten().tolist()
    back = given.maker.make(given.elements, element, (4, 3), on_host=False)
    assert back.dtype == tensor.dtype
    assert torch.equal(back.double(), tensor.double())


@pytest.mark.parametrize(
    ("values", "similar_fill"),
    [
        ([2.0, 2.0], ("constant", 2, 0)),
        ([0.0, 1.0], ("integers", 0, 1)),
        ([0.25, 4.0], ("uniform", 0.25, 4)),
        ([-0.5, 0.5], ("normal", 0, 0.5)),
        ([0.0, -np.inf], None),
        ([-50_000, 70_000], ("integers", -50_000, 70_000)),
        ([0, 3, 3], None),
    ],
)
def test_data_may_vary_within_its_range_and_indices_not_at_all(values, similar_fill):
    assert example(torch.tensor(values), n=len(values)).similar_fill == similar_fill


def test_indices_shrink_with_what_they_index_and_keep_their_marks():
    labels = torch.tensor([99, 5, 5, -100, 40, 7])
    drawn = draw(labels, {"n": 6, "classes": 100}, {"n": 500, "classes": 10}, [500])
    assert set(drawn) == {9, 0, 4, -100}
    assert draw(labels, {"n": 6, "classes": 100}, {"n": 6, "classes": 101}, [6]).tolist() == labels.tolist()


@pytest.mark.parametrize(
    ("others", "sizes", "changes", "top"),
    [
        (["words width"], {"words": 100, "width": 4096}, {"words": 1600}, 1584),
        (["words"], {"words": 100, "n": 100}, {"words": 1600, "n": 1}, 1584),
        (["words"], {"words": 128}, {"words": 256}, 198),
        (["n"], {"n": 100}, {"n": 1600}, 1584),
        (["n classes"], {"n": 100, "classes": 100}, {"n": 1600, "classes": 200}, 198),
        (["length", "places"], {"length": 100, "places": 500}, {"length": 1600}, 499),
        (["words width"], {"words": 100, "width": 100}, {"width": 1600}, 99),
        (["words"], {"words": 100, "n": 100}, {"n": 1600}, 99),
        (["words"], {"words": 5000}, {"words": 80_000}, 99),
        (["n", "128"], {"n": 100}, {"n": 1600}, 99),
        ([], {"n": 100}, {"n": 1600}, 99),
    ],
)
def test_indices_grow_with_what_they_range_over_but_past_nothing_that_may_bound_them(others, sizes, changes, top):
    shape = {"n": 300} | sizes
    indices = torch.tensor([99, 5, 5, -100, 40]).repeat(shape["n"] // 5)
    drawn = draw(indices, shape, shape | changes, [1000], others)
    assert top - 1 <= drawn.max() <= top
    assert set(drawn[drawn < 0]) == {-100}
    assert eval(example(indices, others, **shape).fill()["integers"][1], shape | changes) == top


def test_grown_indices_keep_their_order_their_sign_and_their_type():
    def grown(indices):
        shape = {"n": len(indices), "words": 1000}
        return draw(indices, shape, shape | {"words": 100_000}, [len(indices)], ["words"])

    distinct = grown(torch.arange(0, 1000, 5))
    assert (np.diff(distinct) > 0).all()
    assert 90_000 < distinct.max() < 100_000
    assert -100_000 <= grown(torch.arange(-1000, 1000, 10).repeat(2)).min() < -90_000
    narrow = grown(torch.randint(1000, (300,), dtype=torch.int16))
    assert narrow.min() >= 0
    assert narrow.max() > 30_000


def test_a_permutation_stays_one():
    assert sorted(draw(torch.randperm(50), {"n": 50}, {"n": 73}, [73])) == list(range(73))


def test_rows_of_distinct_indices_stay_so_or_are_refused():
    chosen = torch.rand(40, 16).topk(4).indices
    drawn = draw(chosen, {"rows": 40, "k": 4, "experts": 16}, {"rows": 41, "k": 5, "experts": 8}, [41, 5])
    assert all(len(set(row)) == 5 for row in drawn)
    assert drawn.max() < 8
    with pytest.raises(NoSuchInputError):
        draw(chosen, {"rows": 40, "k": 4, "experts": 16}, {"rows": 40, "k": 4, "experts": 3}, [40, 4])


def test_offsets_stay_sorted_and_end_at_the_total():
    drawn = draw(torch.tensor([0, 3, 3, 20]), {"parts": 3, "n": 20}, {"parts": 9, "n": 55}, [10]).tolist()
    assert drawn == sorted(drawn)
    assert (drawn[0], drawn[-1]) == (0, 55)


@pytest.mark.parametrize(
    ("got", "expected", "tolerance", "agree"),
    [
        ([1.50001, np.nan, -np.inf], [1.5, np.nan, -np.inf], None, True),
        ([1.501, -1e9], [1.5, -1e9], None, False),
        ([np.nan], [1.5], None, False),
        ([8001], [8000], None, False),
        ([1.50001], [1.5], {}, False),
        ([1.501], [1.5], {"relative": 1e-2}, True),
        ([0], [1e-4], {"absolute": 1e-2}, False),
    ],
)
def test_only_rounding_passes_the_quick_comparison(got, expected, tolerance, agree):
    assert clearly_agree(np.float32(got), np.float32(expected), "f32", tolerance) == agree


def test_a_reference_is_known_by_its_code_and_its_constants():
    def scaled(factor):
        calls = 0

        def reference(x):
            nonlocal calls
            calls += 1
            return x * factor

        return reference

    called = scaled(2)
    called(1)
    assert identity(called) == identity(scaled(2))
    assert identity(torch.nn.RMSNorm(4)) == identity(torch.nn.RMSNorm(4))

    different = [
        *(scaled(2), scaled(3), lambda x: x + 1, lambda x: x + 2, lambda x: x - 1, torch.sin, torch.cos),
        *(functools.partial(torch.softmax, dim=0), functools.partial(torch.softmax, dim=1)),
        *(
            torch.nn.GELU(),
            torch.nn.GELU("tanh"),
            torch.nn.Sequential(torch.nn.ReLU()),
            torch.nn.Sequential(torch.nn.Tanh()),
        ),
    ]
    assert len(set(map(identity, different))) == len(different)
