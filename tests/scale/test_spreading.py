import os
import signal
import sys
from functools import cache

import pytest

from gateway.errors import HauberkError
from gateway.scoring.starter import load_starter
from hardening.attacks import ATTACKS, Batch, Budget, run_batches, spread_over, teams
from hardening.attacks.campaign import campaign_against
from hardening.attacks.spreading import spread
from tests.support.commands import hauberk
from tests.support.dask import Dask
from tests.support.hardening import READER
from tests.support.ports import free_ports
from tests.support.waiting import wait_for
from training.examples import Example
from training.samples import written_samples

NAMES = ("textbugger", "jsma", "good-words", "typos", "chinese", "salting", "adaptive")


@cache
def version():
    return load_starter()


@cache
def examples(spam):
    alike = [each for each in written_samples() if each.spam == spam]
    some = alike[:: len(alike) // 9]
    return [Example(each.raw, READER.read(each.raw, each.channel), spam) for each in some]


def attacking():
    spam, budget = examples(True), Budget(queries=40)
    batches = [Batch(ATTACKS[n], spam[at::3], 7, budget) for n in NAMES for at in range(3)]
    return run_batches(batches, version(), reader=READER, ham=examples(False))


@cache
def in_this_process():
    outcomes = list(attacking())
    assert sum(each.raw != each.original.raw for batch in outcomes for each in batch) > 8
    return outcomes


def pids(count):
    campaign = campaign_against(version(), READER, examples(False))
    return set(spread(campaign, lambda _campaign, _item: os.getpid(), range(count)))


def test_local_processes_give_the_same_outcomes_even_if_one_is_killed(caplog):
    from joblib.externals.loky import get_reusable_executor

    expected = in_this_process()
    with spread_over(2):
        workers = pids(4)
        assert os.getpid() not in workers
        results = attacking()
        first = next(results)
        os.kill(workers.pop(), signal.SIGKILL)
        assert [first, *results] == expected
        assert "without a pool of local processes" in caplog.text
        assert os.getpid() not in pids(2)
    get_reusable_executor().shutdown(kill_workers=True)


def test_a_cluster_gives_the_same_outcomes_and_can_be_done_without(tmp_path, caplog, monkeypatch):
    expected = in_this_process()
    with Dask(tmp_path) as dask:
        dask.add_worker()
        client = dask.connect()
        with spread_over(1, dask.address):
            assert list(attacking()) == expected
            assert pids(2) == {dask.workers["worker1"].pid}
            assert "attacks go on" not in caplog.text

            (texts := tmp_path / "spam.txt").write_text("Claim your free cash prize now\n")
            command = ("attack", "--sms", texts, "--attack", "typos", "--scheduler", dask.address)
            before = client.run(lambda dask_worker: dask_worker.state.executed_count)
            assert "attacks go on" not in hauberk(*command, state=tmp_path / "state").stderr
            assert client.run(lambda dask_worker: dask_worker.state.executed_count) != before

            monkeypatch.setattr(teams, "_PATIENCE_SECONDS", 1)
            dask.workers["worker1"].kill()
            assert pids(2) == {os.getpid()}
            assert "it has no workers" in caplog.text


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGSTOP], ids=["dies", "hangs"])
def test_attacks_go_on_here_when_the_scheduler_is_lost_midway(tmp_path, monkeypatch, number):
    campaign = campaign_against(version(), READER, examples(False))
    with Dask(tmp_path) as dask:
        dask.add_worker()
        client = dask.connect()
        with spread_over(1, dask.address):
            results = spread(campaign, lambda _campaign, _item: os.getpid(), range(3))
            assert next(results) != os.getpid()
            # The rest are done, and have only to be fetched.
            wait_for(lambda: not any(client.processing().values()))
            monkeypatch.setattr(teams, "_PATIENCE_SECONDS", 0.5)
            dask.scheduler.send_signal(number)
            assert list(results) == [os.getpid()] * 2
            dask.scheduler.kill()


def test_attacks_go_on_here_when_the_scheduler_cannot_be_reached(caplog, monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr(teams, "_PATIENCE_SECONDS", 0.2)
    with spread_over(1, address := f"tcp://127.0.0.1:{free_ports(1)[0]}"):
        assert pids(2) == {os.getpid()}
    assert f"without the Dask cluster at {address}" in caplog.text


def test_a_scheduler_without_the_extra_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(HauberkError, match=r"pip install 'distributed"), spread_over(1, "h:1"):
        pass
