import random
import subprocess
import sys

import pytest

from benchmarks.peers import score_with_peer
from benchmarks.peers.corpora import sms_as_mail

HAM = "meeting agenda minutes lunch garden sister weekend library train ticket draft review"
SPAM = "jackpot casino pills winner bonus lottery bitcoin loan cheap claim prize urgent"


def messages(vocabulary, count, seed):
    rng = random.Random(seed)
    return [sms_as_mail(" ".join(rng.choices(vocabulary.split(), k=30))) for _ in range(count)]


# SpamAssassin and Rspamd use Bayes only after 200 messages of each class.
TRAINING = [(raw, text == SPAM) for text in (HAM, SPAM) for raw in messages(text, 220, seed=0)]
UNSEEN = messages(HAM, 5, seed=1) + messages(SPAM, 5, seed=1)


def slow(name, *programs):
    return pytest.param(name, marks=[pytest.mark.acceptance, pytest.mark.needs(*programs)])


@pytest.mark.needs("unshare", "ip", "bogofilter")
@pytest.mark.parametrize(
    "peer", ["bogofilter", slow("spamassassin", "spamd"), slow("rspamd", "rspamd", "redis-server")]
)
def test_a_peer_learns_what_it_is_taught_and_its_scores_are_cached(peer, tmp_path):
    if subprocess.run(["unshare", "--map-root-user", "--net", "true"], check=False).returncode:
        pytest.skip("this system does not allow new namespaces")
    result = score_with_peer(peer, TRAINING, UNSEEN, tmp_path)
    assert result.scores[:5].max() < result.scores[5:].min()
    assert result.refused == 0

    [answers] = tmp_path.glob("*/scores-*.json")
    written = answers.stat().st_mtime_ns
    again = score_with_peer(peer, TRAINING[::-1], UNSEEN[::-1], tmp_path)
    assert again.scores.tolist() == result.scores[::-1].tolist()
    assert answers.stat().st_mtime_ns == written


def test_a_peer_is_not_started_outside_its_namespaces(tmp_path):
    command = [sys.executable, "-m", "benchmarks.peers.worker", "bogofilter", tmp_path, tmp_path]
    refusal = subprocess.run(command, capture_output=True, text=True, check=False)
    assert "only in their own namespaces" in refusal.stderr
    assert not list(tmp_path.iterdir())
