# The local mode: `python submission.py [FOLDER]` checks each shape as the family's manifest says, and times it.
# FOLDER is the family's, if that has data files.

import statistics
import sys
from ctypes import byref, c_float, c_void_p
from pathlib import Path
from typing import Any

import torch
from compiler import Data, cuda
from launcher import DEFAULT_QUEUE
from runner import Plan, Submission, allocate, names_of

POISON = 0xFF  # A NaN of every floating-point type.
FLUSH_BYTES = 256 << 20
RUNS = 20

Tensors = dict[str, torch.Tensor]


def bytes_of(tensor: torch.Tensor) -> torch.Tensor:
    return tensor.view(-1).view(torch.uint8)


def evaluate(formula: str, problem: Data, count: int) -> torch.Tensor:
    """A manifest's expressions are Python's."""
    names = {"cdiv": lambda a, b: -(-a // b), "round_up": lambda a, b: -(-a // b) * b, **problem["names"]}
    return torch.tensor(eval(f"[({formula}) for i in range({count})]", names), dtype=torch.float64)


def make(fill: list[Any], like: torch.Tensor, problem: Data) -> torch.Tensor:
    kind, *numbers = fill
    if kind == "file":
        content = Path(*sys.argv[1:2], numbers[0]).read_bytes()[-like.nbytes :]  # After any .npy header.
        values = torch.frombuffer(bytearray(content), dtype=torch.uint8).view(like.dtype)
    elif kind == "formula":
        values = evaluate(numbers[0], problem, like.numel())
    elif kind == "constant":
        values = torch.full(like.shape, float(numbers[0]), dtype=torch.float64, device=like.device)
    elif kind == "integers":
        values = torch.randint(int(float(numbers[0])), int(float(numbers[1])) + 1, like.shape, device=like.device)
    else:
        values = torch.empty(like.shape, dtype=torch.float64, device=like.device)
        (values.normal_ if kind == "normal" else values.uniform_)(float(numbers[0]), float(numbers[1]))
    return values.to(like.device, like.dtype).view(like.shape)


def find_wrong(got: torch.Tensor, expected: torch.Tensor, tolerance: Data, tensors: Tensors) -> torch.Tensor:
    """Which elements are beyond the tolerance. NaN matches only NaN."""
    relative, absolute = float(tolerance["relative"]), float(tolerance["absolute"])
    if relative == absolute == 0 and not got.is_floating_point():
        return got != expected

    got, expected = got.double(), expected.double()
    size = tensors[tolerance["of"]].view(-1)[0] if "of" in tolerance else expected.abs().nan_to_num(0, 0, 0)
    if not tolerance["is_stated"]:
        size = size + size.square().mean().sqrt()
    is_close = (got - expected).abs() <= absolute + relative * size
    return ~(is_close | (got == expected) | (got.isnan() & expected.isnan()))


def run_case(submission: Submission, problem: Data, case: Data) -> tuple[list[torch.Tensor], str]:
    """Gives the arguments that it used, and what was wrong, if anything."""
    device = submission.device_type
    want = {name: allocate(buffer, device) for name, buffer in problem["buffers"].items()}
    for name, tensor in want.items():
        bytes_of(tensor).fill_(POISON)
        if name in case["fills"]:
            tensor.copy_(make(case["fills"][name], tensor, problem))
    Plan(submission, case["plan"], device).run(want)

    got = {name: tensor.clone() for name, tensor in want.items()}
    arguments = [got[name] for name in names_of(problem, "input", "inout") + names_of(problem, "output")]
    submission(arguments)
    faults = [name for name in names_of(problem, "input") if not bytes_of(got[name]).equal(bytes_of(want[name]))]

    Plan(submission, problem["reference"], device).run(want)
    for name, check in case["checks"].items():
        expected = make(check["expected"], want[name], problem) if "expected" in check else want[name]
        wrong = find_wrong(got[name], expected, check, want).view(-1)
        if check.get("padding") == "unwritten":
            wrong &= (bytes_of(expected).view(wrong.numel(), -1) != POISON).any(dim=1)
        elif "padding" in check:
            wrong &= evaluate(check["padding"], problem, wrong.numel()).to(device) == 0
        faults += [name] * bool(wrong.any())

    Plan(submission, problem["checker"], device).run(got)
    faults += [name for name in names_of(problem, "residual") if not ((got[name] >= 0) & (got[name] <= 1)).all()]
    return arguments, f"wrong {', '.join(faults)} in the case {case['name']}" if faults else ""


def time_us(submission: Submission, arguments: list[torch.Tensor]) -> float:
    """The median time between events around a call, with a cold L2 cache."""
    flush = torch.zeros(FLUSH_BYTES // 4, device=submission.device_type)
    start, end, elapsed_ms = c_void_p(), c_void_p(), c_float()
    cuda("cuEventCreate", byref(start), 0)
    cuda("cuEventCreate", byref(end), 0)

    times = []
    for _ in range(RUNS):
        flush.sum()
        cuda("cuEventRecord", start, DEFAULT_QUEUE)
        submission(arguments)
        cuda("cuEventRecord", end, DEFAULT_QUEUE)
        cuda("cuCtxSynchronize")
        cuda("cuEventElapsedTime", byref(elapsed_ms), start, end)
        times.append(1000 * elapsed_ms.value)
    return statistics.median(times)


def main(submission: Submission) -> int:
    """Gives the exit status."""
    width = max(len(problem["shape"]) for problem in submission.problems)
    failures = 0
    for problem in submission.problems:
        faults = [] if problem["cases"] else ["not checked: the board would refuse the sources of every case"]
        for case in reversed(problem["cases"]):  # The first is timed.
            try:
                arguments, fault = run_case(submission, problem, case)
            except (FileNotFoundError, NameError) as cause:  # A formula knows only the dimensions here.
                fault = f"not checked: the data of the case {case['name']} cannot be made: {cause}"
            faults += [fault] * bool(fault)
        outcome = faults[-1] if faults else f"{time_us(submission, arguments):10.1f} us  {problem['passing_means']}"
        print(f"{problem['shape']:{width}}  {problem['match']:13}  {outcome}", flush=True)
        failures += bool(faults)
        submission.calls.clear()
    print(f"{len(submission.problems) - failures} passed, {failures} failed")
    return 1 if failures else 0
