"""The memory of one worker over a long run."""

from itertools import islice

from benchmarks.markdown import table, verdict
from benchmarks.speed.bench import Bench
from benchmarks.speed.clients import connect, send_all, submit
from benchmarks.speed.meter import MB
from benchmarks.speed.samples import Samples
from benchmarks.speed.servers import gateway, sink, swap
from training.reference import MAIL_SETS

_MESSAGES, _MOST_MB, _STEPS = 200_000, 150, 10
_FLAT_MB = 3  # over the second half of the run


def memory_table(bench: Bench) -> str:
    novelties, step = Samples(bench).novelties(), bench.count(_MESSAGES // _STEPS)
    real = [raw for name in MAIL_SETS for raw in (*bench.warm_up(name), *bench.timed(name))]
    sizes = []
    with sink() as next_hop, gateway(bench.folder(), next_hop) as ours:
        for turn in range(_STEPS):
            mail = real[turn::_STEPS]
            mail += islice(novelties, max(0, step - len(mail)))
            with connect(ours.port("smtp")) as client:
                for raw in mail:
                    submit(client, raw)
            sizes.append(ours.worker.memory_full_info())
        whole = ours.meter.memory_mb()
        swap(ours.state)
        send_all(ours.port("smtp"), real[: bench.count(6000)])
        swapped = ours.worker.memory_full_info().pss / MB
    rows = [
        (
            f"{(turn + 1) * step:,}",
            f"{sizes[turn].pss / MB:.0f} MB",
            f"{sizes[turn].rss / MB:.0f} MB",
        )
        for turn in (0, 2, 4, 6, 9)
    ]
    most, rise = max(size.pss for size in sizes) / MB, (sizes[-1].pss - sizes[4].pss) / MB
    return table("Memory of one mail worker", ("Messages", "PSS", "RSS"), rows) + (
        f"\nAt most {most:.0f} MB against a target of {_MOST_MB}: {verdict(most <= _MOST_MB)}. "
        f"The second half added {rise:.1f} MB, and flat is under {_FLAT_MB}: "
        f"{verdict(rise < _FLAT_MB)}. All the gateway's processes together: {whole:.0f} MB. "
        f"The worker after a swap, while the previous model stands by: {swapped:.0f} MB.\n"
    )
