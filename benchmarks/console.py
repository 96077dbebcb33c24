"""Times the console's pages on a full store, and mail with and without someone using them.

    python -m benchmarks.console [--rows N] [--state DIR]

A state folder that already has a history is used as it is. Linux only, for the CPU times.
"""

import argparse
import json
import os
import smtplib
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from itertools import cycle, islice
from multiprocessing import Process
from pathlib import Path
from random import Random
from typing import Any

import httpx

from gateway.envelope import Envelope
from gateway.learning import Lesson, learn_many
from gateway.store.history import Entry, History, new_id
from gateway.store.hold import Copy, Hold
from gateway.store.tokens import Tokens
from hauberk.cli.common import print_table
from hauberk.site import Site
from training.samples import written_samples

_DAYS, _HELD_ONE_IN, _LABELS, _BATCH = 29, 20, 20_000, 10_000
_REPEATS, _ROUNDS, _MAILS_A_ROUND, _MAIL_PAUSE = 10, 5, 200, 0.01
_MAIL = [each for each in written_samples() if each.channel == "mail"]


def fill(site: Site, rows: int) -> None:
    random, now, reader = Random(0), datetime.now(UTC), site.reader
    subjects = [reader.read(each.raw).subject for each in _MAIL]

    def entry(number: int) -> Entry:
        when = now - timedelta(_DAYS) * (1 - number / rows)
        sender = f"sender{random.randrange(200_000)}@host{random.randrange(50)}.example"
        is_held, score = number % _HELD_ONE_IN == 0, random.gauss(0, 7)
        action = "quarantine" if is_held else "tag" if score >= 5 else "deliver"
        return Entry(
            id=new_id(when),
            time=when,
            door="smtp",
            channel=random.choice(("mail", "mail", "sms")),
            client="192.0.2.1",
            sender=sender,
            author=sender,
            recipients={f"user{random.randrange(2000)}@example.org": action},
            subject=random.choice(subjects),
            message_id=f"<{number}@host.example>",
            size=4000,
            score=score,
            action=action,
            reason="",
            model="model",
            latency_ms=random.lognormvariate(1.5, 1),
            evidence=[("word", "prize", 1.0)] * 10 * (score >= 5),
            status="quarantined" if is_held else "delivered",
            reply="250 2.0.0 Ok: queued as 4F2A91C07",
        )

    def copy(row: Entry) -> Copy:
        envelope = Envelope(row.sender, tuple(row.recipients))
        return Copy(row.id, "quarantined", envelope, subject=row.subject, created=row.time)

    for start in range(0, rows, _BATCH):
        entries = [entry(number) for number in range(start, min(start + _BATCH, rows))]
        History(site.database).add(entries)
        copies = [copy(each) for each in entries if each.action == "quarantine"]
        Hold(site.database).add((_MAIL[0].raw, copies))
    texts = (" ".join(random.sample(subjects, 3)).encode() for _ in range(_LABELS))
    lessons = (Lesson(text, "sms", random.random() < 0.5) for text in texts)
    learn_many(site.database, reader, lessons, batch="texts", via="corpus")


def pages(site: Site) -> dict[str, str]:
    [entry], [copy] = History(site.database).select(limit=1), Hold(site.database).select(limit=1)
    return {
        "Overview, 24 hours": "/",
        "Overview, 30 days": "/?period=month",
        "Messages": "/messages",
        "Messages of one recipient": "/messages?recipient=user7@example.org",
        "Messages of a rare sender": "/messages?sender=sender7@host7.example",
        "Messages by the oldest Message-ID": "/messages?message_id=0@host.example",
        "Messages by a verdict that none has": "/messages?verdict=reject",
        "Messages by part of a sender, no match": "/messages?sender=nobody",
        "Messages by part of a subject, no match": "/messages?subject=没有这个",
        "One message": f"/messages/{entry.id}",
        "Quarantine": "/quarantine",
        "Quarantine search, no match": "/quarantine?text=nobody",
        "One held message": f"/quarantine/{copy.id}",
        "Labels": "/labels",
        "Labels search, no match": "/labels?text=nobody",
        "Labels, from whom": "/labels/sources",
        "Hardening": "/hardening",
        "Models": "/models",
        "Metrics": "/metrics",
    }


