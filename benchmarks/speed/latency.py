"""The delay of mail through one worker at half load, while other things happen."""

import gc
import os
import subprocess
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from itertools import accumulate
from multiprocessing import get_context
from pathlib import Path
from random import Random

import numpy as np
import psutil

from benchmarks.markdown import table, verdict
from benchmarks.speed.bench import Bench
from benchmarks.speed.clients import connect, send, send_all
from benchmarks.speed.commands import labelled_folder
from benchmarks.speed.meter import wait_until
from benchmarks.speed.samples import Samples
from benchmarks.speed.servers import Gateway, gateway, hauberk, hauberk_command, sink, swap

_MOST_SLOWER = 2
_EVERY = 4  # seconds
_CONTROL = "The same, sent past the gateway"


def latency_table(bench: Bench) -> str:
    known, huge = bench.warm_up("spamassassin"), Samples(bench).attachment()
    more = (raw for raw, _ in bench.training_mail("spamassassin")[1::2])
    mail = list(dict.fromkeys((*bench.timed("spamassassin"), *more)))[: bench.count(4000)]
    labels = labelled_folder(bench, bench.training_mail("modern")[:1000])

    @contextmanager
    def warm_gateway() -> Iterator[Gateway]:
        """One for each row, so that all get the same mail and none has seen it."""
        with sink() as next_hop, gateway(bench.folder(), next_hop) as ours:
            _send_huge(ours.port("smtp"), huge)
            send_all(ours.port("smtp"), known)
            yield ours

    with warm_gateway() as ours:
        before = ours.meter.cpu_seconds()
        send_all(ours.port("smtp"), mail)
        rate = 0.5 * len(mail) / (ours.meter.cpu_seconds() - before)
    with warm_gateway() as ours:
        delays = {"Quiet": _delays_ms(ours, mail, rate)}
    with warm_gateway() as ours, _hardening(ours, labels), _swapping(ours):
        delays[f"Hardening, and a swap every {_EVERY} s"] = _delays_ms(ours, mail, rate)
    with warm_gateway() as ours, _repeating(partial(_send_huge, ours.port("smtp"), huge)):
        delays[f"A 25 MB message every {_EVERY} s"] = _delays_ms(ours, mail, rate)
    # What the sender and the receiver of that message take from a small machine by themselves.
    with warm_gateway() as ours, sink() as other, _repeating(partial(_send_huge, other, huge)):
        delays[_CONTROL] = _delays_ms(ours, mail, rate)
    quiet, rows = np.percentile(delays["Quiet"], 99), []
    for name, each in delays.items():
        middle, high, highest = np.percentile(each, (50, 99, 100))
        times = (f"{delay:.1f} ms" for delay in (middle, high, highest))
        judged = f"{high / quiet:.1f}x", f"{_MOST_SLOWER}x", verdict(high <= _MOST_SLOWER * quiet)
        rows.append((name, *times, *(("", "", "") if name in ("Quiet", _CONTROL) else judged)))
    headings = ("Meanwhile", "Median", "p99", "Longest", "p99 / quiet", "Target", "")
    return table(f"Delay of {len(mail):,} mails at half load, {rate:.0f} a second", headings, rows)


def _delays_ms(ours: Gateway, mail: Sequence[bytes], rate: float) -> list[float]:
    """Arrivals are random and wait for no reply. A delay counts from when the message was due."""
    gc.freeze()  # or a collection here would count as the gateway's delay
    random, port = Random(0), ours.port("smtp")
    gaps = (random.expovariate(rate) for _ in mail)

    def delay(raw: bytes, due: float) -> float:
        send(port, raw)
        return 1000 * (time.perf_counter() - due)

    with ThreadPoolExecutor(32) as pool:
        sending = []
        for raw, due in zip(mail, accumulate(gaps, initial=time.perf_counter()), strict=False):
            time.sleep(max(0, due - time.perf_counter()))
            sending.append(pool.submit(delay, raw, due))
    return [each.result() for each in sending]


def _send_huge(port: int, raw: bytes) -> None:
    """`sendmail` would scan it for line ends and dots, and so hold up the other senders here."""
    with connect(port) as client:
        client.ehlo()
        client.mail("ann@example.org")
        client.rcpt("bob@example.org")
        client.docmd("DATA")
        client.send(raw)
        if (reply := client.docmd("."))[0] != 250:
            raise RuntimeError(f"the huge message got {reply}")


@contextmanager
def _hardening(ours: Gateway, labels: Path) -> Iterator[None]:
    hauberk(ours.state, "corpus", "add", labels)
    quiet = subprocess.DEVNULL
    command = hauberk_command(ours.state, "harden")
    with subprocess.Popen(command, stdout=quiet, stderr=quiet) as process:
        wait_until("the job", psutil.Process(process.pid).children)
        try:
            yield
            if process.poll() is not None:
                raise RuntimeError("hardening ended before the load did")
        finally:
            process.terminate()


@contextmanager
def _swapping(ours: Gateway) -> Iterator[None]:
    """From a process with a job's priority, since it is the job that swaps."""
    with ProcessPoolExecutor(1, get_context("fork"), os.nice, (10,)) as apart:
        apart.submit(os.getpid).result()  # which forks it before any other thread runs
        with _repeating(lambda: apart.submit(swap, ours.state).result()):
            yield


@contextmanager
def _repeating(action: Callable[[], object]) -> Iterator[None]:
    over = threading.Event()

    def repeat() -> None:
        action()
        while not over.wait(_EVERY):
            action()

    with ThreadPoolExecutor(1) as pool:
        repeating = pool.submit(repeat)
        try:
            yield
        finally:
            over.set()
        repeating.result()
