"""The derivative of the reduced factorisation A = Q R, where the first min(m, n) columns of A are independent.

From dA = dQ R + Q dR: Q^T dQ is skew and dR is upper triangular, so the part of Q^T dA R^-1 below the diagonal gives
both. Of a wide R, only the leading square takes part in that.
"""

import torch
from torch import Tensor


def check_differentiable(mode: str, r: Tensor) -> None:
    if mode == "r":
        raise RuntimeError('qr: the gradient depends on Q, which mode="r" does not compute; use mode="reduced"')
    if r.shape[-2] > r.shape[-1]:
        raise RuntimeError('qr: with mode="complete", a matrix with more rows than columns is not differentiable')


def _divide(x: Tensor, triangle: Tensor, *, upper: bool) -> Tensor:
    """X times the triangle's inverse."""
    quotient: Tensor = torch.linalg.solve_triangular(triangle, x, upper=upper, left=False)
    return quotient


def forward(q: Tensor, r: Tensor, da: Tensor) -> tuple[Tensor, Tensor]:
    """The tangents of Q and R."""
    k = q.shape[-1]
    x = _divide(da[..., :k], r[..., :k], upper=True)
    projected = q.mT @ x
    skew = projected.tril(-1) - projected.tril(-1).mT
    dq = x + q @ (skew - projected) if q.shape[-2] > k else q @ skew
    return dq, (q.mT @ da - skew @ r).triu()


def backward(q: Tensor, r: Tensor, q_gradient: Tensor, r_gradient: Tensor) -> Tensor:
    """The gradient of A."""
    k = q.shape[-1]
    m = r_gradient @ r.mT - q.mT @ q_gradient
    if r.shape[-1] == k:
        return _divide(q_gradient + q @ (m.triu() + m.triu(1).mT), r.mT, upper=False)
    leading = _divide(q @ (m.mT - m).tril(-1), r[..., :k].mT, upper=False)
    return q @ r_gradient + torch.nn.functional.pad(leading, (0, r.shape[-1] - k))
