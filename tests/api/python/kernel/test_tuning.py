"""Kernel.tune, with the real command and its workers."""

import contextlib
import io
import json
import os
import pathlib
import signal
import subprocess
import sys
import time

import pandas
import pytest
import torch
import torch.nn.functional as F  # noqa: N812
from described import (
    FAMILIES,
    FORGETS_WEIGHTS,
    NEEDS_FOURS,
    NEEDS_SEVERAL,
    SOUND,
    SOURCE,
    WRITES_NOWHERE,
    outcomes,
    randn,
    weigh,
)
from support import DEVICE, assert_equal, compiled
from tuner._installation import command

import tuner


def processes_of(kernel):
    lines = []
    for process in filter(str.isdigit, os.listdir("/proc")):
        with contextlib.suppress(OSError):  # It has ended meanwhile.
            lines.append(pathlib.Path("/proc", process, "cmdline").read_bytes())
    return [line for line in lines if kernel.op.family.encode() in line]


def test_the_sketch_tunes_once_and_its_winner_is_used_at_once(monkeypatch):
    def make(source):
        return tuner.Kernel(
            source,
            "rmsnorm<BLOCK>",
            parameters={"BLOCK": [128, 256, 512]},
            args={"x": "f32[rows, cols]", "w": "f32[cols]", "y": "out f32[rows, cols]", "cols": "i32"},
            grid="rows",
            block="BLOCK",
            include=[FAMILIES],
        )

    def reference(x, w):
        shapes.append(x.shape)
        return F.rms_norm(x, x.shape[-1:], w)

    terminal = io.StringIO()
    terminal.isatty = lambda: True
    monkeypatch.setattr(sys, "stderr", terminal)
    shapes, rmsnorm = [], make(SOURCE.read_text())
    x, w = randn(2, 16, 3).transpose(1, 2), randn(16).requires_grad_()
    traced = compiled(lambda x, w: rmsnorm(x, w) + 1)
    traced(x, w.detach())

    tuning = rmsnorm.tune(x, w, reference=reference)
    assert (tuning.config, tuning.shape, tuning.new_trials) == ({"BLOCK": 512}, {"rows": 6, "cols": 16}, 3)
    assert shapes[0] == x.shape
    assert len(set(shapes)) > 5
    assert "\rrmsnorm rows=6,cols=16: " in terminal.getvalue()
    assert rmsnorm.best(x, w)["config"] == tuning.config
    assert rmsnorm.best(x[:, :2], w)["match"] == "nearest_shape"
    with torch.no_grad():
        torch.testing.assert_close(traced(x, w), reference(x, w) + 1)

    frame = pandas.DataFrame(tuning.records())
    assert frame.BLOCK.tolist() == [512, 256, 128]
    assert frame.winner.tolist() == [True, False, False]
    assert "BLOCK  time us" in str(tuning)
    assert "<td>512</td>" in tuning._repr_html_()

    shapes.clear()
    again = make(SOURCE.read_text()).tune(randn(6, 16), w, reference=reference)
    assert (again.new_trials, again.records(), shapes) == (0, tuning.records(), [(6, 16)])
    assert make(SOURCE.read_text().replace("2048", "1024")).best(x, w)["match"] == "default"
    assert rmsnorm.tune(randn(5, 16), w, reference=reference, trials=2).new_trials == 2


def test_flawed_variants_lose_and_leave_this_process_whole():
    kernel = weigh("flawed", [SOUND, FORGETS_WEIGHTS, WRITES_NOWHERE])
    x, w = randn(64), torch.ones(64, device=DEVICE)
    before, state = x.clone(), torch.get_rng_state()

    tuning = kernel.tune(x, w, reference=lambda x, w: x.mul_(w))
    assert outcomes(tuning) == {SOUND: "ok", FORGETS_WEIGHTS: "wrong", WRITES_NOWHERE: "crashed"}
    assert_equal(x, before)
    assert_equal(kernel(x, x), x * x)
    assert torch.equal(torch.get_rng_state(), state)
    assert not processes_of(kernel)


