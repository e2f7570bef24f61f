"""`Kernel`: a family of the user's, made of a source and a few lines of Python."""

import math
import numbers
import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tuner._native import TunerError
from tuner._op import _read_scalar
from tuner._results import default_results
from tuner._shapes import Shape
from tuner.kernel._description import Extents, Launch, describe
from tuner.kernel._folder import Folder
from tuner.kernel._progress import Progress
from tuner.kernel._report import Tuning
from tuner.kernel._sources import Folders, Source, Sources

if TYPE_CHECKING:
    from tuner.kernel._tuning import Tuned

LONGEST_TIMEOUT_S = 600  # After which a worker stops waiting.


def _check_positive(name: str, number: object, kind: type, most: float = math.inf) -> None:
    if number is not None and not (isinstance(number, kind) and 0 < number < math.inf and number <= most):  # type: ignore[operator]
        limit = f", up to {most:g}" if most < math.inf else ""
        raise ValueError(
            f"{name} is a {'count' if kind is numbers.Integral else 'number of seconds'} above 0{limit}, not {number!r}"
        )


def _start_database() -> None:
    """A reader takes a missing $TUNER_DB for a mistake, but a Kernel is what fills it. An empty file is a database."""
    if (named := os.environ.get("TUNER_DB")) and not os.path.lexists(named):
        Path(named).parent.mkdir(parents=True, exist_ok=True)
        Path(named).touch()


