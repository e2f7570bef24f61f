"""What a tuning found."""

import html
from collections.abc import Sequence
from typing import Any

from tuner._native import TunerError
from tuner.kernel._command import spell
from tuner.kernel._folder import Record

MOST_ROWS = 10  # Of those that passed, and of those that failed.

_COLUMNS = ("outcome", "time_us", "spread_us", "registers", "spill_bytes", "detail")


def _describe_range(report: Record) -> str:
    words = f"Over {spell(report['range'])}, {report['shapes']} shapes have {report['configs']} winners."
    if (held_out := report["held_out"]) and held_out["count"]:
        words += (
            f" Between them it takes {held_out['mean']:.3f}x the tuned time, and {held_out['worst']:.2f}x at worst."
        )
    return words


class Tuning:
    """The result of `Kernel.tune`. It prints as a table, and `records` gives every trial.

    Attributes:
      gpu: the model.
      shape: the dimensions that the arrays had.
      config: the winner's parameters.
      time_us: its time, with a cold L2.
      speedup: over the default configuration, unless that failed.
      new_trials: how many configurations this call measured.
      remarks: what verification has to say.
      range: what came of `range=`, as `tuner tune --range --json` gives it.
    """

    def __init__(self, record: Record, new_trials: int, range_report: Record | None = None) -> None:
        result = record["result"]
        winner = result["winner"] or {}
        self._name: str = record["family"]
        self._trials: list[Record] = record["trials"]
        self._evidence: Record | None = result["evidence"]
        self._winner: Record = winner
        self.gpu: str = record["gpu"]
        self.shape: dict[str, int | str] = result["shape"]
        self.config: dict[str, Any] | None = winner.get("config")
        self.time_us: float | None = winner.get("time_us")
        self.speedup: float | None = winner.get("gain_over_default")
        self.new_trials = new_trials
        self.range = range_report
        remarks = result["remarks"] + (range_report["remarks"] if range_report else [])
        self.remarks: list[str] = list(dict.fromkeys(remark["message"] for remark in remarks))

    def records(self) -> list[dict[str, Any]]:
        """A flat dict for each configuration tried, for `pandas.DataFrame`. The winner is first, then the fastest."""
        rows = []
        for trial in sorted(self._trials, key=lambda trial: trial["config"] != self.config):
            has_won = trial["config"] == self.config
            measured = trial | self._winner if has_won else trial
            rows.append(self.shape | trial["config"] | {"winner": has_won} | {key: measured[key] for key in _COLUMNS})
        return rows

    def __str__(self) -> str:
        rows = self._table()
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = ["  ".join([*map(str.rjust, row[:-1], widths), row[-1]]) for row in rows]
        return "\n\n".join([self._heading(), "\n".join(lines), *self._notes()])

    __repr__ = __str__

    def _repr_html_(self) -> str:
        def cells(tag: str, row: Sequence[str]) -> str:
            return "<tr>" + "".join(f"<{tag}>{html.escape(cell)}</{tag}>" for cell in row) + "</tr>"

        head, *body = self._table()
        table = f"<thead>{cells('th', head)}</thead><tbody>{''.join(cells('td', row) for row in body)}</tbody>"
        notes = "".join(f'<p style="white-space: pre-wrap">{html.escape(note)}</p>' for note in self._notes())
        return f"<p>{html.escape(self._heading())}</p><table>{table}</table>{notes}"

    def summary(self) -> str:
        """In one line."""
        failed = sum(trial["outcome"] != "ok" for trial in self._trials)
        counts = [f"{count} {what}" for count, what in ((failed, "failed"), (len(self.remarks), "noted")) if count]
        chosen = f", with {spell(self.config)}" if self.config else ""
        return self._heading() + chosen + (f" ({', '.join(counts)}: print the result)" if counts else "")

    def _heading(self) -> str:
        place = f"{self._name} on {self.gpu}" + (f" at {spell(self.shape)}" if self.shape else "")
        if self.config is None:
            return f"{place}: no configuration passed"
        gain = f", {self.speedup:.2f}x as fast as the default" if self.speedup else ""
        return f"{place}: {self.time_us:.2f} us{gain}"

    def _shown(self) -> list[dict[str, Any]]:
        passed = [row for row in self.records() if row["outcome"] == "ok"]
        return passed[:MOST_ROWS] + [row for row in self.records() if row["outcome"] != "ok"][:MOST_ROWS]

    def _table(self) -> list[list[str]]:
        parameters = list(self._trials[0]["config"]) if self._trials else []
        rows = [[*parameters, "time us", "registers", "outcome"]]
        for row in self._shown():
            measured = [f"{row['time_us']:.2f}", str(row["registers"])] if row["time_us"] else ["-", "-"]
            outcome = "winner" if row["winner"] else ": ".join([row["outcome"], *row["detail"].splitlines()[:1]])
            rows.append([*(str(row[name]) for name in parameters), *measured, outcome])
        return rows

    def _notes(self) -> list[str]:
        notes = []
        if left_out := len(self._trials) - len(self._shown()):
            notes.append(f"records() has {left_out} more.")
        if self._evidence:
            least, most = self._evidence["least"], self._evidence["most"]
            spans = spell({name: f"{least[name]}..{most[name]}" for name in least if least[name] != most[name]})
            notes.append(f"The winner answers within {spans}." if spans else "The winner answers for this shape only.")
        if self.range:
            notes.append(_describe_range(self.range))
        return notes + [f"Note: {'it' if remark[0] == ' ' else ''}{remark}" for remark in self.remarks]


class TuningError(TunerError):
    """A tuning ended with no winner.

    Attributes:
      tuning: its trials, if it came as far as those.
    """

    def __init__(self, message: str, tuning: Tuning | None = None) -> None:
        super().__init__(message)
        self.tuning = tuning
