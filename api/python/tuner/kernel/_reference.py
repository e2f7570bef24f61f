"""Answers a worker's requests with the user's arrays and callable. See tuner/measure/external.h."""

import contextlib
import inspect
import math
import signal
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from tuner._native import TunerError
from tuner._op import Op
from tuner._shapes import Layout, Shape
from tuner._signature import element_type
from tuner.kernel import _arrays
from tuner.kernel._agreement import clearly_agree
from tuner.kernel._arrays import Elements
from tuner.kernel._example import Example

Request = dict[str, Any]

MOST_KEPT_BYTES = 8 << 20  # Of the examples, for `save`.

ON_HOST = "; it got CPU tensors, since the indices for other shapes are made up. Give tune inputs= to make your own"


@contextlib.contextmanager
def _deadline(seconds: float) -> Iterator[None]:
    """Only the main thread can be interrupted. A timer that is already running goes on afterwards."""

    def expire(number: int, frame: object) -> None:
        raise TimeoutError(f"it was still running after {seconds:g} s; timeout= allows more")

    if threading.current_thread() is not threading.main_thread():
        yield
        return
    handler = signal.signal(signal.SIGALRM, expire)
    started = time.monotonic()
    left, interval = signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, handler)
        signal.setitimer(signal.ITIMER_REAL, left and max(left - (time.monotonic() - started), 1e-6), interval)


def _keywords_for(
    function: Callable[..., Any], positional: int, given: Shape, scalars: Shape, dimensions: Shape
) -> dict[str, Any]:
    """It gets what it names, and with ** all that was `given`. But a `dim=-1` or a `dtype=None` means no dimension."""
    try:
        parameters = list(inspect.signature(getattr(function, "forward", function)).parameters.values())
    except ValueError:  # It is written in C.
        return dict(given)
    names = {each.name for each in parameters[positional:]} | {
        each.name for each in parameters if each.kind == each.KEYWORD_ONLY
    }
    if any(each.kind == each.VAR_KEYWORD for each in parameters):
        names |= given.keys()
    optional = {each.name for each in parameters if each.default is not each.empty}
    required = {name: size for name, size in dimensions.items() if name not in optional}
    return {name: value for name, value in {**scalars, **required, **given}.items() if name in names}


def _as_sequence(result: Any) -> Sequence[Any]:
    return () if result is None else result if isinstance(result, tuple | list) else (result,)