class Kernel:
    """A CUDA kernel with tunable parameters, as a function of PyTorch's, CuPy's or JAX's arrays.

    Until it is tuned, it runs its default configuration: the first value of each parameter.

    Args:
      source: CUDA C++, or the path of a file. Host code and PyTorch's headers may stay in it.
      kernel: the name of a __global__ function with its template arguments, or a list of `Launch`.
      args: the kernel's parameters, in their order.
        "f32[rows, cols]" is an input; "out", "inout" or "scratch" may come first, and before those "zeroed".
        A name in the brackets is a dimension. A template argument in place of the type follows the arrays.
        "f32[n] as accessor32" is passed as a torch::PackedTensorAccessor32.
        "i32" passes the dimension or parameter of that name, or else a scalar that each call gives by keyword.
        "f32 = 0.5" gives such a scalar a default, and "i32 = rows * cols" is computed.
      grid, block, cluster: one to three expressions each.
      shared: bytes of dynamic shared memory.
      include: folders in which #include also looks.
      manifest: other keys of a manifest, such as parameters, constraints, default, tolerance, options and name.

    Attributes:
      op: the `tuner.Op` that it calls.
    """

    def __init__(
        self,
        source: Source,
        kernel: str | Launch | Sequence[Launch | Mapping[str, Any]],
        *,
        args: Mapping[str, Any],
        grid: Extents | None = None,
        block: Extents | None = None,
        cluster: Extents | None = None,
        shared: int | str | None = None,
        include: Folders = (),
        **manifest: Any,
    ) -> None:
        sources = Sources(source, include)
        options = {"grid": grid, "block": block, "cluster": cluster, "shared": shared}
        given = {key: value for key, value in options.items() if value is not None}
        description = describe(kernel, args, given, manifest, uses_torch=sources.use_torch)

        self._required_scalars = description.required_scalars
        self._folder = Folder(description.manifest, sources)
        self._tuned: dict[str, Tuned] = {}
        self._open()

    def __repr__(self) -> str:
        return f"<tuner.Kernel {self._name}({', '.join(self.op._signatures[None].inputs)})>"

    def __getstate__(self) -> dict[str, Any]:
        """A reference is seldom picklable, and the folder may be missing where this arrives."""
        return {"_required_scalars": self._required_scalars, "_folder": self._folder}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__ |= state | {"_tuned": {}}
        self._folder.restore()
        self._open()

    def __call__(self, /, *inputs: Any, shape: Shape | None = None, out: Any = None, **scalars: float) -> Any:
        """Queues the best configuration known for these arrays. See `Op.__call__`."""
        for name in self._required_scalars:
            if name not in scalars:
                raise TypeError(f"{self._name} needs the scalar {name}, as a keyword")
        try:
            return self.op.call(inputs, shape, out, scalars)
        except (ValueError, TunerError) as failure:
            failure.args = (self._folder.explain(str(failure)),)
            raise

    def tune(
        self,
        /,
        *arrays: Any,
        reference: Callable[..., Any],
        inputs: Callable[..., Any] | None = None,
        shape: Shape | None = None,
        range: Mapping[str, Any] | None = None,
        budget: float | None = None,
        trials: int | None = None,
        timeout: float = 60,
        fresh: bool = False,
        progress: bool = True,
        **scalars: float,
    ) -> Tuning:
        """Finds the fastest configuration that agrees with the reference, for the shape of these arrays.

        The arrays are only read. Variants run in other processes. What has been tuned before is not tuned again,
        unless the reference now contradicts a winner. Then the winners of all shapes are dropped.

        Args:
          arrays, shape, scalars: as for a call.
          reference: gives the outputs for such arrays, and gets the scalars that it names and the dimensions that it
            requires. It is called in this process, also on other values and shapes; it may raise to refuse those.
          inputs: makes valid arrays, given the dimensions that it names. By default they are drawn from `arrays`.
          range: more shapes to tune for, such as {"rows": (1, 65536)}.
          budget: seconds for the search; 60, unless `trials` is given.
          trials: how many configurations to try.
          timeout: seconds for one call of the reference.
          fresh: measures again what has been measured.
          progress: whether to show it.

        Raises:
          TuningError: if no configuration compiles and passes.
        """
        from tuner.kernel import _arrays, _tuning
        from tuner.kernel._example import Example
        from tuner.kernel._identity import identity
        from tuner.kernel._reference import Reference

        if not callable(reference) or not (inputs is None or callable(inputs)):
            raise TypeError("reference= and inputs= take functions, since they are called at other shapes too")
        _check_positive("budget", budget, numbers.Real)
        _check_positive("trials", trials, numbers.Integral)
        _check_positive("timeout", timeout, numbers.Real, LONGEST_TIMEOUT_S)
        for name in self._required_scalars:
            if name not in scalars:
                raise TypeError(f"{self._name} needs the scalar {name}, as a keyword")

        signature = self.op._signatures[None]
        scalars = {name: _read_scalar(signature, name, number) for name, number in scalars.items()}
        layout = self.op.infer(*arrays, shape=shape)
        if layout.is_empty:
            raise ValueError(f"{self._name}: the arrays are empty, so there is nothing to time")
        span = _tuning.spell_range(range, layout.shape) if range else None

        largest = max(math.prod(form.extents) for form in (layout.inputs | layout.outputs).values())
        examples = [
            Example(name, array, form, layout.shape, largest, self._folder.manifest["buffers"])
            for (name, form), array in zip(layout.inputs.items(), arrays, strict=True)
        ]
        keywords = ({name: layout.shape[name] for name in shape or ()} | scalars, signature.scalars)
        served = Reference(reference, inputs, examples, layout, signature.written, keywords, timeout)
        known_as = identity(reference, inputs, tuple(served.scalars.items()))
        device = next((number for number in map(_arrays.device_of, arrays) if number is not None), 0)

        session = _tuning.Session(self._folder, self.op, served, known_as, device, Progress(is_wanted=progress))
        try:
            tuning, tuned = session.tune(_tuning.Effort(budget, trials), span, fresh=fresh)
        finally:
            if session.has_dropped_winners:
                self._tuned.clear()
        self._tuned[repr(layout.shape)] = tuned
        return tuning

    def best(self, /, *inputs: Any, shape: Shape | None = None, **gpu: str | float) -> dict[str, Any]:
        """What `tuner.best` answers for a call with these arrays: the `config`, its `match`, and more."""
        shape = self.op.infer(*inputs, shape=shape).shape if inputs else shape
        return self.op.results.best(self.op.family, shape, **gpu)

    def save(self, folder: str | os.PathLike[str], *, overwrite: bool = False, progress: bool = True) -> Path:
        """Writes an ordinary family, which needs no Python, and earns its winners at the shapes tuned so far.

        Its reference is a configuration that agreed with yours, so its answers say "reference": "default".

        Raises:
          FileExistsError: if that would replace a file that `save` did not write, or that was edited since.
        """
        from tuner.kernel._saving import save

        path = Path(folder).absolute()
        save(
            self._folder,
            list(self._tuned.values()),
            self._required_scalars,
            path,
            overwrite,
            Progress(is_wanted=progress),
        )
        return path

    @property
    def torch_op(self) -> Any:
        """See `Op.torch_op`."""
        return self.op.torch_op

    @property
    def torch_out_op(self) -> Any:
        """See `Op.torch_out_op`."""
        return self.op.torch_out_op

    def register_autograd(
        self, backward: Callable[..., Any], /, *, setup_context: Callable[..., None] | None = None
    ) -> None:
        """See `Op.register_autograd`."""
        self.op.register_autograd(backward, setup_context=setup_context)

    def _open(self) -> None:
        self._name: str = self._folder.manifest["name"]
        _start_database()
        try:
            self.op = default_results().op(str(self._folder.path))
        except ValueError as mistake:
            raise ValueError(self._folder.explain(str(mistake))) from None
