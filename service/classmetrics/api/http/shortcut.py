"""Takes a request for a report straight to its endpoint. The router and its layers would add a tenth to a small one."""

from collections.abc import Awaitable, Callable, Mapping

from starlette.requests import Request
from starlette.responses import Response
from starlette.types import ASGIApp, Receive, Scope, Send

from classmetrics.api.http.problems import on_refusal
from classmetrics.errors import ClassmetricsError

Endpoint = Callable[[Request], Awaitable[Response]]


class Shortcut:
    """The router has the same endpoints, for other methods and for paths under a prefix."""

    def __init__(self, app: ASGIApp, endpoints: Mapping[str, Endpoint]) -> None:
        self._app, self._endpoints = app, endpoints

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        endpoint = self._endpoints.get(scope["path"]) if scope.get("method") == "POST" else None
        if endpoint is None:
            return await self._app(scope, receive, send)
        scope["endpoint"], request = endpoint, Request(scope, receive)
        try:
            response = await endpoint(request)
        except ClassmetricsError as error:
            response = await on_refusal(request, error)
        return await response(scope, receive, send)
