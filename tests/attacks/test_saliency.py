import numpy as np
import pytest
import torch
from art.attacks.evasion import SaliencyMapMethod
from art.estimators.classification import PyTorchClassifier

from hardening.attacks.saliency import perturb_features

FEATURES = 30


@pytest.mark.parametrize(("theta", "gamma"), [(0.1, 0.1), (0.5, 0.3), (0.9, 0.5), (-0.3, 0.3)])
def test_the_feature_space_attack_agrees_with_art(theta, gamma):
    torch.manual_seed(0)
    layers = torch.nn.Linear(FEATURES, 16), torch.nn.Tanh(), torch.nn.Linear(16, 2)
    network = PyTorchClassifier(
        torch.nn.Sequential(*layers, torch.nn.Softmax(dim=1)),
        loss=torch.nn.CrossEntropyLoss(),
        input_shape=(FEATURES,),
        nb_classes=2,
        clip_values=(0.0, 1.0),
    )
    rows = np.random.default_rng(0).random((40, FEATURES), np.float32)
    target = 1 - int(np.median(network.predict(rows).argmax(axis=1)))

    ours = perturb_features(
        rows,
        lambda each: network.predict(each).argmax(axis=1) == target,
        lambda each: network.class_gradient(each, label=target)[:, 0],
        theta,
        gamma,
    )
    art = SaliencyMapMethod(network, theta=theta, gamma=gamma, verbose=False)
    theirs = art.generate(rows, np.eye(2)[[target] * len(rows)])

    assert (ours != rows).any(axis=1).sum() >= 20
    np.testing.assert_allclose(ours, theirs, atol=1e-6)
