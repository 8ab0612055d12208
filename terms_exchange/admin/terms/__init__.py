"""The pages on which editors set terms. They appear in the admin as one entry, "Terms"."""

from typing import Any

from django.contrib import admin
from django.http import HttpRequest
from django.urls import URLPattern, path

from ...models import PathRule
from ..form_routes import FormRoutes
from . import history, licence, overview, paths, replacing, sites, tester
from .page import URL_PREFIX, Page, may_edit

# The admin's index links to the two that are named "changelist" and "add".
_PAGES: dict[str, tuple[str, type[Page]]] = {
    "changelist": ("", overview.Grid),
    "file": ("file/", overview.FilePage),
    "add": ("new/", paths.ChoosePath),
    "add_terms": ("add/", paths.AddPath),
    "edit": ("edit/", paths.EditPath),
    "remove": ("remove/", paths.RemovePath),
    "licence": ("licence/", licence.LicencePage),
    "presets": ("presets/", replacing.Presets),
    "import": ("import/", replacing.Import),
    "revisions": ("history/", history.History),
    "revision": ("history/<int:pk>/", history.RevisionChanges),
    "roll_back": ("history/<int:pk>/roll-back/", history.RollBack),
    "undo": ("history/<int:pk>/undo/", history.Undo),
    "settings": ("settings/", sites.Settings),
    "add_site": ("add-site/", sites.AddSite),
    "remove_site": ("remove-site/", sites.RemoveSite),
    "observe": ("observe/", sites.Observe),
    "tester": ("tester/", tester.Tester),
}


@admin.register(PathRule)
class TermsAdmin(FormRoutes):
    """Has none of the stock views, which would write rows without publishing them."""

    def get_urls(self) -> list[URLPattern]:
        site = self.admin_site
        return [
            path(route, site.admin_view(page.as_view(admin_site=site)), name=URL_PREFIX + name)
            for name, (route, page) in _PAGES.items()
        ]

    def has_module_permission(self, request: HttpRequest) -> bool:
        return may_edit(request)

    def has_add_permission(self, request: HttpRequest) -> bool:
        return may_edit(request)

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return may_edit(request)

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False
