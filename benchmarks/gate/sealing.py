"""How fast receipts are sealed, and what readers feel of it. `sites.call` runs these."""

from itertools import count, islice
from time import perf_counter

from terms_exchange.ledger.log import seal
from terms_exchange.models import LogHead, PendingReceipt

from ..in_site import record_all
from ..traffic import Traffic
from .cases import CASES
from .handlers import GATE
from .senders import on_schedule

READER = CASES[0]
READERS_A_SECOND = 200
# Between two looks at the backlog.
READERS_AT_A_TIME = 50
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


def readers(port, runs, backlog):
    """Return readers' latencies without and with sealing, and the receipts sealed a second."""

    def read():
        batch = on_schedule(port, READERS_A_SECOND, GATE, READER.requests(READERS_AT_A_TIME))
        for answer in batch.answers:
            READER.check(answer.status, answer.body)
        return [answer.seconds for answer in batch.answers]

    read()
    before, idle, sealing, seconds = LogHead.load().size, [], [], 0
    for rows in _backlogs(runs, backlog):
        record_all(rows)
        start = perf_counter()
        sealing += read()
        while PendingReceipt.objects.exists():
            assert perf_counter() - start < LONGEST_SECONDS, "nothing is sealing"
            sealing += read()
        seconds += perf_counter() - start
        while len(idle) < len(sealing):
            idle += read()
    assert LogHead.load().size - before == runs * backlog
    return idle, sealing, runs * backlog / seconds


def _backlogs(runs, backlog):
    traffic = Traffic(10 * backlog).prepare()
    rows = (row for _ in count() for row in traffic.rows())
    return (list(islice(rows, backlog)) for _ in range(runs))
