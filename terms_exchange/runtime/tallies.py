"""Outcomes and referrals, counted in memory and added to daily rows."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from datetime import date, datetime, timedelta
from enum import StrEnum
from itertools import chain
from threading import Lock
from typing import Any, NamedTuple

from django.db.models import Count
from django.dispatch import Signal

from ..ledger.rollups import QUARTER_HOUR, SWEEP_PAGES, cover, is_url
from ..ledger.totals import add_requests
from ..models import Coverage, LogHead, Tally, sql
from ..models.rollups import Facet, Labels, local_time
from ..protocol.columns import MAX_PATH_LENGTH, column_path
from ..protocol.decision import Caller, Proof
from ..protocol.money import Price
from ..protocol.refusals import Code
from ..protocol.terms import Block, Purpose
from .existence import ServedPages, look_up

KEEP = timedelta(days=400)
# How many days must have counts before tidying believes that the date has leapt forward.
DAYS_TO_CONFIRM = 14
# Between two flushes. Further outcomes lose their section, and a stranger's its operator.
MAX_PENDING = 20_000
# Between two flushes. The page of a further 402 is known to exist only if it has been served.
MAX_LOOK_UPS = 500
# Named each day. Known operators and named crawlers always are.
MAX_STRANGERS = 50
# Kept for a day that is over: the busiest.
MAX_SECTIONS = 100
OTHER = "*"
_READERS = Tally.SUMS.index("readers")

# Sent in the transaction that saves a `day`'s tallies. `counts` yields each `Outcome` that is kept
# under its own name, with its column of `Tally` and how often it came.
tallies_saved = Signal()


class Result(StrEnum):
    """How a request ended, if not with a refusal code."""

    PASSED = "passed"
    RECEIPTED = "receipted"
    CHARGED = "charged"
    UNDELIVERED = "undelivered"


# Anyone can send a crawler's name, so a mere claim is held against nobody.
PROVEN = Proof.SIGNED, Proof.TOKEN, Proof.ADDRESS, Proof.VERIFIED
_NO_PROOF, _PASSED, _ASKED = Proof.NONE, Result.PASSED, Code.PAYMENT_REQUIRED


class Outcome(NamedTuple):
    site: int
    section: str
    proof: str
    outcome: str
    observed: bool = False
    # A URL whose signature verified, or a named crawler's name: a forger can invent neither.
    operator: str = ""
    purpose: str = ""
    unpaid: Price | None = None
    # Set for a 402 at an address that is not known to exist.
    is_unsure: bool = False


# An outcome's fields as a plain tuple, which is all that a request has time to make.
_Fields = tuple[int, str, str, str, bool, str, str, Price | None, bool]
_Sums = defaultdict[Labels, list[int]]
# Each key starts with the quarter of an hour in which the request came, which fixes its day.
_Counts = defaultdict[tuple[float, _Fields], int]
_Referrals = Counter[tuple[float, tuple[str, ...]]]


class Tallies:
    def __init__(self, is_known: Callable[[str], bool] = lambda url: False) -> None:
        self._is_known = is_known
        self._counts: _Counts = defaultdict(int)
        self.served = ServedPages()
        # 402s with their paths, which are counted once the next flush has looked those up.
        self._in_question: defaultdict[tuple[float, _Fields, str], int] = defaultdict(int)
        self._referrals: _Referrals = Counter()
        self._pages: list[tuple[float, str, str]] = []
        self._lock = Lock()
        self._named: dict[tuple[Facet, date], set[str]] = {}
        self._tidied: date | None = None

    def note(
        self,
        now: float,
        site: int,
        block: Block,
        caller: Caller,
        outcome: str,
        unpaid: Price | None,
        path: str,
    ) -> None:
        """Count one request."""
        name, purpose = caller.name, caller.purpose or ""
        fields = site, block.section, caller.proof, outcome, block.observed, name, purpose, unpaid
        is_unsure = outcome is _ASKED and not block.observed and (site, path) not in self.served
        if is_unsure and len(path) <= MAX_PATH_LENGTH:
            key = now // QUARTER_HOUR, (*fields, True), path
            with self._lock:
                if len(self._in_question) < MAX_LOOK_UPS or key in self._in_question:
                    self._in_question[key] += 1
                    return
        self.count((*fields, is_unsure), now)

    def count_reader(self, now: float, site: int, block: Block) -> None:
        """Count a reader who was let through. This is `note`, in less time."""
        fields = site, block.section, _NO_PROOF, _PASSED, block.observed, "", "", None, False
        self.count(fields, now)

    def count(self, outcome: _Fields, now: float, times: int = 1) -> None:
        key = now // QUARTER_HOUR, outcome
        with self._lock:
            if len(self._counts) >= MAX_PENDING and key not in self._counts:
                outcome = Outcome(*outcome)
                operator = OTHER if self._is_stranger(outcome.operator) else outcome.operator
                key = key[0], outcome._replace(section=OTHER, operator=operator)
            self._counts[key] += times

    def count_referral(self, senders: tuple[str, ...], now: float) -> None:
        """Count a reader who came from a host of these operators and crawlers."""
        with self._lock:
            self._referrals[now // QUARTER_HOUR, senders] += 1

    def count_page(self, crawler: str, path: str, now: float) -> None:
        """Note what an agent fetched with no receipt. The sealer notes the rest."""
        with self._lock:
            if len(self._pages) < MAX_PENDING:
                self._pages.append((now, crawler, path))

    def flush(self, now: float) -> None:
        self._count_those_in_question()
        with self._lock:
            counts, self._counts = self._counts, defaultdict(int)
            referrals, self._referrals = self._referrals, Counter()
            pages, self._pages = self._pages, []
        try:
            if counts or referrals:
                self._save(counts, referrals)
        except Exception:
            for (quarter, outcome), times in counts.items():
                self.count(outcome, quarter * QUARTER_HOUR, times)
            with self._lock:
                self._referrals.update(referrals)
            raise
        if pages:
            _save_pages(pages)
        if (today := local_time(now).date()) != self._tidied:
            self._named = {key: named for key, named in self._named.items() if key[1] == today}
            _tidy(_confirmed(today))
            if self._tidied:
                self.served.start_a_day()
            self._tidied = today

    def _count_those_in_question(self) -> None:
        with self._lock:
            asked, self._in_question = self._in_question, defaultdict(int)
        found = look_up({(fields[0], path) for _, fields, path in asked})
        for (quarter, fields, path), times in asked.items():
            page = fields[0], path
            is_unsure = page not in found and page not in self.served
            self.count((*fields[:-1], is_unsure), quarter * QUARTER_HOUR, times)

    def _save(self, counts: _Counts, referrals: _Referrals) -> None:
        days: defaultdict[date, _Sums] = defaultdict(_no_sums)
        quarters: defaultdict[float, dict[_Fields, int]] = defaultdict(dict)
        for (quarter, outcome), times in counts.items():
            quarters[quarter][outcome] = times
        named: defaultdict[date, list[Iterable[Any]]] = defaultdict(list)
        for quarter, some in quarters.items():
            moment = local_time(quarter * QUARTER_HOUR)
            names = self._add_outcomes(days[moment.date()], moment, some)
            named[moment.date()].append(_under_own_names(some, names))
        for (quarter, senders), times in referrals.items():
            day = local_time(quarter * QUARTER_HOUR).date()
            for name in {"", *self._names(Facet.REFERRAL, day, senders).values()}:
                days[day][Labels(Facet.REFERRAL.value, name)][_READERS] += times
        with Tally.atomic():
            # In one order everywhere, so that two workers cannot deadlock.
            for day in sorted(days):
                Tally.add(day, days[day])
                tallies_saved.send(Tally, day=day, counts=chain(*named[day]))
            add_requests(days.values())

    def _add_outcomes(
        self, sums: _Sums, moment: datetime, counts: dict[_Fields, int]
    ) -> dict[str, str]:
        """Return the name that each operator is kept under."""
        # Summed without the section first, since that is what makes outcomes many.
        kinds: Counter[Any] = Counter()
        examples: dict[Any, tuple[Outcome, int]] = {}
        for outcome, times in zip(map(Outcome._make, counts), counts.values(), strict=True):
            if (kind := outcome[2:]) not in examples:
                examples[kind] = outcome, Tally.SUMS.index(_column(outcome))
            kinds[kind] += times
            section = Labels(Facet.SECTION.value, outcome.section, site=outcome.site)
            sums[section][examples[kind][1]] += times
        operators = (each.operator for each, _ in examples.values())
        names = self._names(Facet.OPERATOR, moment.date(), operators)
        for kind, (outcome, column) in examples.items():
            for labels in _labels(outcome, names[outcome.operator], moment.hour):
                sums[labels][column] += kinds[kind]
        return names

    def _names(self, facet: Facet, day: date, operators: Iterable[str]) -> dict[str, str]:
        """Return the name to store for each operator. The limit holds across workers."""
        names = {operator: operator for operator in operators}
        named = self._named.setdefault((facet, day), set())
        new = [name for name in names if name not in named and self._is_stranger(name)]
        if new and len(named) < MAX_STRANGERS:
            stored = Tally.objects.filter(facet=facet, day=day).values_list("name", flat=True)
            named.update(filter(self._is_stranger, stored.distinct()))
        for name in new:
            if len(named) < MAX_STRANGERS:
                named.add(name)
            elif name not in named:
                names[name] = OTHER
        return names

    def _is_stranger(self, name: str) -> bool:
        return is_url(name) and not self._is_known(name)


def _no_sums() -> _Sums:
    return defaultdict(lambda: [0] * len(Tally.SUMS))


def _under_own_names(
    counts: dict[_Fields, int], names: dict[str, str]
) -> Iterator[tuple[Outcome, str, int]]:
    for outcome, times in zip(map(Outcome._make, counts), counts.values(), strict=True):
        if names[outcome.operator] not in ("", OTHER):
            yield outcome, _column(outcome), times


def _save_pages(pages: list[tuple[float, str, str]]) -> None:
    days: defaultdict[date, list[tuple[str, str]]] = defaultdict(list)
    for now, crawler, path in pages:
        days[local_time(now).date()].append((crawler, column_path(path)))
    with LogHead.locked():
        for day, fetches in days.items():
            cover(day, fetches)


def _column(outcome: Outcome) -> str:
    match outcome.outcome:
        case Result.PASSED if outcome.proof == Proof.NONE:
            return "readers"
        case Result.PASSED | Result.RECEIPTED:
            return "free"
        case Result.CHARGED:
            return "would_pay" if outcome.observed else "paid"
        case Result.UNDELIVERED:
            return "undelivered"
    return "would_refuse" if outcome.observed else "refused"


def _labels(outcome: Outcome, name: str, hour: int) -> Iterator[Labels]:
    purpose, proof = str(outcome.purpose), str(outcome.proof)
    yield Labels(Facet.HOUR.value, str(hour))
    yield Labels(Facet.KIND.value, "", purpose, proof)
    if name:
        yield Labels(Facet.OPERATOR.value, name, purpose, proof)
        yield Labels(Facet.TOTAL.value, name)
        if purpose == Purpose.SEARCH and proof in PROVEN:
            yield Labels(Facet.SEARCH.value, name)
    if _column(outcome) in ("refused", "would_refuse"):
        yield Labels(Facet.REFUSAL.value, str(outcome.outcome))
    # A voucher that is turned down mostly follows a first 402, which has counted the price.
    if outcome.unpaid and (outcome.observed or outcome.outcome == Code.PAYMENT_REQUIRED):
        micros, currency = outcome.unpaid
        facet = Facet.UNSURE_PRICE if outcome.is_unsure else Facet.PRICE
        yield Labels(facet.value, name, purpose, proof, micros=micros, currency=currency)


def _confirmed(today: date) -> date:
    """Return the date to tidy by, so that a clock that is briefly far ahead deletes nothing.

    It counts on from an earlier day, by one for each day since that has counts.
    """
    earlier = Tally.objects.filter(facet=Facet.HOUR, day__lt=today).order_by("-day")
    days = list(earlier.values_list("day", flat=True).distinct()[:DAYS_TO_CONFIRM])
    return days[-1] + timedelta(len(days)) if days else today


def _tidy(today: date) -> None:
    sql.delete(Tally.objects.filter(facet__in=list(Facet), day__lt=today - KEEP))
    sql.delete(Coverage.objects.filter(day__lt=today - KEEP))
    # Yesterday's last receipts may still be waiting for the sealer.
    sql.delete(Coverage.objects.filter(day__lt=today - timedelta(1), pages__lt=SWEEP_PAGES))
    sections = Tally.objects.filter(facet=Facet.SECTION, day__lt=today).exclude(name=OTHER)
    crowded = sections.values("day").annotate(rows=Count("*")).filter(rows__gt=MAX_SECTIONS)
    for day in list(crowded.values_list("day", flat=True)):
        with LogHead.locked():
            rows = sections.filter(day=day).select_for_update().order_by("key")
            # By crawlers' requests, which follow the readers' in SUMS.
            ranked = sorted(rows.values_list("pk", *Tally.SUMS), key=lambda row: -sum(row[2:]))
            if rest := ranked[MAX_SECTIONS:]:
                sql.delete(rows.exclude(pk__in=[row[0] for row in ranked[:MAX_SECTIONS]]))
                sums = [sum(column) for column in zip(*rest, strict=True)][1:]
                Tally.add(day, {Labels(Facet.SECTION.value, OTHER): sums})
