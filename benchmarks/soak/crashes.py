"""Each crash in turn, under a steady load of honest and dishonest requests."""

import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from time import monotonic, sleep

from tests.support.servers import PATIENCE, wait_until

from .clients import NO_ANSWER, repeating
from .cluster import GROUPS, TERMS, THREADS, WORKERS
from .report import of_kind

READERS = 3
# Enough to hold every thread of every worker, if the gate let them wait.
CRAWLERS = 2 * GROUPS * WORKERS * THREADS
SIGNED = "free", "paid", "replay", "reuse"
UNAVAILABLE = "store-unavailable"
RESUME_SECONDS = 30
EDIT_SECONDS = 10


class Crashes:
    def __init__(self, cluster, clients, report, outage_seconds):
        self.cluster, self.clients, self.report = cluster, clients, report
        self.outage_seconds = outage_seconds

    def run(self, rounds):
        clients = self.clients
        crawlers = [getattr(clients, kind) for kind in SIGNED] * (CRAWLERS // len(SIGNED))
        self.report.begin("Start")
        self._await_service()
        with (
            repeating([*[clients.reader] * READERS, clients.trespasser], pause=0.05),
            repeating(crawlers, pause=0.15),
        ):
            for number in range(rounds):
                self.kill_workers()
                self.hang_redis()
                self.kill_redis()
                self.flush_redis()
                self.kill_postgresql()
                self.start_workers_without_postgresql()
                self.edit(f"/closed-{number}/")

    def kill_workers(self):
        with self._crash("kill -9 of every worker, a group at a time", killing=True):
            for group in self.cluster.groups:
                sleep(self.outage_seconds / GROUPS)
                self._replace(self.cluster.workers(group))

    def hang_redis(self):
        with self._crash("Redis hangs (SIGSTOP)"):
            self.cluster.redis.send_signal(signal.SIGSTOP)
            # Each worker needs one timeout to find out.
            sleep(1)
            started = monotonic()

            def since():
                """Leave out a slow request that had passed Redis before it hung."""
                return [answer for answer in self.clients.answers if answer.started > started]

            sleep(self.outage_seconds + 2)
            wait_until(lambda: of_kind(since(), *SIGNED) and of_kind(since(), "reader"), "answers")
            answers, seconds = since(), monotonic() - started
            self.cluster.redis.send_signal(signal.SIGCONT)
            signed, readers = of_kind(answers, *SIGNED), of_kind(answers, "reader")
            self.report.expect(signed, {UNAVAILABLE}, "signed requests got a 503")
            self.report.expect_quick(signed, "crawlers", client_seconds=CRAWLERS * seconds)
            self.report.expect_quick(readers, "readers", client_seconds=READERS * seconds)

    def kill_redis(self):
        self.cluster.redis.client.save()
        with self._crash("kill -9 of Redis, which comes back with an old snapshot"):
            self.cluster.redis.kill()
            sleep(self.outage_seconds)
            self.cluster.redis.start()

    def flush_redis(self):
        with self._crash("FLUSHALL"):
            self.cluster.redis.client.flushall()
            sleep(self.outage_seconds)

    def kill_postgresql(self):
        with self._crash("kill -9 of PostgreSQL"):
            with self._rush():
                self.cluster.kill_postgresql()
            sleep(self.outage_seconds)
            self.cluster.postgresql.start()

    def start_workers_without_postgresql(self):
        title = "kill -9 of PostgreSQL, and of a worker in each group while it is down"
        with self._crash(title, killing=True) as without_terms:
            self.cluster.kill_postgresql()
            victims = [self.cluster.workers(group)[0] for group in self.cluster.groups]
            without_terms |= self._replace(victims)
            sleep(self.outage_seconds)
            self.cluster.postgresql.start()

    def edit(self, path):
        self.report.begin(f"An edit closes {path}")
        self.cluster.manage("terms_import", "-", input=f"{TERMS}\nPath: {path}\nUnsigned: deny\n")
        self._await_every_worker(
            lambda: self.clients.send("probe", {}, path),
            "unsigned-denied",
            "every worker enforced it",
            EDIT_SECONDS,
        )

    @contextmanager
    def _crash(self, title, *, killing=False):
        """Yield a set, for the ids of workers that start with no database to read terms from."""
        clients, report = self.clients, self.report
        report.begin(title)
        first, without_terms = len(clients.answers), set()
        request, voucher = clients.sign(), clients.new_voucher()
        used = [clients.send("probe", each) for each in (request, clients.sign(voucher=voucher))]
        report.expect(used, {200}, "a nonce and a voucher were used just before")

        yield without_terms

        self._await_service()
        groups = self.cluster.groups
        replays = [clients.send("probe", request, group=group) for group in groups]
        report.expect(replays, {"replayed"}, "each group refused that nonce")
        reuses = [clients.send("probe", clients.sign(voucher=voucher), group=g) for g in groups]
        report.expect(reuses, {"voucher-spent"}, "each group refused that voucher")

        answers = clients.answers[first:]
        report.show([answer for answer in answers if answer.kind != "probe"])
        if without_terms:
            # Such a worker cannot tell open pages from closed ones, so it must refuse both.
            blind = {a for a in answers if a.worker in without_terms and a.outcome == UNAVAILABLE}
            count = len(of_kind(blind, "reader"))
            report.note(f"set aside: {count} readers got a 503 from workers that had no terms yet")
            answers = [answer for answer in answers if answer not in blind]
        report.expect_readers(answers, killing=killing)
        proper = {200, "replayed", "voucher-spent", UNAVAILABLE, *([NO_ANSWER] if killing else [])}
        report.expect(of_kind(answers, *SIGNED), proper, "crawlers got a page or a proper refusal")

    @contextmanager
    def _rush(self):
        """Keep every thread busy, so that a kill lands in the middle of payments."""
        with repeating([self.clients.paid] * CRAWLERS, pause=0):
            sleep(0.3)
            yield

    def _replace(self, workers):
        """Kill workers, and return the ids of their successors once those have answered."""
        before = self.cluster.pids()
        with self._rush():
            for worker in workers:
                worker.kill()

        def successors():
            new = self.cluster.pids() - before
            answered = {answer.worker for answer in self.clients.answers[-500:]}
            return len(new & answered) == len(workers) and new

        return wait_until(successors, "new workers to answer")

    def _await_service(self):
        clients = self.clients
        self._await_every_worker(
            lambda: clients.send("probe", clients.sign(voucher=clients.new_voucher())),
            200,
            "every worker sold pages, unaided",
            RESUME_SECONDS,
        )

    def _await_every_worker(self, probe, outcome, claim, limit):
        """Wait for an unbroken run of `outcome`, long enough to meet each worker's threads."""
        started, run, reached = monotonic(), [], False
        with ThreadPoolExecutor(WORKERS * THREADS) as pool:
            while not reached and monotonic() - started < PATIENCE:
                run += pool.map(lambda _: probe(), range(CRAWLERS))
                if any(answer.outcome != outcome for answer in run):
                    run = []
                    sleep(0.2)
                reached = len(run) > 2 * CRAWLERS and {a.worker for a in run} == self.cluster.pids()
        seconds = monotonic() - started
        self.report.check(reached, claim)
        self.report.check_speed(seconds < limit, f"that took {seconds:.1f} s (limit {limit})")
