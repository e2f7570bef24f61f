"""The kernels of tests/families/described.cu."""

import pathlib

import torch
from support import DEVICE

import tuner

FAMILIES = pathlib.Path("tests/families").absolute()
SOURCE = FAMILIES / "described.cu"
SOUND, FORGETS_WEIGHTS, NEEDS_FOURS, WRITES_NOWHERE, NEEDS_SEVERAL = range(5)


def weigh(name, flaws, source=SOURCE, **more):
    """y = x * w. Of the flaws, the later are the faster."""
    return tuner.Kernel(
        source,
        "weigh",
        name=name,
        parameters={"flaw": flaws},
        args={"x": "f32[n]", "w": "f32[n]", "y": "out f32[n]", "n": "i32", "flaw": "i32"},
        grid="cdiv(n, 32)",
        block=32,
        **more,
    )


def randn(*extents):
    return torch.randn(*extents, device=DEVICE)


def outcomes(tuning):
    return {record["flaw"]: record["outcome"] for record in tuning.records()}
