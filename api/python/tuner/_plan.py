"""A prepared plan, called on a framework's arrays."""

import ctypes
import json
import math
import numbers
from collections.abc import Mapping, Sequence
from typing import Any

from tuner import _library
from tuner._frameworks import Form, Framework

# More scratch than this comes from the framework's allocator, which has it back after the call.
LARGEST_KEPT_SCRATCH = 1 << 20


def _scalar(name: str, number: object) -> _library.Scalar:
    if isinstance(number, numbers.Integral):
        if not -(2**63) <= int(number) < 2**63:
            raise ValueError(f"the scalar {name} does not fit in 64 bits")
        return _library.Scalar(_library.encode(name), _library.SCALAR_INTEGER, _library.Number(integer=int(number)))
    if isinstance(number, numbers.Real):
        return _library.Scalar(_library.encode(name), _library.SCALAR_REAL, _library.Number(real=float(number)))
    raise TypeError(f"the scalar {name} must be a number, not {number!r}; a dimension goes in shape={{{name!r}: ...}}")


def _without_leading_ones(extents: Sequence[int], most: int) -> tuple[int, ...]:
    dropped = 0
    while dropped < min(most, len(extents)) and extents[dropped] == 1:
        dropped += 1
    return tuple(extents[dropped:])


class Plan:
    def __init__(self, handle: ctypes.c_void_p, inputs: Sequence[Form], device: int) -> None:
        description = json.loads(_library.load().tuner_plan_json(handle))
        buffers = description["buffers"]
        self._handle = handle
        self._device = device
        self._roles = [buffer["role"] for buffer in buffers]
        self._scratch_bytes = description["scratch_bytes"]

        # Where the first input lacks leading extents, as one matrix lacks a batch, so do the outputs.
        taken = [buffer for buffer in buffers if buffer["role"] != "output"]
        lacking = len(taken[0]["extents"]) - len(inputs[0].extents) if inputs else 0
        self._outputs = {
            buffer["name"]: Form(buffer["type"], _without_leading_ones(buffer["extents"], lacking), device)
            for buffer in buffers
            if buffer["role"] == "output"
        }

    def _check_outputs(self, framework: Framework, arrays: Sequence[Any]) -> None:
        if len(arrays) != len(self._outputs):
            raise ValueError(f"the outputs are ({', '.join(self._outputs)}), but out has {len(arrays)}")
        for (name, wanted), array in zip(self._outputs.items(), arrays, strict=True):
            given = framework.form(array, f"the output {name}")
            if len(wanted.extents) == 1:
                given = given._replace(extents=(math.prod(given.extents),))
            for field, found, expected in zip(Form._fields, given, wanted, strict=True):
                if found != expected:
                    raise ValueError(f"the output {name} has the {field} {found}, but should have {expected}")

    def run(
        self, framework: Framework, inputs: Sequence[Any], outputs: Sequence[Any] | None, scalars: Mapping[str, object]
    ) -> list[Any]:
        """Gives the arrays that the plan writes. Without `outputs`, it allocates them."""
        overwritten_roles = ("inout",) if outputs is None else ("inout", "output")
        if outputs is None:
            outputs = [framework.allocate(*form) for form in self._outputs.values()]
        else:
            self._check_outputs(framework, outputs)

        next_input, next_output = iter(inputs).__next__, iter(outputs).__next__
        arrays = [next_output() if role == "output" else next_input() for role in self._roles]
        addresses = (ctypes.c_void_p * len(arrays))(*map(framework.address, arrays))
        call = _library.Call(
            ctypes.sizeof(_library.Call), addresses, len(arrays), framework.current_stream(self._device)
        )

        if scalars:
            call.scalars = (_library.Scalar * len(scalars))(*(_scalar(*item) for item in scalars.items()))
            call.scalar_count = len(scalars)
        if self._scratch_bytes > LARGEST_KEPT_SCRATCH:
            scratch = framework.allocate("u8", (self._scratch_bytes,), self._device)
            call.scratch = framework.address(scratch)
            call.scratch_bytes = self._scratch_bytes

        _library.check(_library.load().tuner_run, self._handle, call)
        for array, role in zip(arrays, self._roles, strict=True):
            if role in overwritten_roles:
                framework.mark_overwritten(array)
        return [array for array, role in zip(arrays, self._roles, strict=True) if role != "input"]
