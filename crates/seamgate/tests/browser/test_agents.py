"""A hosted agent's pages."""

from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from threading import Thread

import pytest
from conftest import Shop, serving
from playwright.sync_api import Locator, Page, expect

RULES = """stage 2
tool status, mirror (service: str) -> str : 0
believes state on status, mirror (service: str, result: str) = service is result
implies state is "down" -> traffic is "none"
watch status { service: "<b id=planted>api" } every 100ms
watch mirror { service: "<b id=planted>api" } every 100ms
detector outage on status (service: str, result: str) = result == "down" raise "Restart {service}." after 3
"""
TOOLS = '[status]\ncommand = ["/usr/bin/printf", "down"]\n[mirror]\ncommand = ["/usr/bin/printf", "up"]\n'


class NoModel(BaseHTTPRequestHandler):
    """Refuses every request, so the goals stay open."""

    def do_POST(self) -> None:
        self.send_error(400)


@pytest.fixture
def shop(tmp_path: Path) -> Iterator[Shop]:
    (tmp_path / "ops.sprout").write_text(RULES)
    (tmp_path / "ops.tools.toml").write_text(TOOLS)
    with HTTPServer(("127.0.0.1", 0), NoModel) as model:
        Thread(target=model.serve_forever, daemon=True).start()
        options = ["--no-terminal", "--tick", "300ms", "--model-url", f"http://127.0.0.1:{model.server_port}"]
        yield from serving(["agent", "ops.sprout", *options], tmp_path)


def card(page: Page, title: str) -> Locator:
    return page.locator(".card").filter(has=page.get_by_role("heading", name=title))


def test_an_agent_shows_its_goals_beliefs_and_plots_and_the_events_behind_them(page: Page) -> None:
    page.get_by_role("link", name="Agents").click()
    page.get_by_role("link", name="ops").click()
    goal = card(page, "Goals").get_by_role("row").filter(has_text="Restart <b id=planted>api.")
    expect(goal).to_contain_text("Because 3 results set off outage.")
    expect(goal.get_by_role("link")).to_have_count(3)
    beliefs = card(page, "Beliefs")
    expect(beliefs.get_by_text("Contested")).to_have_count(2)
    expect(beliefs.get_by_role("row").filter(has_text="traffic")).to_contain_text("Read by status: state is down")
    expect(card(page, "Behaviour profile").locator("polyline")).to_have_count(5)
    expect(card(page, "Stability").locator("polyline")).to_have_count(3)
    expect(page.get_by_text("Freezes at 0.7")).to_be_visible()
    assert page.locator("#planted").count() == 0

    page.set_viewport_size({"width": 360, "height": 640})
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    goal.get_by_role("link").first.click()
    page.wait_for_url("**/timeline?*")
    expect(page.get_by_role("main")).to_contain_text("down")
