"""Has the `tuner` command tune a Kernel's folder, unless its records show that this has been done."""

import ctypes
import secrets
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from tuner._op import Op
from tuner.kernel import _arrays, _command
from tuner.kernel._command import Outcome, spell
from tuner.kernel._folder import Folder, Record, digest
from tuner.kernel._progress import Progress
from tuner.kernel._reference import Reference
from tuner.kernel._report import Tuning, TuningError

DEFAULT_BUDGET_S = 60
CHECK_TIME_S = 2  # More than for a reference on the GPU, since its arrays pass through the host.
TRIALS_AFTER_A_MISTAKE = 6
SHARE_OF_EXAMPLE = 0.25  # Of the budget, where there is a range too.

FAILURES_ELSEWHERE = ("own_shape_only", "range_ends", "caught")
ON_OTHER_INPUTS = (
    "If they fail only on other inputs: the reference must use its arguments, not tensors of its own. Where only "
    "special inputs are valid, give tune inputs= to make them."
)


@dataclass(frozen=True)
class Effort:
    budget: float | None
    trials: int | None

    def words(self, share: float = 1) -> list[object]:
        seconds = DEFAULT_BUDGET_S if self.budget is None and self.trials is None else self.budget
        limits = {"--budget": seconds and f"{share * seconds:.3f}s", "--trials": self.trials}
        return [word for option, value in limits.items() if value for word in (option, value)]


@dataclass(frozen=True)
class Tuned:
    """What `save` needs to know of one shape."""

    record: Record
    reference: Reference
    device: int


def spell_range(given: Mapping[str, Any], shape: Mapping[str, Any]) -> str:
    """Each is (low, high), (low, high, step), a `range`, "low..high", or one value."""
    spans = dict(shape)
    for name, span in given.items():
        span = (span[0], span[-1], span.step) if isinstance(span, range) and span else span
        if isinstance(span, tuple | list) and len(span) not in (2, 3):
            raise ValueError(f"the range of {name} is (low, high) or (low, high, step), not {span!r}")
        is_span = isinstance(span, tuple | list)
        spans[name] = f"{span[0]}..{span[1]}" + "".join(f":{step}" for step in span[2:]) if is_span else span
    return spell(spans)


def is_tuned(op: Op, shape: Mapping[str, Any], device: int) -> dict[str, Any] | None:
    """The lookup's answer, if that is a winner of this very code, shape and GPU."""
    try:
        answer = op.results.best(op.family, shape, device=device)
    except (RuntimeError, ValueError):  # Tuning will either cure that, or say it better.
        return None
    return answer if answer["verified"] and not answer["stale"] else None


def _architecture(device: int) -> list[str]:
    """As an option. With no GPU there is none, and tuning will say so."""
    major, minor = ctypes.c_int(), ctypes.c_int()
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return []
    driver.cuInit(0)
    driver.cuDeviceGetAttribute(ctypes.byref(major), 75, device)
    driver.cuDeviceGetAttribute(ctypes.byref(minor), 76, device)
    return ["--arch", f"sm_{major.value}{minor.value}"] if major.value else []


def failed_configs(record: Record) -> list[Any]:
    """Those that were wrong or crashed at any shape. That stays on record, and keeps them from other shapes."""
    remarks = [remark for report in (record["result"], *record["ranges"].values()) for remark in report["remarks"]]
    return [
        *(remark["config"] for remark in remarks if remark["kind"] in FAILURES_ELSEWHERE),
        *(trial["config"] for trial in record["trials"] if trial["outcome"] in ("wrong", "crashed")),
    ]


def _configs_with(outcome: str, trials: Sequence[Record]) -> list[Any]:
    return [trial["config"] for trial in trials if trial["outcome"] == outcome]


def _may_be_outdated(old: Record, new: Record) -> bool:
    """A configuration that passed both tunings shows that their references agree, unless the old winner now fails."""
    passed = _configs_with("ok", new["trials"])
    has_common = any(config in passed for config in _configs_with("ok", old["trials"]))
    return not has_common or old["result"]["winner"]["config"] in _configs_with("wrong", new["trials"])


