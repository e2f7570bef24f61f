"""PyTorch's QR functions for FP32 on a GPU, on the families qr, qr_form_q and qr_apply_q.

Arguments, signs, batch dimensions and return types are PyTorch's. Results are row-major, unlike its own.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import torch
from torch import Tensor

import tuner
from tuner import _qr_gradient, _torch
from tuner._frameworks import kind_of
from tuner._op import is_compiling

__all__ = ["geqrf", "householder_product", "ormqr", "qr"]

if TYPE_CHECKING:

    class QR(NamedTuple):
        Q: Tensor
        R: Tensor

else:
    QR = torch.return_types.linalg_qr  # PyTorch's stubs lack it.


def qr(
    A: Tensor,  # noqa: N803
    mode: str = "reduced",
    *,
    out: tuple[Tensor, Tensor] | None = None,
) -> QR:
    """`torch.linalg.qr`, with its gradient in both directions. `mode` is "reduced", "complete" or "r"."""
    return QR(_call("_qr", A, mode, out))  # type: ignore[call-arg]


def geqrf(input: Tensor, *, out: tuple[Tensor, Tensor] | None = None) -> torch.return_types.geqrf:
    """`torch.geqrf`: R with the reflectors below it, and their factors. Like PyTorch's, it has no gradient."""
    return torch.return_types.geqrf(_call("_geqrf", input, out))


def householder_product(input: Tensor, tau: Tensor, *, out: Tensor | None = None) -> Tensor:
    """`torch.linalg.householder_product`: the first columns of Q. Where a gradient is needed, PyTorch's own runs."""
    return _call("_householder_product", input, tau, out)  # type: ignore[no-any-return]


def ormqr(
    input: Tensor, tau: Tensor, other: Tensor, left: bool = True, transpose: bool = False, *, out: Tensor | None = None
) -> Tensor:
    """`torch.ormqr`: Q or its transpose times `other`, from either side. Where a gradient is needed, PyTorch's runs."""
    return _call("_ormqr", input, tau, other, left, transpose, out)  # type: ignore[no-any-return]


def _call(function: str, *arguments: Any) -> Any:
    if is_compiling():
        from tuner import _compile

        return _compile.run_linalg(function, *arguments)
    return globals()[function](*arguments)


def _check(function: str, least_rank: int, name: str, tensor: Tensor, beside: Tensor | None = None) -> None:
    subject = f"{function}: {name}"
    if not isinstance(tensor, Tensor):
        raise TypeError(f"{subject} is {kind_of(tensor)}, but should be a torch.Tensor")
    if tensor.dtype != torch.float32:
        raise ValueError(f"{subject} has the type {tensor.dtype}, but tuner.linalg takes only torch.float32")
    _torch.TORCH.device(tensor, subject)
    if beside is not None and tensor.device != beside.device:
        raise ValueError(f"{subject} is on {tensor.device}, but the input on {beside.device}")
    if tensor.ndim < least_rank:
        raise ValueError(f"{subject} must have at least {least_rank} dimensions, but has {tensor.ndim}")


def _is_differentiated(*tensors: Tensor) -> bool:
    return any(_torch.needs_gradient(tensor) or _torch.has_tangent(tensor) for tensor in tensors)


def _deliver(function: str, results: Sequence[Tensor], out: Sequence[Tensor] | None) -> tuple[Tensor, ...]:
    """As in PyTorch, `out` is resized to fit."""
    if out is None:
        return tuple(results)
    if not isinstance(out, tuple | list) or len(out) != len(results):
        raise TypeError(f"{function}: out must be a tuple of {len(results)} tensors")
    for target in out:
        _check(function, 0, "out", target, results[0])
    if _is_differentiated(*results, *out):
        raise ValueError(f"{function}: an argument requires a gradient, so out cannot be given")
    return tuple(
        (target if target.shape == result.shape else target.resize_(result.shape)).copy_(result)
        for target, result in zip(out, results, strict=True)
    )


def _form_q(h: Tensor, tau: Tensor, mode: str) -> Tensor:
    *batch, rows, columns = h.shape
    if columns == 0 and mode == "complete":
        return torch.eye(rows, dtype=h.dtype, device=h.device).repeat(*batch, 1, 1)
    q: Tensor = tuner.run("qr_form_q", h, tau, shape={"mode": mode})
    return q


def _factor(a: Tensor, mode: str) -> tuple[Tensor, Tensor]:
    h, tau = tuner.run("qr", a)
    r = (h if mode == "complete" else h[..., : tau.shape[-1], :]).triu()
    return h.new_empty(0) if mode == "r" else _form_q(h, tau, mode), r


