"""The package on the test driver. binding_test.c runs each case, with the folder of a family in $FAMILY."""

import ctypes
import os
import sys
import unittest

import stand_in
import torch_stand_in
from stand_in import ndarray

import tuner

sys.modules["cupy"] = stand_in
sys.modules["torch"] = torch_stand_in
FAMILY = os.environ["FAMILY"]


class Add(unittest.TestCase):
    def test_the_winner_runs_on_the_inferred_shape(self) -> None:
        self.assertEqual(tuner.run(FAMILY, ndarray([64])).tolist(), [2] * 64)
        self.assertEqual(tuner.run(FAMILY, ndarray([3])).tolist(), [1] * 3)
        self.assertEqual(tuner.run(FAMILY, ndarray([3]), addend=-0.5).tolist(), [-0.5] * 3)
        self.assertEqual(tuner.best("add", {"n": 128})["config"], {"TIMES": 2})
        self.assertEqual(tuner.best("add", {"n": 128}, gpu="NVIDIA A100", cc=8.0)["match"], "default")

    def test_outputs_can_be_given(self) -> None:
        y = ndarray([2, 2])
        self.assertIs(tuner.run(FAMILY, ndarray([2, 2]), out=y, addend=7), y)
        self.assertEqual(y.tolist(), [7] * 4)

    def test_a_wrong_argument_is_named(self) -> None:
        x = ndarray([4])
        strided = ndarray([4])
        strided.flags.c_contiguous = False
        for kind, message, inputs, keywords in [
            (TypeError, "builtins.list; tuner takes", [[1.0]], {}),
            (TypeError, "no arrays", [], {}),
            (TypeError, "input 2 is of the type builtins.int", [x, 3], {}),
            (ValueError, "type f64, but should have f32", [ndarray([4], "float64")], {}),
            (ValueError, "input 1 is not contiguous", [strided], {}),
            (ValueError, "aligned to 16 bytes", [ndarray([4], offset=4)], {}),
            (ValueError, "input 2 is on GPU 1", [x, ndarray([4], device=1)], {}),
            (ValueError, r"\[4\], but should have \[5\]", [x], {"shape": {"n": 5}}),
            (ValueError, "one name with one value", [x], {"shape": {"n": "4,m=1"}}),
            (ValueError, r"extents \(3,\), but should have \(4,\)", [x], {"out": ndarray([3])}),
            (ValueError, "y has the type i32", [x], {"out": ndarray([4], "int32")}),
            (ValueError, "y has the device 1", [x], {"out": ndarray([4], device=1)}),
            (ValueError, "out has 2", [x], {"out": (x, x)}),
            (ValueError, 'no scalar "adend"', [x], {"adend": 1}),
            (ValueError, "64 bits", [x], {"addend": 2**63}),
            (TypeError, "must be a number", [x], {"addend": "1"}),
            (tuner.TunerError, "no GPU 1", [ndarray([4], device=1)], {}),
        ]:
            with self.subTest(message), self.assertRaisesRegex(kind, message):
                tuner.run(FAMILY, *inputs, **keywords)

    def test_results_open_and_close(self) -> None:
        with self.assertRaisesRegex(tuner.TunerError, "No such file"):
            tuner.Results("absent")
        with self.assertRaisesRegex(ValueError, "NUL"):
            tuner.Results("a\0b")
        with tuner.Results(os.environ["TUNER_DB"]) as results:
            self.assertEqual(results.run(FAMILY, ndarray([64])).tolist(), [2] * 64)
        with self.assertRaisesRegex(ValueError, "closed"):
            results.run(FAMILY, ndarray([64]))


class Counter(unittest.TestCase):
    def count(self, scratch: int) -> int:
        return tuner.run(FAMILY, shape={"scratch": scratch}, out=ndarray([1], "int32")).tolist()[0]

    def test_the_current_stream_is_used(self) -> None:
        self.assertEqual([self.count(1), self.count(1)], [1, 2])
        ctypes.CDLL("libcuda.so.1").cuStreamCreate(ctypes.byref(stand_in.stream), 0)
        self.assertEqual([self.count(1), self.count(1)], [1, 2])

    def test_large_scratch_comes_from_the_framework(self) -> None:
        self.assertEqual([self.count(1 << 20), self.count(1 << 20)], [1, 1])
        self.assertEqual(stand_in.allocations, [(4 << 20,)] * 2)


class Versions(unittest.TestCase):
    def test_out_and_inout_are_raised_and_inputs_are_not(self) -> None:
        x, y, z = (torch_stand_in.Tensor([1]) for _ in range(3))
        tuner.run(FAMILY, x, y, out=z)
        self.assertEqual([x.version, y.version, z.version], [0, 1, 1])
        _, allocated = tuner.run(FAMILY, x, y)
        self.assertEqual([x.version, y.version, allocated.version], [0, 2, 0])


if __name__ == "__main__":
    unittest.main()
