"""How fast receipts are sealed, and what readers feel of it. `sites.call` runs these."""

from itertools import count, islice
from time import perf_counter

from terms_exchange.ledger.log import seal
from terms_exchange.models import LogHead, PendingReceipt
from tests.support.servers import wait_until

from ..in_site import record_all
from ..traffic import Traffic
from .cases import CASES
from .handlers import GATE
from .senders import on_schedule

READER = CASES[0]
READERS_A_SECOND = 200
# Between two looks at the backlog.
READERS_AT_A_TIME = 25
STEADY_RATE = 1000
LONGEST_SECONDS = 120


def rates(runs, backlog):
    """Return the receipts a second of each run, with nothing else going on."""
    found = []
    for rows in _backlogs(runs, backlog):
        record_all(rows)
        start = perf_counter()
        sealed = seal()
        found.append(sealed / (perf_counter() - start))
        assert sealed == backlog
    return found


def flat_out(port, runs, backlog):
    """Return readers' latencies without and with sealing, and the receipts sealed a second."""
    idle, busy, sealed, seconds = [], [], 0, 0
    _read(port)
    for rows in _backlogs(runs, backlog):
        before = _size()
        record_all(rows)
        wait_until(lambda before=before: _size() > before, "the sealing to start")
        deadline, size, is_first = perf_counter() + LONGEST_SECONDS, _size(), True
        while is_first or size < before + backlog:
            start = perf_counter()
            assert start < deadline, "the sealing has stalled"
            latencies, earlier, size = _read(port), size, _size()
            # A round in which the backlog ran out would flatter the readers.
            if is_first or size < before + backlog:
                busy += latencies
                sealed, seconds = sealed + size - earlier, seconds + perf_counter() - start
            is_first = False
        while len(idle) < len(busy):
            idle += _read(port)
    return idle, busy, sealed / seconds


def steady(port, runs, backlog):
    """The same, while receipts come about as fast as one worker can issue them."""
    idle, busy, seconds = [], [], 0
    _read(port)
    before, each_round = _size(), STEADY_RATE * READERS_AT_A_TIME // READERS_A_SECOND
    for rows in _backlogs(runs, backlog):
        start = perf_counter()
        for first in range(0, backlog // 4, each_round):
            record_all(rows[first : first + each_round])
            busy += _read(port)
        seconds += perf_counter() - start
        wait_until(lambda: not PendingReceipt.objects.exists(), "the sealing to end")
        while len(idle) < len(busy):
            idle += _read(port)
    return idle, busy, (_size() - before) / seconds


def _read(port):
    batch = on_schedule(port, READERS_A_SECOND, GATE, READER.requests(READERS_AT_A_TIME))
    for answer in batch.answers:
        READER.check(answer.status, answer.body)
    return [answer.seconds for answer in batch.answers]


def _size():
    return LogHead.load().size


def _backlogs(runs, backlog):
    traffic = Traffic(10 * backlog).prepare()
    rows = (row for _ in count() for row in traffic.rows())
    return (list(islice(rows, backlog)) for _ in range(runs))
