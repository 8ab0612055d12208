"""Test cards cost nothing, so their credit must buy nothing on a real site."""

import pytest

from terms_exchange.testing import run_housekeeping

from .conftest import cents, change, check_out, deliver


@pytest.mark.parametrize(("debug", "status", "credit"), [(False, 409, 0), (True, 200, 2000)])
def test_a_test_key_works_by_default_only_with_debug_on(
    buyer, session, settings, client, debug, status, credit
):
    change(settings, ALLOW_TEST_MODE=None)
    settings.DEBUG = debug

    deliver(session.pay())
    run_housekeeping()

    assert (check_out(buyer).status_code, cents()) == (status, credit)
    assert ("checkout/" in buyer.get("/news/a", purpose="train-ai").json()["detail"]) == debug


@pytest.mark.parametrize("ending", [{"SECRET_KEY": "sk_live_standin"}, {"ALLOW_TEST_MODE": False}])
def test_test_credit_ends_with_test_mode(buyer, session, settings, ending):
    deliver(session.pay() + session.refund(500))
    run_housekeeping()
    assert cents() == 1500

    change(settings, **ending)
    for _ in range(2):
        run_housekeeping()
        assert cents() == 0

    bid = {"crawler-max-price": "USD 1"}
    assert buyer.get("/news/a", purpose="train-ai", headers=bid).status_code == 402


def test_real_credit_stays(buyer, session, stand_in, settings):
    real = stand_in.sessions[check_out(buyer, "7").json()["url"]]
    deliver(session.pay())
    change(settings, SECRET_KEY="sk_live_standin")
    deliver([real.completed() | {"livemode": True}])

    run_housekeeping()

    assert cents() == 700
