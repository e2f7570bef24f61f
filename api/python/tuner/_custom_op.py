"""A family as two of PyTorch's custom ops: one that returns its outputs, and one that is given them.

tuner::saxpy_1f0c93aa(Tensor x, Tensor(a1!) y, *, SymInt? n=None, Scalar? alpha=None) -> ()
"""

import hashlib
import inspect
import itertools
import keyword
import os
import threading
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

import torch

from tuner._shapes import Layout
from tuner._signature import Signature
from tuner._torch import TORCH, dtype_of, needs_gradient

# It takes the inputs, the known dimensions, `out` and the scalars.
Run = Callable[[tuple[Any, ...], dict[str, Any] | None, Any, dict[str, Any]], Any]


class Kernels(NamedTuple):
    run: Run
    run_if_warm: Run  # Gives None, and does nothing, unless the call is warm and PyTorch need not see it.
    infer: Callable[[tuple[Any, ...], dict[str, Any] | None, Any], Layout]


# An argument of such a name would collide in PyTorch's own functions, or not parse in a schema.
_RESERVED = {"self", "cls", "ctx", "op", "func", "kernel", "keyset", "mode", "interpreter", "Ellipsis", "NoneType"}
_OTHER_AUTOGRAD = torch._C.DispatchKeySet(torch._C.DispatchKey.AutogradOther)

_library: Any = torch.library.Library("tuner", "IMPL")  # type: ignore[no-untyped-call]
_naming = threading.Lock()


def _argument_names(names: Iterable[str]) -> list[str]:
    chosen: list[str] = []
    for name in names:
        while keyword.iskeyword(name) or name in _RESERVED or name in chosen:
            name = f"arg_{name}"
        chosen.append(name)
    return chosen


def _free_name(signature: Signature, family: str, suffix: str) -> str:
    """Caches and exported programs know an op by its name alone, so another shape function or folder needs another."""
    digest = hashlib.sha256(os.fsencode(signature.digest + os.path.basename(family.rstrip("/")))).hexdigest()[:8]
    stem = (signature.name if signature.is_built_in else f"{signature.name}_{digest}") + suffix
    names = (stem if number == 1 else f"{stem}_{number}" for number in itertools.count(1))
    return next(name for name in names if not hasattr(torch.ops.tuner, name))


