"""What each operator took and gave back, and where that contradicts the purpose it declared."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import date
from typing import NamedTuple

from django.db.models import F, Sum

from ..ledger.rollups import SWEEP_PAGES
from ..models import Coverage
from ..models.rollups import Facet
from ..protocol.decision import Proof
from ..runtime.tallies import OTHER
from . import traffic
from .parties import Party, parties
from .periods import Period
from .traffic import Counts

SEARCH_FETCHES = 300
# People ask about the same pages again and again. A sweep takes each page once.
SWEEP_PERCENT_DIFFERENT = 80
# How many of the busiest are looked at for each kind of flag.
MAX_SUSPECTS = 400


class OperatorAudit(NamedTuple):
    """An operator's requests with one kind of proof."""

    party: Party
    proof: str
    purposes: list[str]
    counts: Counts
    # None where they cannot be counted, or are on the operator's better-proven account.
    visitors: int | None

    @property
    def pages_per_visitor(self) -> float | None:
        return self.counts.served / self.visitors if self.visitors else None


class NoReferrals(NamedTuple):
    party: Party
    fetches: int


class Sweep(NamedTuple):
    party: Party
    day: date
    folder: str
    pages: int
    fetches: int


class Audit(NamedTuple):
    accounts: list[OperatorAudit]
    # Whether less busy operators were left out.
    has_more: bool
    visitors: int
    # Sent by those that have no account here. One that several of them sent counts for each.
    others_visitors: int
    no_referrals: list[NoReferrals]
    sweeps: list[Sweep]


def audit(period: Period, limit: int) -> Audit:
    """Return the `limit` busiest operators' accounts, and the flags of any operator."""
    ranked = traffic.busiest_operators(period, limit + 1)
    busiest = ranked[:limit]
    visitors = traffic.referrals(period)
    searchers = {name: n for name, n in _searchers(period).items() if name not in visitors}
    sweeps = _sweeps(period)
    named = parties({*busiest, *searchers, *sweeps})
    return Audit(
        list(_accounts(period, [named[name] for name in busiest], visitors)),
        len(ranked) > limit,
        visitors.get("", 0),
        sum(visitors[name] for name in visitors.keys() - {"", *busiest}),
        [
            NoReferrals(party, fetches)
            for name, fetches in searchers.items()
            if (party := named[name]).hosts
            # A stranger's visitors may be among those that were counted under no name.
            and (party.is_known or OTHER not in visitors)
        ],
        [Sweep(named[name], *worst) for name, worst in sweeps.items()],
    )


def _accounts(
    period: Period, busiest: list[Party], visitors: dict[str, int]
) -> Iterator[OperatorAudit]:
    names = ["", *(party.name for party in busiest)]
    rows = traffic.tallies(Facet.OPERATOR, period).filter(name__in=names)
    parts: defaultdict[tuple[str, str], list[tuple[str, Counts]]] = defaultdict(list)
    for (name, proof, purpose), counts in traffic.summed(rows, "name", "proof", "purpose").items():
        parts[name, traffic.shown_proof(proof)].append((purpose, counts))
    for party in busiest:
        referred = visitors.get(party.name, 0 if party.hosts else None)
        for proof in Proof:
            if some := parts.get((party.name, proof)):
                some.sort(key=lambda part: -part[1].requests)
                purposes = list(dict.fromkeys(purpose for purpose, _ in some if purpose))
                yield OperatorAudit(
                    party, proof, purposes, Counts.total(c for _, c in some), referred
                )
                referred = None


def _searchers(period: Period) -> dict[str, int]:
    rows = traffic.tallies(Facet.SEARCH, period)
    served = Sum(F("free") + F("paid") + F("would_pay") + F("would_refuse"))
    fetches = rows.exclude(name=OTHER).values_list("name").annotate(served=served)
    return dict(fetches.filter(served__gte=SEARCH_FETCHES).order_by("-served")[:MAX_SUSPECTS])


def _sweeps(period: Period) -> dict[str, tuple[date, str, int, int]]:
    """Return each sweeping operator's largest sweep."""
    rows = Coverage.objects.filter(period.rows, pages__gte=SWEEP_PAGES)
    rows = rows.filter(pages__gte=F("fetches") * SWEEP_PERCENT_DIFFERENT / 100).order_by("-pages")
    largest: dict[str, tuple[date, str, int, int]] = {}
    for row in rows.values_list("operator", "day", "folder", "pages", "fetches"):
        if len(largest) < MAX_SUSPECTS:
            largest.setdefault(row[0], row[1:])
    return largest
