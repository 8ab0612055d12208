"""Who changed what, and going back."""

from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.utils.html import format_html, format_html_join
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from ...models import Origin, Revision
from ...publishing.changes import Outline
from ...publishing.notes import NAMED, about_paths
from ...publishing.restoring import Undoing, not_rolled_back, roll_back
from .confirming import Confirming, diff
from .page import Page
from .sources import pages_behind


def _revisions(origin: Origin) -> QuerySet[Revision]:
    return Revision.objects.filter(origin=origin.pk or 0).order_by("-pk")


class History(Page):
    template = tab = "revisions"
    title = _("History")
    shows_removed_sites = True

    def get(self, request: HttpRequest) -> HttpResponse:
        page = self.paginate(_revisions(self.origin).defer("text"))
        rows = [(row, self.url("revision", row.pk), self.url("roll_back", row.pk)) for row in page]
        removed = [
            (origin, self.url("revisions", site=origin.pk))
            for origin in Origin.with_removed.filter(revision=None)
            if origin.is_removed
        ]
        return self.render(page=page, rows=rows, removed_sites=removed)


class RevisionChanges(Page):
    template, tab = "revision", "revisions"
    title = _("What changed")
    shows_removed_sites = True

    def get(self, request: HttpRequest, pk: int) -> HttpResponse:
        revisions = _revisions(self.origin)
        revision = get_object_or_404(revisions, pk=pk)
        previous = revisions.filter(pk__lt=pk).values_list("text", flat=True).first() or ""
        return self.render(
            revision=revision,
            effect=revision.effect,
            roll_back_url=self.url("roll_back", pk),
            undo_url=self.url("undo", pk),
            **diff(Outline.of(previous), Outline.of(revision.text), request.GET.get("p")),
        )


class _GoingBack(Confirming):
    tab = "revisions"

    def with_pages(self, text: str, paths: list[str]) -> list[str]:
        """Put `paths` in a sentence, with links to the pages that any of them come from."""
        rows = self.rows.filter(path__in=paths[:NAMED]).exclude(source="")
        pages = pages_behind(self.request, self.origin, [*rows.values_list("path", flat=True)])
        links = [
            (page.url, gettext("Change the terms of “%s”") % page.title)
            for page in dict.fromkeys(pages.values())
            if page.url
        ]
        html = format_html_join("", ' <a href="{}">{}</a>', links)
        return [format_html("{}{}", sentence, html) for sentence in about_paths((text, paths))]


class RollBack(_GoingBack):
    title = _("Roll back?")
    lead = _(
        "The earlier typed paths, licence and ways to pay are published again, and the history is "
        "kept. The site's addresses and observe mode stay as they are. A path that comes back is "
        "observed if it was then, unless it is closed."
    )
    button = _("Yes, roll back")

    def get(self, request: HttpRequest, pk: int) -> HttpResponse:
        self.revision = get_object_or_404(_revisions(self.origin), pk=pk)
        return self.confirm(lambda origin: roll_back(self.revision, author=self.author))

    post = get

    def caveats(self, published: Outline) -> list[str]:
        text = gettext(
            "A page's own terms are not rolled back, so these paths differ from that revision: %s."
        )
        return self.with_pages(text, not_rolled_back(self.revision, published))


class Undo(_GoingBack):
    title = _("Undo this change?")
    lead = _(
        "What this revision did to typed paths, the licence and the ways to pay is taken back, "
        "unless it was changed again later. The site's addresses, contact and observe mode are "
        "changed under Site settings."
    )
    button = _("Yes, undo it")

    def get(self, request: HttpRequest, pk: int) -> HttpResponse:
        self.undoing = Undoing(get_object_or_404(_revisions(self.origin), pk=pk))
        return self.confirm(lambda origin: self.undoing.publish(author=self.author))

    post = get

    def caveats(self, published: Outline) -> list[str]:
        text = gettext(
            "These paths are not put back, because they were changed again later or come from a "
            "page's own terms: %s."
        )
        return self.with_pages(text, self.undoing.left_in(published))
