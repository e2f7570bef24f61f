"""A quick comparison of outputs, at least as strict as a worker's for most. A worker decides what it doubts."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from tuner.kernel._arrays import Elements, numbers_of

# As in kernels/model/element.h and tuner/measure/error_bound.*.
ROUNDING = {"f64": 1e-9, "f32": 1e-4, "f16": 2e-3, "bf16": 1.6e-2}
WIDEST_SHARE = 0.0625
SMALLEST_SENTINEL = 9000


def clearly_agree(got: Elements, expected: Elements, element: str, tolerance: Mapping[str, Any] | None) -> bool:
    """`tolerance` is the manifest's, if it states one."""
    if np.array_equal(got, expected):
        return True
    if element not in ROUNDING:
        return False

    wide = np.float64 if element == "f64" else np.float32
    got, expected = (numbers_of(each, element).astype(wide, copy=False) for each in (got, expected))
    finite = np.isfinite(expected)
    if not np.array_equal(got[~finite], expected[~finite], equal_nan=True):
        return False

    got, expected = got[finite], expected[finite]
    size = np.abs(expected)
    ordinary = size[size < SMALLEST_SENTINEL]
    scale = float(np.sqrt(np.square(ordinary).mean())) if ordinary.size else 0.0
    if tolerance is None:
        are_counts = ordinary.size > 0 and (ordinary == np.floor(ordinary)).all()
        allowed = np.minimum(ROUNDING[element] * (scale + size), 0.25 if are_counts else np.inf)
    else:
        stated = tolerance.get("absolute", 0) + tolerance.get("relative", 0) * size
        allowed = np.minimum(stated, WIDEST_SHARE * (scale + size))
    return bool((np.abs(np.subtract(got, expected)) <= allowed).all())
