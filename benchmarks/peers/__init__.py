"""The filters that an admin would pick instead, run offline from Debian's packages.

They need `rspamd redis-server spamd sa-compile bogofilter iproute2`. Blocklists, fuzzy hashes and
SPF are off, so any comparison must say "offline".
"""

from benchmarks.peers.running import PEERS, PeerScores, score_with_peer

__all__ = ["PEERS", "PeerScores", "score_with_peer"]
