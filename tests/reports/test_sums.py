"""Random traffic across midnight, and the dashboard against what the clients themselves saw."""

import re
from collections import Counter
from datetime import datetime
from decimal import Decimal
from random import Random
from time import time
from typing import NamedTuple
from zoneinfo import ZoneInfo

import pytest
import time_machine
from django.db.models import Sum
from django.test import Client

from terms_exchange.admin.dashboard import OPERATORS_SHOWN
from terms_exchange.models import PathRule, Receipt
from terms_exchange.testing import Crawler, publish_terms, run_housekeeping
from tests.admin.staff import staff_with, url
from tests.billing.conftest import BID, set_account
from tests.site import views
from tests.support.facilitator import Facilitator

ZONE = "Asia/Kathmandu"
MIDNIGHT = datetime(2027, 3, 10, tzinfo=ZoneInfo(ZONE)).timestamp()
STEPS_EACH_DAY = 110
PRICES = {"/news/": "USD", "/euros/": "EUR", "/paid/": "USD", "/trial/": "USD", "/preview/": "USD"}
OBSERVED = ["/trial/", "/preview/"]
CLOSED = ["/paid/", "/preview/"]
SMALL_SECTIONS = [f"/{number}/" for number in range(12)]
TERMS = "Version: 1\n" + "".join(
    f"Path: {path}\nUnsigned: {'challenge' if path in CLOSED else 'allow'}\n"
    "Purpose: search allow operators=approved\n"
    f"Purpose: train-ai charge 0.002 {PRICES.get(path, 'USD')}/request\n"
    for path in [*PRICES, *SMALL_SECTIONS]
)


class Seen(NamedTuple):
    at: float
    is_crawlers: bool
    got_page: bool
    is_visitor: bool


class Traffic:
    def __init__(self, seed, facilitator):
        self.random, self.seen = Random(seed), []
        self.wallet = facilitator.wallet()
        self.operators = [Crawler(f"https://{n}.example") for n in range(OPERATORS_SHOWN + 8)]
        self.prepaid, self.on_credit = self.operators[:2]
        set_account("--currency=USD", "--top-up=0.02", operator=self.prepaid.operator.url)
        set_account("--currency=USD", "--credit-limit=0.02", operator=self.on_credit.operator.url)

    def send(self, path, headers):
        at, response = time(), Client().get(path, headers=headers)
        is_reader = headers.keys() <= {"Referer"} and not path.startswith(tuple(CLOSED))
        is_visitor = "Referer" in headers and response.status_code != 404
        self.seen.append(Seen(at, not is_reader, response.content == views.STORY, is_visitor))
        return response

    def sign(self, crawler, path, purpose="train-ai", **options):
        return self.send(path, crawler.headers(path, purpose=purpose, **options))

    def step(self):
        sections = self.random.choice([[*PRICES], [*PRICES], SMALL_SECTIONS])
        path = self.random.choice(sections) + self.random.choice([*"abcde", "missing", "empty"])
        act = self.random.choice([
            self.search, self.replay, self.decline, self.pay_by_voucher, self.pay_on_account,
            self.pay_by_wallet, self.give_a_name, self.read,
        ])  # fmt: skip
        act(self.random.choice(self.operators), path)

    def search(self, crawler, path):
        self.sign(crawler, path, "search")

    def replay(self, crawler, path):
        headers = crawler.headers(path, purpose="search")
        for _ in range(2):
            self.send(path, headers)

    def decline(self, crawler, path):
        self.sign(crawler, path, self.random.choice(["train-ai", "archive"]))

    def pay_by_voucher(self, crawler, path):
        voucher = crawler.voucher("0.002", "EUR" if "euros" in path else "USD")
        self.sign(crawler, path, voucher=voucher)

    def pay_on_account(self, crawler, path):
        crawler, key = self.random.choice([self.prepaid, self.on_credit]), self.key()
        for _ in range(self.random.randint(1, 2)):
            self.sign(crawler, path, headers=BID | key)

    def pay_by_wallet(self, crawler, path):
        headers = {"User-Agent": "GPTBot"} | self.key()
        # An observed path never asks, so it is sent the payment that another path asked for.
        asked = self.send(path.replace("/trial/", "/news/"), headers)
        if "PAYMENT-REQUIRED" in asked:
            headers |= self.wallet.x402(asked.headers)
            for _ in range(self.random.randint(1, 2)):
                self.send(path, headers)

    def give_a_name(self, crawler, path):
        self.send(path, {"User-Agent": self.random.choice(["Googlebot", "GPTBot"])})

    def read(self, crawler, path):
        self.send(path, {"Referer": crawler.operator.url})

    def key(self):
        return {"Idempotency-Key": self.random.randbytes(16).hex()}


@pytest.fixture
def clock():
    with time_machine.travel(MIDNIGHT - 60, tick=False) as clock:
        yield clock


