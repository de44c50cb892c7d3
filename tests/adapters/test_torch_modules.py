import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose
from torch import nn

from pdpe_r import InputError, explain

random = np.random.default_rng(5)
X = random.normal(size=(80, 3)).astype(np.float32)
y = random.integers(0, 2, len(X))


def body(width):
    torch.manual_seed(0)
    return nn.Sequential(nn.Linear(3, 4), nn.Tanh(), nn.Dropout(0.5), nn.Linear(4, width))


def first_effect(predict, X):
    moved = X.copy()
    first = moved.reshape(len(X), -1)[:, 0]
    first += first.std(ddof=1)
    with torch.no_grad():
        return (predict(torch.tensor(moved)) - predict(torch.tensor(X))).mean().item()


def estimate(*args, **options):
    return explain(*args, pairs=None, **options).effects.estimate[0]


def test_logits_and_probabilities_give_the_same_effects():
    expected = first_effect(lambda x: body(1).eval()(x).sigmoid(), X)
    found = [
        estimate(body(1), X, output="logit"),
        estimate(body(1), torch.tensor(X), torch.tensor(y)),
        estimate(nn.Sequential(body(1), nn.Sigmoid(), nn.Flatten(0)), X),
    ]
    assert_allclose(found, expected, atol=1e-6)


@pytest.mark.parametrize("last", [nn.Identity(), nn.Softmax(1), nn.LogSoftmax(1)])
def test_one_class_of_a_softmax(last):
    expected = first_effect(lambda x: body(3).eval()(x).softmax(1)[:, 2], X)
    assert_allclose(estimate(nn.Sequential(body(3), last), X, positive=2), expected, atol=1e-6)


def test_a_linear_output_is_not_guessed_at():
    with pytest.raises(InputError, match="output='logit'"):
        explain(body(1), X)
    assert_allclose(
        estimate(body(1), X, random.normal(size=80)), first_effect(body(1).eval(), X), atol=1e-6
    )


def test_the_module_stays_in_training_mode():
    module = body(2)
    explain(module, X)
    assert module.training
    assert all(weight.requires_grad for weight in module.parameters())


def test_single_precision_rounding_is_not_flagged():
    torch.manual_seed(0)
    assert (explain(nn.Linear(3, 1), X, output="value").interactions.paper_p == 1).all()


class Recurrent(nn.Module):
    def __init__(self, batch_first=True):
        super().__init__()
        torch.manual_seed(0)
        self.lstm, self.head = nn.LSTM(2, 5, batch_first=batch_first), nn.Linear(5, 1)

    def forward(self, x):
        return self.head(self.lstm(x)[0][:, -1]).sigmoid()


def test_a_recurrent_module_on_sequences():
    sequences = random.normal(size=(50, 3, 2)).astype(np.float32)
    effects = explain(Recurrent(), sequences).effects
    assert effects.feature.tolist()[:3] == ["X1[t1]", "X2[t1]", "X1[t2]"]
    assert_allclose(effects.estimate[0], first_effect(Recurrent(), sequences), atol=1e-6)
    with pytest.raises(InputError, match="depends on the other rows"):
        explain(Recurrent(batch_first=False), sequences)


@pytest.mark.filterwarnings("ignore")
def test_scripted_and_weight_normed_modules():
    def squashed():
        return nn.Sequential(body(1), nn.Sigmoid()).eval()

    expected, example = first_effect(squashed(), X), torch.tensor(X)
    normed = squashed()
    nn.utils.weight_norm(normed[0][0])
    scripted = torch.jit.script(squashed())
    for module in (normed, scripted, scripted, torch.jit.trace(squashed(), example)):
        assert_allclose(estimate(module, X), expected, atol=1e-6)


def test_half_precision_is_widened():
    half = nn.Sequential(body(1), nn.Sigmoid()).eval().bfloat16()
    found = estimate(half, torch.tensor(X).bfloat16())
    assert next(half.parameters()).dtype == torch.bfloat16
    assert_allclose(found, first_effect(half.float(), X), atol=1e-4)
