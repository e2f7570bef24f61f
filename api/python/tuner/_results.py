"""Tuned results, and the plans that have been prepared from them."""

import ctypes
import json
import os
from collections.abc import Mapping, Sequence
from typing import Any

from tuner import _library
from tuner._frameworks import Form, framework_of
from tuner._plan import Plan

Shape = Mapping[str, int | str]


def _assignments(values: Mapping[str, object] | None) -> bytes:
    """Spells {"batch": 640, "n": 512} as batch=640,n=512."""
    pairs = [f"{name}={value}" for name, value in (values or {}).items()]
    for pair in pairs:
        if "," in pair or pair.count("=") > 1:
            raise ValueError(f"{pair!r} is not one name with one value")
    return _library.encode(",".join(pairs))


def _array(form: Form) -> _library.Array:
    rank = len(form.extents)
    return _library.Array(form.type.encode(), rank, (ctypes.c_int64 * rank)(*form.extents))


class Results:
    """A database or a JSON Lines export; by default, the database of the command line. Threads may share it.

    It stays open until `close`, even when nothing refers to it, because a CUDA graph may still hold its kernels.
    """

    def __init__(self, path: str | os.PathLike[str] | None = None) -> None:
        self._library = _library.load()
        encoded = None if path is None else _library.encode(path)
        self._handle: ctypes.c_void_p | None = _library.handle_from(self._library.tuner_open, encoded)
        self._plans: dict[tuple[str, bytes, tuple[Form, ...], int], Plan] = {}

    def close(self) -> None:
        """Waits for the GPU and unloads the kernels. No call or capture may be under way, nor a graph run later."""
        handle, self._handle = self._handle, None
        self._plans.clear()
        self._library.tuner_close(handle)

    def __enter__(self) -> "Results":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def best(self, family: str, /, shape: Shape | None = None, **gpu: str | float) -> dict[str, Any]:
        """What `tuner best --json` answers. The keywords are the options of `tuner_lookup`, such as gpu and l2."""
        question = (self._open_handle(), _library.encode(family), _assignments(shape), _assignments(gpu))
        return dict(json.loads(_library.string_from(self._library.tuner_lookup, *question)))

    def run(
        self,
        family: str,
        /,
        *inputs: Any,
        shape: Shape | None = None,
        out: Sequence[Any] | Any = None,
        **scalars: float,
    ) -> Any:
        """Queues a family's winner on the current stream of the arrays' framework.

        Args:
          family: a name, or a family's folder.
          inputs: its `input` and `inout` buffers, in the manifest's order.
          shape: dimensions that the inputs do not tell.
          out: its `output` buffers; by default they are allocated.
          scalars: those that differ from the manifest's.

        Returns:
          The `output` and `inout` buffers in the manifest's order: a tuple, or just the array if there is one.
        """
        outputs = [] if out is None else list(out) if isinstance(out, tuple | list) else [out]
        if not inputs and not outputs:
            raise TypeError(f"{family} was given no arrays; pass its inputs, or out= if it has none")
        framework = framework_of((*inputs, *outputs)[0])

        forms = tuple(framework.form(array, f"input {number}") for number, array in enumerate(inputs, 1))
        device = (forms[0] if forms else framework.form(outputs[0], "the first output")).device
        key = (family, _assignments(shape), forms, device)
        plan = self._plans.get(key) or self._plans.setdefault(key, self._prepare(*key))

        written = plan.run(framework, inputs, None if out is None else outputs, scalars)
        return written[0] if len(written) == 1 else tuple(written)

    def _open_handle(self) -> ctypes.c_void_p:
        if self._handle is None:
            raise ValueError("these results are closed")
        return self._handle

    def _prepare(self, family: str, known: bytes, forms: tuple[Form, ...], device: int) -> Plan:
        for number, form in enumerate(forms, 1):
            if form.device != device:
                raise ValueError(f"input {number} is on GPU {form.device}, but input 1 is on GPU {device}")

        subject = (self._open_handle(), _library.encode(family))
        arrays = (_library.Array * len(forms))(*map(_array, forms))
        shape = _library.string_from(self._library.tuner_infer_shape, *subject, known, arrays, len(forms))
        return Plan(
            _library.handle_from(self._library.tuner_prepare, *subject, shape, b"device=%d" % device), forms, device
        )
