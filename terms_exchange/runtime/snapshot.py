"""Terms, operators and issuers, compiled into memory so that requests need not query for them."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, Self

from django.core.exceptions import DisallowedHost
from django.http import HttpRequest
from django.http.request import split_domain_port

from ..crawlers.index import RELEASED_COLUMNS, CrawlerIndex
from ..dialects.robots import Agent
from ..ledger.signing import public_keys
from ..models import Generation, Issuer, Operator, Origin, PathRule, Revision
from ..payments import registry
from ..payments.buyers import Buyers, load_buyers
from ..payments.contract import PaymentMethod, RemoteMethod
from ..protocol.keys import KeySet, PrivateKey
from ..protocol.money import Price
from ..protocol.terms import Purpose
from ..protocol.urls import authority_of, directory_of
from ..publishing.changes import read_revision
from .referrals import Referrers
from .sites import Site


class KeySource(NamedTuple):
    url: str
    pinned: KeySet | None = None


class Standing(NamedTuple):
    """What staff have said about an operator."""

    keys: KeySource
    approved: bool = False
    revoked: bool = False
    rate_limit: int | None = None
    purpose: Purpose | None = None
    known: bool = False

    @classmethod
    def of(cls, operator: Operator) -> Self:
        return cls(
            KeySource(operator.keys_url, operator.pinned()),
            approved=operator.standing == Operator.Standing.APPROVED,
            revoked=operator.standing == Operator.Standing.REVOKED,
            rate_limit=operator.rate_limit,
            purpose=Purpose(operator.purpose) if operator.purpose else None,
            known=True,
        )


class WaysToPay(NamedTuple):
    """The methods that take a currency."""

    names: tuple[str, ...]
    # Those that need no signature.
    remote: list[RemoteMethod]


@dataclass
class Snapshot:
    # None unless it was read from the database.
    generation: str | None = None
    sites: list[Site] = field(default_factory=list)
    crawlers: CrawlerIndex = field(default_factory=CrawlerIndex)
    referrers: Referrers = field(default_factory=Referrers)
    # Each of these is None if it could not be read. The requests that need it then get a 503.
    operators: dict[str, Standing] | None = None
    payment_methods: list[PaymentMethod] | None = None
    buyers: Buyers = field(default_factory=Buyers)
    # By kind and URL.
    issuers: dict[tuple[str, str], KeySource] = field(default_factory=dict)
    # The site's own, for when the database does not answer.
    public_keys: KeySet = field(default_factory=KeySet)
    # Why a part is missing, such as a migration that has yet to run.
    error: Exception | None = None
    # Read when a request first needs it, since the first reading makes the key.
    signing_key: PrivateKey | None = None
    # The answers that `gate.unsigned` has made from these terms.
    refusals: dict[object, Any] = field(default_factory=dict)
    _ways_to_pay: dict[str, WaysToPay] = field(default_factory=dict)

    @classmethod
    def load(cls, previous: "Snapshot | None" = None) -> "Snapshot":
        """Return `previous` if nothing was edited since, and otherwise compile anew."""
        # Read first: an edit that lands during the load then causes one more load.
        generation = Generation.current()
        previous = previous or cls()
        if previous.generation == generation and not previous.error:
            return previous
        snapshot = cls(generation, crawlers=previous.crawlers)
        fully_observed = set()
        with snapshot._part():
            fully_observed = set(
                Origin.objects.filter(observe_closed=True).values_list("pk", flat=True)
            )
        snapshot.sites = list(_load_sites(previous.sites, fully_observed))
        with snapshot._part():
            snapshot.crawlers = CrawlerIndex.load()
        if snapshot.error and not any(snapshot.crawlers):
            with snapshot._part():
                snapshot.crawlers = CrawlerIndex.load(RELEASED_COLUMNS)
        with snapshot._part():
            issuers, known = Issuer.objects.all(), Operator.objects.filter(known=True)
            snapshot.issuers = {
                (row.kind, row.url): KeySource(row.keys_url, row.pinned()) for row in issuers
            }
            snapshot.operators = {row.url: Standing.of(row) for row in known}
        with snapshot._part():
            snapshot.buyers = load_buyers()
            snapshot.payment_methods = [method() for method in registry.methods()]
        with snapshot._part():
            snapshot.public_keys = public_keys()
            snapshot.load_referrers()
        return snapshot

    def load_referrers(self) -> None:
        """Also due now and then, since a stranger's arrival is no edit."""
        our_urls = (url for site in self.sites for url in site.urls)
        self.referrers = Referrers.load(self.crawlers, our_urls)

    def standing_of(self, operator: str) -> Standing:
        standing = self.operators.get(operator) if self.operators else None
        return standing or Standing(KeySource(directory_of(operator)))

    def site_for(self, request: HttpRequest) -> Site | None:
        if len(self.sites) > 1:
            # A health check may give an address as its Host. It is for Django to refuse that.
            with suppress(DisallowedHost):
                return self.site_at(request.get_host())
        return self.sites[0] if self.sites else None

    def site_at(self, host: str) -> Site | None:
        """Go by host and port, then by host alone, since other ports reach the same pages."""
        domain, port = split_domain_port(host)
        site = self._by_host.get(f"{domain}:{port}") or self._by_host.get(domain)
        return site or next(iter(self.sites), None)

    def can_pay_unsigned(self, price: Price) -> bool:
        return bool(self.ways_to_pay(price.currency).remote)

    def ways_to_pay(self, currency: str) -> WaysToPay:
        if currency not in self._ways_to_pay:
            methods = [each for each in self.payment_methods or () if each.takes(currency)]
            remote = [each for each in methods if isinstance(each, RemoteMethod)]
            self._ways_to_pay[currency] = WaysToPay(tuple(each.name for each in methods), remote)
        return self._ways_to_pay[currency]

    @cached_property
    def agents(self) -> tuple[Agent, ...]:
        """Return the crawlers as robots.txt sees them."""
        return tuple(
            Agent(each.name, each.purpose, each.is_verifiable, each.robots_only, choice=each.choice)
            for each in self.crawlers
        )

    @cached_property
    def has_unsigned_buyers(self) -> bool:
        return bool(self.buyers.crawlers or self.buyers.takes_tokens)

    @cached_property
    def remote_methods(self) -> list[RemoteMethod]:
        return [each for each in self.payment_methods or () if isinstance(each, RemoteMethod)]

    @cached_property
    def _by_host(self) -> dict[str, Site]:
        exact = {authority_of(url): site for site in reversed(self.sites) for url in site.urls}
        return {split_domain_port(host)[0]: site for host, site in exact.items()} | exact

    @contextmanager
    def _part(self) -> Iterator[None]:
        """Load something that readers can do without."""
        try:
            yield
        except Exception as error:
            self.error = error


