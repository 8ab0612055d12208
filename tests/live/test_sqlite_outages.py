"""Readers of a site whose SQLite file, with stock options, is busy, full or not yet migrated."""

import sqlite3
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from pathlib import Path

import pytest

from tests.conftest import TERMS_FILE
from tests.live.outages import (
    CHECKPOINT,
    SHORT_DEADLINE,
    STORY,
    UNAVAILABLE,
    WaitingRoom,
    assert_terms_hold,
    when_available,
)
from tests.support.bot import Bot, send
from tests.support.servers import PATIENCE, Site, run, wait_until

pytestmark = pytest.mark.own_servers

# A write that waited in SQLite's own way would keep this reader out for 5 s.
READ = """
import sqlite3, sys
print(sqlite3.connect(sys.argv[1], timeout=3).execute("SELECT * FROM auth_group").fetchall())
"""
bot = Bot()


@pytest.fixture(scope="module")
def shared_site():
    options = {"settings": SHORT_DEADLINE, "terms": TERMS_FILE.read_text(), "setup": register}
    with Site(arguments=["--threads=12"], **options) as site:
        yield site


@pytest.fixture
def site(shared_site):
    if not shared_site.process:
        shared_site.start()
    assert when_available(lambda: bot.get(shared_site, STORY)).outcome == 200
    return shared_site


@pytest.fixture
def stopped(shared_site):
    """The site with no worker, and no saved copy of its terms. A test may damage its database."""
    site = shared_site
    site.stop()
    for copy in site.folder.glob("terms-exchange-*"):
        copy.unlink()
    files = [Path(site.database["NAME"]), site.folder / "site_settings.py"]
    with closing(sqlite3.connect(files[0])) as database:
        contents = [database.serialize(), files[1].read_bytes()]
    yield site
    if site.process:
        site.kill()
    Path(f"{files[0]}-journal").unlink(missing_ok=True)
    for file, content in zip(files, contents, strict=True):
        file.write_bytes(content)


def register(site):
    bot.register(site, "--rate-limit=100000")


def test_readers_share_the_file_inside_their_transactions(site):
    with WaitingRoom(site, "/news/reads-and-waits") as room:
        room.enter(partial(send, site), 8)
        assert len(room.occupants) == 8
    assert room.outcomes == [200] * 8


def test_a_write_that_waits_for_a_long_read_shuts_out_no_reader(site):
    def read():
        # In another process, because the connections of one share their locks.
        return run(sys.executable, "-c", READ, site.database["NAME"])

    with closing(sqlite3.connect(site.database["NAME"], timeout=PATIENCE)) as backup:
        backup.executescript("BEGIN; SELECT count(*) FROM auth_group")
        with ThreadPoolExecutor() as pool:
            signed = pool.submit(bot.get, site, STORY)
            wait_until(lambda: read() and signed.done(), "the deadline")
        assert signed.result().outcome == UNAVAILABLE
        assert send(site, "/news/reads").outcome == 200
    assert when_available(lambda: bot.get(site, STORY)).outcome == 200


def test_a_transaction_that_reads_and_then_writes_survives_a_signed_request(site):
    with WaitingRoom(site, "/news/reads-waits-and-writes") as room:
        room.enter(partial(send, site))
        assert bot.get(site, STORY).outcome == UNAVAILABLE
    assert room.outcomes == [200]


def test_a_full_disk_refuses_signed_requests_with_few_tracebacks(stopped):
    with (stopped.folder / "site_settings.py").open("a") as settings:
        settings.write(
            "\nDATABASES['default']['OPTIONS'] = {'init_command': 'PRAGMA max_page_count=1'}"
        )
    stopped.start()
    wait_until(lambda: bot.get(stopped, STORY).outcome == UNAVAILABLE, "the file to fill")
    logged = len(stopped.log)

    outcomes = [bot.get(stopped, STORY).outcome for _ in range(100)]

    assert set(outcomes) <= {200, UNAVAILABLE}
    # An error and its cause make two tracebacks, and each failing chore logs its own once.
    assert stopped.log[logged:].count("Traceback") < 20 < outcomes.count(UNAVAILABLE)
    assert send(stopped, "/news/reads").outcome == 200
    assert send(stopped, CHECKPOINT).status in {200, 503}


def test_the_billing_app_is_deployed_before_migrate(stopped):
    stopped.manage("migrate", "terms_billing", "zero")
    stopped.start()

    assert_terms_hold(stopped)
    assert when_available(lambda: bot.get(stopped, STORY)).outcome == 200
    assert bot.get(stopped, STORY, "train-ai").outcome == UNAVAILABLE


def test_an_upgrade_is_deployed_before_migrate(stopped):
    stopped.manage("migrate", "terms_exchange", "0001")
    stopped.start()

    assert_terms_hold(stopped)
    assert bot.get(stopped, STORY).outcome in {200, UNAVAILABLE}

    stopped.manage("migrate")

    voucher = bot.voucher(stopped)
    paid = when_available(lambda: bot.get(stopped, STORY, "train-ai", voucher=voucher))
    assert paid.outcome == 200


def test_a_database_with_none_of_the_apps_tables_has_no_terms(stopped):
    Path(stopped.database["NAME"]).write_bytes(b"")
    stopped.start()

    assert send(stopped, "/private/story").outcome == 200
    assert bot.get(stopped, STORY).outcome == 200
    assert send(stopped, "/.well-known/terms.txt").outcome == 404
    assert send(stopped, CHECKPOINT).status == 503
