"""Four workers on PostgreSQL, and a simulated facilitator that can be made to misbehave."""

from collections import Counter

import pytest
from mpp.methods.evm import BASE_SEPOLIA_USDC

from tests.site.views import STORY
from tests.support.bot import race, send
from tests.support.servers import PATIENCE, wait_until

from ..conftest import PRICE
from .conftest import WORKERS
from .shop import micros_of, new_page

ELSEWHERE = "0x2222222222222222222222222222222222222222"

protocols = pytest.mark.parametrize("protocol", ["x402", "mpp"])


def assert_not_delivered(reply):
    assert STORY not in reply.body
    assert not reply.receipt


def assert_bought_once(shop, wallet, facilitator, reply):
    assert (reply.status, reply.body) == (200, STORY)
    [receipt] = shop.receipts(wallet)
    assert receipt["jti"] == reply.receipt["jti"]
    assert facilitator.spent() == micros_of(receipt) == PRICE
    assert receipt["payment"]["transaction"] in facilitator.transfers.values()
    assert shop.states(wallet) == ["delivered"]


def assert_readers_are_served(shop):
    replies = race(shop, "/news/story", [{}] * 3 * WORKERS)
    assert {reply.body for reply in replies} == {STORY}


@protocols
def test_fifty_copies_of_a_payment_run_one_view_and_settle_once(
    shop, wallet, facilitator, protocol
):
    workers, pages = set(), []

    def every_worker_has_raced():
        pages.append(page := new_page())
        replies = race(shop, page, [getattr(wallet, protocol)(shop.ask(page))] * 50)
        outcomes = Counter(reply.outcome for reply in replies)
        assert (outcomes[200], outcomes["payment-spent"] + outcomes["payment-pending"]) == (1, 49)
        assert sum(STORY in reply.body for reply in replies) == shop.views(page) == 1
        workers.update(reply.headers["Worker"] for reply in replies)
        return len(workers) == WORKERS

    wait_until(every_worker_has_raced, "every worker to answer")
    assert facilitator.calls == {"verify": len(pages), "settle": len(pages)}
    assert facilitator.spent() == sum(map(micros_of, shop.receipts(wallet))) == PRICE * len(pages)


@protocols
@pytest.mark.parametrize(("view", "status"), [("missing", 404), ("raises", 500)])
def test_a_404_or_an_error_costs_nothing(shop, wallet, facilitator, protocol, view, status):
    page = new_page(view)
    reply = send(shop, page, getattr(wallet, protocol)(shop.ask(page)))
    assert (reply.status, shop.views(page), facilitator.calls) == (status, 1, {"verify": 1})
    assert (facilitator.spent(), shop.payments(wallet), shop.receipts(wallet)) == (0, [], [])


@protocols
def test_a_failed_settlement_delivers_nothing_and_costs_nothing(
    shop, wallet, facilitator, protocol
):
    page = new_page()
    facilitator.fail_settlement()
    reply = send(shop, page, getattr(wallet, protocol)(shop.ask(page)))
    assert (reply.outcome, shop.views(page)) == ("payment-invalid", 1)
    assert_not_delivered(reply)
    assert (facilitator.spent(), shop.receipts(wallet)) == (0, [])


@pytest.mark.parametrize(
    "wrong",
    [
        {"amount": str(PRICE - 1)},
        {"amount": str(PRICE + 1)},
        {"asset": BASE_SEPOLIA_USDC.address},
        {"network": BASE_SEPOLIA_USDC.network},
        {"pay_to": ELSEWHERE},
    ],
    ids=str,
)
def test_a_wrong_amount_asset_network_or_payee_is_refused(shop, wallet, facilitator, wrong):
    page = new_page()
    asked = shop.ask(page)
    for paying in (
        wallet.x402(asked, **wrong),
        wallet.x402(asked, disguised=True, **wrong),
        wallet.mpp(asked, **wrong),
    ):
        reply = send(shop, page, paying)
        assert reply.outcome in ("payment-invalid", "payment-insufficient")
        assert "PAYMENT-REQUIRED" in reply.headers
    assert (shop.views(page), facilitator.calls["settle"], shop.payments(wallet)) == (0, 0, [])


