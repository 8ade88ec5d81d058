"""The console as a person uses it."""

import re

from conftest import Shop
from playwright.sync_api import Page, expect

PHONE_WIDTH = 360


def test_a_hold_appears_by_itself_and_approving_lets_the_call_out(shop: Shop, page: Page) -> None:
    page.get_by_role("link", name="Approvals").click()
    expect(page.get_by_text("Nothing is waiting")).to_be_visible()
    shop.hold("A1")
    expect(page).to_have_title(re.compile(r"^\(1\)"))
    page.get_by_role("link", name="daily-refunds").first.click()
    page.get_by_label("Reason").fill("Confirmed by phone")

    shop.hold("A2")
    expect(page.locator("#tickets li")).to_have_count(2)
    assert shop.refund("A1")["verdict"] == "hold"
    page.get_by_role("button", name="Approve").click()
    expect(page.locator(".ticket .notice")).to_contain_text(re.compile("ana approved.*Confirmed by phone", re.S))
    assert [shop.refund(order)["verdict"] for order in ["A1", "A2"]] == ["allow", "hold"]
    expect(page.get_by_text("Approved and let out")).to_be_visible()
    expect(page.get_by_role("button", name="Withdraw approval")).to_be_hidden()


def test_an_agent_is_stopped_from_its_timeline_and_resumed(shop: Shop, page: Page) -> None:
    shop.look_up("A1", "wayward")
    page.get_by_role("link", name="Conversations").click()
    page.get_by_role("link", name="wayward").click()
    page.get_by_role("link", name="Stop…").click()
    page.get_by_role("button", name="Stop now").click()
    expect(page.locator("#stopped")).to_contain_text("ana has stopped")
    assert shop.look_up("A2", "wayward")["unmet"][0]["gate"] == "stop"
    assert shop.look_up("A2", "another")["verdict"] == "allow"

    page.get_by_role("button", name="Resume").click()
    expect(page.locator("#stopped")).to_have_text("")
    assert shop.look_up("A3", "wayward")["verdict"] == "allow"


def test_markup_in_an_argument_shows_as_text(shop: Shop, page: Page) -> None:
    markup = "<img id=planted src=x><b>bold</b>"
    page.goto("/console/decisions")
    ticket = shop.hold(markup)
    # First as a live update brings it, and then as whole pages do.
    for path in ["", f"approvals/{ticket}", "timeline?conversation=agent/c", "conversations?text=planted"]:
        if path:
            page.goto(f"/console/{path}")
        expect(page.get_by_role("main")).to_contain_text(markup)
        assert page.locator("#planted").count() == 0


def test_a_call_is_denied_by_keyboard_alone(shop: Shop, page: Page) -> None:
    shop.hold("A1")
    second = shop.hold("A2")
    page.keyboard.type("ga")
    page.wait_for_url("**/approvals/*")
    page.keyboard.type("j\n")
    page.wait_for_url(f"**/{second}")
    page.keyboard.type("wDisputed")
    page.keyboard.press("Escape")
    page.keyboard.type("n")
    assert shop.refund("A2")["verdict"] == "hold"
    page.keyboard.press("Enter")
    expect(page.locator(".ticket .notice")).to_contain_text("ana denied")
    assert "Disputed" in shop.refund("A2")["unmet"][0]["message"]


def test_every_section_fits_a_phone_and_a_call_is_approved_on_one(shop: Shop, page: Page) -> None:
    order = "a-long-name-" * 12
    ticket = shop.hold(order, order)
    page.set_viewport_size({"width": PHONE_WIDTH, "height": 640})
    sections = [link.get_attribute("href") for link in page.locator(".side nav a").all()]
    details = [f"timeline?conversation=agent/{order}", f"evidence/explain?id={ticket}", f"approvals/{ticket}"]
    for path in [*sections, *(f"/console/{detail}" for detail in details)]:
        page.goto(str(path))
        expect(page.locator(".side").get_by_role("link", name="Stop")).to_be_in_viewport(ratio=0.9)
        assert page.evaluate("document.documentElement.scrollWidth") <= PHONE_WIDTH, path
    approve = page.get_by_role("button", name="Approve")
    expect(approve).to_be_in_viewport(ratio=1)
    approve.click()
    expect(page.locator(".ticket .notice")).to_contain_text("ana approved")
    assert shop.refund(order, order)["verdict"] == "allow"


def test_the_reliability_report_follows_its_page(shop: Shop, page: Page) -> None:
    shop.hold("A1")
    page.get_by_role("link", name="Evidence").click()
    expect(page.get_by_text("the share of 2 calls not refused")).to_be_visible()


def test_the_ledger_is_verified_and_an_edit_of_the_rules_is_backtested(shop: Shop, page: Page) -> None:
    shop.hold("A1")
    page.goto("/console/evidence/integrity")
    page.get_by_role("button", name="Verify and replay").click()
    expect(page.get_by_role("main")).to_contain_text("Replay finds no difference. 2 decisions")
    page.get_by_role("link", name="Backtest").click()
    rules = page.locator("textarea")
    rules.fill(rules.input_value().replace("upto 500", "upto 50000"))
    page.get_by_role("button", name="Run the backtest").click()
    expect(page.get_by_role("main")).to_contain_text(re.compile(r"No longer held\s*1"))
    assert shop.refund("A1")["verdict"] == "hold"


def test_the_governors_plot_quotes_the_turn_behind_each_point(shop: Shop, page: Page) -> None:
    for text in ["Hello", "You useless idiot."]:
        shop.post("observe", conversation="c", role="user", text=text)
    page.goto("/console/timeline?conversation=agent/c")
    page.locator(".points > div").last.hover()
    expect(page.get_by_text("INHIBIT after “You useless idiot.”")).to_be_visible()


def test_a_search_goes_on_until_it_finds_something(shop: Shop, page: Page) -> None:
    shop.post("observe", conversation="old", role="user", text="Where is my parcel?")
    # More than one page of a search reads.
    for n in range(5):
        shop.post("observe", conversation=f"new {n}", role="model", text=f"{n} " * 450_000)
    page.goto("/console/conversations?text=PARCEL")
    expect(page.locator("mark")).to_have_text("parcel")


def test_a_mistyped_stop_is_pointed_out(shop: Shop, page: Page) -> None:
    shop.hold("A1")
    for tool, doubts in [("refund", 0), ("refnud", 1)]:
        page.goto("/console/stop")
        page.get_by_label("A tool").check()
        page.get_by_label("Its name").fill(tool)
        page.get_by_role("button", name="Stop now").click()
        expect(page.locator("#stops")).to_contain_text(tool)
        expect(page.get_by_text("check its spelling")).to_have_count(doubts)


def test_the_theme_follows_the_system_until_one_is_chosen(page: Page) -> None:
    def is_dark() -> bool:
        return int(re.findall(r"\d+", page.evaluate("getComputedStyle(document.body).backgroundColor"))[0]) < 128

    assert not is_dark()
    page.emulate_media(color_scheme="dark")
    assert is_dark()
    page.get_by_role("button", name="Light or dark").click()
    page.reload()
    assert not is_dark()


def test_a_page_says_when_its_server_has_gone(shop: Shop, page: Page) -> None:
    warning = page.get_by_text("The server cannot be reached")
    expect(warning).to_be_hidden()
    shop.process.kill()
    expect(warning).to_be_visible()
