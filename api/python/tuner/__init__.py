"""Run tuned CUDA kernels on PyTorch and CuPy arrays.

h, tau = tuner.run("qr", a)
"""

import functools
from collections.abc import Sequence
from typing import Any

from tuner._library import TunerError
from tuner._results import Results, Shape

__all__ = ["Results", "Shape", "TunerError", "best", "run"]
__version__ = "0.1.0"


@functools.cache
def _default_results() -> Results:
    return Results()


def run(
    family: str, /, *inputs: Any, shape: Shape | None = None, out: Sequence[Any] | Any = None, **scalars: float
) -> Any:
    """`Results.run`, on the database that the command line takes by default."""
    return _default_results().run(family, *inputs, shape=shape, out=out, **scalars)


def best(family: str, /, shape: Shape | None = None, **gpu: str | float) -> dict[str, Any]:
    """`Results.best`, on the database that the command line takes by default."""
    return _default_results().best(family, shape, **gpu)
