"""Tells whether a callable is the one of an earlier run: by its code, and the plain values and functions that it names.

It cannot see all that a callable depends on. What it misses shows when `tune` compares it with the stored winner.
"""

import dis
import functools
import types
from collections.abc import Iterator
from typing import Any

from tuner.kernel._folder import digest

_PLAIN = (bool, int, float, complex, str, bytes, type(None))


def _codes(code: types.CodeType) -> Iterator[types.CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _codes(constant)


def _named_values(function: types.FunctionType) -> Iterator[Any]:
    """Those that it assigns are its state, such as a count of its calls."""
    steps = [step for code in _codes(function.__code__) for step in dis.get_instructions(code)]
    assigned = {step.argval for step in steps if step.opname in ("STORE_GLOBAL", "STORE_DEREF")}
    for step in steps:
        if step.opname == "LOAD_GLOBAL" and step.argval not in assigned:
            yield function.__globals__.get(step.argval)
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        if name not in assigned and cell != types.CellType():
            yield cell.cell_contents


def _describe(thing: Any, home: str | None, seen: set[int]) -> Any:
    """Follows only the functions of the module `home`."""
    if isinstance(thing, _PLAIN):
        return thing
    if isinstance(thing, tuple):
        return [_describe(each, home, seen) for each in thing]
    if isinstance(thing, functools.partial):
        return _describe((thing.func, thing.args, tuple(thing.keywords.items())), home, seen)
    if isinstance(thing, types.MethodType):
        return _describe((thing.__func__, thing.__self__), home, seen)
    if id(thing) in seen:
        return None
    seen.add(id(thing))

    if isinstance(thing, types.FunctionType) and home in (None, thing.__module__):
        codes = [
            (code.co_code, code.co_names, _describe(code.co_consts, thing.__module__, seen))
            for code in _codes(thing.__code__)
        ]
        values = (thing.__defaults__, tuple((thing.__kwdefaults__ or {}).items()), *_named_values(thing))
        return codes, _describe(values, thing.__module__, seen)
    if callable(thing) and not hasattr(thing, "__name__"):  # An object, such as a torch.nn.Module.
        members = {**getattr(thing, "__dict__", {}), **getattr(thing, "_modules", {})}
        body = getattr(type(thing), "forward", type(thing).__call__)
        return _describe(body, None, seen), _describe(tuple(members.items()), home, seen)
    return getattr(thing, "__name__", type(thing).__name__)


def identity(*things: object) -> str:
    return digest(_describe(things, None, set()))
