"""What every terms page does: check the permission, find the site, and show the tabs."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, ClassVar
from urllib.parse import urlencode

from django.contrib import messages
from django.contrib.admin import AdminSite, site
from django.core.exceptions import PermissionDenied
from django.core.paginator import Page as PageOfRows
from django.core.paginator import Paginator
from django.db.models import Max, QuerySet
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase, HttpResponseRedirect
from django.template.response import TemplateResponse
from django.urls import NoReverseMatch, reverse
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _
from django.views import View

from ...models import Generation, Origin, PathRule, Revision
from ...publishing.publisher import default_origin
from ...runtime import worker
from ...runtime.sites import Site
from ...runtime.snapshot import Snapshot

URL_PREFIX = "terms_exchange_pathrule_"
PER_PAGE = 50

_TABS = {
    "changelist": _("Paths"),
    "licence": _("Licence"),
    "tester": _("Tester"),
    "file": "terms.txt",
    "revisions": _("History"),
    "presets": _("Presets"),
    "import": _("Import"),
    "settings": _("Site settings"),
}


def may_edit(request: HttpRequest) -> bool:
    return request.user.has_perm("terms_exchange.change_terms")


class Page(View):
    admin_site: AdminSite = site
    template: ClassVar[str]
    tab: ClassVar[str] = "changelist"
    title: Any
    origins: list[Origin]
    # Unsaved until the first terms are published.
    origin: Origin

    def dispatch(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
        if not may_edit(request):
            raise PermissionDenied
        request.current_app = self.admin_site.name
        self.origins = list(Origin.objects.all())
        self.origin = self.origins[0] if self.origins else Origin()
        if pk := request.GET.get("site"):
            by_pk = {str(origin.pk): origin for origin in self.origins}
            if pk not in by_pk:
                raise Http404
            self.origin = by_pk[pk]
        return super().dispatch(request, *args, **kwargs)

    @property
    def author(self) -> str:
        return self.request.user.get_username()

    @property
    def rows(self) -> QuerySet[PathRule]:
        return PathRule.objects.filter(origin=self.origin.pk or 0)

    def snapshot(self) -> Snapshot:
        """Return what is enforced, even if this worker has yet to notice the latest edit."""
        return Snapshot.load(worker.current().snapshot)

    def compiled(self, snapshot: Snapshot) -> Site | None:
        return next((site for site in snapshot.sites if site.pk == self.origin.pk), None)

    @contextmanager
    def editing(self) -> Iterator[Origin]:
        """Hold the lock on all terms, and report what was published once that is certain."""
        with Generation.locked():
            origin = Origin.objects.get(pk=self.origin.pk) if self.origin.pk else default_origin()
            before = Revision.objects.aggregate(last=Max("pk"))["last"] or 0
            yield origin
            # On any site, because a page's terms can hold on several.
            newer = Revision.objects.filter(pk__gt=before).order_by("pk")
            published = list(newer.select_related("origin").defer("text"))
        for revision in published:
            if revision.origin == origin:
                text = gettext("Published: %(change)s")
            else:
                text = gettext("Published for %(site)s: %(change)s")
            messages.success(
                self.request, text % {"site": revision.origin, "change": revision.note}
            )
        if not published:
            messages.info(self.request, self.unchanged())

    def unchanged(self) -> str:
        return gettext("Nothing changed, so nothing was published.")

    def url(self, name: str, *args: object, **query: object) -> str:
        if len(self.origins) > 1:
            query.setdefault("site", self.origin.pk)
        path = reverse(f"admin:{URL_PREFIX}{name}", args=args, current_app=self.admin_site.name)
        return f"{path}?{urlencode(query)}" if query else path

    def to_grid(self, **query: object) -> HttpResponse:
        return HttpResponseRedirect(self.url("changelist", **query))

    def paginate(self, rows: Any, per_page: int = PER_PAGE) -> PageOfRows[Any]:
        return Paginator(rows, per_page).get_page(self.request.GET.get("p"))

    def _licensing_url(self) -> str:
        try:
            path = reverse("terms_exchange:licensing")
        except NoReverseMatch:
            # The site does not route the app's URLs.
            return ""
        return self.origin.url + path if self.origin.revision_id else ""

    def render(self, template: str = "", **context: Any) -> HttpResponse:
        shared = {
            "title": self.title,
            "origin": self.origin,
            "licensing_url": self._licensing_url(),
            "tab": self.tab,
            "tabs": [(name, label, self.url(name)) for name, label in _TABS.items()],
            "sites": [(origin, self.url(self.tab, site=origin.pk)) for origin in self.origins],
            "links": {name: self.url(name) for name in (*_TABS, "add", "add_site", "observe")},
        }
        return TemplateResponse(
            self.request,
            f"admin/terms_exchange/terms/{template or self.template}.html",
            self.admin_site.each_context(self.request) | shared | context,
        )
