"""A Kernel's own family: a folder in the cache that is named by its content, with a record of each tuning."""

import hashlib
import json
import os
import re
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from tuner._shapes import Shape
from tuner.kernel._description import Manifest, format_manifest
from tuner.kernel._sources import Sources

MANIFEST = "family.json"
UNFINISHED = "unfinished.json"

Record = dict[str, Any]


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


def condition_of(shape: Shape) -> str:
    return "(" + (" and ".join(f"{name} == {value!r}" for name, value in shape.items()) or "True") + ")"


def write_files(folder: Path, files: Mapping[str, bytes]) -> None:
    """In their order, and each in one step, since other processes may be doing the same."""
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent, prefix=".draft") as drafts:
            draft = Path(drafts, "draft")
            draft.write_bytes(content)
            draft.replace(path)


def _cache() -> Path:
    home = os.environ.get("XDG_CACHE_HOME", "")
    usual = Path(home if os.path.isabs(home) else Path.home() / ".cache", "tuner")
    return Path(os.environ.get("TUNER_CACHE") or usual).absolute()


class Folder:
    """Two things change in its manifest: the "external" label, under which trials are stored, and `limits`."""

    def __init__(self, manifest: Manifest, sources: Sources) -> None:
        self.sources = sources
        self.manifest = {
            **manifest,
            "source": sources.main,
            **({"include": sources.include} if sources.include else {}),
        }
        self.key = digest(self.manifest, sources.files)
        self.path = _cache() / "kernels" / self.key
        self.restore()

    def restore(self) -> None:
        """Anyone may empty a cache, at any time."""
        if not (self.path / MANIFEST).exists():
            write_files(self.path, self.sources.files)
            self._write_manifest("", [])

    def start_afresh(self, label: str) -> None:
        """Leaves behind all that has been stored, which another reference may have judged."""
        self._write_manifest(label, [])
        for record in self.path.glob("tuned/*.json"):
            record.unlink(missing_ok=True)

    def limits(self, exempt: Sequence[Shape] = ()) -> list[str]:
        """The constraints that tunings have asked for. They do not bind shapes that are tuned themselves."""
        records = [record for record in self.records().values() if record["result"]["shape"] not in exempt]
        reports = [report for record in records for report in (record["result"], *record["ranges"].values())]
        remarks = [remark for report in reports for remark in report["remarks"] if remark["kind"] == "too_short"]
        shapes = [*exempt, *(record["result"]["shape"] for record in records)]

        def widened(constraint: str) -> str:
            bounds = re.findall(r"(\w+) >= (\d+)", constraint)
            bound = (shape for shape in shapes if any(int(shape[name]) < int(least) for name, least in bounds))
            return " or ".join([constraint, *sorted(set(map(condition_of, bound)))])

        return sorted({widened(remark["constraint"]) for remark in remarks})

    def apply_limits(self, exempt: Sequence[Shape] = ()) -> None:
        self._write_manifest(
            json.loads((self.path / MANIFEST).read_bytes())["reference"]["external"], self.limits(exempt)
        )

    def records(self) -> dict[str, Record]:
        return {path.stem: json.loads(path.read_bytes()) for path in self.path.glob("tuned/*.json")}

    def begin(self, tuning: Record) -> None:
        """Notes a tuning that may be interrupted, and then leaves trials but no record."""
        write_files(self.path, {UNFINISHED: json.dumps(tuning).encode()})

    def unfinished(self) -> Record | None:
        path = self.path / UNFINISHED
        return json.loads(path.read_bytes()) if path.exists() else None

    def keep(self, key: str, record: Record) -> None:
        write_files(self.path, {f"tuned/{key}.json": json.dumps(record).encode()})
        (self.path / UNFINISHED).unlink(missing_ok=True)

    def explain(self, message: str) -> str:
        """Words a message about these files for someone who has never seen them."""
        own = re.escape(str(self.path))
        message = self.sources.locate(re.sub(rf"{own}/{MANIFEST}(:\d+)*: |{own}/", "", message))
        message = re.sub(r'write \{("\w+"): \.\.\.\}', r"write \1", message)
        message = re.sub(r'give it "type": "(\w+)"', r"write \1[...]", message)
        if re.search(r'cannot open source file "(cuda|cub|thrust|crt|nv)/', message):
            message += "\nPyTorch's wheels lack that header. To get it: pip install 'tuner[cu13]', or 'tuner[cu12]'"
        return message

    def _write_manifest(self, label: str, limits: Sequence[str]) -> None:
        manifest = self.manifest | {"reference": {"external": label}}
        if limits:
            manifest["constraints"] = [*manifest.get("constraints", ()), *limits]
        write_files(self.path, {MANIFEST: format_manifest(manifest).encode()})
