"""Clients that we did not write pay through the x402 package's facilitator, on a real chain."""

import asyncio
import json
import os
import sys
from pathlib import Path

import pytest
import requests
from mpp import Receipt
from mpp.client import Mpp
from mpp.methods.evm import BASE_SEPOLIA_USDC, BASE_USDC
from mpp.methods.evm import client as evm
from x402 import x402ClientSync
from x402.http.clients import x402_requests
from x402.http.utils import decode_payment_response_header
from x402.mechanisms.evm.exact import register_exact_evm_client

from terms_exchange.protocol.receipts import read_receipt
from tests.site.views import STORY
from tests.support.bot import Bot, send
from tests.support.chain import Chain, Packages, RealFacilitator
from tests.support.facilitator import PAY_TO
from tests.support.servers import PATIENCE, run, wait_until

from ..conftest import PRICE
from .shop import Shop, micros_of, new_page

PROGRAMS = Path(sys.executable).parent
bot = Bot()


@pytest.fixture(scope="module")
def chain(node, tmp_path_factory):
    with Chain(Packages(tmp_path_factory.mktemp("npm"))) as chain:
        yield chain


@pytest.fixture(scope="module")
def facilitator(chain):
    with RealFacilitator(chain, seconds_to_confirm=1) as facilitator:
        yield facilitator


@pytest.fixture(scope="module")
def shop(postgresql, facilitator):
    with Shop("gunicorn", 2, postgresql, facilitator, setup=bot.register) as shop:
        yield shop


@pytest.fixture
def wallet(chain, shop):
    yield chain.wallet()
    shop.switch_off()
    shop.let_leases_lapse()


def python_x402(chain, wallet, url):
    client = register_exact_evm_client(x402ClientSync(), wallet.account)
    with x402_requests(client) as session:
        response = session.get(url, timeout=PATIENCE)
    return response.status_code, response.headers, response.content


def python_mpp(chain, wallet, url):
    async def fetch():
        async with Mpp(methods=[evm.charge(currency=BASE_USDC, account=wallet.account)]) as mpp:
            return await mpp.fetch(url, timeout=PATIENCE)

    response = asyncio.run(fetch())
    return response.status_code, response.headers, response.content


def npm(client):
    def buy(chain, wallet, url):
        key = wallet.account.key.to_0x_hex()
        answer = chain.packages.script("buy.js", client=client, key=key, url=url)
        return answer["status"], answer["headers"], answer["text"].encode()

    return buy


def transaction_in(headers):
    """Return the transaction that either protocol's own header names."""
    if "payment-receipt" in headers:
        return Receipt.from_payment_receipt(headers["payment-receipt"]).reference
    return decode_payment_response_header(headers["payment-response"]).transaction


def test_stock_clients_buy_pages_and_the_sites_balance_rises_by_the_receipts(
    chain, shop, wallet, tmp_path
):
    before, receipts = chain.balance(PAY_TO), []
    for buy, section, confirmation in (
        (python_x402, "paid", "payment-response"),
        (npm("x402"), "archive", "payment-response"),
        (python_mpp, "archive", "payment-receipt"),
        (npm("mppx"), "paid", "payment-receipt"),
    ):
        status, headers, body = buy(chain, wallet, f"{shop.url}/{section}/caf%C3%A9?page=2")
        assert (status, body, confirmation in headers) == (200, STORY, True)
        receipts.append(claims := read_receipt(headers["access-receipt"]))
        assert claims["payment"]["transaction"] == transaction_in(headers)

    assert chain.balance(PAY_TO) - before == sum(map(micros_of, receipts)) == 80_000
    assert chain.transfers(wallet.address) == {
        claims["payment"]["transaction"]: (PAY_TO, micros_of(claims)) for claims in receipts
    }

    log = tmp_path / "log.jsonl"
    shop.manage("terms_log", "seal")
    log.write_text(shop.manage("terms_log", "export"))
    tokens = (json.loads(line).get("receipt") for line in log.read_text().splitlines())
    logged = [read_receipt(token) for token in tokens if token]
    assert all(claims in logged for claims in receipts)
    verdict = run(PROGRAMS / "terms-exchange", "verify", log, "--keys", shop.url)
    assert f"Whole: {len(logged)} receipts" in verdict


