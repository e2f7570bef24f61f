"""Run tuned CUDA kernels on PyTorch, CuPy and JAX arrays.

h, tau = tuner.run("qr", a)
"""

import functools
import importlib
from types import ModuleType
from typing import TYPE_CHECKING, Any

from tuner._installation import announce_cuda_wheels
from tuner._native import TunerError
from tuner._op import Op, is_compiling
from tuner._results import Path, Results, default_results
from tuner._shapes import Layout, Shape
from tuner._signature import Form
from tuner.kernel import Kernel, Launch, Tuning, TuningError

if TYPE_CHECKING:
    from tuner import linalg as linalg

__all__ = [
    "Form",
    "Kernel",
    "Launch",
    "Layout",
    "Op",
    "Results",
    "Shape",
    "TunerError",
    "Tuning",
    "TuningError",
    "best",
    "default_results",
    "op",
    "run",
]
__version__ = "0.1.0"

announce_cuda_wheels()


def run(family: Path, /, *inputs: Any, shape: Shape | None = None, out: Any = None, **scalars: float) -> Any:
    """Calls the op of a family, given by its name or folder; see `Op.__call__`."""
    if is_compiling():
        from tuner import _compile

        return _compile.run(None, str(family), inputs, shape, out, scalars)
    return default_results()._find_op(family)._call_now(inputs, shape, out, scalars)


def op(family: Path, /) -> Op:
    """`Results.op`, on the database that the command line takes by default."""
    if is_compiling():
        return functools.partial(run, family)  # type: ignore[return-value]
    return default_results().op(family)


def best(family: Path, /, shape: Shape | None = None, **gpu: str | float) -> dict[str, Any]:
    """`Results.best`, on the database that the command line takes by default."""
    return default_results().best(family, shape, **gpu)


if not TYPE_CHECKING:

    def __getattr__(name: str) -> ModuleType:
        """Only `linalg` needs PyTorch."""
        if name != "linalg":
            raise AttributeError(f"module 'tuner' has no attribute {name!r}")
        return importlib.import_module("tuner.linalg")
