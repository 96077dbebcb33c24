import numpy as np
import pytest
from scipy.stats import binomtest

from hardening.gate.comparing import EVERYTHING, YOURS, Comparison
from hardening.gate.paired import Stratum, misses_at_equal_rate, sign_test
from hardening.gate.rules import Learned, gains, harms, tolerated
from hardening.settings import GateSettings

SETTINGS = GateSettings()


def change(worse, better, total):
    before, after = np.zeros((2, total), dtype=bool)
    after[:worse] = before[worse : worse + better] = True
    return sign_test(before, after)


NOTHING_LEARNED = Learned(change(0, 0, 50), change(0, 0, 50), 0)


def objections(everything, *groups):
    comparisons = [Comparison(EVERYTHING, everything)]
    comparisons += [Comparison(f"group {number}", each) for number, each in enumerate(groups)]
    return {each.rule: each.text for each in harms(comparisons, "the active model", SETTINGS)}


@pytest.mark.parametrize(("worse", "better"), [(5, 0), (9, 3), (1, 1), (2, 11)])
def test_the_sign_test_is_the_exact_binomial_test(worse, better):
    found = change(worse, better, 100)
    assert found.p_worse == pytest.approx(binomtest(worse, worse + better, 0.5, "greater").pvalue)
    assert found.p_better == pytest.approx(binomtest(worse, worse + better, 0.5, "less").pvalue)


def test_a_shift_of_every_score_is_no_difference_at_equal_false_positives():
    random = np.random.default_rng(0)
    ham, spam = random.normal(0, 1, 300), random.normal(3, 1, 300)
    found = misses_at_equal_rate([Stratum(np.stack((ham, ham + 2)), np.stack((spam, spam + 2)))])
    assert found.before == found.after > 0
    assert found.p_worse == found.p_better == 1


def alarms(loss, trials=60):
    random, raised = np.random.default_rng(1), 0
    for _ in range(trials):
        ham, spam = (random.normal(m, 1, 150) + random.normal(0, 0.5, (2, 150)) for m in (0, 3))
        spam[1] -= loss
        raised += misses_at_equal_rate([Stratum(ham, spam)]).is_worse(0.01, 0.05)
    return raised / trials


def test_noise_in_the_thresholds_is_not_taken_for_harm_but_a_real_loss_is():
    assert alarms(loss=0) <= 0.1  # 5% by design, in only 60 trials
    assert alarms(loss=1) >= 0.8


def test_many_small_groups_do_not_add_up_to_a_refusal():
    random, refused = np.random.default_rng(2), 0
    for _ in range(200):
        flags = random.random((12, 2, 80)) < 0.1
        everything = sign_test(*np.concatenate(flags, axis=1))
        groups = [{"missed": sign_test(*each)} for each in flags]
        refused += bool(objections({"missed": everything}, *groups))
    assert refused / 200 <= 0.1


def test_harm_in_one_group_is_found_behind_a_gain_in_total():
    found = objections({"missed": change(12, 40, 1000)}, {"missed": change(12, 0, 60)}, {})
    assert "in group 0: it misses 12 of 60" in found["catches-less"]


def test_harm_to_a_small_sites_own_messages_is_not_lost_among_the_guard_sets_groups():
    own = Comparison(YOURS, {"missed_at_equal_rate": change(6, 0, 22)}, own=True)
    comparisons = [Comparison(EVERYTHING, {}), own, *[Comparison("guard", {})] * 6]
    assert [each.rule for each in harms(comparisons, "", SETTINGS)] == ["catches-less"]


def on_a_small_site(yours, guard_ham=(0, 0)):
    everything = Comparison(EVERYTHING, {"junked": change(*guard_ham, 200)}, mostly_guard=True)
    comparisons = [everything, Comparison(YOURS, yours, own=True), *[Comparison("guard", {})] * 6]
    return [each.rule for each in harms(comparisons, "", SETTINGS)]


