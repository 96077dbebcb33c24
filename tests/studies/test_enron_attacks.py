import json
from dataclasses import replace
from functools import partial
from importlib.util import find_spec

import pytest

from benchmarks.evasion.word_model import WordModel
from gateway.errors import HauberkError
from gateway.scoring.calibration import SPAM_THRESHOLD
from hardening.attacks import ATTACKS, spread_over
from hardening.attacks.edits.neighbours import vectors
from hardening.attacks.language_models import Remembered
from hardening.studies.enron_attacks import matrix_report
from hardening.studies.enron_attacks.attacking import attack_all, by_search, copies, in_one_step
from hardening.studies.enron_attacks.bugging import Bugger
from hardening.studies.enron_attacks.data import Split
from hardening.studies.enron_attacks.facing import UNLIMITED, Facing
from hardening.studies.enron_attacks.matrix import column
from hardening.studies.enron_attacks.options import Options
from hardening.studies.enron_attacks.study import study
from hardening.studies.report import write_report
from hardening.studies.run import Run
from tests.support.attacking import READER, example, sealed
from tests.support.commands import hauberk, hauberk_json
from training.dataset import examples_from_paths, stored_examples
from training.fitting import fit_version

pytestmark = pytest.mark.skipif(not find_spec("OpenAttack"), reason="needs the openattack extra")

# Ham stays under the threshold only by "agenda".
MODEL = sealed(WordModel({"prize": 6.0, "agenda": -3.0}))
FILLER = "will be sent to all of you by the end of this week"


def mail(text, spam):
    return example(f"Subject: news\n\n{text}\n".encode(), spam=spam)


SPAM = [mail(f"the prize {FILLER} {number}", True) for number in range(25)]
HAM = [mail(f"the prize agenda {FILLER} {number}", False) for number in range(25)]
SPLIT = Split(SPAM + HAM, [], SPAM + HAM)
OPTIONS = Options(attackers=("openattack-textbugger",), cell_seconds=60)


@pytest.fixture(scope="module")
def enron(corpora, tmp_path_factory):
    """A few hundred mails in the corpus's own layout."""
    folder = tmp_path_factory.mktemp("enron")
    for kind in ("ham", "spam"):
        (folder / kind).mkdir()
        files = sorted((corpora / "enron" / "enron1" / kind).iterdir())
        for file in [each for each in files if each.stat().st_size < 400][:170] + files[:15]:
            (folder / kind / file.name).write_bytes(file.read_bytes())
    return folder


@pytest.mark.parametrize("original", [SPAM[0], HAM[0]], ids=["spam", "ham"])
def test_a_success_changes_the_real_verdict_in_either_direction(original):
    facing = Facing(MODEL, original.spam, SPLIT.training, READER)
    outcome = facing.attack(ATTACKS["openattack-textbugger"], original, UNLIMITED, 0)
    [score] = MODEL.scores([READER.read(outcome.raw, "mail")])
    assert outcome.evaded
    assert (score >= SPAM_THRESHOLD) != original.spam


def test_ham_that_only_just_reaches_the_threshold_counts_as_junked():
    model = sealed(WordModel({"prize": 5.0, "agenda": -3.0}))
    facing = Facing(model, False, SPLIT.training, READER)
    assert facing.attack(ATTACKS["openattack-textbugger"], HAM[0], UNLIMITED, 0).evaded


@pytest.mark.parametrize(
    ("original", "gone", "kept"), [(SPAM[0], "prize", "week"), (HAM[0], "agenda", "prize")]
)
def test_one_step_bugs_only_the_words_that_speak_for_the_mails_class(original, gone, kept):
    words = Bugger(MODEL.model, seed=0)(original).text.split()
    assert gone not in words
    assert {kept, "0"} <= set(words)


def test_a_wrong_verdict_is_attacked_too_but_gives_no_copy(tmp_path):
    mails = [SPAM[0], replace(SPAM[1], spam=False)]
    found = attack_all(Run(mails, READER, tmp_path), "", MODEL, mails, partial(by_search, seed=0))
    assert [(e["right"], e["flipped"]) for _, e in found.entries] == [(True, True), (False, True)]
    assert [each.spam for each in copies(found, READER)] == [True]


@pytest.fixture(scope="module")
def bugged(enron, tmp_path_factory):
    """A model of the default family, and its attack on unseen mail in so many processes."""
    mails = examples_from_paths(READER, [enron])
    version = fit_version([replace(each, side="training") for each in mails[1::2]])
    right = [e for e in mails[::2] if (version.model.margins([e.message])[0] > 0) == e.spam]

    def attack(jobs):
        run = Run(mails, READER, tmp_path_factory.mktemp("run"))
        with spread_over(jobs):
            found = attack_all(run, "", version, right, partial(in_one_step, seed=0))
        return copies(found, READER)

    return version, attack


