"""Your own kernel: described in Python, tuned on live arrays, and called like any op."""

from tuner.kernel._description import Launch
from tuner.kernel._kernel import Kernel
from tuner.kernel._report import Tuning, TuningError

__all__ = ["Kernel", "Launch", "Tuning", "TuningError"]
