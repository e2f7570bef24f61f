"""One of the arrays given to `tune`, and further inputs like it.

Data is drawn at random from its own elements, so it keeps its range and its special values. Integers that may be
indices stay as they are at their own shape. At others they shrink with whatever they could index, grow with what they
appear to range over, and stay sorted or distinct if they were.
"""

import functools
import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from tuner._shapes import Shape
from tuner._signature import Form
from tuner.kernel import _arrays
from tuner.kernel._arrays import Elements
from tuner.kernel._description import Manifest
from tuner.kernel._growth import Growth

# A longer draw repeats. This is a prime, so that rows and tiles differ all the same.
MOST_DRAWN = 1_048_573
LARGEST_WHOLE_NUMBER = 2**53

SimilarFill = tuple[str, float, float]  # A fill's name, and its two numbers.


class NoSuchInputError(Exception):
    """No input like the example exists at that shape."""


def _is_distinct(rows: Elements) -> bool:
    ordered = np.sort(rows, axis=-1)
    return rows.shape[-1] > 1 and bool((ordered[..., 1:] != ordered[..., :-1]).all())


class Example:
    def __init__(self, name: str, array: Any, form: Form, shape: Shape, largest_count: int, buffers: Manifest) -> None:
        """`form` has its extents, and `largest_count` is that of any of the manifest's `buffers`."""
        self.name = name
        self.form = form
        self.maker = _arrays.ArrayMaker(array)
        self.elements = np.empty(math.prod(form.extents), _arrays.storage_type(form.type))
        _arrays.store(array, self.elements, form.type)
        self._axes = tuple(array.shape)
        self._sizes = {name: size for name, size in shape.items() if isinstance(size, int)}
        self._largest_count = largest_count
        self._buffers = buffers

    def keep_only_a_sample(self) -> None:
        """Which is enough for `fill`. Indices all stay."""
        if not self.may_be_indices and self.elements.size > MOST_DRAWN:
            self.elements = np.random.default_rng(0).choice(self.elements, MOST_DRAWN)

    def axes_at(self, extents: Sequence[int]) -> tuple[int, ...]:
        """The shape for the reference's argument, which has as many axes as the example if it can."""
        if tuple(extents) == self.form.extents:
            return self._axes
        axes = (1,) * (len(self._axes) - len(extents)) + tuple(extents)
        while len(axes) > len(self._axes) and axes[0] == 1:
            axes = axes[1:]
        return axes

    @functools.cached_property
    def may_be_indices(self) -> bool:
        """Or lengths, or offsets. A few negative values, such as -100, mark what is to be ignored."""
        if self.form.type[0] not in "iu" or self.elements.size == 0:
            return False
        if self.elements.itemsize == 1:
            return any(self._sizes[name] <= 256 for name in self._bounds) and not self._has_negative_indices
        return self._top <= self._largest_count

    @functools.cached_property
    def has_order(self) -> bool:
        """Whether they are indices that do not look independent of each other."""
        return self.may_be_indices and (self._is_sorted or _is_distinct(self._rows))

    @functools.cached_property
    def similar_fill(self) -> SimilarFill | None:
        """The fill that it resembles, within which the checks may vary it."""
        numbers = _arrays.numbers_of(self.elements, self.form.type)
        if numbers.size == 0 or self.may_be_indices:
            return None
        low, high = float(numbers.min()), float(numbers.max())
        sample = numbers[:: 1 + numbers.size // MOST_DRAWN].astype(np.float64)
        if not (abs(low) < LARGEST_WHOLE_NUMBER and abs(high) < LARGEST_WHOLE_NUMBER):
            return None
        if low == high:
            return "constant", low, 0
        if low.is_integer() and high.is_integer() and (sample == np.floor(sample)).all():
            return "integers", low, high
        return ("normal", 0, math.sqrt(np.square(sample).mean())) if low < 0 < high else ("uniform", low, high)

    def fill(self) -> dict[str, Any]:
        """The nearest that a manifest can say."""
        if self.may_be_indices:
            limits = [f"({self._top + 1} * {name} - 1) // {self._sizes[name]}" for name in self._bounds]
            volumes = " * ".join(f"min({name} / {size}, 1)" for name, size in self._sizes.items() if size)
            top = f"min({', '.join([str(self._top), *limits])})" if limits else f"int({self._top} * {volumes or 1})"
            return {"integers": [0, self._growth.expression(top)]}
        name, *numbers = self.similar_fill or ("normal", 0, 1)
        numbers = [int(each) if name == "integers" else float(f"{each:.6g}") for each in numbers]
        return {name: numbers[0] if name == "constant" else numbers}

    def draw(self, shape: Shape, extents: Sequence[int], random: np.random.Generator) -> Elements:
        """Elements for another input, which are to repeat until they fill it."""
        count = math.prod(extents)
        if count > 0 and self.elements.size == 0:
            raise NoSuchInputError(f"{self.name} was empty")
        if self.may_be_indices and count > 0:
            return self._draw_indices(shape, extents, random).astype(self.elements.dtype)
        return random.choice(self.elements, min(count, MOST_DRAWN))

    @functools.cached_property
    def _top(self) -> int:
        return max(int(self.elements.max()), -1 - int(self.elements.min()) if self._has_negative_indices else 0)

    @functools.cached_property
    def _has_negative_indices(self) -> bool:
        sample = self.elements[:MOST_DRAWN]
        return len(np.unique(sample[sample < 0])) > 2

    @functools.cached_property
    def _growth(self) -> Growth:
        most = min(np.iinfo(self.elements.dtype).max, LARGEST_WHOLE_NUMBER - 1)
        return Growth(self.name, self._buffers, self._sizes, self._top, most)

    @property
    def _bounds(self) -> list[str]:
        """The dimensions that they could index."""
        return [name for name, size in self._sizes.items() if size >= max(self._top, 1)]

    @property
    def _rows(self) -> Elements:
        return self.elements.reshape(-1, self.form.extents[-1])

    @functools.cached_property
    def _is_sorted(self) -> bool:
        rows = self._rows
        return bool((rows[:, 1:] >= rows[:, :-1]).all() and (rows[:, 0] < rows[:, -1]).any())

    def _ratio(self, sizes: Mapping[str, Any]) -> float:
        """With no dimension to index, they may index the product of several."""
        if top := self._growth.top_at(sizes):
            return top / self._top
        ratios = {name: min(sizes[name] / size, 1.0) for name, size in self._sizes.items() if size > 0}
        return float(min(ratios[name] for name in self._bounds) if self._bounds else math.prod(ratios.values()))

    def _draw_indices(self, shape: Mapping[str, Any], extents: Sequence[int], random: np.random.Generator) -> Elements:
        ratio = self._ratio(shape)
        if ratio == 1 and tuple(extents) == self.form.extents:
            return self.elements
        count, width = math.prod(extents), extents[-1]
        total = next((name for name in self._bounds if self._sizes[name] == self._top), None)

        if self._is_sorted and total and self.elements[-1] == self._top:  # Offsets, which end at the total.
            drawn = np.sort(random.integers(0, shape[total] + 1, (count // width, width)), axis=-1)
            drawn[:, 0] *= self.elements[0] != 0
            drawn[:, -1] = shape[total]
        elif _is_distinct(self._rows):
            drawn = self._draw_distinct(ratio, count, width, random)
        else:
            drawn = random.choice(self.elements, count if self._is_sorted else min(count, MOST_DRAWN)).astype(np.int64)
            lowest = min(int(self.elements.min()), 1, int(self._top * ratio))
            if ratio > 1 and self._has_negative_indices:
                lowest = -1 - int(self._top * ratio)
            scaled = np.maximum((drawn * ratio).astype(np.int64), lowest)
            drawn = scaled if self._has_negative_indices else np.where(drawn < 0, drawn, scaled)
        return (np.sort(drawn.reshape(-1, width), axis=-1) if self._is_sorted else drawn).reshape(-1)

    def _draw_distinct(self, ratio: float, count: int, width: int, random: np.random.Generator) -> Elements:
        whole = _is_distinct(self.elements)
        length, own_length = (count, self.elements.size) if whole else (width, self.form.extents[-1])
        values = length if self._top + 1 == own_length else int((self._top + 1) * ratio)
        if ratio > 1:
            values = max(int(self._top * ratio) + 1, length if self._top + 1 == own_length else 0)
        if values < length:
            raise NoSuchInputError(f"{self.name} holds distinct indices, and there would be too few for that")
        shifts = random.integers(0, values, (count // length, 1))
        return (random.choice(values, length, replace=False) + shifts) % values
