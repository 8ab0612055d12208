import base64
import json
import socket
import ssl
from time import time

import pytest
import trustme
from django.contrib.auth.models import User
from eth_hash.auto import keccak
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from mpp import Challenge, Receipt
from x402.http.utils import decode_payment_required_header, decode_payment_response_header

from terms_exchange.contrib.wallets.method import Wallets
from terms_exchange.contrib.wallets.models import RevokedPayer, WalletPayment
from terms_exchange.gate import strangers
from terms_exchange.gate.content import PROXY_HEADER_BYTES
from terms_exchange.models import Generation, PathRule, PendingReceipt
from terms_exchange.payments import registry
from terms_exchange.reports.money import money
from terms_exchange.reports.periods import Period
from terms_exchange.testing import receipt_of, run_housekeeping
from tests.gate.assertions import refusal, tallies
from tests.site.views import STORY
from tests.support.facilitator import NETWORK, PAY_TO, Facilitator

from .conftest import PAGE, PRICE, states

BROWSER = {"Accept": "text/html,application/xhtml+xml,*/*;q=0.8"}
GPTBOT = {"User-Agent": "GPTBot/1.2"}
OTHER = "0x2222222222222222222222222222222222222222"
EURC = {"ADDRESS": OTHER, "NAME": "Euro Coin", "VERSION": "2", "DECIMALS": 18}


def asked(response):
    """Return the units that a 402 asks for, which both protocols must agree on."""
    assert refusal(response)[0] == 402
    (required,) = decode_payment_required_header(response["PAYMENT-REQUIRED"]).accepts
    challenge = Challenge.from_www_authenticate(response["WWW-Authenticate"])
    assert challenge.request["amount"] == required.amount
    assert challenge.request["recipient"] == required.pay_to == PAY_TO
    return int(required.amount)


def test_a_stranger_pays_the_402_and_gets_the_page_with_a_receipt(send, sign, wallet, facilitator):
    paying = sign()
    response = send(PAGE, paying)
    assert (response.content, facilitator.balance(PAY_TO)) == (STORY, PRICE)
    assert "no-store" in response["Cache-Control"]
    (transaction,) = facilitator.transfers.values()
    if "PAYMENT-SIGNATURE" in paying:
        assert (
            decode_payment_response_header(response["PAYMENT-RESPONSE"]).transaction == transaction
        )
    else:
        assert Receipt.from_payment_receipt(response["Payment-Receipt"]).reference == transaction
    receipt, payer = receipt_of(response), f"{NETWORK}:{wallet.address.lower()}"
    facts = [receipt[name] for name in ("operator", "purpose", "use", "intent")]
    assert facts == [payer, "agent", "reference", "bought"]
    assert receipt["price"] == {"amount": "0.01", "currency": "USD"}
    payment = [receipt["payment"][name] for name in ("method", "payer", "network", "transaction")]
    assert payment == ["wallet", payer, NETWORK, transaction]
    assert states() == ["delivered"]


def test_it_is_revenue_that_is_never_invoiced_nor_counted_as_declined(send, sign, midday):
    send(PAGE, sign())
    send(PAGE, sign(headers=GPTBOT))
    run_housekeeping()
    totals = money(Period.ending(time(), 7))
    assert (list(map(str, totals.revenue)), totals.declined) == (["0.06 USD"], [])
    assert "wallet" not in registry.invoiced()


def test_a_payment_buys_one_page_once(send, sign, facilitator):
    paying = sign()
    send(PAGE, paying)
    assert refusal(send(PAGE, paying)) == (402, "payment-spent")
    assert send("/paid/another", paying).status_code == 402
    assert facilitator.calls == {"verify": 1, "settle": 1}


def test_the_same_page_can_be_bought_twice_within_a_second(send, sign, facilitator):
    first, second = sign(), sign()
    assert send(PAGE, first).content == send(PAGE, second).content == STORY
    assert facilitator.balance(PAY_TO) == 2 * PRICE


