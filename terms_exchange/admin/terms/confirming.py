"""Showing what a change would do, and applying it only to the terms that it was shown against."""

from collections.abc import Callable, Collection, Mapping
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
from ...publishing.licences import text_of
from ...publishing.notes import about_paths
from ...publishing.payability import Payability
from ...publishing.rules import generated_paths
from .inputs import readable
from .licence_diff import compare
from .page import PER_PAGE, Page
from .wording import NOT_STATED, WARNINGS, WAYS_TO_PAY, describe, describe_payments, new_warnings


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
    warnings: list[Any] = [WARNINGS[each] for each in new_warnings(old, new)] if new else []
    if new and payability:
        warnings += payability.warnings_for(new)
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
        self,
        proposed: Outline,
        apply: Callable[[Origin], object],
        carried: Mapping[str, str] | None = None,
        unmarked: Collection[str] = (),
    ) -> HttpResponse:
        """Show the differences or, once they are confirmed, `apply` them. `carried` is reposted.

        `unmarked` are the observed paths that the change would leave closed, and so not observed.
        """
        data = self.request.POST
        page_number = data.get("p")
        try:
            if "apply" in data:
                with self.editing() as origin:
                    if data.get("version") != version_of(origin):
                        raise _Outdated
                    apply(origin)
                return self.to_grid()
            if page_number and data.get("version") != version_of(self.origin):
                raise _Outdated
        except _Outdated:
            text = gettext(
                "Nothing was published: someone changed the terms in the meantime. "
                "Check the differences again."
            )
            messages.error(self.request, text)
            page_number = None
        except TermsError as error:
            messages.error(self.request, gettext("Nothing was published: %s.") % error)
        if self.origin.pk:
            kept = generated_paths(self.origin) - proposed.sections.keys()
            proposed = proposed.taking(kept, self.current)
        text = gettext("These paths will be closed, and no longer observed on their own: %s.")
        return self.render(
            "confirm",
            warnings=about_paths((text, unmarked)),
            lead=self.lead,
            button=self.button,
            carried={**(carried or {}), "version": version_of(self.origin)},
            **diff(self.current, proposed, page_number, Payability()),
        )
