import pytest
from django.core import checks
from mpp.methods.evm import BASE_USDC

from terms_exchange.contrib.wallets.conf import check_network, wallet_settings

ADDRESS = "0x742d35Cc6634C0532925a3b844Bc454e4438f44e"
GOOD = {"FACILITATOR": "https://f.example/x402/", "NETWORK": "eip155:8453", "PAY_TO": ADDRESS}
TOKEN = {"ADDRESS": "0x" + "2" * 40, "NAME": "Coin", "VERSION": "1", "DECIMALS": 6}


def test_three_values_are_enough(settings):
    settings.TERMS_EXCHANGE = {"WALLETS": GOOD | {"PAY_TO": ADDRESS.lower()}}
    read = wallet_settings.get()
    assert (read.facilitator, read.pay_to) == ("https://f.example/x402", ADDRESS)
    assert (read.tokens, check_network()) == ({"USD": BASE_USDC}, [])


@pytest.mark.parametrize(
    ("change", "problem"),
    [
        ({"FACILITATOR": None}, "lacks WALLETS.FACILITATOR"),
        ({"FACILITATOR": "f.example"}, "must be a URL"),
        ({"FACILITATOR": "http://f.example"}, "must be https"),
        ({"NETWORK": "base"}, "eip155:8453"),
        ({"NETWORK": "eip155:10"}, "name one in ASSETS"),
        ({"PAY_TO": ADDRESS[:-1] + "f"}, "typing error"),
        ({"PAY_TO": "0x" + "0" * 40}, "not an address"),
        ({"PAY_TO": BASE_USDC.address}, "token's own address"),
        ({"ASSETS": {"EURO": TOKEN}}, "ISO 4217"),
        ({"ASSETS": {"EUR": {"ADDRESS": ADDRESS}}}, "needs exactly"),
        ({"ASSETS": {"EUR": TOKEN | {"VERSION": 2}}}, "must be strings"),
        ({"ASSETS": {"EUR": TOKEN | {"DECIMALS": 2}}}, "at least 6"),
        ({"TIMEOUT": 90}, "at most 30"),
        ({"PAYTO": ADDRESS}, "unknown key"),
    ],
)
def test_a_mistake_stops_the_site_and_is_named(settings, change, problem):
    settings.TERMS_EXCHANGE = {"WALLETS": GOOD | change}
    (error,) = [each for each in checks.run_checks() if each.id == "terms_wallets.E001"]
    assert problem in error.msg


def test_a_test_network_is_flagged_before_a_deployment(settings):
    settings.TERMS_EXCHANGE = {"WALLETS": GOOD | {"NETWORK": "eip155:84532"}}
    assert [each.id for each in check_network()] == ["terms_wallets.W002"]