@pytest.mark.parametrize("shop", ["gunicorn"], indirect=True)
class TestAKilledWorker:
    @pytest.fixture
    def killed_at(self, shop, wallet, facilitator):
        """Buy a page, and have its worker killed. Returns the page and the payment."""

        def killed_at(step):
            page = new_page()
            paying = wallet.x402(shop.ask(page))
            calls = {
                "in verify": ("verify", False),
                "in settle, before the money moves": ("settle", False),
                "in settle, after the money moves": ("settle", True),
            }
            if step in calls:
                endpoint, after = calls[step]
                hang, reply = facilitator.hang(endpoint, after=after), shop.begin(page, paying)
                hang.wait()
                shop.kill_paying_worker()
            else:
                shop.switch_on(f"die {step}")
                reply = shop.begin(page, paying)
            assert isinstance(reply.exception(PATIENCE), ConnectionError)
            assert_readers_are_served(shop)
            assert shop.receipts(wallet) == []
            return page, paying

        return killed_at

    @pytest.mark.parametrize("step", ["after the hold", "in verify", "in the view"])
    def test_before_settling_it_costs_nothing_and_the_payment_is_good_again(
        self, shop, wallet, facilitator, killed_at, step
    ):
        page, paying = killed_at(step)
        assert (shop.states(wallet), facilitator.calls["settle"]) == (["held"], 0)
        assert shop.views(page) == (step == "in the view")
        assert send(shop, page, paying).outcome == "payment-spent"
        shop.let_leases_lapse()
        assert_bought_once(shop, wallet, facilitator, send(shop, page, paying))

    def test_before_it_asks_for_the_money_only_the_buyers_retry_collects_it(
        self, shop, wallet, facilitator, killed_at
    ):
        page, paying = killed_at("after settling is committed")
        assert shop.states(wallet) == ["settling"]
        assert send(shop, page, paying).outcome == "payment-pending"
        shop.let_leases_lapse()
        wait_until(lambda: shop.payments(wallet)[0]["unused_at"], "the follow-up")
        assert (facilitator.calls["settle"], facilitator.spent()) == (0, 0)
        assert_bought_once(shop, wallet, facilitator, shop.retry(page, paying))

    @pytest.mark.parametrize(
        "step",
        [
            "in settle, before the money moves",
            "in settle, after the money moves",
            "before the receipt's commit",
        ],
    )
    def test_once_it_has_asked_the_money_is_on_record_for_staff(
        self, shop, wallet, facilitator, killed_at, step
    ):
        page, paying = killed_at(step)
        assert shop.states(wallet) == ["settling"]
        assert facilitator.spent() == (0 if "before the money" in step else PRICE)
        facilitator.recover()
        wait_until(facilitator.spent, "the money to move")
        shop.let_leases_lapse()
        shop.wait_for_state(wallet, "doubtful")
        assert send(shop, page, paying).outcome == "payment-pending"
        assert (facilitator.spent(), shop.views(page), shop.receipts(wallet)) == (PRICE, 1, [])


@pytest.mark.parametrize("endpoint", ["verify", "settle"])
def test_readers_are_served_while_more_payments_than_workers_meet_a_hung_facilitator(
    shop, wallet, facilitator, endpoint
):
    page, count = new_page(), 2 * WORKERS
    payments = [wallet.x402(shop.ask(page)) for _ in range(count)]
    hang = facilitator.hang(endpoint, times=count)
    replies = [shop.begin(page, paying) for paying in payments]

    def refused():
        return [reply.result().outcome for reply in replies if reply.done()]

    wait_until(lambda: facilitator.calls[endpoint] + len(refused()) == count, "every payment")
    assert_readers_are_served(shop)
    # Under WSGI each payment that waits takes a worker, so only two may.
    held = 2 if shop.server == "gunicorn" else count
    assert refused() == ["payment-unavailable"] * (count - held)
    assert facilitator.spent() == 0

    hang.release()
    assert [reply.result(PATIENCE).body for reply in replies].count(STORY) == held
    assert facilitator.spent() == sum(map(micros_of, shop.receipts(wallet))) == held * PRICE


@pytest.mark.parametrize("fault", ["hang", "error", "garbage"])
def test_with_no_verdict_no_view_runs(shop, wallet, facilitator, fault):
    page = new_page()
    paying = wallet.x402(shop.ask(page))
    getattr(facilitator, fault)("verify")
    if fault == "hang":
        shop.switch_on("impatient in verify")
    assert send(shop, page, paying).outcome == "payment-unavailable"
    assert (shop.views(page), shop.payments(wallet), facilitator.spent()) == (0, [], 0)


@pytest.mark.parametrize("after", [False, True], ids=["before the money", "after the money"])
def test_a_late_answer_is_recorded_and_the_payment_then_fetches_its_page(
    shop, wallet, facilitator, after
):
    page = new_page()
    paying = wallet.mpp(shop.ask(page))
    hang = facilitator.hang("settle", after=after)
    shop.switch_on("impatient in settle")
    reply = send(shop, page, paying)
    assert (reply.outcome, shop.states(wallet)) == ("payment-pending", ["settling"])
    assert_not_delivered(reply)
    hang.wait()
    assert_readers_are_served(shop)

    hang.release()
    assert_bought_once(shop, wallet, facilitator, shop.retry(page, paying))
    assert facilitator.calls["settle"] == 1
    assert send(shop, page, paying).outcome == "payment-spent"


def test_a_settlement_that_is_pending_is_waited_for(shop, wallet, facilitator):
    page = new_page()
    facilitator.pending()
    assert_bought_once(shop, wallet, facilitator, send(shop, page, wallet.x402(shop.ask(page))))


@pytest.mark.parametrize(("fault", "after"), [("error", False), ("garbage", True)])
def test_a_settlement_with_no_verdict_stays_on_record(shop, wallet, facilitator, fault, after):
    page = new_page()
    paying = wallet.x402(shop.ask(page))
    getattr(facilitator, fault)("settle", after=after)
    reply = send(shop, page, paying)
    assert reply.outcome == "payment-pending"
    assert_not_delivered(reply)
    if after:
        shop.wait_for_state(wallet, "doubtful")
        assert (facilitator.spent(), shop.receipts(wallet)) == (PRICE, [])
    else:
        assert (shop.states(wallet), facilitator.spent()) == (["settling"], 0)
        assert_bought_once(shop, wallet, facilitator, shop.retry(page, paying))
