"""Races mask_iou's winners against PyTorch and a plain copy, on one GPU.

Each is captured in a CUDA graph and replayed after a flush of L2. A sample is the CUPTI span from the start of its
first operation to the end of its last. The contestants take turns, and the table has the medians.
"""

import statistics
from collections.abc import Callable, Sequence

import torch
from torch.profiler import ProfilerActivity, profile

import tuner

MASK_COUNTS = (15, 128, 512)
SIDE = 256
SAMPLES = 30
FLUSH_BYTES = 256 << 20

Tensors = tuple[torch.Tensor, ...]


def suppress(logits: torch.Tensor, scores: torch.Tensor, last_occluded: torch.Tensor) -> Tensors:
    masks = (logits > 0).flatten(1).float()
    both = masks @ masks.T
    areas = masks.sum(1)
    overlapping = both / (areas[:, None] + areas - both).clamp(min=1) >= 0.7
    flags = (overlapping & (last_occluded[:, None] > last_occluded) & (last_occluded > -1)).any(1)
    return torch.where(flags[:, None, None], -10.0, logits), scores.clone(), flags


def draw_scene(count: int) -> Tensors:
    """Discs, of which the last quarter are near copies of the first."""
    originals = torch.arange(count, device="cuda") % (count - count // 4)
    x, y, size = torch.rand(3, count, 1, 1, device="cuda")[:, originals]
    radius = 0.03 + 0.12 * size
    x = x + 0.2 * radius * torch.rand_like(x)
    line = torch.linspace(0, 1, SIDE, device="cuda")
    logits = 8 * (1 - torch.hypot(line - x, line[:, None] - y) / radius)
    return logits, torch.rand(count, device="cuda"), torch.randint(-1, 7, (count,), device="cuda")


def capture(work: Callable[[], object]) -> torch.cuda.CUDAGraph:
    work()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        work()
    return graph


def median_spans_us(graphs: Sequence[torch.cuda.CUDAGraph]) -> list[float]:
    ballast = torch.zeros(FLUSH_BYTES // 4, dtype=torch.int32, device="cuda")
    with profile(activities=[ProfilerActivity.CUDA]) as trace:
        for graph in list(graphs) * SAMPLES:
            torch.cuda._sleep(1000)  # Its kernel marks where a sample ends, and then where the next begins.
            ballast.max()
            torch.cuda._sleep(1000)
            graph.replay()
        torch.cuda.synchronize()

    stretches: list[list[tuple[float, float]]] = []
    on_gpu = [event for event in trace.events() if event.device_type == torch.autograd.DeviceType.CUDA]
    for event in sorted(on_gpu, key=lambda event: event.time_range.start):
        if "spin_kernel" in event.name:
            stretches.append([])
        elif stretches:
            stretches[-1].append((event.time_range.start, event.time_range.end))
    if len(stretches) != 2 * SAMPLES * len(graphs):
        raise RuntimeError("the profiler lost some operations")

    spans = [max(end for _, end in stretch) - stretch[0][0] for stretch in stretches[1::2]]
    return [statistics.median(spans[turn :: len(graphs)]) for turn in range(len(graphs))]


def race(count: int) -> str:
    inputs = draw_scene(count)
    outputs = tuner.run("mask_iou", *inputs)
    for got, expected in zip(outputs, suppress(*inputs), strict=True):
        if not torch.equal(got, expected.to(got.dtype)):
            raise RuntimeError(f"tuner and PyTorch disagree at {count} masks")
    flagged = int(outputs[2].sum())

    works = (lambda: tuner.run("mask_iou", *inputs), lambda: suppress(*inputs), lambda: outputs[0].copy_(inputs[0]))
    ours, pytorch, copy = median_spans_us([capture(work) for work in works])
    return f"{count:5} {flagged:7} {ours:8.2f} {pytorch:10.2f} {pytorch / ours:7.2f}x {copy:8.2f} {ours / copy:7.2f}x"


def main() -> None:
    torch.manual_seed(0)
    print(f"mask_iou on {torch.cuda.get_device_name()}, PyTorch {torch.__version__}")
    print("masks flagged tuner us PyTorch us speed-up  copy us  of copy")
    for count in MASK_COUNTS:
        print(race(count), flush=True)


if __name__ == "__main__":
    main()
