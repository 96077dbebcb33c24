import pytest

from tests.support.console import DIGEST, open_console
from tests.support.models import activate


@pytest.fixture
def model(database):
    return activate(database)


@pytest.fixture
async def console(database, model):
    async with open_console(database, DIGEST) as console:
        yield console
