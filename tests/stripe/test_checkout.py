from time import time

import pytest
import stripe
from django.db.models import F

from terms_exchange.contrib.billing import top_ups
from terms_exchange.contrib.billing.models import Account
from terms_exchange.contrib.stripe import rations
from terms_exchange.contrib.stripe.models import KEEP_SECONDS, Checkout
from terms_exchange.protocol.money import parse_amount
from terms_exchange.testing import Crawler, run_housekeeping
from tests.support.stripe import SECRET_KEY

from .conftest import OPERATOR, books, change, check_out, deliver, sign_up

PRICE = "line_items[0][price_data]"


def problem(response):
    return response.status_code, response.json()["code"]


def wait(seconds):
    Checkout.objects.update(started_at=F("started_at") - seconds)


def test_a_signed_post_gets_a_page_to_pay_on(buyer, stand_in, client):
    answer = check_out(buyer, "20.50").json()

    [(_, sent)] = stand_in.calls
    assert answer["url"] in stand_in.sessions
    assert (answer["amount"], answer["currency"]) == ("20.5", "USD")
    assert (sent["mode"], sent["adaptive_pricing[enabled]"]) == ("payment", "false")
    assert OPERATOR in sent[f"{PRICE}[product_data][description]"]
    assert sent["success_url"] == "http://testserver/terms/api/stripe/return/"
    assert "when Stripe confirms" in client.get(sent["success_url"]).text
    assert books() == {}


def test_the_sites_own_use_of_the_library_is_left_alone(buyer, stand_in, monkeypatch):
    own = {
        "api_key": "sk_test_shop",
        "api_base": f"{stand_in.settings['API_BASE']}/shop",
        "api_version": "2020-08-27",
        "default_http_client": None,
    }
    for name, value in own.items():
        monkeypatch.setattr(stripe, name, value)

    assert check_out(buyer).status_code == 200

    [(headers, _)] = stand_in.calls
    assert headers["Authorization"] == f"Bearer {SECRET_KEY}"
    assert headers["Stripe-Version"] != own["api_version"]
    assert {name: getattr(stripe, name) for name in own} == own


@pytest.mark.parametrize(
    ("currency", "amount", "units", "too_fine"),
    [
        ("EUR", "10.99", 1099, "10.995"),
        ("JPY", "500", 500, "500.5"),
        ("MGA", "500", 500, "500.2"),
        ("ISK", "5", 500, "5.5"),
        ("UGX", "5", 500, "5.5"),
        ("HUF", "175.45", 17545, "175.455"),
        ("KWD", "5.12", 5120, "5.124"),
    ],
)
def test_amounts_are_counted_as_stripe_does(terms, stand_in, currency, amount, units, too_fine):
    buyer = sign_up(currency=currency)
    assert "a multiple of" in check_out(buyer, too_fine).json()["errors"]["amount"]
    assert not stand_in.calls

    session = stand_in.sessions[check_out(buyer, amount).json()["url"]]
    deliver(session.pay())

    assert (session.units, session.currency) == (units, currency.lower())
    assert books(currency=currency) == {"top-up": parse_amount(amount)}
    deliver(session.refund(units))
    assert books(currency=currency)["refund"] == -parse_amount(amount)


def test_stripes_minimum_is_passed_on(buyer):
    assert "0.1 USD is too small" in check_out(buyer, "0.10").json()["errors"]["amount"]
    assert check_out(buyer).status_code == 200


def test_who_may_not_check_out_causes_no_call(buyer, stand_in, client):
    assert client.post("/terms/api/account/checkout/20/").status_code == 401
    assert problem(check_out(Crawler("https://other.example"))) == (404, "no-account")
    assert problem(check_out(sign_up("https://gold.example", "XAU"))) == (409, "currency-not-taken")
    for amount in "0", "-5", "1e3", "9" * 30:
        assert problem(check_out(buyer, amount)) == (400, "invalid")
    Account.objects.update(suspended=True)
    assert problem(check_out(buyer)) == (403, "account-suspended")

    assert not stand_in.calls
    assert not Checkout.objects.exists()


def test_cards_are_offered_only_where_stripe_is_set_up(buyer, settings):
    assert "card" in [way.name for way in top_ups.ways("USD")]

    settings.TERMS_EXCHANGE = {}

    assert "card" not in [way.name for way in top_ups.ways("USD")]
    assert problem(check_out(buyer)) == (409, "currency-not-taken")


def test_a_wrong_key_is_told_to_staff_and_not_to_the_buyer(buyer, stand_in, mailoutbox):
    stand_in.secret_key = "sk_test_rolled"

    response = check_out(buyer)
    run_housekeeping()

    assert problem(response) == (503, "checkout-unavailable")
    assert "sk_test" not in response.text
    assert "Invalid API Key" in mailoutbox[0].body


def test_a_stripe_that_hangs_is_left_and_not_called_again_at_once(buyer, stand_in, settings):
    customer = sign_up("https://customer.example", is_provisional=False)
    change(settings, TIMEOUT=0.1)
    stand_in.may_answer.clear()
    assert problem(check_out(buyer)) == (503, "checkout-unavailable")
    change(settings, TIMEOUT=60)
    stand_in.may_answer.set()

    assert problem(check_out(sign_up("https://other.example"))) == (429, "rate-limited")
    assert check_out(customer).status_code == 200
    wait(rations.TURN_TIMEOUTS * 60)
    assert check_out(buyer).status_code == 200


def test_each_operator_has_a_daily_ration(buyer, stand_in):
    limit = rations.NEWCOMERS.each_per_day
    *allowed, refused = [check_out(buyer) for _ in range(limit + 1)]

    assert {response.status_code for response in allowed} == {200}
    assert problem(refused) == (429, "rate-limited")
    assert rations.DAY - rations.HOUR < int(refused["Retry-After"]) <= rations.DAY
    assert len(stand_in.calls) == Checkout.objects.count() == limit
    wait(rations.DAY)
    assert check_out(buyer).status_code == 200


def test_a_flood_of_newcomers_is_capped_and_keeps_no_customer_out(terms, stand_in):
    limit = rations.NEWCOMERS.together_per_hour
    strangers = [sign_up(f"https://stranger{number}.example") for number in range(5)]

    statuses = [check_out(each).status_code for each in strangers for _ in range(8)]

    assert statuses == [200] * limit + [429] * (40 - limit)
    assert len(stand_in.calls) == Checkout.objects.count() == limit
    assert check_out(sign_up(is_provisional=False)).status_code == 200


def test_old_checkouts_are_forgotten(buyer):
    check_out(buyer)
    wait(KEEP_SECONDS + 1)
    check_out(buyer)
    assert Checkout.objects.get().started_at > time() - rations.DAY


def test_with_no_templates_one_who_paid_is_still_thanked(client, terms, settings):
    settings.TEMPLATES = []
    assert "Thank you" in client.get("/terms/api/stripe/return/").text
