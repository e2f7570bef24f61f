"""A family's shape function: from the forms of a call's arrays to its shape, and the forms of its outputs.

It only compares and calculates, so the sizes may be symbolic, and a traced call agrees with one that runs.
"""

import itertools
import math
import operator
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from tuner import _native
from tuner._expressions import FAILURES, Expression, dimensions_in, evaluate, evaluate_extent, taken_branch
from tuner._signature import Buffer, Form, Signature, suggestion

Shape = Mapping[str, int | str]

MAX_COMBINATIONS = 1 << 16
MAX_EXTENT = 2**63 - 1


@dataclass(frozen=True)
class Layout:
    """How a call's arrays fit its family."""

    shape: dict[str, int | str]
    inputs: dict[str, Form]  # With the buffers' own extents.
    outputs: dict[str, Form]  # As the caller gets them.
    is_empty: bool  # A dimension is 0 where the family takes no such shape, so nothing runs.


class _WrongTypeError(ValueError):
    pass


def _equal(a: Any, b: Any) -> bool:
    """A size that depends on data cannot be compared while tracing. The call that runs will do that."""
    same = a == b
    if isinstance(same, bool):
        return same
    from torch.fx.experimental.symbolic_shapes import free_unbacked_symbols

    return bool(free_unbacked_symbols(same)) or bool(same)


def _is_zero(size: Any) -> bool:
    return isinstance(size, int) and size == 0


def _all_equal(a: tuple[Any, ...], b: tuple[Any, ...]) -> bool:
    return len(a) == len(b) and all(map(_equal, a, b))


def _find_spelling(given: object, known: Collection[str]) -> str | None:
    """As on the command line, spaces and letter case do not matter."""
    typed = str(given).strip()
    return typed if typed in known else next((each for each in known if each.lower() == typed.lower()), None)


def _read_dimension(signature: Signature, name: str, given: Any) -> tuple[str, Any]:
    if (own_name := _find_spelling(name, signature.dimensions)) is None:
        raise ValueError(f'it has no dimension "{name}"{suggestion(name, signature.dimensions)}')
    if choices := signature.dimensions[own_name].choices:
        if (choice := _find_spelling(given, choices)) is None:
            raise ValueError(f"{name} is one of {', '.join(choices)}, not {given!r}")
        return own_name, choice
    if type(given) is int or type(given).__name__ == "SymInt":
        return own_name, given
    return own_name, operator.index(given) if hasattr(given, "__index__") else _native.parse_extent(name, str(given))


def read_shape(signature: Signature, shape: Shape | None) -> dict[str, Any]:
    """Checks the dimensions that a caller gives."""
    if shape is None:
        return {}
    if not isinstance(shape, Mapping):
        raise TypeError(f"{signature.name}: shape must be a dict of dimensions, not {shape!r}")
    try:
        return dict(_read_dimension(signature, name, given) for name, given in shape.items())
    except ValueError as mistake:
        raise ValueError(f"{signature.name}: {mistake}") from None


def _leading_axes(buffer: Buffer, form: Form) -> tuple[int, ...]:
    """Those that make up the buffer's first extent."""
    return form.extents[: max(0, len(form.extents) - len(buffer.extents) + 1)]


def _fold(buffer: Buffer, form: Form) -> tuple[int, ...]:
    """The array's extents, as many as the buffer has."""
    leading = _leading_axes(buffer, form)
    rest = form.extents[len(leading) :]
    return (math.prod(leading), *(1,) * (len(buffer.extents) - 1 - len(rest)), *rest)


def _solve(formula: Expression, name: str, wanted: Any, values: dict[str, Any]) -> Any:
    """The dimension at which a growing extent reaches this size. None if several give it, as with cdiv(n, 4)."""

    def extent_at(number: Any) -> Any:
        try:
            return evaluate_extent(formula, values | {name: number})
        except FAILURES:
            return MAX_EXTENT

    # Most extents are linear, and then the answer stays symbolic.
    slope = extent_at(2) - extent_at(1)
    found = 1 + (wanted - extent_at(1)) // slope if slope > 0 else None
    if found is None or not _equal(extent_at(found), wanted):
        found, high = 0, MAX_EXTENT
        while found < high:
            middle = (found + high) // 2
            found, high = (middle + 1, high) if extent_at(middle) < int(wanted) else (found, middle)
    return None if extent_at(found + 1) == wanted or (found > 0 and extent_at(found - 1) == wanted) else found


