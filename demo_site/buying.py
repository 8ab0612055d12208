"""The steps of the walk in which a stranger meets a 402, and pays."""

from collections.abc import Iterator

from django.conf import settings

from terms_exchange.client import Budget, Price, Receipt
from terms_exchange.protocol.receipts import read_receipt

from .answers import answer, delivery, expect, refusal
from .crawler import Stranger

PRICED = "/news/salt-marsh/"
ARCHIVE = "/archive/great-surge/"
LICENSING = "/terms/licensing/"
ACCOUNT = "/terms/api/account/"
AS_DATA = {"Accept": "application/json"}


def meet_a_402(stranger: Stranger) -> Iterator[str]:
    """A stranger meets a 402, which leads to the licensing page"""
    yield f"SIMULATED: {stranger.operator} has no host, so its key was given to the site."
    refused = stranger.get(PRICED, purpose="train-ai")
    yield from refusal(refused, 402, "payment-required")
    expect("a link to the licensing page", LICENSING in refused.text, True)
    yield from answer(page := stranger.unsigned(LICENSING, AS_DATA), 200)
    yield f"  Ways to pay: {', '.join(way['method'] for way in page.json()['payment'])}."


def sign_up(stranger: Stranger) -> Iterator[str]:
    """It accepts the licence and opens an account, with no help from staff"""
    licence = stranger.unsigned(LICENSING, AS_DATA).json()["licence"]
    form = {"licence": licence, "email": "accounts@stranger.example"}
    yield from answer(opened := stranger.signed("POST", ACCOUNT, json=form), 201)
    expect("accepted licences", opened.json()["accepted_licences"], [licence])
    yield from _balance(opened.json(), "0")


def top_up(stranger: Stranger) -> Iterator[str]:
    """It tops the account up from its wallet"""
    yield "SIMULATED: the facilitator checks the wallet's signature, with no chain and no money."
    path = f"{ACCOUNT}top-up/5/"
    yield from refusal(asked := stranger.signed("POST", path), 402, "payment-required")
    yield from answer(
        paid := stranger.signed("POST", path, headers=stranger.payment_for(asked)), 200
    )
    yield from _balance(paid.json(), "5")


def buy_prepaid(stranger: Stranger) -> Iterator[str]:
    """It buys the page from its balance"""
    budget = Budget("0.05", "USD")
    response = stranger.get(PRICED, purpose="train-ai", on_account=True, budget=budget)
    yield from delivery(response, price="0.002 USD")
    yield from answer(account := stranger.signed("GET", ACCOUNT), 200)
    yield from _balance(account.json(), "4.998")


def buy_unsigned(stranger: Stranger) -> Iterator[str]:
    """A program with only a wallet signs no request, and pays the 402 of an archive page"""
    yield from refusal(asked := stranger.unsigned(ARCHIVE, {}), 402, "payment-required")
    yield from answer(page := stranger.unsigned(ARCHIVE, stranger.payment_for(asked)), 200)
    token = page.headers["Access-Receipt"]
    stranger.receipts.append(receipt := Receipt(token, read_receipt(token)))
    yield f"  Receipt {receipt.claims['jti']}: charged {receipt.price}."
    yield f"  Its payer is {receipt.claims['payment']['payer']}."
    arrived = stranger.facilitator.balances[settings.TERMS_EXCHANGE["WALLETS"]["PAY_TO"]]
    yield f"SIMULATED: the site's address has received {Price(arrived, 'USDC')} in all."
    expect("millionths received", arrived, 5_005_000)


STEPS = meet_a_402, sign_up, top_up, buy_prepaid, buy_unsigned


def _balance(account: dict[str, str], expected: str) -> Iterator[str]:
    yield f"  The balance is {account['balance']} {account['currency']}."
    expect("balance", account["balance"], expected)
