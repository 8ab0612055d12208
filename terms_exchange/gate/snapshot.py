"""Terms, operators and issuers, compiled into memory so that requests need not query for them."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple, Self, cast

from django.conf import settings
from django.db import connections
from django.dispatch import Signal
from django.http import HttpRequest
from django.http.request import split_domain_port

from ..crawlers.index import CrawlerIndex
from ..dialects.robots import Agent
from ..ledger.payments import Deal
from ..ledger.signing import active_key
from ..models import Crawler, Generation, Issuer, Operator, Origin, PathRule, Revision
from ..protocol import terms_txt
from ..protocol.keys import KeySet, PrivateKey
from ..protocol.paths import Matcher
from ..protocol.terms import Block, Payment, Purpose, Terms
from ..protocol.urls import authority_of, normalize_authority
from ..publishing.prefixes import add_languages, language_prefixes
from .referrals import Referrers

# Each receiver returns a `Deal` for each operator that has an account with it, by URL.
collect_deals = Signal()


class Address(NamedTuple):
    """Where a request was sent."""

    scheme: str
    authority: str
    # False when only a wildcard in ALLOWED_HOSTS let the host in: it may be somebody else's.
    is_ours: bool

    @property
    def origin(self) -> str:
        return f"{self.scheme}://{self.authority}"


class Offer(NamedTuple):
    """What a refusal says of the site."""

    terms_id: str
    payments: tuple[Payment, ...]
    contact: str


class Site:
    """One origin's published terms."""

    def __init__(self, origin: Origin, previous: "Site | None", observed: frozenset[str]) -> None:
        self.pk: int = origin.pk
        self.url = origin.url
        self.urls = origin.urls
        self.contact = origin.contact
        revision = cast(Revision, origin.revision)
        mode = origin.observe, origin.observe_closed, observed
        # With the time, because a rollback or a restored backup can use a key again.
        self._inputs = origin.revision_id, revision.created_at, mode
        self._addresses = {
            authority_of(url): Address(url.partition(":")[0], authority_of(url), is_ours=True)
            for url in self.urls
        }
        self.terms: Terms
        # Those of the terms, marked where they are only observed.
        self.blocks: tuple[Block, ...]
        self.matcher: Matcher
        if previous and previous._inputs == self._inputs:
            self.terms, self.matcher = previous.terms, previous.matcher
            self.blocks = previous.blocks
            return
        self.terms = terms_txt.parse(revision.text)
        self.blocks = tuple(
            replace(
                block,
                section=block.path,
                observed=block.path in observed or origin.observes(closed=block.is_closed),
            )
            for block in self.terms.blocks
        )
        self.matcher = Matcher(
            add_languages(self.blocks, language_prefixes()),
            # MySQL finds the page "premium" by the slug "PREMIUM".
            ignore_case=any(connection.vendor == "mysql" for connection in connections.all()),
        )

    @cached_property
    def offer(self) -> Offer:
        return Offer(self.terms.id, self.terms.payments, self.contact)

    def is_same_as(self, other: "Site") -> bool:
        return self.terms is other.terms and all(
            getattr(self, name) == getattr(other, name) for name in ("url", "urls", "contact")
        )

    def address_of(self, request: HttpRequest) -> Address:
        meta = request.META
        if "HTTP_X_FORWARDED_HOST" not in meta and meta.get("HTTP_HOST") in self._addresses:
            return self._addresses[meta["HTTP_HOST"]]
        host = request.get_host().lower()
        # The recorded scheme is the public one, whatever a proxy makes the request look like.
        for scheme in ("https", "http"):
            address = self._addresses.get(normalize_authority(host, scheme))
            if address and address.scheme == scheme:
                return address
        return request_address(request)

    def audiences(self, address: Address) -> Collection[str]:
        """Return the authorities that a token's `aud` may name: none, if the site cannot know."""
        if self.url:
            return self._addresses.keys()
        return [address.authority] if address.is_ours else []


def request_address(request: HttpRequest) -> Address:
    scheme = request.scheme or "http"
    authority = normalize_authority(request.get_host(), scheme)
    return Address(scheme, authority, is_ours="*" not in settings.ALLOWED_HOSTS)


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


@dataclass
class Snapshot:
    generation: str = ""
    sites: list[Site] = field(default_factory=list)
    operators: dict[str, Standing] = field(default_factory=dict)
    # By kind and URL.
    issuers: dict[tuple[str, str], KeySource] = field(default_factory=dict)
    crawlers: CrawlerIndex = field(default_factory=CrawlerIndex)
    # The crawlers that robots.txt names.
    agents: tuple[Agent, ...] = ()
    referrers: Referrers = field(default_factory=Referrers)
    deals: dict[str, Deal] = field(default_factory=dict)

    @classmethod
    def load(cls, previous: "Snapshot | None" = None) -> "Snapshot":
        """Return `previous` if nothing was edited since, and otherwise compile anew."""
        # Read first: an edit that lands during the load then causes one more load.
        generation = Generation.current()
        if previous and previous.generation == generation:
            return previous
        snapshot = cls(
            generation,
            list(_load_sites(previous.sites if previous else [])),
            {row.url: Standing.of(row) for row in Operator.objects.filter(known=True)},
            {
                (row.kind, row.url): KeySource(row.keys_url, row.pinned())
                for row in Issuer.objects.all()
            },
            CrawlerIndex.load(),
            agents=tuple(
                Agent(row.name, Purpose(row.purpose), bool(row.addresses_url), row.robots_only)
                for row in Crawler.objects.filter(enabled=True).exclude(purpose="")
            ),
        )
        for _, deals in collect_deals.send(cls):
            snapshot.deals |= cast(dict[str, Deal], deals)
        snapshot.load_referrers()
        return snapshot

    def load_referrers(self) -> None:
        """Also due now and then, since a stranger's arrival is no edit."""
        self.referrers = Referrers.load(url for site in self.sites for url in site.urls)

    @cached_property
    def signing_key(self) -> PrivateKey:
        return active_key()

    def site_for(self, request: HttpRequest) -> Site | None:
        if len(self.sites) > 1:
            return self.site_at(request.get_host())
        return self.sites[0] if self.sites else None

    def site_at(self, host: str) -> Site | None:
        """Go by host and port, then by host alone, since other ports reach the same pages."""
        domain, port = split_domain_port(host)
        site = self._by_host.get(f"{domain}:{port}") or self._by_host.get(domain)
        return site or next(iter(self.sites), None)

    @cached_property
    def _by_host(self) -> dict[str, Site]:
        exact = {authority_of(url): site for site in reversed(self.sites) for url in site.urls}
        return {split_domain_port(host)[0]: site for host, site in exact.items()} | exact


def _load_sites(previous: list[Site]) -> Iterable[Site]:
    by_pk = {site.pk: site for site in previous}
    observed = list(PathRule.objects.filter(observe=True).values_list("origin", "path"))
    published = Origin.objects.exclude(revision=None).select_related("revision")
    for origin in published.defer("revision__text"):
        paths = frozenset(path for pk, path in observed if pk == origin.pk)
        old = by_pk.get(origin.pk)
        site = Site(origin, old, paths)
        # The generated files are cached by `Site`, and are slow to make for large terms.
        yield old if old and site.is_same_as(old) else site
