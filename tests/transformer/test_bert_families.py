"""What is particular to the BERT families. The conformance suite covers the rest."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from transformers import BertForPreTraining

from gateway.errors import HauberkError
from gateway.scoring.version import Version
from tests.support.bert import SMALL_REAL_MODEL, examples, shared_tiny_bert, sms, texts, tiny_bert
from training.fitting import fit_version
from training.transformer.model import TransformerModel
from training.transformer.pretrained import Pretrained
from training.transformer.template import CHINESE, ENGLISH, Prompt
from training.transformer.tuning import Tuner, Tuning

BRIEF = Tuning(most_steps=25, rate=2e-3)


@pytest.fixture(scope="module")
def folder():
    return shared_tiny_bert()


@pytest.mark.parametrize("family", ["bert", "prompt-bert"])
def test_a_real_model_loads_by_name_and_learns(family):
    tuning = Tuning(most_steps=15, rate=3e-4)
    version = fit_version(examples(24), family=family, pretrained=SMALL_REAL_MODEL, tuning=tuning)
    unseen = examples(20, seed=1)
    margins = version.model.margins([each.message for each in unseen])
    assert np.mean((margins > 0) == [each.spam for each in unseen]) >= 0.9


def test_an_untuned_prompt_gives_the_language_models_own_answer(folder):
    network = Pretrained(folder).prompted(CHINESE, 64)
    short, long = "免费", "明天开会吃饭你好"
    margins = TransformerModel(network).margins([sms(short), sms(long)])
    library = BertForPreTraining.from_pretrained(folder)
    ham, spam = network.template.answer("正常"), network.template.answer("广告")
    for row, margin in zip(network.template.rows([short, long]), margins, strict=True):
        logits = library(torch.tensor([row.ids])).prediction_logits[0].detach()
        difference = (logits[row.read, spam] - logits[row.read, ham]).sum()
        assert 4 * margin == pytest.approx(float(difference), abs=0.01)


def test_a_version_is_served_and_refitted_after_its_folder_is_gone(folder, tmp_path):
    copy = shutil.copytree(folder, tmp_path / "copy")
    version = fit_version(examples(16), family="bert", pretrained=str(copy), tuning=BRIEF)
    shutil.rmtree(copy)
    loaded = Version.load(version.manifest.to_json(), version.weights())
    messages = [sms("free prize"), sms("lunch meeting")]
    assert loaded.scores(messages).tolist() == version.scores(messages).tolist()
    child = fit_version(examples(16, seed=1), family="bert", parent=loaded)
    assert child.name != loaded.name
    assert loaded.weights() == version.weights()


def test_special_tokens_in_a_message_are_only_text(folder):
    template = Pretrained(folder).prompted(ENGLISH, 64).template
    (row,) = template.rows(["[MASK] [SEP] [CLS] free"])
    for token in ("[MASK]", "[SEP]", "[CLS]"):
        assert row.ids.count(template.tokenizer.token_to_id(token)) == 1


def test_a_long_text_is_cut_and_keeps_its_blank(folder):
    template = Pretrained(folder).prompted(ENGLISH, 10_000).template
    (row,) = template.rows([" " * 100_000 + "free \ud800 " * 100_000])
    assert len(row.ids) == 96
    assert row.ids[1] == template.tokenizer.token_to_id("free")
    assert [row.ids[at] for at in row.read] == [template.tokenizer.token_to_id("[MASK]")]


@pytest.mark.parametrize("template_rate", [0, 0.01])
def test_only_the_top_layers_and_a_learnable_template_are_tuned(folder, template_rate):
    network = Pretrained(folder).prompted(ENGLISH, 64)
    before = {name: each.clone() for name, each in network.state_dict().items()}
    tuner = Tuner(network, Tuning(most_steps=2, layers=1, template_rate=template_rate), kept={})
    assert list(tuner.steps(["free cash", "see you"], [True, False], [1, 1], 0)) == [1, 2]
    changed = " ".join(n for n, each in network.state_dict().items() if (each != before[n]).any())
    assert "layer.2" in changed
    assert not any(frozen in changed for frozen in ("embeddings", "layer.0", "layer.1"))
    assert ("template_shift" in changed) == bool(template_rate)


def test_kept_states_give_the_margins_of_a_full_pass(folder):
    network = Pretrained(folder).prompted(ENGLISH, 64)
    some = [*texts(4, spam=True), "", "see you"]
    tuner = Tuner(network, Tuning(layers=2), kept={})
    tuner.keep(some)
    kept = tuner.margins(some[::-1])[::-1]
    assert kept == pytest.approx(TransformerModel(network).margins(list(map(sms, some))), abs=0.01)


@pytest.mark.parametrize(
    ("prompt", "cause"),
    [
        (Prompt("it is [MASK]", ("normal",), ("free",)), "must hold {text}"),
        (Prompt("{text} it is", ("normal",), ("free",)), r"no \[MASK\]"),
        (Prompt("{text} [MASK]", ("normal",), ("junk",)), "'junk' must be 1 of the model's tokens"),
        (Prompt("{text} [MASK]", ("normal",), ("Normal",)), "must differ"),
        (Prompt("{text} [MASK]" + " free" * 99, ("normal",), ("free",)), "none for the message"),
    ],
)
def test_a_faulty_prompt_is_refused(folder, prompt, cause):
    with pytest.raises(HauberkError, match=cause):
        Pretrained(folder).prompted(prompt, 64)


def test_a_mistyped_folder_is_called_one(tmp_path):
    with pytest.raises(HauberkError, match="there is no such folder"):
        Pretrained(str(tmp_path / "absent"))


def test_an_encoder_without_a_language_head_is_fine_tuned_but_not_prompted(tmp_path):
    pretrained = Pretrained(tiny_bert(tmp_path, masked=False))
    assert pretrained.classifier(64).depth == 3
    with pytest.raises(HauberkError, match="no masked language model"):
        pretrained.prompted(ENGLISH, 64)


@pytest.mark.parametrize("missing", ["config.json", "model.safetensors", "tokenizer.json"])
def test_an_incomplete_folder_is_named_and_a_pickle_in_it_is_not_read(folder, tmp_path, missing):
    copy = Path(shutil.copytree(folder, tmp_path / "copy"))
    torch.save(BertForPreTraining.from_pretrained(folder).state_dict(), copy / "pytorch_model.bin")
    (copy / missing).unlink()
    with pytest.raises(HauberkError, match=f"{copy} did not load"):
        Pretrained(str(copy))
