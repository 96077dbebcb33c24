"""The HTTP side of `hauberk serve`."""

from fastapi import FastAPI, Request
from fastapi.responses import JSONResponse

from gateway.credentials import Denied, Guard
from hauberk.serving.services import Services
from hauberk.web.doors import door_routers

_SMALL_REQUEST = 256 * 1024


def create_app(services: Services) -> FastAPI:
    app = FastAPI(
        title="Hauberk",
        docs_url=None,
        redoc_url=None,
        openapi_url=None,
        max_body_size=_SMALL_REQUEST,
    )
    app.state.services = services
    app.state.guard = Guard(services.site.database)
    for router in door_routers(services):
        app.include_router(
            router, max_body_size=services.site.settings.limits.size + _SMALL_REQUEST
        )

    @app.exception_handler(Denied)
    async def denied(_request: Request, error: Denied) -> JSONResponse:
        return JSONResponse({"error": str(error)}, error.status)

    @app.get("/healthz")
    async def healthz() -> dict[str, str]:
        return {"status": "ok"}

    @app.get("/readyz")
    async def readyz() -> dict[str, str]:
        return {"status": "ready", "model": services.judge.model_name}

    return app