class CustomOp:
    def __init__(self, signature: Signature, family: str, kernels: Kernels, *, takes_outputs: bool) -> None:
        self._signature = signature
        self._kernels = kernels
        self._takes_outputs = takes_outputs
        self.has_gradient = False

        buffers = signature.inputs + (signature.outputs if takes_outputs else [])
        keywords = [*signature.dimensions, *signature.scalars]
        names = _argument_names(buffers + keywords)
        self._keywords = dict(zip(keywords, names[len(buffers) :], strict=True))
        self._mutated = [name for name, buffer in zip(names, buffers, strict=False) if buffer in signature.written]

        with _naming:
            name = _free_name(signature, family, "_out" if takes_outputs else "")
            self._definition = torch.library.custom_op(
                f"tuner::{name}",
                self._call,
                mutates_args=self._mutated,
                schema=self._schema(names[: len(buffers)]),
            )
        self._definition.register_fake(self._call_on_fakes)
        self.overload = getattr(torch.ops.tuner, name).default
        for key in TORCH.autograd_keys:
            _library.impl(name, self._call_before_autograd, key, with_keyset=True)

    def dispatch(self, arrays: dict[str, Any], keywords: Mapping[str, Any]) -> Any:
        """Takes and returns what `Op.call` does, with the dimensions and scalars together."""
        made = self.overload(*arrays.values(), **{self._keywords[name]: value for name, value in keywords.items()})
        if made is not None:
            made = made if isinstance(made, tuple | list) else (made,)
            arrays = arrays | dict(zip(self._signature.outputs, made, strict=True))
        return self._signature.result(arrays)

    def register_autograd(self, backward: Callable[..., Any], setup_context: Callable[..., None] | None) -> None:
        """PyTorch would pass every op's keywords to `setup_context`, wanted or not, with None for those left out."""

        def set_up(ctx: Any, inputs: Any, output: Any, keyword_only_inputs: dict[str, Any] | None = None) -> None:
            if setup_context and takes_keywords:
                keywords = self._signature.scalars | self._given(self._keywords, keyword_only_inputs or {})
                setup_context(ctx=ctx, inputs=inputs, keyword_only_inputs=keywords, output=output)
            elif setup_context:
                setup_context(ctx, inputs, output)

        takes_keywords = setup_context and "keyword_only_inputs" in inspect.signature(setup_context).parameters
        self._definition.register_autograd(backward, setup_context=set_up)
        self.has_gradient = True

    def _schema(self, tensors: list[str]) -> str:
        arguments = [
            f"Tensor(a{i}!) {name}" if name in self._mutated else f"Tensor {name}" for i, name in enumerate(tensors)
        ]
        if self._keywords:
            arguments.append("*")
        for own, name in self._keywords.items():
            dimension = self._signature.dimensions.get(own)
            kind = "Scalar" if dimension is None else "str" if dimension.choices else "SymInt"
            arguments.append(f"{kind}? {name}=None")
        returns = [] if self._takes_outputs else ["Tensor"] * len(self._signature.outputs)
        return f"({', '.join(arguments)}) -> ({', '.join(returns)})"

    def _split(self, tensors: tuple[Any, ...]) -> tuple[tuple[Any, ...], Any]:
        count = len(self._signature.inputs)
        return tensors[:count], tensors[count:] or None

    def _given(self, names: Iterable[str], keywords: dict[str, Any]) -> dict[str, Any]:
        return {name: value for name in names if (value := keywords.get(self._keywords[name])) is not None}

    def _returned(self, outputs: list[Any]) -> Any:
        if self._takes_outputs or not outputs:
            return None
        return outputs[0] if len(outputs) == 1 else tuple(outputs)

    def _run(self, run: Run, tensors: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        inputs, out = self._split(tensors)
        if not keywords:
            return run(inputs, None, out, {})
        signature = self._signature
        return run(inputs, self._given(signature.dimensions, keywords), out, self._given(signature.scalars, keywords))

    def _without_mutated(self, result: Any) -> Any:
        if not self._mutated:
            return result
        written = zip(self._signature.written, result if isinstance(result, tuple) else (result,), strict=True)
        return self._returned([tensor for name, tensor in written if name in self._signature.outputs])

    def _call(self, /, *tensors: Any, **keywords: Any) -> Any:
        return self._without_mutated(self._run(self._kernels.run, tensors, keywords))

    def _call_before_autograd(self, keyset: Any, /, *tensors: Any, **keywords: Any) -> Any:
        """A compiled graph's warm calls end here, since custom_op's own layers cost the host more than a launch."""
        result = self._run(self._kernels.run_if_warm, tensors, keywords)
        if result is not None:
            return self._without_mutated(result)

        keys_below = keyset & torch._C._after_autograd_keyset
        if not self._mutated:  # custom_op's kernel for autograd serves every backend but ours.
            return self.overload.redispatch(keys_below | _OTHER_AUTOGRAD, *tensors, **keywords)
        if any(map(needs_gradient, tensors)):  # PyTorch would let it pass as if the tensor had not changed.
            raise ValueError(f"{self.overload} writes in place, so no argument may require a gradient")
        with torch._C._AutoDispatchBelowAutograd():
            return self.overload.redispatch(keys_below, *tensors, **keywords)

    def _call_on_fakes(self, /, *tensors: Any, **keywords: Any) -> Any:
        inputs, out = self._split(tensors)
        layout = self._kernels.infer(inputs, self._given(self._signature.dimensions, keywords), out)
        forms = () if self._takes_outputs else layout.outputs.values()
        return self._returned([tensors[0].new_empty(form.extents, dtype=dtype_of(form)) for form in forms])