def _load_sites(previous: list[Site], fully_observed: set[int]) -> Iterator[Site]:
    """Read only columns that every release has, so that terms hold before `migrate` has run."""
    by_pk = {site.pk: site for site in previous}
    observed_paths = list(PathRule.objects.filter(observe=True).values_list("origin", "path"))
    # With the revision's time, because a rollback or a restored backup can use a key again.
    columns = "pk", "url", "aliases", "contact", "observe", "revision", "revision__created_at"
    row: Any
    for row in Origin.objects.exclude(revision=None).values_list(*columns, named=True):
        observed = {path for pk, path in observed_paths if pk == row.pk}
        mode = Origin(observe=row.observe, observe_closed=row.pk in fully_observed)
        version = row, mode.observe_closed, observed
        if (old := by_pk.get(row.pk)) and old.version == version:
            # The generated files are cached by `Site`, and are slow to make for large terms.
            yield old
            continue
        text = Revision.objects.values_list("text", flat=True).get(pk=row.revision)
        terms = read_revision(text, old.terms.blocks if old else ())
        blocks = terms.blocks if mode.observe else ()
        by_mode = {block.path for block in blocks if mode.observes(closed=block.is_closed)}
        yield Site(row.pk, row.url, row.aliases, row.contact, terms, observed | by_mode, version)
