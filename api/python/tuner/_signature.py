"""What a family's calls take and give, as `tuner_signature` tells it."""

import difflib
import functools
import hashlib
import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from tuner import _native
from tuner._expressions import Expression

# The frameworks' name of each element type: {"f32": "float32", ...}.
DTYPES = dict(pair.split("=") for pair in _native.element_types().split())


class Form(NamedTuple):
    type: str  # As manifests spell it, if they can.
    extents: tuple[int, ...]


@functools.cache
def element_type(dtype: object) -> str:
    spelt = str(dtype).removeprefix("torch.")
    return next((name for name, known in DTYPES.items() if known == spelt), spelt)


def form_of(array: Any) -> Form:
    return Form(element_type(array.dtype), tuple(array.shape))


def suggestion(name: object, known: Iterable[str]) -> str:
    return "".join(f'; did you mean "{near}"?' for near in difflib.get_close_matches(str(name), list(known), n=1))


@dataclass(frozen=True)
class Dimension:
    name: str
    choices: list[str]  # Empty for an integer.
    min: int
    max: int
    default: Expression | None


@dataclass(frozen=True)
class Buffer:
    name: str
    role: str
    type: Expression
    extents: list[Expression]
    is_flat: bool  # Its count is no list of extents.


class Signature:
    def __init__(self, text: str) -> None:
        described = json.loads(text)
        self.digest = hashlib.sha256(text.encode()).hexdigest()[:8]
        self.name: str = described["name"]
        self.is_built_in: bool = described["is_built_in"]
        self.depends_on_gpu: bool = described["depends_on_gpu"]
        self.world: str | None = described["world"]  # The dimension that counts ranks.
        self.dimensions = {each["name"]: Dimension(**each) for each in described["dimensions"]}
        self.scalars: dict[str, float] = described["scalars"]

        self.buffers = [Buffer(**each) for each in described["buffers"]]
        self.inputs = [buffer.name for buffer in self.buffers if buffer.role != "output"]
        self.outputs = [buffer.name for buffer in self.buffers if buffer.role == "output"]
        self.written = [buffer.name for buffer in self.buffers if buffer.role != "input"]

    def name_arrays(self, inputs: Sequence[Any], out: Any = None) -> dict[str, Any]:
        """The caller's arrays by their buffers' names: the inputs, and then `out`."""
        if len(inputs) != len(self.inputs):
            raise ValueError(f"{self.name}: its inputs are ({', '.join(self.inputs)}), but {len(inputs)} were given")
        arrays = dict(zip(self.inputs, inputs, strict=True))
        if out is None:
            return arrays

        outputs = out if isinstance(out, tuple | list) else (out,)
        if len(outputs) != len(self.outputs):
            raise ValueError(f"{self.name}: its outputs are ({', '.join(self.outputs)}), but out has {len(outputs)}")
        return arrays | dict(zip(self.outputs, outputs, strict=True))

    def result(self, arrays: dict[str, Any]) -> Any:
        """What a call returns: the arrays that it has written, or just the one."""
        written = tuple(arrays[name] for name in self.written)
        return written[0] if len(written) == 1 else written
