from contextlib import ExitStack

import pytest

from tests.support.models import activate
from tests.support.next_hop import NextHop
from tests.support.relay import RunningRelay


@pytest.fixture
def stack():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def new_hop(stack):
    return lambda **options: stack.enter_context(NextHop(**options))


@pytest.fixture
def hop(new_hop):
    return new_hop()


@pytest.fixture
def start(database, stack, monkeypatch):
    """Starts a relay whose model gives viagra 8 points, lottery 12 and jackpot 20."""
    activate(database)
    # Or on a busy machine, EHLO would be answered before the next hop's offers are known.
    monkeypatch.setattr("gateway.delivery.smtp_hop._PROBE_WAIT_SECONDS", 60)

    def start(hop=None, config="", **options):
        return stack.enter_context(RunningRelay(database, config, hop and hop.address, **options))

    return start


@pytest.fixture
def relay(start, hop):
    return start(hop)
