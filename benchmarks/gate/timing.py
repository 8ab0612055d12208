"""The steps that need the site's own Django. `sites.call` runs them."""

from collections import Counter, defaultdict
from functools import partial
from io import StringIO
from random import Random
from statistics import median
from time import perf_counter, time
from types import SimpleNamespace

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from django.core.management import call_command
from django.db.models import Sum

from terms_exchange.models import LogHead, PendingReceipt, Tally
from terms_exchange.models.rollups import Facet
from terms_exchange.protocol.decision import Proof
from terms_exchange.runtime import worker
from terms_exchange.stores import open_store
from tests.support.servers import wait_until

from . import senders
from .baseline.models import StockReceipt
from .cases import CASES, trust
from .handlers import BASELINE, GATE, PASSTHROUGH, handlers

# How many requests one handler gets before the next has its turn.
TURN = 20
VERIFICATIONS = 10
READER, IDENTITY, SEARCH = CASES[:3]

_random = Random(0)
_KEY = Ed25519PrivateKey.generate()
# About as long as a signature base.
_MESSAGE = bytes(400)
_verify = partial(_KEY.public_key().verify, _KEY.sign(_MESSAGE), _MESSAGE)


def prepare(folder, rules):
    def manage(*arguments):
        call_command(*map(str, arguments), stdout=StringIO())

    # First, so that the seconds for which a new Redis refuses start to pass.
    open_store().maintain(time())
    manage("migrate", "--run-syncdb")
    manage("createcachetable")
    trust(SimpleNamespace(folder=folder, manage=manage), rules)


def in_process(interface, persistent, names, runs, count):
    call = senders.call_wsgi if interface == "WSGI" else senders.call_asgi
    send = partial(call, handlers(interface, persistent=persistent))
    before = _identified()
    results, sent = _measure(send, names, runs, count, TURN)
    housekeeping = worker.current()
    assert housekeeping.ready, "the housekeeper was not running"
    housekeeping.stop()
    # The status cannot show this: had the signature failed, the page would be served all the same.
    assert _identified() - before == sent[GATE, IDENTITY], "a signer was not identified"
    return results


def over_loopback(port, concurrency, names, runs, count):
    send = partial(senders.over_loopback, port, concurrency)
    return _measure(send, names, runs, count, TURN if concurrency == 1 else count)[0]


def throughput(port, concurrency, runs, count):
    """Return the median of signed searches a second, without the gate and with it."""
    send = partial(senders.over_loopback, port, concurrency)
    wait_until(lambda: send(GATE, SEARCH.requests(1)).answers[0].status == 200, "the nonce store")
    rates = {PASSTHROUGH: [], GATE: []}
    for _ in range(runs):
        for name, found in rates.items():
            batch = send(name, SEARCH.requests(count))
            assert all(each.has_receipt == (name == GATE) for each in batch.answers)
            found.append(count / batch.seconds)
    return [median(found) for found in rates.values()]


def _measure(send, names, runs, count, turn):
    """Return the `_run`s of each case, and how many requests of each case each handler got."""
    wait_until(lambda: send(GATE, SEARCH.requests(1)).answers[0].status == 200, "the nonce store")
    before, sent = _receipts(), Counter()

    def checked(case, name, requests):
        batch = send(name, requests)
        expected = READER if name == PASSTHROUGH else case
        assert len(batch.answers) == len(requests)
        for answer in batch.answers:
            expected.check(answer.status, answer.body)
            assert answer.has_receipt == expected.has_receipt, (name, case.name)
        sent[name, case] += len(requests)
        return batch

    def run(case, count):
        return _run(partial(checked, case), case, names, count, turn)

    for case in CASES:
        run(case, max(count // 4, 1))
    by_run = [[run(case, count) for case in CASES] for _ in range(runs)]
    for name, total in _receipts().items():
        expected = sum(sent[name, case] for case in CASES if case.has_receipt)
        assert total - before[name] == expected, f"{name}: {total - before[name]} of {expected}"
    return list(zip(*by_run, strict=True)), sent


def _run(send, case, names, count, turn):
    """Return V, and each handler's median latency and time for each request, in seconds."""
    latencies, busy, units = defaultdict(list), Counter(), []
    for start in range(0, count, turn):
        # Each handler has its own record of nonces and vouchers, so all get the same requests.
        requests = case.requests(min(turn, count - start))
        for name in _random.sample(names, len(names)):
            batch = send(name, requests)
            latencies[name] += [answer.seconds for answer in batch.answers]
            busy[name] += batch.seconds / count
            units += [_unit() for _ in range(VERIFICATIONS)]
    latency = {name: median(each) for name, each in latencies.items()}
    return {"unit": median(units), "latency": latency, "busy": busy}


def _unit():
    start = perf_counter()
    _verify()
    return perf_counter() - start


def _receipts():
    # Locked, so that no receipt is sealed between the two counts.
    with LogHead.locked() as head:
        ours = head.size + PendingReceipt.objects.count()
    return {GATE: ours, BASELINE: StockReceipt.objects.count()}


def _identified():
    passed = Tally.objects.filter(facet=Facet.KIND, proof=Proof.SIGNED, purpose="")
    return passed.aggregate(total=Sum("free", default=0))["total"]
