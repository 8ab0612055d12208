"""Telling a redirect that hands over a file from one that only leads to another page."""

import re
from contextlib import suppress
from http import HTTPStatus
from posixpath import splitext
from urllib.parse import SplitResult, parse_qsl, unquote, urljoin, urlsplit

from django.conf import settings
from django.http import HttpRequest, HttpResponseBase
from django.shortcuts import resolve_url
from django.urls import NoReverseMatch, is_valid_path

from ..runtime.sites import Site
from .message import mount_of

_PERMANENT = (HTTPStatus.MOVED_PERMANENTLY, HTTPStatus.PERMANENT_REDIRECT)
# OAuth, OpenID Connect and SAML each name the site that asks for a sign-in.
_SIGN_IN_PARAMETERS = frozenset({"client_id", "redirect_uri", "SAMLRequest"})
_SIGN_IN_PATH = re.compile(r"/(?:log|sign)[-_]?[io]n/?$", re.IGNORECASE)
# As in X-Amz-Signature, Azure's sig, and the md5 and expires of nginx's secure_link.
_SIGNED_LINK_PARAMETER = re.compile(
    r"(?!.*[cx]srf).*(?:(?<![a-z])sig|signature|token|hmac|md5|expires)(?![a-z]).*", re.IGNORECASE
)
_LANGUAGE_PREFIX = re.compile(r"^/[a-z]{2}(?:-[a-z]{2,4})?(?=/)", re.IGNORECASE)


def hands_over(request: HttpRequest, response: HttpResponseBase, site: Site) -> bool:
    """Tell whether following a redirect gets the content with no further request to the gate."""
    here = urlsplit(request.build_absolute_uri())
    try:
        target = urlsplit(urljoin(here.geturl(), response.get("Location", "")))
        is_this_site = _server(target) in {_server(here), *map(_server, map(urlsplit, site.urls))}
    except ValueError:
        return False
    added = dict(set(parse_qsl(target.query)) - set(parse_qsl(here.query)))
    if _is_login_url(here, target) or not _SIGN_IN_PARAMETERS.isdisjoint(added):
        return False
    if any(map(_SIGNED_LINK_PARAMETER.fullmatch, added)):
        return not (is_this_site and _is_gated(request, target, site))
    # Any other sign-in page is known by its name, or by being told the way back, as in ?next=.
    if _SIGN_IN_PATH.search(target.path) or any(_leads_to(here, each) for each in added.values()):
        return False
    has_moved = response.status_code in _PERMANENT or _page(target.path) == _page(here.path)
    return not (is_this_site or has_moved)


def _server(url: SplitResult) -> tuple[str | None, int | None]:
    # Behind a proxy, the scheme that Django sees may not be the public one.
    return url.hostname, None if url.port in (80, 443) else url.port


def _page(path: str) -> str:
    return _LANGUAGE_PREFIX.sub("", unquote(path)).rstrip("/")


def _leads_to(here: SplitResult, value: str) -> bool:
    path = re.sub(r"^https?://[^/]*|\?.*", "", value)
    return path.startswith("/") and _page(path) == _page(here.path)


def _is_login_url(here: SplitResult, target: SplitResult) -> bool:
    with suppress(NoReverseMatch):
        login = urlsplit(urljoin(here.geturl(), resolve_url(settings.LOGIN_URL)))
        return (target.hostname, target.path) == (login.hostname, login.path)
    return False


def _is_gated(request: HttpRequest, target: SplitResult, site: Site) -> bool:
    """Tell whether an address on this site reaches the gate, whose terms then set its price."""
    path = unquote(target.path).removeprefix(mount_of(request))
    match = site.matcher.match(path) and is_valid_path(path, getattr(request, "urlconf", None))
    if not match:
        return False
    # A catch-all route also matches a file that the web server sends before Django is asked.
    return not splitext(path)[1] or match.route.lstrip("^")[:1].isalnum()
