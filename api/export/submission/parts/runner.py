# Finds the plan for the tensors that are given, and runs it on them.

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import torch
from compiler import Data, File, Kernel, ask, compile_kernel
from launcher import expand, load_step

ALIGNMENT = 256  # What PyTorch's allocator gives, and no kernel needs more.
SM_COUNT, MAJOR, MINOR = 16, 75, 76  # CUdevice_attribute


def allocate(buffer: Data, device: torch.device | str) -> torch.Tensor:
    return torch.empty(buffer["extents"], dtype=getattr(torch, buffer["dtype"]), device=device)


def names_of(problem: Data, *roles: str) -> list[str]:
    return [name for name, buffer in problem["buffers"].items() if buffer["role"] in roles]


class Plan:
    """Steps that are ready to run, with their scratch."""

    def __init__(self, submission: "Submission", plan: Data, device: torch.device | str) -> None:
        self.scratch = torch.empty(plan["scratch_bytes"], dtype=torch.uint8, device=device)
        self.scratch[: plan["zeroed_bytes"]] = 0
        self.addresses = {name: self.scratch.data_ptr() + offset for name, offset in plan["scratch"].items()}

        steps = expand(plan["steps"])
        sm_count = submission.compile({step["kernel"] for step in steps if "kernel" in step})
        self.operations = [operation for step in steps for operation in load_step(step, submission.compiled, sm_count)]

    def run(self, tensors: dict[str, torch.Tensor]) -> None:
        addresses = self.addresses
        for name, tensor in tensors.items():
            addresses[name] = tensor.data_ptr()
        for operation in self.operations:
            operation(addresses)


class Call:
    """One shape's plan. It takes the inputs and then any of the outputs, and makes the other outputs."""

    def __init__(self, submission: "Submission", problem: Data, device: torch.device) -> None:
        self.plan = Plan(submission, problem["plan"], device)
        self.names = names_of(problem, "input", "inout") + names_of(problem, "output")
        self.results = names_of(problem, "inout", "output")
        self.buffers = problem["buffers"]
        self.gives_scalar = submission.board["gives_scalar"]

    def __call__(self, given: Sequence[torch.Tensor]) -> Any:
        tensors = dict(zip(self.names, given, strict=False))
        for name in self.names[len(given) :]:
            tensors[name] = allocate(self.buffers[name], given[0].device)

        copies = {
            name: tensor.clone(memory_format=torch.contiguous_format)
            for name, tensor in tensors.items()
            if tensor.data_ptr() % ALIGNMENT or not tensor.is_contiguous()
        }
        self.plan.run(tensors | copies)
        results = [tensors[name].copy_(copies[name]) if name in copies else tensors[name] for name in self.results]

        if len(results) > 1:
            return tuple(results)
        return results[0].view(()) if self.gives_scalar else results[0]


def fits(problem: Data, given: Sequence[torch.Tensor]) -> bool:
    """Extents of 1 do not matter, and a flat buffer takes any tensor of its size."""

    def takes(buffer: Data, tensor: torch.Tensor) -> bool:
        extents = [tensor.numel()] if len(buffer["extents"]) == 1 else tensor.shape
        same_extents = [n for n in extents if n != 1] == [n for n in buffer["extents"] if n != 1]
        return same_extents and tensor.dtype == getattr(torch, buffer["dtype"])

    inputs = names_of(problem, "input", "inout")
    buffers = [problem["buffers"][name] for name in inputs + names_of(problem, "output")]
    return len(inputs) <= len(given) <= len(buffers) and all(map(takes, buffers, given))


class Submission:
    device_type = "cuda"

    def __init__(
        self, board: Data, files: list[File], stand_ins: list[File], kernels: list[Data], problems: list[Data]
    ) -> None:
        self.board, self.files, self.stand_ins, self.kernels, self.problems = board, files, stand_ins, kernels, problems
        self.compiled: dict[int, Kernel] = {}
        self.calls: dict[tuple[object, ...], Call] = {}

    def compile(self, indices: set[int]) -> int:
        """Compiles those of these kernels that are new, for the current GPU, and gives its number of SMs."""
        device = ask("cuCtxGetDevice")
        sm_count, major, minor = (ask("cuDeviceGetAttribute", name, device) for name in (SM_COUNT, MAJOR, MINOR))
        capability = 10 * major + minor
        if capability != self.board["compute_capability"] or sm_count < self.board["sm_count"]:
            raise RuntimeError(f"this file is for the {self.board['gpu']}; export it with --gpu for this one")

        def compile_one(index: int) -> Kernel:
            return compile_kernel(self.kernels[index], self.files, self.stand_ins, capability)

        new = sorted(indices - self.compiled.keys())
        with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
            self.compiled.update(zip(new, pool.map(compile_one, new), strict=True))
        return sm_count

    def find_problem(self, given: Sequence[torch.Tensor]) -> Data:
        fitting = [problem for problem in self.problems if fits(problem, given)]
        if len(fitting) == 1:
            return fitting[0]

        tensors = ", ".join(f"{tensor.dtype}{list(tensor.shape)}" for tensor in given)
        shapes = "; ".join(problem["shape"] for problem in fitting or self.problems)
        raise ValueError(
            f"{tensors} must fit one shape, which --shape can export, but fits {len(fitting)} of: {shapes}"
        )

    def __call__(self, data: torch.Tensor | Sequence[torch.Tensor]) -> Any:
        given = (data,) if isinstance(data, torch.Tensor) else data
        try:
            key = tuple([(tensor.shape, tensor.dtype, tensor.device) for tensor in given])
        except AttributeError:
            raise TypeError("data must be a tensor, or a tuple of tensors") from None

        if key not in self.calls:
            if any(tensor.device.type != self.device_type or tensor.device != given[0].device for tensor in given):
                raise ValueError("all tensors must be on the current GPU")
            self.calls[key] = Call(self, self.find_problem(given), given[0].device)
        return self.calls[key](given)
