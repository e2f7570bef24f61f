"""tuner.linalg against PyTorch's own functions in FP64. On the test driver, LAPACK stands in for the three families."""

import itertools

import pytest
import torch
from support import DEVICE, ON_GPU, compiled
from torch.autograd import forward_ad

import tuner
from tuner import _op, linalg

SHAPES = [(5, 5), (2, 3, 9, 4), (3, 4, 9), (1, 1), (1, 7, 1), (2, 1, 6), (0, 4, 3), (2, 0, 3), (2, 3, 0), (0, 0)]
LARGER_SHAPES = [(2, 300, 170), (130, 301), (3000, 33), (70000, 4, 3)] if ON_GPU else []


class LapackLaunch:
    def __init__(self, signature, layout, device, plan):
        self.signature, self.layout = signature, layout

    def run(self, framework, arrays, scalars):
        h, *others = (arrays[name].reshape(form.extents) for name, form in self.layout.inputs.items())
        if self.signature.name == "qr":
            made = torch.geqrf(h)
        elif self.signature.name == "qr_apply_q":
            made = [torch.ormqr(h, *others, transpose=self.layout.shape["transpose"] == "yes")]
        else:
            identity = torch.eye(*self.layout.outputs["q"].extents[-2:]).repeat(len(h), 1, 1)
            made = [torch.ormqr(h, *others, identity)]
        forms = self.layout.outputs.items()
        return self.signature.result(
            {
                name: torch.empty(form.extents).copy_(x.reshape(form.extents))
                for (name, form), x in zip(forms, made, strict=True)
            }
        )


@pytest.fixture(autouse=True)
def _families(monkeypatch):
    if not ON_GPU:
        monkeypatch.setattr(_op, "Launch", LapackLaunch)
        monkeypatch.setattr(tuner.Op, "_keep_warm", lambda *_: None)
        monkeypatch.setattr(tuner.Results, "_prepare", lambda *_: None)


def randn(*extents):
    return torch.randn(extents, device=DEVICE)


def exact(tensor):
    return tensor.detach().cpu().double()


def assert_close(found, expected):
    """Relative to the largest element, and with the same shapes."""
    for ours, theirs in zip(*([x] if isinstance(x, torch.Tensor) else x for x in (found, expected)), strict=True):
        assert (ours.dtype, ours.device.type) == (torch.float32, DEVICE)
        scale = theirs.abs().max().item() if theirs.numel() else 0
        torch.testing.assert_close(exact(ours), exact(theirs), rtol=0, atol=2e-4 * scale)


@pytest.mark.parametrize("extents", SHAPES + LARGER_SHAPES)
def test_factors_have_pytorchs_signs_shapes_and_types(extents):
    a = randn(*extents)
    for mode in ("reduced", "complete", "r"):
        ours, theirs = linalg.qr(a, mode), torch.linalg.qr(exact(a), mode)
        assert type(ours) is type(theirs)
        assert_close(ours, theirs)
        assert torch.equal(ours.R, ours.R.triu())
    ours, theirs = linalg.geqrf(a.mT.contiguous().mT), torch.geqrf(exact(a))
    assert type(ours) is type(theirs)
    assert_close(ours, theirs)


@pytest.mark.parametrize("extents", SHAPES + LARGER_SHAPES)
def test_reflectors_are_multiplied_out_and_applied(extents):
    *batch, m, n = extents
    h, all_tau = (each.to(DEVICE) for each in torch.geqrf(torch.randn(extents)))
    for tau in (all_tau, all_tau[..., :2], all_tau[..., :0]):
        if m >= n:
            assert_close(linalg.householder_product(h, tau), torch.linalg.householder_product(exact(h), exact(tau)))
        for left, transpose, width in itertools.product((True, False), (True, False), (3, 0)):
            other = randn(*batch, m, width) if left else randn(*batch, width, m)
            padded = torch.nn.functional.pad(exact(tau), (0, min(m, n) - tau.shape[-1]))
            expected = torch.ormqr(exact(h), padded, exact(other), left, transpose)
            assert_close(linalg.ormqr(h, tau, other, left, transpose), expected)


def test_reflectors_need_not_come_from_geqrf():
    """torch.nn.utils.parametrizations.orthogonal makes these."""
    h = 100 * randn(2, 9, 4)
    tau = 2 / (1 + h.tril(-1).square().sum(-2))
    assert_close(linalg.householder_product(h, tau), torch.linalg.householder_product(exact(h), exact(tau)))


def test_out_is_resized_and_may_be_the_input():
    a = randn(2, 5, 4)
    q, r = randn(0), randn(2, 4, 4).mT
    result = linalg.qr(a, out=(q, r))
    assert result.Q is q
    assert result.R is r
    assert_close(result, torch.linalg.qr(exact(a)))

    h, tau = linalg.geqrf(a, out=(a, randn(0)))
    assert h is a
    assert_close(linalg.householder_product(h, tau, out=randn(0)), q)
    assert linalg.ormqr(h, tau, q, transpose=True, out=q) is q
    assert_close(q, torch.eye(5, 4).expand(2, 5, 4))


