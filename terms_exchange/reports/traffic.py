"""Requests over time, and by operator, purpose, proof, section and reason for refusal."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import date
from functools import reduce
from operator import add
from typing import Any, NamedTuple, Self

from django.db.models import F, QuerySet, Sum

from ..models import Tally
from ..models.rollups import Facet
from ..protocol.decision import Proof
from ..runtime.tallies import OTHER
from .periods import Period


class Counts(NamedTuple):
    """A tally's sums."""

    readers: int = 0
    free: int = 0
    paid: int = 0
    refused: int = 0
    would_pay: int = 0
    would_refuse: int = 0
    undelivered: int = 0

    @classmethod
    def total(cls, parts: Iterable["Counts"]) -> Self:
        return cls(*map(sum, zip(*parts, strict=True)))

    def without(self, parts: Iterable["Counts"]) -> "Counts":
        """Never below zero, though a flush may land between two queries."""
        listed = Counts.total(parts)
        return Counts(*(max(0, whole - part) for whole, part in zip(self, listed, strict=True)))

    @property
    def requests(self) -> int:
        """All but the readers' requests."""
        return sum(self) - self.readers

    @property
    def served(self) -> int:
        return self.free + self.paid + self.would_pay + self.would_refuse


_SUMS = [Sum(name) for name in Counts._fields]
_REQUESTS = Sum(reduce(add, [F(name) for name in Counts._fields if name != "readers"]))


def tallies(facet: Facet, period: Period) -> QuerySet[Tally]:
    return Tally.objects.filter(period.rows, facet=facet)


def summed(
    rows: QuerySet[Tally], *by: str, busiest: int | None = None
) -> dict[tuple[Any, ...], Counts]:
    groups: Any = rows.values_list(*by).annotate(*_SUMS)
    if busiest:
        groups = groups.alias(requests=_REQUESTS).order_by("-requests", *by)[:busiest]
    return {row[: len(by)]: Counts(*row[len(by) :]) for row in groups}


def by_day(period: Period) -> dict[date, Counts]:
    found = summed(tallies(Facet.HOUR, period), "day")
    return {day: found.get((day,), Counts()) for day in period.days}


def by_hour(period: Period) -> dict[int, Counts]:
    found = summed(tallies(Facet.HOUR, period), "name")
    return {hour: found.get((str(hour),), Counts()) for hour in range(24)}


def by_purpose_and_proof(period: Period) -> tuple[dict[str, Counts], dict[str, Counts]]:
    purposes: defaultdict[str, list[Counts]] = defaultdict(list)
    proofs: defaultdict[str, list[Counts]] = defaultdict(list)
    for (purpose, proof), counts in summed(tallies(Facet.KIND, period), "purpose", "proof").items():
        purposes[purpose].append(counts)
        proofs[shown_proof(proof)].append(counts)
    return _ranked(purposes), _ranked(proofs)


def by_refusal(period: Period) -> dict[str, Counts]:
    found = summed(tallies(Facet.REFUSAL, period), "name")
    return _ranked({code: [counts] for (code,), counts in found.items()})


def by_section(period: Period, limit: int) -> dict[tuple[int, str], Counts]:
    """Return the busiest sections, by site and path."""
    rows = tallies(Facet.SECTION, period).exclude(name=OTHER)
    found = summed(rows, "site", "name", busiest=limit)
    return {(site, path): counts for (site, path), counts in found.items() if counts.requests}


def busiest_operators(period: Period, limit: int) -> list[str]:
    rows = tallies(Facet.TOTAL, period).exclude(name=OTHER).values_list("name", flat=True)
    return list(rows.annotate(requests=_REQUESTS).order_by("-requests", "name")[:limit])


def referrals(period: Period) -> dict[str, int]:
    """Return visitors by who referred them. The empty name has each of those visitors once."""
    return dict(tallies(Facet.REFERRAL, period).values_list("name").annotate(Sum("readers")))


def shown_proof(proof: str) -> str:
    return Proof.CLAIMED if proof == Proof.UNCHECKED else proof


def _ranked(groups: dict[str, list[Counts]]) -> dict[str, Counts]:
    totals = [(name, Counts.total(parts)) for name, parts in groups.items()]
    totals.sort(key=lambda item: (-item[1].requests, item[0]))
    return {name: counts for name, counts in totals if counts.requests}
