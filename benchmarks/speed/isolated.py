"""Prints the tables, inside the namespaces: `isolated PLAN TABLE...`."""

import os
import pickle
import sys
from pathlib import Path

from benchmarks.peers import isolation
from benchmarks.speed import attacking, commands, doors, judging, latency, memory, relaying, stages

TABLES = {
    "judging": judging.judging_table,
    "stages": stages.stages_table,
    "relay": relaying.relay_table,
    "textbugger": attacking.textbugger_table,
    "start": commands.start_table,
    "memory": memory.memory_table,
    "latency": latency.latency_table,
    "doors": doors.doors_table,
    "growth": commands.growth_table,
    "attacks": attacking.attacks_table,
    "hardening": commands.hardening_table,
}

if __name__ == "__main__":
    isolation.enter()
    bench = pickle.loads(Path(sys.argv[1]).read_bytes())
    # An installed package has its bytecode, whatever this checkout's environment says.
    if os.environ.pop("PYTHONDONTWRITEBYTECODE", None):
        os.environ["PYTHONPYCACHEPREFIX"] = str(bench.scratch / "bytecode")
    for name in sys.argv[2:]:
        print(TABLES[name](bench), flush=True)
        print(f"Timed {name}. The load average is {os.getloadavg()[0]:.1f}.", file=sys.stderr)
