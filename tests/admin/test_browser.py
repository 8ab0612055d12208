"""What only a browser decides: which button Enter presses, and what a reload sends."""

import json

import pytest
from playwright.sync_api import expect

from terms_exchange.models import ApiToken, Operator, SigningKey
from terms_exchange.protocol.keys import PrivateKey

from .staff import staff_with, url

KEY = PrivateKey.generate()


@pytest.fixture
def page(browser, live_server, settings):
    staff = staff_with("change_operator", "add_apitoken", "view_receipt", "change_signingkey")
    name = settings.SESSION_COOKIE_NAME
    with browser.new_context(base_url=live_server.url) as context:
        context.add_cookies(
            [{"name": name, "value": staff.cookies[name].value, "url": live_server.url}]
        )
        yield context.new_page()


@pytest.fixture
def operator_page(page):
    page.goto(url("operator_change", Operator.objects.create(url="https://bot.example").pk))
    return page


def test_approve_keeps_the_keys_that_were_pasted(operator_page):
    operator_page.get_by_label("Paste keys").fill(json.dumps(KEY.public_jwks()))
    operator_page.get_by_role("button", name="Approve").click()
    expect(operator_page.get_by_text("Approved https://bot.example.")).to_be_visible()
    assert Operator.objects.get().pinned_keys == KEY.public_jwks()


def test_enter_saves_and_decides_nothing(operator_page):
    operator_page.get_by_label("Requests a minute").fill("5")
    operator_page.keyboard.press("Enter")
    expect(operator_page.get_by_text("was changed successfully")).to_be_visible()
    assert Operator.objects.values_list("standing", "rate_limit").get() == ("new", 5)


def test_a_link_asks_before_it_drops_what_was_typed(operator_page):
    field = operator_page.get_by_label("Requests a minute")
    field.fill("5")
    operator_page.on("dialog", lambda dialog: dialog.dismiss())
    with operator_page.expect_event("dialog"):
        operator_page.get_by_role("link", name="History").click(no_wait_after=True)
    expect(field).to_have_value("5")


def test_a_reload_shows_the_same_token(page):
    page.goto(url("apitoken_add"))
    page.get_by_label("Name").fill("Finance")
    page.get_by_role("button", name="Save", exact=True).click()
    secret = page.get_by_label("Finance").input_value()
    page.reload()
    expect(page.get_by_label("Finance")).to_have_value(secret)
    assert ApiToken.objects.get() == ApiToken.use(secret)


def test_a_second_click_rotates_nothing(page):
    page.goto(url("signingkey_changelist"))
    page.get_by_role("link", name="Rotate the key").click()

    def lose_the_answer(route):
        # As in a double click, the site handles the first request and the page stays.
        route.fetch(max_redirects=0)
        route.fulfill(status=204)

    button = page.get_by_role("button", name="Rotate the key")
    button.wait_for()
    page.route("**/rotate/", lose_the_answer, times=1)
    with page.expect_response("**/rotate/"):
        button.click(no_wait_after=True)
    button.click()
    expect(page.get_by_text("Now signing with").first).to_be_visible()
    assert SigningKey.objects.count() == 2
