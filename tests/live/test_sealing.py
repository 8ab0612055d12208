"""Sealers as real processes on PostgreSQL: racing, killed and failing."""

import json
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from itertools import count

import psycopg
import pytest

from terms_exchange.protocol.chain import GENESIS, link, verify_checkpoint
from terms_exchange.protocol.keys import KeySet, PublicKey
from terms_exchange.protocol.receipts import read_receipt
from tests.conftest import TERMS_FILE
from tests.support.bot import Bot
from tests.support.servers import Site, wait_until

BATCH_SIZE = 3
# For each line that it reads, a sealer seals once and says how many, or that it failed.
# The line may name a fault, and the statement to follow with it, counted from BEGIN.
SEALER = f"""
import json, sys
from itertools import count
import django
django.setup()
from django.db import DatabaseError, connection
from terms_exchange.ledger import log
log.BATCH_SIZE = {BATCH_SIZE}

def interfere(execute, *statement):
    result = execute(*statement)
    if connection.in_atomic_block and next(numbers) == target:
        if fault == "pause":
            print(json.dumps("paused"), flush=True)
            input()
        elif fault == "error":
            connection.cursor().execute("SELECT 1 / 0")
        elif fault == "disconnect":
            connection.cursor().execute("SELECT pg_terminate_backend(pg_backend_pid())")
    return result

for line in sys.stdin:
    (fault, target), numbers = json.loads(line), count(1)
    try:
        with connection.execute_wrapper(interfere):
            outcome = log.seal(seconds=0)
    except DatabaseError:
        outcome = "failed"
    connection.close_if_unusable_or_obsolete()
    print(json.dumps(outcome), flush=True)
"""
# Lock the head, read it, read the batch, insert it, delete it, move the head. Sums add more.
FEWEST_STATEMENTS = 6
TABLES = [
    f"terms_exchange_{name}"
    for name in ("pendingreceipt", "receipt", "loghead", "revenue", "coverage")
]
bot = Bot()


class Sealer(subprocess.Popen):
    def __init__(self, site):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
        super().__init__([sys.executable, "-c", SEALER], **pipes, **site.process_options)

    def begin(self, fault=None, statement=None):
        print(json.dumps([fault, statement]), file=self.stdin)

    def outcome(self):
        return json.loads(self.stdout.readline())

    def seal(self, fault=None, statement=None):
        """Seal one batch."""
        self.begin(fault, statement)
        return self.outcome()

    def __exit__(self, *exc_info):
        self.kill()
        super().__exit__(*exc_info)


class Log:
    """A site's tables, seen from outside. `recorded` holds each receipt that was committed."""

    def __init__(self, site, database, supply):
        self.site, self.database, self.supply, self.recorded = site, database, supply, []

    def rows(self, query):
        return self.database.execute(query).fetchall()

    @contextmanager
    def recording(self):
        """Take an id now, and commit at the end of the block."""
        row = self.supply.pop()
        with connect(self.site) as request, request.transaction():
            request.execute(
                "INSERT INTO terms_exchange_pendingreceipt (token, base, signature, key)"
                " VALUES (%s, %s, %s, %s)",
                row,
            )
            yield row[0]
        self.recorded.append(row[0])

    def record(self, receipts):
        for _ in range(receipts):
            with self.recording():
                pass

    def state(self):
        return [self.rows(f"SELECT * FROM {table} ORDER BY 1") for table in TABLES]

    def check(self):
        """Assert one gapless, signed chain with each receipt once, and return its receipts."""
        entries = self.rows("SELECT index, token, hash FROM terms_exchange_receipt ORDER BY 1")
        head = GENESIS
        for expected, (index, token, digest) in enumerate(entries, start=1):
            assert (index, digest) == (expected, head := link(head, token))
        tokens = [token for _, token, _ in entries]
        assert sorted(tokens) == sorted(self.recorded)
        assert not self.rows("SELECT id FROM terms_exchange_pendingreceipt")
        keys = KeySet(
            PublicKey(*row) for row in self.rows("SELECT jwk FROM terms_exchange_signingkey")
        )
        [(size, digest, signed)] = self.rows(
            "SELECT size, hash, checkpoint FROM terms_exchange_loghead"
        )
        assert (size, digest) == verify_checkpoint(signed, keys)[:2] == (len(entries), head)
        [(sold,)] = self.rows("SELECT coalesce(sum(receipts), 0) FROM terms_exchange_revenue")
        assert sold == sum("price" in read_receipt(token) for token in tokens)
        return tokens


def connect(site):
    entry = site.database
    address = {"host": entry["HOST"], "port": entry["PORT"], "user": entry["USER"]}
    return psycopg.connect(**address, dbname=entry["NAME"], autocommit=True)


