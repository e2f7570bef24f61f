"""A family as a function of arrays.

A call takes the first of three ways that suits it:

1. WarmCalls, in C, repeats a call on PyTorch's tensors that has been made before.
2. The custom op takes what PyTorch must see: a trace, a mode, a subclass, a gradient. Its kernel is way 1 or 3.
3. Launch takes all else: first calls, other frameworks, and outputs that need a copy.
"""

import numbers
import os
import sys
import threading
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from tuner import _shapes
from tuner._frameworks import Framework, framework_of, kind_of
from tuner._launch import Launch, run_empty
from tuner._shapes import Layout, Shape
from tuner._signature import Signature, form_of, suggestion

if TYPE_CHECKING:
    from tuner._custom_op import CustomOp
    from tuner._results import Results
    from tuner._torch import WarmCalls

_SYMBOLIC_NUMBERS = ("SymInt", "SymFloat", "SymBool")


def _is_torch_imported() -> bool:
    return "torch" in sys.modules


# What torch.compiler.assume_constant_result does. Dynamo would otherwise walk sys.modules while imports change it.
_is_torch_imported._dynamo_marked_constant = True  # type: ignore[attr-defined]


def is_compiling() -> bool:
    """Whether Dynamo is tracing the caller."""
    if not _is_torch_imported():
        return False
    import torch

    return bool(torch.compiler.is_dynamo_compiling())


def _read_scalar(signature: Signature, name: str, number: Any) -> Any:
    if name in signature.dimensions:
        raise TypeError(f"{signature.name}: {name} is no scalar; a dimension goes in shape={{{name!r}: ...}}")
    if name not in signature.scalars:
        raise ValueError(f'{signature.name}: it has no scalar "{name}"{suggestion(name, signature.scalars)}')
    if isinstance(number, numbers.Integral):
        if not -(2**63) <= int(number) < 2**63:
            raise ValueError(f"{signature.name}: the scalar {name} does not fit in 64 bits")
        return int(number)
    if isinstance(number, numbers.Real):
        return float(number)
    if type(number).__name__ not in _SYMBOLIC_NUMBERS:
        raise TypeError(f"{signature.name}: the scalar {name} must be a number, but is {kind_of(number)}")
    return number


def _locate(signature: Signature, arrays: dict[str, Any]) -> tuple[Framework, int]:
    """The framework and the GPU that all the arrays share."""
    if not arrays:
        raise TypeError(f"{signature.name} was given no arrays; pass its inputs, or out= if it has none")
    first = next(iter(arrays))
    framework = framework_of(arrays[first], f"{signature.name}: {first}")
    device = framework.device(arrays[first], f"{signature.name}: {first}")

    for name, array in list(arrays.items())[1:]:
        if not isinstance(array, framework.array_type):
            raise TypeError(f"{signature.name}: {name} is {kind_of(array)}, but {first} is a {framework.name}")
        if framework.device(array, f"{signature.name}: {name}") != device:
            raise ValueError(f"{signature.name}: {name} is on {array.device}, but {first} on {arrays[first].device}")
    return framework, device


