"""Writes a Kernel as a family that needs no Python.

The callable cannot go along. In its place the family trusts its default configuration, which agreed with the callable,
and holds it to outputs that the callable gave. That is weaker, so its winners are earned anew, and say how.
"""

import hashlib
import io
import json
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from tuner._results import default_results
from tuner.kernel import _command
from tuner.kernel._arrays import Elements
from tuner.kernel._description import Manifest, format_manifest
from tuner.kernel._folder import MANIFEST, Folder, condition_of, digest, write_files
from tuner.kernel._progress import Progress
from tuner.kernel._reference import MOST_KEPT_BYTES
from tuner.kernel._report import TuningError
from tuner.kernel._tuning import Tuned, failed_configs, is_tuned

CHECKSUMS = ".saved.json"  # What `save` wrote here, and of which tunings.
MOST_RECORDED_SHAPES = 31


def _choose_reference(manifest: Manifest, folder: Folder, tunings: Sequence[Tuned]) -> None:
    """A configuration that the callable found wrong anywhere must not vouch for others."""
    failed = [config for record in folder.records().values() for config in failed_configs(record)]
    winners = [tuned.record["result"]["winner"] for tuned in tunings]
    defaults = [_default_at(folder, tuned) for tuned in tunings] if failed else []
    if all(winner["gain_over_default"] for winner in winners) and not any(each in failed for each in defaults):
        return

    configs = list({repr(winner["config"]): winner["config"] for winner in winners}.values())
    sound = [config for config in configs if config not in failed]
    manifest["default"] = sound + [config for config in configs if config in failed]
    if len(sound) < len(configs):
        only_tuned = " or ".join(condition_of(tuned.reference.layout.shape) for tuned in tunings)
        manifest["constraints"] = [*manifest.get("constraints", ()), only_tuned]


def _default_at(folder: Folder, tuned: Tuned) -> Any:
    rendered = _command.run(["render", folder.path, *_command.shape_option(tuned.reference.layout.shape)])
    return rendered.document and rendered.document["config"]


def _record_case(tuned: Tuned, name: str, files: dict[str, bytes]) -> Manifest | None:
    """The arrays that `tune` was given and the callable's outputs; of large ones, only what no fill can stand for."""

    def file_of(buffer: str, elements: Elements) -> Manifest:
        content = io.BytesIO()
        np.save(content, elements)
        files[f"{name}/{buffer}.npy"] = content.getvalue()
        return {"file": f"{name}/{buffer}.npy"}

    reference = tuned.reference
    case: Manifest = {"name": name, "if": condition_of(reference.layout.shape)}
    expected = reference.evaluate_examples() if reference.keeps_examples else {}
    is_small = sum(each.nbytes for each in expected.values()) <= MOST_KEPT_BYTES
    is_whole = reference.keeps_examples and (is_small or reference.has_own_inputs)

    kept = [example for example in reference.examples if is_whole or example.may_be_indices]
    case["fill"] = {example.name: file_of(example.name, example.elements) for example in kept}
    if is_whole:
        case["expected"] = {buffer: file_of(f"{buffer}.expected", each) for buffer, each in expected.items()}
    return case if kept or is_whole else None


def _describe_inputs(manifest: Manifest, tunings: Sequence[Tuned], files: dict[str, bytes]) -> None:
    first = tunings[0].reference
    manifest["shapes"] = [tuned.reference.layout.shape for tuned in tunings]
    if first.scalars:
        manifest["scalars"] = first.scalars
    for example in first.examples:
        manifest["buffers"][example.name]["fill"] = example.fill()

    alike = [tuned for tuned in tunings if tuned.reference.scalars == first.scalars][:MOST_RECORDED_SHAPES]
    cases = [_record_case(tuned, f"recorded{number}", files) for number, tuned in enumerate(alike, 1)]
    recorded = [case for case in cases if case]

    # The first case is timed, and varied. Random inputs are no valid ones where order matters.
    is_special = first.has_own_inputs or any(example.has_order for example in first.examples)
    drawn = [] if is_special else [{"name": "drawn"}]
    if recorded:
        has_indices = any(example.may_be_indices for example in first.examples)
        manifest["cases"] = recorded + drawn if has_indices else drawn + recorded
    ranges = {repr(each["range"]): each["range"] for tuned in tunings for each in tuned.record["ranges"].values()}
    if is_special:
        manifest["shapes"] = [tuned.reference.layout.shape for tuned in alike]
    elif ranges:
        manifest["ranges"] = list(ranges.values())