@pytest.mark.parametrize(
    ("wrong", "code"),
    [
        ({"amount": "9999"}, "payment-insufficient"),
        ({"amount": "10001"}, "payment-invalid"),
        ({"asset": OTHER}, "payment-invalid"),
        ({"network": "eip155:84532"}, "payment-invalid"),
        ({"pay_to": OTHER}, "payment-invalid"),
    ],
)
def test_another_transfer_is_refused(send, sign, facilitator, wrong, code):
    response = send(PAGE, sign(**wrong))
    assert (refusal(response), asked(response)) == ((402, code), PRICE)
    assert (facilitator.calls["settle"], states()) == (0, [])


@pytest.mark.parametrize("wrong", [{"asset": OTHER}, {"network": "eip155:84532"}])
def test_the_facilitator_is_given_our_terms_and_not_the_buyers(send, wallet, wrong):
    response = send(PAGE, wallet.x402(send(PAGE).headers, disguised=True, **wrong))
    assert refusal(response) == (402, "payment-invalid")
    assert "signature" in response.json()["detail"]


def test_an_mpp_payment_is_good_only_for_the_url_of_its_challenge(send, wallet):
    response = send("/paid/another", wallet.mpp(send(PAGE).headers))
    assert "no challenge of this site for this URL" in response.json()["detail"]


def test_an_mpp_client_that_follows_the_draft_pays_too(send, wallet, monkeypatch):
    def packed(challenge_id, realm):
        return f"0x{keccak(f'{challenge_id}{realm}'.encode()).hex()}"

    monkeypatch.setattr("mpp.methods.evm.client.challenge_hash", packed)
    asking = send(PAGE).headers
    response = send(PAGE, wallet.mpp(asking))
    assert response.content == STORY
    assert Receipt.from_payment_receipt(response["Payment-Receipt"]).extensions == {
        "challengeId": Challenge.from_www_authenticate(asking["WWW-Authenticate"]).id,
        "chainId": 8453,
    }


def test_a_nul_in_the_query_is_kept_from_the_database(send, sign):
    assert send(f"{PAGE}?\0", sign(f"{PAGE}?\0")).content == STORY
    assert WalletPayment.objects.get().url.endswith("?%00")


@pytest.mark.parametrize(("seconds", "problem"), [(2, "has expired"), (4000, "more than 3600 s")])
def test_an_authorization_must_last_long_enough_and_not_for_ever(send, wallet, seconds, problem):
    response = send(PAGE, wallet.x402(send(PAGE).headers, max_timeout_seconds=seconds))
    assert problem in response.json()["detail"]
    assert states() == []


@pytest.mark.parametrize("page", ["missing", "raises", "redirect", "empty", "teaser"])
def test_what_is_no_delivery_costs_nothing(send, sign, facilitator, page):
    paying = sign(f"/paid/{page}")
    assert receipt_of(send(f"/paid/{page}", paying)) is None
    assert (facilitator.calls, states()) == ({"verify": 1}, [])


def test_a_view_and_its_paywall_see_that_the_page_is_paid_for(send, sign):
    assert send("/paid/paywall", sign("/paid/paywall")).content == STORY
    seen = send("/paid/whoami", sign("/paid/whoami", {"Range": "bytes=0-1"})).json()
    facts = [seen[name] for name in ("paid", "purpose", "use", "operator", "range")]
    assert facts == [True, "agent", "reference", None, None]


@pytest.mark.parametrize(
    ("path", "headers", "expected"),
    [
        (PAGE, {}, PRICE),
        (PAGE, GPTBOT, 50_000),
        (PAGE, GPTBOT | BROWSER, 50_000),
        ("/archive/a", {}, 30_000),
        ("/news/a", GPTBOT, 2000),
    ],
)
def test_each_caller_is_asked_the_price_of_its_purpose(send, wallet, path, headers, expected):
    response = send(path, headers)
    (required,) = decode_payment_required_header(response["PAYMENT-REQUIRED"]).accepts
    assert (response.status_code, int(required.amount)) == (402, expected)