def test_the_licensing_pages_commands_buy_a_page_and_top_up_an_account(
    chain, shop, wallet, tmp_path
):
    page = requests.get(
        f"{shop.url}/terms/licensing/", headers={"Accept": "application/json"}, timeout=PATIENCE
    ).json()
    commands = [step["command"] for way in page["payment"] for step in way["steps"]]
    [top_up] = [each for each in commands if "WALLET_KEY" in each and "top-up" in each]
    [fetch] = [each for each in commands if "WALLET_KEY" in each and each != top_up]
    (tmp_path / "bot.key").write_text(json.dumps(bot.key.as_json()))
    environment = os.environ | {
        "PATH": f"{PROGRAMS}{os.pathsep}{os.environ['PATH']}",
        "WALLET_KEY": wallet.account.key.to_0x_hex(),
        "OPERATOR": bot.url,
    }

    def paste(command):
        return run("sh", "-c", command, cwd=tmp_path, env=environment).strip().split(" ", 1)

    assert paste(fetch) == ["200", STORY.decode()]
    [receipt] = shop.receipts(wallet)

    shop.manage("terms_account", bot.url, "--currency=USD")
    status, body = paste(top_up)
    credited = json.loads(body)
    assert (status, credited["balance"]) == ("200", "10")
    assert chain.transfers(wallet.address) == {
        receipt["payment"]["transaction"]: (PAY_TO, micros_of(receipt)),
        credited["transaction"]: (PAY_TO, 10_000_000),
    }

    def buy_prepaid():
        reply = bot.get(shop, "/paid/story", "agent", extra={"crawler-max-price": "USD 0.01"})
        return reply.receipt

    assert micros_of(wait_until(buy_prepaid, "the workers to see the account")) == PRICE
    assert len(chain.transfers(wallet.address)) == 2


def test_the_facilitator_refuses_an_empty_wallet_and_a_signature_for_another_chain(
    chain, shop, wallet
):
    page = new_page()
    asked, elsewhere = shop.ask(page), BASE_SEPOLIA_USDC.network
    for paying, reason in (
        (chain.wallet(PRICE - 1).x402(asked), "insufficient_balance"),
        (wallet.x402(asked, network=elsewhere, disguised=True), "payload_signature"),
    ):
        reply = send(shop, page, paying)
        assert (reply.outcome, reason in reply.body.decode()) == ("payment-invalid", True)
    assert shop.views(page) == 0


def test_a_payment_that_is_mined_late_fetches_its_page_once(chain, shop, wallet, facilitator):
    page, before = new_page(), facilitator.log.count("'settlement_pending'")
    paying = wallet.x402(shop.ask(page))
    shop.switch_on("impatient in settle")
    with chain.not_mining():
        assert send(shop, page, paying).outcome == "payment-pending"
        wait_until(lambda: facilitator.log.count("'settlement_pending'") > before, "its answer")
    reply = shop.retry(page, paying)
    assert reply.body == STORY
    transaction = reply.receipt["payment"]["transaction"]
    assert chain.transfers(wallet.address) == {transaction: (PAY_TO, PRICE)}
    assert send(shop, page, paying).outcome == "payment-spent"


def test_a_killed_workers_payment_is_recovered_if_the_facilitator_remembers_it(chain, shop, wallet):
    """It remembers a transaction for which it has answered `settlement_pending`."""
    page = new_page()
    paying = wallet.x402(shop.ask(page))
    shop.switch_on("die while it is pending")
    with chain.not_mining(), pytest.raises(ConnectionError):
        send(shop, page, paying)
    shop.let_leases_lapse()
    shop.wait_for_state(wallet, "paid")
    reply = shop.retry(page, paying)
    assert reply.body == STORY
    transaction = reply.receipt["payment"]["transaction"]
    assert chain.transfers(wallet.address) == {transaction: (PAY_TO, PRICE)}


def test_a_killed_workers_payment_goes_to_staff_if_the_facilitator_has_forgotten_it(
    chain, shop, wallet
):
    """Once it has answered, it says only that the nonce is used and a new transaction failed."""
    page = new_page()
    paying = wallet.x402(shop.ask(page))
    shop.switch_on("die before the receipt's commit")
    with pytest.raises(ConnectionError):
        send(shop, page, paying)
    shop.let_leases_lapse()
    shop.wait_for_state(wallet, "doubtful")
    assert send(shop, page, paying).outcome == "payment-pending"
    assert list(chain.transfers(wallet.address).values()) == [(PAY_TO, PRICE)]
    assert shop.receipts(wallet) == []
