"""A lease that is short enough to wait for would also run out whenever the machine is busy."""

from gateway.delivery import keeping
from gateway.store.claims import Claims
from gateway.store.hold import Hold
from tests.support.waiting import wait_for


def hasten_renewals(monkeypatch):
    assert keeping._RENEWALS_PER_LEASE > 1, "or each would come too late"
    monkeypatch.setattr(keeping, "_RENEWALS_PER_LEASE", Claims.lease.total_seconds() / 0.1)


def taken_past_the_lease(database):
    """What a rival gets, once every claim goes on past the time when those of now would be over."""

    def ends():
        return [copy.claimed_until for copy in Hold(database).select()]

    end = max(ends())
    wait_for(lambda: min(ends()) > end)
    return Claims(database, "rival").take(10)