@pytest.mark.parametrize(("fault", "rule"), [("missed", "catches-less"), ("junked", "junks-more")])
def test_a_large_loss_on_a_sites_few_messages_refuses_where_no_test_could_be_sure(fault, rule):
    assert on_a_small_site({fault: change(3, 1, 26)}) == [rule]
    assert not on_a_small_site({fault: change(2, 1, 26)})
    assert not on_a_small_site({fault: change(3, 1, 500)})


def test_good_mail_spared_in_the_guard_set_does_not_hide_real_mail_junked():
    assert on_a_small_site({"junked": change(2, 0, 34)}, guard_ham=(2, 7)) == ["junks-more"]


@pytest.mark.parametrize(
    ("fault", "rule"), [("missed", "catches-less"), ("evaded", "easier-to-evade")]
)
def test_only_real_good_mail_spared_excuses_real_spam_let_through(fault, rule):
    loss = {fault: change(8, 0, 25)}
    assert on_a_small_site(loss, guard_ham=(0, 20)) == [rule]
    assert not on_a_small_site(loss | {"junked": change(0, 6, 25)})


def test_a_sure_but_tiny_loss_is_within_the_margin():
    assert not objections({"missed": change(9, 0, 1000)})
    assert "catches-less" in objections({"missed": change(11, 0, 1000)})


def test_a_few_junked_messages_refuse_even_where_no_test_could_be_sure():
    assert not objections({"junked": change(2, 0, 100)})
    assert "junks-more" in objections({"junked": change(3, 0, 100)})


def test_a_more_careful_model_may_catch_less_but_not_at_equal_false_positives():
    careful = {"junked": change(0, 20, 200), "missed": change(10, 0, 200)}
    assert not objections(careful)
    assert "catches-less" in objections(careful | {"missed_at_equal_rate": change(10, 0, 200)})


def test_a_lower_threshold_alone_is_no_gain():
    shifted = {"missed": change(0, 20, 200), "missed_at_equal_rate": change(0, 0, 200)}
    assert not gains(Comparison(EVERYTHING, shifted), NOTHING_LEARNED, SETTINGS)


def test_without_new_labels_a_gain_must_be_beyond_nightly_luck():
    def gain(count, learned):
        changes = dict.fromkeys(("evaded", "evaded_at_equal_rate"), change(0, count, 200))
        return gains(Comparison(EVERYTHING, changes), learned, SETTINGS)

    assert gain(8, learned=NOTHING_LEARNED)
    assert not gain(8, learned=None)
    assert gain(20, learned=None)


def test_the_guard_sets_spam_yields_to_a_sites_own_but_still_shows_a_collapse():
    def refuses(lost, own):
        unchanged = dict.fromkeys(("junked", "missed"), change(0, 0, own))
        guard = Comparison("the guard set", {"missed": change(lost, 0, 100)}, mostly_guard=True)
        comparisons = [Comparison(EVERYTHING, {}), Comparison(YOURS, unchanged, own=True), guard]
        return bool(harms(comparisons, "the active model", SETTINGS))

    assert [refuses(lost, own=10) for lost in (8, 15, 30)] == [False, True, True]
    assert [refuses(lost, own=500) for lost in (8, 15, 30)] == [False, False, True]


@pytest.mark.parametrize("faults", [["missed"], ["evaded", "evaded_at_equal_rate"]])
def test_a_loss_that_only_the_guard_sets_margin_allows_is_told(faults):
    def judged(by, lost):
        changes = dict.fromkeys(faults, change(lost, 0, 100))
        guard = Comparison("the guard set", changes, mostly_guard=True)
        return by([Comparison(EVERYTHING, {}), guard], "the active model", SETTINGS)

    assert not judged(harms, lost=8)
    assert judged(harms, lost=15)
    assert "in the guard set" in judged(tolerated, lost=8)[0].text
    assert not judged(tolerated, lost=1)
