"""What can happen to a site whose own views share a SQLite file with the gate."""

from time import sleep

from tests.support.servers import wait_until

from .clients import UNAVAILABLE, repeating
from .cluster import DATABASE_TIMEOUT
from .crashes import Crashes
from .report import of_kind


class SQLiteCrashes(Crashes):
    def each_crash(self):
        with repeating([self.clients.reading_view] * 2, pause=0.1):
            # Only one, and not beside the outside reader: with or without the app, SQLite fails
            # such a transaction if it meets another, or cannot commit for 5 s.
            with repeating([self.clients.writing_view], pause=0.1):
                self.share_the_file()
                self.kill_workers()
            self.read_from_outside()
            if not self.short:
                self.edit()

    def share_the_file(self):
        with self._crash("Views that read, and that read and then write, beside signed requests"):
            first, kinds = len(self.clients.answers), {"reads", "writes", "free", "paid"}
            sleep(2 * self.outage_seconds)
            wait_until(lambda: kinds <= {a.kind for a in self.clients.answers[first:]}, "answers")
            # A copy can overtake the request that it was made from.
            proper = {200, "replayed", "voucher-spent", *self.report.excused}
            signed = of_kind(self.clients.answers[first:], "free", "paid")
            self.report.expect(signed, proper, "the views left room for signed requests")

    def read_from_outside(self):
        title = "Another program holds a read open"
        with self._crash(title, hangs=True), self.cluster.outside_reader():
            # In the long form, this outlasts the 5 s for which a view waits for a lock.
            self._watch_hang(
                {UNAVAILABLE, "replayed"},
                found_out_after=DATABASE_TIMEOUT + 0.5,
                seconds=2 * self.outage_seconds,
            )
