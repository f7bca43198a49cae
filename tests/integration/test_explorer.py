"""/docs, in a browser."""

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
