"""Whose address an editor has pasted."""

from django.conf import settings
from django.core.exceptions import ValidationError
from django.http.request import split_domain_port, validate_host
from django.utils.html import format_html
from django.utils.translation import gettext

from ...gate.message import mount_of
from ...protocol.urls import authority_of
from ...publishing.origins import site_at
from .inputs import ascii_host, split_address, typed_pattern
from .page import Page


def read_path(page: Page, text: str) -> str:
    """Return the stored form of a path, or of a pasted address if it is one of the page's site."""
    pattern = typed_pattern(text, mount=mount_of(page.request))
    if not (pasted := split_address(text).netloc):
        return pattern
    host = ascii_host(pasted)
    # Two sites can differ by www. or by a port alone, so the gate's own choice comes first.
    candidates = site_at(host, page.origins), *page.origins
    owner = next((each for each in candidates if each and _is_listed(host, each.urls)), None)
    if owner and owner != page.origin:
        raise ValidationError(
            format_html(
                '{} <a href="{}">{}</a>',
                gettext("%s is an address of another site.") % pasted,
                page.url("add", site=owner.pk, path=text),
                gettext("Add the path there"),
            )
        )
    if not _belongs_to_site(page, host):
        problem = gettext("%s is not an address of this site. If you mean a path, start it with /.")
        raise ValidationError(problem % pasted)
    return pattern


def _belongs_to_site(page: Page, host: str) -> bool:
    if _is_listed(host, page.origin.urls):
        return True
    # A site with no address answers at whichever ones Django serves. "*" names none of them.
    known = [each for each in settings.ALLOWED_HOSTS if each != "*"]
    known.append(_domain(page.request.get_host()))
    names = split_domain_port(host)[0], _domain(host)
    return not page.origin.url and any(validate_host(name, known) for name in names)


def _is_listed(host: str, urls: list[str]) -> bool:
    return _domain(host) in {_domain(authority_of(url)) for url in urls}


def _domain(host: str) -> str:
    return split_domain_port(host)[0].removeprefix("www.")