@contextmanager
def serving(state: Path) -> Iterator[dict[str, Any]]:
    """A gateway that delivers to its Maildir. Yields its "ready" log line."""
    options = ["--listen", "127.0.0.1:0", "--http", "127.0.0.1:0", "--workers", "1"]
    command = [sys.executable, "-m", "hauberk", "serve", "--state", str(state), *options]
    with subprocess.Popen(command, stderr=subprocess.PIPE) as process:
        assert process.stderr
        try:
            ready = next(line for line in map(json.loads, process.stderr) if "http" in line)
            threading.Thread(target=process.stderr.read, daemon=True).start()
            yield ready
        finally:
            process.terminate()


def time_page(client: httpx.Client, path: str, pid: int) -> tuple[str, ...]:
    times, cpu_before = [], _cpu_ms(pid)
    for _ in range(_REPEATS):
        start = time.perf_counter()
        page = client.get(path).raise_for_status()
        times.append(1000 * (time.perf_counter() - start))
    figures = (statistics.median(times), max(times), (_cpu_ms(pid) - cpu_before) / _REPEATS)
    return *(f"{each:.0f}" for each in figures), "in part" if "Go on searching" in page.text else ""


def time_mail(address: str) -> list[float]:
    times = []
    with smtplib.SMTP(address, local_hostname="client.example") as client:
        for sample in islice(cycle(_MAIL), _MAILS_A_ROUND):
            time.sleep(_MAIL_PAUSE)
            start = time.perf_counter()
            client.sendmail("sender@host.example", ["user@example.org"], sample.raw)
            times.append(1000 * (time.perf_counter() - start))
    return times


def browse(url: str, headers: dict[str, str], paths: list[str]) -> None:
    """Every page in turn, without a pause."""
    with httpx.Client(base_url=url, headers=headers, timeout=60) as client:
        for path in cycle(paths):
            client.get(path).raise_for_status()


def compare_mail(address: str, *browsing: Any) -> list[tuple[str, str, str]]:
    """In alternating rounds, so that the machine's other work falls on both alike."""
    quiet, busy = [], []
    for _ in range(_ROUNDS):
        quiet += time_mail(address)
        browser = Process(target=browse, args=browsing)
        browser.start()
        busy += time_mail(address)
        assert browser.is_alive(), "a page failed"
        browser.terminate()
        browser.join()
    return [
        (name, f"{statistics.median(times):.1f}", f"{statistics.quantiles(times, n=100)[98]:.1f}")
        for name, times in (("Console idle", quiet), ("Pages without a pause", busy))
    ]


def _cpu_ms(pid: int) -> float:
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return 1000 * (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def measure(state: Path, rows: int) -> None:
    with Site.open(None, state) as site:
        if not History(site.database).select(limit=1):
            fill(site, rows)
        paths = pages(site)
        _, token = Tokens(site.database).create(f"benchmark {time.time()}", "admin")
    headers = {"Authorization": f"Bearer {token}"}
    with serving(state) as ready:
        url, pid = f"http://{ready['http']}", ready["admin"]
        with httpx.Client(base_url=url, headers=headers, timeout=60) as client:
            timed = [(name, *time_page(client, path, pid)) for name, path in paths.items()]
        print_table(("Page", "Median ms", "Slowest ms", "CPU ms", "Searched"), timed)
        compared = compare_mail(ready["smtp"], url, headers, list(paths.values()))
        print_table(("Mail", "Median ms", "99th percentile ms"), compared)
    print(f"Load average: {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--state", type=Path)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        measure(arguments.state or Path(scratch), arguments.rows)
