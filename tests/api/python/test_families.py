"""The built-in families against PyTorch, and calls on streams and in graphs. All need a GPU."""

import concurrent.futures

import pytest
import torch
from support import assert_equal, compiled, integers, needs_gpu

import tuner

pytestmark = needs_gpu


@pytest.mark.parametrize("count", [1, 1001, 4_194_304])
def test_sum_and_scan(count):
    memory = integers(2 * count + 3)
    for x in (memory[:count], memory[3 : count + 3], memory[: 2 * count : 2]):
        assert tuner.run("sum", x).item() == tuner.run("sum", x, shape={"deterministic": "on"}).item() == x.sum().item()
        expected = x.cumsum(0)
        assert_equal(tuner.run("scan", x), expected)
        assert_equal(tuner.run("scan", x, out=x), expected)
        memory.copy_(integers(len(memory)))


def test_grayscale():
    weights = torch.tensor([0.299, 0.587, 0.114], device="cuda")
    images = torch.rand(2, 5, 37, 53, 3, device="cuda")
    expected = (images * weights).sum(-1)
    torch.testing.assert_close(tuner.run("grayscale", images), expected)
    torch.testing.assert_close(tuner.run("grayscale", images[1, 1]), expected[1, 1])
    torch.testing.assert_close(tuner.run("grayscale", images.movedim(-1, -3)), expected)

    levels = (255 * images).to(torch.uint8)
    gray = tuner.run("grayscale", levels)
    assert gray.dtype == torch.uint8
    torch.testing.assert_close(gray.float(), (levels * weights).sum(-1) - 0.5, rtol=0, atol=0.501)  # Truncated.


@pytest.mark.parametrize("reverse", [False, True])
def test_mask_iou(reverse):
    logits = torch.randn(20, 37, 53, device="cuda").repeat(2, 1, 1) + 0.5 * torch.randn(40, 37, 53, device="cuda")
    scores, last = torch.rand(40, device="cuda"), torch.randint(-1, 4, (40,), device="cuda")
    masks = (logits > 0).flatten(1)
    iou = (masks[:, None] & masks).sum(-1) / (masks[:, None] | masks).sum(-1).clamp(min=1)
    behind = last[:, None] < last if reverse else last[:, None] > last
    flags = ((iou >= 0.65) & behind & (last > -1)).any(1)
    assert flags.any()

    def suppress(*inputs):
        return tuner.run("mask_iou", *inputs, threshold=0.65, reverse=reverse)

    expected = (logits.masked_fill(flags[:, None, None], -10), scores, flags.byte())
    assert_equal(suppress(logits, scores, last), expected)
    assert_equal(compiled(suppress, dynamic=True)(logits, scores, last), expected)
    assert suppress(logits[:0], scores[:0], last[:0])[0].shape == (0, 37, 53)


@pytest.mark.parametrize("family", ["scan", "sum", "grayscale", "qr", "mask_iou"])
def test_built_in_ops_pass_opcheck(family):
    inputs = {
        "grayscale": [integers(2, 5, 7, 3)],
        "qr": [torch.randn(2, 3, 8, 8, device="cuda")],
        "mask_iou": [integers(4, 5, 6), integers(4), integers(4).long()],
    }.get(family, [integers(100)])
    torch.library.opcheck(tuner.op(family).torch_op, tuple(inputs))
    assert tuner.op(family).torch_op is getattr(torch.ops.tuner, family).default


@pytest.mark.parametrize("step", [1, 2])
def test_work_is_ordered_on_the_current_stream(step):
    x = torch.zeros(1001 * step, device="cuda")[::step]
    tuner.run("sum", x)
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        tuner.run("sum", x.fill_(0))
        torch.cuda._sleep(50_000_000)
        assert tuner.run("sum", x.fill_(1)).item() == 1001


def test_threads_run_on_streams_of_their_own():
    def all_right(_):
        with torch.cuda.stream(torch.cuda.Stream()):
            x = integers(4_194_304)
            results = [tuner.run("scan", x) for _ in range(20)]
            return all(torch.equal(result, x.cumsum(0)) for result in results)

    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        assert all(pool.map(all_right, range(4)))


@pytest.mark.parametrize("is_warm", [True, False])
def test_a_graph_replays_on_new_data(is_warm):
    x, a = integers(4_194_304 + is_warm), torch.randn(40 + is_warm, 176, 176, device="cuda")

    def step():
        return tuner.run("scan", x), tuner.run("sum", x[1:]), tuner.run("qr", a.mT)[0]

    if is_warm:
        step()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        results = step()

    for _ in range(3):
        x.copy_(integers(len(x)))
        a.normal_()
        graph.replay()
        assert_equal(results[:2], (x.cumsum(0), x[1:].sum(0, keepdim=True)))
        torch.testing.assert_close(results[2], step()[2])
        tuner.op("scan").reload()


def test_running_out_of_memory_is_pytorchs_error(write_family):
    huge = write_family({"x": ("input", "f32", 1), "y": ("output", "u8", 1 << 40)})
    with pytest.raises(torch.OutOfMemoryError):
        tuner.run(huge, integers(1))


@pytest.mark.skipif(torch.cuda.device_count() < 2, reason="needs two GPUs")
def test_the_arrays_gpu_is_used_and_the_current_one_stays():
    for device in ("cuda:0", "cuda:1", "cuda:1"):
        x = integers(1001).to(device)
        assert_equal(tuner.run("scan", x), x.cumsum(0))
        assert torch.cuda.current_device() == 0
