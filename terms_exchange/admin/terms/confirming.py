"""Showing what a change would do, and applying it only to the terms that it was shown against."""

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any, NamedTuple

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpResponse
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from ...models import Origin
from ...protocol.terms_txt import TermsError
from ...publishing.changes import Outline, changed_paths
from ...publishing.effects import InForce
from ...publishing.licences import text_of
from ...publishing.payability import Payability
from .inputs import readable
from .licence_diff import compare
from .page import PER_PAGE, Page
from .wording import NOT_STATED, WAYS_TO_PAY, describe, describe_payments


class PathChange(NamedTuple):
    path: str
    added: bool
    removed: bool
    # Label, before, after.
    lines: list[tuple[Any, str, str]]
    warnings: list[Any]


def diff(
    before: Outline, after: Outline, page_number: str | None, payability: Payability | None = None
) -> dict[str, Any]:
    """Return the context for one page of differences. The history gives no `payability`."""
    page = Paginator(changed_paths(before, after), PER_PAGE).get_page(page_number)
    payments = None
    if before.payments != after.payments:
        payments = WAYS_TO_PAY, *(describe_payments(each.payments) for each in (before, after))
    licence = None
    if before.licence_id != after.licence_id and page.number == 1:
        licence = compare(text_of(before.licence_id), text_of(after.licence_id))
    changes = [_path_change(path, before, after, payability) for path in page]
    return {"page": page, "changes": changes, "payments": payments, "licence": licence}


def _path_change(
    path: str, before: Outline, after: Outline, payability: Payability | None
) -> PathChange:
    old, new = before.block(path), after.block(path)
    was, now = describe(old), describe(new)
    lines = [
        (label, was[key][1] if was else "", now[key][1] if now else "")
        for key, (label, words) in (now or was).items()
        if was.get(key) != now.get(key) and ((was and now) or words != str(NOT_STATED))
    ]
    warnings: list[Any] = payability.warnings_for(new) if new and payability else []
    return PathChange(readable(path), old is None, new is None, lines, warnings)


def version_of(origin: Origin) -> str:
    return str(origin.revision_id or 0)


class _Outdated(Exception):
    """The terms changed after the editor saw the differences."""


class Confirming(Page):
    lead: Any = ""
    button: Any = _("Publish these changes")

    @cached_property
    def current(self) -> Outline:
        return Outline.of(self.origin.revision.text if self.origin.revision else "")

    def confirm(
        self, apply: Callable[[Origin], object], carried: Mapping[str, str] | None = None
    ) -> HttpResponse:
        """Show what `apply` would do or, once that is confirmed, do it. `carried` is reposted."""
        data = self.request.POST
        page_number = data.get("p")
        try:
            if "apply" in data:
                with self.editing() as origin:
                    if data.get("version") != self.version(origin):
                        raise _Outdated
                    apply(origin)
                    published = InForce.of(Origin.objects.filter(pk=origin.pk).first()).outline
                for caveat in self.caveats(published):
                    messages.warning(self.request, caveat)
                return self.to_grid()
            if page_number and data.get("version") != self.version(self.origin):
                raise _Outdated
        except _Outdated:
            text = gettext(
                "Nothing was published: someone changed the terms in the meantime. "
                "Check the differences again."
            )
            messages.error(self.request, text)
            page_number = None
        except TermsError:
            # The rehearsal fails in the same way, and says why.
            pass
        try:
            revisions = self.rehearse(apply)
        except TermsError as error:
            messages.error(self.request, gettext("Nothing was published: %s.") % error)
            return self.render("confirm", is_refused=True)
        own = [each for each in revisions if self.is_own(each)]
        proposed = Outline.of(own[-1].text) if own else self.current
        return self.render(
            "confirm",
            warnings=self.caveats(proposed),
            lead=self.lead,
            button=self.button if revisions else None,
            notes=[each.note for each in revisions if each.note],
            effect=self.effect_of(revisions),
            carried={**(carried or {}), "version": self.version(self.origin)},
            **diff(self.current, proposed, page_number, Payability()),
        )

    def version(self, origin: Origin) -> str:
        """Return what differs once the terms that the effect was shown against have changed."""
        return version_of(origin)

    def caveats(self, published: Outline) -> list[str]:
        """Say what stays as it is, although the editor may expect it to change."""
        return []
