import fcntl
from pathlib import Path

import numpy as np
import pytest
import torch

from hardening.attacks.saliency import perturb_features

# ART's first import writes a settings file, and a second worker fails on the half-written one.
with Path(__file__).open() as lock:
    fcntl.flock(lock, fcntl.LOCK_EX)
    from art.attacks.evasion import SaliencyMapMethod
    from art.estimators.classification import PyTorchClassifier

FEATURES = 30


# ART moves a feature until it meets its bound, so the two agree where one move gets it there.
@pytest.mark.parametrize(("theta", "steps"), [(1.0, 1), (1.0, 5), (-1.0, 3)])
def test_the_feature_space_attack_agrees_with_art(theta, steps):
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

    [ours] = perturb_features(
        rows,
        lambda each: network.predict(each).argmax(axis=1) == target,
        lambda each: network.class_gradient(each, label=target)[:, 0],
        theta,
        [2 * steps / FEATURES],
    )
    # ART checks its budget after a step, and so takes one more.
    art = SaliencyMapMethod(network, theta=theta, gamma=(2 * steps - 1) / FEATURES, verbose=False)
    theirs = art.generate(rows, np.eye(2)[[target] * len(rows)])

    assert (ours != rows).any(axis=1).sum() >= 20
    np.testing.assert_allclose(ours, theirs, atol=1e-6)


def test_each_gamma_goes_on_from_the_last_and_a_feature_moves_once():
    slopes = np.arange(10.0)
    stages = perturb_features(
        np.array([[0.0] * 10, [0.5] * 10]),
        lambda rows: rows.sum(axis=1) > 5.2,
        lambda rows: np.broadcast_to(slopes, rows.shape),
        0.25,
        [0.2, 0.6],
    )
    (first, early), (last, late) = (each.tolist() for each in stages)

    assert (first, last) == ([0] * 8 + [0.25] * 2, [0] * 4 + [0.25] * 6)
    assert early == late == [0.5] * 8 + [0.75] * 2
