"""`hauberk erase`: a person's data."""

from typing import Annotated

import typer

from hauberk.cli.acting import report, shell_user
from hauberk.cli.common import Config, Json, State, open_site

app = typer.Typer()


@app.command()
def erase(
    person: Annotated[str, typer.Argument(help="A mail address or a phone number.")],
    config: Config = None,
    state: State = None,
    as_json: Json = False,
) -> None:
    """Erase a person from the history, the hold, the labels, the reports and the audit log."""
    from hauberk.admin import erasure

    with open_site(config, state) as site:
        erased = erasure.erase(site, shell_user(), person)
    report(erased, erased.summary, as_json)