@pytest.fixture(scope="module")
def site(postgresql):
    """A site that has handed out real receipts, and is then stopped so that it seals no more."""
    options = {"terms": TERMS_FILE.read_text(), "setup": bot.register}
    with Site(database=postgresql.new_database(), **options) as site:
        for number in range(100):
            assert bot.get(site, f"/news/{number}", "agent").receipt
            assert bot.get(site, "/news/paid", "train-ai", voucher=bot.voucher(site)).receipt
        site.stop()
        site.manage("terms_log", "seal")
        with connect(site) as database:
            query = "SELECT token, base, signature, key FROM terms_exchange_receipt"
            site.receipts = database.execute(query).fetchall()
        yield site


@pytest.fixture
def log(site):
    with connect(site) as database:
        database.execute(f"TRUNCATE {', '.join(TABLES)}")
        yield Log(site, database, list(site.receipts))


@pytest.fixture(scope="module")
def sealers(site):
    with Sealer(site) as first, Sealer(site) as second:
        yield first, second


def wait_for_a_blocked_sealer(log):
    blocked = "SELECT pid FROM pg_stat_activity WHERE wait_event_type = 'Lock'"
    wait_until(lambda: log.rows(f"{blocked} AND datname = current_database()"), "a blocked sealer")


def test_two_sealers_race_while_receipts_commit_out_of_order(log, sealers):
    def record():
        while log.supply:
            # The first to take an id is the last to commit.
            with ExitStack() as requests:
                for _ in range(4):
                    requests.enter_context(log.recording())

    def keep_sealing(sealer):
        total = 0
        while not recorder.done():
            total += sealer.seal()
        return total + sum(iter(sealer.seal, 0))

    assert [sealer.seal() for sealer in sealers] == [0, 0]
    # They start together on a batch each, so both take part however they are scheduled.
    log.record(8)
    for sealer in sealers:
        sealer.begin()
    assert [sealer.outcome() for sealer in sealers] == [BATCH_SIZE] * 2
    with ThreadPoolExecutor(3) as pool:
        recorder = pool.submit(record)
        totals = list(pool.map(keep_sealing, sealers))
    recorder.result()
    assert 2 * BATCH_SIZE + sum(totals) == len(log.check()) == 200
    assert log.site.manage("terms_log", "verify").startswith("Whole: 200 receipts")


@pytest.mark.parametrize("sealed_before", [0, 1], ids=["new log", "old log"])
def test_a_sealer_waits_for_another_and_goes_on_from_its_head(log, sealers, sealed_before):
    first, second = sealers
    log.record(sealed_before)
    assert first.seal() == sealed_before
    log.record(BATCH_SIZE + 1)
    assert first.seal("pause", 4) == "paused"
    second.begin()
    wait_for_a_blocked_sealer(log)
    assert (first.seal(), second.outcome()) == (BATCH_SIZE, 1)
    assert log.check() == log.recorded


def test_a_lower_id_that_commits_at_any_point_of_a_batch_is_not_lost(log, sealers):
    sealer = sealers[0]
    log.record(1)
    sealer.seal()
    for statement in count(1):
        log.record(1)
        with log.recording() as late:
            log.record(1)
            paused = sealer.seal("pause", statement) == "paused"
        # The first line only wakes a paused sealer.
        sealer.seal()
        sealer.seal()
        was_read = statement < 3
        assert log.check()[-2 if was_read else -1] == late
        if not paused:
            break
    assert statement > FEWEST_STATEMENTS


def test_a_sealer_killed_at_any_point_of_a_batch_leaves_it_to_the_one_that_waits(log, sealers):
    survivor = sealers[0]
    log.record(1)
    survivor.seal()
    for statement in count(1):
        # One receipt has the lowest id of the batch, and commits after it.
        with Sealer(log.site) as victim, log.recording():
            log.record(BATCH_SIZE)
            if paused := victim.seal("pause", statement) == "paused":
                survivor.begin()
                wait_for_a_blocked_sealer(log)
                victim.send_signal(signal.SIGKILL)
                assert survivor.outcome() == BATCH_SIZE
        assert survivor.seal() == 1
        assert log.check() == log.recorded
        if not paused:
            break
    assert statement > FEWEST_STATEMENTS


@pytest.mark.parametrize("fault", ["error", "disconnect"])
@pytest.mark.parametrize("sealed_before", [0, 1], ids=["new log", "old log"])
def test_a_batch_that_fails_at_any_statement_changes_nothing(log, sealers, fault, sealed_before):
    sealer = sealers[0]
    log.record(sealed_before)
    sealer.seal()
    log.record(BATCH_SIZE)
    before = log.state()
    for statement in count(1):
        if sealer.seal(fault, statement) != "failed":
            break
        assert log.state() == before
    assert statement > FEWEST_STATEMENTS
    assert log.check() == log.recorded
