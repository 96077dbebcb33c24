"""OpenAttack and paraphrase, which need extras."""

import socket

import pytest

from benchmarks.evasion.word_model import fit_word_model
from hardening.attacks import ATTACKS, Budget, NotRun, paraphrase
from tests.support.attacking import ENGLISH, PAYLOAD, READER, attack, rich_mail, sms
from training.dataset import written_examples

OFFLINE = ("textbugger", "deepwordbug", "pwws", "textfooler", "pso", "hotflip", "uat", "viper")


@pytest.fixture
def offline(monkeypatch):
    def refuse(*arguments):
        pytest.fail("a connection was attempted")

    monkeypatch.setattr(socket.socket, "connect", refuse)
    monkeypatch.setattr(socket, "getaddrinfo", refuse)


def prepared(name):
    try:
        ATTACKS[name].prepare()
    except NotRun as reason:
        pytest.skip(str(reason))
    return name


@pytest.mark.parametrize("attacker", [*OFFLINE, "genetic", "fd"])
def test_an_attacker_runs_offline_and_makes_real_mail(offline, attacker):
    name = prepared(f"openattack-{attacker}")
    options = {"budget": Budget(word_share=1.0), "thresholds": {"sms": 9.5, "mail": 11.5}}
    outcomes = attack(name, [sms(ENGLISH), rich_mail()], **options)
    assert any(each.evaded for each in outcomes)
    for each in outcomes:
        assert 0 < each.queries <= 2000
        assert all(piece in each.message.text for piece in PAYLOAD)
    assert outcomes == attack(name, [sms(ENGLISH), rich_mail()], **options)


@pytest.mark.parametrize(
    ("attacker", "reason"),
    [("gan", "weights"), ("scpn", "weights"), ("bae", "hf download"), ("bert", "hf download")],
)
def test_missing_data_is_a_reason_and_not_a_download(offline, monkeypatch, attacker, reason):
    prepared("openattack-pwws")
    monkeypatch.delenv("HAUBERK_OPENATTACK_DATA", raising=False)
    monkeypatch.setenv("HAUBERK_OPENATTACK_BERT", "example/absent")
    with pytest.raises(NotRun, match=reason):
        attack(f"openattack-{attacker}", [sms(ENGLISH)])


@pytest.mark.parametrize("word_share", [0.1, 0.3])
def test_our_textbugger_does_at_least_as_well_as_openattacks(offline, word_share):
    theirs = prepared("openattack-textbugger")
    examples = written_examples(READER)
    victim = fit_word_model(examples)
    spam = [each for each in examples if each.spam and ATTACKS[theirs].applies_to(each.message)]
    through = {
        name: sum(o.evaded for o in attack(name, spam[::10], victim, budget=Budget(word_share)))
        for name in (theirs, "textbugger", "textbugger-white")
    }
    assert min(through.values()) == through[theirs] > 0


def test_paraphrase_names_a_model_that_does_not_load(offline, monkeypatch, tmp_path):
    monkeypatch.setenv(paraphrase.MODEL_VARIABLE, str(tmp_path))
    paraphrase.load.cache_clear()
    with pytest.raises(NotRun, match=r"did not load|pip install"):
        attack("paraphrase", [sms(ENGLISH)])


@pytest.mark.acceptance
@pytest.mark.parametrize("name", ["paraphrase", "openattack-bae", "openattack-bert"])
def test_a_language_model_rewords_spam_around_its_links(request, name):
    if name != "paraphrase":
        request.getfixturevalue("offline")
    options = {"budget": Budget(word_share=1.0), "thresholds": {"sms": 9.5}}
    [outcome] = attack(prepared(name), [sms(ENGLISH)], **options)
    assert outcome.evaded
    assert all(piece in outcome.message.text for piece in PAYLOAD)
