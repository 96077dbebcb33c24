"""The cascade as a model, and in the judge."""

import asyncio
import shutil
import threading
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
import safetensors.numpy
import torch
from sentencepiece import SentencePieceProcessor, SentencePieceTrainer
from tokenizers import Tokenizer, models, pre_tokenizers, processors
from transformers import AutoModel, AutoTokenizer

from gateway.errors import HauberkError
from gateway.judge import Judge, JudgeSettings
from gateway.message import CHANNELS, View
from gateway.scoring.calibration import Calibration
from gateway.scoring.version import Manifest, Version
from hardening.loop import harden
from hardening.settings import LoopSettings
from tests.support.bert import examples, fit_tiny, shared_tiny_bert, sms
from tests.support.families import labels
from tests.support.hardening import HAM_WORDS, READER
from tests.support.models import activate, mail
from training.cascade.encoder import Encoder
from training.cascade.fit import STARTER_HEADS, load_encoder
from training.cascade.heads import fit_second
from training.cascade.model import CascadeModel, Second, heads_from_arrays

HAM, SPAM = (" ".join(HAM_WORDS[:8]), "tonic elixir crystal miracle secret bottle cleanse glow")


@cache
def trained():
    return fit_tiny("cascade", labels(), hardened=True)


def cascade(message, points, says):
    """The fast model gives the message `points`, and the second gives everything `says`."""
    fast, second = trained().model.fast, trained().second
    head = second.heads["sms"]
    weights = np.zeros_like(head.weights)
    weights[-1] = says
    heads = dict.fromkeys(CHANNELS, replace(head, weights=weights, pivot=np.zeros(1, np.float32)))
    line = Calibration(float(fast.margins([message])[0]) - (points - 5) / 1000, 1000)
    model = CascadeModel(fast, Second(second.encoder, heads))
    return Version.seal(Manifest("cascade", dict.fromkeys(CHANNELS, line)), model)


def test_the_int8_graph_agrees_with_the_library():
    folder, text = shared_tiny_bert(), "claim free cash 免费领取"
    tokens = AutoTokenizer.from_pretrained(folder)(text, return_tensors="pt")
    with torch.no_grad():
        states = AutoModel.from_pretrained(folder)(
            **tokens, output_hidden_states=True
        ).hidden_states
    expected = np.concatenate([states[3][0].mean(0), states[1][0].mean(0)])
    np.testing.assert_allclose(load_encoder(folder).vector(text), expected, atol=0.05)


def test_sentencepiece_reads_a_text_as_the_models_tokenizer_does(tmp_path):
    folder = shutil.copytree(shared_tiny_bert(), tmp_path / "copy")
    prefix = str(tmp_path / "sentencepiece.bpe")
    SentencePieceTrainer.train(
        sentence_iterator=iter([HAM, SPAM]), model_prefix=prefix, vocab_size=27, minloglevel=2
    )
    pieces = SentencePieceProcessor(f"{prefix}.model")
    # A model numbers its tokens in its own way.
    scored = [(pieces.id_to_piece(at), pieces.get_score(at)) for at in range(len(pieces))][::-1]
    tokenizer = Tokenizer(models.Unigram(scored, unk_id=len(scored) - 1))
    tokenizer.pre_tokenizer = pre_tokenizers.Metaspace()
    ends = [(each, tokenizer.token_to_id(each)) for each in ("<s>", "</s>")]
    tokenizer.post_processor = processors.TemplateProcessing("<s> $A </s>", special_tokens=ends)
    tokenizer.save(str(folder / "tokenizer.json"))
    without = load_encoder(str(folder))
    shutil.copy(f"{prefix}.model", folder)
    encoder = load_encoder(str(folder))
    assert "pieces" in encoder.arrays.keys() - without.arrays.keys()
    for text in ("", "tonic 免费 glow", f"{SPAM} " * 50):
        assert encoder.vector(text).tolist() == without.vector(text).tolist()


def test_a_folder_that_holds_no_model_is_named(tmp_path):
    with pytest.raises(HauberkError, match=f"{tmp_path} did not load"):
        load_encoder(str(tmp_path))


@pytest.mark.parametrize(("points", "says", "least", "most"), [(4, 50, 7.9, 8), (4, -50, 2, 2.1)])
def test_a_close_call_moves_but_stays_within_reach(points, says, least, most):
    version = cascade(sms(HAM), points, says)
    (score,) = version.scores([sms(HAM)])
    assert least < score < most
    (said,) = [each for each in version.evidence(sms(HAM)) if each.text == "second-opinion"]
    assert said.weight == pytest.approx(score - points)


@pytest.mark.parametrize(("points", "says"), [(1.9, 50), (8.1, -50)])
def test_a_clear_verdict_is_not_escalated(points, says):
    assert cascade(sms(HAM), points, says).scores([sms(HAM)]) == pytest.approx([points])


def test_mail_is_escalated_from_lower_down_than_sms():
    message, model = READER.read(mail(HAM)), trained().model
    assert [model.second.is_wanted(message, points) for points in (-0.1, 0.1)] == [False, True]
    assert not model.second.is_wanted(sms(HAM), 1.9)
    head = model.second.heads["mail"]
    assert 0 < head.combined(0.1, -500) < 0.1
    assert 7.9 < head.combined(0.1, 500) < 8


def test_harmless_parts_cannot_speak_for_the_one_that_is_not_read():
    message = replace(sms(HAM), views=tuple(View(word) for word in HAM_WORDS[:5]))
    assert cascade(message, 4, -50).scores([message]) == pytest.approx([4])


