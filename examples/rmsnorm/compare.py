"""Times the tuned RMSNorm beside PyTorch's and an autotuned Triton kernel, by turns, with a cold L2."""

import statistics

import torch
import triton
import triton.language as tl
from rmsnorm import reference, rmsnorm

ROUNDS = 5
SHAPES = [(8192, 4096), (16384, 768)]


@triton.autotune([triton.Config({}, num_warps=warps) for warps in (1, 2, 4, 8, 16)], key=["cols"])
@triton.jit
def normalise_row(x, w, y, cols, eps, span: tl.constexpr):
    start = tl.program_id(0).to(tl.int64) * cols
    places = tl.arange(0, span)
    row = tl.load(x + start + places, mask=places < cols, other=0).to(tl.float32)
    weights = tl.load(w + places, mask=places < cols).to(tl.float32)
    scale = tl.rsqrt(tl.sum(row * row) / cols + eps)
    tl.store(y + start + places, row * scale * weights, mask=places < cols)


def with_triton(x, w):
    y = torch.empty_like(x)
    normalise_row[(len(x),)](x, w, y, len(w), 1e-6, triton.next_power_of_2(len(w)))
    return y


def captured(peer, x, w):
    """In a graph, every peer costs the host the same."""
    torch.testing.assert_close(peer(x, w), reference(x, w))
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        peer(x, w)
    return graph


def compare(rows, cols):
    x = torch.randn(rows, cols, device="cuda", dtype=torch.bfloat16)
    w = torch.randn(cols, device="cuda", dtype=torch.bfloat16)
    rmsnorm.tune(x, w, reference=reference)

    peers = {"tuner": rmsnorm, "PyTorch": reference, "Triton": with_triton}
    graphs = {name: captured(peer, x, w) for name, peer in peers.items()}
    times_us = {name: [] for name in peers}
    for _ in range(ROUNDS):
        for name, graph in graphs.items():
            times_us[name].append(1000 * triton.testing.do_bench(graph.replay, warmup=5, rep=25, return_mode="median"))
    print(
        f"bf16 [{rows}, {cols}]:",
        ", ".join(f"{name} {statistics.median(each):.1f} us" for name, each in times_us.items()),
    )


if __name__ == "__main__":
    print(torch.cuda.get_device_name())
    for shape in SHAPES:
        compare(*shape)
