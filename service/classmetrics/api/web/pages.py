"""The pages for people. They use local assets and relative links, so they work offline and under any prefix."""

from collections.abc import Awaitable, Callable
from functools import partial
from importlib.resources import files

from fastapi import FastAPI
from starlette.requests import Request
from starlette.responses import Response

from classmetrics.errors import ClassmetricsError
from classmetrics.outputs.html import SCRIPT_HASH, STYLE_HASH, THEME, policy
from classmetrics.schemas.tasks import TASKS, Task

REPORT_POLICY = f"{policy()}; frame-ancestors 'none'"
# The upload page shows the report in a frame, which inherits this policy.
_HOME_POLICY = (
    policy(scripts=f"'self' {SCRIPT_HASH}", styles=f"'self' {STYLE_HASH}")
    + "; connect-src 'self'; frame-ancestors 'none'"
)
_DOCS_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data:; "
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)
_MEDIA_TYPES = {"js": "text/javascript", "css": "text/css", "csv": "text/csv"}


def add_pages(app: FastAPI, look: Callable[[Request, Task], Awaitable[Response]]) -> None:
    own, swagger = files("classmetrics.api.web") / "static", files("fastapi_swagger") / "resources"
    assets = {
        file.name: (file.read_bytes(), _MEDIA_TYPES[suffix])
        for folder in (own, swagger)
        for file in folder.iterdir()
        if (suffix := file.name.rpartition(".")[2]) in _MEDIA_TYPES
    }
    assets["theme.css"] = THEME.encode(), _MEDIA_TYPES["css"]
    home_page, docs_page = (own / "home.html").read_bytes(), (own / "docs.html").read_bytes()

    @app.get("/", include_in_schema=False)
    async def home() -> Response:
        return Response(home_page, headers={"content-security-policy": _HOME_POLICY}, media_type="text/html")

    async def contents(task: Task, request: Request) -> Response:
        """The page's own, and free to change with it. It takes what a request for a report does."""
        return await look(request, task)

    for task in TASKS:
        path = "/".join(["/page/contents", *task.route])
        app.add_route(path, partial(contents, task), ["POST"], include_in_schema=False)

    @app.get("/docs", include_in_schema=False)
    async def docs() -> Response:
        return Response(docs_page, headers={"content-security-policy": _DOCS_POLICY}, media_type="text/html")

    @app.get("/assets/{name}", include_in_schema=False)
    async def asset(request: Request) -> Response:
        if request.path_params["name"] not in assets:
            raise ClassmetricsError("not_found", "There is no such asset.")
        content, media_type = assets[request.path_params["name"]]
        return Response(content, media_type=media_type)
