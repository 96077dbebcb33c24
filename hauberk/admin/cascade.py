"""Switching the second opinion on and off. Either way the fast model stays as it is."""

from collections.abc import Sequence

from gateway.errors import HauberkError
from gateway.scoring.version import Version
from gateway.store.audit import Actor
from gateway.store.models import Registry
from hardening.pace import Pace, Progress
from hardening.reporters import cap_reporters
from hauberk.admin.models import Active, moved
from hauberk.site import Site
from training.dataset import stored_examples, written_examples
from training.examples import Example


def switch_on(
    site: Site, actor: Actor, pretrained: str | None, *, gated: bool, progress: Progress
) -> Active:
    from training.cascade.fit import add_second

    active, settings = Registry(site.database).active(), site.settings.hardening
    if active.second:
        raise HauberkError(f"{active.name} already has a second opinion")
    labels = cap_reporters(stored_examples(site.database, site.reader), active, 0, settings)
    examples = [*labels, *written_examples(site.reader)]
    pair = add_second(active, examples, pretrained)
    if gated:
        _pass_gate(site, pair, active, examples, progress)
    return _replace(site, actor, active, pair, "on" if gated else "on without the gate")


def switch_off(site: Site, actor: Actor) -> Active:
    active = Registry(site.database).active()
    if not active.second:
        raise HauberkError(f"{active.name} has no second opinion")
    return _replace(site, actor, active, active.fast_alone(), "off")


def _pass_gate(
    site: Site, pair: Version, alone: Version, examples: Sequence[Example], progress: Progress
) -> None:
    from hardening.attacks import spread_over
    from hardening.second_gate import objections

    settings = site.settings.hardening
    pace = Pace.within(settings.time_budget, progress)
    with spread_over(settings.jobs, settings.scheduler):
        found = objections(pair, alone, examples, reader=site.reader, settings=settings, pace=pace)
    if found:
        reasons = " ".join(each.text for each in found)
        raise HauberkError(f"the gate refused the second opinion, so it stays off. {reasons}")


def _replace(site: Site, actor: Actor, old: Version, new: Version, state: str) -> Active:
    registry = Registry(site.database)
    registry.add(new)
    registry.activate(new.name, f"second opinion switched {state} by {actor.name}", old.name)
    return moved(site, actor, f"switched the second opinion {state}", new.name)
