"""Readers and vouchers on a site whose database server hangs, or is short of connections."""

from contextlib import closing
from http.client import HTTPConnection

import pytest

from terms_exchange.protocol.urls import DIRECTORY_PATH
from terms_exchange.runtime.database import MAX_CONNECTIONS
from tests.conftest import TERMS_FILE
from tests.live.outages import (
    CHECKPOINT,
    SHORT_DEADLINE,
    STORY,
    UNAVAILABLE,
    WaitingRoom,
    assert_terms_hold,
    connect,
    hung,
    when_available,
)
from tests.support.bot import Bot, send
from tests.support.servers import HOST, Site, wait_until

pytestmark = pytest.mark.own_servers

HOUSEKEEPERS = 2
POOL = {"min_size": 1, "max_size": 1}
bot = Bot()


def register(site):
    bot.register(site, "--rate-limit=100000")


def pay(site, voucher, target=STORY):
    return bot.get(site, target, "train-ai", voucher=voucher)


@pytest.fixture(scope="module", params=["postgresql uvicorn", "mariadb gunicorn"])
def deployment(request):
    database, program = request.param.split()
    server = request.getfixturevalue(database)
    options = {"settings": SHORT_DEADLINE, "terms": TERMS_FILE.read_text(), "setup": register}
    with Site(program, database=server.new_database(), **options) as site:
        yield site, server


@pytest.fixture
def server(deployment):
    return deployment[1]


@pytest.fixture
def site(deployment):
    site = deployment[0]
    assert when_available(lambda: bot.get(site, STORY)).outcome == 200
    return site


def test_a_hung_database_refuses_signed_requests_and_spends_nothing(site, server):
    voucher = bot.voucher(site)
    keys = when_available(lambda: send(site, DIRECTORY_PATH)).body

    with hung(server):
        assert pay(site, voucher).outcome == UNAVAILABLE
        assert bot.get(site, STORY).outcome == UNAVAILABLE
        assert_terms_hold(site)
        assert send(site, DIRECTORY_PATH).body == keys
        assert send(site, CHECKPOINT).status == 503

    assert when_available(lambda: pay(site, voucher)).outcome == 200


def test_a_database_that_hangs_during_the_view_spends_nothing(site, server):
    voucher = bot.voucher(site)
    with WaitingRoom(site) as room:
        room.admit_one(lambda target: pay(site, voucher, target))
        with hung(server):
            room.empty()

    assert room.outcomes[-1] == UNAVAILABLE
    # By the rows, because a hold that nobody released would also lapse in the end.
    holds = "print(VoucherUse.objects.exclude(held_until=None).count())"
    wait_until(lambda: site.shell(holds) == "0\n", "the release")
    assert when_available(lambda: pay(site, voucher)).outcome == 200


def test_a_worker_that_starts_with_no_database_goes_by_the_saved_terms(site, server):
    wait_until(lambda: list(site.folder.glob("terms-exchange-" + "?" * 32)), "the saved copy")
    site.kill()

    with hung(server):
        site.start()
        assert_terms_hold(site)
        assert bot.get(site, STORY).outcome == UNAVAILABLE

    assert when_available(lambda: bot.get(site, STORY)).outcome == 200


@pytest.fixture(scope="module")
def pooled(postgresql):
    database = postgresql.new_database() | {"OPTIONS": {"pool": POOL}}
    with Site("uvicorn", database=database, terms=TERMS_FILE.read_text(), setup=register) as site:
        yield site


@pytest.fixture
def link(postgresql, pooled):
    with connect(postgresql, pooled.database["NAME"]) as link:
        yield link


def count(link, rows):
    return link.execute(f"SELECT count(*) FROM {rows}").fetchone()[0]


def test_requests_in_a_slow_view_hold_no_connection(pooled, link):
    with WaitingRoom(pooled) as room:
        room.enter(lambda target: pay(pooled, bot.voucher(pooled), target), 30)

        assert len(room.occupants) == 30
        others = "pg_stat_activity WHERE datname = current_database() AND pid != pg_backend_pid()"
        assert count(link, others) <= MAX_CONNECTIONS + HOUSEKEEPERS + POOL["max_size"]
        assert send(pooled, "/news/reads").outcome == 200
    assert room.outcomes == [200] * 30


def test_the_gate_takes_nothing_from_the_sites_pool(pooled):
    with WaitingRoom(pooled, "/news/reads-and-waits") as room:
        room.enter(lambda target: send(pooled, target), POOL["max_size"])

        assert pay(pooled, bot.voucher(pooled)).outcome == 200


def test_a_client_that_hangs_up_gets_its_voucher_back(pooled, link):
    voucher = bot.voucher(pooled)
    held = "terms_exchange_voucheruse WHERE held_until IS NOT NULL"
    with WaitingRoom(pooled) as room, closing(HTTPConnection(HOST, pooled.port)) as client:
        headers = bot.headers(pooled, room.target, "train-ai", voucher=voucher)
        client.request("GET", room.target, headers=headers)
        wait_until(lambda: room.occupants, "the view")
        assert count(link, held) == 1

        client.close()
        # The server has seen the first connection close by the time it answers a second.
        send(pooled, STORY)

    wait_until(lambda: count(link, held) == 0, "the release")
    assert pay(pooled, voucher).outcome == 200


def test_edits_and_revocations_do_not_wait_for_a_frozen_sealer(pooled, link):
    revoked = Bot("https://revoked.example")
    revoked.register(pooled)
    wait_until(lambda: revoked.get(pooled, STORY).outcome == 200, "the operator")

    with link.transaction():
        link.execute("LOCK TABLE terms_exchange_loghead IN EXCLUSIVE MODE")
        assert bot.get(pooled, STORY).outcome == 200
        wait_until(lambda: count(link, "pg_locks WHERE NOT granted"), "the worker's sealer")

        pooled.manage("terms_trust", "operator", revoked.url, "--revoke")

        wait_until(lambda: revoked.get(pooled, STORY).status == 403, "the revocation")
