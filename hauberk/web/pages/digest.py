"""Where a digest's link leads. The link is the credential, and opening it changes nothing:
mail scanners open every link that they see."""

from typing import Annotated, Literal

from fastapi import APIRouter, Depends, Form, Request, Response

from gateway.credentials import Denied
from gateway.errors import HauberkError
from gateway.store.audit import Actor
from hauberk.admin import digest, quarantine
from hauberk.web.access import ThisSite, client_of, refuse_other_sites
from hauberk.web.rendering import page

router = APIRouter(prefix="/digest", include_in_schema=False)


def _linked(site: ThisSite, link: str) -> quarantine.Held:
    try:
        return digest.follow(site, link)
    except HauberkError as error:
        raise Denied(403, str(error)) from error


Linked = Annotated[quarantine.Held, Depends(_linked)]


@router.get("/{link}")
def show(request: Request, copy: Linked) -> Response:
    return page(request, "digest.html", copy=copy, done="")


@router.post("/{link}", dependencies=[Depends(refuse_other_sites)])
def act(
    request: Request,
    site: ThisSite,
    copy: Linked,
    action: Annotated[Literal["release", "release-learn", "delete"], Form()],
) -> Response:
    if copy.state != "quarantined":
        return show(request, copy)
    actor = Actor(copy.recipient, "digest", client_of(request))
    if action == "delete":
        quarantine.delete(site, actor, [copy.id], shelf="quarantined")
    else:
        learn = action == "release-learn"
        quarantine.release(site, actor, [copy.id], as_ham=learn, reporter=copy.recipient)
    return page(request, "digest.html", copy=copy, done=action)
