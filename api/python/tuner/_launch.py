"""Runs a plan on any framework's arrays, through dense copies of those that its kernels cannot use as they are."""

import json
from typing import Any, NamedTuple

from tuner import _native
from tuner._frameworks import Framework, Memory
from tuner._shapes import Layout
from tuner._signature import Form, Signature

# More scratch than this comes from the framework's allocator, which has it back after the call.
LARGEST_KEPT_SCRATCH = 1 << 20


class Operand(NamedTuple):
    name: str
    is_written: bool
    bytes: int
    alignment: int


def _overlap(a: Operand, b: Operand, memory: dict[str, Memory]) -> bool:
    first, second = memory[a.name], memory[b.name]
    if not (first.is_dense and second.is_dense):
        return first.address == second.address
    return first.address < second.address + b.bytes and second.address < first.address + a.bytes


def run_empty(signature: Signature, layout: Layout, device: int, framework: Framework, arrays: dict[str, Any]) -> Any:
    """An output that has elements all the same, as a sum has, is 0."""
    for name, form in layout.outputs.items():
        if name in arrays:
            framework.overwrite(arrays[name], 0)
        else:
            arrays[name] = framework.allocate(form, device, zeroed=True)
    return signature.result(arrays)


class Launch:
    """A plan, for arrays of one layout on one GPU."""

    def __init__(self, signature: Signature, layout: Layout, device: int, plan: _native.Plan) -> None:
        described = json.loads(plan.json())
        self._signature = signature
        self.layout = layout
        self.device = device
        self.plan = plan
        self.operands = [
            Operand(buffer["name"], buffer["role"] != "input", buffer["bytes"], buffer["alignment"])
            for buffer in described["buffers"]
        ]
        scratch_bytes = described["scratch_bytes"]
        self.scratch = Form("u8", (scratch_bytes,)) if scratch_bytes > LARGEST_KEPT_SCRATCH else None

    def run(self, framework: Framework, arrays: dict[str, Any], scalars: dict[str, float]) -> Any:
        """Allocates the outputs that `arrays` lacks."""
        memory = {name: framework.memory(array) for name, array in arrays.items()}
        made = {name: framework.dense_copy(arrays[name]) for name in self._find_unusable(framework, memory)}
        for name, form in self.layout.outputs.items():
            if name not in arrays:
                made[name] = framework.allocate(form, self.device)
        for name, array in made.items():
            memory[name] = framework.memory(array)

        stream = framework.current_stream(self.device)
        scratch = framework.allocate(self.scratch, self.device) if self.scratch else None
        self.plan.run(
            [memory[operand.name].address for operand in self.operands],
            scalars,
            stream or 0,
            0 if scratch is None else framework.memory(scratch).address,
            stream is None,
        )

        if framework.is_immutable:
            return self._signature.result(arrays | made)
        for name in self._signature.written:
            if name in arrays:
                framework.overwrite(arrays[name], made.get(name, arrays[name]))
        return self._signature.result(made | arrays)

    def _find_unusable(self, framework: Framework, memory: dict[str, Memory]) -> set[str]:
        given = [operand for operand in self.operands if operand.name in memory and operand.bytes > 0]
        unusable = {
            name
            for name, is_written, _, alignment in given
            if not memory[name].is_dense or memory[name].address % alignment or (is_written and framework.is_immutable)
        }

        for written in given:
            if not written.is_written or framework.is_immutable:
                continue
            if memory[written.name].has_repeats:
                raise ValueError(f"{self._signature.name}: {written.name} is expanded, so it cannot be written")
            for other in given:
                if other is not written and _overlap(written, other, memory):
                    if other.is_written:
                        raise ValueError(
                            f"{self._signature.name}: {written.name} and {other.name} overlap, and both are written"
                        )
                    if written.name not in unusable:
                        unusable.add(other.name)
        return unusable
