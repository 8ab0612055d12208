"""`request.terms`: what the gate found out, for the site's views."""

from functools import cache
from typing import NamedTuple
from weakref import ref

from django.http import HttpRequest

from ..protocol.decision import Kind
from ..protocol.terms import Purpose, Use


class Grant(NamedTuple):
    kind: Kind = Kind.UNSIGNED
    operator: str | None = None
    purpose: Purpose | None = None
    use: Use | None = None
    subject: str | None = None
    scopes: frozenset[str] = frozenset()
    paid: bool = False


class _NeverCached:
    # A cache_page further in sets this flag again on a miss. It would store the unlocked page
    # under the very key that the per-site cache looks up for an anonymous reader.
    _cache_update_cache = property(lambda self: False, lambda self, value: None)


@cache
def _never_cached(request_class: type) -> type[HttpRequest]:
    return type(request_class.__name__, (request_class, _NeverCached), {})


class RequestTerms:
    """A page that reads any of this depends on who asked, so it is kept out of Django's caches."""

    grant = Grant()
    # For caches other than Django's, such as a CMS's.
    consulted = False
    # Whether a paywall was asked about this request, and whether any let it through.
    has_paywall = False
    unlocked = False
    _waived = False

    def __init__(self, request: HttpRequest) -> None:
        # Weakly: a cycle would keep each request in memory until the collector ran.
        self._request = ref(request)

    @property
    def kind(self) -> Kind:
        return self._consult().kind

    @property
    def operator(self) -> str | None:
        """The URL of the operator whose signature verified."""
        return self._consult().operator

    @property
    def purpose(self) -> Purpose | None:
        return self._consult().purpose

    @property
    def use(self) -> Use | None:
        return self._consult().use

    @property
    def subject(self) -> str | None:
        """The pseudonym of the person whom an agent acts for."""
        return self._consult().subject

    @property
    def scopes(self) -> frozenset[str]:
        return self._consult().scopes

    @property
    def paid(self) -> bool:
        """Whether the price is met: held, to be charged on delivery, or waived by a free deal."""
        return self._consult().paid

    @property
    def waived(self) -> bool:
        return self._waived or (self.has_paywall and not self.unlocked)

    def waive(self) -> None:
        """Say that this response is not the content, such as a teaser: no receipt, no charge."""
        self._consult()
        self._waived = True

    # Keeps a template that loops over or prints this object from waiving by accident.
    waive.alters_data = True  # type: ignore[attr-defined]

    def enter_paywall(self, request: HttpRequest) -> None:
        """Keep the page out of Django's caches for good. `request` may wrap ours, as DRF's does."""
        self.has_paywall = True
        for each in (self._request(), request):
            if each and not isinstance(each, _NeverCached):
                each.__class__ = _never_cached(each.__class__)  # type: ignore[arg-type]

    def _consult(self) -> Grant:
        self.consulted = True
        # The flag by which cache_page and UpdateCacheMiddleware decide whether to store a page.
        if request := self._request():
            request._cache_update_cache = False  # type: ignore[attr-defined]
        return self.grant
