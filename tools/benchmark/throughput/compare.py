"""Trials per minute of tuner and of Kernel Tuner, on every configuration of the family in this folder.

usage: python3 compare.py TUNER_COMMAND...

It needs a GPU, and the packages kernel_tuner and cupy. Both tuners start with cold caches and verify every trial.
tuner's time is that of its whole process; Kernel Tuner's leaves out Python's start and the making of the inputs.
"""

import importlib
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

FOLDER = Path(__file__).resolve().parent


def run_tuner(command: list[str], scratch: Path) -> tuple[int, float]:
    """Gives the number of trials that passed, and the seconds taken."""
    arguments = ["tune", str(FOLDER), "--strategy", "exhaustive", "--budget", "1h", "--json"]
    environment = os.environ | {"TUNER_CACHE": str(scratch / "cache"), "TUNER_DB": str(scratch / "tuner.db")}

    started = time.monotonic()
    finished = subprocess.run(command + arguments, env=environment, stdout=subprocess.PIPE, check=True)
    seconds = time.monotonic() - started

    result = json.loads(finished.stdout)["results"][0]
    print(f"tuner compiled {result['kernels_compiled']} kernels; seconds: {result['seconds']}", flush=True)
    return int(result["outcomes"]["ok"]), seconds


def run_kernel_tuner(scratch: Path) -> tuple[int, float]:
    """Gives the number of trials that passed, and the seconds taken."""
    os.environ |= {"CUPY_CACHE_DIR": str(scratch / "cupy"), "CUDA_CACHE_PATH": str(scratch / "cuda")}
    kernel_tuner = importlib.import_module("kernel_tuner")
    numpy = importlib.import_module("numpy")

    manifest = json.loads((FOLDER / "family.json").read_text())
    rows, width = manifest["shapes"][0]["rows"], manifest["shapes"][0]["width"]
    x = numpy.random.default_rng(0).integers(0, 101, (rows, width), dtype=numpy.int32)
    expected = x.cumsum(axis=1, dtype=numpy.int32)

    started = time.monotonic()
    results, _ = kernel_tuner.tune_kernel(
        "row_scan",
        (FOLDER / "row_scan.cu").read_text(),
        rows,
        [x, numpy.zeros_like(x), numpy.int32(width)],
        manifest["parameters"],
        grid_div_x=[],
        block_size_names=["BLOCK"],
        answer=[None, expected, None],
        compiler_options=["-std=c++17"],
        lang="cupy",
        quiet=True,
    )
    seconds = time.monotonic() - started
    return sum(isinstance(result.get("time"), float) for result in results), seconds


def report(name: str, trials: int, seconds: float) -> float:
    per_minute = 60 * trials / seconds
    print(f"{name}: {trials} verified trials in {seconds:.1f} s, {per_minute:.1f} a minute", flush=True)
    return per_minute


def main() -> None:
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as scratch:
        ours = report("tuner", *run_tuner(sys.argv[1:], Path(scratch)))
        theirs = report("Kernel Tuner", *run_kernel_tuner(Path(scratch)))
    print(f"ratio: {ours / theirs:.1f}")


if __name__ == "__main__":
    main()
