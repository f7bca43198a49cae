"""The app factory and its routes."""

import asyncio
from collections.abc import Callable
from functools import cache, partial

import msgspec
from fastapi import FastAPI
from prometheus_client import generate_latest
from starlette.exceptions import HTTPException
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import Request
from starlette.responses import Response

from classmetrics.api.http.admission import Admission, as_advised_for, stopping
from classmetrics.api.http.auth import Keys
from classmetrics.api.http.negotiation import headers_of, job_of
from classmetrics.api.http.packing import fixed_response, gzipped, should_gzip
from classmetrics.api.http.problems import on_refusal
from classmetrics.api.http.shortcut import Shortcut
from classmetrics.api.http.transfer import ReportResponse, read_body
from classmetrics.api.observe.telemetry import ServiceMetrics, Telemetry
from classmetrics.api.routes import SCORING_ROUTES
from classmetrics.api.spec import build_spec
from classmetrics.api.web.pages import add_pages
from classmetrics.api.work.jobs import Verb
from classmetrics.api.work.lanes import Lanes
from classmetrics.errors import ClassmetricsError
from classmetrics.schemas.tasks import SINGLE_LABELS, Task
from classmetrics.settings import Settings

_OK = b'{"status":"ok"}'
_TRACE_HEADERS = ("traceparent", "tracestate", "baggage")  # a page that traces sends them all


def create_app(settings: Settings, is_stopping: Callable[[], bool] = lambda: False) -> FastAPI:
    admission, lanes = Admission(settings), Lanes(settings)
    metrics = ServiceMetrics(admission, lanes)
    keys = Keys(settings.api_keys)
    app = FastAPI(
        openapi_url=None,
        root_path=settings.root_path,
        redirect_slashes=False,
        lifespan=lambda _: lanes.running(),
        exception_handlers={ClassmetricsError: on_refusal, HTTPException: on_refusal},
        # Spans would carry query strings, which hold labels, to an outside collector.
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )

    # The routes take the raw request: FastAPI's own parsing runs on the event loop and echoes input in errors.
    async def answer(request: Request, task: Task = SINGLE_LABELS, verb: Verb = "evaluate") -> Response:
        headers = headers_of(request.scope)
        keys.check(headers.get(b"authorization", b"").decode("latin-1"))
        job = job_of(headers, request.scope["query_string"], task, verb)
        ticket = admission.admit()
        try:
            body = await read_body(request, int(headers.get(b"content-length", 0)), ticket, settings)
            reply = await lanes.run(job, body, ticket, request)
            del body
            packed = await gzipped(reply.content, ticket) if should_gzip(request, len(reply.content)) else None
        except BaseException as error:
            ticket.close()
            if isinstance(error, asyncio.CancelledError) and is_stopping():  # the time to finish has run out
                raise stopping() from None
            if isinstance(error, ClassmetricsError):
                raise as_advised_for(settings, error) from None
            raise
        request.scope["rows"] = reply.rows
        return ReportResponse(reply, packed, ticket, settings)

    endpoints = {route.path: partial(answer, task=route.task, verb=route.verb) for route in SCORING_ROUTES}
    for path, endpoint in endpoints.items():
        app.add_route(path, endpoint, ["POST"])

    @app.get("/healthz")
    async def health() -> Response:
        return Response(_OK, media_type="application/json")

    @app.get("/readyz")
    async def readiness() -> Response:
        if is_stopping():
            raise stopping()
        return Response(_OK, media_type="application/json")

    @app.get("/metrics")
    async def own_metrics() -> Response:
        return Response(generate_latest(metrics.registry), media_type="text/plain; version=0.0.4")

    @cache
    def spec() -> asyncio.Task[bytes]:
        """Its examples are scored, so it waits for its first caller, and is built once beside the event loop."""
        return asyncio.create_task(asyncio.to_thread(lambda: msgspec.json.encode(build_spec(settings.root_path))))

    @app.get("/openapi.json")
    async def openapi(request: Request) -> Response:
        return await fixed_response(request, await asyncio.shield(spec()), "application/json")

    app.state.metrics = metrics
    add_pages(app, partial(answer, verb="look"))
    app.add_middleware(Shortcut, endpoints=endpoints)
    app.add_middleware(Telemetry, metrics=metrics)
    if settings.cors_origins:
        app.add_middleware(
            CORSMiddleware,
            allow_origins=settings.cors_origins,
            allow_methods=["GET", "POST"],
            allow_headers=["Authorization", "Content-Type", "Content-Encoding", "X-Request-ID", *_TRACE_HEADERS],
            expose_headers=["Retry-After", "X-Request-ID"],
        )
    return app
