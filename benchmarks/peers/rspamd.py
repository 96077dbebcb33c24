"""Rspamd with its Bayes classifier in Redis, asked over HTTP."""

import json
from collections.abc import Sequence
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path
from typing import Any

from benchmarks.peers.peer import LOOPBACK, PATIENCE, Judgement, Lesson, Peer

_SCANNER, _CONTROLLER, _REDIS = 11333, 11334, 6379
_NEED_NETWORK = (
    *("arc", "asn", "dkim", "dkim_signing", "dmarc", "fuzzy_check", "multimap", "rbl"),
    *("rspamd_update", "spf", "whitelist"),
)
_OVERRIDES = {
    **{f"{module}.conf": "enabled = false;" for module in _NEED_NETWORK},
    "logging.inc": 'type = "console"; level = "info";',
    "worker-normal.inc": "count = 1;",
    "classifier-bayes.conf": f'servers = "{LOOPBACK}:{_REDIS}";',
    "hfilter.conf": "helo_enabled = false; hostname_enabled = false; from_enabled = false;",
    # Maps that it would download have packaged copies.
    "mid.conf": 'source { url = ["$CONFDIR/maps.d/mid.inc"]; }',
    "mime_types.conf": 'file = ["$CONFDIR/maps.d/mime_types.inc"];',
    "phishing.conf": "phishtank_enabled = false;"
    'exceptions { REDIRECTOR_FALSE = ["$CONFDIR/maps.d/redirectors.inc"]; }',
    # These rules would only measure the age of a corpus.
    "groups.conf": "symbols { DATE_IN_PAST { weight = 0; } OLD_X_MAILER { weight = 0; } }",
}
_SPAM_ACTIONS = ("add header", "rewrite subject", "reject")


class Rspamd(Peer):
    program = "rspamd"

    def overrides(self) -> dict[str, str]:
        """The files of override.d."""
        # Compiling the rules is slow, so the states in one folder share the result.
        compiled = self.state.parent / "rspamd-hyperscan"
        compiled.mkdir(exist_ok=True)
        options = (
            f'filters = "chartable,regexp"; hs_cache_dir = "{compiled}";'
            f'dns {{ nameserver = ["{LOOPBACK}"]; }}'
        )
        return _OVERRIDES | {"options.inc": options}

    def start(self) -> None:
        folder = self.state / "override.d"
        folder.mkdir(exist_ok=True)
        for old in folder.iterdir():
            old.unlink()
        for name, text in self.overrides().items():
            Path(folder, name).write_text(text + "\n")
        # With so distant a save point, Redis writes its data only when it stops.
        redis = ("redis-server", "--bind", LOOPBACK, "--save", "86400 1")
        self.serve(*redis, ready=lambda log: "Ready to accept" in log)
        places = (f"--var={v}={self.state}" for v in ("LOCAL_CONFDIR", "DBDIR", "RUNDIR", "LOGDIR"))
        self.serve("rspamd", "--no-fork", *places, ready=_is_ready)

    def train(self, lessons: Sequence[Lesson]) -> None:
        # By design it skips a message that is very short, or that it is already sure of.
        for path, spam in lessons:
            _post(_CONTROLLER, "/learnspam" if spam else "/learnham", path.read_bytes())

    def judge(self, raw: bytes) -> Judgement | None:
        # A mail server would pass the client's name, which spares a look-up and its penalty.
        reply = _post(_SCANNER, "/checkv2", raw, Hostname="client.example")
        if "score" not in reply:
            return None
        return Judgement(reply["score"], reply["action"] in _SPAM_ACTIONS)


def _is_ready(log: str) -> bool:
    """Until it has loaded Hyperscan it matches with PCRE, and timing it would be unfair."""
    signs = ("starting normal process", "starting controller process", "full hyperscan database")
    return all(sign in log for sign in signs)


def _post(port: int, path: str, raw: bytes, **headers: str) -> Any:
    with closing(HTTPConnection(LOOPBACK, port, timeout=PATIENCE)) as connection:
        connection.request("POST", path, raw, headers)
        return json.loads(connection.getresponse().read().decode(errors="replace") or "{}")