@pytest.mark.parametrize(
    ("path", "headers", "status"),
    [
        (PAGE, BROWSER, 403),
        (PAGE, BROWSER | {"Idempotency-Key": "1"}, 403),
        ("/members/a", {}, 403),
        ("/members/a", GPTBOT, 402),
        ("/private/a", {}, 403),
        ("/private/a", GPTBOT, 402),
        ("/euros/a", {}, 403),
    ],
)
def test_money_replaces_no_other_condition(send, wallet, facilitator, path, headers, status):
    response = send(path, headers)
    assert (response.status_code, response.get("PAYMENT-REQUIRED")) == (status, None)
    if path != PAGE:
        paying = wallet.x402(send(PAGE).headers)
        assert send(path, headers | paying).status_code == status
        assert not facilitator.calls


def test_readers_pay_nothing(send, sign, facilitator):
    paying = sign()
    assert send("/news/a", paying).content == STORY
    send.client.force_login(User.objects.create_user("reader"))
    assert send(PAGE).content == send(PAGE, paying).content == STORY
    assert not facilitator.calls


def test_an_observed_path_takes_no_money(send, sign, facilitator):
    paying = sign()
    PathRule.objects.filter(path="/paid/").update(observe=True)
    Generation.advance()
    response = send(PAGE, paying)
    assert (response.content, receipt_of(response), facilitator.calls) == (STORY, None, {})
    assert ("charged", True, PRICE, 1) in tallies("outcome", "observed", "unpaid_micros")


@pytest.mark.parametrize("protocol", ["x402", "mpp"])
def test_a_signer_pays_for_its_own_purpose_and_stays_the_operator(ask, crawler, wallet, protocol):
    refused = ask("/private/a", "train-ai")
    assert asked(refused) == PRICE
    paying = getattr(wallet, protocol)(refused.headers)
    receipt = receipt_of(ask("/private/a", "train-ai", headers=paying))
    assert (receipt["operator"], receipt["intent"]) == (crawler.operator.url, "declared")
    assert receipt["payment"]["payer"].endswith(wallet.address.lower())


def test_a_revoked_payer_is_refused(send, sign, wallet, facilitator):
    RevokedPayer.objects.create(payer=f"{NETWORK}:{wallet.address.lower()}")
    assert refusal(send(PAGE, sign())) == (403, "payer-revoked")
    assert not facilitator.calls


def test_another_currency_is_paid_in_the_token_that_is_set_for_it(send, wallet, configure):
    configure(ASSETS={"EUR": EURC})
    response = send("/euros/a")
    assert asked(response) == 10**16
    assert decode_payment_required_header(response["PAYMENT-REQUIRED"]).accepts[0].asset == OTHER


def test_a_payers_nonce_pays_once_whatever_the_token(
    send, wallet, facilitator, configure, monkeypatch
):
    """The verifier calls a log damaged if two receipts name the same payer and nonce."""
    configure(ASSETS={"EUR": EURC | {"DECIMALS": 6}})
    monkeypatch.setattr("x402.mechanisms.evm.exact.client.create_nonce", lambda: f"0x{1:064x}")
    assert send(PAGE, wallet.x402(send(PAGE).headers)).content == STORY
    # On a chain, each token has nonces of its own.
    facilitator.transfers.clear()
    again = send("/euros/a", wallet.x402(send("/euros/a").headers))
    assert (refusal(again), states()) == ((402, "payment-spent"), ["delivered"])


def test_a_site_with_no_wallets_set_asks_for_none(send, terms):
    assert refusal(send(PAGE)) == (403, "signature-required")
    assert "wallet" not in send("/news/a", GPTBOT).content.decode()


def test_an_address_whose_payments_keep_failing_is_kept_from_the_facilitator(
    send, wallet, facilitator, monkeypatch
):
    monkeypatch.setattr(strangers, "FAILED_PAYMENTS_A_MINUTE", 2)
    monkeypatch.setattr(strangers, "MINUTE", 10**10)
    paying = facilitator.wallet(0).x402(send(PAGE).headers)
    codes = [refusal(send(PAGE, paying))[1] for _ in range(3)]
    assert codes == ["payment-invalid", "payment-invalid", "rate-limited"]
    assert facilitator.calls == {"verify": 2}


