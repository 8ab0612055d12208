"""What can happen to a site on PostgreSQL with Redis."""

import signal
from functools import partial
from time import sleep

from .clients import CLOSED, OPEN, UNAVAILABLE
from .cluster import DATABASE_TIMEOUT
from .crashes import RESUME_SECONDS, Crashes


class PostgreSQLCrashes(Crashes):
    def each_crash(self):
        # Each of these has a near twin below.
        if not self.short:
            self.kill_workers()
            self.flush_redis()
        self.hang_redis()
        self.kill_redis()
        self.hang_postgresql()
        self.kill_postgresql()
        self.restart_workers_without_postgresql()
        self.edit()

    def hang_redis(self):
        with self._crash("Redis hangs (SIGSTOP)", hangs=True):
            self.cluster.redis.send_signal(signal.SIGSTOP)
            self._watch_hang({UNAVAILABLE}, found_out_after=1, seconds=self.outage_seconds)
            self.cluster.redis.send_signal(signal.SIGCONT)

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

    def hang_postgresql(self):
        title = "PostgreSQL hangs (SIGSTOP of the server and its backends)"
        with self._crash(title, hangs=True), self.cluster.hung_postgresql():
            # Redis still knows a replay.
            self._watch_hang(
                {UNAVAILABLE, "replayed"},
                found_out_after=DATABASE_TIMEOUT + 0.5,
                seconds=self.outage_seconds,
            )

    def kill_postgresql(self):
        with self._crash("kill -9 of PostgreSQL"):
            with self._rush():
                self.cluster.kill_postgresql()
            sleep(self.outage_seconds)
            self.cluster.postgresql.start()

    def restart_workers_without_postgresql(self):
        with self._crash("kill -9 of PostgreSQL, and of every worker while it is down"):
            self.cluster.kill_postgresql()
            self._replace_workers()
            for target, outcome, claim in [
                (OPEN, 200, "every new worker served an open page"),
                (CLOSED, "unsigned-denied", "every new worker refused a closed one"),
            ]:
                probe = partial(self.clients.send, "probe", {}, target)
                self._await_every_worker(probe, outcome, claim, RESUME_SECONDS)
            sleep(self.outage_seconds)
            self.cluster.postgresql.start()
