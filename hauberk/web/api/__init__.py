"""The JSON API under /v1. Each route names the role that it needs, and calls hauberk.admin."""

from hauberk.web.api import access, hardening, judging, labels, messages, models, quarantine, status

TAKE_A_MESSAGE = (judging.router,)
TAKE_UPLOADS = (labels.uploads,)
ROUTERS = tuple(
    each.router for each in (status, messages, quarantine, labels, models, hardening, access)
)
