"""What Dynamo sees in place of a call. Only code that it is tracing imports this, since Dynamo is slow to import.

Dynamo does not look inside these functions. PyTorch runs them on fake tensors, and so finds the custom ops.
"""

from typing import Any

import torch

from tuner import _results, linalg


@torch.compiler.allow_in_graph  # type: ignore[untyped-decorator]
def run(results: int | None, family: str, inputs: Any, shape: Any, out: Any, scalars: dict[str, Any]) -> Any:
    return _results.numbered(results)._find_op(family)._call_now(tuple(inputs), shape, out, dict(scalars))


@torch.compiler.allow_in_graph  # type: ignore[untyped-decorator]
def run_linalg(function: str, *arguments: Any) -> Any:
    return getattr(linalg, function)(*arguments)