def test_a_winner_that_fails_at_another_shape_is_not_used_there():
    kernel = weigh("tail", [SOUND, NEEDS_FOURS])
    tuning = kernel.tune(randn(64), randn(64), reference=torch.mul)
    assert tuning.config == {"flaw": NEEDS_FOURS}
    assert "n % 4 == 0" in str(tuning)
    x, w = randn(66), randn(66)
    assert_equal(kernel(x, w), x * w)


def test_a_difference_over_a_few_elements_bars_only_such_shapes(tmp_path):
    kernel = weigh("short", [NEEDS_SEVERAL])
    assert 'runs only where "n >= 16"' in str(kernel.tune(randn(640), randn(640), reference=torch.mul))
    x, w = randn(100), randn(100)
    assert kernel.best(x, w)["match"] == "nearest_shape"
    for call in (weigh("short", [NEEDS_SEVERAL]), tuner.op(kernel.save(tmp_path))):
        assert_equal(call(x, w), x * w)
        with pytest.raises(tuner.TunerError, match="n >= 16"):
            call(x[:2], w[:2])

    assert kernel.tune(x[:8], w[:8], reference=torch.mul).config
    assert_equal(kernel(x[:8], w[:8]), (x * w)[:8])


def test_a_reference_may_refuse_other_shapes_or_take_too_long_there():
    def reference(x, w):
        if len(x) == 65:
            time.sleep(60)
        return (x * w).view(64)

    kernel = weigh("refusing", [SOUND, NEEDS_FOURS])
    tuning = kernel.tune(randn(64), randn(64), reference=reference, timeout=1)
    assert "TimeoutError: it was still running after 1 s" in str(tuning)
    assert "for this shape only" in str(tuning)
    assert kernel.best(shape={"n": 66})["config"] == {"flaw": SOUND}


def test_a_wrong_reference_leaves_no_trace_once_it_is_mended(tmp_path):
    kernel, x, w = weigh("mended", [SOUND]), randn(64), randn(64)
    with pytest.raises(tuner.TuningError, match="wrong: y") as raised:
        kernel.tune(x, w, reference=torch.add)
    assert outcomes(raised.value.tuning) == {SOUND: "wrong"}
    with pytest.raises(ValueError, match="tune before you save"):
        kernel.save(tmp_path)
    with pytest.raises(tuner.TuningError, match="must use its arguments"):
        kernel.tune(x, w, reference=lambda x, _: x * w)

    assert kernel.tune(x, w, reference=torch.mul).config == {"flaw": SOUND}
    assert kernel.best(shape={"n": 33})["match"] == "nearest_shape"


def test_nor_does_one_that_judged_the_same_code_under_another_description():
    x, w = randn(64), randn(64)
    weigh("redescribed", [SOUND, FORGETS_WEIGHTS]).tune(x, w, reference=lambda x, w: x)
    tuning = weigh("redescribed", [FORGETS_WEIGHTS, SOUND]).tune(x, w, reference=torch.mul)
    assert outcomes(tuning) == {SOUND: "ok", FORGETS_WEIGHTS: "wrong"}


def test_nor_does_one_whose_tuning_was_interrupted(monkeypatch):
    def interrupt_after_the_search(progress, line):
        if "new trials" in line:
            raise KeyboardInterrupt

    kernel, x, w = weigh("cut_short", [SOUND]), randn(64), randn(64)
    with monkeypatch.context() as patch:
        patch.setattr("tuner.kernel._progress.Progress.show", interrupt_after_the_search)
        with pytest.raises(KeyboardInterrupt):
            kernel.tune(x, w, reference=torch.add)
    assert kernel.tune(x, w, reference=torch.mul).config == {"flaw": SOUND}


