"""From the starter model to a cascade and back."""

from dataclasses import replace

import numpy as np
import pytest
from typer.testing import CliRunner

from gateway.errors import HauberkError
from gateway.scoring.starter import load_starter
from gateway.scoring.version import Version
from gateway.store.models import Registry
from hauberk.cli.cascade import app
from tests.support.bert import shared_tiny_bert
from tests.support.commands import hauberk, hauberk_json
from tests.support.families import labels, without
from tests.support.hardening import READER
from training.cascade import fit
from training.cascade.model import CascadeModel
from training.dataset import written_examples

QUICK = "[hardening]\njobs = 1\nloop = {queries = 5}\ngate = {attacked_messages = 1}"


@pytest.fixture
def switch(database, tmp_path):
    config = tmp_path / "quick.toml"
    config.write_text(QUICK)

    def run(*arguments):
        options = ["--state", str(database.state), "--config", str(config)]
        CliRunner().invoke(app, [*arguments, *options], catch_exceptions=False)
        return Registry(database).active()

    return run


def test_the_real_encoder_is_switched_on_and_helps_without_torch(database, tmp_path):
    starter, state = load_starter(), database.state
    place = {"state": state, "env": without(tmp_path, "torch", "transformers")}
    [on] = hauberk_json("cascade", "on", "--skip-gate", **place)
    assert on["model"].startswith("cascade-")

    held_out = [
        each
        for each in written_examples(READER)
        if (each.message.channel, each.side) == ("sms", "gate") and b"\n" not in each.raw
    ]
    lines = b"\n".join(each.raw for each in held_out)
    verdicts = hauberk_json("scan", "--sms", "-", stdin=lines, **place)
    fast = starter.scores([each.message for each in held_out])
    pairs = zip(held_out, verdicts, fast, strict=True)
    moves = [(each.spam, v["score"] - old) for each, v, old in pairs if v["score"] != old]
    assert 10 < len(moves) < len(held_out) / 2
    assert sum(spam == (move > 0) for spam, move in moves) > 0.6 * len(moves)


def test_another_encoder_learns_the_samples_and_switching_off_keeps_the_fast_model(
    switch, monkeypatch
):
    monkeypatch.setattr("hauberk.admin.cascade.written_examples", lambda _reader: labels())
    pair = switch("on", "--pretrained", shared_tiny_bert(), "--skip-gate")
    assert set(pair.second.heads) == {"mail", "sms"}
    with pytest.raises(HauberkError, match="already has a second opinion"):
        switch("on")
    plain, starter = switch("off"), load_starter()
    assert plain.weights() == starter.weights()
    assert plain.manifest.calibration == starter.manifest.calibration


def test_the_gate_refuses_a_second_opinion_that_does_harm_and_passes_one_that_does_none(
    database, switch, monkeypatch
):
    pair = fit.add_second(load_starter(), labels(), shared_tiny_bert())

    def always_say(log_odds):
        head = pair.second.heads["sms"]
        head = replace(head, weights=0 * head.weights, pivot=np.array([-log_odds], np.float32))
        model = CascadeModel(pair.model.fast, replace(pair.second, heads={"sms": head}))
        monkeypatch.setattr(fit, "add_second", lambda *_: Version.seal(pair.manifest, model))

    always_say(50)
    with pytest.raises(HauberkError, match=r"gate refused .* junks more good mail"):
        switch("on")
    assert len(Registry(database).manifests()) == 1
    always_say(0)
    assert switch("on").second


def test_without_the_extra_it_gives_the_command_that_installs_it(database, tmp_path):
    environment = without(tmp_path, "onnxruntime")
    done = hauberk("cascade", "on", state=database.state, succeeds=False, env=environment)
    assert "'onnxruntime>=" in done.stderr