class Session:
    """One call of `tune`."""

    def __init__(
        self, folder: Folder, op: Op, reference: Reference, identity: str, device: int, progress: Progress
    ) -> None:
        self._folder = folder
        self._op = op
        self._reference = reference
        self._identity = identity
        self._device = device
        self._progress = progress
        self._new_trials: int | None = None  # Until the command has run.
        self.has_dropped_winners = False
        self._shape = reference.layout.shape
        self._shape_words = _command.shape_option(self._shape)

    def tune(self, effort: Effort, span: str | None, *, fresh: bool) -> tuple[Tuning, Tuned]:
        self._folder.restore()
        self._op.reload()
        asked = effort.words(SHARE_OF_EXAMPLE if span else 1)
        range_key = digest(span, effort)
        try:
            if self._contradicts_winner():
                self._start_afresh()
            record = None if fresh else self._recall(asked)
            record = record or self._tune_shape(asked, fresh=fresh)
            if span and (fresh or range_key not in record["ranges"]):
                record["ranges"][range_key] = self._tune_range(span, effort)
                self._keep(record)
        except BaseException:
            self._folder.apply_limits()
            raise
        finally:
            self._op.reload()

        tuning = Tuning(record, self._new_trials or 0, record["ranges"].get(range_key))
        if self._new_trials is not None:
            self._progress.say(tuning.summary())
        self._reference.forget_large_examples()
        return tuning, Tuned(record, self._reference, self._device)

    def _key(self, gpu: str) -> str:
        return digest(gpu, self._shape)

    def _keep(self, record: Record) -> None:
        self._folder.keep(self._key(record["gpu"]), record)
        self._folder.apply_limits()

    def _start_afresh(self) -> None:
        self._folder.start_afresh(secrets.token_hex(8))
        self.has_dropped_winners = True
        self._op.reload()

    def _record_of_winner(self) -> Record | None:
        answer = is_tuned(self._op, self._shape, self._device)
        record = self._folder.records().get(self._key(answer["gpu"])) if answer else None
        return record if record and record["result"]["winner"] else None

    def _contradicts_winner(self) -> bool:
        """Of this shape. A reference with the same identity may yet read a value that has changed."""
        record = self._record_of_winner()
        if not record:
            return False
        agrees = self._reference.clearly_agrees_with(self._op, self._folder.manifest.get("tolerance"))
        return not (agrees and record["identity"] == self._identity) and self._is_wrong_now(record)

    def _contradicts_other_winners(self, new: Record) -> bool:
        """Identities cannot tell, since a loop over shapes may give each a reference of its own."""
        others = [each for each in self._folder.records().values() if each["result"]["shape"] != self._shape]
        return any(old["result"]["winner"] and _may_be_outdated(old, new) and self._is_wrong_now(old) for old in others)

    def _is_wrong_now(self, record: Record) -> bool:
        """Verifies its winner again, with no search. A reference that refuses the shape does not contradict it."""
        config, shape_words = record["result"]["winner"]["config"], _command.shape_option(record["result"]["shape"])
        chosen = ["--config", spell(config)] if config else []
        document = self._run_command([*shape_words, *chosen, "--trials", 1, "--fresh"]).document
        if not document:
            return False
        listed = _command.run(["trials", self._folder.path, *shape_words, "--gpu", document["gpu"]]).document
        trials = listed["trials"] if listed else ()
        return config in _configs_with("wrong", trials) + _configs_with("crashed", trials)

    def _recall(self, asked: Sequence[object]) -> Record | None:
        record = self._record_of_winner()
        if not record or record["identity"] != self._identity:
            return None
        result = record["result"]
        is_complete = sum(result["outcomes"].values()) == result.get("configurations")
        return record if is_complete or list(asked) in record["asked"] else None

    def _doubts_the_past(self) -> bool:
        """Whether failures on record may be a reference's that has since been mended."""
        records = self._folder.records().values()
        for record in filter(failed_configs, records):
            is_here = record["result"]["shape"] == self._shape
            has_changed = record["identity"] != self._identity
            if (is_here and has_changed) or (not record["result"]["winner"] and (is_here or has_changed)):
                return True

        # A new folder shares trials with Kernels of the same code, and with itself from before the cache was emptied.
        unfinished = self._folder.unfinished() or (None if records else {"identity": None, "shape": self._shape})
        if not unfinished or unfinished["identity"] == self._identity:
            return False
        listed = _command.run(["trials", self._folder.path, *_command.shape_option(unfinished["shape"])]).document
        return any(trial["outcome"] == "wrong" for trial in (listed["trials"] if listed else ()))

    def _tune_shape(self, asked: Sequence[object], *, fresh: bool) -> Record:
        self._progress.show(f"{self._folder.manifest['name']} {spell(self._shape)}: compiling")
        try:
            self._reference.evaluate_examples()
            self._folder.apply_limits(exempt=[self._shape])
            checked = _command.run(
                ["check", self._folder.path, *self._shape_words, "--variants", 0, *_architecture(self._device)]
            )
        finally:
            self._progress.clear()
        if self._doubts_the_past():
            self._start_afresh()
        self._folder.begin({"identity": self._identity, "shape": self._shape})

        # The default may be the only one that does not compile, but a long search for another is mostly in vain.
        if checked.failure:
            probed = self._run_tune([*self._shape_words, "--trials", TRIALS_AFTER_A_MISTAKE])
            if probed.failure or not probed.document["results"][0]["outcomes"]["compile_error"]:
                mistakes = checked.failure.rpartition("\n")[0].strip()  # The last line counts them.
                raise TuningError(self._folder.explain(mistakes or checked.failure))

        outcome = self._run_tune([*self._shape_words, *asked, *(["--fresh"] if fresh else [])])
        if not outcome.document:
            raise TuningError(self._folder.explain(outcome.failure or ""))
        record = self._make_record(outcome.document, asked)
        if self._contradicts_other_winners(record):
            self._start_afresh()
            return self._tune_shape(asked, fresh=fresh)
        self._keep(record)
        if outcome.failure:
            raise self._no_winner(record)
        return record

    def _tune_range(self, span: str, effort: Effort) -> Any:
        outcome = self._run_tune(["--range", span, *effort.words(1 - SHARE_OF_EXAMPLE)])
        if outcome.failure:
            raise TuningError(self._folder.explain(outcome.failure))
        return outcome.document["ranges"][0]

    def _run_command(self, words: Sequence[object]) -> Outcome:
        usual = ["--device", self._device, "--no-profile", "--check-time", f"{CHECK_TIME_S}s"]
        try:
            return _command.run(["tune", self._folder.path, *words, *usual], self._progress, self._answer)
        finally:
            _arrays.release_cached_memory()

    def _run_tune(self, words: Sequence[object]) -> Outcome:
        outcome = self._run_command(words)
        reports = [each for key in ("results", "ranges") for each in (outcome.document or {}).get(key, ())]
        self._new_trials = (self._new_trials or 0) + sum(report["new_trials"] for report in reports)
        return outcome

    def _answer(self, request: dict[str, Any], memory: Any) -> Any:
        if request["ask"] == "inputs" and (request["seed"] or request["shape"] != self._shape):
            self._progress.show(f"{self._folder.manifest['name']} {spell(request['shape'])}: checking on other inputs")
        return self._reference.answer(request, memory)

    def _make_record(self, document: Record, asked: Sequence[object]) -> Record:
        listed = _command.run(["trials", self._folder.path, *self._shape_words, "--gpu", document["gpu"]])
        if listed.failure:
            raise TuningError(self._folder.explain(listed.failure))
        trials = [each | {"detail": self._folder.explain(each["detail"] or "")} for each in listed.document["trials"]]
        before = self._folder.records().get(self._key(document["gpu"]))
        done = before if before and before["identity"] == self._identity else {"asked": [], "ranges": {}}
        return {
            "family": document["family"],
            "gpu": document["gpu"],
            "identity": self._identity,
            "asked": [*done["asked"], list(asked)],
            "result": document["results"][0],
            "trials": trials,
            "ranges": done["ranges"],
        }

    def _no_winner(self, record: Record) -> TuningError:
        tuning = Tuning(record, self._new_trials or 0)
        logs = [each["detail"] for each in record["trials"] if each["outcome"] == "compile_error"]
        was_caught = any(remark["kind"] == "caught" for remark in record["result"]["remarks"])
        return TuningError("\n\n".join([str(tuning), *logs[:1], *([ON_OTHER_INPUTS] if was_caught else [])]), tuning)
