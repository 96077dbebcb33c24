"""`hauberk cascade`: a transformer's second opinion on close calls."""

from typing import Annotated

import typer

from hauberk.cli.acting import shell_user
from hauberk.cli.common import Config, Json, State, command_group, open_site, status
from hauberk.cli.models import report_active

app = command_group("Give close calls a second opinion from a transformer.")


@app.command()
def on(
    pretrained: Annotated[
        str | None,
        typer.Option(
            metavar="NAME|DIR", help="The encoder, a BERT.", show_default="a multilingual MiniLM"
        ),
    ] = None,
    skip_gate: Annotated[
        bool, typer.Option("--skip-gate", help="Put it live at once, without the gate.")
    ] = False,
    config: Config = None,
    state: State = None,
    as_json: Json = False,
) -> None:
    """Add a second opinion to the active model, and activate the pair if it passes the gate."""
    from hauberk.admin.cascade import switch_on

    with open_site(config, state) as site, status("Preparing the transformer") as show:
        name = switch_on(
            site,
            shell_user(),
            pretrained,
            gated=not skip_gate,
            progress=lambda stage, done: show(f"{done:.0%} {stage}"),
        ).model
    report_active(name, as_json)


@app.command()
def off(config: Config = None, state: State = None, as_json: Json = False) -> None:
    """Go on with the fast model alone. It keeps all that it has learned."""
    from hauberk.admin.cascade import switch_off

    with open_site(config, state) as site:
        name = switch_off(site, shell_user()).model
    report_active(name, as_json)
