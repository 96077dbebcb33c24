import json
import pickle
import re
from pathlib import Path

import numpy as np
import pytest

from gateway.message import Message, View
from gateway.scoring.features import (
    DISGUISE,
    SOUND_PAIR,
    TYPO,
    WORD,
    WORD_PAIR,
    Encoder,
)
from gateway.scoring.repair import Repair
from gateway.scoring.slots import NOTHING, mark_slot, word_slot
from gateway.scoring.version import BadVersion, Version
from training.window.priors import SIGNAL_MARGINS

encoder = Encoder(Repair(["lottery", "prize", "viagra"]))


@pytest.mark.parametrize("typo", ["lotery", "lotterry", "lottrey", "lottqry", "lrtteoy", "ltetroy"])
def test_a_typo_is_read_as_the_spam_word_and_counts_as_a_disguise(typo):
    (row,) = encoder.text(typo)
    assert (row[WORD], row[DISGUISE]) == (word_slot("lottery"), mark_slot(TYPO))


@pytest.mark.parametrize("word", ["pottery", "price", "zzzzqq", "yotterl", "lrtteqy"])
def test_real_and_distant_words_are_left_alone(word):
    (row,) = encoder.text(word)
    assert (row[WORD], row[DISGUISE]) == (word_slot(word), NOTHING)


def test_the_most_telling_of_two_near_words_is_the_repair():
    assert Repair(["lotteri", "lottery"])("lotterq") == "lotteri"
    assert Repair(["lottery", "lotteri"])("lotterq") == "lottery"
    assert Repair(["silver", "sliver"])("svleir") == "silver"


def test_a_real_word_is_no_jumble_of_another():
    assert [Repair(["reverse"])(word) for word in ("reserve", "rsveere")] == ["reserve", "reverse"]


def test_texts_in_a_batch_are_encoded_as_if_each_stood_alone():
    texts = ["", "claim your pr1ze", "发票 now", "...", "f r e e", ""]
    rows, ends = encoder.texts(texts)
    for text, own in zip(texts, np.split(rows, ends[:-1]), strict=True):
        assert np.array_equal(own, encoder.text(text))


def test_a_split_word_and_pinyin_share_the_slot_of_what_they_spell():
    assert encoder.text("via gra")[1, WORD_PAIR] == word_slot("viagra")
    assert encoder.text("发票")[1, SOUND_PAIR] == encoder.text("fa piao")[1, WORD_PAIR]


def test_evidence_names_the_words_as_written(starter):
    text = "Lunch tomorrow? Claim your FREE pr1ze now, call 09061701461"
    evidence = {each.text: each.weight for each in starter.evidence(Message("sms", (View(text),)))}
    assert evidence["pr1ze"] > 0
    assert max(evidence, key=evidence.get) not in ("Lunch", "tomorrow?")


def test_in_chinese_a_number_or_a_link_is_shown_without_its_sentence():
    text = "优惠，电话13800001111或13900002222，详见www.fapiao.cn查询"
    shown = encoder.chunk_of_each_row(text)
    assert len(shown) == len(encoder.text(text))
    others = [each for each in dict.fromkeys(shown) if len(each) > 1]
    assert others == ["13800001111", "13900002222", "www.fapiao.cn"]


def test_the_jacobian_ranks_words_as_the_model_does(starter):
    message = Message("sms", (View("Claim your free prize now"),))
    prize, nothing, lunch = starter.model.jacobian(message, ["prize", "", "lunch"])
    assert prize > nothing >= lunch - 0.01


def test_every_documented_signal_has_a_starting_weight():
    page = (Path(__file__).parents[2] / "docs" / "reader.md").read_text()
    rows = page.split("| Signal | Meaning |")[1].split("\n\n")[0]
    cells = re.findall(r"^\|([^|]*)\|", rows, re.MULTILINE)
    assert set(re.findall(r"`([^`]+)`", "".join(cells))) == set(SIGNAL_MARGINS)


def test_a_damaged_earlier_or_later_version_is_refused(starter):
    manifest, weights = starter.manifest.to_json(), starter.weights()
    assert Version.load(manifest, weights).name == starter.name
    with pytest.raises(BadVersion, match="checksum"):
        Version.load(manifest, weights[:-1] + bytes([weights[-1] ^ 1]))
    with pytest.raises(BadVersion, match="later release"):
        Version.load(json.dumps(json.loads(manifest) | {"format_version": 99}), weights)
    with pytest.raises(BadVersion, match="adopt-starter"):
        Version.load(json.dumps(json.loads(manifest) | {"reader_version": 1}), weights)
    with pytest.raises(BadVersion, match="damaged"):
        Version.load("{", weights)


def test_the_cache_is_bounded_in_bytes_and_keeps_what_came_first():
    small = Encoder(Repair([]), cache_bytes=100_000)
    small.text("the first words")
    for number in range(300):
        sentence = chr(0x4E00 + number) * 30
        assert (small.text(sentence) == Encoder(Repair([])).text(sentence)).all()
    assert sum(map(len, small.values())) < 100_000
    assert "first" in small


def test_a_pickled_encoder_leaves_its_cache_behind():
    rows = encoder.text("lotery prize")
    copy = pickle.loads(pickle.dumps(encoder))
    assert not copy
    assert (copy.text("lotery prize") == rows).all()
