"""A server of the shop example, and a headless Chromium that has signed in to it."""

import json
import os
import shutil
import subprocess
import urllib.request
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pytest
from playwright.sync_api import Browser, Page, expect, sync_playwright

RULES = Path(__file__).parents[4] / "examples/refunds/rules.sprout"
SECRETS = {"SEAMGATE_AGENT_KEY": "agent-key", "SEAMGATE_OPERATOR_TOKEN_ANA": "token-of-ana"}

expect.set_options(timeout=30_000)


@dataclass
class Shop:
    url: str
    process: "subprocess.Popen[str]"

    def post(self, route: str, **body: Any) -> Any:
        key = {"Authorization": f"Bearer {SECRETS['SEAMGATE_AGENT_KEY']}", "Content-Type": "application/json"}
        request = urllib.request.Request(f"{self.url}/v1/{route}", json.dumps(body).encode(), key)
        return json.load(urllib.request.urlopen(request))

    def look_up(self, order: str, conversation: str = "c") -> Any:
        call = {"conversation": conversation, "id": f"get {order}"}
        verdict = self.post("decide", **call, tool="get_order", arguments={"order_id": order})
        self.post("result", **call, text=json.dumps({"id": order, "status": "delivered", "total": 1000}))
        return verdict

    def refund(self, order: str, conversation: str = "c") -> Any:
        """Over the daily limit."""
        arguments = {"order_id": order, "amount": 900}
        return self.post("decide", conversation=conversation, id=f"refund {order}", tool="refund", arguments=arguments)

    def hold(self, order: str, conversation: str = "c") -> str:
        self.look_up(order, conversation)
        return str(self.refund(order, conversation)["ticket"])


def serving(arguments: list[str], folder: Path) -> Iterator[Shop]:
    command = [os.environ["SEAMGATE"], *arguments, "--json", "--listen", "127.0.0.1:0", "--operator", "ana"]
    with subprocess.Popen(command, cwd=folder, env=SECRETS, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout
            yield Shop(json.loads(process.stdout.readline())["listening"], process)
        finally:
            process.kill()


@pytest.fixture
def shop(tmp_path: Path) -> Iterator[Shop]:
    yield from serving(["serve", str(RULES)], tmp_path)


@pytest.fixture(scope="session")
def browser() -> Iterator[Browser]:
    chromium = os.environ.get("CHROMIUM") or shutil.which("chromium")
    assert chromium, "install Chromium, or name it in CHROMIUM"
    only_loopback = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=[only_loopback, "--disable-quic"])


@pytest.fixture
def page(browser: Browser, shop: Shop) -> Iterator[Page]:
    """Fails the test if a script throws, or if the console asks for anything from elsewhere."""
    faults: list[str] = []
    with browser.new_context(base_url=shop.url, viewport={"width": 1280, "height": 800}) as context:
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error.message))
        page.on("console", lambda said: faults.append(said.text) if "Content Security" in said.text else None)
        page.on("request", lambda sent: None if sent.url.startswith(shop.url) else faults.append(sent.url))
        page.goto("/console")
        page.get_by_label("Your token").fill(SECRETS["SEAMGATE_OPERATOR_TOKEN_ANA"])
        page.get_by_role("button", name="Sign in").click()
        page.wait_for_url("/console")
        yield page
    assert faults == []