@pytest.fixture(params=[1, 2])
def traffic(request, db, settings, clock, monkeypatch):
    def lingers(request):
        clock.shift(1)
        return views.story(request)

    def carry_on():
        for crawler in traffic.operators:
            traffic.search(crawler, "/news/a")
        for _ in range(STEPS_EACH_DAY):
            traffic.step()
            clock.shift(traffic.random.random() / 2)
            if traffic.random.random() < 0.05:
                run_housekeeping()

    monkeypatch.setitem(views.BEHAVIOURS, "lingers", lingers)
    with Facilitator() as facilitator:
        settings.TIME_ZONE = ZONE
        settings.TERMS_EXCHANGE = {"WALLETS": facilitator.settings | {"TIMEOUT": 30}}
        publish_terms(TERMS)
        PathRule.objects.filter(path__in=OBSERVED).update(observe=True)
        traffic = Traffic(request.param, facilitator)
        carry_on()
        clock.move_to(MIDNIGHT - 0.5)
        traffic.pay_by_voucher(traffic.operators[-1], "/news/lingers")
        carry_on()
        run_housekeeping()
        yield traffic


def part(page, start, end):
    return re.search(f"{start}(.*?){end}", page, re.DOTALL)[1]


def rows(page, heading):
    """Return the cells that hold numbers, for each row of the table under a heading."""
    table = part(part(page, heading, "</section>"), "<tbody>", "</table>")
    found = [
        re.findall('<td class="number">(.*?)</td>', row, re.DOTALL) for row in table.split("<tr")
    ]
    return [cells for cells in found if cells]


def number(text):
    return int(re.sub(r"\D", "", text) or 0)


def money(*texts):
    sums = Counter()
    for amount, currency in re.findall(r"([\d.]+) ([A-Z]{3})", " ".join(texts)):
        sums[currency] += int(Decimal(amount) * 10**6)
    return sums


def check(page, seen, receipts):
    requests = sum(each.is_crawlers for each in seen)
    pages = sum(each.is_crawlers and each.got_page for each in seen)
    visitors = sum(each.is_visitor for each in seen)
    paid = receipts.filter(micros__gt=0)
    revenue = dict(paid.values_list("currency").annotate(Sum("micros")).order_by())

    assert number(part(page, "Crawler requests</dt>", "</dd>")) == requests
    assert number(part(page, "Visitors they sent you</dt>", "</dd>")) == visitors
    assert money(part(page, "Revenue</dt>", "Charged on")) == revenue

    found = re.findall(r'swatch (\w+)".*?<b>(.*?)</b>', page)
    legend = {series: number(text) for series, text in found}
    assert (sum(legend.values()), legend["paid"]) == (requests, paid.count())
    by_time = zip(*rows(page, "requests over time"), strict=True)
    assert [sum(map(number, column)) for column in by_time] == [*legend.values()]

    refused = legend["refused"] + legend["would_refuse"]
    panels = dict.fromkeys(["By purpose", "How sure", "By section"], requests)
    for heading, whole in (panels | {"Why requests were refused": refused}).items():
        assert sum(number(count) for (count,) in rows(page, heading)) == whole, heading

    *operators, total = rows(page, "The busiest operators")
    for table in operators, [total]:
        # The row of wallets has a revenue and no counts.
        counts = [map(number, cells[:3]) for cells in table if len(cells) > 1]
        assert [*map(sum, zip(*counts, strict=True))] == [requests, pages, visitors]
        assert money(*(cells[-1] for cells in table)) == revenue


def test_each_total_is_the_sum_of_its_rows_and_paid_counts_are_the_receipts(traffic, clock):
    staff = staff_with("view_receipt")

    def page(**query):
        return staff.get(url("dashboard_changelist"), query).text

    yesterday = [each for each in traffic.seen if each.at < MIDNIGHT]
    today = traffic.seen[len(yesterday) :]
    check(page(days=1), today, Receipt.objects.filter(issued_at__gte=MIDNIGHT))
    check(busiest := page(days=7), traffic.seen, Receipt.objects.all())
    check(everyone := page(days=7, more=""), traffic.seen, Receipt.objects.all())
    clock.move_to(MIDNIGHT - 1)
    check(page(days=1), yesterday, Receipt.objects.filter(issued_at__lt=MIDNIGHT))

    assert ["List more operators" in each for each in (busiest, everyone)] == [True, False]
    assert all(crawler.operator.url in everyone for crawler in traffic.operators)
    # The traffic had something of each kind.
    assert len(re.findall("swatch", everyone)) == 6
    claims = [receipt.claims for receipt in Receipt.objects.all()]
    methods = {each["payment"]["method"] for each in claims if "payment" in each}
    assert methods == {"voucher", "prepaid", "account", "wallet"}
    assert {each["intent"] for each in claims if "repeats" in each} == {"declared", "bought"}
