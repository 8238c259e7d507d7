import math

import numpy as np
import pytest
import torch

import kernelry as kr
from conformance.rows.attention import rope


@pytest.mark.parametrize("position", [131071, 2**31 + 5, -77])
def test_a_late_position_is_as_precise_as_an_early_one(device, position):
    x, positions = torch.ones(1, 128), torch.tensor([position])
    y = kr.rope(kr.asarray(x, device=device), kr.asarray(positions, device=device), base=5e5)
    np.testing.assert_allclose(y.numpy(), rope(x.double(), positions, base=5e5), atol=2e-6, rtol=0)


def test_rope_works_in_place_on_a_view(device):
    x, positions = torch.randn(2, 5, 6, 16, generator=torch.Generator().manual_seed(0)), torch.arange(5)
    wanted = torch.cat([rope(x.double().transpose(1, 2)[:, :4], positions).transpose(1, 2), x[:, :, 4:]], 2)
    whole = kr.asarray(x, device=device)
    view = whole.permute((0, 2, 1, 3))[:, :4]
    kr.rope(view, kr.asarray(positions, device=device), out=view)
    np.testing.assert_allclose(whole.numpy(), wanted, atol=2e-6, rtol=0)


def draws(device, logits, count=2000, **attributes):
    return kr.sample(kr.asarray(logits, "f32", device).expand((count, len(logits))), **attributes).numpy()


@pytest.mark.parametrize(
    ("attributes", "shares"),
    [
        ({}, [1, 4, 2, 3]),
        ({"temperature": 0.5}, [1, 16, 4, 9]),
        ({"top_k": 3}, [0, 4, 2, 3]),
        ({"top_p": 0.6}, [0, 4, 0, 3]),
        # Of the three likeliest, the first two have 7 / 9.
        ({"top_k": 3, "top_p": 0.75}, [0, 4, 0, 3]),
    ],
)
def test_tokens_come_as_often_as_they_are_likely(device, attributes, shares):
    counts = np.bincount(draws(device, np.log([1, 4, 2, 3]), 4000, **attributes), minlength=4)
    wanted = 4000 * np.array(shares) / sum(shares)
    assert (np.abs(counts - wanted) <= 4 * np.sqrt(wanted)).all()


@pytest.mark.parametrize(
    ("logits", "attributes", "allowed"),
    [
        ([-math.inf, 0, -math.inf, -1, -math.inf], {}, {1, 3}),
        ([-math.inf, 0, -math.inf], {"top_k": 2, "temperature": 1e30}, {1}),
        ([1, 3, 3, 2], {"top_p": 1e-30}, {1}),
        ([1, 3, 3, 2], {"top_p": 0}, {1}),
        ([1, 3, 3, 2], {"temperature": 0}, {1}),
        ([1, 3, 3, 2], {"temperature": 1e-30}, {1, 2}),
        ([0, math.inf, 3e38, math.inf], {}, {1, 3}),
        ([-3e38, 3e38], {"top_p": 0.999}, {1}),
    ],
)
def test_only_allowed_tokens_are_drawn(device, logits, attributes, allowed):
    assert set(draws(device, logits, 200, **attributes)) == allowed


@pytest.mark.parametrize("logits", [[0, math.nan, 1], [-math.inf, -math.inf]])
@pytest.mark.parametrize("attributes", [{}, {"temperature": 0}, {"top_k": 2}])
def test_logits_with_no_distribution_are_an_error(device, logits, attributes):
    with pytest.raises(kr.Error, match="sample") as caught:
        draws(device, logits, 1, **attributes)
    assert caught.value.code == "invalid_argument"
