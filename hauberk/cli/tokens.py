"""`hauberk tokens`: credentials for the console, the API and mail servers."""

from datetime import UTC, datetime
from typing import Annotated

import typer

from gateway.store.tokens import Role, Tokens
from hauberk.admin import tokens
from hauberk.cli.acting import report, report_rows, shell_user
from hauberk.cli.common import Config, Json, State, command_group, note, open_site

app = command_group("Make, list and revoke tokens.")

_ROLES = "; ".join(f"{role} {summary}" for role, summary in tokens.ROLE_SUMMARIES.items())


@app.command()
def create(
    name: Annotated[str, typer.Argument(help="Who or what will use it.", show_default=False)] = "",
    role: Annotated[Role, typer.Option(help=f"{_ROLES}.")] = "admin",
    config: Config = None,
    state: State = None,
    as_json: Json = False,
) -> None:
    """Make a token and print it, this once."""
    name = name or f"{role} {datetime.now(UTC).astimezone():%Y-%m-%d %H:%M:%S}"
    with open_site(config, state) as site:
        made = tokens.create(site, shell_user(), name, role)
    note(f'Made "{made.name}" with the {role} role. Keep it now: only its hash is stored.')
    report(made, made.token, as_json)


@app.command("list")
def list_(config: Config = None, state: State = None, as_json: Json = False) -> None:
    """List the tokens, oldest first."""
    with open_site(config, state) as site:
        found = Tokens(site.database).list()
    report_rows(
        found,
        ("Id", "Name", "Role", "Created", "Last used", "Revoked"),
        lambda each: (each.id, each.name, each.role, each.created, each.last_used, each.revoked),
        as_json,
        "There are no tokens yet; `hauberk tokens create` makes one.",
    )


@app.command()
def revoke(
    token: Annotated[str, typer.Argument(metavar="ID_OR_NAME")],
    config: Config = None,
    state: State = None,
    as_json: Json = False,
) -> None:
    """End a token and its console sessions at once."""
    with open_site(config, state) as site:
        revoked = tokens.revoke(site, shell_user(), token)
    report(revoked, f'Revoked "{revoked.name}".', as_json)