class Reference:
    def __init__(
        self,
        function: Callable[..., Any],
        make_inputs: Callable[..., Any] | None,
        examples: Sequence[Example],
        layout: Layout,
        written: Sequence[str],
        keywords: tuple[Mapping[str, Any], Mapping[str, Any]],
        timeout: float,
    ) -> None:
        """`written` names the outputs and inouts. `keywords` are the scalars and dimensions given, and the defaults."""
        self._function = function
        self._make_inputs = make_inputs
        self.examples = examples
        self.layout = layout
        self._written = written
        self._given, self._defaults = keywords
        self._timeout = timeout

    @property
    def scalars(self) -> dict[str, Any]:
        return {name: self._given.get(name, default) for name, default in self._defaults.items()}

    @property
    def has_own_inputs(self) -> bool:
        return self._make_inputs is not None

    @property
    def keeps_examples(self) -> bool:
        given_bytes = sum(math.prod(each.form.extents) * each.elements.itemsize for each in self.examples)
        return self.has_own_inputs or given_bytes <= MOST_KEPT_BYTES

    def forget_large_examples(self) -> None:
        for example in () if self.keeps_examples else self.examples:
            example.keep_only_a_sample()

    def evaluate_examples(self) -> dict[str, Elements]:
        """What the examples lead to. This raises whatever the callable does."""
        forms = {each.name: each.form for each in self.examples} | self.layout.outputs
        buffers = {name: {"type": form.type, "extents": form.extents} for name, form in forms.items()}
        elements = {
            name: np.empty(math.prod(form.extents), _arrays.storage_type(form.type)) for name, form in forms.items()
        }
        for example in self.examples:
            elements[example.name][:] = example.elements
        self._compute(self.layout.shape, buffers, elements)
        return {name: elements[name] for name in self._written}

    def clearly_agrees_with(self, op: Op, tolerance: Mapping[str, Any] | None) -> bool:
        """On copies of the examples. False also if the op cannot take them, as when they are in the host's memory."""
        expected = self.evaluate_examples()
        copies = [
            each.maker.make(each.elements, each.form.type, each.axes_at(each.form.extents), on_host=False)
            for each in self.examples
        ]
        dimensions = {name: value for name, value in self._given.items() if name in self.layout.shape}
        try:
            results = _as_sequence(op(*copies, shape=dimensions, **self.scalars))
        except (TypeError, ValueError, TunerError):
            return False

        forms = {each.name: each.form for each in self.examples} | self.layout.outputs
        for name, array in zip(self._written, results, strict=True):
            got = np.empty_like(expected[name])
            _arrays.store(array, got, forms[name].type)
            if not clearly_agree(got, expected[name], forms[name].type, tolerance):
                return False
        return True

    def answer(self, request: Request, memory: Any) -> dict[str, Any] | str:
        """A string is a refusal."""
        if request["ask"] == "scalars":
            return {name: each if math.isfinite(each) else str(each) for name, each in self.scalars.items()}

        shape, buffers = request["shape"], request["buffers"]
        elements = {
            name: np.frombuffer(memory, _arrays.storage_type(each["type"]), math.prod(each["extents"]), each["offset"])
            for name, each in buffers.items()
        }
        try:
            if request["ask"] == "inputs":
                return self._supply(shape, request["seed"], buffers, elements)
            self._compute(shape, buffers, elements)
        except Exception as failure:
            hint = ON_HOST if request["ask"] == "outputs" and self._has_made_up_indices(shape) else ""
            first_line = str(failure).strip().partition("\n")[0][:200].encode(errors="replace").decode()
            return f"{type(failure).__name__}: {first_line}{hint}"
        return {}

    def _has_made_up_indices(self, shape: Shape) -> bool:
        is_made_up = shape != self.layout.shape and not self.has_own_inputs
        return is_made_up and any(example.may_be_indices for example in self.examples)

    def _supply(self, shape: Shape, seed: int, buffers: Request, elements: Mapping[str, Elements]) -> dict[str, Any]:
        is_example = seed == 0 and shape == self.layout.shape
        if self._make_inputs and not is_example:
            self._call_maker(self._make_inputs, shape, buffers, elements)
            return {example.name: {"count": elements[example.name].size} for example in self.examples}

        random = np.random.default_rng(seed)
        reply: dict[str, Any] = {}
        for example in self.examples:
            if buffers[example.name]["type"] != example.form.type:
                raise TypeError(f"{example.name} was given as {example.form.type}")
            drawn = example.elements if is_example else example.draw(shape, buffers[example.name]["extents"], random)
            elements[example.name][: drawn.size] = drawn
            reply[example.name] = {"count": drawn.size}
            if example.similar_fill and not self._make_inputs:
                reply[example.name]["like"] = example.similar_fill
        return reply

    def _call_maker(
        self, make: Callable[..., Any], shape: Shape, buffers: Request, elements: Mapping[str, Elements]
    ) -> None:
        with _deadline(self._timeout), _arrays.without_gradients():
            arrays = _as_sequence(make(**_keywords_for(make, 0, shape, self.scalars, {})))
        names = [example.name for example in self.examples]
        if len(arrays) != len(names):
            raise ValueError(f"inputs= gave {len(arrays)} arrays, but the inputs are ({', '.join(names)})")
        self._store(dict(zip(names, arrays, strict=True)), "inputs=", buffers, elements)

    def _compute(self, shape: Shape, buffers: Request, elements: Mapping[str, Elements]) -> None:
        on_host = self._has_made_up_indices(shape)
        given = {name: shape.get(name, value) for name, value in self._given.items()}
        keywords = _keywords_for(self._function, len(self.examples), given, self._defaults, shape)

        with _deadline(self._timeout), _arrays.without_gradients():
            arguments = {
                each.name: each.maker.make(
                    elements[each.name],
                    buffers[each.name]["type"],
                    each.axes_at(buffers[each.name]["extents"]),
                    on_host=on_host,
                )
                for each in self.examples
            }
            result = self._function(*arguments.values(), **keywords)
            self._store(self._name_results(result, arguments), "the reference", buffers, elements)

    def _name_results(self, result: Any, arguments: Mapping[str, Any]) -> dict[str, Any]:
        """It may return an inout array, or change it in place."""
        outputs = list(self.layout.outputs)
        if not isinstance(result, Mapping):
            arrays = _as_sequence(result)
            names = self._written if len(arrays) == len(self._written) else outputs
            result = dict(zip(names, arrays, strict=True)) if len(arrays) == len(names) else None
        if result is None or not set(outputs) <= result.keys():
            raise ValueError(f"the reference must return ({', '.join(self._written)})")
        return {name: result[name] if name in result else arguments[name] for name in self._written}

    @staticmethod
    def _store(arrays: Mapping[str, Any], origin: str, buffers: Request, elements: Mapping[str, Elements]) -> None:
        for name, array in arrays.items():
            array = array if hasattr(array, "shape") else np.asarray(array)
            if element_type(array.dtype).startswith(("complex", "object", "<U")):
                raise TypeError(f"{origin} gave {name} as {array.dtype}, but it should be {buffers[name]['type']}")
            if math.prod(array.shape) != elements[name].size:
                wanted = list(buffers[name]["extents"])
                raise ValueError(f"{origin} gave {name} the extents {list(array.shape)}, but it should have {wanted}")
            _arrays.store(array, elements[name], buffers[name]["type"])
