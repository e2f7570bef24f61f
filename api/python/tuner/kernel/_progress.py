"""Shows how a tuning goes: on one line in a terminal or a notebook, and every few seconds in a log."""

import shutil
import sys
import time

LOG_INTERVAL_S = 5


class Progress:
    def __init__(self, *, is_wanted: bool) -> None:
        in_notebook = "ipykernel" in sys.modules  # Which shows standard error in red.
        self._stream = (sys.stdout if in_notebook else sys.stderr) if is_wanted else None
        self._rewrites = in_notebook or (self._stream is not None and self._stream.isatty())
        self._width = 200 if in_notebook else shutil.get_terminal_size().columns - 1
        self._shown = 0  # The length of the open line.
        self._shown_at = 0.0

    def show(self, line: str) -> None:
        if self._rewrites:
            line = line[: self._width]
            self._write(f"\r{line:<{self._shown}}")
            self._shown = len(line)
        elif time.monotonic() - self._shown_at >= LOG_INTERVAL_S:
            self._write(f"{line}\n")
            self._shown_at = time.monotonic()

    def say(self, line: str) -> None:
        """One that stays."""
        self.clear()
        self._write(f"{line}\n")

    def clear(self) -> None:
        if self._shown:
            self._write(f"\r{'':<{self._shown}}\r")
            self._shown = 0

    def _write(self, text: str) -> None:
        if self._stream is not None:
            self._stream.write(text)
            self._stream.flush()
