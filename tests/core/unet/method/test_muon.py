import pytest

pytestmark = pytest.mark.optional


@pytest.fixture(params=[(16, 144), (96, 12)], ids=["wide", "tall"])
def projected_factor(request):
    """The orthogonal factor of a random matrix, in the basis of that matrix's singular vectors."""
    import torch
    from terrasift.core.unet.method.muon import compute_orthogonal_factor

    matrix = torch.randn(request.param, generator=torch.Generator().manual_seed(0))
    left, _, right = torch.linalg.svd(matrix, full_matrices=False)
    return left.T @ compute_orthogonal_factor(matrix) @ right.T


def test_orthogonal_factor_preserves_singular_vectors(projected_factor):
    assert (projected_factor - projected_factor.diag().diag()).abs().max() < 1e-3


def test_orthogonal_factor_has_singular_values_close_to_one(projected_factor):
    assert projected_factor.diag().min() > 0.65
    assert projected_factor.diag().max() < 1.2


def test_filter_updates_match_pytorch_muon():
    import torch
    from terrasift.core.unet.method.muon import Muon

    if not hasattr(torch.optim, "Muon"):
        pytest.skip("this release of PyTorch has no Muon")
    generator = torch.Generator().manual_seed(1)
    initial = torch.randn(16, 4, 3, 3, generator=generator)
    actual = initial.clone(memory_format=torch.channels_last).requires_grad_()
    expected = initial.flatten(1).clone().requires_grad_()
    muon = Muon([actual, torch.zeros(3, requires_grad=True)], weight_decay=0.1)
    reference = torch.optim.Muon([expected], 0.01, weight_decay=0.1, adjust_lr_fn="match_rms_adamw")
    for _ in range(5):
        actual.grad = torch.randn(initial.shape, generator=generator)
        expected.grad = actual.grad.flatten(1).clone()
        muon.update_parameters(0.01)
        reference.step()
    displacement = (expected - initial.flatten(1)).norm()
    assert (actual.flatten(1) - expected).norm() < 0.05 * displacement  # PyTorch computes in bfloat16
