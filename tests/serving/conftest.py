import resource

import pytest

from tests.support.models import activate
from tests.support.next_hop import NextHop


@pytest.fixture
def hop(database):
    """A next hop, for a gateway whose model gives viagra 8 points, lottery 12 and jackpot 20."""
    activate(database)
    with NextHop() as hop:
        yield hop


@pytest.fixture
def many_files():
    usual = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(usual[1], 4096), usual[1]))
    yield
    resource.setrlimit(resource.RLIMIT_NOFILE, usual)