class _Attempt:
    """Fits the arrays with one combination of named choices."""

    def __init__(self, signature: Signature, forms: Mapping[str, Form], chosen: dict[str, Any]) -> None:
        self._signature = signature
        self._forms = forms
        self._inputs = [buffer for buffer in signature.buffers if buffer.role != "output"]
        self._values = chosen

    def fit(self) -> Layout:
        for buffer in self._inputs:
            if dimensions_in(buffer.type) <= self._values.keys():
                self._check_type(buffer)
        while self._learn_named() or self._learn_from_formula() or self._assume_default():
            pass
        is_empty = self._check_dimensions()

        for buffer in self._inputs:
            self._check_array(buffer)
        return Layout(
            {name: self._values[name] for name in self._signature.dimensions},
            {buffer.name: self._buffer_form(buffer) for buffer in self._inputs},
            {buffer.name: self._output_form(buffer) for buffer in self._signature.buffers if buffer.role == "output"},
            is_empty,
        )

    def check_outputs(self) -> None:
        for buffer in self._signature.buffers:
            if buffer.role == "output" and buffer.name in self._forms:
                self._check_array(buffer)

    def _clues(self) -> Iterator[tuple[Expression, str, int]]:
        """Each extent that depends on one unknown dimension, with that dimension and the array's size."""
        for buffer in self._inputs:
            for extent, size in zip(buffer.extents, _fold(buffer, self._forms[buffer.name]), strict=True):
                formula = taken_branch(extent, self._values)
                unknown = dimensions_in(formula) - self._values.keys()
                if len(unknown) == 1:
                    yield formula, unknown.pop(), size

    def _learn_named(self) -> bool:
        for formula, name, size in self._clues():
            if formula == ["name", name]:
                self._values[name] = size
                return True
        return False

    def _learn_from_formula(self) -> bool:
        for formula, name, size in self._clues():
            if (found := _solve(formula, name, size, self._values)) is not None:
                self._values[name] = found
                return True
        return False

    def _assume_default(self) -> bool:
        for name, dimension in self._signature.dimensions.items():
            default = dimension.default
            if name not in self._values and default is not None and dimensions_in(default) <= self._values.keys():
                self._values[name] = evaluate_extent(default, self._values)
                return True
        return False

    def _check_dimensions(self) -> bool:
        """Tells whether the call is empty. The range of a symbolic size is left to the call that runs."""
        is_empty = False
        for name, dimension in self._signature.dimensions.items():
            if name not in self._values:
                raise ValueError(f"the inputs do not tell {name}; give it, as in shape={{{name!r}: ...}}")
            number = self._values[name]
            if isinstance(number, int) and not dimension.min <= number <= dimension.max:
                if number != 0:
                    bound = f"least {dimension.min}" if number < dimension.min else f"most {dimension.max}"
                    raise ValueError(f"the inputs make {name} {number}, but it must be at {bound}")
                is_empty = True
        return is_empty

    def _buffer_form(self, buffer: Buffer) -> Form:
        try:
            extents = tuple(evaluate_extent(extent, self._values) for extent in buffer.extents)
        except FAILURES as cause:
            raise ValueError(f"at {self._spelt_shape()}: the extents of {buffer.name} have no value: {cause}") from None
        if any(isinstance(extent, int) and extent < 0 for extent in extents):
            raise ValueError(f"at {self._spelt_shape()}: {buffer.name} would have the extents {list(extents)}")
        return Form(evaluate(buffer.type, self._values), extents)

    def _spelt_shape(self) -> str:
        return ",".join(f"{name}={self._values[name]}" for name in self._signature.dimensions)

    def _check_type(self, buffer: Buffer) -> None:
        found, wanted = self._forms[buffer.name].type, evaluate(buffer.type, self._values)
        if found != wanted:
            raise _WrongTypeError(f"{buffer.name} has the type {found}, but should have {wanted}")

    def _check_array(self, buffer: Buffer) -> None:
        self._check_type(buffer)
        form, wanted = self._forms[buffer.name], self._buffer_form(buffer).extents
        leading = _leading_axes(buffer, form)

        # The rows of an [n, n] buffer are no batch.
        first, *rest = map(dimensions_in, buffer.extents)
        fits = len(leading) <= 1 or not first & set().union(*rest)
        fits = fits and _all_equal(_fold(buffer, form), wanted)
        if fits and len(leading) > 1 and not buffer.is_flat and (lent := self._lent_axes(buffer)):
            fits, wanted = _all_equal(leading, lent), (*lent, *wanted[1:])
        if not fits:
            raise ValueError(
                f"at {self._spelt_shape()}: {buffer.name} has the extents {list(form.extents)}, "
                f"but should have {list(wanted)}"
            )

    def _lent_axes(self, buffer: Buffer) -> tuple[int, ...]:
        """The axes that an input has folded into the extent with which this buffer starts, if any has."""
        for source in self._inputs:
            leading = _leading_axes(source, self._forms[source.name])
            if len(leading) > 1 and not source.is_flat and source.extents[0] == buffer.extents[0]:
                return leading
        return ()

    def _output_form(self, buffer: Buffer) -> Form:
        element, extents = self._buffer_form(buffer)
        if lent := self._lent_axes(buffer):
            return Form(element, (*lent, *extents[1:]))

        # Where the first input lacks leading extents, as one matrix lacks a batch, so do the outputs.
        for first in self._inputs[:1]:
            for _ in range(len(first.extents) - len(self._forms[first.name].extents)):
                extents = extents[1:] if extents and extents[0] == 1 else extents
        return Form(element, extents)


