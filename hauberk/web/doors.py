"""The doors that speak HTTP. Each router guards itself, and may take a whole message."""

from fastapi import APIRouter

from hauberk.serving.services import Services
from hauberk.web import rspamd, sms


def door_routers(services: Services) -> list[APIRouter]:
    return [rspamd.router, sms.router]