async def test_a_padding_proof_verdict_is_never_lowered(database):
    spam, doubter = sms(SPAM), cascade(sms(SPAM), 6, -50)
    floor = doubter.model.padding_floor(spam)
    # So flat that every message is a close call.
    lines = dict.fromkeys(CHANNELS, Calibration(floor - 0.001, 0.01))
    version = activate(database, Version.seal(Manifest("cascade", lines), doubter.model))
    assert version.scores([sms(HAM)])[0] < 2.1
    async with Judge(database, READER) as judge:
        for text in (SPAM, f"{HAM} {SPAM}", f"{HAM} {SPAM} {HAM * 9}"):
            verdict = await judge.judge(text.encode(), "sms")
            assert verdict.spam
            assert verdict.padding_proof
            assert verdict.score == version.scores([sms(text)]) == version.fast.scores([sms(text)])


async def test_heavy_mail_gets_a_second_opinion_too(database):
    raw = mail(f"{HAM}\n" * 20_000)
    assert READER.read_if_light(raw) is None
    version = activate(database, cascade(READER.read(raw), 4, 50))
    async with Judge(database, READER, JudgeSettings(second_opinion_seconds=30)) as judge:
        verdict = await judge.judge(raw, explain="spam")
    assert (verdict.spam, verdict.model) == (True, version.name)
    assert [each.text for each in verdict.evidence] == ["second-opinion"]


async def test_past_the_deadline_the_fast_verdict_stands(database, monkeypatch, caplog):
    activate(database, cascade(sms(HAM), 4, 50))
    released, asked, vector = threading.Event(), [], Encoder.vector

    def stuck(encoder, text):
        asked.append(text)
        released.wait(30)
        return vector(encoder, text)

    async with Judge(database, READER, JudgeSettings(second_opinion_seconds=0.2)) as judge:
        monkeypatch.setattr(Encoder, "vector", stuck)
        late = await asyncio.gather(*(judge.judge(HAM.encode(), "sms") for _ in range(20)))
        assert [each.score for each in late] == pytest.approx([4] * 20)
        assert len(asked) <= 1
        released.set()
        async with asyncio.timeout(30):
            while not (await judge.judge(HAM.encode(), "sms")).spam:
                pass
    assert len(asked) < 20
    assert caplog.text.count("was late") == 1


async def test_if_the_second_model_fails_the_fast_verdict_stands(database, monkeypatch, caplog):
    activate(database, cascade(sms(HAM), 4, 50))
    async with Judge(database, READER, live=False) as judge:
        monkeypatch.setattr(Encoder, "vector", lambda *_: np.full(64, np.nan))
        assert (await judge.judge(HAM.encode(), "sms")).score == pytest.approx(4)
    assert "ArithmeticError" in caplog.text


def fitted(ham):
    return fit_second(Second(trained().second.encoder, {}), examples(40), ham, seed=0)


@pytest.mark.parametrize("flagged", [0, 1, 4])
@pytest.mark.parametrize("plain", [0, 300])
def test_it_flags_as_much_good_mail_as_the_fast_model_and_no_more(plain, flagged):
    spamlike = [each.message for each in examples(20, seed=1) if each.spam]
    ham = [(each.message, 2.5) for each in examples(600, seed=1) if not each.spam][:plain]
    ham += zip(spamlike, [5.5] * flagged + [4.5] * (len(spamlike) - flagged), strict=True)
    second = fitted(ham)
    assert flagged / 2 <= sum(second.revised(*each) >= 5 for each in ham) <= flagged
    assert not second.is_wanted(READER.read(mail(HAM)), 5)


@pytest.mark.parametrize("count", [0, 100])
def test_plainly_good_validation_mail_does_not_make_a_head_quick_to_junk_a_stranger(count):
    ham = [(READER.read(mail(f"{HAM} {number}")), 1.0) for number in range(count)]
    head = fit_second(Second(trained().second.encoder, {}), labels(), ham, seed=0).heads["mail"]
    assert head.combined(4.9, np.log(10)) < 5 < head.combined(4.9, np.log(100))


def test_the_packaged_head_is_not_quick_to_junk_a_stranger():
    head = heads_from_arrays(safetensors.numpy.load_file(STARTER_HEADS))["mail"]
    assert head.combined(4.9, np.log(10)) < 5


def test_a_few_good_messages_cannot_lower_the_pivot_that_a_head_came_with():
    second = fitted([])
    wary = replace(second.heads["sms"], pivot=np.array([6], np.float32))

    def pivot(count):
        start, ham = Second(second.encoder, {"sms": wary}), [(sms(HAM), 2.5)] * count
        return fit_second(start, examples(40), ham, seed=0).heads["sms"].pivot[0]

    assert pivot(100) < pivot(10) == 6


def test_hardening_refits_both_models_and_shares_the_encoder():
    parent, settings = trained(), LoopSettings(rounds=1, messages=8, queries=20)
    texts = [each for each in labels(seed=3) if each.message.channel == "sms"]
    hardened = harden(texts, parent=parent, reader=READER, settings=settings).version
    child = Version.load(hardened.manifest.to_json(), hardened.weights())
    assert child.fast_alone().weights() != parent.fast_alone().weights()
    assert (child.second.heads["sms"].weights != parent.second.heads["sms"].weights).any()
    assert (child.second.heads["mail"].weights == parent.second.heads["mail"].weights).all()
    assert child.second.encoder is parent.second.encoder
