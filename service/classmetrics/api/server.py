"""Runs the app on uvicorn: one server process, so that its metrics are whole. Scale with replicas."""

import gc
from functools import partial
from typing import Any

import uvicorn

from classmetrics.api.app import create_app
from classmetrics.api.http.connections import GuardedConnection
from classmetrics.api.observe.logs import configure_logging, log
from classmetrics.api.work.memory import never_keep_large_blocks
from classmetrics.settings import Settings

_GC_THRESHOLD = 10_000  # objects; with Python's 700, every other small request would pay for a collection
_SIZES = {
    "memory_bytes",
    "workers",
    "work_memory_bytes",
    "max_buffered_bytes",
    "max_body_bytes",
    "max_report_memory_bytes",
    "max_connections",
}


def serve(settings: Settings) -> None:
    configure_logging(settings.log_level)
    _log_sizes(settings)
    if settings.is_short_of_memory:
        never_keep_large_blocks()
    gc.set_threshold(_GC_THRESHOLD)
    app = create_app(settings, is_stopping=lambda: server.should_exit)
    connection: Any = partial(GuardedConnection, settings, app.state.metrics.record_refused_head)
    server: uvicorn.Server = uvicorn.Server(
        uvicorn.Config(
            app,
            host=settings.host,
            port=settings.port,
            http=connection,
            ws="none",
            lifespan="on",
            log_config=None,
            access_log=False,  # it would print query strings, which hold labels
            proxy_headers=False,
            server_header=False,
            timeout_keep_alive=settings.keep_alive_seconds,
            timeout_lame_duck=settings.shutdown_delay_seconds,
            timeout_graceful_shutdown=settings.shutdown_timeout_seconds,
        )
    )
    server.run()


def _log_sizes(settings: Settings) -> None:
    fields = settings.model_dump(include=_SIZES) | {"most_memory_bytes": settings.most_memory_bytes}
    if settings.memory_bytes and settings.most_memory_bytes > settings.memory_bytes:
        message = "These sizes may pass the memory limit. Give the service more memory, or unset them"
        log.warning(message, extra={"fields": fields})
    else:
        log.info("Sizes", extra={"fields": fields})
