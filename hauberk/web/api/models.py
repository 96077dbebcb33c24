"""The registry."""

from typing import Annotated, Any

from fastapi import APIRouter, Query

from gateway.store.models import Activation, Registry
from hauberk.admin import models
from hauberk.admin.catalogue import ListedModel, describe_model, list_models
from hauberk.admin.searching import Term
from hauberk.web.access import MayAdmin, MayRead, ThisSite

router = APIRouter(prefix="/v1", tags=["models"])


@router.get("/models")
def list_(_: MayRead, site: ThisSite) -> list[ListedModel]:
    """The stored models, oldest first."""
    return list_models(site.database)


@router.get("/activations")
def activations(_: MayRead, site: ThisSite) -> list[Activation]:
    """When each model was made active and why, newest first."""
    return Registry(site.database).history()


@router.get("/models/{name}")
def show(_: MayRead, site: ThisSite, name: str) -> dict[str, Any]:
    """A model's manifest."""
    return describe_model(site.database, name)


@router.post("/models/{name}/activate")
def activate(actor: MayAdmin, site: ThisSite, name: str, reason: Term = "") -> models.Active:
    """Make a model the active one, without the gate."""
    return models.activate(site, actor, name, reason)


@router.post("/models/rollback")
def rollback(
    actor: MayAdmin,
    site: ThisSite,
    reason: Term = "",
    expected: Annotated[Term | None, Query(description="Only if this model is active.")] = None,
) -> models.Active:
    """Return to the model that was active before this one."""
    return models.rollback(site, actor, reason, expected)


@router.post("/models/adopt-starter")
def adopt_starter(actor: MayAdmin, site: ThisSite) -> models.Active:
    """Activate this release's starter model. The next hardening run teaches it every label."""
    return models.adopt_starter(site, actor)
