"""What must hold across the four processes of a gunicorn, on each database and nonce store."""

import json
import time
from collections import Counter
from contextlib import ExitStack
from uuid import uuid4

import pytest

from terms_exchange.stores.meter import SYNC_SECONDS
from tests.conftest import TERMS_FILE
from tests.settings import MIDDLEWARE
from tests.support.bot import Bot, race, send
from tests.support.directory import DirectoryServer
from tests.support.fixtures import skip_if_missing
from tests.support.servers import PATIENCE, PATIENT_SQLITE, Redis, Site, wait_until

pytestmark = pytest.mark.own_servers

WORKERS = 4
STORY = "/news/story"
RATE_LIMIT = 20
RATE_WINDOW_END = int(time.time()) + 24 * 3600
OUTER = ["tests.live.middleware.name_worker", "tests.live.middleware.one_rate_window"]
bot = Bot()
limited = Bot("https://limited.example")
SHARED_COUNT = f"""
from time import time
from terms_exchange.stores import open_store
print(open_store().add("{limited.url} {RATE_WINDOW_END}", 0, expires={RATE_WINDOW_END}, now=time()))
"""


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    with DirectoryServer(tmp_path_factory.mktemp("directory")) as server:
        yield server


@pytest.fixture(
    scope="module",
    params=[
        "sqlite",
        "sqlite redis --preload",
        "postgresql --preload",
        "postgresql redis",
        "mariadb --preload",
    ],
)
def site(request, directory):
    words = request.param.split()
    with skip_if_missing(), ExitStack() as stack:
        settings = {"TERMS_EXCHANGE": {"DISCOVERY": directory.discovery}}
        if "redis" in words:
            redis = stack.enter_context(Redis())
            settings = redis.settings(timeout=PATIENCE, DISCOVERY=directory.discovery)
        settings |= {"MIDDLEWARE": [*OUTER, *MIDDLEWARE], "RATE_WINDOW_END": RATE_WINDOW_END}
        database = PATIENT_SQLITE
        if words[0] != "sqlite":
            database = request.getfixturevalue(words[0]).new_database()
        site = Site(
            workers=WORKERS,
            arguments=[word for word in words if word.startswith("--")],
            settings=settings,
            database=database,
            terms=TERMS_FILE.read_text(),
            setup=register,
        )
        stack.enter_context(site)
        from_every_worker(lambda: race(site, "/about", [{}] * 8))
        # A new Redis cannot be told from a flushed one, so its first seconds are refused.
        wait_until(lambda: bot.get(site, STORY).status == 200, "the first receipt")
        yield site
        assert "Could not" not in site.log


def register(site):
    limited.register(site, f"--rate-limit={RATE_LIMIT}")
    bot.register(site, "--rate-limit=100000")


def from_every_worker(burst):
    """Repeat `burst` until each worker has answered, and return all the replies."""
    replies = []

    def all_answered():
        replies.extend(burst())
        return len({reply.headers["Worker"] for reply in replies}) == WORKERS

    wait_until(all_answered, "every worker to answer")
    return replies


def outcomes(replies):
    return Counter(reply.outcome for reply in replies)


def test_one_of_fifty_copies_is_served(site):
    def burst():
        replies = race(site, STORY, [bot.headers(site, STORY)] * 50)
        assert outcomes(replies) == {200: 1, "replayed": 49}
        return replies

    from_every_worker(burst)


def test_one_of_fifty_copies_is_served_while_the_key_is_fetched(site, directory):
    path = f"/{uuid4().hex}.json"
    stranger = Bot(directory.url + path)
    directory.publish(stranger.key, path=path)

    replies = race(site, STORY, [stranger.headers(site, STORY)] * 50)

    assert outcomes(replies) == {200: 1, "replayed": 49}
    assert 1 <= directory.hits[path] <= WORKERS


@pytest.mark.parametrize("path", [STORY, "/news/slow"])
def test_one_voucher_pays_for_one_of_fifty_requests(site, path):
    voucher = bot.voucher(site)
    requests = [bot.headers(site, path, "train-ai", voucher=voucher) for _ in range(50)]

    assert outcomes(race(site, path, requests)) == {200: 1, "voucher-spent": 49}


def test_fifty_vouchers_pay_for_fifty_requests(site):
    requests = [bot.headers(site, STORY, "train-ai", voucher=bot.voucher(site)) for _ in range(50)]

    assert outcomes(race(site, STORY, requests)) == {200: 50}


@pytest.mark.parametrize(
    ("view", "status"), [("raises", 500), ("redirect", 302), ("missing", 404), ("tagged", 304)]
)
def test_a_view_that_delivers_nothing_spends_nothing(site, view, status):
    voucher = bot.voucher(site)

    reply = bot.get(
        site, f"/news/{view}", "train-ai", voucher=voucher, extra={"If-None-Match": '"v1"'}
    )

    assert (reply.status, reply.receipt) == (status, None)
    paid = bot.get(site, STORY, "train-ai", voucher=voucher)
    assert paid.receipt["price"] == {"amount": "0.002", "currency": "USD"}


def test_the_workers_seal_every_receipt_into_one_chain(site):
    replies = from_every_worker(
        lambda: race(site, STORY, [bot.headers(site, STORY) for _ in range(50)])
    )

    # Not with terms_log, which would do the sealing itself.
    wait_until(lambda: site.shell("print(PendingReceipt.objects.count())") == "0\n", "sealing")

    entries = map(json.loads, site.manage("terms_log", "export").splitlines())
    logged = Counter(entry.get("receipt") for entry in entries)
    assert {logged[reply.headers["Access-Receipt"]] for reply in replies} == {1}
    assert "whole" in site.manage("terms_log", "verify").lower()


def test_an_edit_reaches_every_worker(site):
    def readers():
        return from_every_worker(lambda: race(site, "/archive/story", [{}] * 8))

    assert set(outcomes(readers())) == {200}

    edited = TERMS_FILE.read_text() + "\nPath: /archive/\nUnsigned: deny\n"
    site.manage("terms_import", "-", input=edited)

    wait_until(lambda: set(outcomes(readers())) == {"unsigned-denied"}, "the edit")


def test_the_workers_share_one_rate_limit(site):
    def burst(size):
        return race(site, STORY, [limited.headers(site, STORY) for _ in range(size)])

    assert outcomes(burst(RATE_LIMIT)) == {200: RATE_LIMIT}

    # No worker has seen the whole limit by itself. Each asks the store once its own count is old.
    wait_until(lambda: int(site.shell(SHARED_COUNT)) == RATE_LIMIT, "each worker's share")
    time.sleep(SYNC_SECONDS)

    assert outcomes(burst(8)) == {"rate-limited": 8}


def test_nothing_can_be_used_again_after_kill_9(site):
    voucher = bot.voucher(site)
    headers = bot.headers(site, STORY, "train-ai", voucher=voucher)
    receipt = send(site, STORY, headers).headers["Access-Receipt"]

    site.kill()
    site.start()

    assert send(site, STORY, headers).outcome == "replayed"
    assert bot.get(site, STORY, "train-ai", voucher=voucher).outcome == "voucher-spent"
    assert receipt in site.manage("terms_log", "export")