def _make_files(folder: Folder, tunings: Sequence[Tuned]) -> dict[str, bytes]:
    manifest = json.loads(json.dumps(folder.manifest)) | {"reference": "default"}
    files = dict(folder.sources.files)
    if limits := folder.limits():
        manifest["constraints"] = [*manifest.get("constraints", ()), *limits]
    if tunings:
        _choose_reference(manifest, folder, tunings)
        _describe_inputs(manifest, tunings, files)

    evidence = "agreed with a Python reference at its shapes" if tunings else "has been compared with nothing"
    manifest.setdefault("description", f"Saved from a tuner.Kernel. Its default configuration {evidence}.")
    return files | {MANIFEST: format_manifest(manifest).encode()}


def _digest_on_disk(path: Path) -> str | None:
    return hashlib.sha256(path.read_bytes()).hexdigest() if path.exists() else None


def _write(folder: Folder, tunings: Sequence[Tuned], path: Path, overwrite: bool) -> None:
    """A script's arrays differ from run to run. To record them anew would cost the family its winners each time."""
    key = digest(
        folder.key,
        [(tuned.record["identity"], tuned.reference.layout.shape, *tuned.record["ranges"]) for tuned in tunings],
    )
    saved = json.loads((path / CHECKSUMS).read_bytes()) if (path / CHECKSUMS).exists() else {"key": None, "files": {}}
    untouched = {name for name, known in saved["files"].items() if _digest_on_disk(path / name) == known}
    if saved["key"] == key and untouched == saved["files"].keys():
        return

    files = _make_files(folder, tunings)
    digests = {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}
    for name in files.keys() - untouched:
        if not overwrite and _digest_on_disk(path / name) not in (None, digests[name]):
            raise FileExistsError(f"{path / name} is not as save left it; overwrite=True replaces it")

    write_files(path, files | {CHECKSUMS: json.dumps({"key": key, "files": digests}).encode()})
    for name in untouched - files.keys():
        if name.startswith("recorded") and (path / name).resolve().is_relative_to(path.resolve()):
            (path / name).unlink()


def save(
    folder: Folder,
    tunings: Sequence[Tuned],
    required_scalars: Sequence[str],
    path: Path,
    overwrite: bool,
    progress: Progress,
) -> None:
    if required_scalars and not tunings:
        raise ValueError(
            f'a family needs a value for the scalar {required_scalars[0]}; tune first, or write "f32 = 0.5"'
        )
    for name, number in tunings[0].reference.scalars.items() if tunings else ():
        if not math.isfinite(number):
            raise ValueError(f"a family's scalars are finite, but {name} was {number}; tune with another value")
    if not tunings and any(map(failed_configs, folder.records().values())):
        raise ValueError("some configurations have been wrong, so tune before you save: that shows which one to trust")
    _write(folder, tunings, path, overwrite)

    op = default_results().op(str(path))
    op.reload()
    listed = json.loads((path / MANIFEST).read_bytes()).get("shapes", ())
    for tuned in tunings:
        shape = tuned.reference.layout.shape
        if shape in listed and not is_tuned(op, shape, tuned.device):
            words = ["tune", path, *_command.shape_option(shape), "--trials", 1, "--device", tuned.device]
            winner = _command.spell(tuned.record["result"]["winner"]["config"])
            words += ["--config", winner] if winner else []
            if failure := _command.run([*words, "--no-profile"], progress).failure:
                raise TuningError(f"{path} is written, but has no winner; `tuner tune` on it says more: {failure}")
    op.reload()