def test_one_step_gets_past_the_default_family_in_both_directions(bugged):
    version, attack = bugged
    kept = attack(1)
    margins = version.model.margins([each.message for each in kept])
    flipped = [e.spam for e, margin in zip(kept, margins, strict=True) if (margin > 0) != e.spam]
    assert min(flipped.count(True), flipped.count(False)) > 5


@pytest.mark.acceptance
def test_the_copies_are_the_same_in_any_number_of_processes(bugged):
    _, attack = bugged
    assert attack(2) == attack(1)


def test_fd_follows_the_gradient_away_from_spam():
    keyed = vectors("en")
    spamminess = keyed.vectors @ keyed["money"]
    model = WordModel(dict(zip(keyed.index_to_key, spamminess.tolist(), strict=True)))
    original = mail("earn income profit payment wealth loan savings salary fees bank", True)
    [margin] = model.margins([original.message])
    facing = Facing(sealed(model, margin - 0.8), True, HAM, READER)
    outcomes = [facing.attack(ATTACKS["openattack-fd"], original, UNLIMITED, s) for s in range(3)]
    assert all(each.evaded for each in outcomes)


def test_pso_keeps_its_best_so_far():
    original = mail("buy big house car money fast good great offer price quick deal sale", True)
    model = sealed(WordModel(dict.fromkeys(original.message.text.split(), 1.0)), 6.5)
    facing = Facing(model, True, HAM, READER)
    outcomes = [facing.attack(ATTACKS["openattack-pso"], original, UNLIMITED, s) for s in range(3)]
    assert all(each.evaded for each in outcomes)


def test_a_capped_cell_says_so_and_goes_on_under_a_higher_cap(tmp_path):
    run = Run(SPAM + HAM, READER, tmp_path)
    capped = list(column(run, MODEL, SPLIT, replace(OPTIONS, cell_seconds=0)))
    assert [(c.success.total, c.capped, c.too_few) for c in capped] == [(1, True, True)] * 2
    assert matrix_report._success(capped[0]).text == "too few (100%)"

    whole = list(column(run, MODEL, SPLIT, OPTIONS))
    assert [(c.success.count, c.capped, c.too_few) for c in whole] == [(25, False, False)] * 2
    assert whole[0].changed == pytest.approx(1 / 16)
    assert list(column(run, MODEL, SPLIT, replace(OPTIONS, cell_seconds=0))) == capped


def test_a_remembered_answer_is_charged_at_what_it_first_cost():
    remembered, before = Remembered(), Remembered.spared_seconds
    assert remembered.get("key", lambda: sum(range(300_000))) == 44_999_850_000
    assert Remembered.spared_seconds == before
    assert remembered.get("key", pytest.fail) == 44_999_850_000
    assert Remembered.spared_seconds > before


def test_no_group_of_near_duplicates_is_used_twice(enron):
    examples = examples_from_paths(READER, [enron])
    split = Split.of(examples * 2, seed=0)
    groups = [each.group for each in (*split.training, *split.validation, *split.test)]
    assert sorted(groups) == sorted({each.group for each in examples})
    assert 0.12 < len(split.test) / len(groups) < 0.28
    assert {each.side for each in split.test} == {"gate"}


def test_the_quick_study_runs_on_a_stored_corpus_and_resumes(enron, tmp_path, monkeypatch):
    from hauberk.site import Site

    monkeypatch.delenv("HAUBERK_OPENATTACK_DATA", raising=False)
    hauberk("corpus", "add", "--name", "enron", enron, state=tmp_path)
    [report] = hauberk_json("study", "enron-attacks", "--quick", state=tmp_path)
    results, folder = report["results"], tmp_path / "studies" / "enron-attacks-quick"
    assert len(results["matrix"]) == 4 * 2 * 2
    for cell in results["matrix"]:
        assert ("weights" in cell["not_run"]) == (cell["attacker"] == "openattack-gan")
        assert cell["not_run"] or (cell["success"]["total"] and cell["queries"])
    plain, trained, _ = results["training"][0]["stages"]
    assert plain["fixed"]["both"]["count"] == 0
    assert trained["fixed"]["both"]["rate"] > 0.3
    assert "53.3% → 29.8%" in (folder / "report.html").read_text()

    with Site.open(None, tmp_path) as site:
        examples = stored_examples(site.database, site.reader, ["enron"])
    monkeypatch.setattr(Facing, "attack", lambda *_: pytest.fail("it attacked again"))
    monkeypatch.setattr(Bugger, "__call__", lambda *_: pytest.fail("it attacked again"))
    run = Run(examples, READER, folder, quick=True)
    resumed = write_report("enron-attacks", run, study(run, Options().quick()))
    assert json.loads(json.dumps(resumed["results"])) == results


def test_too_few_mails_are_refused(tmp_path):
    with pytest.raises(HauberkError, match="more distinct short mails"):
        study(Run(SPAM + HAM, READER, tmp_path), Options())
