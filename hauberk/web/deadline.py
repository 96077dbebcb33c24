"""The HTTP server would wait for a request's body for ever."""

import asyncio

from fastapi import HTTPException, Request


async def body_within(request: Request, seconds: float) -> bytes:
    try:
        async with asyncio.timeout(seconds):
            return await request.body()
    except TimeoutError as error:
        raise HTTPException(408, "the request took too long to arrive") from error
