"""Times the installed Python package beside PyTorch on the first GPU. See docs/performance.md.

python tools/benchmark/library/python_calls.py [--only host|qr]
"""

import argparse
import itertools
import statistics
import time
from collections.abc import Callable, Mapping
from functools import partial

import torch

import tuner

Call = Callable[[], object]

HOST_ROUNDS = 101
HOST_CALLS = 100  # Few enough that the driver's queue never fills.
QR_ROUNDS = 7
QR_SHAPES = [
    (40, 176, 176),
    (16, 512, 512),
    (1, 1024, 1024),
    (4, 2048, 2048),
    (1, 4096, 4096),
    (64, 4096, 8),
    (64, 1024, 64),
    (1, 65536, 64),
    (1, 16384, 512),
]


def medians_by_turns(calls: Mapping[str, Call], time_us: Callable[[Call], float], rounds: int) -> dict[str, float]:
    for call in calls.values():
        time_us(call)
    samples = [[time_us(call) for call in calls.values()] for _ in range(rounds)]
    return dict(zip(calls, map(statistics.median, zip(*samples, strict=True)), strict=True))


def host_time_us(call: Call) -> float:
    torch.cuda.synchronize()
    start = time.perf_counter()
    for _ in range(HOST_CALLS):
        call()
    return 1e6 * (time.perf_counter() - start) / HOST_CALLS


def compare_host_times() -> None:
    x, y = torch.randn(2, 4096, device="cuda")
    image, matrices = torch.rand(2, 4, 16, 16, 3, device="cuda"), torch.randn(20, 32, 32, device="cuda")
    logits, scores, last = torch.randn(4, 16, 16, device="cuda"), x[:4], torch.arange(4, device="cuda")
    every_other, scan = x[::2], tuner.op("scan")
    thresholds = itertools.cycle([0.25, 0.75])
    calls: dict[str, Call] = {
        "x * 2": lambda: x * 2,
        "scan(x)": lambda: scan(x),
        "run('scan', x)": lambda: tuner.run("scan", x),
        "run('scan', x, out=y)": lambda: tuner.run("scan", x, out=y),
        "run('sum', x, shape=...)": lambda: tuner.run("sum", x, shape={"deterministic": "on"}),
        "run('grayscale', image), folded": lambda: tuner.run("grayscale", image),
        "run('qr', matrices), two outputs": lambda: tuner.run("qr", matrices),
        "run('mask_iou', ...), three of each": lambda: tuner.run("mask_iou", logits, scores, last, threshold=0.5),
        "the same, with a scalar that changes": lambda: tuner.run(
            "mask_iou", logits, scores, last, threshold=next(thresholds)
        ),
        "run('scan', x[::2]), with a copy": lambda: tuner.run("scan", every_other),
        "x[::2].contiguous() * 2": lambda: every_other.contiguous() * 2,
        "torch.ops.tuner.scan(x)": partial(scan.torch_op, x),
    }
    times = medians_by_turns(calls, host_time_us, HOST_ROUNDS)
    print(f"\n{'warm call':<38}{'host':>8}{'of x * 2':>10}")
    for name, time_us in times.items():
        print(f"{name:<38}{time_us:>8.2f}{time_us / times['x * 2']:>9.2f}x")


def cold_time_us(flush: torch.Tensor, call: Call) -> float:
    """From an idle GPU, so the host's share counts too. An untimed call warms the host's caches, as a loop would."""
    call()
    start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))  # type: ignore[no-untyped-call]
    flush.sum()
    torch.cuda.synchronize()
    start.record()
    call()
    end.record()
    end.synchronize()
    return 1e3 * float(start.elapsed_time(end))


def errors_in_epsilons(a: torch.Tensor) -> tuple[float, float]:
    """The worst ||A - QR|| / ||A|| and ||Q^T Q - I||, in the 1-norm and FP64."""
    q, r = (factor.double() for factor in tuner.linalg.qr(a))
    norm = partial(torch.linalg.matrix_norm, ord=1)
    residual = norm(a - q @ r) / norm(a.double())
    departure = norm(q.mT @ q - torch.eye(q.shape[-1], device="cuda"))
    return residual.max().item() * 2**23, departure.max().item() * 2**23


def compare_qr() -> None:
    time_us = partial(cold_time_us, torch.ones(64 << 20, device="cuda"))
    print(f"\n{'batch x m x n':<18}{'torch':>9}{'tuner':>9}{'faster':>9}{'A - QR':>9}{'QtQ - I':>9}")
    ratios = []
    for extents in QR_SHAPES:
        a = torch.randn(extents, device="cuda")
        calls: dict[str, Call] = {"torch": partial(torch.linalg.qr, a), "tuner": partial(tuner.linalg.qr, a)}
        theirs, ours = medians_by_turns(calls, time_us, QR_ROUNDS).values()
        ratios.append(theirs / ours)
        errors = "".join(f"{error:>9.1f}" for error in errors_in_epsilons(a))
        print(f"{' x '.join(map(str, extents)):<18}{theirs:>9.0f}{ours:>9.0f}{ratios[-1]:>8.1f}x{errors}")
    print(f"{'geometric mean':<36}{statistics.geometric_mean(ratios):>8.1f}x")


def main() -> None:
    tables = {"host": compare_host_times, "qr": compare_qr}
    parser = argparse.ArgumentParser(description="Times the Python package beside PyTorch.")
    parser.add_argument("--only", choices=tables, help="print just this table")
    only = parser.parse_args().only

    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}. Medians, in microseconds.")
    for name, compare in tables.items():
        if only in (None, name):
            compare()


if __name__ == "__main__":
    main()
