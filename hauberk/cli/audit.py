"""`hauberk audit`: who did what."""

from dataclasses import astuple

import typer

from gateway.store.audit import Audit
from hauberk.cli.acting import Limit, report_rows
from hauberk.cli.common import Config, Json, State, open_site

app = typer.Typer()


@app.command()
def audit(
    limit: Limit = 50, config: Config = None, state: State = None, as_json: Json = False
) -> None:
    """Show the audit log, newest first."""
    with open_site(config, state) as site:
        deeds = Audit(site.database).recent(limit)
    headings = ("Time", "Who", "Via", "From", "What", "Detail")
    report_rows(deeds, headings, lambda each: astuple(each)[1:], as_json, "Nothing is recorded.")
