"""/docs, in a browser."""

from functools import reduce
from operator import getitem

import pytest
from playwright.sync_api import expect


@pytest.mark.parametrize("path", ["/v1/evaluate", "/v1/evaluate/table", "/v1/compare"])
def test_the_body_comes_first_and_execute_is_within_a_screen(page, service, path):
    page.goto(f"{service.url}/docs")
    page.locator(f'.opblock-summary-path[data-path="{path}"]').click()
    start = page.get_by_role("button", name="Try it out")
    start.click()
    body, execute = page.locator("textarea.body-param__text"), page.get_by_role("button", name="Execute")
    top = body.bounding_box()["y"]
    assert all(table.bounding_box()["y"] > top for table in page.locator("table.parameters").all())
    assert execute.bounding_box()["y"] - top < page.viewport_size["height"]
    execute.click()
    expect(page.locator(".live-responses-table tbody .response-col_status")).to_have_text("200")


def resolved(spec, node):
    while "$ref" in node:
        node = reduce(getitem, node["$ref"].split("/")[1:], spec)
    return node


def text_examples(spec):
    """By path, (media type, name) of each. An example that stands alone has no name."""
    examples = {}
    for path, item in spec["paths"].items():
        body = resolved(spec, item.get("post", {}).get("requestBody", {}))
        for media_type, content in body.get("content", {}).items():
            if media_type.startswith("text/") or "json" in media_type:
                names = content.get("examples") or [None]
                examples.setdefault(path, []).extend((media_type, name) for name in names)
    return examples


def test_every_example_of_a_text_body_executes(page, service, http):
    examples = text_examples(http.get("/openapi.json").json())
    assert any("ndjson" in media_type for own in examples.values() for media_type, _ in own)
    refused = []
    for path, own in examples.items():
        page.goto(f"{service.url}/docs")
        page.locator(f'.opblock-summary-path[data-path="{path}"]').click()
        page.get_by_role("button", name="Try it out").click()
        body = page.locator(".opblock-section-request-body")
        for media_type, name in own:
            body.get_by_label("Request content type").select_option(media_type)
            if name:
                body.locator(".examples-select select").select_option(name)
            with page.expect_response(f"**{path}*") as answered:
                page.get_by_role("button", name="Execute").click()
            assert answered.value.request.headers["content-type"] == media_type
            if not answered.value.ok:
                refused.append((path, media_type, name, answered.value.text()))
    assert refused == []
