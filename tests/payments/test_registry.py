import pytest
from django.core.exceptions import ImproperlyConfigured

from terms_exchange.contrib.billing.credit import Accounts
from terms_exchange.contrib.billing.prepaid import Prepaid
from terms_exchange.contrib.wallets.method import Wallets
from terms_exchange.payments import registry
from terms_exchange.payments.contract import PaymentMethod
from terms_exchange.payments.vouchers import Vouchers
from terms_exchange.testing import receipt_of
from tests.billing.conftest import BID, set_account
from tests.support.logs import terms_log

from .coupons.format import CouponFormat
from .coupons.method import Coupons

STEPS = {name: getattr(Coupons, name) for name in PaymentMethod.__abstractmethods__}


def method_with(**changes):
    """Return a method like `Coupons`. An attribute that is given as None is left out."""
    names = "name", "headers", "invoiced", "check_evidence"
    given = {name: getattr(CouponFormat, name) for name in names} | STEPS | changes
    kept = {name: value for name, value in given.items() if value is not None}
    return type("Changed", (PaymentMethod,), kept)


@pytest.mark.parametrize(
    ("method", "problem"),
    [
        (CouponFormat, "subclass of PaymentMethod"),
        (method_with(name=None), "lacks name"),
        (method_with(headers=None, invoiced=None), "lacks headers, invoiced"),
        (method_with(release=None), "lacks release"),
        (method_with(check_evidence=None), "lacks check_evidence"),
        (method_with(name="Coupon"), "its name must"),
        (method_with(name="c" * 17), "its name must"),
        (method_with(name="voucher"), "another method is named"),
        (method_with(headers=("x-coupon",)), "each of its headers"),
        (method_with(headers=("Access-Coupon",)), "each of its headers"),
        (method_with(headers="access-coupon"), "each of its headers"),
        (method_with(headers=("access-intent",)), "access-intent has another use"),
        (method_with(headers=("access-delegation",)), "access-delegation has another use"),
        (type("Owed", (Coupons,), {"owed_by_issuer": True}), "set owed_by_issuer on CouponFormat"),
    ],
)
def test_a_bad_method_is_refused(method, problem):
    with pytest.raises(ImproperlyConfigured, match=problem):
        registry.register(method)
    assert registry.methods() == [Vouchers, Prepaid, Accounts, Wallets]


def test_a_standard_name_is_taken_even_without_its_app():
    del registry._methods["account"]
    with pytest.raises(ImproperlyConfigured, match="another method is named 'account'"):
        registry.register(method_with(name="account"))


def test_registering_twice_is_harmless():
    registry.register(Coupons)
    registry.register(Coupons)
    assert registry.methods() == [Vouchers, Prepaid, Accounts, Wallets, Coupons]


def test_a_voucher_goes_before_a_bid_in_any_order_of_apps(crawler, ask):
    registry._methods.clear()
    registry.register(Accounts)
    registry.register(Vouchers)
    set_account("--currency=USD", "--credit-limit=none")
    response = ask("/news/a", "train-ai", voucher=crawler.voucher("1"), headers=BID)
    assert terms_log("verify").startswith("Whole")
    assert receipt_of(response)["payment"]["method"] == "voucher"
