"""Train or ask one peer, inside its namespaces: `worker PEER STATE JOB`.

JOB holds one message a file, in `ham` and `spam` to learn or in `judge`, and gets `result.json`.
"""

import json
import sys
from pathlib import Path

from benchmarks.peers import isolation
from benchmarks.peers.peer import Peer
from benchmarks.peers.running import PEERS


def _measure(peer: Peer, paths: list[Path]) -> dict[str, object]:
    peer.judge(b"Subject: warm-up\n\nWhatever loads on first use is not timed.\n")
    before = isolation.cpu_seconds()
    judgements = {path.name: peer.judge(path.read_bytes()) for path in paths}
    return {
        "judgements": judgements,
        "cpu_ms": 1000 * (isolation.cpu_seconds() - before) / len(paths),
        "memory_mb": isolation.memory_mb(),
        "version": peer.version(),
    }


def main(name: str, state: Path, job: Path) -> None:
    isolation.enter()
    lessons = [(path, kind == "spam") for kind in ("ham", "spam") for path in job.glob(f"{kind}/*")]
    with PEERS[name](state) as peer:
        peer.start()
        if lessons:
            # Files are named by their hash, so this mixes the classes in a repeatable order.
            peer.train(sorted(lessons, key=lambda lesson: lesson[0].name))
        if paths := sorted(job.glob("judge/*")):
            (job / "result.json").write_text(json.dumps(_measure(peer, paths)))


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3]))
