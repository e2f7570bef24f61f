"""Kernel.save, and the family that it writes, without Python."""

import json
import math
import subprocess

import pytest
import torch
from described import FORGETS_WEIGHTS, NEEDS_FOURS, SOUND, SOURCE, randn, weigh
from support import DEVICE, assert_equal
from tuner._installation import command

import tuner


def run(*words):
    done = subprocess.run([command(), *map(str, words), "--json"], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def test_a_saved_family_has_its_winners_and_tunes_alone(tmp_path):
    def tuned():
        kernel = weigh("saved", [SOUND, NEEDS_FOURS], constraints=["flaw == 0 or n % 4 == 0"])
        kernel.tune(randn(64), randn(64), reference=torch.mul)
        return kernel

    kernel = tuned()
    folder = kernel.save(tmp_path / "families/saved")
    answer = run("best", folder, "--shape", "n=64")
    assert (answer["config"], answer["verified"], answer["reference"]) == ({"flaw": NEEDS_FOURS}, True, "default")
    assert kernel.best(shape={"n": 64})["verified"]
    assert run("tune", folder, "--shape", "n=128", "--no-profile")["results"][0]["winner"]
    x, w = randn(64), randn(64)
    assert_equal(tuner.run(folder, x, w), x * w)

    written = (folder / "family.json").stat().st_mtime_ns
    tuned().save(folder)
    assert (folder / "family.json").stat().st_mtime_ns == written

    # The recorded outputs hold the default to the callable.
    manifest = json.loads((folder / "family.json").read_text())
    (folder / "family.json").write_text(json.dumps(manifest | {"parameters": {"flaw": [FORGETS_WEIGHTS]}}))
    with pytest.raises(AssertionError, match="fails its own check"):
        run("tune", folder)
    with pytest.raises(FileExistsError, match="overwrite=True"):
        kernel.save(folder)
    assert (
        json.loads((kernel.save(folder, overwrite=True) / "family.json").read_text())["parameters"]
        == manifest["parameters"]
    )


def test_a_default_that_was_wrong_does_not_become_the_reference(tmp_path):
    kernel = weigh("wrong_default", [FORGETS_WEIGHTS, NEEDS_FOURS])
    kernel.tune(randn(64), randn(64), reference=torch.mul)
    folder = kernel.save(tmp_path)
    assert run("best", folder, "--shape", "n=64")["config"] == {"flaw": NEEDS_FOURS}
    with pytest.raises(AssertionError, match="no winner that fits"):
        run("best", folder, "--shape", "n=66")


def test_special_inputs_are_recorded(tmp_path):
    kernel = tuner.Kernel(
        SOURCE, "scatter", args={"x": "f32[n]", "places": "i32[n]", "y": "out f32[n]"}, grid="n", block=1
    )
    sizes = set()

    def inputs(n):
        sizes.add(n)
        return randn(n), torch.randperm(n, device=DEVICE)

    x, places = inputs(48)
    kernel.tune(x, places.int(), reference=lambda x, places: x[places.argsort()], inputs=inputs)
    assert len(sizes) > 3
    folder = kernel.save(tmp_path)
    assert [case["name"] for case in json.loads((folder / "family.json").read_text())["cases"]] == ["recorded1"]
    assert run("best", folder, "--shape", "n=48")["verified"]


def test_an_infinite_scalar_can_be_tuned_but_not_saved(tmp_path):
    args = {"alpha": "f32", "x": "f32[n]", "y": "inout f32[n]", "old": "out f32[n]", "grew": "out bool[n]", "n": "i32"}
    kernel = tuner.Kernel(SOURCE, "accumulate", name="infinite", args=args, grid="cdiv(n, 32)", block=32)
    kernel.tune(randn(8), randn(8), alpha=-math.inf, reference=lambda x, y, alpha: (y + alpha * x, y, alpha * x > 0))
    with pytest.raises(ValueError, match="alpha was -inf"):
        kernel.save(tmp_path)


def test_an_untuned_kernel_says_that_nothing_vouches_for_it(tmp_path):
    folder = weigh("never_tuned", [SOUND]).save(tmp_path)
    assert "compared with nothing" in json.loads((folder / "family.json").read_text())["description"]
    assert run("check", folder, "--shape", "n=8")["family"] == "never_tuned"
