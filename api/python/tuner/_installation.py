"""Where the `tuner` command is, and where it finds NVIDIA's wheels."""

import os
import sys
from pathlib import Path


def command() -> str:
    """The `tuner` program that came with this package."""
    return str(Path(__file__).absolute().parent / "bin" / "tuner")


def announce_cuda_wheels() -> None:
    """Tells libtuner, and the programs that this process starts, where NVIDIA's wheels are on `sys.path`."""
    folders = (os.path.abspath(os.path.join(entry, "nvidia")) for entry in sys.path if entry)
    if found := [folder for folder in folders if os.path.isdir(folder)]:
        os.environ["TUNER_CUDA_WHEELS"] = os.pathsep.join(found)
