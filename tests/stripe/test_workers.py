"""Checkouts, webhooks and purchases across the four processes of a gunicorn, on PostgreSQL."""

import json
import random
import shlex
from collections import Counter
from concurrent.futures import ThreadPoolExecutor, as_completed
from functools import partial

import psycopg
import pytest
import requests

from terms_exchange.cli import main
from tests.conftest import TERMS_FILE
from tests.settings import MIDDLEWARE
from tests.support.bot import Bot, send
from tests.support.servers import PATIENCE, Site, wait_until
from tests.support.stripe import Stripe, signed

from .conftest import CENT, WEBHOOK

STORY, PRICE = "/news/story", 25 * CENT
# The journal and the balance in one statement, and so as of one moment.
BOOKS = """SELECT (SELECT COALESCE(SUM(micros), 0) FROM terms_billing_journalentry),
    (SELECT COALESCE(SUM(micros), 0) FROM terms_billing_funds)"""
bot = Bot()


@pytest.fixture(scope="module")
def stand_in():
    with Stripe() as server:
        yield server


@pytest.fixture(scope="module")
def site(postgresql, stand_in, tmp_path_factory):
    def set_up(site):
        bot.register(site)
        site.manage("terms_account", bot.url, "--currency=USD", "--credit-limit=0")

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CONFIG_HOME", str(tmp_path_factory.mktemp("config")))
        with Site(
            workers=4,
            arguments=["--preload"],
            settings={
                "MIDDLEWARE": ["tests.live.middleware.name_worker", *MIDDLEWARE],
                "TERMS_EXCHANGE": {"STRIPE": stand_in.settings},
            },
            database=postgresql.new_database() | {"ATOMIC_REQUESTS": True},
            terms=TERMS_FILE.read_text().replace("0.002 USD", "0.25 USD"),
            setup=set_up,
        ) as site:
            yield site


@pytest.fixture
def query(site):
    own = site.database
    with psycopg.connect(
        host=own["HOST"], port=own["PORT"], user=own["USER"], dbname=own["NAME"], autocommit=True
    ) as link:
        yield lambda statement: link.execute(statement).fetchall()


def check_out(site, amount="2"):
    path = f"/terms/api/account/checkout/{amount}/"
    return send(site, path, bot.headers(site, path, method="POST"), method="POST")


def deliver(site, event):
    body, headers = signed(event)
    response = requests.post(site.url + WEBHOOK, body, headers=headers, timeout=PATIENCE)
    assert response.status_code == 200
    return response.headers["Worker"]


def buy(site):
    return bot.get(site, STORY, "train-ai", extra={"crawler-max-price": "USD 0.25"}).outcome


def race(query, *jobs):
    """Run the jobs in a seeded order on many threads, and return each balance seen meanwhile."""
    balances = []
    with ThreadPoolExecutor(16) as pool:
        futures = [pool.submit(job) for job in random.Random(1).sample(jobs, len(jobs))]
        for _ in as_completed(futures):
            [(journal, balance)] = query(BOOKS)
            assert journal == balance
            balances.append(balance)
    return Counter(future.result() for future in futures), balances


def test_webhooks_race_each_other_and_purchases(site, stand_in, query):
    sessions = [stand_in.sessions[json.loads(check_out(site).body)["url"]] for _ in range(8)]
    kept, debited, bounced, refunded, failed, won, lost, both = sessions
    taken = ("funds_withdrawn", "needs_response", -200)
    top_ups = [*kept.pay(), *debited.debit(), *bounced.debit(succeeds=False), *refunded.pay()]
    the_rest = [
        *refunded.refund(50) + refunded.refund(25, "pending", "succeeded"),
        *failed.pay() + failed.refund(200, "pending", "failed"),
        *won.pay() + won.dispute(200, taken, ("funds_reinstated", "won", 200)),
        *lost.pay() + lost.dispute(200, taken, ("closed", "lost")),
        *both.pay() + both.refund(120) + both.dispute(200, taken),
    ]
    purchases = [partial(buy, site)] * 60

    first, balances = race(query, *[partial(deliver, site, e) for e in top_ups * 8], *purchases)
    assert min(balances) >= 0
    assert 0 < first[200] <= 600 * CENT // PRICE
    events = (top_ups + the_rest) * 4
    second, _ = race(query, *[partial(deliver, site, e) for e in events], *purchases)

    outcomes = first + second
    assert outcomes[200] + outcomes["credit-exhausted"] == 120
    assert len(outcomes.keys() - {200, "credit-exhausted"}) > 1, "One worker took every event."
    assert dict(
        query("SELECT kind, SUM(micros) FROM terms_billing_journalentry GROUP BY kind")
    ) == {
        "top-up": 7 * 200 * CENT,
        "refund": -(50 + 25 + 120) * CENT,
        "dispute": -(200 + 80) * CENT,
        "purchase": -outcomes[200] * PRICE,
    }
    assert "Traceback" not in site.log


def test_a_stripe_that_hangs_holds_one_worker(site, stand_in):
    calls = len(stand_in.calls)
    stand_in.may_answer.clear()
    with ThreadPoolExecutor(12) as pool:
        try:
            futures = [pool.submit(check_out, site) for _ in range(12)]
            wait_until(lambda: sum(each.done() for each in futures) == 11, "the refusals")
            assert send(site, STORY).status == 200
        finally:
            stand_in.may_answer.set()

    assert Counter(each.result().outcome for each in futures) == {200: 1, "rate-limited": 11}
    assert len(stand_in.calls) == calls + 1


def test_the_licensing_pages_command_gets_a_checkout(site, stand_in, tmp_path, monkeypatch, capfd):
    page = send(site, "/terms/licensing/", {"Accept": "application/json"})
    steps = [step for way in json.loads(page.body)["payment"] for step in way["steps"]]
    [command] = [step["command"] for step in steps if "--by card" in step["command"]]
    monkeypatch.chdir(tmp_path)
    (tmp_path / "bot.key").write_text(json.dumps(bot.key.as_json()))

    assert main(shlex.split(command.replace("$OPERATOR", bot.url))[1:]) == 0

    assert stand_in.sessions[json.loads(capfd.readouterr().out)["url"]].units == 2000
