"""The HTTP side of `hauberk serve`."""

from fastapi import FastAPI

from hauberk.serving.services import Services


def create_app(services: Services) -> FastAPI:
    app = FastAPI(title="Hauberk", docs_url=None, redoc_url=None, openapi_url=None)

    @app.get("/healthz")
    async def healthz() -> dict[str, str]:
        return {"status": "ok"}

    @app.get("/readyz")
    async def readyz() -> dict[str, str]:
        return {"status": "ready", "model": services.judge.model_name}

    return app