class Op:
    """A family's winners, as a function of PyTorch's, CuPy's or JAX's arrays. `tuner.op` gives it.

    Attributes:
      results: where the winners come from.
      family: a name, or a family's folder.
    """

    def __init__(self, results: "Results", family: str) -> None:
        self.results = results
        self.family = family
        self._results_number = results._number
        self._signatures: dict[int | None, Signature] = {None: self._read_signature(None)}
        self._launches: dict[tuple[object, ...], Launch] = {}

        # These wait for the first tensor, since PyTorch may not be installed.
        self._lock = threading.Lock()
        self._warm: WarmCalls | None = None
        self._custom_ops: dict[tuple[str, bool], CustomOp] = {}

    def __repr__(self) -> str:
        return f"tuner.op({self.family!r})"

    def __reduce__(self) -> tuple[Callable[[str], "Op"], tuple[str]]:
        return self.results.op, (self.family,)

    def __call__(self, /, *inputs: Any, shape: Shape | None = None, out: Any = None, **scalars: float) -> Any:
        """Queues the winner on the current stream of the arrays' framework.

        Args:
          inputs: the `input` and `inout` buffers, in the manifest's order.
          shape: dimensions that the inputs do not tell.
          out: the `output` buffers; by default they are allocated.
          scalars: those that differ from the manifest's.

        Returns:
          The `output` and `inout` buffers in the manifest's order: a tuple, or just the array if there is one.
        """
        return self.call(inputs, shape, out, scalars)

    def call(self, inputs: tuple[Any, ...], shape: Shape | None, out: Any, scalars: dict[str, float]) -> Any:
        """The same with its arguments packed, for a wrapper."""
        if is_compiling():
            from tuner import _compile

            return _compile.run(self._results_number, self.family, inputs, shape, out, scalars)
        return self._call_now(inputs, shape, out, scalars)

    def infer(self, /, *inputs: Any, shape: Shape | None = None) -> Layout:
        """The shape and the outputs of a call with these inputs, of which it reads only `shape` and `dtype`."""
        signature = self._signatures[None]
        arrays = signature.name_arrays(inputs)
        for name, array in arrays.items():
            if not hasattr(array, "shape") or not hasattr(array, "dtype"):
                raise TypeError(f"{signature.name}: {name} is {kind_of(array)}, and no array")
        forms = {name: form_of(array) for name, array in arrays.items()}
        return _shapes.infer(signature, forms, _shapes.read_shape(signature, shape))

    def reload(self) -> None:
        """Makes later calls, compiled ones too, take the winners of now. A captured graph keeps its kernels."""
        self.results._handle.reload(os.fsencode(self.family))
        self._signatures = {None: self._read_signature(None)}
        self._forget_plans()

    @property
    def torch_op(self) -> Any:
        """The `torch.ops.tuner` overload that returns the outputs. Dimensions and scalars are its keywords."""
        return self._custom_op(takes_outputs=False).overload

    @property
    def torch_out_op(self) -> Any:
        """The overload that takes the outputs after the inputs, and returns nothing."""
        return self._custom_op(takes_outputs=True).overload

    def register_autograd(
        self, backward: Callable[..., Any], /, *, setup_context: Callable[..., None] | None = None
    ) -> None:
        """Gives calls without `out` a gradient. The arguments are those of `torch.library.register_autograd`.

        A `setup_context` that has the parameter `keyword_only_inputs` gets all scalars, and the given dimensions.
        """
        self._custom_op(takes_outputs=False).register_autograd(backward, setup_context)

    def _call_now(self, inputs: tuple[Any, ...], shape: Shape | None, out: Any, scalars: dict[str, float]) -> Any:
        result = None if self._warm is None else self._warm.run_unless_intercepted(inputs, shape, out, scalars)
        return self._check_and_run(inputs, shape, out, scalars, may_dispatch=True) if result is None else result

    def _run_if_warm(self, inputs: tuple[Any, ...], shape: Any, out: Any, scalars: dict[str, float]) -> Any:
        return None if self._warm is None else self._warm.run_unless_intercepted(inputs, shape, out, scalars)

    def _run_for_dispatcher(self, inputs: tuple[Any, ...], shape: Any, out: Any, scalars: dict[str, float]) -> Any:
        result = None if self._warm is None else self._warm.run(inputs, shape, out, scalars)
        return self._check_and_run(inputs, shape, out, scalars, may_dispatch=False) if result is None else result

    def _infer_for_dispatcher(self, inputs: tuple[Any, ...], shape: Any, out: Any) -> Layout:
        arrays = self._signatures[None].name_arrays(inputs, out)
        signature = self._signature(_locate(self._signatures[None], arrays)[1])
        forms = {name: form_of(array) for name, array in arrays.items()}
        return _shapes.infer(signature, forms, _shapes.read_shape(signature, shape))

    def _check_and_run(
        self, inputs: Sequence[Any], shape: Shape | None, out: Any, scalars: dict[str, float], *, may_dispatch: bool
    ) -> Any:
        signature = self._signatures[None]
        arrays = signature.name_arrays(inputs, out) if inputs or out is not None else {}
        framework, device = _locate(signature, arrays)
        known = _shapes.read_shape(signature, shape)
        scalars = {name: _read_scalar(signature, name, number) for name, number in scalars.items()}
        has_outputs = len(arrays) > len(inputs)
        if has_outputs and framework.is_immutable:
            raise TypeError(f"{signature.name}: a {framework.name} is immutable, so it cannot be given as out")

        is_torch = framework.name == "torch.Tensor"
        if is_torch and may_dispatch and self._needs_dispatcher(arrays, has_outputs):
            return self._custom_op(takes_outputs=has_outputs).dispatch(arrays, known | scalars)

        forms = {name: form_of(array) for name, array in arrays.items()}
        key = (device, *forms.values(), *known.items())
        launch = self._launches.get(key)
        if launch is None:
            layout = _shapes.infer(self._signature(device), forms, known)
            if layout.is_empty:
                return run_empty(signature, layout, device, framework, arrays)
            plan = self.results._prepare(self.family, layout.shape, device)
            launch = self._launches[key] = Launch(signature, layout, device, plan)

        result = launch.run(framework, arrays, scalars)
        if is_torch:
            self._keep_warm(launch, list(arrays), inputs, shape, out)
        return result

    def _needs_dispatcher(self, tensors: dict[str, Any], has_outputs: bool) -> bool:
        """Raises where a gradient would be lost."""
        from tuner import _torch

        signature = self._signatures[None]
        is_in_place = has_outputs or signature.written != signature.outputs
        needed = _torch.is_intercepted()
        for name, tensor in tensors.items():
            subject = f"{signature.name}: {name}"
            if _torch.has_tangent(tensor):
                raise ValueError(f"{subject} has a tangent, and tuner computes no forward gradient")
            if _torch.needs_gradient(tensor):
                if is_in_place or not self._custom_op(takes_outputs=False).has_gradient:
                    cause = (
                        "a call that writes in place has none" if is_in_place else "none was given to register_autograd"
                    )
                    raise ValueError(f"{subject} requires a gradient, but {cause}; use torch.no_grad() or .detach()")
                needed = True
            needed = needed or type(tensor) not in _torch.PLAIN_TYPES or tensor.is_meta
        return needed

    def _keep_warm(self, launch: Launch, names: list[str], inputs: Sequence[Any], shape: Any, out: Any) -> None:
        from tuner import _torch

        self._warm = self._warm or _torch.WarmCalls()
        self._warm.add(inputs, shape, out, launch, names)

    def _forget_plans(self) -> None:
        self._launches.clear()
        if self._warm is not None:
            self._warm.clear()

    def _read_signature(self, device: int | None) -> Signature:
        options = "" if device is None else f"device={device}"
        return Signature(self.results._handle.signature(os.fsencode(self.family), options))

    def _signature(self, device: int | None) -> Signature:
        if not self._signatures[None].depends_on_gpu:
            return self._signatures[None]
        return self._signatures.get(device) or self._signatures.setdefault(device, self._read_signature(device))

    def _custom_op(self, takes_outputs: bool) -> "CustomOp":
        from tuner._custom_op import CustomOp, Kernels

        signature = self._signatures[None]
        with self._lock:
            key = (signature.digest, takes_outputs)
            if key not in self._custom_ops:
                kernels = Kernels(self._run_for_dispatcher, self._run_if_warm, self._infer_for_dispatcher)
                self._custom_ops[key] = CustomOp(signature, self.family, kernels, takes_outputs=takes_outputs)
            return self._custom_ops[key]