@pytest.mark.parametrize(("change", "n"), [("code", 64), ("value", 64), ("value", 48)])
def test_a_changed_reference_drops_the_winners_of_all_shapes(change, n, tmp_path):
    def reference(x, w):
        return x * w ** settings["power"]

    kernel, settings = weigh(f"changed_{change}_{n}", [SOUND, FORGETS_WEIGHTS]), {"power": 0}
    for size in (64, 32):
        assert kernel.tune(randn(size), randn(size), reference=reference).config == {"flaw": FORGETS_WEIGHTS}

    settings["power"] = 1
    tuning = kernel.tune(randn(n), randn(n), reference=torch.mul if change == "code" else reference)
    assert tuning.config == {"flaw": SOUND}
    x, w = randn(32), randn(32)
    assert_equal(kernel(x, w), x * w)
    assert json.loads((kernel.save(tmp_path) / "family.json").read_text())["shapes"] == [{"n": n}]


def test_references_that_agree_keep_each_others_winners_and_search_nothing_again():
    def tune(n, wrap=lambda x: x):
        return kernel.tune(wrap(randn(n)), wrap(randn(n)), reference=lambda x, w: (x * w).reshape(n))

    kernel = weigh("agreeing", [SOUND])
    assert [tune(n).new_trials for n in (64, 32, 64, 32)] == [1, 1, 0, 0]
    assert tune(64, lambda x: x.cpu().numpy()).new_trials == 0
    assert [kernel.best(shape={"n": n})["match"] for n in (64, 32)] == ["exact", "exact"]


@pytest.mark.parametrize(
    ("options", "raised", "message"),
    [
        ({"reference": lambda x, w: 1 / 0}, ZeroDivisionError, "division"),
        ({"reference": lambda x, w: x[1:]}, ValueError, r"gave y the extents \[7\], but it should have \[8\]"),
        ({"reference": lambda x, w: None}, ValueError, r"must return \(y\)"),
        ({"reference": torch.zeros(8)}, TypeError, "take functions"),
        ({"reference": torch.mul, "budget": 0}, ValueError, "budget"),
        ({"reference": torch.mul, "alpha": 2}, ValueError, 'no scalar "alpha"'),
    ],
)
def test_a_mistake_is_raised_before_anything_starts(options, raised, message):
    with pytest.raises(raised, match=message):
        weigh("mistaken", [SOUND]).tune(randn(8), randn(8), **options)


def test_an_argument_of_the_wrong_type_is_refused_even_if_it_would_pass():
    args = {"x": "f32[n]", "w": "f32[n]", "y": "out f32[n]", "n": "f32", "flaw": "i32 = 0"}
    with pytest.raises(tuner.TuningError, match=r"f32 is passed, but the kernel takes i32; write .i32.$"):
        tuner.Kernel(SOURCE, "weigh", args=args, grid="n", block=1).tune(randn(8), randn(8), reference=torch.mul)


def test_scalars_inouts_and_several_outputs():
    def reference(x, y, alpha, n=None):
        alphas.add((alpha, n))
        before = y.clone()
        y.add_(x, alpha=alpha)
        return before, alpha * x > 0

    args = {
        "alpha": "f32",
        "x": "f32[n]",
        "y": "inout f32[n]",
        "before": "out f32[n]",
        "grew": "out bool[n]",
        "n": "i32",
    }
    kernel = tuner.Kernel(SOURCE, "accumulate", args=args, grid="cdiv(n, 32)", block=32)
    alphas, x, y = set(), randn(40), randn(40)
    before = y.clone()
    kernel.tune(x, y, alpha=-2.0, reference=reference)
    assert alphas == {(-2.0, None)}
    assert_equal(y, before)
    assert_equal(kernel(x, y, alpha=4.0), (before + 4 * x, before, x > 0))


def test_indices_are_valid_at_every_shape():
    def reference(table, indices):
        assert indices.min() >= 0
        largest.append(int(indices.max()) - len(table))
        return table[indices]

    args = {"table": "f32[words, width]", "indices": "i64[n]", "y": "out f32[n, width]", "width": "i32"}
    kernel = tuner.Kernel(SOURCE, "gather_rows", args=args, grid="n", block=32)
    largest = []
    tuning = kernel.tune(randn(50, 8), torch.randint(50, (4, 25), device=DEVICE), reference=reference)
    assert max(largest) < 0
    assert not tuning.remarks
    assert kernel.best(shape={"words": 20, "width": 5, "n": 33})["match"] == "nearest_shape"


