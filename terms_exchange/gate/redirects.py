"""Telling a redirect that hands over a file from one that only leads to another page."""

import re
from contextlib import suppress
from http import HTTPStatus
from urllib.parse import SplitResult, parse_qsl, unquote, urljoin, urlsplit

from django.conf import settings
from django.http import HttpRequest, HttpResponseBase
from django.shortcuts import resolve_url
from django.urls import NoReverseMatch, is_valid_path

from .message import mount_of
from .snapshot import Site

_PERMANENT = (HTTPStatus.MOVED_PERMANENTLY, HTTPStatus.PERMANENT_REDIRECT)
# OAuth, OpenID Connect, SAML and CAS each name the site that asks for a sign-in.
_SIGN_IN_PARAMETERS = frozenset({"client_id", "redirect_uri", "SAMLRequest", "service"})
# As in X-Amz-Signature, Azure's sig, and the md5 and expires of nginx's secure_link.
_SIGNED_LINK_PARAMETER = re.compile("sig|token|hmac|md5|expires", re.IGNORECASE)


def hands_over(request: HttpRequest, response: HttpResponseBase, site: Site) -> bool:
    """Tell whether following a redirect gets the content with no further request to the gate."""
    here = urlsplit(request.build_absolute_uri())
    try:
        target = urlsplit(urljoin(here.geturl(), response.get("Location", "")))
    except ValueError:
        return False
    added = dict(set(parse_qsl(target.query)) - set(parse_qsl(here.query)))
    if _is_sign_in(here, target, added):
        return False
    if target.hostname in {here.hostname, *(urlsplit(url).hostname for url in site.urls)}:
        is_signed_link = any(map(_SIGNED_LINK_PARAMETER.search, added))
        return is_signed_link and not _is_gated(request, target, site)
    has_moved = response.status_code in _PERMANENT or target.path == here.path
    return not has_moved or any(map(_SIGNED_LINK_PARAMETER.search, added))


def _is_sign_in(here: SplitResult, target: SplitResult, added: dict[str, str]) -> bool:
    with suppress(NoReverseMatch):
        login = urlsplit(urljoin(here.geturl(), resolve_url(settings.LOGIN_URL)))
        if (target.hostname, target.path) == (login.hostname, login.path):
            return True
    if not _SIGN_IN_PARAMETERS.isdisjoint(added):
        return True
    # Any other sign-in page is told the way back, as in ?next=/news/story/.
    ways_back = (here.path, f"://{here.netloc}{here.path}")
    return any(
        value.partition("?")[0].removeprefix("https").removeprefix("http") in ways_back
        for value in added.values()
    ) and not any(map(_SIGNED_LINK_PARAMETER.search, added))


def _is_gated(request: HttpRequest, target: SplitResult, site: Site) -> bool:
    """Tell whether a page of this site has terms of its own, which then set its price."""
    path = unquote(target.path).removeprefix(mount_of(request))
    return bool(site.matcher.match(path) and is_valid_path(path, getattr(request, "urlconf", None)))
