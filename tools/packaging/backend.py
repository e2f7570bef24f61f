"""The build backend that pip calls (PEP 517). It makes the wheel that tools/package does."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path


class UnsupportedOperation(Exception):  # noqa: N818 (PEP 517 gives the name)
    pass


def _run(*words: str | Path) -> None:
    # pip's PYTHONPATH hides installed packages, and would hide auditwheel's from it.
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    subprocess.run(words, env=environment, check=True)


def build_wheel(wheel_directory: str, config_settings: object = None, metadata_directory: object = None) -> str:
    _run("tools/setup", "wheel")

    # pip deletes its clone, which must leave neither a Bazel server nor its outputs behind.
    with tempfile.TemporaryDirectory() as scratch:
        bazel = ("tools/bazel", "--batch", f"--output_base={scratch}/outputs")
        _run(*bazel, "build", f"--symlink_prefix={scratch}/", "//tools/packaging:tarball")
        _run("tools/packaging/wheel.sh", Path(scratch, "bin/tools/packaging/tuner.tar.gz"), scratch)

        [wheel] = Path(scratch).glob("*.whl")
        shutil.copy(wheel, wheel_directory)
        return wheel.name


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    raise UnsupportedOperation("tuner has no source distribution; build the wheel from the repository")
