"""tuner.h, as ctypes sees it."""

import ctypes
import functools
import os
import shutil
from collections.abc import Callable
from ctypes import POINTER, c_char, c_char_p, c_double, c_int, c_int64, c_size_t, c_uint64, c_void_p
from pathlib import Path

SONAME = "libtuner.so.0"
ERROR_INVALID = 1
SCALAR_INTEGER = 0
SCALAR_REAL = 1


class TunerError(RuntimeError):
    """A failure other than a wrong argument, which is a TypeError or a ValueError."""


class Failure(ctypes.Structure):
    _fields_ = (("message", c_char * 1024),)


class Array(ctypes.Structure):
    _fields_ = (("type", c_char_p), ("rank", c_size_t), ("extents", POINTER(c_int64)))


class Number(ctypes.Union):
    _fields_ = (("integer", c_int64), ("real", c_double))


class Scalar(ctypes.Structure):
    _fields_ = (("name", c_char_p), ("kind", c_int), ("value", Number))


class Call(ctypes.Structure):
    _fields_ = (
        ("size", c_size_t),
        ("buffers", POINTER(c_void_p)),
        ("buffer_count", c_size_t),
        ("stream", c_void_p),
        ("scalars", POINTER(Scalar)),
        ("scalar_count", c_size_t),
        ("scratch", c_void_p),
        ("scratch_bytes", c_size_t),
        ("flags", c_uint64),
        ("communicator", c_void_p),
    )


def _find() -> str:
    """$TUNER_LIBRARY, else the library that was installed with the `tuner` on PATH, else the dynamic linker's."""
    if chosen := os.environ.get("TUNER_LIBRARY"):
        return chosen
    if program := shutil.which("tuner"):
        beside = Path(program).resolve().parent.parent / "lib" / SONAME
        if beside.exists():
            return str(beside)
    return SONAME


@functools.cache
def load() -> ctypes.CDLL:
    try:
        library = ctypes.CDLL(_find())
    except OSError as cause:
        raise TunerError(f"{cause}; install tuner and put it on PATH, or set TUNER_LIBRARY to its {SONAME}") from None

    question = (c_void_p, c_char_p, c_char_p)
    result = (c_void_p, POINTER(Failure))
    library.tuner_open.argtypes = (c_char_p, *result)
    library.tuner_lookup.argtypes = (*question, c_char_p, *result)
    library.tuner_infer_shape.argtypes = (*question, POINTER(Array), c_size_t, *result)
    library.tuner_prepare.argtypes = (*question, c_char_p, *result)
    library.tuner_run.argtypes = (c_void_p, POINTER(Call), POINTER(Failure))
    library.tuner_plan_json.argtypes = library.tuner_close.argtypes = library.tuner_free.argtypes = (c_void_p,)
    library.tuner_plan_json.restype = library.tuner_element_types.restype = c_char_p
    library.tuner_close.restype = library.tuner_free.restype = None
    return library


@functools.cache
def dtypes() -> dict[str, str]:
    """The frameworks' name of each element type: {"f32": "float32", ...}."""
    return dict(pair.split("=") for pair in load().tuner_element_types().decode().split())


def check(function: Callable[..., int], *arguments: object) -> None:
    """Calls a function that takes a tuner_error last, and raises what that says."""
    failure = Failure()
    if status := function(*arguments, failure):
        raise (ValueError if status == ERROR_INVALID else TunerError)(failure.message.decode(errors="replace"))


def handle_from(function: Callable[..., int], *arguments: object) -> c_void_p:
    handle = c_void_p()
    check(function, *arguments, ctypes.byref(handle))
    return handle


def string_from(function: Callable[..., int], *arguments: object) -> bytes:
    address = handle_from(function, *arguments)
    try:
        return ctypes.string_at(address)
    finally:
        load().tuner_free(address)


def encode(text: str | os.PathLike[str]) -> bytes:
    encoded = os.fsencode(text)
    if b"\0" in encoded:
        raise ValueError(f"{text!r} holds a NUL character")
    return encoded