def _combinations(signature: Signature, known: Mapping[str, Any]) -> list[tuple[int, dict[str, Any]]]:
    """Of the named choices that are left open, each with how many depart from their defaults. The fewest come first."""
    free = [each for each in signature.dimensions.values() if each.choices and each.name not in known]
    orders = (sorted(each.choices, key=lambda choice: choice != each.default) for each in free)
    combinations = [
        (
            sum(each.default not in (None, choice) for each, choice in zip(free, choices, strict=True)),
            {each.name: choice for each, choice in zip(free, choices, strict=True)},
        )
        for choices in itertools.islice(itertools.product(*orders), MAX_COMBINATIONS)
    ]
    return sorted(combinations, key=operator.itemgetter(0))


def _search(signature: Signature, forms: Mapping[str, Form], known: Mapping[str, Any]) -> Layout:
    """When nothing fits, the error is that of the first combination with the right types, else of the very first."""
    mistakes = []
    for _, equally_near in itertools.groupby(_combinations(signature, known), key=operator.itemgetter(0)):
        fitting = []
        for _, choices in equally_near:
            attempt = _Attempt(signature, forms, {**known, **choices})
            try:
                fitting.append((choices, attempt, attempt.fit()))
            except ValueError as mistake:
                mistakes.append(mistake)
            if len(fitting) == 2:
                name = next(name for name in choices if choices[name] != fitting[0][0][name])
                raise ValueError(
                    f"the inputs fit both {name}={fitting[0][0][name]} and {name}={choices[name]}; give one"
                )
        for _, attempt, layout in fitting:
            attempt.check_outputs()
            return layout
    raise min(mistakes, key=lambda mistake: isinstance(mistake, _WrongTypeError))


def _check_empty(signature: Signature, layout: Layout) -> None:
    """A sum of nothing is 0. But with a bias, say, only the kernel knows the result."""

    def with_elements(forms: Mapping[str, Form]) -> list[str]:
        return [name for name, form in forms.items() if not any(map(_is_zero, form.extents))]

    if (inputs := with_elements(layout.inputs)) and (outputs := with_elements(layout.outputs)):
        name = next(name for name, size in layout.shape.items() if _is_zero(size) and signature.dimensions[name].min)
        raise ValueError(
            f"{name} is 0, so nothing can run, but {outputs[0]} may still depend on {inputs[0]}; "
            f'if the kernel takes that, give {name} a "min" of 0'
        )


def infer(signature: Signature, forms: Mapping[str, Form], known: Mapping[str, Any]) -> Layout:
    """`forms` has the inputs, and any outputs that the caller gives. `known` is from `read_shape`."""
    alone = {signature.world: 1} if signature.world else {}  # One rank's arrays say nothing of how many there are.
    try:
        layout = _search(signature, forms, {**alone, **known})
        if layout.is_empty:
            _check_empty(signature, layout)
        return layout
    except ValueError as mistake:
        raise ValueError(f"{signature.name}: {mistake}") from None