def weighted(function, weights, mode):
    return lambda a: sum((x * weight.to(x)).sum() for x, weight in zip(function(a, mode), weights, strict=True))


@pytest.mark.parametrize(
    ("extents", "mode"),
    [
        ((5, 5), "reduced"),
        ((2, 3, 9, 4), "reduced"),
        ((3, 4, 9), "reduced"),
        ((3, 4, 9), "complete"),
        ((2, 3, 0), "reduced"),
    ],
)
def test_gradients_agree_with_pytorchs(extents, mode):
    a, direction = randn(*extents) + 4 * torch.eye(*extents[-2:], device=DEVICE), randn(*extents)
    weights = [torch.randn(x.shape) for x in torch.linalg.qr(exact(a), mode)]

    def derivatives(function, a, direction):
        with forward_ad.dual_level():
            tangents = [forward_ad.unpack_dual(x).tangent for x in function(forward_ad.make_dual(a, direction), mode)]
        transformed = torch.func.grad(weighted(function, weights, mode))(a)
        a = a.clone().requires_grad_()
        (of_r,) = torch.autograd.grad(function(a, mode).R.sum(), a)
        (first,) = torch.autograd.grad(weighted(function, weights, mode)(a), a, create_graph=True)
        return *tangents, transformed, of_r, first, *torch.autograd.grad(first, a, direction)

    assert_close(derivatives(linalg.qr, a, direction), derivatives(torch.linalg.qr, exact(a), exact(direction)))


def test_a_gradient_is_right_or_refused():
    a = randn(6, 3).requires_grad_()
    for mode, message in (("r", "depends on Q"), ("complete", "not differentiable")):
        r = linalg.qr(a, mode).R
        with pytest.raises(RuntimeError, match=message):
            r.sum().backward()
    for call in (lambda: linalg.geqrf(a), lambda: linalg.qr(a, out=(randn(0), randn(0)))):
        with pytest.raises(ValueError, match="requires a gradient"):
            call()

    h, tau = linalg.geqrf(a.detach())
    assert linalg.householder_product(h.clone().requires_grad_(), tau).grad_fn is not None
    (gradient,) = torch.autograd.grad(linalg.ormqr(h, tau, a).sum(), a)
    assert_close(gradient, linalg.ormqr(h, tau, torch.ones_like(a), transpose=True))


def test_it_compiles_with_its_gradient():
    def orthogonalise(a):
        q, r = tuner.linalg.qr(a * 2)
        h, tau = linalg.geqrf(a.detach())
        return (
            q * linalg.qr(a, mode="reduced").R[..., :1, :]
            + r.sum()
            + linalg.ormqr(h, tau, linalg.householder_product(h, tau))
        )

    function = compiled(orthogonalise, dynamic=True)
    for extents in ((2, 9, 4), (3, 12, 5)):
        a = randn(*extents).requires_grad_()
        ours, theirs = function(a), orthogonalise(a)
        assert_close([ours, *torch.autograd.grad(ours.sum(), a)], [theirs, *torch.autograd.grad(theirs.sum(), a)])
    assert_close(compiled(linalg.qr)(a.detach()), linalg.qr(a))


def test_it_can_be_mapped_over_a_batch():
    a = randn(3, 6, 4)
    assert_close(torch.vmap(linalg.qr)(a), linalg.qr(a))
    assert_close(*(torch.func.jvp(function, (a,), (a * a,))[1] for function in (torch.vmap(linalg.qr), linalg.qr)))


def test_a_wrong_argument_is_named():
    a, tau = randn(6, 3), randn(3)
    for kind, message, call in [
        (ValueError, "A has the type torch.float64, but", lambda: linalg.qr(a.double())),
        (ValueError, "A has the type torch.complex64", lambda: linalg.qr(a.cfloat())),
        (TypeError, "A is of the type numpy.ndarray", lambda: linalg.qr(a.cpu().numpy())),
        (ValueError, "A must have at least 2 dimensions", lambda: linalg.qr(tau)),
        (ValueError, "not 'full'", lambda: linalg.qr(a, "full")),
        (TypeError, "out must be a tuple of 2", lambda: linalg.qr(a, out=a)),
        (ValueError, "out has the type torch.float16", lambda: linalg.geqrf(a, out=(a.half(), tau))),
        (ValueError, "more columns than rows", lambda: linalg.householder_product(a.T, tau)),
        (ValueError, "tau has 4 reflectors", lambda: linalg.householder_product(a, randn(4))),
        (ValueError, r"tau has the batch \[1\]", lambda: linalg.householder_product(a, tau[None])),
        (ValueError, "should have 6 columns", lambda: linalg.ormqr(a, tau, a, left=False)),
        (ValueError, r"other has the batch \[1\]", lambda: linalg.ormqr(a, tau, a[None])),
    ]:
        with pytest.raises(kind, match=message):
            call()
