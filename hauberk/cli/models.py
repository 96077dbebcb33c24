"""`hauberk models`: the registry."""

from dataclasses import asdict
from typing import Annotated, Any

import typer

from hauberk.admin import models
from hauberk.admin.catalogue import describe_model, list_models
from hauberk.cli.acting import shell_user
from hauberk.cli.common import (
    Config,
    Json,
    Reason,
    State,
    command_group,
    note,
    open_site,
    print_json,
    print_table,
    say,
)

app = command_group("List, inspect, activate and roll back models.")


@app.command("list")
def list_(config: Config = None, state: State = None, as_json: Json = False) -> None:
    """List the stored models, oldest first."""
    with open_site(config, state) as site:
        listed = list_models(site.database)
    if as_json:
        return print_json([asdict(model) for model in listed])
    rows = [
        (each.name, ", ".join(each.roles), _plain(each.hardened), each.created, each.parent or "")
        for each in listed
    ]
    return print_table(("Model", "Role", "Hardened", "Created", "Parent"), rows)


@app.command()
def show(
    name: Annotated[str | None, typer.Argument(show_default="the active model")] = None,
    config: Config = None,
    state: State = None,
    as_json: Json = False,
) -> None:
    """Show a model's manifest, and when it was active."""
    with open_site(config, state) as site:
        description = describe_model(site.database, name)
    if as_json:
        print_json(description)
    else:
        _outline(description)


@app.command()
def activate(
    name: str,
    reason: Reason = "activated by the admin",
    config: Config = None,
    state: State = None,
    as_json: Json = False,
) -> None:
    """Make a model the active one, without the gate. A running gateway follows at once."""
    with open_site(config, state) as site:
        models.activate(site, shell_user(), name, reason)
    report_active(name, as_json)


@app.command()
def rollback(
    reason: Reason = "rolled back by the admin",
    config: Config = None,
    state: State = None,
    as_json: Json = False,
) -> None:
    """Return to the model that was active before this one."""
    with open_site(config, state) as site:
        name = models.rollback(site, shell_user(), reason).model
    report_active(name, as_json)


@app.command("adopt-starter")
def adopt_starter(config: Config = None, state: State = None, as_json: Json = False) -> None:
    """Activate this release's starter model after an upgrade. Labels stay."""
    with open_site(config, state) as site:
        name = models.adopt_starter(site, shell_user()).model
    report_active(name, as_json)
    note("Run `hauberk harden` to teach it this site's labels.")


def report_active(name: str, as_json: bool) -> None:
    if as_json:
        print_json({"model": name})
    else:
        say(f"{name} is now active.")


def _outline(fields: dict[Any, Any], indent: str = "") -> None:
    for key, value in fields.items():
        if isinstance(value, list) and value and isinstance(value[0], dict):
            value = dict(enumerate(value, 1))
        if isinstance(value, dict) and value:
            say(f"{indent}{key}:")
            _outline(value, indent + "  ")
        elif value not in (None, "", {}, []):
            say(f"{indent}{key}: {_plain(value)}")


def _plain(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return f"{value:.4g}" if isinstance(value, float) else str(value)
