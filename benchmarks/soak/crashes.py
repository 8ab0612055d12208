"""Crashes under a steady load of honest and dishonest requests: what both databases share."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from time import monotonic, sleep
from uuid import uuid4

from tests.support.servers import PATIENCE, wait_until

from .clients import NO_ANSWER, UNAVAILABLE, repeating
from .cluster import DATABASE_TIMEOUT, GROUPS, TERMS, THREADS, WORKERS, kill
from .report import of_kind

READERS = 3
# Enough to hold every thread of every worker, if the gate let them wait.
CRAWLERS = 2 * GROUPS * WORKERS * THREADS
SIGNED = "free", "paid", "replay", "reuse"
RESUME_SECONDS = 30
EDIT_SECONDS = 10
# Less than it takes to wait out the deadline twice.
HANG_WAIT_SECONDS = 1.75 * DATABASE_TIMEOUT


class Crashes:
    """A subclass gives `each_crash`."""

    def __init__(self, cluster, clients, report, *, short):
        self.cluster, self.clients, self.report = cluster, clients, report
        self.short, self.outage_seconds = short, 0.3 if short else 4
        # When each kill of workers began, and when they had all ended.
        self._kills = []

    def run(self, rounds):
        clients = self.clients
        crawlers = [getattr(clients, kind) for kind in SIGNED] * (CRAWLERS // len(SIGNED))
        self.report.begin("Start")
        self._await_service()
        wait_until(self.cluster.has_saved_terms, "each group to save a copy of the terms")
        with (
            repeating([*[clients.reader] * READERS, clients.trespasser], pause=0.1),
            repeating(crawlers, pause=0.3),
        ):
            for _ in range(rounds):
                self.each_crash()

    def each_crash(self):
        raise NotImplementedError

    def kill_workers(self):
        with self._crash("kill -9 of every worker"):
            sleep(self.outage_seconds / 2)
            self._replace_workers()

    def edit(self):
        path = f"/closed-{uuid4().hex[:6]}/"
        self.report.begin(f"An edit closes {path}")
        self.cluster.manage("terms_import", "-", input=f"{TERMS}\nPath: {path}\nUnsigned: deny\n")
        self._await_every_worker(
            lambda: self.clients.send("probe", {}, path),
            "unsigned-denied",
            "every worker enforced it",
            EDIT_SECONDS,
        )

    @contextmanager
    def _crash(self, title, *, hangs=False):
        clients, report = self.clients, self.report
        report.begin(title)
        first = len(clients.answers)
        used = [self._probe(clients.sign), self._probe(clients.sign_with_new_voucher)]
        report.expect(used, {200}, "a nonce and a voucher were used just before")

        yield

        self._await_service()
        kinds = {"reader", "trespasser", "free"}
        wait_until(lambda: kinds <= {a.kind for a in clients.answers[first:]}, "answers")
        groups = self.cluster.groups
        replays = [self._probe(lambda: used[0].headers, group) for group in groups]
        report.expect(replays, {"replayed"}, "each group refused that nonce")
        reuses = [self._probe(partial(clients.sign, voucher=used[1].voucher), g) for g in groups]
        report.expect(reuses, {"voucher-spent"}, "each group refused that voucher")

        answers = [answer for answer in clients.answers[first:] if answer.kind != "probe"]
        report.show(answers)
        if hangs:
            # Only now, since a request that waits out the whole hang is answered after it.
            longest = max(answer.seconds for answer in answers)
            claim = f"the longest wait was {longest:.1f} s (limit {HANG_WAIT_SECONDS})"
            report.check_speed(longest < HANG_WAIT_SECONDS, claim)
        answers = [answer for answer in answers if not self._was_cut_off(answer)]
        report.expect_readers(answers)
        proper = {200, "replayed", "voucher-spent", UNAVAILABLE}
        report.expect(of_kind(answers, *SIGNED), proper, "crawlers got a page or a proper refusal")

    def _probe(self, sign, group=None):
        """Send a request. Where a 503 may be the busy machine's doing, send it until none comes."""

        def attempt():
            answer = self.clients.send("probe", sign(), group=group)
            return answer.outcome not in self.report.excused and answer

        return wait_until(attempt, "an answer other than a 503")

    def _was_cut_off(self, answer):
        """Tell whether a request got no answer, and was under way as workers were killed."""
        return answer.outcome == NO_ANSWER and any(
            answer.started < ended and answer.started + answer.seconds > began
            for began, ended in self._kills
        )

    def _watch_hang(self, outcomes, *, found_out_after, seconds):
        """While a store hangs, check that nobody is kept waiting once the workers know of it."""
        report, hung_at = self.report, monotonic()
        known_at = hung_at + found_out_after

        def since(moment, *kinds):
            return [a for a in of_kind(self.clients.answers, *kinds) if a.started > moment]

        sleep(found_out_after + seconds)
        wait_until(lambda: since(known_at, *SIGNED) and since(known_at, "reader"), "answers")
        seconds = monotonic() - known_at
        report.expect(since(hung_at, *SIGNED), outcomes, "signed requests were refused")
        report.expect_quick(since(known_at, *SIGNED), "crawlers", client_seconds=CRAWLERS * seconds)
        report.expect_quick(since(known_at, "reader"), "readers", client_seconds=READERS * seconds)

    @contextmanager
    def _rush(self):
        """Keep every thread busy, so that a kill lands in the middle of payments."""
        with repeating([self.clients.paid] * CRAWLERS, pause=0):
            sleep(0.3)
            yield

    def _replace_workers(self):
        """Kill every worker, and wait until each successor has answered."""
        workers = self.cluster.workers()
        with self._rush():
            began = monotonic()
            kill(workers)
            self._kills.append((began, monotonic()))

        def successors_have_answered():
            new = self.cluster.pids() - {worker.pid for worker in workers}
            answered = {answer.worker for answer in self.clients.answers}
            return len(new & answered) == len(workers)

        wait_until(successors_have_answered, "new workers to answer")

    def _await_service(self):
        clients = self.clients
        self._await_every_worker(
            lambda: clients.send("probe", clients.sign_with_new_voucher()),
            200,
            "every worker sold pages, unaided",
            RESUME_SECONDS,
        )

    def _await_every_worker(self, probe, outcome, claim, limit):
        """Wait until `outcome` is the latest answer of every worker."""
        started, latest, reached = monotonic(), {}, False
        with ThreadPoolExecutor(WORKERS * THREADS) as pool:
            while not reached and monotonic() - started < PATIENCE:
                latest |= {
                    a.worker: a.outcome for a in pool.map(lambda _: probe(), range(CRAWLERS))
                }
                reached = all(latest.get(pid) == outcome for pid in self.cluster.pids())
                sleep(0.1)
        seconds = monotonic() - started
        self.report.check(reached, claim)
        self.report.check_speed(seconds < limit, f"that took {seconds:.1f} s (limit {limit})")
