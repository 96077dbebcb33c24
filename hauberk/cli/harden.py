"""`hauberk harden`: one run of the loop, the gate and the report."""

from typing import Annotated

import typer

from hauberk.cli.common import Config, Json, State, open_site, print_json, say

app = typer.Typer()


@app.command()
def harden(
    seed: Annotated[
        int | None, typer.Option(min=0, max=2**31 - 1, help="Use this seed.", show_default=False)
    ] = None,
    time_budget: Annotated[
        int | None,
        typer.Option(min=1, metavar="SECONDS", help="Use this time budget.", show_default=False),
    ] = None,
    config: Config = None,
    state: State = None,
    as_json: Json = False,
) -> None:
    """Attack the active model, retrain, and promote the result if it passes the gate."""
    from gateway.store.audit import Audit
    from gateway.store.reports import Reports
    from hardening.report.summary import summary
    from hauberk.cli.acting import shell_user
    from hauberk.jobs.foreground import run_job

    given = {"seed": seed, "time_budget": time_budget}
    options = {name: value for name, value in given.items() if value is not None}
    with open_site(config, state) as site:
        result = run_job(site, "harden", options)
        outcome = f"report {result['report_id']}, with {result['model']} active"
        Audit(site.database).record(shell_user(), "hardened", outcome)
        if as_json:
            return print_json(result)
        say(summary(Reports(site.database).get(result["report_id"])))
        return say(f"Report: {result['report']}")
