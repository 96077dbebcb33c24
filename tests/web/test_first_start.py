import pytest

from hauberk.serving.services import open_services
from hauberk.web.app import create_app
from tests.support.console import site_on


@pytest.mark.parametrize(
    ("address", "shown"),
    [("0.0.0.0:8025", "localhost:8025"), ("[::]:80", "localhost:80"), ("10.0.0.0:80",) * 2],
)
async def test_the_first_start_names_an_address_that_a_browser_opens(
    database, model, capsys, address, shown
):
    async with open_services(site_on(database)) as services:
        app = create_app(services, address)
        async with app.router.lifespan_context(app):
            assert f"http://{shown}/" in capsys.readouterr().out
