"""Which of a CMS's sites a request can reach under each origin's terms."""

from collections.abc import Sequence
from contextlib import suppress
from urllib.parse import urlsplit

from ...models import Origin
from ...protocol.urls import check_url
from .adapter import CmsSite


def sites_under(origin: Origin, sites: Sequence[CmsSite]) -> list[CmsSite]:
    """Go by host name alone: a client chooses the port in its Host header."""
    own = {host_of(url) for url in origin.urls}
    hosts = [host_of(site.url) for site in sites]
    is_first = not Origin.objects.filter(pk__lt=origin.pk).exists()
    strays = _unclaimed(sites) if is_first else []
    reaches_default = is_first or any(hosts.count(host) != 1 for host in own)
    return [
        site
        for site in sites
        if host_of(site.url) in own or site in strays or (site.is_default and reaches_default)
    ]


def without_origin(sites: Sequence[CmsSite]) -> list[CmsSite]:
    """Return the sites that have the first origin's terms only for want of their own."""
    defaults = {host_of(site.url) for site in sites if site.is_default}
    return [site for site in _unclaimed(sites) if host_of(site.url) not in defaults]


def by_address(some: Sequence[CmsSite], sites: Sequence[CmsSite]) -> dict[str, list[CmsSite]]:
    """Group `some` by the address of the origin that they could be given, or else under ""."""
    addresses: dict[str, str] = {}
    for site in without_origin(sites) if len(sites) > 1 else ():
        with suppress(ValueError):
            addresses.setdefault(host_of(site.url), check_url(site.url))
    groups: dict[str, list[CmsSite]] = {}
    for site in some:
        groups.setdefault(addresses.get(host_of(site.url), ""), []).append(site)
    return groups


def host_of(url: str) -> str:
    return (urlsplit(url).hostname or "").removesuffix(".")


def _unclaimed(sites: Sequence[CmsSite]) -> list[CmsSite]:
    taken = {host_of(url) for origin in Origin.objects.all() for url in origin.urls}
    return [site for site in sites if host_of(site.url) not in taken]
