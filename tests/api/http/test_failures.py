"""What happens when the fault is ours."""

import asyncio

import httpx

from classmetrics.api.app import create_app
from classmetrics.api.observe.logs import JsonFormatter
from classmetrics.settings import Settings
from tests.api.http.test_http import ROWS, problem


def test_a_crash_is_a_problem_and_its_message_stays_out_of_the_log(monkeypatch, caplog):
    def crash(collector):
        raise KeyError("Sesame")

    async def call():
        async with httpx.AsyncClient(
            transport=httpx.ASGITransport(create_app(Settings())), base_url="http://test"
        ) as client:
            return await client.post("/v1/evaluate", json=ROWS)

    monkeypatch.setattr("classmetrics.pipeline.report", crash)
    reply = asyncio.run(call())
    assert reply.headers["x-request-id"] in problem(reply, 500, "internal_error")["detail"]
    logged = "".join(map(JsonFormatter().format, caplog.records))
    assert "KeyError" in logged
    assert "in crash" in logged
    assert "Sesame" not in logged + reply.text