class _DifferentiableQr(torch.autograd.Function):
    @staticmethod
    def forward(a: Tensor, mode: str) -> tuple[Tensor, Tensor]:
        return _factor(a.detach(), mode)

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Tensor, str], output: tuple[Tensor, Tensor]) -> None:
        ctx.mode = inputs[1]
        ctx.save_for_backward(*output)
        ctx.save_for_forward(*output)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor, None]:
        q, r = ctx.saved_tensors
        _qr_gradient.check_differentiable(ctx.mode, r)
        return _qr_gradient.backward(q, r, *gradients), None

    @staticmethod
    def jvp(ctx: Any, *tangents: Tensor) -> tuple[Tensor, Tensor]:
        q, r = ctx.saved_tensors
        _qr_gradient.check_differentiable(ctx.mode, r)
        return _qr_gradient.forward(q, r, tangents[0])

    @staticmethod
    def vmap(info: Any, in_dims: tuple[int, None], a: Tensor, mode: str) -> tuple[Any, tuple[int | None, int]]:
        return _qr(a.movedim(in_dims[0], 0), mode, None), (None if mode == "r" else 0, 0)


def _qr(a: Tensor, mode: str, out: Sequence[Tensor] | None) -> tuple[Tensor, ...]:
    _check("qr", 2, "A", a)
    if mode not in ("reduced", "complete", "r"):
        raise ValueError(f'qr: mode is "reduced", "complete" or "r", not {mode!r}')
    factor: Any = _DifferentiableQr.apply if _is_differentiated(a) or _torch.has_transform() else _factor
    return _deliver("qr", factor(a, mode), out)


def _geqrf(a: Tensor, out: Sequence[Tensor] | None) -> tuple[Tensor, ...]:
    _check("geqrf", 2, "input", a)
    if _is_differentiated(a):
        raise ValueError("geqrf: input requires a gradient, which geqrf lacks; use .detach(), or tuner.linalg.qr")
    return _deliver("geqrf", tuner.run("qr", a), out)


def _check_reflectors(function: str, h: Tensor, tau: Tensor) -> None:
    _check(function, 2, "input", h)
    _check(function, 1, "tau", tau, h)
    if tau.shape[:-1] != h.shape[:-2]:
        raise ValueError(f"{function}: tau has the batch {list(tau.shape[:-1])}, but input {list(h.shape[:-2])}")
    if tau.shape[-1] > h.shape[-1] or tau.shape[-1] > h.shape[-2]:
        raise ValueError(f"{function}: tau has {tau.shape[-1]} reflectors, but input is only {list(h.shape[-2:])}")


def _padded(tau: Tensor, h: Tensor) -> Tensor:
    """A reflector whose tau is 0 is the identity."""
    lacking = torch.sym_min(h.shape[-2], h.shape[-1]) - tau.shape[-1]  # type: ignore[no-untyped-call]
    return torch.nn.functional.pad(tau, (0, lacking)) if lacking > 0 else tau


def _householder_product(h: Tensor, tau: Tensor, out: Tensor | None) -> Tensor:
    _check_reflectors("householder_product", h, tau)
    if h.shape[-2] < h.shape[-1]:
        raise ValueError(f"householder_product: input is {list(h.shape[-2:])}, but may not have more columns than rows")

    if _is_differentiated(h, tau):
        q = torch.linalg.householder_product(h, tau)
    else:
        q = _form_q(h, _padded(tau, h), "reduced")
    return _deliver("householder_product", [q], None if out is None else [out])[0]


def _ormqr(h: Tensor, tau: Tensor, other: Tensor, left: bool, transpose: bool, out: Tensor | None) -> Tensor:
    _check_reflectors("ormqr", h, tau)
    _check("ormqr", 2, "other", other, h)
    if other.shape[:-2] != h.shape[:-2]:
        raise ValueError(f"ormqr: other has the batch {list(other.shape[:-2])}, but input {list(h.shape[:-2])}")
    if other.shape[-2 if left else -1] != h.shape[-2]:
        raise ValueError(
            f"ormqr: other is {list(other.shape[-2:])}, but should have {h.shape[-2]} {'rows' if left else 'columns'}"
        )

    if _is_differentiated(h, tau, other):
        product = torch.ormqr(h, tau, other, left, transpose)
    elif tau.shape[-1] == 0:
        product = other.clone(memory_format=torch.contiguous_format)
    else:
        # From the right, C Q is the transpose of Q^T C^T.
        shape = {"transpose": "yes" if bool(transpose) == bool(left) else "no"}
        product = tuner.run("qr_apply_q", h, _padded(tau, h), other if left else other.mT, shape=shape)
        product = product if left else product.mT.contiguous()
    return _deliver("ormqr", [product], None if out is None else [out])[0]
