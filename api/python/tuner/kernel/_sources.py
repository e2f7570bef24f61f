"""A Kernel's source and the files that it includes, as they were when it was made."""

import inspect
import linecache
import os
import re
import traceback
from collections.abc import Iterator, Sequence
from pathlib import Path

Source = str | os.PathLike[str] | Sequence[str]
Folders = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]

STRING_NAME = "kernel.cu"

_PATH = re.compile(r"[^\n;{}]+")
_INCLUDE = re.compile(rb'^[ \t]*#[ \t]*(?:include|define[ \t]+\w+)[ \t]*(["<])([^">\n]+)[">]', re.MULTILINE)
_TORCH = re.compile(rb'\b(?:torch|at|c10)::|[<"](?:torch|ATen|c10)/')
_COMMENT = re.compile(rb"//[^\n]*|/\*.*?\*/", re.DOTALL)
_PLACE = re.compile(r"([^\s():\"]+)\((\d+)\)")


def _included(content: bytes, beside: Sequence[Path], folders: Sequence[Path]) -> Iterator[Path]:
    for quote, name in _INCLUDE.findall(content):
        places = [*beside, *folders] if quote == b'"' else folders
        candidates = (Path(os.path.normpath(place / os.fsdecode(name))) for place in places)
        yield from [candidate for candidate in candidates if os.path.isfile(candidate)][:1]


def _find_line(text: list[str], index: int, file: list[str]) -> int | None:
    """Where a line of a string stands in a Python file: at the match whose neighbours agree most."""

    def agreement(position: int) -> int:
        pairs = ((index + step, position + step) for step in range(-min(index, position), len(text) - index))
        return sum(there < len(file) and text[here].strip() in file[there] for here, there in pairs)

    wanted = text[index].strip().split("\\")[0]
    return max(
        (position for position, line in enumerate(file) if wanted and wanted in line), key=agreement, default=None
    )


class Sources:
    """They keep their places in relation to each other, so a copy of them compiles alike.

    Attributes:
      files: the content of each, by its path in a family's folder.
      main: which of them is the source.
      include: the folders there in which #include looks.
    """

    def __init__(self, source: Source, include: Folders) -> None:
        listed = [include] if isinstance(include, str | os.PathLike) else include
        folders = [Path(os.path.abspath(each)) for each in listed]
        for folder in folders:
            if not folder.is_dir():
                raise NotADirectoryError(f"include lists {folder}, which is no folder")

        found: dict[Path, bytes] = {}
        if isinstance(source, os.PathLike) or (isinstance(source, str) and _PATH.fullmatch(source)):
            self._text, pending = None, [Path(os.path.abspath(source))]
        else:
            self._text = source if isinstance(source, str) else "\n".join(source)
            pending = list(_included(self._text.encode(), [], folders))
        while pending:
            if (path := pending.pop()) not in found:
                found[path] = path.read_bytes()
                pending += _included(found[path], [path.parent], folders)

        folders = [folder for folder in folders if any(path.is_relative_to(folder) for path in found)]
        self._root = Path(os.path.commonpath([*(path.parent for path in found), *folders] or [Path("/")]))
        self._callers = [frame.f_code.co_filename for frame, _ in traceback.walk_stack(inspect.currentframe())]
        below = "" if self._text is None else "include"
        self.files = {str(below / path.relative_to(self._root)): content for path, content in found.items()}
        self.include = [str(below / folder.relative_to(self._root)) for folder in folders]
        self.main = next(iter(self.files)) if self._text is None else STRING_NAME
        if self._text is not None:
            self.files[STRING_NAME] = self._text.encode()

    @property
    def use_torch(self) -> bool:
        return any(_TORCH.search(_COMMENT.sub(b"", content)) for content in self.files.values())

    def locate(self, message: str) -> str:
        """Replaces each of the compiler's places, such as kernel.cu(3), by the user's own file and line."""
        return _PLACE.sub(lambda found: self._own_place(found[1], int(found[2])) or found[0], message)

    def _own_place(self, name: str, line: int) -> str | None:
        if name not in self.files:
            return None
        if self._text is None or name != STRING_NAME:
            return f"{self._root / (name if self._text is None else name.removeprefix('include/'))}:{line}"

        text = self._text.split("\n")
        for caller in self._callers if line <= len(text) else ():
            if (position := _find_line(text, line - 1, linecache.getlines(caller))) is not None:
                return f"{caller}:{position + 1}"
        return None
