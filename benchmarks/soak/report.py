"""Printing what was done and measured, and remembering each breach."""

from collections import Counter
from statistics import median
from time import monotonic

from .clients import NO_KEYS, UNAVAILABLE

# Under the timeout for Redis, so a request that waited for one counts as stalled.
STALL_SECONDS = 0.45
MAX_STALLED_SHARE = 0.2


class Report:
    def __init__(self, *, judges_speed):
        self.judges_speed = judges_speed
        self.breaches = []
        # On a busy machine, any signed request can miss the deadline of a store or a key fetch.
        self.excused = set() if judges_speed else {UNAVAILABLE, NO_KEYS}
        self._part = self._title = ""
        self._started = monotonic()

    def begin_part(self, part):
        self._part = part
        print(f"\n== {part} ==", flush=True)

    def begin(self, title):
        self._title = title
        print(f"\n{title} (at {monotonic() - self._started:.0f} s)", flush=True)

    def check(self, holds, claim):
        print(f"  {'ok' if holds else 'BREACH':6} {claim}", flush=True)
        if not holds:
            self.breaches.append(f"{self._part}: {self._title}: {claim}")

    def check_speed(self, holds, claim):
        if self.judges_speed:
            self.check(holds, claim)
        else:
            self.note(claim)

    def note(self, text):
        print(f"{'':9}{text}")

    def show(self, answers):
        for kind in sorted({answer.kind for answer in answers}):
            some = of_kind(answers, kind)
            times = [answer.seconds * 1000 for answer in some]
            counts = Counter(answer.outcome for answer in some).most_common()
            outcomes = ", ".join(f"{outcome} x{count}" for outcome, count in counts)
            self.note(f"{kind:10} median {median(times):4.0f} max {max(times):4.0f} ms  {outcomes}")

    def expect(self, answers, outcomes, claim):
        """Check that there are answers, and that each has one of the outcomes."""
        others = Counter(answer.outcome for answer in answers if answer.outcome not in outcomes)
        found = f", but {dict(others)}" if others else ""
        self.check(answers and not others, f"{claim} ({len(answers)} requests{found})")

    def expect_readers(self, answers):
        self.expect(of_kind(answers, "reader", "reads", "writes"), {200}, "readers got their page")
        closed = {"unsigned-denied"}
        self.expect(of_kind(answers, "trespasser"), closed, "a closed page stayed closed")

    def expect_quick(self, answers, who, *, client_seconds):
        """Go by time, not by count: a client that is kept waiting sends fewer requests."""
        stalled = sum(answer.seconds for answer in answers if answer.seconds > STALL_SECONDS)
        share = stalled / client_seconds
        self.check_speed(
            share <= MAX_STALLED_SHARE,
            f"{who} spent {share:.0%} of the time on answers slower than {STALL_SECONDS} s "
            f"(limit {MAX_STALLED_SHARE:.0%})",
        )


def of_kind(answers, *kinds):
    return [answer for answer in answers if answer.kind in kinds]
