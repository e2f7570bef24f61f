"""Every built-in family against PyTorch, on a real GPU. tests/gpu/python_test.c runs it."""

import concurrent.futures
import importlib.util
import json
import pathlib
import tempfile
import unittest

import torch

import tuner


def small_integers(count: int) -> torch.Tensor:
    """Their sums are exact in any order."""
    return torch.randint(-3, 4, (count,), device="cuda").float()


class Families(unittest.TestCase):
    def test_sum(self) -> None:
        for count in (1, 1001, 3_276_800):
            x = small_integers(count)
            self.assertEqual(tuner.run("sum", x).item(), x.sum().item())
            self.assertEqual(tuner.run("sum", x, shape={"deterministic": "on"}).item(), x.sum().item())

    def test_scan(self) -> None:
        for count in (1, 1001, 4_194_304):
            x = small_integers(count)
            self.assertTrue(torch.equal(tuner.run("scan", x), x.cumsum(0)))

    def test_grayscale(self) -> None:
        weights = torch.tensor([0.299, 0.587, 0.114], device="cuda")
        images = torch.rand(2, 37, 53, 3, device="cuda")
        expected = (images * weights).sum(-1)
        torch.testing.assert_close(tuner.run("grayscale", images), expected)
        torch.testing.assert_close(tuner.run("grayscale", images[0]), expected[0])
        torch.testing.assert_close(tuner.run("grayscale", images.permute(0, 3, 1, 2).contiguous()), expected)

        levels = (255 * images).to(torch.uint8)
        gray = tuner.run("grayscale", levels)
        self.assertEqual(gray.dtype, torch.uint8)
        torch.testing.assert_close(gray.float(), (levels * weights).sum(-1) - 0.5, rtol=0, atol=0.501)  # Truncated.

    def test_qr(self) -> None:
        for extents in ((20, 32, 32), (32, 32), (40, 176, 176)):
            a = torch.randn(extents, device="cuda")
            h, tau = tuner.run("qr", a)
            self.assertEqual((h.shape, tau.shape), (a.shape, a.shape[:-1]))

            h, tau, a = h.cpu().double(), tau.cpu().double(), a.cpu().double()
            torch.testing.assert_close(torch.linalg.householder_product(h, tau) @ h.triu(), a, rtol=0, atol=1e-4)
            torch.testing.assert_close(h.triu().abs(), torch.geqrf(a).a.triu().abs(), rtol=0, atol=1e-2)

    def test_mask_iou(self) -> None:
        logits = torch.randn(20, 37, 53, device="cuda").repeat(2, 1, 1) + 0.5 * torch.randn(40, 37, 53, device="cuda")
        scores, last = torch.rand(40, device="cuda"), torch.randint(-1, 4, (40,), device="cuda")
        masks = (logits > 0).flatten(1)
        iou = (masks[:, None] & masks).sum(-1) / (masks[:, None] | masks).sum(-1).clamp(min=1)
        for reverse in (False, True):
            behind = last[:, None] < last if reverse else last[:, None] > last
            expected = ((iou >= 0.65) & behind & (last > -1)).any(1)
            self.assertTrue(expected.any())

            kept, all_scores, flags = tuner.run("mask_iou", logits, scores, last, threshold=0.65, reverse=reverse)
            self.assertTrue(torch.equal(flags.bool(), expected) and torch.equal(all_scores, scores))
            self.assertTrue(torch.equal(kept, logits.masked_fill(expected[:, None, None], -10)))


class Calls(unittest.TestCase):
    def test_work_is_ordered_on_the_current_stream(self) -> None:
        x = torch.zeros(1001, device="cuda")
        tuner.run("sum", x)
        torch.cuda.synchronize()
        with torch.cuda.stream(torch.cuda.Stream()):
            tuner.run("sum", x.fill_(0))
            torch.cuda._sleep(50_000_000)
            self.assertEqual(tuner.run("sum", x.fill_(1)).item(), 1001)

    def test_threads_run_on_streams_of_their_own(self) -> None:
        def all_right(_: int) -> bool:
            with torch.cuda.stream(torch.cuda.Stream()):
                x = small_integers(4_194_304)
                results = [tuner.run("scan", x) for _ in range(20)]
                return all(torch.equal(result, x.cumsum(0)) for result in results)

        with concurrent.futures.ThreadPoolExecutor(4) as pool:
            self.assertEqual(list(pool.map(all_right, range(4))), [True] * 4)

    def test_a_graph_replays_on_new_data(self) -> None:
        x, a = small_integers(4_194_304), torch.randn(40, 176, 176, device="cuda")
        tuner.run("scan", x)
        tuner.run("qr", a)
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            y = tuner.run("scan", x)
            h, _ = tuner.run("qr", a)

        for _ in range(3):
            x.copy_(small_integers(len(x)))
            a.normal_()
            graph.replay()
            self.assertTrue(torch.equal(y, x.cumsum(0)))
            torch.testing.assert_close(h, tuner.run("qr", a)[0])

    def test_a_slice_at_any_offset_is_right_or_refused(self) -> None:
        x = small_integers(1005)
        for offset in range(5):
            part = x[offset : offset + 1001]
            try:
                self.assertEqual(tuner.run("sum", part).item(), part.sum().item())
            except ValueError as refusal:
                self.assertRegex(str(refusal), "must be aligned")
                self.assertNotEqual(offset % 4, 0)

    def test_autograd_notices_that_a_saved_tensor_is_overwritten(self) -> None:
        values = {"type": "f32", "count": 1024, "role": "inout"}
        steps = [{"memset": "y"}]
        with tempfile.TemporaryDirectory() as clear:
            manifest = {"format": 1, "name": "clear", "buffers": {"y": values}, "steps": steps, "reference": steps}
            (pathlib.Path(clear) / "family.json").write_text(json.dumps(manifest))

            for overwrite in (lambda y: tuner.run("scan", torch.ones_like(y), out=y), lambda y: tuner.run(clear, y)):
                weight, saved = torch.ones(1024, device="cuda", requires_grad=True), torch.ones(1024, device="cuda")
                loss = (weight * saved).sum()
                overwrite(saved)
                with self.assertRaisesRegex(RuntimeError, "modified by an inplace operation"):
                    loss.backward()

        with torch.inference_mode():
            y = torch.empty(4, device="cuda")
            self.assertEqual(tuner.run("scan", torch.ones_like(y), out=y).tolist(), [1, 2, 3, 4])

    def test_a_wrong_tensor_is_named(self) -> None:
        a = torch.zeros(32, 32, device="cuda")
        for message, wrong in [
            ("type f64", a.double()),
            ("device cpu", a.cpu()),
            ("not contiguous", a.T),
            ("should have", a[:16]),
            ("gradient", a.clone().requires_grad_()),
        ]:
            with self.subTest(message), self.assertRaisesRegex(ValueError, message):
                tuner.run("qr", wrong)

    @unittest.skipUnless(importlib.util.find_spec("cupy"), "CuPy is not installed")
    def test_cupy(self) -> None:
        import cupy

        x = small_integers(1001).cpu()
        with cupy.cuda.Stream(non_blocking=True):
            on_gpu = cupy.asarray(x.numpy())
            y = tuner.run("scan", on_gpu)
            self.assertIsInstance(y, cupy.ndarray)
            self.assertEqual(y.tolist(), x.cumsum(0).tolist())
            with self.assertRaisesRegex(ValueError, "not contiguous"):
                tuner.run("scan", on_gpu[::2])


if __name__ == "__main__":
    torch.manual_seed(0)
    unittest.main(verbosity=2)
