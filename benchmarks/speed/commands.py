"""Whole commands: their start, how they grow with their input, and a full hardening run."""

import os
import re
import subprocess
import time
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from random import Random
from select import select
from statistics import median
from typing import NamedTuple

import psutil

from benchmarks.markdown import table, verdict
from benchmarks.speed.bench import Bench
from benchmarks.speed.meter import MB, Meter, metering
from benchmarks.speed.servers import hauberk, hauberk_command
from hardening.settings import LoopSettings
from training.reference import MAIL_SETS, SMS_SETS

_START_SECONDS = 0.4
_HARDENING_MINUTES, _HARDENING_GB = 10, 4
_USUAL_LABELS = 500
_STAGE = re.compile(r"^ *\d+% (.+)", re.MULTILINE)


class Cost(NamedTuple):
    cpu: float
    wall: float
    peak_mb: float  # the most that its processes held together, as seen ten times a second
    stages: Mapping[str, float]  # the CPU time after each line of progress that it printed


def cost_of(state: Path, *arguments: object) -> Cost:
    before, began, peak = os.times(), time.perf_counter(), 0
    command, output = hauberk_command(state, *arguments), state / "output"
    stages: defaultdict[str, float] = defaultdict(float)
    with metering() as left, output.open("w") as written:
        process = subprocess.Popen(command, stdout=written, stderr=written)
        # Unlike Popen.wait with a timeout, reading a pidfd wakes at once.
        ended = os.pidfd_open(process.pid)
        while not select([ended], [], [], 0.1)[0]:
            with suppress(psutil.NoSuchProcess):
                root = psutil.Process(process.pid)
                family = (root, *root.children(recursive=True))
                peak = max(peak, sum(each.memory_info().rss for each in family))
                spent = Meter([root]).cpu_seconds() - sum(stages.values())
                stages[["", *_STAGE.findall(output.read_text())][-1]] += max(spent, 0)
        wall = time.perf_counter() - began
        os.close(ended)
        if process.wait():
            raise RuntimeError(f"hauberk {arguments[0]} failed:\n{output.read_text()[-2000:]}")
    # A job's process can outlive the command by a moment. Its time counts once it is reaped.
    psutil.wait_procs(left.roots)
    return Cost(sum(os.times()[2:4]) - sum(before[2:4]), wall, peak / MB, stages)


def labelled_folder(bench: Bench, mail: Sequence[tuple[bytes, bool]]) -> Path:
    folder = bench.folder()
    for label in ("ham", "spam"):
        (folder / label).mkdir()
    for number, (raw, spam) in enumerate(mail):
        (folder / ("spam" if spam else "ham") / f"{number}.eml").write_bytes(raw)
    return folder


def start_table(bench: Bench) -> str:
    state, rows = bench.folder(), []
    hauberk(state, "scan", labelled_folder(bench, bench.training_mail("modern")[:50]))
    for corpus in MAIL_SETS:
        folder = labelled_folder(bench, bench.training_mail(corpus)[: bench.count(11)])
        files = sorted(folder.glob("*/*"))
        runs = {
            "scan": [cost_of(state, "scan", file) for file in files],
            "learn": [cost_of(state, "learn", f"--{file.parent.name}", file) for file in files],
        }
        for command, costs in runs.items():
            cpu, wall = median(each.cpu for each in costs), median(each.wall for each in costs)
            times = f"{cpu:.2f} s", f"{wall:.2f} s", f"{_START_SECONDS} s"
            rows.append((f"`{command}`", f"`{corpus}`", *times, verdict(wall <= _START_SECONDS)))
    headings = ("Command", "Mail", "CPU", "Wall clock", "Target", "")
    return table("One message from a cold start, median", headings, rows)


def growth_table(bench: Bench) -> str:
    mail = [pair for name in MAIL_SETS for pair in bench.training_mail(name)]
    usual = bench.count(_USUAL_LABELS)
    most = Random(0).sample(mail, 10 * usual)
    costs: dict[str, list[Cost]] = {"learn": [], "corpus add": [], "train": []}
    # The first round may have to compile bytecode, and is dropped.
    for some in (most[:usual], most[:usual], most):
        folder, state = labelled_folder(bench, some), bench.folder()
        labels = ("--ham", folder / "ham", "--spam", folder / "spam")
        costs["learn"].append(cost_of(bench.folder(), "learn", *labels))
        costs["corpus add"].append(cost_of(state, "corpus", "add", folder))
        costs["train"].append(cost_of(state, "train"))
    rows = [
        (
            f"`{command}`",
            *(f"{each.cpu:.1f} s, {each.peak_mb:.0f} MB" for each in (small, large)),
            *growth(small.cpu, large.cpu),
        )
        for command, (_, small, large) in costs.items()
    ]
    headings = ("Command", f"{usual:,} mails", f"{10 * usual:,} mails", "Growth", "Target", "")
    return table("Ten times the labels", headings, rows)


def growth(usual: float, tenfold: float) -> tuple[str, str, str]:
    return f"{tenfold / usual:.1f}x", "10x", verdict(tenfold <= 10 * usual)


def hardening_table(bench: Bench) -> str:
    state, corpora = bench.folder(), bench.corpora
    sets = {name: corpora / name / "train" for name in MAIL_SETS}
    sets |= {name: corpora / name / "train.tsv" for name in SMS_SETS} | {"enron": corpora / "enron"}
    added = [hauberk(state, "corpus", "add", path, "--name", name) for name, path in sets.items()]
    labels = sum(each["ham"] + each["spam"] for each in added)
    config = state / "hauberk.toml"
    config.write_text(f"hardening.loop.messages = {bench.count(LoopSettings().messages)}")
    # The usual budget is wall-clock time, so on a busy machine it would cut the work short.
    cost = cost_of(state, "harden", "--config", config, "--time-budget", 24 * 3600)
    minutes, gigabytes = cost.cpu / 60, cost.peak_mb / 1024
    rows = [
        (measure, f"{found:.1f} {unit}", f"{target} {unit}", verdict(found <= target))
        for measure, found, target, unit in (
            ("CPU time", minutes, _HARDENING_MINUTES, "minutes"),
            ("Peak memory", gigabytes, _HARDENING_GB, "GB"),
        )
    ]
    headings = ("Measure", "Hauberk", "Target", "")
    stages = "; ".join(f"{name}: {cpu:.0f} s" for name, cpu in cost.stages.items() if cpu >= 1)
    return table(f"A default hardening run on {labels:,} labels", headings, rows) + f"\n{stages}.\n"
