"""The console. Pages are rendered here, and forms work without scripts."""

from hauberk.web.pages import (
    access,
    digest,
    hardening,
    labels,
    messages,
    models,
    overview,
    quarantine,
    signing_in,
    trying,
)

TAKE_A_MESSAGE = (trying.router,)
TAKE_UPLOADS = (labels.uploads,)
ROUTERS = tuple(
    each.router
    for each in (
        signing_in,
        overview,
        messages,
        quarantine,
        labels,
        hardening,
        models,
        access,
        digest,
    )
)
