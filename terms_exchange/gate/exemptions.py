"""The pages that no terms govern."""

import re
from collections.abc import Iterator
from functools import lru_cache
from posixpath import splitext
from typing import Any
from urllib.parse import urlsplit

from django.conf import settings
from django.http import HttpRequest
from django.urls import LocalePrefixPattern, Resolver404, URLPattern, URLResolver, get_resolver
from django.utils.regex_helper import normalize

from ..protocol.paths import encode_path, readings
from ..protocol.terms import Block
from ..publishing.prefixes import language_prefixes
from .message import mount_of

# Files that are written for programs, and hold no content.
_OPEN_FILES = ("/ads.txt", "/app-ads.txt", "/sellers.json", "/license.xml")
_OPEN_PATHS = re.compile(
    r"/robots\.txt|/sitemap[\w.-]*\.xml(?:\.gz)?|/\.well-known/.*|"
    + "|".join(map(re.escape, _OPEN_FILES))
)
# The same for robots.txt, which is itself always crawlable.
OPEN_PATTERNS = (
    *("/.well-known/", "/sitemap*.xml$", "/sitemap*.xml?", "/sitemap*.xml.gz$"),
    *(f"{path}$" for path in _OPEN_FILES),
)
# By name, so that none of them has to be installed.
_OPEN_URLCONFS = frozenset({"terms_exchange.urls", "wagtail.admin.urls", "cms.wizards.urls"})
_OPEN_MODULES = frozenset({"allauth.account.views"})
_SITEMAP_MODULES = frozenset({"django.contrib.sitemaps.views", "wagtail.contrib.sitemaps.views"})
# A route with no parameter, which can therefore lead to no other page.
_SITEMAP_ROUTE = re.compile(r"\^?[\w/\\.-]*sitemap[\w\\.-]*\.xml(?:\\?\.gz)?\$?")
_OPEN_VIEWS = re.compile(r"django\.contrib\.auth\.views\.(?:Log|Password)\w+View|cms\.views\.login")


# A pattern, and the open routes below it; None if all that it matches is open.
_Routes = tuple[tuple[Any, "_Routes | None"], ...]


def is_open_path(path: str) -> bool:
    return bool(_OPEN_PATHS.fullmatch(path)) and len(readings(path)) == 1


def is_exempt(request: HttpRequest) -> bool:
    path, login_url = request.path_info, str(settings.LOGIN_URL)
    # Wagtail renders a preview by sending a made-up request through all the middleware.
    if is_open_path(path) or request.path == login_url or getattr(request, "is_dummy", False):
        return True
    resolver = get_resolver(getattr(request, "urlconf", None) or settings.ROOT_URLCONF)
    # Resolving costs more than a signature on a large site, so most paths are ruled out first.
    if not _may_reach(_open_routes(resolver, login_url), path[1:]):
        return False
    try:
        match = resolver.resolve(path)
    except Resolver404:
        return False
    return match.view_name == login_url or any(map(_is_open, (match.tried or [[]])[-1]))


def is_static_file(request: HttpRequest, block: Block) -> bool:
    """Tell whether to leave out the block's prices, which were not written for such files."""
    path = request.path
    if "." not in path:
        return False
    prefix = urlsplit(settings.STATIC_URL or "").path
    return (
        path.startswith(prefix)
        and prefix.strip("/") != ""
        and len(readings(path)) == 1
        # A page can have an address under the same prefix, as with a route of <section>/<slug>/.
        and splitext(path)[1].lower() not in ("", ".htm", ".html")
        and not f"{mount_of(request)}{block.path}".startswith(prefix)
    )


def sitemap_patterns(request: HttpRequest) -> tuple[str, ...]:
    """Return robots.txt patterns for the sitemaps that are open by their route."""
    return _sitemap_patterns(
        get_resolver(getattr(request, "urlconf", None) or settings.ROOT_URLCONF)
    )


@lru_cache(maxsize=16)
def _sitemap_patterns(resolver: URLResolver) -> tuple[str, ...]:
    def below(parent: URLResolver, starts: list[str]) -> Iterator[str]:
        for step in parent.url_patterns:
            if isinstance(step, URLResolver) or _is_sitemap(step):
                paths = [start + each for start in starts for each in _spellings(step.pattern)]
                yield from below(step, paths) if isinstance(step, URLResolver) else paths

    paths = [each for each in below(resolver, ["/"]) if not is_open_path(each.replace("*", "a"))]
    # Django splits a long sitemap into pages, as in ?p=2.
    return tuple(path + end for path in paths for end in "$?")


def _spellings(pattern: Any) -> list[str]:
    """Return what one step of a route matches, with * for each parameter."""
    if isinstance(pattern, LocalePrefixPattern):
        prefixes = [f"{prefix[1:]}/" for prefix in language_prefixes()]
        return prefixes if pattern.prefix_default_language else ["", *prefixes]
    return [
        "*".join(map(encode_path, re.split(r"%\(\w+\)s", template)))
        for template, _ in normalize(pattern.regex.pattern)
        if template or not pattern.regex.pattern.strip("^")
    ]


@lru_cache(maxsize=16)
def _open_routes(resolver: URLResolver, login_name: str) -> _Routes:
    def below(parent: URLResolver) -> Iterator[tuple[Any, _Routes | None]]:
        for step in parent.url_patterns:
            if _is_open(step) or getattr(step, "name", None) == login_name.rpartition(":")[2]:
                yield step.pattern, None
            elif isinstance(step, URLResolver) and (inner := tuple(below(step))):
                yield step.pattern, inner

    return tuple(below(resolver))


def _may_reach(routes: _Routes, path: str) -> bool:
    for pattern, inner in routes:
        if (match := pattern.match(path)) and (inner is None or _may_reach(inner, match[0])):
            return True
    return False


def _is_sitemap(step: URLPattern) -> bool:
    is_djangos = getattr(step.callback, "__module__", None) in _SITEMAP_MODULES
    return is_djangos or bool(_SITEMAP_ROUTE.fullmatch(str(step.pattern)))


def _is_open(step: URLResolver | URLPattern) -> bool:
    if isinstance(step, URLResolver):
        module = getattr(step.urlconf_name, "__name__", None)
        return step.app_name == "admin" or module in _OPEN_URLCONFS
    if _is_sitemap(step):
        return True
    view: Any = getattr(step.callback, "view_class", step.callback)
    return getattr(view, "__module__", None) in _OPEN_MODULES or any(
        _OPEN_VIEWS.fullmatch(f"{getattr(base, '__module__', '')}.{getattr(base, '__name__', '')}")
        for base in getattr(view, "__mro__", [view])
    )