def test_narrow_indices_are_not_served_for_a_table_that_they_cannot_span(tmp_path):
    def reference(table, indices):
        in_bounds.append(0 <= indices.min() <= indices.max() < len(table))
        return table[indices]

    args = {"table": "f32[words]", "indices": "i64[n]", "y": "out f32[n]", "bits": "i32"}
    kernel = tuner.Kernel(SOURCE, "look_up", parameters={"bits": [40, 16]}, args=args, grid="n", block=1)
    in_bounds, table, indices = [], randn(128_000), torch.randint(128_000, (64,), device=DEVICE)
    assert kernel.tune(table[:40_000], indices % 40_000, reference=reference).config == {"bits": 16}
    assert all(in_bounds)
    for call in (kernel, tuner.op(kernel.save(tmp_path))):
        assert_equal(call(table, indices), table[indices])


def test_offsets_and_a_zeroed_output():
    args = {"x": "f32[n]", "offsets": "i32[parts + 1]", "sums": "zeroed out f32[parts]"}
    kernel = tuner.Kernel(SOURCE, "sum_segments", args=args, grid="parts", block=1)
    offsets = torch.tensor([0, 5, 5, 30, 64], device=DEVICE, dtype=torch.int32)
    tuning = kernel.tune(
        randn(64), offsets, reference=lambda x, at: torch.stack([each.sum() for each in x.split(at.diff().tolist())])
    )
    assert not tuning.remarks


def test_a_range_is_tuned_against_the_callable():
    kernel = weigh("ranged", [SOUND, NEEDS_FOURS], constraints=["flaw == 0 or n % 4 == 0"])
    tuning = kernel.tune(randn(64), randn(64), reference=torch.mul, range={"n": (4, 256)}, trials=2)
    assert tuning.range["shapes"] > 1
    assert "Over n=4..256" in str(tuning)
    assert kernel.best(shape={"n": 200})["config"] == {"flaw": NEEDS_FOURS}


def test_ctrl_c_ends_the_command_and_its_workers():
    def reference(x, w):
        if processes_of(kernel):
            os.kill(os.getpid(), signal.SIGINT)
        return x * w

    kernel, descriptors = weigh("interrupted", [SOUND]), []
    for _ in range(2):
        with pytest.raises(KeyboardInterrupt):
            kernel.tune(randn(8), randn(8), reference=reference)
        assert not processes_of(kernel)
        descriptors.append(len(os.listdir("/proc/self/fd")))
    assert descriptors[1] <= descriptors[0]


def test_they_end_when_python_is_killed(tmp_path):
    script = f"""
import os, numpy, tuner
args = {{"x": "f32[n]", "w": "f32[n]", "y": "out f32[n]", "n": "i32", "flaw": "i32 = 0"}}
kernel = tuner.Kernel({str(SOURCE)!r}, "weigh", name="killed", args=args, grid="n", block=1)
x = numpy.linspace(-1, 1, 8, dtype="float32")
kernel.tune(x, x, reference=lambda x, w: x * w if len(x) == 8 else os.kill(os.getpid(), 9))
"""
    killed = subprocess.run([sys.executable, "-c", script], env=os.environ | {"TMPDIR": str(tmp_path)})
    assert killed.returncode == -signal.SIGKILL

    args = {"x": "f32[n]", "w": "f32[n]", "y": "out f32[n]", "n": "i32", "flaw": "i32 = 0"}
    kernel = tuner.Kernel(SOURCE, "weigh", name="killed", args=args, grid="n", block=1)
    deadline = time.monotonic() + 30
    while (processes_of(kernel) or any(tmp_path.iterdir())) and time.monotonic() < deadline:
        time.sleep(0.05)
    assert not processes_of(kernel)
    assert not any(tmp_path.iterdir())


def test_the_command_alone_says_that_it_needs_python():
    alone = subprocess.run(
        [command(), "tune", weigh("alone", [SOUND]).op.family, "--shape", "n=8"], capture_output=True, text=True
    )
    assert "only its tuner.Kernel can tune it" in alone.stderr
