"""Wagtail's routes that serve a page's content at another address."""

from collections import defaultdict
from collections.abc import Iterator
from inspect import unwrap
from urllib.parse import unquote

from django.apps import apps
from django.contrib.contenttypes.models import ContentType
from django.utils.translation import gettext
from django.views.static import serve
from wagtail.documents import get_document_model
from wagtail.models import ReferenceIndex

from ...models.base import on_primary
from ..pages.adapter import Exposure
from ..pages.routes import Route, routed, routes
from . import tree


def apis() -> Iterator[Exposure]:
    prefixes = {route.prefix for route in routes() if _is_pages_api(route)}
    for prefix in sorted(prefixes):
        if not any(prefix.startswith(other) for other in prefixes - {prefix}):
            yield Exposure(prefix, gettext("The pages API"))


def _is_pages_api(route: Route) -> bool:
    if "wagtailapi_v3" in route.namespaces:
        return "/pages/" in route.path
    # The admin's own asks for a login.
    bases = route.view_classes
    return "wagtail.api.v2.views.PagesAPIViewSet" in bases and not any(
        base.startswith("wagtail.admin.") for base in bases
    )


def documents(site_pk: int) -> Iterator[Exposure]:
    """Yield each document that a live page links to."""
    if not apps.is_installed("wagtail.documents"):
        return
    model = get_document_model()
    base_model = [model, *model._meta.get_parent_list()][-1]
    links = on_primary(ReferenceIndex).filter(
        base_content_type=ContentType.objects.get_for_model(tree.Page),
        to_content_type=ContentType.objects.get_for_model(base_model),
    )
    linked = defaultdict(list)
    for page, document in links.values_list("object_id", "to_object_id"):
        linked[page].append(document)
    shown_at = defaultdict(set)
    for address in tree.addresses(site_pk):
        for document in linked[str(address.pk)] if address.live else ():
            shown_at[document].add(address.path)
    folders = tuple(route.prefix for route in routes() if unwrap(route.view) is serve)
    for document in on_primary(model).in_bulk(list(shown_at)).values():
        name = gettext("The document “%s”") % document.title
        paths = shown_at[str(document.pk)]
        if path := routed("wagtaildocs_serve", 0, document.filename):
            # Any number: /documents/01/ is routed to the same file as /documents/1/.
            base = tree.without_language(path).removesuffix(f"0/{document.filename}")
            yield Exposure(f"{base}*/{document.filename}", name, paths)
        if (stored := unquote(document.file.url)).startswith(folders):
            yield Exposure(stored, name, paths)
