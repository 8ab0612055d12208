"""Every route of the site's URLconf."""

import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple
from urllib.parse import unquote

from django.contrib.admindocs.views import simplify_regex
from django.urls import (
    LocalePrefixPattern,
    NoReverseMatch,
    URLResolver,
    get_resolver,
    get_script_prefix,
    reverse,
)


class Route(NamedTuple):
    # With * for each parameter, and with no language prefix.
    path: str
    # A class-based view's class, or else the callable.
    view: Any
    namespaces: tuple[str, ...]

    @property
    def prefix(self) -> str:
        return self.path.partition("*")[0]

    @property
    def view_classes(self) -> list[str]:
        """Return the dotted names of the view and its bases, for apps that may not be installed."""
        return [f"{base.__module__}.{base.__name__}" for base in getattr(self.view, "__mro__", ())]


def routes() -> Iterator[Route]:
    return _walk(get_resolver().url_patterns, "/", ())


def routed(name: str, *args: object) -> str | None:
    """Return a route's `path_info` in the active language, or None if the site lacks the route."""
    try:
        return path_info_of(reverse(name, args=args))
    except NoReverseMatch:
        return None


def path_info_of(path: str) -> str:
    """Return a path from a link as `path_info` would have it: decoded, with no mount prefix."""
    return "/" + unquote(path).removeprefix(get_script_prefix()).lstrip("/")


def _walk(patterns: Sequence[Any], above: str, namespaces: tuple[str, ...]) -> Iterator[Route]:
    for each in patterns:
        path = above
        if not isinstance(each.pattern, LocalePrefixPattern):
            text = simplify_regex(str(each.pattern))[1:].replace("\\", "")
            path += re.sub("(?:<[^>]*>)+", "*", text)
        if isinstance(each, URLResolver):
            inner = (*namespaces, each.namespace) if each.namespace else namespaces
            yield from _walk(each.url_patterns, path, inner)
        else:
            view = each.callback
            yield Route(path, getattr(view, "view_class", getattr(view, "cls", view)), namespaces)