def test_the_facilitator_gets_the_sites_credentials(send, wallet, configure, facilitator):
    configure(HEADERS=lambda endpoint: {"Authorization": f"Bearer for-{endpoint}"})
    send(PAGE, wallet.x402(send(PAGE).headers))
    sent = [headers["Authorization"] for _, headers, _ in facilitator.requests]
    assert (sent, facilitator.connections) == (["Bearer for-verify", "Bearer for-settle"], 1)


def test_a_402_for_a_long_url_fits_a_proxys_buffer(send, wallet):
    assert len(send(f"/paid/{'a' * 3000}?{'b' * 3000}").serialize_headers()) < 3000


def test_a_receipt_that_would_not_fit_is_refused_before_any_money_moves(send, sign, facilitator):
    path = f"/paid/{'a' * 3000}"
    assert refusal(send(path, sign(path))) == (414, "receipt-too-long")
    assert (facilitator.calls["settle"], states()) == (0, [])


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=8),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=3), inner),
    max_leaves=3,
)


def places(value, route=()):
    yield route
    if isinstance(value, dict):
        for name, inner in value.items():
            yield from places(inner, (*route, name))


def test_no_damaged_payment_is_an_error_of_the_sites(client, wallet, facilitator):
    asking = client.get(PAGE).headers
    facilitator.balances.clear()
    good = wallet.x402(asking) | wallet.mpp(asking)
    texts = {name: value.removeprefix("Payment ") for name, value in good.items()}
    payments = {name: json.loads(base64.urlsafe_b64decode(t + "==")) for name, t in texts.items()}
    spots = [(name, route) for name, payment in payments.items() for route in places(payment)]

    @settings(max_examples=200, suppress_health_check=list(HealthCheck))
    @given(st.sampled_from(spots), JSON)
    def check(spot, value):
        name, route = spot
        holder = parent = {"": json.loads(json.dumps(payments[name]))}
        *steps, last = "", *route
        for step in steps:
            parent = parent[step]
        parent[last] = value
        text = base64.b64encode(json.dumps(holder[""]).encode()).decode()
        header = f"Payment {text}" if name == "Authorization" else text
        assert client.get(PAGE, headers={name: header}).status_code in (402, 429)

    check()
    assert not PendingReceipt.objects.exists()


def test_a_facilitator_is_reached_over_tls_and_again_after_it_hangs_up(
    client, terms, configure, tmp_path, monkeypatch
):
    authority, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    server = Facilitator()
    server.socket = tls.wrap_socket(server.socket, server_side=True)
    accepted, accept = [], server.get_request
    server.get_request = lambda: accepted.append(accept()) or accepted[-1]

    def buy():
        return client.get(PAGE, headers=wallet.x402(client.get(PAGE).headers)).status_code

    with server:
        wallet = server.wallet()
        configure(FACILITATOR=server.url.replace("http", "https"))
        assert (buy(), server.calls) == (503, {})
        monkeypatch.setattr("certifi.where", lambda: str(tmp_path / "ca.pem"))
        configure(FACILITATOR=server.url.replace("http", "https"))
        assert (buy(), buy(), len(accepted)) == (200, 200, 1)
        accepted[0][0].shutdown(socket.SHUT_RDWR)
        assert (buy(), len(accepted)) == (200, 2)


def test_a_remote_method_is_verified_even_if_it_wants_no_hold(send, sign, facilitator, monkeypatch):
    monkeypatch.setattr(Wallets, "needs_hold", lambda self, sale, offer: False)
    assert send(PAGE, sign()).content == STORY
    assert facilitator.calls == {"verify": 1, "settle": 1}


def test_a_402_for_a_long_address_in_another_script_fits_a_stock_proxy(client, wallet):
    response = client.get(
        PAGE, QUERY_STRING=("\N{CYRILLIC SMALL LETTER YA}" * 300).encode().decode("latin-1")
    )
    assert "PAYMENT-REQUIRED" in response
    assert len(response.serialize_headers()) < PROXY_HEADER_BYTES


def test_a_wallets_hold_is_flushed(send, sign, flushes):
    assert (send(PAGE, sign()).status_code, flushes) == (200, [True, True])
