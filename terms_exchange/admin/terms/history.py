"""Who changed what, and going back."""

from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from ...models import Origin, Revision
from ...publishing.changes import Outline
from ...publishing.publisher import roll_back
from .confirming import Confirming, diff
from .page import Page


def _revisions(origin: Origin) -> QuerySet[Revision]:
    return Revision.objects.filter(origin=origin.pk or 0).order_by("-pk")


class History(Page):
    template = tab = "revisions"
    title = _("History")

    def get(self, request: HttpRequest) -> HttpResponse:
        page = self.paginate(_revisions(self.origin).defer("text"))
        rows = [(row, self.url("revision", row.pk), self.url("roll_back", row.pk)) for row in page]
        return self.render(page=page, rows=rows)


class RevisionChanges(Page):
    template, tab = "revision", "revisions"
    title = _("What changed")

    def get(self, request: HttpRequest, pk: int) -> HttpResponse:
        revisions = _revisions(self.origin)
        revision = get_object_or_404(revisions, pk=pk)
        previous = revisions.filter(pk__lt=pk).values_list("text", flat=True).first() or ""
        return self.render(
            revision=revision,
            effect=revision.effect,
            roll_back_url=self.url("roll_back", pk),
            **diff(Outline.of(previous), Outline.of(revision.text), request.GET.get("p")),
        )


class RollBack(Confirming):
    tab = "revisions"
    title = _("Roll back?")
    lead = _(
        "The earlier paths, licence and ways to pay are published again, and the history is kept. "
        "The site's addresses and observe mode stay as they are. A path that comes back is "
        "observed if it was then, unless it is closed."
    )
    button = _("Yes, roll back")

    def get(self, request: HttpRequest, pk: int) -> HttpResponse:
        revision = get_object_or_404(_revisions(self.origin), pk=pk)
        note = gettext("Rolled back to %s") % revision.terms_id
        return self.confirm(lambda origin: roll_back(revision, author=self.author, note=note))

    post = get
