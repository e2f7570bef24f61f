"""Tuned results, and the ops that have been made from them."""

import functools
import json
import os
import threading
import warnings
from collections.abc import Callable, Mapping
from typing import Any

from tuner import _native
from tuner._op import Op, is_compiling
from tuner._shapes import Shape

Path = str | os.PathLike[str]

_lock = threading.RLock()
_opened: list["Results"] = []  # A compiled graph names results by their position here.
_default: list["Results"] = []


def _assignments(values: Mapping[str, object] | None) -> str:
    """Spells {"batch": 640, "n": 512} as batch=640,n=512."""
    pairs = [f"{name}={value}" for name, value in (values or {}).items()]
    for pair in pairs:
        if "," in pair or pair.count("=") > 1:
            raise ValueError(f"{pair!r} is not one name with one value")
    return ",".join(pairs)


def _encode(path: Path) -> bytes:
    encoded = os.fsencode(path)
    if b"\0" in encoded:
        raise ValueError(f"{path!r} holds a NUL character")
    return encoded


class Results:
    """A database, a JSON Lines export or a server; by default, the command line's database. Threads may share it.

    It stays open until `close`, even when nothing refers to it, because a CUDA graph may still hold its kernels.
    """

    def __init__(self, path: Path | None = None) -> None:
        self._path = path if path is None or "://" in os.fsdecode(path) else os.path.abspath(path)
        self._handle = _native.Handle() if self._path is None else _native.Handle(_encode(self._path))
        self._ops: dict[Path, Op] = {}
        with _lock:
            self._number = len(_opened)
            _opened.append(self)
        try:
            self._handle.check_server()
        except (RuntimeError, ValueError) as cause:
            warnings.warn(f"{cause}; using the winners at hand", RuntimeWarning, stacklevel=2)

    def close(self) -> None:
        """Waits for the GPU and unloads the kernels. No capture may be under way, nor a graph run later."""
        self._handle.close()
        for op in self._ops.values():
            op._forget_plans()
        self._ops.clear()

    def __enter__(self) -> "Results":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __deepcopy__(self, memo: object) -> "Results":
        return self

    def __reduce__(self) -> tuple[Callable[..., "Results"], tuple[object, ...]]:
        return (default_results, ()) if self in _default else (Results, (self._path,))

    def best(self, family: Path, /, shape: Shape | None = None, **gpu: str | float) -> dict[str, Any]:
        """What `tuner best --json` answers. The keywords are the options of `tuner_lookup`, such as gpu and l2."""
        return dict(json.loads(self._handle.lookup(_encode(family), _assignments(shape), _assignments(gpu))))

    def op(self, family: Path, /) -> Op:
        """The one op of the family that has this name or folder. Making it needs no GPU.

        Inside a compiled function, what this gives can only be called.
        """
        if is_compiling():
            return functools.partial(self.run, family)  # type: ignore[return-value]
        return self._find_op(family)

    def run(self, family: Path, /, *inputs: Any, shape: Shape | None = None, out: Any = None, **scalars: float) -> Any:
        """Calls the family's op."""
        if is_compiling():
            from tuner import _compile

            return _compile.run(self._number, str(family), inputs, shape, out, scalars)
        return self._find_op(family)._call_now(inputs, shape, out, scalars)

    def _find_op(self, family: Path) -> Op:
        found = self._ops.get(family)
        if found is None:
            name = os.fsdecode(_encode(family))
            with _lock:
                found = self._ops[name] = self._ops[family] = self._ops.get(name) or Op(self, name)
        return found

    def _prepare(self, family: str, shape: Shape, device: int) -> _native.Plan:
        return self._handle.prepare(_encode(family), _assignments(shape), f"device={device}")


def default_results() -> Results:
    """Those that the command line takes by default."""
    if not _default:
        with _lock:
            _default[:] = _default or [Results()]
    return _default[0]


def numbered(number: int | None) -> Results:
    return default_results() if number is None else _opened[number]
