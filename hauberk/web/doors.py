"""The doors that speak HTTP. Each router guards itself, and may take a whole message."""

from fastapi import APIRouter

from hauberk.serving.services import Services


def door_routers(services: Services) -> list[APIRouter]:
    return []
