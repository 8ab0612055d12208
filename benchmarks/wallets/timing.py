"""The step that needs the site's own Django. `sites.call` runs it."""

from collections import Counter, defaultdict
from random import Random
from statistics import median

import requests
from django.conf import settings

from terms_exchange.models import LogHead, PendingReceipt
from terms_exchange.runtime import worker
from tests.support.servers import PATIENCE

from ..gate.urls import PAGE
from .applications import BARE, OURS, THEIRS, applications, send
from .cases import CASES, MPP, X402

# How many requests one application gets before the next has its turn.
TURN = 20

_random = Random(0)


def measure(runs, count):
    """Return, for each run, the median seconds of each case under each application."""
    bench = Bench()
    bench.run(max(count // 4, 1))
    results = [bench.run(count) for _ in range(runs)]
    assert worker.current().ready, "the housekeeper was not running"
    worker.current().stop()
    bench.check_the_books()
    return results


class Bench:
    def __init__(self):
        self.applications = applications()
        self.sent = Counter()

    def run(self, count):
        """All cases take turns too, since some are set against another case of x402's."""
        turns = [(case, site) for case in CASES for site in BARE if case.is_shared or site == OURS]
        seconds = {case.name: defaultdict(list) for case in CASES}
        for start in range(0, count, TURN):
            for case, site in _random.sample(turns, len(turns)):
                batch = self._requests(case, site, range(start, min(start + TURN, count)))
                for name in _random.sample([site, BARE[site]], 2):
                    answers = send(self.applications[name], batch)
                    self._check(case, name, answers)
                    seconds[case.name][name] += [answer.seconds for answer in answers]
        return {
            case: {name: median(each) for name, each in by_name.items()}
            for case, by_name in seconds.items()
        }

    def _requests(self, case, site, numbers):
        def ask(path, headers):
            return send(self.applications[site], [(path, headers)])[0].headers

        paths = [f"/{case.section}/2027/story-{number}/" for number in numbers]
        return [(path, case.headers(path, ask)) for path in paths]

    def _check(self, case, name, answers):
        status = case.status if name in BARE else 200
        expected = {OURS: case.expected, THEIRS: case.expected[:1]}.get(name, ())
        for answer in answers:
            assert answer.status == status, (name, case.name, answer)
            assert (answer.body == PAGE) == (status == 200), (name, case.name, answer)
            assert all(header in answer.headers for header in expected), (name, case.name, answer)
        self.sent[name, case] += len(answers)

    def check_the_books(self):
        with LogHead.locked() as head:
            receipts = head.size + PendingReceipt.objects.count()
        assert receipts == sum(self.sent[OURS, case] for case in CASES if case.has_receipt)
        facilitator = settings.TERMS_EXCHANGE["WALLETS"]["FACILITATOR"]
        calls = requests.get(f"{facilitator}/calls", timeout=PATIENCE).json()
        payments = sum(self.sent[site, case] for site in BARE for case in (X402, MPP))
        assert calls["/verify"] == calls["/settle"] == payments, (calls, payments)
